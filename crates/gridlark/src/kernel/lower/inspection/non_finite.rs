//! The kernel that counts the NaNs and the infinities in a field.
//!
//! Nearly every run is finite, so it gets a quick look at its words, and is counted only if that finds something.

use super::walk::{Run, Walker};
use crate::graph::Type;
use crate::kernel::ir::{Builder, Data, Expr, Kernel};
use crate::plan::Target;

/// The loads that each work-item has under way.
const BATCH: usize = 4;

pub(super) fn kernel(target: &Target) -> Kernel {
    Walker::kernel("count_non_finite", target, |b, walker| {
        let found = ["nans", "infinities"].map(|name| b.zeroed(name, Data::Word));
        let slot = walker.for_each_run(b, |b, run| {
            let count_as = |ty| move |b: &mut Builder| count(b, run, ty, target.lanes, found);
            b.branch(run.holds(Type::F32), count_as(Type::F32), count_as(Type::F64));
        });
        for (kind, count) in found.into_iter().enumerate() {
            b.when(count.is_nonzero(), |b| b.evaluate(Expr::add_atomically(walker.results + (slot + kind), count)));
        }
    })
}

/// The run's elements must follow each other.
fn count(b: &mut Builder, run: Run, ty: Type, lanes: usize, [nans, infinities]: [Expr; 2]) {
    let Run { field, start, length, member, team, .. } = run;
    // The bits of an infinity as an integer, and those of the exponents of a word's elements.
    let (integer, infinity, exponents, per_word): (_, i64, i64, i64) = match ty {
        Type::F32 => (Type::I32, 0x7f80_0000, 0x7f80_0000_7f80_0000, 2),
        _ => (Type::Int, 0x7ff << 52, 0x7ff << 52, 1),
    };
    let words = b.define("words", field + start / per_word);
    let before = b.define("before", (start % per_word).to_index());
    let count = b.define("count", (before + length + (per_word - 1)) / per_word);

    // Adding one to the exponent of a NaN or an infinity carries into the sign, and no other number's does.
    let lowest_bits = exponents & !(exponents << 1);
    let (carries, next) = (b.variable("carries", Expr::from(0).splat()), b.variable("next", member));
    let look_at = |b: &mut Builder, bits: Expr| b.assign(carries, carries | ((bits & exponents) + lowest_bits));
    let stride = team * lanes;
    b.repeat(|b| {
        b.break_if((next + ((BATCH - 1) * stride + lanes)).gt(count));
        (0..BATCH).for_each(|k| look_at(b, (words + next + k * stride).load_vector()));
        b.assign(next, next + BATCH * stride);
    });
    b.stepped("k", next, count, team, |b, k| look_at(b, words.at(k).splat()));

    let signs = (exponents << 1) & !exponents;
    b.when((carries & signs).is_nonzero().any(), |b| {
        b.stepped("k", member, count, team, |b, word| {
            for place in (0..per_word).map(|part| word * per_word + part) {
                let bits = words.pointing_to(Data::Element(integer)).at(place);
                b.when(place.is_in(before, before + length), |b| {
                    let magnitude = b.define("magnitude", bits & (infinity | (infinity - 1)));
                    b.assign(nans, nans + magnitude.gt(infinity).cast(Data::Word));
                    b.assign(infinities, infinities + magnitude.equals(infinity).cast(Data::Word));
                });
            }
        });
    });
}
