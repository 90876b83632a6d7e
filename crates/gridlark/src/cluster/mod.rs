//! Several blocks, in one process or in many.
//!
//! [`Cluster`] is the public handle: some [`Ranks`], each with devices. `blocks` cuts a grid into a block for each device,
//! in the shape that `shapes` likes best. `routes` finds who needs what from whom, `messages` bundles that, and
//! `transport` carries it. `README.md` says why that gives the bits of one block, and why nobody waits for ever.

mod blocks;
mod handle;
mod messages;
mod mpi;
mod ranks;
mod routes;
mod shapes;
mod shared_files;
mod transport;

pub(crate) use blocks::Blocks;
pub use handle::{Cluster, ClusterLayout, Shares};
pub(crate) use messages::{ExchangePlan, HaloPlan};
pub(crate) use mpi::precompile_shim;
pub use ranks::Ranks;
pub(crate) use ranks::hash_of;
pub(crate) use routes::{Piece, line_pieces};
pub(crate) use transport::Transport;
