//! The `explain` subcommand.

use gridlark::{Choices, Cluster, KernelReport, Model, PassListing, Program};
use serde_json::{Value, json};

use crate::job::JobFlags;
use crate::{Console, DeviceConfig, Error, Result};

/// The flags of `explain`, which shows how a model would run. Make it a subcommand of a clap parser.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Explain {
    /// Print the generated code, in place of the summary
    #[arg(long, visible_alias = "code")]
    source: bool,

    /// Print the model after each of the compiler's passes, or after one of them, in place of the summary
    #[arg(long, value_name = "PASS", num_args = 0..=1, require_equals = true, conflicts_with = "source")]
    ir: Option<Option<String>>,

    #[command(flatten)]
    job: JobFlags,
}

impl Explain {
    /// The devices that the flags name.
    #[doc(hidden)]
    pub fn devices(&self) -> DeviceConfig {
        self.job.devices()
    }

    /// Where notes and warnings go.
    #[doc(hidden)]
    pub fn console(&self) -> Console {
        self.job.console
    }

    /// Prints the plan that a run with the same flags would follow. It compiles nothing and writes no file.
    pub fn run(&self, name: &str, model: &Model) -> Result<()> {
        let explain =
            |cluster: &Cluster, choices: &Choices| Ok((Program::explain(model, cluster, choices)?, choices.clone()));
        let (cluster, (plan, choices)) = self.job.plan("Planning for", model, explain)?;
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
            "slow_patterns": plan.slow_patterns,
            "messages": plan.messages,
            "meetings": plan.meetings,
            "choices": plan.choices.to_string(),
            "kernels": plan.kernels.iter().map(kernel_to_json).collect::<Value>(),
        });
        let text = if let Some(wanted) = &self.ir {
            let passes = chosen(Program::explain_passes(model, &cluster, &choices)?, wanted.as_deref())?;
            object["passes"] = passes.iter().map(|it| json!({"pass": it.pass, "text": it.text})).collect();
            list(&passes)
        } else if self.source {
            object["source"] = plan.source.as_str().into();
            plan.source
        } else {
            format!("{name} in {}\n{plan}", model.precision())
        };
        self.job.console.results(object, text.trim_end())
    }
}

fn list(passes: &[PassListing]) -> String {
    let section = |(number, it): (usize, &PassListing)| {
        let is_unchanged = number > 0 && passes[number - 1].text == it.text;
        format!("== after {} ==\n{}\n\n", it.pass, if is_unchanged { "(unchanged)" } else { it.text.trim_end() })
    };
    passes.iter().enumerate().map(section).collect()
}

fn chosen(mut passes: Vec<PassListing>, wanted: Option<&str>) -> Result<Vec<PassListing>> {
    let Some(wanted) = wanted else { return Ok(passes) };
    let mut names: Vec<&str> = Vec::new();
    passes.iter().for_each(|it| names.extend((!names.contains(&it.pass)).then_some(it.pass)));
    passes.retain(|it| it.pass == wanted);
    if passes.is_empty() {
        return Err(Error::input(format!(
            "this model goes through no pass `{wanted}`; name one of {}",
            names.join(", ")
        )));
    }
    Ok(passes)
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
