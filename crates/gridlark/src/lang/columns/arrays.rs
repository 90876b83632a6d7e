//! The arrays that each column has to itself, and the tables that all share.

use super::script::checked_shape;
use super::{Column, Indices};
use crate::graph::{AXES, Domain, Given, Memory, NodeId, Op, Stagger, Statement, Type};
use crate::lang::builder::{Fault, Written};
use crate::lang::handle::Handle;
use crate::lang::precision::Pin;
use crate::lang::{Bundle, Model, Real};

/// An array that one column has to itself, to the end of the loop or branch that made it. Each element is a [`Bundle`].
///
/// An index out of range fails the run, unless a `select` discards what was read.
#[derive(Clone, Copy, Debug)]
pub struct LocalArray<B> {
    column: Handle,
    /// Stand-ins, which name an array for each value of the bundle.
    parts: B,
}

/// Numbers that a [`Column`] looks up, from [`Model::table`].
#[derive(Clone, Copy, Debug)]
pub struct Table {
    values: Real,
    shape: [usize; AXES],
    rank: usize,
}

impl Column {
    /// An array with up to three indices, each of whose elements starts as `initial`. With none it is a variable. Like a
    /// state, it has the precision of its initial value, or else the default.
    #[track_caller]
    pub fn array<B: Bundle>(self, shape: impl AsRef<[usize]>, initial: B) -> LocalArray<B> {
        self.declare(shape.as_ref(), initial, true)
    }

    /// An array for values of the types and precisions of `like`. An element that has not been set is NaN, 0 or false.
    /// It costs nothing to make if the counters of loops show that each element is set before it is read.
    #[track_caller]
    pub fn unset_array<B: Bundle>(self, shape: impl AsRef<[usize]>, like: B) -> LocalArray<B> {
        self.declare(shape.as_ref(), like, false)
    }

    /// An entry of a table. Each index is clamped to its range.
    #[track_caller]
    pub fn look_up(self, table: Table, indices: impl Indices) -> Real {
        self.0.derive_one(|builder| {
            let (values, shape) = (builder.nodes(table.values)?[0], checked_shape(&table.shape[..table.rank])?);
            let access = builder.access(Memory::Table(values.0), &shape, &indices.terms())?;
            builder.load(access, values)
        })
    }

    #[track_caller]
    fn declare<B: Bundle>(self, shape: &[usize], like: B, is_set: bool) -> LocalArray<B> {
        let parts = self.0.derive_all(like, |builder| {
            let (shape, like) = (checked_shape(shape)?, builder.with_precisions(like)?);
            like.into_iter().map(|like| builder.declare_array(&shape, like, is_set)).collect()
        });
        LocalArray { column: self.0, parts }
    }
}

impl<B: Bundle> LocalArray<B> {
    /// What was last stored in an element.
    #[track_caller]
    pub fn get(self, indices: impl Indices) -> B {
        self.column.derive_all(self.parts, |builder| {
            let (indices, parts) = (indices.terms(), builder.nodes(self.parts)?);
            let load = |part: NodeId| builder.element(part, &indices).and_then(|access| builder.load(access, part));
            parts.into_iter().map(load).collect()
        })
    }

    /// Stores an element.
    #[track_caller]
    pub fn set(self, indices: impl Indices, value: B) {
        self.column.perform(|builder| {
            let (indices, parts) = (indices.terms(), builder.nodes(self.parts)?);
            let values = builder.successors(&parts, value, "the new value of a column's array or variable")?;
            parts.into_iter().zip(values).try_for_each(|(part, value)| {
                let access = builder.element(part, &indices)?;
                builder.write(Statement::Store(access, value))
            })
        });
    }
}

impl Model {
    /// Declares a table with up to three indices, the first of which runs fastest in `values`. It is a state in the
    /// default precision, so a simulation can write other values without recompiling.
    #[track_caller]
    pub fn table(&self, name: &str, shape: impl AsRef<[usize]>, values: &[f64]) -> Table {
        let shape = shape.as_ref();
        let values = self.build(|builder, declared| {
            let count: i64 = checked_shape(shape)?.iter().map(|&(_, length)| length).product();
            if count != values.len() as i64 {
                return Err(Fault::new(format!("the table `{name}` has {} values for {shape:?}", values.len())));
            }
            // Every block has the whole of a set of points.
            let (set, state) = (declared.states.len() as u32, Written::Plain(Op::State(declared.states.len())));
            let domain = Domain::SCALAR.with_axis(0, Some(Stagger::Points { set, count: count as u32 }));
            let node = builder.add_pinned(state, Type::F64, domain, Some(Pin::Default));
            declared.given_state(name, node, Given::Listed(values.iter().map(|value| value.to_bits()).collect()))
        });
        let padded = std::array::from_fn(|index| shape.get(index).copied().unwrap_or(1));
        Table { values, shape: padded, rank: shape.len().min(AXES) }
    }
}
