//! The untyped builder, used as another language's front end would use it.

use gridlark::build::{
    AtLimit, Binary, Boundary, Builder, EdgeKind, Elementary, NodeId, Operator, Reduction, Unary, ValuePrecision,
};
use gridlark::prelude::*;
use gridlark::{Error, Result, SourceLocation};

use crate::common::interpreted;

fn at_line(line: u32) -> SourceLocation {
    SourceLocation::new(&format!("{}.py", "model"), line, 0)
}

/// With a state `u` that starts as the position, and the index along x.
fn begun() -> Result<(Builder, NodeId, NodeId)> {
    let mut builder = Builder::new(Grid::new([4]).periodic(), at_line(1))?;
    let (x, index) = (builder.position()?[0], builder.index(Axis::X)?);
    builder.state("u", x).map(|u| (builder, u, index))
}

#[test]
fn it_builds_what_the_typed_language_does() -> Result<()> {
    let (mut builder, u, _) = begun()?;
    let [rounds, always] = [builder.constant(3)?, builder.constant(true)?];
    let carried = builder.begin_iterate(rounds, AtLimit::Accept, &[u])?[0];
    builder.test(always)?;
    let operands = [builder.at(carried, &[1])?, builder.reduce(Reduction::Sum, carried, None)?];
    let share = builder.apply(Operator::Binary(Binary::Divide), &operands)?;
    let next = builder.apply(Operator::Elementary(Elementary::Exp), &[share])?;
    let results = builder.end(&[next])?;
    builder.update(u, results[0])?;

    let typed = Model::new(Grid::new([4]).periodic());
    let u = typed.state("u", typed.position::<1>()[0]);
    typed.update(u, typed.iterate_times(3, u, |u| (u.at([1]) / u.sum()).exp()));
    let [untyped, typed] = [Model::from(builder), typed].map(|model| {
        let mut simulation = interpreted(&model);
        simulation.run(2).and_then(|_| simulation.read::<f64>("u"))
    });
    assert_eq!(untyped?, typed?);
    Ok(())
}

#[test]
fn what_types_would_catch_is_a_mistake_at_once_and_the_model_can_be_used_on() -> Result<()> {
    type Mistake = fn(&mut Builder, NodeId, NodeId) -> Result<()>;
    let mistakes: [(&str, Mistake); 15] = [
        ("`Scale` does not take", |it, u, _| it.apply(Operator::Binary(Binary::Scale), &[u, u]).map(drop)),
        ("only a grid can be periodic", |_, _, _| {
            let mut walled = Builder::new(Grid::new([4]), at_line(11))?;
            walled.index(Axis::X).and_then(|x| walled.edges(x, &Boundary::new(Some(EdgeKind::Wrap)))).map(drop)
        }),
        ("meets one in f32", |it, u, _| {
            let single = it.apply(Operator::Cast(ValuePrecision::F32), &[u])?;
            it.constant(true).and_then(|condition| it.begin_branch(condition, &[u, u]))?;
            it.end(&[u, single]).map(drop)
        }),
        ("`Add` does not take [a `Real`, an `Int`]", |it, u, n| {
            it.apply(Operator::Binary(Binary::Add), &[u, n]).map(drop)
        }),
        ("`Sqrt` does not take [an `Int`]", |it, _, n| it.apply(Operator::Unary(Unary::Sqrt), &[n]).map(drop)),
        ("`Add` does not take []", |it, _, _| it.apply(Operator::Binary(Binary::Add), &[]).map(drop)),
        ("`Select` does not take [an `Int`, a", |it, u, n| it.apply(Operator::Select, &[n, u, u]).map(drop)),
        ("`Any` does not take a `Real`", |it, u, _| it.reduce(Reduction::Any, u, None).map(drop)),
        ("the update of `u` is an `Int`, but must be a `Real`", |it, u, n| it.update(u, n)),
        ("a requirement is a `Real`, but must be a `Bool`", |it, u, _| it.require(u, "wet")),
        ("not on a set of points", |it, u, _| it.sample(u, u).map(drop)),
        ("has begun", |it, u, _| it.end(&[u]).map(drop)),
        ("tested no condition", |it, u, _| {
            it.constant(3).and_then(|limit| it.begin_repeat(limit, AtLimit::Fail, &[u]))?;
            it.end(&[u]).map(drop)
        }),
        ("has 2 parts, but must have 1", |it, u, _| {
            it.constant(true).and_then(|condition| it.begin_branch(condition, &[u]))?;
            it.end(&[u, u]).map(drop)
        }),
        ("an index is a `Real`", |it, u, _| {
            it.begin_columns(&[], None)?;
            it.arrays(&[2], &[u], true).and_then(|arrays| it.get(&arrays, &[u])).map(drop)
        }),
    ];
    let (mut builder, u, index) = begun()?;
    for (line, (words, mistake)) in (10..).zip(mistakes) {
        builder.location = at_line(line);
        let error = mistake(&mut builder, u, index).unwrap_err();
        assert!(matches!(&error, Error::Model { location, .. } if *location == at_line(line)), "{error}");
        let text = error.to_string();
        assert!(text.contains(words) && text.ends_with(&format!("\n  --> model.py:{line}")), "{text}");
        builder.abandon_bodies();
    }
    let next = builder.at(u, &[1])?;
    builder.update(u, next)?;
    let mut simulation = interpreted(&builder.into());
    simulation.run(1)?;
    assert_eq!(simulation.read::<f64>("u")?, [1.5, 2.5, 3.5, 0.5]);
    Ok(())
}
