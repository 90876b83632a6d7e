//! The untyped builder, call for call. Axes are numbers from 0, and lists along them begin with x.

use std::sync::Arc;

use gridlark::build::{
    self, AtLimit, Binary, Boundary, EdgeKind, Elementary, NodeId, Operator, Reduction, Type, Unary, ValuePrecision,
};
use gridlark::{Axis, Direction, Grid, Model, Place, SourceLocation};
use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::conversions::{DimensionFields, Number, dimensions, type_of};
use crate::errors::{Result, refuse, without_panic};

/// Each goes by the name that it prints.
#[rustfmt::skip]
const OPERATORS: [Operator; 41] = {
    use {Binary::*, Elementary::*, Operator as Op, Unary::*};
    [
        Op::Unary(Negate), Op::Unary(Abs), Op::Unary(Sqrt), Op::Unary(Floor), Op::Unary(Not), Op::Unary(ToInt),
        Op::Binary(Add), Op::Binary(Subtract), Op::Binary(Multiply), Op::Binary(Divide), Op::Binary(Remainder),
        Op::Binary(Min), Op::Binary(Max), Op::Binary(Less), Op::Binary(LessOrEqual), Op::Binary(Equal),
        Op::Binary(And), Op::Binary(Or), Op::Binary(Xor), Op::Binary(ShiftLeft), Op::Binary(ShiftRight),
        Op::Elementary(Exp), Op::Elementary(ExpM1), Op::Elementary(Ln), Op::Elementary(Log10), Op::Elementary(Pow),
        Op::Elementary(Sin), Op::Elementary(Cos), Op::Elementary(Tanh), Op::Elementary(Atan2),
        Op::Select, Op::MultiplyAdd, Op::Greater, Op::GreaterOrEqual, Op::NotEqual, Op::IsFinite, Op::Unfused, Op::ToReal,
        Op::Cast(ValuePrecision::F64), Op::Cast(ValuePrecision::F32), Op::Cast(ValuePrecision::Default),
    ]
};

#[rustfmt::skip]
const REDUCTIONS: [Reduction; 11] = {
    use Reduction::*;
    [Sum, Product, Minimum, Maximum, BitwiseAnd, BitwiseOr, BitwiseXor, All, Any, Count, Parity]
};

#[pyclass(frozen, from_py_object, module = "_gridlark.core")]
#[derive(Clone, Copy)]
pub struct Node {
    id: NodeId,
    /// From 0 for a `Bool`, through an `Int` and a real of no precision, to f32, the default precision and f64.
    #[pyo3(get)]
    width: u8,
}

/// A rule's name, and the value that it fills with.
#[derive(FromPyObject)]
struct Rule(String, Option<Node>);

/// The name of one of [`Place`]'s constants or functions, and the axis that it takes.
#[derive(FromPyObject)]
struct PlaceName(String, usize);

#[pyclass(frozen, module = "_gridlark.core")]
pub struct Neighbourhood(gridlark::Neighbourhood);

