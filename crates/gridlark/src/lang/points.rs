//! Sets of points between the grid's own: sources, receivers, gauges and tracers.

use super::builder::{Builder, Fault, Written};
use super::declarations::Declarations;
use super::handle::Handle;
use super::value::Term;
use super::{Grid, Int, Operand, Real};
use crate::graph::{AXES, AXIS_NAMES, Binary, Domain, Given, NodeId, Op, Pointwise, Stagger, Type, Unary, Word};

/// A set of points, from [`Model::points`](crate::Model::points).
///
/// A value on the points has one number for each. It mixes with scalars and with values on the same points, and can be
/// reduced, recorded, or kept as a state.
///
/// ```
/// use gridlark::prelude::*;
///
/// let model = Model::new(Grid::new([8, 8]));
/// let water = model.state("water", model.constant(0.0).on(Place::CELLS));
/// let taps = model.points("taps", &[[2.0, 2.5], [6.5, 6.5]]);
/// model.update(water, taps.inject(water, model.point_values("flow", taps, &[1.0, 3.0])));
/// model.record("depth", model.points("gauge", &[[2.5, 2.5]]).sample(water));
///
/// let mut simulation = Program::compile(&model, Device::best()?)?.start()?;
/// simulation.run(3)?;
/// assert_eq!(simulation.take_record::<f64>("depth")?, [0.0, 0.5, 1.0]);
/// # Ok::<(), gridlark::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Points<const RANK: usize> {
    pub(super) position: [Real; RANK],
    /// The distance from the low wall, in cells.
    pub(super) in_cells: [Real; RANK],
}

/// A grid point around each of the points: its position in a field, and its weight.
type Corner = [NodeId; 2];

impl<const RANK: usize> Points<RANK> {
    /// The coordinates. They are states, so [`Model::update`](crate::Model::update) can move the points.
    pub fn position(self) -> [Real; RANK] {
        self.position
    }

    /// The number of each point, from 0.
    #[track_caller]
    pub fn index(self) -> Int {
        Int(self.handle().derive(|builder, x| Ok(builder.add(Op::Index(0), Type::Int, builder.graph[x].domain))))
    }

    /// `field` at each point, interpolated linearly along each axis. Between its outermost values and a wall, it is
    /// taken to be constant.
    #[track_caller]
    pub fn sample(self, field: Real) -> Real {
        Real(self.handle().derive(|builder, x| {
            let (field, domain, mut sum) = (builder.node(Term::Handle(field.0))?, builder.graph[x].domain, None);
            for [position, weight] in self.corners(builder, field)? {
                let value = builder.add(Op::Gather(field, position), Type::F64, domain);
                sum = Some(match sum {
                    None => binary(builder, Binary::Multiply, weight, value)?,
                    Some(sum) => builder.pointwise(Pointwise::MultiplyAdd, &[weight, value, sum])?,
                });
            }
            Ok(sum.expect("a field has an axis, and so corners"))
        }))
    }

    /// `field`, with each point's amount added around it, in the shares by which [`Self::sample`] weighs. The points
    /// add in order, so the sum is the same on every device.
    #[track_caller]
    pub fn inject(self, field: Real, amounts: impl Operand<Value = Real>) -> Real {
        Real(self.handle().derive(|builder, _| {
            let (field, amounts) = (builder.node(Term::Handle(field.0))?, builder.node(amounts.term())?);
            let mut shares = self.corners(builder, field)?;
            for [_, share] in &mut shares {
                *share = binary(builder, Binary::Multiply, *share, amounts)?;
            }
            Ok(builder.add(Op::Scatter(field, shares), Type::F64, builder.graph[field].domain))
        }))
    }

    pub(super) fn handle(self) -> Handle {
        const { assert!(RANK > 0, "a point needs a coordinate") };
        self.position[0].0
    }

    /// With x changing fastest.
    fn corners(self, builder: &mut Builder, field: NodeId) -> Result<Vec<Corner>, Fault> {
        let (domain, extent) = (builder.graph[field].domain, builder.graph.extent(field));
        if domain == Domain::SCALAR || domain.axes().is_points() {
            return Err(Fault::new(format!("points sample and inject into fields on the grid, but this is {domain}")));
        }
        let mut corners: Vec<Corner> = Vec::new();
        for axis in domain.axes().iter().rev() {
            let in_cells = builder.node(Term::Handle(self.in_cells[axis].0))?;
            let ends = neighbours(builder, in_cells, axis, domain, extent.high[axis])?;
            let points = builder.constant(Type::Int, extent.high[axis] as Word);
            let mut finer = if corners.is_empty() { ends.to_vec() } else { Vec::new() };
            for [position, weight] in corners {
                let row = binary(builder, Binary::Multiply, position, points)?;
                for [index, share] in ends {
                    finer.push([
                        binary(builder, Binary::Add, row, index)?,
                        binary(builder, Binary::Multiply, weight, share)?,
                    ]);
                }
            }
            corners = finer;
        }
        Ok(corners)
    }
}

