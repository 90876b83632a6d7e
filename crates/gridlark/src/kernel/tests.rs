//! The verifier and the bounds analysis, on kernels that lowering would never make.

use super::bounds::find_footprints;
use super::ir::{Builder, Data, Expr, Kernel, LoopKind, Operation, Pointer, Space, verify, with_arena};
use crate::graph::{Bounds, Domain, Stagger, Type};
use crate::host::BufferName;
use crate::plan::{Field, Format};

/// It has 10 groups of one worker, vectors of 4 lanes, and 64 words of scratch.
fn kernel(build: impl FnOnce(&mut Builder)) -> Kernel {
    let (name, body) = ("test".to_owned(), Builder::body(build));
    Kernel { name, groups: vec![10], items: 1, lanes: 4, scratch_words: 64, body, ..Kernel::default() }
}

fn scratch() -> Expr {
    Expr::input("scratch", Operation::Scratch, Pointer::global(Data::F64))
}

/// The address of a point of a field that has only x.
fn field_at(x: Expr) -> Expr {
    let format = Format::new(Domain::SCALAR.with_axis(0, Some(Stagger::Cells)).axes(), Type::F64);
    let buffer = Operation::Buffer(BufferName::Field(Field::State(0)), Some(format));
    Expr::input("f", buffer, Pointer::global(Data::F64)) + Expr::point(format, 0, [x, 0.into(), 0.into()])
}

/// The ranges of the field that are read and written.
fn footprint(build: impl FnOnce(&mut Builder)) -> Result<[[i64; 2]; 2], String> {
    let found = with_arena(|| find_footprints(&kernel(build), &[], Some(&|_| 0)))?;
    Ok([found[0].1.read, found[0].1.written].map(|Bounds { low, high }| [low[0], high[0]]))
}

/// Each group copies up to 64 points of 600 through its scratch, from `shift` further on.
fn copy_through_scratch(b: &mut Builder, shift: i64, first_word: i64) {
    let low = b.define("low", Expr::group() * 64);
    let high = b.define("high", (low + 64).min(Expr::size("points", 600)));
    b.for_each(LoopKind::Vector, "x", low, high - 3, |b, x| {
        let kept = scratch() + (x - low + first_word);
        b.store(kept, field_at(x + shift).load_vector());
        b.store(field_at(x), kept.load_vector());
    });
}

#[test]
fn a_footprint_is_exact_for_strips() {
    assert_eq!(footprint(|b| copy_through_scratch(b, -2, 0)), Ok([[-2, 598], [0, 600]]));
}

#[test]
fn one_word_beyond_the_scratch_is_found() {
    for first_word in [-1, 1] {
        let fault = footprint(|b| copy_through_scratch(b, 0, first_word)).unwrap_err();
        assert!(fault.contains("`scratch` has 512 bytes"), "{fault}");
    }
}

#[test]
fn an_index_from_memory_needs_a_clamp_or_a_test() {
    let stores_at = |place: fn(&mut Builder, Expr) -> Expr| {
        footprint(|b| {
            let index = b.define("index", scratch().pointing_to(Data::I64).load().to_index());
            let place = place(b, index);
            b.store(field_at(place), Expr::zero(Data::F64));
        })
    };
    assert!(stores_at(|_, index| index).unwrap_err().contains("no bound"));
    assert_eq!(stores_at(|_, index| index.clamped(50)), Ok([[0, 0], [0, 50]]));
    let tested = |b: &mut Builder, index: Expr| {
        b.return_if(!index.is_in(3, 7));
        index
    };
    assert_eq!(stores_at(tested), Ok([[0, 0], [3, 7]]));
    // What a variable held when it was tested says nothing of what it holds later.
    let changed = |b: &mut Builder, index: Expr| {
        let variable = b.variable("variable", index.clamped(5));
        b.return_if(!variable.is_in(0, 5));
        b.assign(variable, index);
        variable
    };
    assert!(stores_at(changed).unwrap_err().contains("no bound"));
}

#[test]
fn the_verifier_finds_each_kind_of_fault() {
    type Build = fn(&mut Builder);
    let faults: [(&str, Build); 6] = [
        ("outside its scope", |b| {
            let mut inner = None;
            b.when(Expr::group().gt(0), |b| inner = Some(b.define("inner", Expr::group())));
            b.define("outer", inner.unwrap() + 1);
        }),
        ("no mutable variable", |b| {
            let fixed = b.define("fixed", Expr::group());
            b.assign(fixed, 1);
        }),
        ("another type than its memory", |b| b.store(scratch(), Expr::group().splat())),
        ("cannot make", |b| _ = b.define("sum", scratch().load_vector() + Expr::group().splat())),
        ("outside any loop", |b| b.break_if(Expr::group().gt(0))),
        ("a barrier", |b| b.for_each(LoopKind::WorkItems, "k", 0, 5, |b, _| b.barrier(Space::Shared))),
    ];
    for (expected, build) in faults {
        let fault = with_arena(|| verify(&kernel(build))).expect_err(expected);
        assert!(fault.contains(expected), "{fault}");
    }
    assert_eq!(with_arena(|| verify(&kernel(|b| copy_through_scratch(b, 0, 0)))), Ok(()));
}
