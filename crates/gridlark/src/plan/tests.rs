//! That plans take the fast path. Whether they are right is the business of the random models.

use super::*;
use crate::graph::{Binary, NodeId, Pointwise, Reach, Subdomain};
use crate::passes::{PassLog, Stepping, prepare};
use crate::prelude::*;

const CPU: Target = Target {
    dialect: Dialect::C,
    rates: Rates::CORE,
    lanes: 8,
    workers: 2,
    max_group_size: 1,
    local_bytes: 0,
    max_arguments: usize::MAX,
    private_cache_bytes: 1 << 20,
    ..Target::TYPICAL_CUDA
};

fn plan_steps(model: &Model, count: usize, carried: &[NodeId], target: &Target, choices: &str) -> Plan {
    let definition = prepare(&model.definition().unwrap(), &mut PassLog::default()).unwrap();
    let (stepping, choices) = (&Stepping::plain(), &choices.parse().unwrap());
    let routines = [definition.steps(0, count, carried)];
    let view = View::new(Subdomain::whole(definition.graph.shape), Reach::furthest(&routines));
    let planner = BlockPlanner::new(&definition, stepping, view, target, choices);
    planner.plan(&routines, &mut ScalarLayout::new(0, 0, 0)).plans.remove(0)
}

fn plan_step(model: &Model, target: &Target) -> Plan {
    plan_steps(model, 1, &[], target, "")
}

fn groups(plan: &Plan) -> Vec<&Group> {
    plan.groups().collect()
}

/// Averages each cell with its neighbours, `passes` times in one step.
fn smoother(cells: &[usize], passes: usize) -> Model {
    let model = Model::new(Grid::new(cells));
    let field = model.state("field", model.constant(1.0).on(Place::CELLS));
    let smooth = |field: Real, _| {
        let (ruled, axes) = (field.edges(Edge::mirror()), [Axis::X, Axis::Y, Axis::Z].into_iter().take(cells.len()));
        0.1 * axes.fold(ruled, |sum, axis| sum + ruled.along(axis, 1) + ruled.along(axis, -1))
    };
    model.update(field, (0..passes).fold(field, smooth));
    model
}

#[test]
fn chained_stencils_fuse_and_keep_two_old_rows_each() {
    for target in [CPU, Target::TYPICAL_CUDA] {
        let plan = plan_step(&smoother(&[4096, 4096], 5), &target);
        let [group] = groups(&plan)[..] else { panic!("not one group") };
        let strips = group.strips.as_ref().unwrap();
        assert_eq!((strips.area.low[1], strips.area.high[1]), (5, 4091));
        assert_eq!(
            strips.running(&group.whole.stages).map(|(stage, _)| stage.lead).collect::<Vec<_>>(),
            [4, 3, 2, 1, 0]
        );
        let rows = if target.has_vectors() { strips.unroll } else { 1 };
        assert_eq!(strips.rings.iter().filter(|ring| ring.rows() == 2 + rows).count(), 4);
        assert_eq!(plan.storage.fields.len(), 2);
    }
}

#[test]
fn deep_chains_in_three_dimensions_are_cut_so_that_strips_pay() {
    for target in [CPU, Target::TYPICAL_CUDA] {
        let plan = plan_step(&smoother(&[256; 3], 20), &target);
        for strips in groups(&plan).iter().map(|group| group.strips.as_ref().unwrap()) {
            assert!(2 * strips.size[1] > strips.grown(strips.reach, 1), "{strips:?}");
        }
        assert!(groups(&plan).len() < 20);
    }
}

#[test]
fn no_kernel_takes_more_buffers_than_the_device_allows() {
    let model = Model::new(Grid::new([64, 64]));
    let fields: Vec<Real> =
        (0..300).map(|k| model.state(&k.to_string(), model.constant(1.0).on(Place::CELLS))).collect();
    fields[1..].iter().for_each(|&field| model.update(field, 0.5 * field));
    model.update(fields[0], fields[1..].iter().fold(fields[0], |sum, &field| sum + field));
    let plan = plan_step(&model, &Target { max_arguments: 128, ..Target::TYPICAL_CUDA });
    let fields_taken = |kernel: &Kernel| kernel.loads(&plan.values).len() + kernel.stores(&plan.values).len();
    assert!(plan.kernels.iter().all(|kernel| fields_taken(kernel) <= 125));
}

#[test]
fn a_mask_is_tested_where_it_is_read() {
    let model = Model::new(Grid::new([256; 3]).periodic());
    let solid = model.state_from_fn("solid", |[x, _, _]| u8::from(x == 0)).ne(0);
    let field = model.state("field", model.constant(1.0).on(Place::CELLS));
    model.update(field, solid.at([1, 1, 0]).select(field, solid.at([0, -1, 1]).select(0.0, field.at([1, 0, 0]))));
    for target in [CPU, Target::TYPICAL_CUDA] {
        let plan = plan_step(&model, &target);
        let [group] = groups(&plan)[..] else { panic!("not one group") };
        assert_eq!(group.strips.as_ref().unwrap().running(&group.whole.stages).count(), 1);
    }
}