/// The indices on either side of each point along one axis, and their weights.
fn neighbours(
    builder: &mut Builder,
    in_cells: NodeId,
    axis: usize,
    field: Domain,
    points: i64,
) -> Result<[Corner; 2], Fault> {
    let first = if field.0[axis] == Some(Stagger::Cells) { 0.5 } else { 0.0 };
    let [first, zero, one, last] =
        [first, 0.0, 1.0, (points - 1) as f64].map(|it| builder.constant(Type::F64, it.to_bits()));
    let [next, period, last_index] = [1, points, points - 1].map(|it| builder.constant(Type::Int, it as Word));
    let is_periodic = builder.graph.shape.periodic[axis];

    let mut place = binary(builder, Binary::Subtract, in_cells, first)?;
    if !is_periodic {
        place = binary(builder, Binary::Max, place, zero)?;
        place = binary(builder, Binary::Min, place, last)?;
    }
    let whole = builder.pointwise(Pointwise::Unary(Unary::Floor), &[place])?;
    let fraction = binary(builder, Binary::Subtract, place, whole)?;
    let mut low = builder.pointwise(Pointwise::Unary(Unary::ToInt), &[whole])?;
    if is_periodic {
        for op in [Binary::Remainder, Binary::Add, Binary::Remainder] {
            low = binary(builder, op, low, period)?;
        }
    }
    let high = binary(builder, Binary::Add, low, next)?;
    let (op, limit) = if is_periodic { (Binary::Remainder, period) } else { (Binary::Min, last_index) };
    Ok([[low, binary(builder, Binary::Subtract, one, fraction)?], [binary(builder, op, high, limit)?, fraction]])
}

/// Never contracted, so that points mean the same in every model.
fn binary(builder: &mut Builder, op: Binary, left: NodeId, right: NodeId) -> Result<NodeId, Fault> {
    builder.pointwise(Pointwise::Binary(op), &[left, right])
}

impl Declarations {
    /// Declares a state for each coordinate, and requires the points to stay inside the walls. Returns each
    /// coordinate, and its distance from the low wall in cells.
    pub(super) fn points<const RANK: usize>(
        &mut self,
        builder: &mut Builder,
        grid: &Grid,
        name: &str,
        positions: &[[f64; RANK]],
    ) -> Result<[[NodeId; 2]; AXES], Fault> {
        let shape = builder.graph.shape;
        if RANK != shape.rank {
            return Err(Fault::new(format!("a position on a {}-D grid does not have {RANK} coordinates", shape.rank)));
        }
        let Ok(count @ 1..) = u32::try_from(positions.len()) else {
            return Err(Fault::new(format!("`{name}` needs from 1 to {} points, not {}", u32::MAX, positions.len())));
        };
        let domain = Domain::SCALAR.with_axis(0, Some(Stagger::Points { set: self.states.len() as u32, count }));
        let (mut nodes, mut inside) = ([[NodeId(0); 2]; AXES], builder.constant(Type::Bool, 1));
        for axis in 0..RANK {
            let walls = if shape.periodic[axis] { f64::MIN..=f64::MAX } else { grid.walls(axis) };
            if let Some(stray) = positions.iter().position(|position| !walls.contains(&position[axis])) {
                return Err(Fault::new(format!(
                    "point {stray} of `{name}`, {:?}, lies outside the grid",
                    positions[stray]
                )));
            }
            let given = positions.iter().map(|position| position[axis].to_bits()).collect();
            let node = builder.add_pinned(Written::Plain(Op::State(self.states.len())), Type::F64, domain, None);
            self.given_state(&format!("{name}.{}", AXIS_NAMES[axis]), node, Given::Listed(given))?;

            let (origin, spacing) = grid.origin_and_spacing(axis);
            let [origin, spacing, low, high] =
                [origin, spacing, *walls.start(), *walls.end()].map(|it| builder.constant(Type::F64, it.to_bits()));
            let distance = binary(builder, Binary::Subtract, node, origin)?;
            nodes[axis] = [node, binary(builder, Binary::Divide, distance, spacing)?];
            for [less, more] in [[low, node], [node, high]] {
                let is_in_order = binary(builder, Binary::LessOrEqual, less, more)?;
                inside = binary(builder, Binary::And, inside, is_in_order)?;
            }
        }
        self.require(builder, inside, &format!("a point of `{name}` lies outside the grid"))?;
        Ok(nodes)
    }
}
