//! Neither the device nor the plan changes a bit of the result.

use gridlark::prelude::*;
use gridlark::{Choices, Error, Result};
use gridlark_models::hydro::{self, Deck};

#[test]
fn every_device_and_plan_gives_the_interpreters_digest() -> Result<()> {
    // This grid is large enough to have an interior, away from the code for the walls.
    let (deck, _) = Deck::parse("corner_blast.in", include_bytes!("corner_blast.in")).unwrap();
    let model = hydro::model(&deck);
    let digest = |device: Device, choices: &str| {
        let mut simulation = Program::compile_with(&model, device, &choices.parse()?)?.start()?;
        simulation.run(deck.end_step)?;
        assert_eq!(simulation.step(), deck.end_step);
        simulation.digest()
    };
    let expected = digest(Device::reference(), "")?;

    for threads in 1..=3 {
        assert_eq!(digest(Device::cpu_with_threads(threads)?, "")?, expected, "{threads} threads");
    }
    let cpu = Device::cpu_with_threads(2)?;
    for lanes in [2, 4, 8] {
        match digest(cpu.clone(), &format!("lanes={lanes}")) {
            Err(Error::Usage(too_wide)) if lanes > 2 => eprintln!("skipped: {too_wide}"),
            found => assert_eq!(found?, expected, "{lanes} lanes"),
        }
    }
    assert_eq!(digest(cpu.clone(), "group_cost=0")?, expected, "unfused");
    assert_eq!(digest(cpu, "strips=off")?, expected, "without strips");

    match Device::open("opencl") {
        Err(Error::Unavailable(why)) if std::env::var_os("GRIDLARK_REQUIRE_BACKENDS").is_none() => {
            eprintln!("skipped: {why}");
        }
        device => assert_eq!(digest(device?, "")?, expected, "OpenCL"),
    }
    match Device::open("cuda") {
        Err(Error::Unavailable(why)) => eprintln!("skipped: {why}"),
        device => assert_eq!(digest(device?, "")?, expected, "CUDA"),
    }
    Ok(())
}

#[test]
fn every_cuda_kernel_compiles() {
    let (deck, _) = Deck::parse("circle_offset.in", include_bytes!("circle_offset.in")).unwrap();
    match Program::check_cuda(&hydro::model(&deck), "sm_90", &Choices::default()) {
        Err(Error::Unavailable(why)) if std::env::var_os("GRIDLARK_REQUIRE_BACKENDS").is_none() => {
            eprintln!("skipped: {why}");
        }
        kernels => assert!(kernels.unwrap() > 0),
    }
}
