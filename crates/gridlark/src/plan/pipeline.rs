//! A kernel's members, sorted into stages.

use super::body::Body;
use super::effort::Effort;
use super::stages::{Stages, form_stages};
use super::values::Values;

#[derive(Debug)]
pub(crate) struct Pipeline {
    pub body: Body,
    pub stages: Stages,
    /// One for each stage.
    pub(super) efforts: Vec<Effort>,
}

impl Pipeline {
    pub(super) fn new(values: &Values, body: Body) -> Self {
        let stages = form_stages(&body, values.walk());
        let efforts = stages.list.iter().map(|stage| Effort::of(values, &body, &stages, stage)).collect();
        Self { body, stages, efforts }
    }
}
