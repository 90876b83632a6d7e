//! Random models that once failed, shrunk and written out.

use gridlark::Ranks;
use gridlark::prelude::*;

use super::check::Machine;
use super::compare::assert_equals_the_interpreter;

/// Values that follow no pattern. The `seed` tells one such field from another.
fn noise(model: &Model, seed: i64) -> Real {
    let factors = [8784010044890156059, -4628412750187867039, -6065255795696000719 + 2469135782469134 * seed];
    let mix = |hash: Int, (axis, factor)| (hash + model.index(axis)) * factor;
    (Axis::ALL.into_iter().zip(factors).fold(model.step(), mix) >> 20).to_real() * 2_f64.powi(-42)
}

#[test]
fn a_branch_may_take_a_guarded_read_of_a_loop_that_can_fail() {
    let model = Model::new(Grid::new([8, 3]));
    let u = model.state("u", model.random(0));
    let settled = model.repeat_while(9, u, |it| it.gt(0.1), |it| 0.5 * it);
    let upwind = model.index(Axis::X).lt(1).select(u, settled.at([-1, 0]));
    model.update(u, u.gt(0.3).branch(|| upwind + 0.2, u));
    assert_equals_the_interpreter(&model, &[], Device::cpu().unwrap(), "");
}

/// PoCL 3.1 loses stores of this model's kernel if `Target::may_unroll_barriers` lets its loop be unrolled.
#[test]
fn pocl_keeps_the_stores_between_barriers() {
    let Some(opencl) = Machine::opencl() else { return };
    let model = Model::new(Grid::new([18, 5, 6]).periodic_along(Axis::Z));
    let coin = |seed| ((noise(&model, seed) * 1e6).to_int() & 1).eq(0);
    let signed = |flag: Bool| flag.select(0.75, -0.5);
    let (u, flag) = (model.state("u", noise(&model, 0)), model.state("flag", coin(1)));
    let (weight, sign) = (model.state("weight", noise(&model, 2)), model.state("sign", coin(3)));

    let mirror = Edge::negated_mirror_on_point();
    let walls = Edges::new().along(Axis::X, mirror).low(Axis::Y, mirror);
    let far = (weight * signed(sign) - 0.25).edges(walls).at([1, -3, 1]);
    let flip = signed(flag.at([0, 0, 1]) ^ flag);
    let mixed = 0.7 * (far - flip) - 0.6 * flip;
    let flag_walls = Edges::new().along(Axis::X, Edge::value(true)).low(Axis::Y, Edge::mirror());
    let term = 0.7 * signed(flag.edges(flag_walls).at([2, -3, -1])) - 0.6 * (1.0 / (0.5 + mixed * mixed));
    model.update(u, 0.5 * u + term / (1.0 + term.abs()));
    assert_equals_the_interpreter(&model, &[], opencl.cluster, "lanes=1,window_rows=0,unroll=2");
}

/// Each block is one row thick. With AVX2, gcc 12 can drop the last stage of such a strip if it may thread jumps.
#[test]
fn every_stage_of_a_thin_strip_runs() {
    let model = Model::new(Grid::new([5, 6, 2]));
    let sum = (model.index(Axis::X) + model.index(Axis::Y) + model.index(Axis::Z)).to_real();
    model.update(model.state("u", sum), 0.5);
    let beyond = (0.7 * sum).edges(Edges::new().high(Axis::X, Edge::negated_mirror_on_point())).at([1, -1, 1]);
    model.record("product", (sum - beyond).product());
    let blocks = Machine::split(&Ranks::alone(), &["cpu,cpu,cpu,cpu,cpu,cpu"], 3, &[], &[1, 6, 1]);
    assert_equals_the_interpreter(&model, &["product"], blocks.cluster, "strip_size=31x3");
}
