//! How a `Copy` handle with no lifetime finds its model, and what becomes of a mistake.
//!
//! Operators cannot return errors. So a model keeps its first mistake for `Program::compile`, and ignores later calls.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::build::{Builder, Literal, NodeId};
use crate::{Error, Result, SourceLocation};

static TRACERS: Mutex<BTreeMap<ModelId, Weak<Mutex<Tracer>>>> = Mutex::new(BTreeMap::new());

/// What a model shares with its handles.
pub(super) struct Tracer {
    pub builder: Builder,
    pub first_mistake: Option<Error>,
}

/// No two models of a process have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ModelId(u64);

/// A node of some model. It has no node if the model has a mistake, or had been dropped when the handle was made.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    pub(super) model: ModelId,
    pub(super) node: Option<NodeId>,
}

/// What a call is given as a value.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    Handle(Handle),
    Literal(Literal),
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Handle {
    /// What an iterator with no items adds up to.
    pub(super) const NOTHING: Self = Self { model: ModelId(u64::MAX), node: None };
}

impl Input {
    fn handle(&self) -> Option<Handle> {
        if let Self::Handle(handle) = self { Some(*handle) } else { None }
    }
}

impl ModelId {
    /// Handles can find `tracer` by the new id for as long as it lives.
    pub(super) fn register(tracer: &Arc<Mutex<Tracer>>) -> Self {
        static MODELS_MADE: AtomicU64 = AtomicU64::new(0);
        let (model, mut tracers) = (Self(MODELS_MADE.fetch_add(1, Ordering::Relaxed)), lock(&TRACERS));
        tracers.retain(|_, tracer| tracer.strong_count() > 0);
        tracers.insert(model, Arc::downgrade(tracer));
        model
    }

    /// The model of the first of `inputs` whose model still lives, since only such a one can report a mistake.
    pub(super) fn of(inputs: &[Input]) -> Self {
        let models = || inputs.iter().filter_map(Input::handle).map(|handle| handle.model);
        models().find(|model| model.tracer().is_some()).or(models().next()).unwrap_or(Handle::NOTHING.model)
    }

    /// Calls `work` with the builder and the nodes of `inputs`. It gives nothing if the model has a mistake or is gone.
    #[track_caller]
    pub(super) fn call<T>(
        self,
        inputs: &[Input],
        work: impl FnOnce(&mut Builder, &[NodeId]) -> Result<T>,
    ) -> Option<T> {
        let tracer = self.tracer()?;
        let Tracer { builder, first_mistake: first_mistake @ None } = &mut *lock(&tracer) else { return None };
        let own = inputs.iter().filter_map(Input::handle).find(|handle| handle.model == self);
        builder.location = match own.and_then(|handle| handle.node) {
            Some(operand) if is_indirect(SourceLocation::caller()) => builder.location_of(operand),
            _ => SourceLocation::caller(),
        };
        let nodes: Result<Vec<NodeId>> = inputs.iter().map(|&input| self.node(builder, input)).collect();
        nodes.and_then(|nodes| work(builder, &nodes)).map_err(|mistake| *first_mistake = Some(mistake)).ok()
    }

    fn tracer(self) -> Option<Arc<Mutex<Tracer>>> {
        lock(&TRACERS).get(&self).and_then(Weak::upgrade)
    }

    fn node(self, builder: &mut Builder, input: Input) -> Result<NodeId> {
        let mistake = match input {
            Input::Literal(literal) => return builder.constant(literal),
            Input::Handle(Handle { model, node: Some(node) }) if model == self => return Ok(node),
            Input::Handle(Handle { model, .. }) if model == Handle::NOTHING.model => {
                "this comes from a sum or a product of no terms; `fold` from `model.constant` instead"
            }
            Input::Handle(Handle { model, .. }) if model.tracer().is_some() => "this value belongs to another model",
            Input::Handle(_) => {
                "this value belongs to a model that has been dropped; use it only in the model that made it"
            }
        };
        builder.refuse(mistake)
    }
}

/// Whether a method was called as a function value, as in `.map(Real::sqrt)`. Its caller is then the standard library's
/// `FnOnce` or the like, which helps nobody. Making such a call shows what file that is.
fn is_indirect(caller: SourceLocation) -> bool {
    fn call(function: impl FnOnce() -> SourceLocation) -> SourceLocation {
        function()
    }
    caller.file() == call(SourceLocation::caller).file()
}
