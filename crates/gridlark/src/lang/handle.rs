//! How a `Copy` handle with no lifetime finds its model.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::builder::{Builder, Fault};
use super::{Bundle, Value, limits};
use crate::graph::{Line, NodeId, Shape};

static BUILDERS: Mutex<BTreeMap<u64, Weak<Mutex<Builder>>>> = Mutex::new(BTreeMap::new());

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A new model's builder, which handles can find for as long as it lives.
pub(super) fn register(shape: Shape, line: Line) -> Arc<Mutex<Builder>> {
    static MODELS_MADE: AtomicU64 = AtomicU64::new(0);
    let model = MODELS_MADE.fetch_add(1, Ordering::Relaxed);
    let builder = Arc::new(Mutex::new(Builder::new(model, shape, line)));
    let mut builders = lock(&BUILDERS);
    builders.retain(|_, builder| builder.strong_count() > 0);
    builders.insert(model, Arc::downgrade(&builder));
    builder
}

/// A node of some model. It has no node if building it failed, or if the model is gone.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    pub(super) model: u64,
    pub(super) node: Option<NodeId>,
}

impl Handle {
    /// What an iterator with no items adds up to.
    pub(super) const NOTHING: Self = Self { model: u64::MAX, node: None };

    pub(super) fn with_node(self, node: Option<NodeId>) -> Self {
        Self { node, ..self }
    }

    /// Builds a new node in this handle's model.
    #[track_caller]
    pub(super) fn derive(self, build: impl FnOnce(&mut Builder, NodeId) -> Result<NodeId, Fault>) -> Self {
        let builder = lock(&BUILDERS).get(&self.model).and_then(Weak::upgrade);
        let (Some(builder), Some(node)) = (builder, self.node) else { return Self { node: None, ..self } };
        let mut builder = lock(&builder);
        // Through `.sum()` or `.map()` the caller is the standard library, which helps nobody.
        let caller = crate::SourceLocation::caller();
        let in_standard_library = caller.file().replace('\\', "/").contains("/library/core/src/");
        let line = if in_standard_library { builder.graph.line(node) } else { caller };
        builder.attempt(line, |builder| build(builder, node))
    }

    /// Like [`Self::derive`], for a node that does not follow from this one.
    #[track_caller]
    pub(super) fn derive_one<V: Value>(self, build: impl FnOnce(&mut Builder) -> Result<NodeId, Fault>) -> V {
        V::from_handle(self.derive(|builder, _| build(builder)))
    }

    /// Likewise, for a bundle of the same form as `form`.
    #[track_caller]
    pub(super) fn derive_all<B: Bundle>(
        self,
        form: B,
        build: impl FnOnce(&mut Builder) -> Result<Vec<NodeId>, Fault>,
    ) -> B {
        let mut nodes = Vec::new();
        self.perform(|builder| build(builder).map(|built| nodes = built)).in_place_of(form, &nodes)
    }

    /// Returns this handle, which is broken if `work` fails.
    #[track_caller]
    pub(super) fn perform(self, work: impl FnOnce(&mut Builder) -> Result<(), Fault>) -> Self {
        self.derive(|builder, node| work(builder).map(|()| node))
    }

    /// Runs the user's closure for the body of a loop or a branch.
    #[track_caller]
    pub(super) fn nest<T>(self, body: impl FnOnce() -> T) -> T {
        self.perform(|builder| {
            builder.nesting += 1;
            limits::nesting(builder.nesting)
        });
        let written = body();
        self.perform(|builder| {
            builder.nesting -= 1;
            Ok(())
        });
        written
    }
}
