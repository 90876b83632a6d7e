//! From `--device` and `--threads` to a device that can do the work.

use std::iter;

use clap::builder::RangedU64ValueParser;
use gridlark::{Device, DeviceReport, Error, Result};

use crate::Console;

const FIRST_CUDA_GPU: &str = "cuda:0";

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct DeviceFlags {
    #[arg(long, value_name = "NAME", default_value = "auto")]
    #[arg(help = "Where to run: auto, cpu, cuda[:N], opencl[:N] or reference")]
    device: String,

    /// Threads of the cpu device; one for each core if left out
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    threads: Option<usize>,
}

impl DeviceFlags {
    /// Does `work` on the device that the flags name, announcing it with `activity`, such as "Running on".
    pub fn select<T>(
        &self,
        activity: &str,
        console: Console,
        mut work: impl FnMut(&Device) -> Result<T>,
    ) -> Result<(Device, T)> {
        let is_automatic = self.device == "auto";
        let mut attempt = |device: Device| {
            let reason = if is_automatic { ", chosen by `--device auto`" } else { "" };
            console.note(format_args!("{activity} {device}{reason}"));
            work(&device).map(|outcome| (device, outcome))
        };
        let (device, outcome) =
            if is_automatic { self.try_in_turn(console, attempt)? } else { attempt(self.open(&self.device)?)? };
        if self.threads.is_some() && device.name() != "cpu" {
            console.warn(format_args!("`--threads` has no effect on {}; it applies to `--device cpu`", device.name()));
        }
        Ok((device, outcome))
    }

    /// Goes through the devices from best to worst, and says why it passes over any.
    fn try_in_turn<T>(&self, console: Console, mut attempt: impl FnMut(Device) -> Result<T>) -> Result<T> {
        // A survey loads the OpenCL drivers, which is slow, so it waits until CUDA has had its turn.
        let gpu = Device::open(FIRST_CUDA_GPU).ok();
        let tried = gpu.as_ref().map(|_| FIRST_CUDA_GPU);
        let others = iter::once_with(|| usable_names(console)).flatten().filter(|name| Some(name.as_str()) != tried);
        let others = others.map(|name| (self.open(&name), name));

        let mut refusal = None;
        for (opened, name) in gpu.map(|gpu| (Ok(gpu), FIRST_CUDA_GPU.to_owned())).into_iter().chain(others) {
            if let Some(refusal) = &refusal {
                console.warn(format_args!("{refusal}; trying {name}"));
            }
            refusal = Some(match opened.map(&mut attempt) {
                Ok(Err(error @ (Error::OutOfMemory { .. } | Error::Unavailable(_)))) => error,
                Ok(outcome) => return outcome,
                Err(error) => Error::Unavailable(format!("cannot open {name}: {error}")),
            });
        }
        match refusal {
            Some(refusal) => Err(refusal),
            // No device is usable, and the library's error lists what each one lacks.
            None => attempt(Device::best()?),
        }
    }

    fn open(&self, name: &str) -> Result<Device> {
        match (name, self.threads) {
            ("cpu", Some(threads)) => Device::cpu_with_threads(threads),
            _ => Device::open(name),
        }
    }
}

pub fn is_interpreter(device: &Device) -> bool {
    device.name() == Device::reference().name()
}

fn usable_names(console: Console) -> Vec<String> {
    let (usable, unusable): (Vec<_>, Vec<_>) = Device::survey().into_iter().partition(|it| it.problem().is_none());
    if !usable.is_empty() {
        for report in unusable.into_iter().filter(DeviceReport::is_present_but_unusable) {
            let (name, hardware, problem) = (report.name(), report.description(), report.problem().unwrap_or_default());
            console.warn(format_args!("passing over {name} ({hardware}): {problem}"));
        }
    }
    usable.iter().map(|report| report.name().to_owned()).collect()
}
