//! Hands out numbered places, and reuses each once its holder is done.

/// For each slot, the last moment at which it is in use.
#[derive(Default)]
pub(super) struct SlotAllocator(Vec<usize>);

impl SlotAllocator {
    /// The lowest slot that is free from `first` to `last`, both included. Claims must come in the order of `first`.
    pub fn claim(&mut self, first: usize, last: usize) -> usize {
        let free = self.0.iter().position(|&busy_until| busy_until < first).unwrap_or(self.0.len());
        self.0.resize(self.0.len().max(free + 1), 0);
        self.0[free] = last;
        free
    }

    /// Keeps a slot until `last`, if its holder is done with it `now`. A new holder that is also done now keeps it from others.
    pub fn hand_on(&mut self, slot: usize, now: usize, last: usize) -> bool {
        let is_done = self.0[slot] == now;
        if is_done {
            self.0[slot] = last.max(now + 1);
        }
        is_done
    }
}
