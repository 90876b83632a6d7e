//! What a checkpoint holds and where, as JSON.
//!
//! Kinds are strings and unknown keys are ignored, so a later release can add to either without a new format.

use std::collections::HashMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::equations::{SCHEME, fingerprints};
use super::label::{Label, Words};
use crate::{Axis, Dimension, Quantity, Role, Simulation};

/// Raise this when any operation, elementary function or reduction comes to give other bits for the same operands.
pub(super) const NUMERICS_VERSION: u32 = 1;
const STATE: &str = "state";
const PARAMETER: &str = "parameter";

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
    #[serde(serialize_with = "to_hexadecimal", deserialize_with = "from_hexadecimal")]
    pub checksum: u64,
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
    /// It has an array for each of [`saved_quantities`]. What only their values can tell is left as wide as it can be,
    /// so that the final header needs no more room than this.
    pub fn plan(simulation: &Simulation, label: &Label) -> Self {
        let (mut arrays, mut data_bytes) = (Vec::new(), 0);
        let definition = &simulation.routines.definition;
        let equations: HashMap<_, _> =
            definition.states.iter().map(|it| &it.name).zip(fingerprints(&simulation.routines.lowered)).collect();
        for quantity in saved_quantities(simulation) {
            let (ty, width) = quantity.encoding();
            let dimensions: Vec<Extent> = quantity.dimensions.iter().map(Extent::of).collect();
            let offset = data_bytes;
            data_bytes += (quantity.points() * width) as u64;
            arrays.push(SavedArray {
                equation: equations.get(&quantity.name).map(|fingerprint| format!("{fingerprint:016x}")),
                name: quantity.name,
                role: if quantity.role == Role::State { STATE } else { PARAMETER }.to_owned(),
                ty: ty.to_owned(),
                dimensions,
                offset,
                checksum: u64::MAX,
                nans: u64::MAX,
                infinities: u64::MAX,
            });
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
        let name = |axis: Axis| crate::graph::AXIS_NAMES[axis as usize].to_owned();
        let axis = axis.map(|axis| GridAxis { name: name(axis), origin, spacing, periodic });
        Self { length: length as u64, on: on.to_owned(), axis }
    }
}

pub(super) fn saved_quantities(simulation: &Simulation) -> Vec<Quantity> {
    simulation.quantities().into_iter().filter(|it| matches!(it.role, Role::State | Role::Parameter)).collect()
}

/// Many readers of JSON would round a number of 64 bits.
fn to_hexadecimal<S: Serializer>(checksum: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{checksum:016x}"))
}

fn from_hexadecimal<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    u64::from_str_radix(&String::deserialize(deserializer)?, 16).map_err(de::Error::custom)
}