#[test]
fn a_cheap_profile_is_stored_only_beside_a_dear_one() {
    let stored_profiles = |has_dear_one: bool| {
        let model = Model::new(Grid::new([512, 512]));
        let ([x, _], field) = (model.position(), model.state("field", model.constant(1.0).on(Place::CELLS)));
        let next = field * (1.0 / (x + 1.0));
        model.update(field, if has_dear_one { next + x.sin() } else { next });
        let plan = plan_step(&model, &CPU);
        plan.storage.fields.keys().filter(|&&id| !plan.values.shape.is_filled_by(plan.values[id].axes)).count()
    };
    assert_eq!([false, true].map(stored_profiles), [0, 2]);
}

#[test]
fn a_gpu_loads_a_dozen_fields_early_whatever_profiles_come_with_them() {
    let model = Model::new(Grid::new([256; 3]).periodic());
    let [x, y, z] = model.position();
    let fields: [Real; 14] = std::array::from_fn(|k| model.state(&k.to_string(), x + y + z));
    let profiles: Real = (0..14).map(|k| model.state(&format!("profile{k}"), x)).sum();
    model.update(fields[0], profiles * fields.map(|field| field.at([0, 0, 1]) - field).into_iter().sum::<Real>());
    let plan = plan_step(&model, &Target::TYPICAL_CUDA);
    assert_eq!(groups(&plan).last().unwrap().strips.as_ref().unwrap().windows.len(), 14);
}

#[test]
fn a_periodic_index_is_wrapped_without_a_division() {
    let model = Model::new(Grid::new([512, 512]).periodic());
    let field = model.state("field", model.constant(1.0).on(Place::CELLS));
    model.update(field, model.index(Axis::X).eq(3).select(1.0, field));
    let plan = plan_step(&model, &CPU);
    let ([group], exprs) = (&groups(&plan)[..], &plan.values.exprs) else { panic!("it is not one group") };
    let formulas = group.whole.body.ids().filter_map(|id| group.whole.body[id].kind.formula());
    let mut parts = formulas.flat_map(|formula| exprs.parts(formula));
    assert!(!parts.any(|id| matches!(exprs[id], Expr::Apply(Pointwise::Binary(Binary::Remainder), _))));
}

fn stepping(model: &Model, target: &Target) -> Stepping {
    let (definition, choices) = (&model.definition().unwrap(), &Choices::default());
    let subdomain = Subdomain::whole(definition.graph.shape);
    StepChooser { definition, subdomain, target, choices, free_bytes: f64::INFINITY }.choose()
}

#[test]
fn a_light_stencil_on_a_large_grid_fuses_several_steps() {
    for target in [CPU, Target::TYPICAL_CUDA] {
        let model = smoother(&[4096, 4096], 1);
        let steps = stepping(&model, &target).fused_steps;
        assert!(steps >= 4, "{steps}");
        assert_eq!(plan_steps(&model, steps, &[], &target, "").groups().count(), 1);
    }
}

#[test]
fn a_step_that_starts_with_a_reduction_becomes_one_group_and_its_commit() {
    let model = Model::new(Grid::new([4096, 4096]).periodic());
    let field = model.state("field", model.constant(1.0).on(Place::CELLS));
    let dt = 0.5 / field.maximum();
    model.update(field, field + 0.1 * dt * (field.at([1, 0]) - field.at([0, -1])));
    for target in [CPU, Target::TYPICAL_CUDA] {
        let Stepping { carried, fused_steps: 1, .. } = stepping(&model, &target) else { panic!("steps were fused") };
        let plan = plan_steps(&model, 1, &carried, &target, "");
        let busy = plan.kernels.iter().filter(|kernel| !matches!(kernel, Kernel::Scalars(none) if none.is_empty()));
        assert!(matches!(busy.collect::<Vec<_>>()[..], [Kernel::Group(_), Kernel::Scalars(_)]));
    }
}

#[test]
fn rules_on_a_state_leave_no_rim() {
    for target in [CPU, Target::TYPICAL_CUDA] {
        let plan = plan_step(&smoother(&[100, 100, 100], 1), &target);
        let [group] = groups(&plan)[..] else { panic!("not one group") };
        assert_eq!((group.ghosts.len(), group.tiles.count()), (1, 0));
    }
}

