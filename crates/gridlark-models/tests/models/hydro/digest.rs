//! Neither the device nor the plan changes a bit of the result.

use gridlark::prelude::*;
use gridlark::{Choices, Error, Result};
use gridlark_models::hydro::{self, Deck};

use crate::common::{cuda_if_present, if_installed};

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

    for device in if_installed(Device::open("opencl")).into_iter().chain(cuda_if_present()) {
        assert_eq!(digest(device.clone(), "")?, expected, "{device}");
    }
    Ok(())
}

#[test]
fn every_cuda_kernel_compiles() {
    let (deck, _) = Deck::parse("circle_offset.in", include_bytes!("circle_offset.in")).unwrap();
    assert_ne!(if_installed(Program::check_cuda(&hydro::model(&deck), "sm_90", &Choices::default())), Some(0));
}
