//! Programs, and the simulations that they start.
//!
//! A [`Program`] holds a model's `routines`, and the `decomposition` of its grid into blocks. For devices it also holds a
//! `partition`, which has the `code` of each of this rank's blocks: its kernels and its host programs.
//!
//! A [`Simulation`] reaches its values as global `arrays`. Behind those an `engine` runs the routines, either `interpreted`
//! or on devices. There the `executor` leads each `block` through its host program, with the help of `exchange`,
//! `all_reduce` and `pipeline`.

mod all_reduce;
mod arrays;
mod balance;
mod block;
mod checkpoint;
mod code;
mod decomposition;
mod device_routines;
mod digest;
mod engine;
mod exchange;
mod executor;
mod explain;
mod interpreted;
mod memory;
mod pace;
mod parallel;
mod partition;
mod pipeline;
mod precompile;
mod profile;
mod program;
mod quantities;
mod report;
mod routines;
mod shares;
mod simulation;
mod sleep_switch;
mod transfer;
mod tune;

use arrays::GlobalArrays;
use block::Block;
pub use checkpoint::{Checkpoint, Label};
use code::{Code, Executable, Location};
use decomposition::Decomposition;
use device_routines::DeviceRoutines;
pub use engine::FieldMemory;
use engine::{Array, Batch, Counts, DENSE, Engine, FillElements, Halt, Item, TakeElements, TakeRun};
pub use explain::{Explanation, PassListing};
pub use pace::Pace;
use partition::Partition;
pub use profile::KernelTime;
use profile::Profile;
pub use program::Program;
pub use quantities::{Kind, Quantity, Role};
pub use report::KernelReport;
use routines::Routines;
pub use simulation::{Simulation, Stop};
use transfer::{FieldBox, STAGING_POINTS};
pub use tune::{Trial, Tuning};
