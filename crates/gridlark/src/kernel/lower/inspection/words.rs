//! The kernels that take each element of a field as the word that the host would see.

use super::walk::{ITEMS, Run, Walker};
use crate::graph::{Type, Word};
use crate::kernel::ir::{Builder, Data, Expr, Kernel};
use crate::plan::Target;

/// Each work-item of a group has a sum of its own, so that few wait for each other.
pub(crate) const DIGEST_WORDS: usize = ITEMS;

/// It computes what `run::digest::checksum` does. A point's position is its key.
pub(super) fn digest(target: &Target) -> Kernel {
    Walker::kernel("digest", target, |b, walker| {
        let sum = b.zeroed("sum", Data::Word);
        walker.for_each_run(b, |b, run| {
            for_each_word(b, run, |b, position, word| {
                let key = scramble(b, position);
                let hash = scramble(b, key ^ word);
                b.assign(sum, sum + hash);
            });
        });
        b.when(sum.is_nonzero(), |b| b.evaluate(Expr::add_atomically(walker.results + Expr::item(), sum)));
    })
}

pub(super) fn collect(target: &Target) -> Kernel {
    Walker::kernel("collect", target, |b, walker| {
        walker.for_each_run(b, |b, run| {
            for_each_word(b, run, |b, position, word| b.store(walker.results + position.to_index(), word));
        });
    })
}

/// Gives `visit` the position and the word of each element that this work-item takes. All NaNs have the same word.
fn for_each_word(b: &mut Builder, run: Run, visit: impl Fn(&mut Builder, Expr, Expr)) {
    for ty in [Type::F64, Type::F32, Type::Int, Type::I32, Type::U16, Type::U8] {
        b.when(run.holds(ty), |b| {
            b.stepped("k", run.member, run.length, run.team, |b, k| {
                let element = run.field.pointing_to(Data::Element(ty)).at(run.start + k * run.step);
                let mut word = b.define("bits", element.to_word());
                if ty.is_float() {
                    let is_nan = (word & constant(Word::MAX >> 1)).gt(constant(f64::INFINITY.to_bits()));
                    word = b.define("bits", is_nan.select(constant(f64::NAN.to_bits()), word));
                }
                visit(b, run.position + k, word);
            });
        });
    }
}

/// One round of the SplitMix64 generator.
fn scramble(b: &mut Builder, word: Expr) -> Expr {
    let mut word = word + constant(0x9e37_79b9_7f4a_7c15);
    for (shift, factor) in [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)] {
        let mixed = b.define("mixed", word);
        word = (mixed ^ (mixed / constant(1 << shift))) * constant(factor);
    }
    word
}

fn constant(word: Word) -> Expr {
    Expr::constant(Data::Word, word)
}