#[pymethods]
impl Neighbourhood {
    #[new]
    fn new(kind: &str, rank: usize, offsets: Vec<Vec<i64>>) -> Self {
        let first = match kind {
            "von_neumann" => gridlark::Neighbourhood::von_neumann(rank),
            "moore" => gridlark::Neighbourhood::moore(rank),
            "flat_top_hexagons" => gridlark::Neighbourhood::flat_top_hexagons(),
            "pointed_top_hexagons" => gridlark::Neighbourhood::pointed_top_hexagons(),
            _ => gridlark::Neighbourhood::custom(rank),
        };
        Self(offsets.iter().fold(first, gridlark::Neighbourhood::with))
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}

#[pyclass(frozen, module = "_gridlark.core")]
pub struct Builder {
    pub model: Arc<Model>,
    /// Gives the file and the line of the user's code that is running.
    caller: Py<PyAny>,
}

fn location(caller: &Bound<'_, PyAny>) -> PyResult<SourceLocation> {
    let (file, line): (Bound<'_, pyo3::types::PyString>, u32) = caller.call0()?.extract()?;
    Ok(SourceLocation::new(&file.to_string_lossy(), line, 0))
}

fn ids(nodes: &[Node]) -> Vec<NodeId> {
    nodes.iter().map(|node| node.id).collect()
}

fn described(builder: &build::Builder, id: NodeId) -> Node {
    let width = match (builder.type_of(id), builder.precision_of(id)) {
        (Type::Bool, _) => 0,
        (Type::Int, _) => 1,
        (_, ValuePrecision::Free) => 2,
        (_, ValuePrecision::F32) => 3,
        (_, ValuePrecision::Default) => 4,
        (_, ValuePrecision::F64) => 5,
    };
    Node { id, width }
}

fn at_limit(must_converge: bool) -> AtLimit {
    if must_converge { AtLimit::Fail } else { AtLimit::Accept }
}

impl Rule {
    fn kind(&self) -> EdgeKind<NodeId> {
        match (self.1, self.0.as_str()) {
            (Some(fill), _) => EdgeKind::Fill(fill.id),
            (None, "clamp") => EdgeKind::Clamp,
            (None, name) => {
                EdgeKind::Mirror { on_point: name.ends_with("on_point"), negate: name.starts_with("negated") }
            }
        }
    }
}

impl PlaceName {
    fn place(&self) -> Place {
        let axis = Axis::ALL[self.1];
        match self.0.as_str() {
            "NODES" => Place::NODES,
            "faces" => Place::faces(axis),
            "edges" => Place::edges(axis),
            "cells_along" => Place::cells_along(axis),
            "nodes_along" => Place::nodes_along(axis),
            _ => Place::CELLS,
        }
    }
}

impl Builder {
    fn call<T>(&self, py: Python<'_>, work: impl FnOnce(&mut build::Builder) -> gridlark::Result<T>) -> PyResult<T> {
        let location = location(self.caller.bind(py))?;
        let located = |builder: &mut build::Builder| {
            builder.location = location;
            work(builder)
        };
        Ok(without_panic(|| Ok(self.model.with_builder(located)?))?)
    }

    fn node(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut build::Builder) -> gridlark::Result<NodeId>,
    ) -> PyResult<Node> {
        self.call(py, |builder| work(builder).map(|id| described(builder, id)))
    }

    fn nodes(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut build::Builder) -> gridlark::Result<Vec<NodeId>>,
    ) -> PyResult<Vec<Node>> {
        self.call(py, |builder| Ok(work(builder)?.into_iter().map(|id| described(builder, id)).collect()))
    }
}

fn numbered<T: Copy>(all: &[T], number: usize) -> Result<T> {
    all.get(number).map_or_else(|| refuse(format!("there is no operation {number}")), |&it| Ok(it))
}

#[pymethods]
impl Builder {
    #[new]
    fn new(
        cells: Vec<usize>,
        periodic: Vec<usize>,
        spans: Option<Vec<(f64, f64)>>,
        caller: Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let location = location(&caller)?;
        let model = without_panic(|| {
            let grid = periodic.iter().fold(Grid::new(cells), |grid, &axis| grid.periodic_along(Axis::ALL[axis]));
            let grid = spans.iter().fold(grid, |grid, spans| grid.spanning(spans.iter().map(|&(low, high)| low..high)));
            Ok(build::Builder::new(grid, location)?.into())
        });
        Ok(Self { model: Arc::new(model?), caller: caller.unbind() })
    }

    #[staticmethod]
    fn operators() -> Vec<String> {
        OPERATORS.iter().map(|operator| format!("{operator:?}")).collect()
    }

    #[staticmethod]
    fn reductions() -> Vec<String> {
        REDUCTIONS.iter().map(|reduction| format!("{reduction:?}")).collect()
    }

    #[getter]
    fn precision(&self) -> String {
        self.model.precision().to_string()
    }

    fn set_precision(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.call(py, |builder| name.parse().map(|precision| builder.default_precision = precision))
    }

    fn contract_multiply_add(&self, contract: bool) {
        self.model.contract_multiply_add(contract);
    }

    fn dimensions(&self, py: Python<'_>, node: Node) -> PyResult<Vec<DimensionFields>> {
        self.call(py, |builder| Ok(dimensions(builder.dimensions_of(node.id))))
    }

