//! The floating-point mode in which the interpreter, the compiler and the kernels of a CPU do their arithmetic.
//!
//! The host program, or any library built with `-ffast-math` that it loads, may have turned on flush-to-zero or
//! changed the rounding. New threads inherit that.

/// The control register's value in the default mode. Processors other than these two are left in the mode they have.
const IEEE: u64 = if cfg!(target_arch = "x86_64") { 0x1f80 } else { 0 };
/// The bits of that register which report exceptions, and are no part of the mode.
const EXCEPTION_FLAGS: u64 = if cfg!(target_arch = "x86_64") { 0x3f } else { 0 };

/// While this lives, the thread rounds to nearest, keeps subnormals and does not trap.
pub(crate) struct IeeeMode {
    displaced: Option<u64>,
}

impl IeeeMode {
    pub fn enter() -> Self {
        let displaced = Some(read_mode()).filter(|&mode| mode != IEEE);
        if displaced.is_some() {
            write_mode(IEEE);
        }
        Self { displaced }
    }
}

impl Drop for IeeeMode {
    fn drop(&mut self) {
        if let Some(mode) = self.displaced {
            write_mode(mode);
        }
    }
}

fn read_mode() -> u64 {
    let mut mode = IEEE;
    // SAFETY: reading the control register has no effect. On x86 its four bytes go to the low half of `mode`.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, fpcr", inout(reg) mode, options(nostack, preserves_flags));
    }
    mode & !EXCEPTION_FLAGS
}

fn write_mode(mode: u64) {
    // SAFETY: the mode is either the one that Rust assumes, or the one that the thread came with.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("msr fpcr, {}", in(reg) mode, options(nostack));
    }
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) mod tests {
    use super::{IEEE, read_mode, write_mode};
    use crate::prelude::*;

    const FLUSHING: u64 = IEEE | if cfg!(target_arch = "x86_64") { 0x8040 } else { 1 << 24 };

    #[test]
    fn flushing_changes_no_bit_of_constants_of_transfers_or_of_the_interpreter() {
        let tiny = f64::from(f32::MIN_POSITIVE) / 8.0;
        let results = |device: Device| {
            let model = Model::new(Grid::new([4]));
            let folded = model.constant(f64::MIN_POSITIVE) / 4.0;
            let double = model.state("double", folded.on(Place::CELLS));
            let single = model.state("single", folded.to_f32().on(Place::CELLS));
            model.update(double, 0.5 * double);
            model.update(single, 0.5 * single);
            let mut simulation = Program::compile(&model, device).unwrap().start().unwrap();
            simulation.write("single", &[tiny; 4]).unwrap();
            simulation.run(1).unwrap();
            (["double", "single"].map(|name| simulation.read::<f64>(name).unwrap()[3]), simulation.digest().unwrap())
        };
        let expected = ([f64::MIN_POSITIVE / 8.0, tiny / 2.0], results(Device::reference()).1);
        for device in [Device::reference(), Device::cpu_with_threads(2).unwrap()] {
            assert_eq!(while_flushing(|| results(device)), expected);
        }
    }

    pub(crate) fn while_flushing<T>(work: impl FnOnce() -> T) -> T {
        write_mode(FLUSHING);
        let outcome = work();
        let afterwards = read_mode();
        write_mode(IEEE);
        assert_eq!(afterwards, FLUSHING);
        outcome
    }
}
