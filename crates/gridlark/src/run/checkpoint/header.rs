//! What a checkpoint holds and where, as JSON.
//!
//! Kinds are strings and unknown keys are ignored, so a later release can add to either without a new format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::chunks::encoding;
use super::equations::{SCHEME, fingerprints};
use crate::graph::AXIS_NAMES;
use crate::run::Item;
use crate::run::quantities::describe;
use crate::{Dimension, Simulation};

/// Raise this when any operation, elementary function or reduction comes to give other bits for the same operands.
pub(super) const NUMERICS_VERSION: u32 = 1;
const STATE: &str = "state";

/// Says which problem a [`Checkpoint`](super::Checkpoint) belongs to, beyond what its states and their grids show.
#[derive(Clone, Debug)]
pub struct Label {
    words: Words,
    pub(super) allows_changed_equations: bool,
}

/// Apart from [`Label`], so that serde is no part of the public interface.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Words {
    pub model: String,
    pub settings: BTreeMap<String, String>,
    pub notes: BTreeMap<String, String>,
}

impl Label {
    /// For the model with this name. A checkpoint that was saved under another is refused.
    pub fn new(model: &str) -> Self {
        Self { words: Words { model: model.to_owned(), ..Words::default() }, allows_changed_equations: false }
    }

    /// Adds a setting that defines the problem. A checkpoint whose settings differ is refused.
    #[must_use]
    pub fn setting(mut self, key: &str, value: impl ToString) -> Self {
        self.words.settings.insert(key.to_owned(), value.to_string());
        self
    }

    /// Adds something of the program's own, which is never compared, and which
    /// [`Checkpoint::note`](super::Checkpoint::note) gives back.
    #[must_use]
    pub fn note(mut self, key: &str, value: impl ToString) -> Self {
        self.words.notes.insert(key.to_owned(), value.to_string());
        self
    }

    /// Accepts a checkpoint whose states were [updated by other equations](super::Checkpoint::changed_equations). This is
    /// not saved.
    #[must_use]
    pub fn allow_changed_equations(self) -> Self {
        Self { allows_changed_equations: true, ..self }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Header {
    /// The release, such as `gridlark 1.0.0`.
    pub writer: String,
    /// The writer's [`NUMERICS_VERSION`].
    pub numerics: u32,
    /// How the states' `equation`s were made. They count only if this and `numerics` are the reader's own.
    pub equation_scheme: Option<u32>,
    /// The keys `model`, `settings` and `notes`. The last two are objects of strings, and the first two must match.
    #[serde(flatten)]
    pub label: Words,
    /// The clock, for a glance. It is restored from its arrays, since JSON cannot hold every time.
    pub step: u64,
    pub time: Option<f64>,
    /// The length of the rest of the file.
    pub data_bytes: u64,
    /// In any order. The states must be exactly the model's, while a parameter that only one side has is left alone.
    pub arrays: Vec<SavedArray>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedArray {
    pub name: String,
    /// `state` or `parameter`.
    pub role: String,
    /// `f64`, `f32`, `i64`, `i32`, `u16`, `u8` or `bool`. Every NaN is the positive quiet one.
    #[serde(rename = "type")]
    pub ty: String,
    /// The fastest first.
    pub dimensions: Vec<Extent>,
    /// From the end of the header.
    pub offset: u64,
    /// In 16 hexadecimal digits.
    pub checksum: String,
    pub nans: u64,
    pub infinities: u64,
    /// The fingerprint of a state's update.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub equation: Option<String>,
}

/// Each array has its own, so arrays need not share a grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Extent {
    pub length: u64,
    /// `cells`, `nodes` or `points`.
    pub on: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub axis: Option<GridAxis>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct GridAxis {
    pub name: String,
    pub origin: f64,
    pub spacing: f64,
    pub periodic: bool,
}

impl Header {
    /// It has an array for each state and parameter, in order. What only their values can tell is left as wide as it
    /// can be, so that the final header needs no more room than this.
    pub fn plan(simulation: &Simulation, label: &Label) -> Self {
        let (routines, mut arrays, mut data_bytes) = (&simulation.routines, Vec::new(), 0);
        let equations = fingerprints(&routines.lowered);
        for (name, array) in routines.stored() {
            let (ty, width) = encoding(array.ty);
            let state = if let Item::State(state) = array.item { Some(state) } else { None };
            arrays.push(SavedArray {
                name: name.clone(),
                role: if state.is_some() { STATE } else { "parameter" }.to_owned(),
                ty: ty.to_owned(),
                dimensions: describe(&routines.definition, name, array).dimensions.iter().map(Extent::of).collect(),
                offset: data_bytes,
                checksum: hexadecimal(0),
                nans: u64::MAX,
                infinities: u64::MAX,
                equation: state.map(|state| hexadecimal(equations[state])),
            });
            data_bytes += (array.extent.count() * width) as u64;
        }
        Self {
            writer: format!("gridlark {}", env!("CARGO_PKG_VERSION")),
            numerics: NUMERICS_VERSION,
            equation_scheme: Some(SCHEME),
            label: label.words.clone(),
            step: simulation.step(),
            time: Some(simulation.time()),
            data_bytes,
            arrays,
        }
    }

    pub fn states(&self) -> impl Iterator<Item = &SavedArray> {
        self.arrays.iter().filter(|array| array.role == STATE)
    }

    /// The array that stands for another header's.
    pub fn counterpart(&self, other: &SavedArray) -> Option<&SavedArray> {
        self.arrays.iter().find(|array| array.name == other.name && array.role == other.role)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}

impl Extent {
    fn of(dimension: &Dimension) -> Self {
        let &Dimension { axis, length, is_on_nodes, is_periodic: periodic, origin, spacing, .. } = dimension;
        let on = match (axis, is_on_nodes) {
            (None, _) => "points",
            (_, true) => "nodes",
            (_, false) => "cells",
        };
        let axis = axis.map(|axis| GridAxis { name: AXIS_NAMES[axis as usize].to_owned(), origin, spacing, periodic });
        Self { length: length as u64, on: on.to_owned(), axis }
    }
}

/// Many readers of JSON would round a number of 64 bits.
pub(super) fn hexadecimal(hash: u64) -> String {
    format!("{hash:016x}")
}
