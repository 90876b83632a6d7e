//! The floating-point mode that kernels run in.
//!
//! The host program, or any library built with `-ffast-math` that it loads, may have turned on flush-to-zero or
//! changed the rounding. New threads inherit that.

/// While this lives, the thread rounds to nearest, keeps subnormals and does not trap.
pub(super) struct IeeeMode {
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
mod tests {
    use super::register;
    use crate::device::cache::Cache;
    use crate::device::conformance::arithmetic_is_as_written;
    use crate::device::cpu::{Cpu, Seating};

    #[test]
    fn a_caller_that_flushes_to_zero_keeps_its_mode_and_kernels_ignore_it() {
        let folder = tempfile::tempdir().unwrap();
        register::write(register::FLUSHING);
        arithmetic_is_as_written(&Cpu::open(&Seating::threads(3), Cache::at(folder.path())).unwrap());
        let afterwards = register::read();
        register::write(register::IEEE);
        assert_eq!(afterwards, register::FLUSHING);
    }
}
