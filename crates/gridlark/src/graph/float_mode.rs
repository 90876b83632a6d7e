//! The floating-point mode in which the interpreter, the compiler and the kernels of a CPU do their arithmetic.
//!
//! The host program, or any library built with `-ffast-math` that it loads, may have turned on flush-to-zero or
//! changed the rounding. New threads inherit that.

/// While this lives, the thread rounds to nearest, keeps subnormals and does not trap.
pub(crate) struct IeeeMode {
    displaced: Option<register::Bits>,
}

impl IeeeMode {
    pub fn enter() -> Self {
        let displaced = Some(register::read()).filter(|&mode| mode != register::IEEE);
        if displaced.is_some() {
            register::write(register::IEEE);
        }
        Self { displaced }
    }
}

impl Drop for IeeeMode {
    fn drop(&mut self) {
        if let Some(mode) = self.displaced {
            register::write(mode);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub type Bits = u32;
    pub const IEEE: Bits = 0x1f80;
    #[cfg(test)]
    pub const FLUSHING: Bits = IEEE | 0x8040;
    const EXCEPTION_FLAGS: Bits = 0x3f;

    pub fn read() -> Bits {
        let mut mxcsr: Bits = 0;
        // SAFETY: stores four bytes to a local of that size.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mxcsr, options(nostack, preserves_flags)) };
        mxcsr & !EXCEPTION_FLAGS
    }

    pub fn write(mxcsr: Bits) {
        // SAFETY: the mode is either the one that Rust assumes, or the one that the thread came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mxcsr, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub type Bits = u64;
    pub const IEEE: Bits = 0;
    #[cfg(test)]
    pub const FLUSHING: Bits = 1 << 24;

    pub fn read() -> Bits {
        let fpcr;
        // SAFETY: reading the control register has no effect.
        unsafe { asm!("mrs {}, fpcr", out(reg) fpcr, options(nostack, preserves_flags)) };
        fpcr
    }

    pub fn write(fpcr: Bits) {
        // SAFETY: the mode is either the one that Rust assumes, or the one that the thread came with.
        unsafe { asm!("msr fpcr, {}", in(reg) fpcr, options(nostack)) };
    }
}

/// Other processors are left in the mode they have.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Bits = u32;
    pub const IEEE: Bits = 0;

    pub fn read() -> Bits {
        IEEE
    }

    pub fn write(_: Bits) {}
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) mod tests {
    use super::register;
    use crate::prelude::*;

    #[test]
    fn flushing_changes_no_bit_of_constants_of_transfers_or_of_the_interpreter() {
        let tiny = f64::from(f32::MIN_POSITIVE) / 8.0;
        let results = |device: Device| {
            let model = Model::new(Grid::new([4]));
            let folded = model.constant(f64::MIN_POSITIVE) / 4.0;
            let (double, single) = (
                model.state("double", folded.on(Place::CELLS)),
                model.state("single", folded.to_f32().on(Place::CELLS)),
            );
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
        register::write(register::FLUSHING);
        let outcome = work();
        let afterwards = register::read();
        register::write(register::IEEE);
        assert_eq!(afterwards, register::FLUSHING);
        outcome
    }
}