    fn is_of_coordinates(&self, py: Python<'_>, node: Node) -> PyResult<bool> {
        self.call(py, |builder| Ok(builder.is_of_coordinates(node.id)))
    }

    fn constant(&self, py: Python<'_>, number: Number) -> PyResult<Node> {
        self.node(py, |builder| builder.constant(number))
    }

    fn apply(&self, py: Python<'_>, operator: usize, operands: Vec<Node>) -> PyResult<Node> {
        let operator = numbered(&OPERATORS, operator)?;
        self.node(py, |builder| builder.apply(operator, &ids(&operands)))
    }

    fn reduce(&self, py: Python<'_>, reduction: usize, operand: Node, axis: Option<usize>) -> PyResult<Node> {
        let reduction = numbered(&REDUCTIONS, reduction)?;
        self.node(py, |builder| builder.reduce(reduction, operand.id, axis.map(|axis| Axis::ALL[axis])))
    }

    fn state(&self, py: Python<'_>, name: &str, initial: Node) -> PyResult<Node> {
        self.node(py, |builder| builder.state(name, initial.id))
    }

    fn narrow_state(&self, py: Python<'_>, name: &str, dtype: &str, initial: Node) -> PyResult<Node> {
        let ty = type_of(dtype)?;
        self.node(py, |builder| builder.narrow_state(name, ty, initial.id))
    }

    fn state_from_elements(
        &self,
        py: Python<'_>,
        name: &str,
        dtype: &str,
        is_pinned: bool,
        like: Node,
        elements: PyReadonlyArray1<'_, u8>,
    ) -> PyResult<Node> {
        let (ty, elements) = (type_of(dtype)?, elements.to_vec()?);
        let own = if ty == Type::F32 { ValuePrecision::F32 } else { ValuePrecision::F64 };
        let precision = if is_pinned { own } else { ValuePrecision::Default };
        self.node(py, |builder| builder.state_from_elements(name, (ty, precision), like.id, elements))
    }

    fn update(&self, py: Python<'_>, state: Node, next: Node) -> PyResult<()> {
        self.call(py, |builder| builder.update(state.id, next.id))
    }

    fn allow_non_finite(&self, py: Python<'_>, state: Node) -> PyResult<()> {
        self.call(py, |builder| builder.allow_non_finite(state.id))
    }

    fn parameter(&self, py: Python<'_>, name: &str, default: Number) -> PyResult<Node> {
        self.node(py, |builder| builder.parameter(name, default))
    }

    fn step(&self, py: Python<'_>) -> PyResult<Node> {
        self.node(py, |builder| Ok(builder.step()))
    }

    fn time(&self, py: Python<'_>) -> PyResult<Node> {
        self.node(py, |builder| Ok(builder.time()))
    }

    fn advance_time(&self, py: Python<'_>, dt: Node) -> PyResult<Node> {
        self.node(py, |builder| builder.advance_time(dt.id))
    }

    fn cycle(&self, py: Python<'_>, phases: Vec<Node>) -> PyResult<Node> {
        self.node(py, |builder| builder.cycle(&ids(&phases)))
    }

    fn stop_when(&self, py: Python<'_>, condition: Node) -> PyResult<()> {
        self.call(py, |builder| builder.stop_when(condition.id))
    }

    fn require(&self, py: Python<'_>, condition: Node, message: &str) -> PyResult<()> {
        self.call(py, |builder| builder.require(condition.id, message))
    }

    fn output(&self, py: Python<'_>, name: &str, value: Node) -> PyResult<()> {
        self.call(py, |builder| builder.output(name, value.id))
    }

    fn record(&self, py: Python<'_>, name: &str, value: Node) -> PyResult<()> {
        self.call(py, |builder| builder.record(name, value.id))
    }

    fn set_unit(&self, py: Python<'_>, name: &str, unit: &str) -> PyResult<()> {
        self.call(py, |builder| builder.set_unit(name, unit))
    }

    fn random(&self, py: Python<'_>, stream: Node) -> PyResult<Node> {
        self.node(py, |builder| builder.random(stream.id))
    }

