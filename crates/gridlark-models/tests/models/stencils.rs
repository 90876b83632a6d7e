//! The stencils give the checksums that Devito 4.8.23 gave for the same problems.

use gridlark::prelude::*;
use gridlark_models::stencils::{heat, wave};

fn checksum(model: &Model, steps: u64) -> gridlark::Result<f64> {
    let mut simulation = Program::compile(model, Device::cpu()?)?.start()?;
    simulation.run(steps)?;
    simulation.get("checksum")
}

#[test]
fn heat_agrees_with_devito() {
    let found = checksum(&heat(300), 25).unwrap();
    assert!((found / 2.259864210270981e+04 - 1.0).abs() < 1e-12, "{found}");
}

#[test]
fn wave_agrees_with_devito() {
    let found = checksum(&wave(40), 12).unwrap();
    assert!((found / 4.227261817693738e+03 - 1.0).abs() < 1e-5, "{found}");
}
