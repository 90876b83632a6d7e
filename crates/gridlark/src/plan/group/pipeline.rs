//! A kernel's members, sorted into stages.

use super::body::{GroupBody, MemberId};
use super::bytes::Bytes;
use super::effort::Effort;
use super::footprint::{needed, of_long_loops};
use super::stages::{Stages, form_stages};
use crate::graph::Bounds;
use crate::plan::{Dialect, Planner};

#[derive(Debug)]
pub(crate) struct Pipeline {
    pub body: GroupBody,
    pub stages: Stages,
    /// One for each stage.
    pub(in crate::plan) efforts: Vec<Effort>,
    /// For each stage, where in the block its long loops are needed.
    pub loops: Vec<Bounds>,
    /// For each stage that a CPU runs on packed bytes, the greatest byte of a field that allows it.
    pub byte_limits: Vec<Option<u8>>,
}

impl Pipeline {
    pub(super) fn new(&Planner { values, target, lanes, .. }: &Planner, body: GroupBody, walk: usize) -> Self {
        let stages = form_stages(&body, walk);
        let may_pack = target.dialect == Dialect::C && lanes > target.lanes && body.axes.has(0);
        let has_bytes = may_pack && body.ids().any(|id| body[id].ty.bytes() == 1);
        let bytes = has_bytes.then(|| Bytes::find(values, &body));
        let byte_limits = Vec::from_iter(stages.list.iter().map(|it| bytes.as_ref()?.limit_of(values, &body, it)));
        let effort = |(stage, limit): (_, &Option<u8>)| {
            let effort = Effort::of(values, &body, &stages, stage);
            if limit.is_some() { effort.packed() } else { effort }
        };
        let efforts = stages.list.iter().zip(&byte_limits).map(effort).collect();
        let useful = |member: MemberId| values[body[member].value].useful;
        let loops = of_long_loops(&body, &stages, &needed(&body, |sink| sink.bounds, &useful), &useful);
        Self { body, stages, efforts, loops, byte_limits }
    }
}
