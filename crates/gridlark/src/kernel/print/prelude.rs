//! The text before the kernels. It gives every dialect the same types and functions, and holds only the parts that
//! the kernels need, since a compiler's time goes with the length of the text.

use super::dialect::Spelling;
use crate::graph::Type;
use crate::kernel::ir::Data;
use crate::plan::{Dialect, Target};

/// Indices below this fit 32 bits, with room for offsets and the steps of loops.
const SHORT_INDICES: u128 = 1 << 30;

/// What the kernels that have been printed use.
#[derive(Default)]
pub(super) struct Needs {
    singles: bool,
    narrow_integers: bool,
    reductions: bool,
    sweeps: bool,
    gathers: bool,
    chunks_or_bytes: bool,
    largest_index: u128,
}

impl Needs {
    pub fn note(&mut self, data: Data) {
        match data {
            Data::Element(Type::F32) | Data::Vector(Type::F32) => self.singles = true,
            Data::Vector(ty) => self.narrow_integers |= ty.is_narrow(),
            Data::Partial | Data::Batch => self.reductions = true,
            Data::Message => self.sweeps = true,
            _ => {}
        }
    }

    pub fn note_call(&mut self, name: &str) {
        let is_any = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        self.sweeps |= is_any(&["rotate_lanes", "transpose", "set_flag", "await_flag", "send_flagged"]);
        self.chunks_or_bytes |= is_any(&["load_chunk", "store_chunk", "bytes_"]);
        self.gathers |= is_any(&["gather_", "scatter_", "look_up_"]);
        self.reductions |= is_any(&["key_", "take_", "deposit_"]);
    }

    pub fn note_index(&mut self, index: u128) {
        self.largest_index = self.largest_index.max(index);
    }

    pub fn prelude(&self, target: &Target, lanes: usize) -> String {
        let spelling = Spelling::of(target.dialect);
        let (is_c, has_vectors) = (target.dialect == Dialect::C, target.has_vectors());
        // A CPU's vector then fills a register with 32-bit lanes, and wider types take two registers.
        let has_short_lanes = if has_vectors { lanes > target.lanes } else { self.singles || self.narrow_integers };
        // GPUs add 32-bit integers twice as fast.
        let has_short_indices = !has_vectors && self.largest_index < SHORT_INDICES;
        let macros = [
            ("LANES", lanes.to_string()),
            ("SINGLES", u8::from(has_short_lanes).to_string()),
            ("DIVIDES_IN_DOUBLES", u8::from(!target.has_exact_single_division).to_string()),
            ("SHORT_INDICES", u8::from(has_short_indices).to_string()),
            ("FUNCTION", spelling.inline.to_owned()),
            ("NO_INLINE", spelling.no_inline.to_owned()),
            ("GLOBAL", spelling.global.trim_end().to_owned()),
        ];
        let parts = [
            (is_c, include_str!("../prelude/c.h")),
            (is_c && has_short_lanes, include_str!("../prelude/c_singles.h")),
            (is_c && target.lanes == 4, include_str!("../prelude/avx2.h")),
            (target.dialect == Dialect::OpenCl, include_str!("../prelude/opencl.h")),
            (target.dialect == Dialect::Cuda, include_str!("../prelude/cuda.h")),
            (!is_c && has_vectors, include_str!("../prelude/opencl_cpu.h")),
            (!has_vectors, include_str!("../prelude/gpu.h")),
            (!is_c, include_str!("../prelude/built_in.h")),
            (true, include_str!("../prelude/operations.h")),
            (self.reductions, include_str!("../prelude/reductions.h")),
            (has_short_lanes, include_str!("../prelude/singles.h")),
            (self.narrow_integers && has_short_lanes, include_str!("../prelude/narrow.h")),
            (self.narrow_integers && !has_short_lanes, include_str!("../prelude/narrow_in_words.h")),
            (self.sweeps && has_vectors, include_str!("../prelude/sweeps_cpu.h")),
            (self.sweeps && !has_vectors, include_str!("../prelude/sweeps_gpu.h")),
            (self.chunks_or_bytes && is_c, include_str!("../prelude/c_bytes.h")),
            (self.chunks_or_bytes && !is_c, include_str!("../prelude/registers.h")),
            (self.gathers, include_str!("../prelude/gather.h")),
        ];
        let mut text: String = macros.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect();
        text.extend(parts.into_iter().filter_map(|(is_needed, part)| is_needed.then_some(part)));
        text
    }
}
