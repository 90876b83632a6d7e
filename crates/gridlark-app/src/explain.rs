//! The `explain` subcommand.

use gridlark::{KernelReport, Model, Program};
use serde_json::{Value, json};

use crate::job::JobFlags;
use crate::{Console, Result};

/// The flags of `explain`, which shows how a model would run. Make it a subcommand of a clap parser.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Explain {
    /// Also print the generated code
    #[arg(long, visible_alias = "code")]
    source: bool,

    #[command(flatten)]
    job: JobFlags,
}

impl Explain {
    /// Where notes and warnings go.
    pub fn console(&self) -> Console {
        self.job.console
    }

    /// Prints the plan that a run with the same flags would follow. It compiles nothing and writes no file.
    pub fn run(&self, name: &str, model: &Model) -> Result<()> {
        let (cluster, plan) =
            self.job.plan("Planning for", model, |cluster, choices| Program::explain(model, cluster, choices))?;
        let mut object = json!({
            "model": name,
            "device": cluster.to_string(),
            "precision": model.precision().to_string(),
            "cells": plan.cells,
            "blocks": plan.blocks,
            "block_cells": plan.block_cells,
            "memory_bytes": plan.memory_bytes,
            "steps_per_pass": plan.steps_per_pass,
            "bytes_per_step": plan.bytes_per_step,
            "operations_per_step": plan.operations_per_step,
            "has_branches": plan.has_branches,
            "iterates": plan.iterates,
            "why_awake": plan.why_awake,
            "messages": plan.messages,
            "meetings": plan.meetings,
            "choices": plan.choices.to_string(),
            "kernels": plan.kernels.iter().map(kernel_to_json).collect::<Value>(),
        });
        let mut summary = format!("{name} in {}\n{plan}", model.precision());
        if self.source {
            summary = format!("{}\n\n{}", summary.trim_end(), plan.source);
            object["source"] = plan.source.into();
        }
        self.job.console.results(object, summary.trim_end())
    }
}

fn kernel_to_json(kernel: &KernelReport) -> Value {
    json!({
        "name": kernel.name,
        "role": kernel.role,
        "bytes": kernel.bytes,
        "operations": kernel.operations,
        "halo": kernel.halo,
        "strip": kernel.strip,
        "stages": kernel.stages,
        "tiles": kernel.tiles,
    })
}
