mod target;
pub(crate) use target::{Dialect, Target};
