//! Whether a checkpoint belongs to a model, and if not, how they differ.

use itertools::Itertools;

use super::equations::fingerprints;
use super::header::{Extent, Header, SavedArray};
use super::{Checkpoint, Label};
use crate::{Error, Result, Simulation};

impl Checkpoint {
    /// Fails with [`Error::ForeignCheckpoint`] unless this was saved under the name and settings of `label`, from states
    /// with the names, types and grids of those in `simulation`. Their order does not matter. Their
    /// [equations](Self::changed_equations) must be the same too, unless `label`
    /// [allows a change](Label::allow_changed_equations).
    pub fn require_fit(&self, simulation: &Simulation, label: &Label) -> Result<()> {
        let (theirs, ours) = (&self.header, &Header::plan(simulation, label));
        let checks = [other_model, other_grid, other_settings, other_states, other_type];
        let equations = || other_equations(theirs, ours).filter(|_| !label.allows_changed_equations);
        match checks.into_iter().find_map(|check| check(theirs, ours)).or_else(equations) {
            Some(difference) => Err(Error::ForeignCheckpoint(format!("{} {difference:.1000}", self.path.display()))),
            None => Ok(()),
        }
    }

    /// The states that `simulation` updates by other expressions than the run that saved this did.
    ///
    /// Initial values, the values of parameters, outputs, requirements and conditions to stop do not count. The list is
    /// empty if there is no way to tell, as with a file from a release that describes equations in another way.
    pub fn changed_equations(&self, simulation: &Simulation) -> Vec<String> {
        changed_states(&self.header, &Header::plan(simulation, &Label::new("")))
    }
}

impl Simulation {
    /// The fingerprint of each state's update.
    #[doc(hidden)]
    pub fn equation_fingerprints(&self) -> Vec<u64> {
        fingerprints(&self.routines.lowered)
    }
}

fn other_model(theirs: &Header, ours: &Header) -> Option<String> {
    let (theirs, ours) = (&theirs.label.model, &ours.label.model);
    (theirs != ours).then(|| format!("is of the model `{theirs}`, not `{ours}`"))
}

fn other_grid(theirs: &Header, ours: &Header) -> Option<String> {
    let (theirs, ours) = pairs(theirs, ours).find(|(theirs, ours)| theirs.dimensions != ours.dimensions)?;
    let [there, here] = match [theirs, ours].map(describe_shape) {
        [there, here] if there != here => [there, here],
        _ => {
            let (there, here) = theirs.dimensions.iter().zip(&ours.dimensions).find(|(there, here)| there != here)?;
            [there, here].map(describe_extent)
        }
    };
    Some(format!("is of another grid: `{}` has {there} there, and {here} here", ours.name))
}

fn other_settings(theirs: &Header, ours: &Header) -> Option<String> {
    let both = [&theirs.label.settings, &ours.label.settings];
    let describe = |key: &String| {
        let [there, here] = both.map(|settings| settings.get(key).map_or("not set".to_owned(), |it| format!("`{it}`")));
        (there != here).then(|| format!("`{key}` is {there} there, and {here} here"))
    };
    let differences = both[0].keys().merge(both[1].keys()).dedup().filter_map(describe).join("; ");
    (!differences.is_empty()).then(|| format!("has other settings: {differences}"))
}

fn other_states(theirs: &Header, ours: &Header) -> Option<String> {
    let only_in =
        |one: &Header, other: &Header| Some(one.states().find(|it| other.counterpart(it).is_none())?.name.clone());
    let missing = only_in(ours, theirs).map(|name| format!("is of another model: it has no state `{name}`"));
    missing.or(only_in(theirs, ours).map(|name| format!("is of another model: this one has no state `{name}`")))
}

fn other_type(theirs: &Header, ours: &Header) -> Option<String> {
    let (theirs, ours) = pairs(theirs, ours).find(|(theirs, ours)| theirs.ty != ours.ty)?;
    let what = if [theirs, ours].iter().all(|array| array.ty.starts_with('f')) { "precision" } else { "model" };
    Some(format!("is of another {what}: `{}` is {} there, and {} here", ours.name, theirs.ty, ours.ty))
}

fn other_equations(theirs: &Header, ours: &Header) -> Option<String> {
    let names = changed_states(theirs, ours).iter().map(|name| format!("`{name}`")).join(", ");
    (!names.is_empty()).then(|| format!("was made with other equations for {names}"))
}

fn changed_states(theirs: &Header, ours: &Header) -> Vec<String> {
    // Other numerics fold a function of constants into another constant.
    let can_tell = (theirs.equation_scheme, theirs.numerics) == (ours.equation_scheme, ours.numerics);
    let changed = pairs(theirs, ours).filter(|(theirs, ours)| can_tell && theirs.equation != ours.equation);
    changed.map(|(_, ours)| ours.name.clone()).collect()
}

/// The arrays that both have.
fn pairs<'a>(theirs: &'a Header, ours: &'a Header) -> impl Iterator<Item = (&'a SavedArray, &'a SavedArray)> {
    ours.arrays.iter().filter_map(|array| Some((theirs.counterpart(array)?, array)))
}

/// Such as "960×480 values".
fn describe_shape(array: &SavedArray) -> String {
    let lengths = array.dimensions.iter().map(|extent| extent.length).join("×");
    if lengths.is_empty() { "no axis".to_owned() } else { lengths + " values" }
}

/// Such as "periodic cells along x, 0.5 apart from 0.0".
fn describe_extent(Extent { on, axis, .. }: &Extent) -> String {
    let Some(axis) = axis else { return on.clone() };
    let periodic = if axis.periodic { "periodic " } else { "" };
    format!("{periodic}{on} along {}, {:?} apart from {:?}", axis.name, axis.spacing, axis.origin)
}
