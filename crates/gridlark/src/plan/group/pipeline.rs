//! A kernel's members, sorted into stages.

use super::body::{GroupBody, MemberId};
use super::effort::Effort;
use super::footprint::{needed, of_long_loops};
use super::stages::{Stages, form_stages};
use crate::graph::Bounds;
use crate::plan::values::Values;

#[derive(Debug)]
pub(crate) struct Pipeline {
    pub body: GroupBody,
    pub stages: Stages,
    /// One for each stage.
    pub(in crate::plan) efforts: Vec<Effort>,
    /// For each stage, where in the block its long loops are needed.
    pub loops: Vec<Bounds>,
}

impl Pipeline {
    pub(super) fn new(values: &Values, body: GroupBody, walk: usize) -> Self {
        let stages = form_stages(&body, walk);
        let efforts = stages.list.iter().map(|stage| Effort::of(values, &body, &stages, stage)).collect();
        let useful = |member: MemberId| values[body[member].value].useful;
        let loops = of_long_loops(&body, &stages, &needed(&body, |sink| sink.bounds, &useful), &useful);
        Self { body, stages, efforts, loops }
    }
}