    fn random_bits(&self, py: Python<'_>, stream: Node) -> PyResult<Node> {
        self.node(py, |builder| builder.random_bits(stream.id))
    }

    fn index(&self, py: Python<'_>, axis: usize) -> PyResult<Node> {
        self.node(py, |builder| builder.index(Axis::ALL[axis]))
    }

    fn position(&self, py: Python<'_>) -> PyResult<Vec<Node>> {
        self.nodes(py, build::Builder::position)
    }

    fn node_position(&self, py: Python<'_>) -> PyResult<Vec<Node>> {
        self.nodes(py, build::Builder::node_position)
    }

    fn at(&self, py: Python<'_>, operand: Node, offset: Vec<i64>) -> PyResult<Node> {
        self.node(py, |builder| builder.at(operand.id, &offset))
    }

    fn on(&self, py: Python<'_>, operand: Node, place: PlaceName) -> PyResult<Node> {
        self.node(py, |builder| builder.on(operand.id, place.place()))
    }

    fn slice(&self, py: Python<'_>, operand: Node, axis: usize, index: usize) -> PyResult<Node> {
        self.node(py, |builder| builder.slice(operand.id, Axis::ALL[axis], index))
    }

    fn difference(&self, py: Python<'_>, operand: Node, axis: usize) -> PyResult<Node> {
        self.node(py, |builder| builder.difference(operand.id, Axis::ALL[axis]))
    }

    fn midpoint(&self, py: Python<'_>, operand: Node, axis: usize) -> PyResult<Node> {
        self.node(py, |builder| builder.midpoint(operand.id, Axis::ALL[axis]))
    }

    fn edges(
        &self,
        py: Python<'_>,
        operand: Node,
        everywhere: Option<Rule>,
        sides: Vec<(usize, [bool; 2], Rule)>,
    ) -> PyResult<Node> {
        self.node(py, |builder| {
            let with = |all: Boundary<_>, (axis, ends, rule): &(usize, _, Rule)| {
                all.with(Axis::ALL[*axis], *ends, rule.kind())
            };
            builder.edges(operand.id, &sides.iter().fold(Boundary::new(everywhere.as_ref().map(Rule::kind)), with))
        })
    }

    fn neighbours(&self, py: Python<'_>, around: &Neighbourhood, value: Node) -> PyResult<Vec<Node>> {
        self.nodes(py, |builder| builder.neighbours(&around.0, value.id))
    }

    fn gather(&self, py: Python<'_>, around: &Neighbourhood, sent: Vec<Node>) -> PyResult<Vec<Node>> {
        self.nodes(py, |builder| builder.gather(&around.0, &ids(&sent)))
    }

    fn points(
        &self,
        py: Python<'_>,
        name: &str,
        positions: PyReadonlyArray1<'_, f64>,
        rank: usize,
    ) -> PyResult<Vec<Node>> {
        let positions = positions.as_slice()?;
        self.nodes(py, |builder| builder.points(name, &Vec::from_iter(positions.chunks(rank))))
    }

