//! From `--device` and `--threads` to a simulation on some device.

use std::iter;

use gridlark::{Device, DeviceReport, Error, Model, Program, Result, Simulation};

use crate::Options;

const FIRST_CUDA_GPU: &str = "cuda:0";

pub fn start(model: &Model, options: &Options) -> Result<(Device, Simulation)> {
    if options.device == "auto" {
        return start_on_best(model, options);
    }
    let device = open(&options.device, options)?;
    options.note(format_args!("Running on {device}"));
    start_on(device, model, options)
}

/// Goes through the devices from best to worst, and says why it passes over any.
fn start_on_best(model: &Model, options: &Options) -> Result<(Device, Simulation)> {
    // A survey loads the OpenCL drivers, which is slow, so it waits until CUDA has had its turn.
    let gpu = Device::open(FIRST_CUDA_GPU).ok();
    let tried = gpu.as_ref().map(|_| FIRST_CUDA_GPU);
    let others = iter::once_with(|| usable_names(options)).flatten().filter(|name| Some(name.as_str()) != tried);
    let others = others.map(|name| (open(&name, options), name));

    let mut refusal = None;
    for (opened, name) in gpu.map(|gpu| (Ok(gpu), FIRST_CUDA_GPU.to_owned())).into_iter().chain(others) {
        if let Some(refusal) = &refusal {
            options.warn(format_args!("{refusal}; trying {name}"));
        }
        refusal = Some(match opened {
            Ok(device) => {
                options.note(format_args!("Running on {device}, chosen by `--device auto`"));
                match start_on(device, model, options) {
                    Err(error @ (Error::OutOfMemory { .. } | Error::Unavailable(_))) => error,
                    outcome => return outcome,
                }
            }
            Err(error) => Error::Unavailable(format!("cannot open {name}: {error}")),
        });
    }
    match refusal {
        Some(refusal) => Err(refusal),
        // No device is usable, and the library's error lists what each one lacks.
        None => start_on(Device::best()?, model, options),
    }
}

fn usable_names(options: &Options) -> Vec<String> {
    let (usable, unusable): (Vec<_>, Vec<_>) = Device::survey().into_iter().partition(|it| it.problem().is_none());
    if !usable.is_empty() {
        for report in unusable.into_iter().filter(DeviceReport::is_present_but_unusable) {
            let (name, hardware, problem) = (report.name(), report.description(), report.problem().unwrap_or_default());
            options.warn(format_args!("passing over {name} ({hardware}): {problem}"));
        }
    }
    usable.iter().map(|report| report.name().to_owned()).collect()
}

fn open(name: &str, options: &Options) -> Result<Device> {
    match (name, options.threads) {
        ("cpu", Some(threads)) => Device::cpu_with_threads(threads),
        _ => Device::open(name),
    }
}

fn start_on(device: Device, model: &Model, options: &Options) -> Result<(Device, Simulation)> {
    let simulation = Program::compile(model, device.clone())?.start()?;
    if options.threads.is_some() && device.name() != "cpu" {
        options.warn(format_args!("`--threads` has no effect on {}; it applies to `--device cpu`", device.name()));
    }
    Ok((device, simulation))
}
