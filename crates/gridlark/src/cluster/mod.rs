//! Several blocks, in one process or in many.
//!
//! [`Cluster`] is the public handle: some [`Ranks`], each with devices. `blocks` cuts a grid into a block for each device,
//! in the shape that `shapes` likes best. `routes` finds who needs what from whom, and `post` carries it. `README.md`
//! says why that gives the bits of one block, and why nobody waits for ever.

mod blocks;
mod handle;
mod machine;
mod mpi;
mod post;
mod ranks;
mod routes;
mod shapes;
mod shared_files;

pub(crate) use blocks::Blocks;
pub use handle::{Cluster, ClusterLayout, Shares};
pub(crate) use mpi::precompile_shim;
pub(crate) use post::{Mailbox, Message, Post};
pub use ranks::Ranks;
pub(crate) use routes::{Piece, halo_pieces, line_pieces};