    fn point_values(
        &self,
        py: Python<'_>,
        name: &str,
        points: Node,
        values: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Node> {
        let values = values.as_slice()?;
        self.node(py, |builder| builder.point_values(name, points.id, values))
    }

    fn point_index(&self, py: Python<'_>, points: Node) -> PyResult<Node> {
        self.node(py, |builder| builder.point_index(points.id))
    }

    fn sample(&self, py: Python<'_>, points: Node, field: Node) -> PyResult<Node> {
        self.node(py, |builder| builder.sample(points.id, field.id))
    }

    fn inject(&self, py: Python<'_>, points: Node, field: Node, amounts: Node) -> PyResult<Node> {
        self.node(py, |builder| builder.inject(points.id, field.id, amounts.id))
    }

    fn table(
        &self,
        py: Python<'_>,
        name: &str,
        shape: Vec<usize>,
        values: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Node> {
        let values = values.as_slice()?;
        self.node(py, |builder| builder.table(name, &shape, values))
    }

    fn entry(&self, py: Python<'_>, table: Node, indices: Vec<Node>) -> PyResult<Node> {
        self.node(py, |builder| builder.entry(table.id, &ids(&indices)))
    }

    fn begin_branch(&self, py: Python<'_>, condition: Node, otherwise: Vec<Node>) -> PyResult<()> {
        self.call(py, |builder| builder.begin_branch(condition.id, &ids(&otherwise)))
    }

    fn begin_repeat(
        &self,
        py: Python<'_>,
        limit: Node,
        must_converge: bool,
        initial: Vec<Node>,
    ) -> PyResult<Vec<Node>> {
        self.nodes(py, |builder| builder.begin_repeat(limit.id, at_limit(must_converge), &ids(&initial)))
    }

    fn begin_iterate(
        &self,
        py: Python<'_>,
        limit: Node,
        must_converge: bool,
        initial: Vec<Node>,
    ) -> PyResult<Vec<Node>> {
        self.nodes(py, |builder| builder.begin_iterate(limit.id, at_limit(must_converge), &ids(&initial)))
    }

    fn begin_sweep(
        &self,
        py: Python<'_>,
        forwards: Vec<usize>,
        backwards: Vec<usize>,
        outside: Vec<Node>,
    ) -> PyResult<Vec<Node>> {
        self.nodes(py, |builder| {
            let forwards = forwards.iter().map(|&axis| Direction::Forwards(Axis::ALL[axis]));
            let directions = forwards.chain(backwards.iter().map(|&axis| Direction::Backwards(Axis::ALL[axis])));
            builder.begin_sweep(&Vec::from_iter(directions), &ids(&outside))
        })
    }

    fn test(&self, py: Python<'_>, condition: Node) -> PyResult<()> {
        self.call(py, |builder| builder.test(condition.id))
    }

    fn end(&self, py: Python<'_>, next: Vec<Node>) -> PyResult<Vec<Node>> {
        self.nodes(py, |builder| builder.end(&ids(&next)))
    }

    fn abandon_bodies(&self) {
        self.model.with_builder(build::Builder::abandon_bodies);
    }

    fn begin_columns(&self, py: Python<'_>, local: Vec<usize>, mask: Option<Node>) -> PyResult<()> {
        self.call(py, |builder| {
            builder.begin_columns(&Vec::from_iter(local.iter().map(|&axis| Axis::ALL[axis])), mask.map(|mask| mask.id))
        })
    }

    fn begin_when(&self, py: Python<'_>, condition: Node) -> PyResult<()> {
        self.call(py, |builder| builder.begin_when(condition.id, &[]))
    }

    fn begin_fold(
        &self,
        py: Python<'_>,
        start: usize,
        end: usize,
        is_backwards: bool,
        initial: Vec<Node>,
    ) -> PyResult<Vec<Node>> {
        self.nodes(py, |builder| builder.begin_fold(start..end, is_backwards, &ids(&initial)))
    }

    fn begin_profile(&self, py: Python<'_>, place: PlaceName) -> PyResult<Vec<Node>> {
        self.nodes(py, |builder| builder.begin_profile(place.place()))
    }

    fn read(&self, py: Python<'_>, field: Node, indices: Vec<Node>) -> PyResult<Node> {
        self.node(py, |builder| builder.read(field.id, &ids(&indices)))
    }

    fn look_up(&self, py: Python<'_>, table: Node, indices: Vec<Node>) -> PyResult<Node> {
        self.node(py, |builder| builder.look_up(table.id, &ids(&indices)))
    }

    fn arrays(&self, py: Python<'_>, shape: Vec<usize>, like: Vec<Node>, is_set: bool) -> PyResult<Vec<Node>> {
        self.nodes(py, |builder| builder.arrays(&shape, &ids(&like), is_set))
    }

    fn get(&self, py: Python<'_>, arrays: Vec<Node>, indices: Vec<Node>) -> PyResult<Vec<Node>> {
        self.nodes(py, |builder| builder.get(&ids(&arrays), &ids(&indices)))
    }

    fn set(&self, py: Python<'_>, arrays: Vec<Node>, indices: Vec<Node>, values: Vec<Node>) -> PyResult<()> {
        self.call(py, |builder| builder.set(&ids(&arrays), &ids(&indices), &ids(&values)))
    }
}
