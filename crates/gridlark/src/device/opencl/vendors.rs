//! What OpenCL's answers mean on each vendor's hardware.

use crate::device::report::SlowDoubles;

pub(super) const NVIDIA: u32 = 0x10de;
const AMD: u32 = 0x1002;
const INTEL: u32 = 0x8086;

/// For Intel's older drivers, which do not say.
const USUAL_UNITS_PER_SUBSLICE: u32 = 8;

/// A device, as its driver describes it.
#[derive(Clone, Copy)]
pub(super) struct Hardware<'a> {
    pub vendor: u32,
    pub name: &'a str,
    pub is_gpu: bool,
    pub uses_host_memory: bool,
    pub compute_units: usize,
    pub units_per_subslice: Option<u32>,
    pub megahertz: u32,
}

impl Hardware<'_> {
    /// The parts that each run whole work-groups. Intel reports execution units, several of which share a group and its
    /// local memory, so it is a subslice of those that matches a multiprocessor.
    pub fn workers(self) -> usize {
        let per_subslice = self.units_per_subslice.filter(|&units| units > 0).unwrap_or(USUAL_UNITS_PER_SUBSLICE);
        self.compute_units.div_ceil(if self.vendor == INTEL && self.is_gpu { per_subslice as usize } else { 1 })
    }

    /// OpenCL has no query for this, so it covers the families that are known to be slow, at their highest rates.
    pub fn slow_doubles(self) -> Option<SlowDoubles> {
        let lanes_per_unit = match self.vendor {
            INTEL if self.uses_host_memory => 2,
            // RDNA, from gfx1010 on. A compute unit is a pair of AMD's own.
            AMD if ["gfx10", "gfx11", "gfx120"].iter().any(|family| self.name.starts_with(family)) => 8,
            _ => return None,
        };
        (self.is_gpu && self.megahertz > 0).then(|| SlowDoubles {
            operations_per_second: (self.compute_units * lanes_per_unit) as f64 * f64::from(self.megahertz) * 1e6,
            has_own_memory: !self.uses_host_memory,
        })
    }
}

/// What to do about a device of this platform that lacks something.
pub(super) fn advice(platform: &str, has_doubles: bool) -> &'static str {
    match platform.trim() {
        "rusticl" | "Clover" => {
            "Mesa's OpenCL does not provide that, so install the vendor's own: ROCm for AMD, `intel-opencl-icd` for \
             Intel, or PoCL for the CPU"
        }
        _ if !has_doubles => "many GPUs have no f64 at all, and every model needs it, so use another device",
        _ => "install a newer driver if there is one",
    }
}

#[test]
fn execution_units_are_not_workers_and_graphics_families_are_slow() {
    let gpu = |vendor, name, compute_units| Hardware {
        vendor,
        name,
        compute_units,
        is_gpu: true,
        uses_host_memory: false,
        units_per_subslice: None,
        megahertz: 1000,
    };
    let integrated = Hardware { uses_host_memory: true, ..gpu(INTEL, "UHD Graphics 630", 24) };
    let devices = [
        integrated,
        Hardware { is_gpu: false, ..integrated },
        Hardware { units_per_subslice: Some(16), ..gpu(INTEL, "Arc", 512) },
        gpu(AMD, "gfx1030", 40),
        gpu(AMD, "gfx90a:sramecc+:xnack-", 110),
    ];
    assert_eq!(devices.map(Hardware::workers), [3, 24, 32, 40, 110]);
    let rates = devices.map(|it| it.slow_doubles().map(|slow| slow.operations_per_second));
    assert_eq!(rates, [Some(48e9), None, None, Some(320e9), None]);
}
