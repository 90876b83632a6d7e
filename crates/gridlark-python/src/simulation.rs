//! A simulation's methods. Boxes are lists of starts and ends, and like shapes they begin with the slowest index.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use gridlark::{Quantity, Stop};
use numpy::ndarray::{ArrayView3, Axis};
use numpy::{IntoPyArray, PyReadonlyArray3, PyReadwriteArray1};
use pyo3::prelude::*;

use crate::blocking::Printout;
use crate::conversions::{DimensionFields, Number, Setting, dimensions, dtype_of, label};
use crate::errors::Result;
use crate::placement::Ranks;
use crate::session::{Goal, Session};
use crate::view::View;

/// The fields of `gridlark.Quantity`.
#[derive(IntoPyObject)]
struct QuantityFields(String, String, &'static str, Vec<DimensionFields>, Option<String>);

fn described(all: Vec<Quantity>) -> Vec<QuantityFields> {
    let fields = |it: Quantity| {
        let role = format!("{:?}", it.role).to_lowercase();
        QuantityFields(it.name, role, dtype_of(it.stored), dimensions(it.dimensions), it.unit)
    };
    all.into_iter().map(fields).collect()
}

fn ranges(ends: &[(usize, usize)]) -> Vec<Range<usize>> {
    ends.iter().rev().map(|&(start, end)| start..end).collect()
}

pub fn name_of(stop: Stop) -> &'static str {
    match stop {
        Stop::Condition => "condition",
        Stop::Time => "time",
        _ => "steps",
    }
}

fn row<'a>(rows: ArrayView3<'a, u8>, [y, z]: [usize; 2]) -> &'a [u8] {
    rows.index_axis_move(Axis(0), z)
        .index_axis_move(Axis(0), y)
        .to_slice()
        .expect("the bytes of a row follow each other")
}

#[pyclass(frozen, module = "_gridlark.core")]
pub struct Simulation(pub Arc<Session>);

impl Simulation {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut gridlark::Simulation) -> gridlark::Result<T> + Send,
    ) -> PyResult<T> {
        self.0.with(py, |held| Ok(work(held.simulation())?))
    }
}

#[pymethods]
impl Simulation {
    #[getter]
    fn ranks(&self) -> Ranks {
        Ranks(self.0.ranks.clone())
    }

    #[getter]
    fn device(&self) -> &str {
        &self.0.device
    }

    fn run(
        &self,
        py: Python<'_>,
        steps: u64,
        time: Option<f64>,
        progress: &Bound<'_, PyAny>,
    ) -> PyResult<&'static str> {
        self.0.advance(py, Goal::Steps(steps, time), progress).map(name_of)
    }

    fn clock(&self, py: Python<'_>) -> PyResult<(u64, f64)> {
        self.with(py, |simulation| Ok((simulation.step(), simulation.time())))
    }

    fn quantities(&self, py: Python<'_>) -> PyResult<Vec<QuantityFields>> {
        self.with(py, |simulation| Ok(described(simulation.quantities())))
    }

    fn records(&self, py: Python<'_>) -> PyResult<Vec<QuantityFields>> {
        self.with(py, |simulation| Ok(described(simulation.records())))
    }

    fn part(&self, py: Python<'_>, name: &str) -> PyResult<Vec<(usize, usize)>> {
        self.with(py, |simulation| Ok(simulation.part(name)?.iter().rev().map(|it| (it.start, it.end)).collect()))
    }

    fn get(&self, py: Python<'_>, name: &str, kind: char) -> PyResult<Number> {
        self.with(py, |simulation| match kind {
            'f' => simulation.get(name).map(Number::Real),
            'b' => simulation.get(name).map(Number::Bool),
            _ => simulation.get(name).map(Number::Int),
        })
    }

    fn set(&self, py: Python<'_>, name: &str, value: Number) -> PyResult<()> {
        self.0.changing(py, |held| {
            Ok(match value {
                Number::Bool(truth) => held.simulation().set(name, truth),
                Number::Int(int) => held.simulation().set(name, int),
                Number::Real(real) => held.simulation().set(name, real),
            }?)
        })
    }

    fn read(
        &self,
        py: Python<'_>,
        name: &str,
        ends: Vec<(usize, usize)>,
        mut elements: PyReadwriteArray1<'_, u8>,
    ) -> PyResult<()> {
        let elements = elements.as_slice_mut()?;
        self.with(py, |simulation| simulation.read_elements(name, &ranges(&ends), elements))
    }

    fn write(
        &self,
        py: Python<'_>,
        name: &str,
        ends: Vec<(usize, usize)>,
        rows: PyReadonlyArray3<'_, u8>,
    ) -> PyResult<()> {
        // The array may be a view of the very state that is written.
        let copy = self.0.has_views().then(|| rows.as_array().as_standard_layout().into_owned());
        let rows = copy.as_ref().map_or(rows.as_array(), |copy| copy.view());
        let write =
            |it: &mut gridlark::Simulation| it.write_elements(name, &ranges(&ends), |indices| row(rows, indices));
        self.0.changing(py, |held| Ok(write(held.simulation())?))
    }

    fn take_record<'py>(&self, py: Python<'py>, name: &str, kind: char) -> PyResult<Bound<'py, PyAny>> {
        Ok(match kind {
            'f' => self.with(py, |it| it.take_record::<f64>(name))?.into_pyarray(py).into_any(),
            'b' => self.with(py, |it| it.take_record::<bool>(name))?.into_pyarray(py).into_any(),
            _ => self.with(py, |it| it.take_record::<i64>(name))?.into_pyarray(py).into_any(),
        })
    }

    fn view(&self, py: Python<'_>, name: &str) -> PyResult<View> {
        self.0.changing(py, |held| {
            let memory = held.simulation().memory_of(name)?;
            let quantity = held.simulation().quantities().into_iter().find(|it| it.name == name);
            Ok(View::new(memory, quantity.expect("it has memory").stored, self.0.lend(held)))
        })
    }

    fn digest(&self, py: Python<'_>) -> PyResult<u64> {
        self.with(py, gridlark::Simulation::digest)
    }

    fn check_finite(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, gridlark::Simulation::check_finite)
    }

    fn allow_non_finite(&self, py: Python<'_>, state: &str) -> PyResult<()> {
        self.with(py, |simulation| simulation.allow_non_finite(state))
    }

    fn awake_share(&self, py: Python<'_>) -> PyResult<f64> {
        self.with(py, gridlark::Simulation::awake_share)
    }

    fn rebalance(&self, py: Python<'_>) -> PyResult<bool> {
        self.0.with(py, |held| -> Result<bool> {
            self.0.require_no_view(held)?;
            let (simulation, program) = held.parts();
            Ok(program.rebalance(simulation)?)
        })
    }

    fn save(&self, py: Python<'_>, path: PathBuf, name: &str, settings: Vec<(String, Setting)>) -> PyResult<()> {
        self.with(py, |simulation| simulation.save(path, &label(name, &settings)).map(drop))
    }

    fn start_profile(&self, py: Python<'_>) -> PyResult<()> {
        self.0.with(py, |held| {
            held.simulation().start_profile();
            Ok(())
        })
    }

    fn profile(&self, py: Python<'_>) -> PyResult<Printout> {
        let (object, table) = self.with(py, |simulation| Ok(gridlark_app::describe_profile(simulation)))?;
        Ok((object.to_string(), table))
    }
}
