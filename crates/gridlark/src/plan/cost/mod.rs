//! The cost model: about how long a group takes. It ranks plans, so only its ratios matter.
//!
//! The device's [rates](super::Rates) come from its target. The tuner makes up for what the model gets wrong.

mod cpu;
mod estimator;
mod gpu;
mod tiles;

pub(super) use self::estimator::{Estimator, ITEMS_PER_CYCLE, OverlapWindow, exchange_seconds, is_brief};
pub(super) use self::gpu::{MAX_REGISTERS_PER_ITEM, TERM_COST, operation_registers};
