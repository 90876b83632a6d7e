//! A point in a stream.

use std::sync::Arc;

use cudarc::driver::result;
use cudarc::driver::sys::{CUevent, CUevent_flags};

use super::driver::Context;
use crate::Result;

pub(super) struct Event {
    pub handle: CUevent,
    context: Arc<Context>,
}

impl Event {
    pub fn new(context: &Arc<Context>, flags: CUevent_flags) -> Result<Self> {
        Ok(Self {
            handle: context.enter("create an event", || result::event::create(flags))?,
            context: context.clone(),
        })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is not used again.
        let _ = self.context.enter("free an event", || unsafe { result::event::destroy(self.handle) });
    }
}
