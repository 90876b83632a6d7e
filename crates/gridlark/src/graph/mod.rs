//! The intermediate representation, its checks, and the interpreter that defines what it means.
//!
//! A node is a function from integer indices to values. Its domain says which axes it varies along, and gives it an
//! extent. The extent matters only where a value is stored, reduced or given an edge rule: everywhere else an
//! expression is defined wherever its operands are.
//!
//! | To learn | Read |
//! |---|---|
//! | What a graph holds | `ir`, then `domain`, `edge`, `body` and `columns` |
//! | What it means | `interpret`, with `arithmetic`, `elementary` and `evaluate` |
//! | What is valid, and how it looks | `verify` and `print` |
//! | How a model becomes the routines that run | `cut`, `definition`, `extract` and `routine` |
//! | How to change a graph | `rewrite` |
//! | Which points are needed | `walk`, from which `subdomain`, `demand` and `reach` follow |

mod arithmetic;
mod body;
mod bounds;
mod check;
mod columns;
mod cut;
mod definition;
mod demand;
mod domain;
mod edge;
mod elementary;
mod elements;
mod evaluate;
mod exact_sum;
mod extract;
pub(crate) mod float_mode;
mod id;
mod interpret;
mod interval;
mod ir;
mod origin;
mod print;
mod ranges;
mod reach;
mod rewrite;
mod routine;
mod start_sample;
mod subdomain;
mod sweep;
mod verify;
mod walk;
mod warnings;

pub use arithmetic::{Binary, Elementary, Type, Unary};
pub(crate) use arithmetic::{Pointwise, Reducer, TableState, Word, count_non_finite};
pub(crate) use bounds::{AXES, AXIS_NAMES, Axes, Bounds, Offset};
use bounds::{moved, per_axis};
pub(crate) use check::{Check, NO_FAILURE, POSITION_BITS};
pub(crate) use columns::{Access, Blame, Head, Memory, Slot, Statement, Subscript};
pub(crate) use cut::{Cut, OpenBody};
pub(crate) use definition::{
    Definition, Given, Named, Output, Parameter, STEP_STATE, State, TIME_STATE, TimeLimit, describe_stored,
};
pub(crate) use demand::is_needed_just_on_extent;
pub(crate) use domain::{Domain, Shape, Stagger};
pub use edge::EdgeKind;
pub(crate) use edge::{EdgeRule, Side, ask_through_edges};
pub(crate) use float_mode::IeeeMode;
pub(crate) use id::Line;
pub use id::NodeId;
pub(crate) use interpret::{interpret, peak_words};
pub(crate) use interval::Interval;
pub(crate) use ir::{Body, Columns, Graph, Node, Op, Region, Sweep, check_operations};
pub(crate) use origin::find_origin;
pub(crate) use ranges::IndexRange;
pub(crate) use reach::Reach;
pub(crate) use rewrite::{Substitute, copy};
pub(crate) use routine::{Purpose, Routine, StepResults};
pub(crate) use subdomain::Subdomain;
pub(crate) use verify::Level;
pub(crate) use walk::{Need, propagate, reached_from};
pub(crate) use warnings::warnings;