#[test]
fn a_state_that_takes_over_another_is_not_copied() {
    let model = Model::new(Grid::new([256, 256]));
    let [now, before] = ["now", "before"].map(|name| model.state(name, model.constant(1.0).on(Place::CELLS)));
    let source = model.points("source", &[[3.0, 4.0]]);
    model.update(now, source.inject(2.0 * now - before, 1.0));
    model.update(before, now);
    let plan = plan_step(&model, &CPU);
    let on_grid = groups(&plan).into_iter().filter(|group| !group.whole.body.axes.is_points());
    assert_eq!(on_grid.map(|group| group.bytes / 65536.0).collect::<Vec<_>>(), [24.0]);
}

fn small_plan() -> Plan {
    plan_steps(&smoother(&[64, 32], 2), 1, &[], &CPU, "strip_size=32x16")
}

#[test]
fn a_plan_prints_its_kernels_stages_and_launches() {
    insta::assert_snapshot!(small_plan().to_string());
}

#[test]
fn the_verifier_finds_a_task_that_is_lost_and_a_field_that_is_overwritten() {
    let mut plan = small_plan();
    let Kernel::Group(group) = &mut plan.kernels[0] else { panic!("it is no group") };
    group.launches.last_mut().unwrap().tasks.tiles.pop();
    assert_eq!(verify::verify(&plan).unwrap_err(), "in k0, a point belongs to no task");
    plan.storage.fields.values_mut().for_each(|field| *field = Field::State(2));
    assert!(verify::verify(&plan).unwrap_err().ends_with("which it loads"));
}

#[test]
fn the_tuner_leaves_groups_alone_where_columns_take_the_time() {
    let model = Model::new(Grid::new([1 << 16, 2000]));
    let field = model.state("field", model.constant(1.0).on(Place::CELLS));
    let total = model.state("total", field.slice(Axis::Y, 0));
    let sum = |column: Column| column.fold(0..2000, model.constant(0.0), |k, sum| sum + column.read(field, k));
    model.update(total, model.columns_where(total.gt(0.5), [Axis::Y], sum));
    let varied = |model: &Model| {
        let (plan, default) = (plan_step(model, &CPU), Choices::default());
        assert!(!groups(&plan).is_empty());
        let candidates = VARIATIONS.iter().flat_map(|vary| vary(&default, &plan.choices_made(&CPU), &CPU));
        let names = candidates.filter_map(|choices| Some(choices.to_string().split_once('=')?.0.to_owned()));
        names.collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(Vec::from_iter(varied(&model)), ["prefetch", "row_padding"]);
    assert!(varied(&smoother(&[512, 512], 1)).contains("tile_size"));
}

#[test]
fn a_small_grid_streams_nothing_however_light_its_states_are() {
    let model = Model::new(Grid::new([64, 64]));
    let is_wet = model.state("is_wet", model.random(0).lt(0.5));
    let depth = is_wet.select::<Real>(model.random(1), 0.0).exp();
    model.update(is_wet, depth.gt(depth.sum_along(Axis::Y)));
    assert!(plan_step(&model, &CPU).groups().all(|group| !group.streams));
}

#[test]
fn a_thin_axis_keeps_its_length_in_the_nominal_block() {
    let nominal = |cells: &[usize]| {
        let definition = smoother(cells, 1).definition().unwrap();
        SizeClass::of(&definition, Subdomain::whole(definition.graph.shape).cells, &CPU, &Choices::default()).nominal
    };
    assert_eq!([nominal(&[100, 300]), nominal(&[1400, 1000])], [[720, 720, 1]; 2]);
    assert_eq!(nominal(&[16, 100_000]), [16, 32768, 1]);
}

/// Looking into each body once for each of its results would never end.
#[test]
fn a_gpu_folds_the_sizes_of_a_sweep_in_a_loop_but_not_those_of_deep_branches() {
    fn nested(depth: usize, [a, b, c]: [Real; 3]) -> [Real; 3] {
        if depth == 0 { [a, b, c] } else { a.gt(0.5).branch(|| nested(depth - 1, [b + c, c * a, a - b]), [a, b, c]) }
    }
    let folds = |next: fn(&Model, Real) -> Real| {
        let model = Model::new(Grid::new([64, 64]));
        let u = model.state("u", model.random(0));
        model.update(u, next(&model, u));
        let definition = model.definition().unwrap();
        let cells = Subdomain::whole(definition.graph.shape).cells;
        SizeClass::of(&definition, cells, &Target::TYPICAL_CUDA, &Choices::default()).folds_sizes
    };
    assert!(!folds(|_, u| nested(28, [u, 2.0 * u, 3.0 * u]).into_iter().sum()));
    assert!(folds(|model, u| {
        let swept =
            |u: Real| model.sweep([Direction::Forwards(Axis::X)], model.constant(0.0), |new| u + new.at([-1, 0]));
        model.iterate_times(3, u, swept)
    }));
}
