//! Host programs written by hand, for the plan of a block that has a neighbour.

use std::collections::BTreeMap;

use super::*;
use crate::graph::Subdomain;
use crate::passes::{Loop, Stepping};
use crate::plan::{BlockPlanner, Choices, Field, Format, Plan, ScalarLayout, Target, View};
use crate::prelude::*;

/// A step that reads its state's halo in its first kernel, and the whole host program around one launch of that.
fn smoother() -> (Plan, Vec<Instruction>) {
    let model = Model::new(Grid::new([64]));
    let u = model.state("u", model.position::<1>()[0]);
    model.update(u, 0.5 * (u + u.edges(Edge::clamp()).at([1])));
    let definition = model.definition().unwrap();
    let routine = definition.step(0, &[]).unwrap();
    let whole = Subdomain::whole(routine.graph.shape);
    let view = View::new(Subdomain { cells: whole.cells.with_axis(0, 0, 32), ..whole }, [1, 0, 0]);
    let (stepping, target, choices) = (&Stepping::plain(), &Target::TYPICAL_CUDA, &Choices::default());
    let planner = BlockPlanner::new(&definition, stepping, view, target, choices);
    let plan = planner.plan(std::slice::from_ref(&routine), &mut ScalarLayout::new(0, 0, 0)).plans.remove(0);
    let launch = Launch {
        function: 0,
        kernel: 0,
        role: LaunchRole::Strips,
        is_early: false,
        direction: None,
        geometry: Geometry::new(2, 32),
        buffers: plan.buffers().into_keys().map(BufferName::Field).collect(),
        uniforms: vec![32],
    };
    let mut instructions = vec![Instruction::Launch(launch)];
    complete(&mut instructions, &[], (&[], &routine), &plan);
    (plan, instructions)
}

fn module_of(instructions: Vec<Instruction>) -> Module {
    Module { functions: vec!["smooth".to_owned()], instructions, ..Module::default() }
}

#[test]
fn a_step_exchanges_launches_and_swaps() {
    let module = module_of(smoother().1);
    let listing = Listing { module: &module, routines: &[], states: &["step", "time", "u"] };
    insta::assert_snapshot!(format!("step:\n{listing}"), @r"
    step:
        start exchange of u
        finish exchange
        launch smooth(u, t0.x.f64, 32) as Strips on 2 groups of 32
        swap u <- t0.x.f64, t0.x.f64 <- u
    ");
}

#[test]
fn the_verifier_names_each_broken_rule() {
    let (plan, instructions) = smoother();
    let verdict = |instructions: &[&Instruction], fields: &BTreeMap<Field, Format>| {
        verify(&module_of(instructions.iter().copied().cloned().collect()), &plan, fields)
    };
    let ([start, finish, launch, swap], fields) = (<&[_; 4]>::try_from(&instructions[..]).unwrap(), plan.buffers());
    assert_eq!(verdict(&[start, finish, launch, swap], &fields), Ok(()));
    assert_eq!(verdict(&[start, finish, launch, start, finish, launch, swap], &fields), Ok(()));

    let lopsided = &Instruction::Swap(module_of(vec![swap.clone()]).swap()[..1].to_vec());
    let repeated = &Instruction::Loop(Loop { enter: RoutineId(0), goes_on: 0, round: RoutineId(0) });
    for (broken, complaint) in [
        (&[start, launch, finish][..], "smooth reads a halo that has not arrived"),
        (&[launch], "smooth reads a halo that has not arrived"),
        (&[start], "an exchange is never finished"),
        (&[finish], "no exchange has been started"),
        (&[start, &Instruction::AllReduce(AllReduce::Samples(1)), finish], "a collective comes during an exchange"),
        (&[swap, start, finish], "a swap does not end its routine"),
        (&[lopsided], "a swap is no permutation"),
        (&[start, finish, repeated], "a loop does not start its routine"),
    ] {
        assert_eq!(verdict(broken, &fields), Err(complaint.to_owned()));
    }
    assert!(verdict(&[launch], &BTreeMap::new()).unwrap_err().ends_with("which is missing"));
}
