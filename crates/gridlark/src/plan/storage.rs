//! Gives memory to each value that passes between kernels. A buffer is reused once its value has had its last reader.

use std::collections::BTreeMap;

use super::layout::Format;
use super::scalars::ScalarLayout;
use super::slots::SlotAllocator;
use super::values::{ValueId, ValueKind};
use super::{Kernel, Planner};
use crate::graph::{Axes, Purpose};

/// Memory, by its use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Field {
    State(usize),
    Temporary(Format, usize),
    /// Takes the new value of a state that is updated in place. It overlaps that state's memory.
    Alias(usize),
    /// Takes the new value of a state whose tiles sleep. Nothing but steps puts anything there.
    BackBuffer(usize),
}

#[derive(Debug)]
pub(crate) struct Storage {
    pub fields: BTreeMap<ValueId, Field>,
    /// Each scalar's word in the buffer of scalars. A reduction's accumulator follows its word.
    pub scalars: BTreeMap<ValueId, usize>,
}

/// Steps that do not sleep use the back buffers of the `sleepers` too, since every task is woken after them.
pub(super) fn assign_storage(
    planner: &Planner,
    kernels: &[Kernel],
    sleepers: &[usize],
    layout: &mut ScalarLayout,
) -> Storage {
    let Planner { values, purpose, .. } = *planner;
    let mut storage = Storage { fields: BTreeMap::new(), scalars: BTreeMap::new() };
    let has_bands = kernels.iter().any(|kernel| matches!(kernel, Kernel::Group(group) if !group.bands.is_empty()));
    for (state, new) in values.new_fields(purpose) {
        if sleepers.contains(&state) && !matches!(values[new].kind, ValueKind::State(_)) {
            storage.fields.insert(values.holder(new), Field::BackBuffer(state));
        } else if has_bands {
            storage.fields.insert(new, Field::Alias(state));
        }
    }
    for id in values.ids() {
        let word = match (&values[id].kind, values[id].axes == Axes::NONE) {
            (ValueKind::State(state), false) => {
                storage.fields.insert(id, Field::State(*state));
                continue;
            }
            (_, false) => continue,
            (ValueKind::State(state), true) => layout.state(*state),
            (ValueKind::Parameter(parameter), true) => layout.parameter(*parameter),
            (ValueKind::Origin(axis), true) => ScalarLayout::ORIGIN + axis,
            (ValueKind::Reduce { words, .. }, true) if !values.collapses(id) => layout.reserve(1 + words),
            (_, true) => layout.reserve(1),
        };
        storage.scalars.insert(id, word);
    }

    let holder = |id: ValueId| values.holder(id);
    let mut last_user = vec![0; values.len()];
    for (index, kernel) in kernels.iter().enumerate() {
        let used = kernel.loads(values).into_iter().chain(kernel.stores(values));
        used.for_each(|value| last_user[holder(value).0] = index);
    }
    for (position, &result) in values.results.iter().enumerate() {
        last_user[holder(result).0] = usize::MAX;
        if let (Purpose::Fill(states), true) = (purpose, values[result].axes != Axes::NONE) {
            storage.fields.insert(holder(result), Field::State(states[position]));
        }
    }
    let mut buffers: BTreeMap<Format, SlotAllocator> = BTreeMap::new();
    for (index, kernel) in kernels.iter().enumerate() {
        for value in kernel.stores(values) {
            let (format, last) = (values.format(value), last_user[holder(value).0]);
            let mut overwritable = kernel.may_overwrite(values, value).into_iter().map(|load| storage.fields[&load]);
            let slots = buffers.entry(format).or_default();
            let field = storage.fields.get(&holder(value)).copied().unwrap_or_else(|| {
                let inherited = overwritable.find(|field| match *field {
                    Field::Temporary(its, slot) => its == format && slots.hand_on(slot, index, last),
                    _ => false,
                });
                inherited.unwrap_or_else(|| Field::Temporary(format, slots.claim(index, last)))
            });
            storage.fields.insert(holder(value), field);
            storage.fields.insert(value, field);
        }
    }
    storage
}
