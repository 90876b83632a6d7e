//! The shipped models, on arrays.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use gridlark::{Cluster, Ranks as AllRanks};
use gridlark_app::Console;
use gridlark_models::solar::{self, Atmosphere, Flux, Solver, Tables, Variable};
use gridlark_models::{Field, Prepared};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::blocking::interruptibly;
use crate::conversions::parse_flags;
use crate::errors::{Failure, Result};
use crate::inherited::{Heritage, Inheritable};
use crate::placement::{Ranks, config, keep_open};
use crate::run::Run;

type Arrays<'py> = Vec<(String, PyReadonlyArray2<'py, f64>)>;

fn fields(arrays: &Arrays<'_>) -> Vec<Field> {
    let field = |(name, array): &(String, PyReadonlyArray2<'_, f64>)| Field {
        name: name.clone(),
        points: [array.shape()[1], array.shape()[0]],
        values: array.as_array().as_standard_layout().into_owned().into_raw_vec_and_offset().0,
    };
    arrays.iter().map(field).collect()
}

fn start(
    py: Python<'_>,
    (flags, ranks): (Vec<OsString>, Ranks),
    prepare: impl FnOnce(Option<u64>, Console) -> gridlark_app::Result<Prepared> + Send + 'static,
) -> PyResult<Run> {
    let config = config(flags, &ranks)?;
    Run::start(py, &ranks, move || {
        let prepared = prepare(config.steps, config.console())?;
        let (program, ()) = config.compile(&prepared.model, |_| Ok(()))?;
        let (run, fields) = (prepared.start(&program, config.console())?, prepared.fields.to_vec());
        Ok((run, Box::new(move |run, stop| prepared.conclude(run, stop)), fields))
    })
}

#[pyfunction]
pub fn hydro(
    py: Python<'_>,
    deck: Option<PathBuf>,
    keywords: Option<String>,
    arrays: Arrays<'_>,
    end_time: Option<f64>,
    job: (Vec<OsString>, Ranks),
) -> PyResult<Run> {
    let fields = fields(&arrays);
    start(py, job, move |steps, console| {
        gridlark_models::hydro::prepare((deck.as_deref(), keywords.as_deref()), fields, (steps, end_time), console)
    })
}

#[pyfunction]
pub fn convection(
    py: Python<'_>,
    case: Option<PathBuf>,
    keys: Option<String>,
    arrays: Arrays<'_>,
    job: (Vec<OsString>, Ranks),
) -> PyResult<Run> {
    let fields = fields(&arrays);
    start(py, job, move |steps, console| {
        gridlark_models::convection::prepare((case.as_deref(), keys.as_deref()), fields, steps, console)
    })
}

#[pyfunction]
pub fn landslide(
    py: Python<'_>,
    dem: PyReadonlyArray2<'_, f64>,
    source: PyReadonlyArray2<'_, f64>,
    cell_size: f64,
    rules: Vec<OsString>,
    job: (Vec<OsString>, Ranks),
) -> PyResult<Run> {
    let mut both = fields(&vec![("dem".to_owned(), dem), ("source".to_owned(), source)]);
    let (both, rules) = ([both.remove(0), both.remove(0)], parse_flags(rules)?);
    start(py, job, move |steps, console| gridlark_models::landslide::prepare(both, cell_size, rules, steps, console))
}

fn of_solar(error: solar::Error) -> Failure {
    match error {
        solar::Error::Device(error) => error.into(),
        // Python counts from 0.
        solar::Error::Value(solar::BadValue { variable, column, layer, band, reason, .. }) => {
            let indices = Vec::from_iter(band.into_iter().chain(layer).chain([column]).map(|index| index.to_string()));
            gridlark::Error::Usage(format!("`{}[{}]`: {reason}", variable.name(), indices.join(", "))).into()
        }
        other => gridlark::Error::Usage(other.to_string()).into(),
    }
}

#[pyclass(frozen, module = "_gridlark.core")]
pub struct Solar(Arc<Inheritable<Solver>>);

impl Heritage for Solver {}

#[pymethods]
impl Solar {
    /// Under MPI, the ranks and their columns belong to the host.
    #[new]
    fn new(
        py: Python<'_>,
        layers: usize,
        columns: usize,
        tables: Option<PathBuf>,
        air_above: bool,
        flags: Vec<OsString>,
    ) -> PyResult<Self> {
        let config = config(flags, &Ranks(AllRanks::alone()))?;
        let compile = move || -> Result<_> {
            let tables = tables.map_or_else(|| Ok(Tables::fitted()), Tables::read)?;
            let precision = config.precision.unwrap_or_default();
            let cluster = Cluster::open(&AllRanks::alone(), &config.devices.layout(precision)?)?;
            let batch = solar::usual_batch(columns, layers);
            let mut solver = Solver::new(&cluster, batch, layers, precision, &tables).map_err(of_solar)?;
            solver.set_air_above(air_above);
            Ok((solver, cluster))
        };
        let (solver, cluster) = interruptibly(py, &AllRanks::alone(), compile)?.value(py)?;
        keep_open(&cluster);
        Ok(Self(Arc::new(Inheritable::new(solver, &cluster))))
    }

    /// The inputs and the results, each with its shape in one column.
    #[staticmethod]
    fn shapes(layers: usize) -> [Vec<(&'static str, Vec<usize>)>; 2] {
        let shape = |extent: solar::Extent| Vec::from_iter(extent.lengths(layers).into_iter().rev());
        [
            Variable::ALL.map(|it| (it.name(), shape(it.extent()))).into(),
            Flux::ALL.map(|it| (it.name(), shape(it.extent()))).into(),
        ]
    }

    /// `inputs` has an entry for each that `shapes` lists.
    fn run<'py>(
        &self,
        py: Python<'py>,
        columns: usize,
        inputs: Vec<Option<PyReadonlyArray1<'py, f64>>>,
    ) -> PyResult<Vec<Bound<'py, PyArray1<f64>>>> {
        let (solver, console) = (self.0.clone(), gridlark_app::RunConfig::default().console());
        let inputs = inputs
            .iter()
            .map(|it| it.as_ref().map(|it| it.as_slice().map(<[f64]>::to_vec)).transpose())
            .collect::<std::result::Result<Vec<_>, _>>()?;
        solver.claim()?;
        let work = move || {
            let mut solver = solver.lock()?;
            let given =
                Variable::ALL.into_iter().zip(inputs).filter_map(|(variable, values)| Some((variable, values?)));
            let atmosphere = given
                .fold(Atmosphere::new(columns, solver.layers()), |all, (variable, values)| all.with(variable, values));
            let fluxes = solver.run(&atmosphere).map_err(of_solar)?;
            fluxes.warnings().iter().for_each(|warning| console.warn(warning));
            Ok(Flux::ALL.map(|flux| fluxes.get(flux).to_vec()))
        };
        Ok(interruptibly(py, &AllRanks::alone(), work)?.value(py)?.map(|flux| flux.into_pyarray(py)).into())
    }

    #[staticmethod]
    fn heating_rate(absorbed: f64, thickness: f64) -> f64 {
        solar::heating_rate(absorbed, thickness)
    }
}
