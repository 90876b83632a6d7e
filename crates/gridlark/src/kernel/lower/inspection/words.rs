//! The kernels that take each element of a field as the word that the host would see.

use super::walk::{ITEMS, Run, Walker};
use crate::graph::{Pointwise, Type, Unary, Word};
use crate::kernel::ir::{Builder, Data, Expr, Kernel, LoopKind};
use crate::plan::{Dialect, Target};

/// Each work-item of a group has a sum of its own, so that few wait for each other.
pub(crate) const DIGEST_WORDS: usize = ITEMS;

const INTEGERS: Data = Data::Vector(Type::Int);

/// It computes what `run::digest::checksum` does. A point's position is its key.
pub(super) fn digest(target: &Target) -> Kernel {
    let lanes = if target.dialect == Dialect::C { target.lanes } else { 1 };
    Walker::kernel("digest", target, |b, walker| {
        let (sum, sums) = (b.zeroed("sum", Data::Word), b.zeroed("sums", INTEGERS));
        let add = |b: &mut Builder, sum: Expr, position: Expr, word: Expr| {
            let key = scramble(b, position);
            let hash = scramble(b, key ^ word);
            b.assign(sum, sum + hash);
        };
        walker.for_each_run(b, |b, run| {
            let done = b.variable("done", 0);
            b.when(run.step.equals(1) & (lanes > 1), |b| {
                for_each_vector(b, run, lanes, done, |b, positions, words| add(b, sums, positions, words));
            });
            let rest = Run { member: run.member + done, ..run };
            for_each_word(b, rest, |b, position, word| add(b, sum, position, word));
        });
        b.when(lanes > 1, |b| (0..lanes).for_each(|lane| b.assign(sum, sum + sums.lane(lane).to_word())));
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

/// Gives `visit` the position and the word of each element that this work-item takes.
fn for_each_word(b: &mut Builder, run: Run, visit: impl Fn(&mut Builder, Expr, Expr)) {
    for ty in [Type::F64, Type::F32, Type::Int, Type::I32, Type::U16, Type::U8] {
        b.when(run.holds(ty), |b| {
            b.stepped("k", run.member, run.length, run.team, |b, k| {
                let element = run.field.pointing_to(Data::Element(ty)).at(run.start + k * run.step);
                let word = observable(b, ty, element.to_word());
                visit(b, run.position + k, word);
            });
        });
    }
}

/// The same for the whole vectors of a dense run, whose points it counts in `done`. Singles have other lanes.
fn for_each_vector(b: &mut Builder, run: Run, lanes: usize, done: Expr, visit: impl Fn(&mut Builder, Expr, Expr)) {
    for ty in [Type::F64, Type::Int, Type::I32, Type::U16, Type::U8] {
        b.when(run.holds(ty), |b| {
            b.assign(done, run.length.div_rem(lanes)[0] * lanes);
            b.for_each(LoopKind::Vector, "k", 0, done, |b, k| {
                let elements = (run.field.pointing_to(Data::Element(ty)) + (run.start + k)).load_vector();
                let widened = Expr::apply(Pointwise::Unary(Unary::ToInt), Type::Int, &[elements]);
                let words = observable(b, ty, if ty.is_narrow() { widened } else { elements.reinterpret(INTEGERS) });
                let first = run.position.cast(Data::I64).splat();
                visit(b, first + Expr::lanes_from(k.cast(Data::I64)), words);
            });
        });
    }
}

/// All NaNs have the same word. This and the next take a word or a vector of them.
fn observable(b: &mut Builder, ty: Type, bits: Expr) -> Expr {
    let (bits, constant) = (b.define("bits", bits), |word| Expr::constant(bits.data(), word));
    let is_nan = (bits & constant(Word::MAX >> 1)).gt(constant(f64::INFINITY.to_bits()));
    if ty.is_float() { b.define("bits", is_nan.select(constant(f64::NAN.to_bits()), bits)) } else { bits }
}

/// One round of the SplitMix64 generator.
fn scramble(b: &mut Builder, word: Expr) -> Expr {
    let constant = |bits| Expr::constant(word.data(), bits);
    let mut word = word + constant(0x9e37_79b9_7f4a_7c15);
    for (shift, factor) in [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)] {
        let mixed = b.define("mixed", word);
        let shifted =
            if mixed.data() == INTEGERS { Expr::shift_in_zeros(mixed, shift) } else { mixed / constant(1 << shift) };
        word = if factor == 1 { mixed ^ shifted } else { (mixed ^ shifted) * constant(factor) };
    }
    word
}
