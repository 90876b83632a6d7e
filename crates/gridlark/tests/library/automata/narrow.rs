use gridlark::prelude::*;
use gridlark::{Checkpoint, Label};

use crate::common::{complaint, everywhere, interpreted};

const STARTS: [i64; 8] = [0, 1, -1, 255, 256, 65535, i32::MAX as i64, -(1 << 40) - 77];

fn growing() -> Model {
    let model = Model::new(Grid::new([37, 2]).periodic());
    let start = model.state_from_fn("start", |[x, _]| STARTS[x % 8]);
    let states = [
        model.state_as::<u8>("u8", start & 0xff),
        model.state_as::<u16>("u16", start & 0xffff),
        model.state_as::<i32>("i32", start << 32 >> 32),
    ];
    states.into_iter().for_each(|state| model.update(state, state * state.at([1, 0]) - 3));
    model
}

#[test]
fn narrow_states_wrap_as_rust_does() {
    type Cast = fn(i64) -> i64;
    let casts: [(_, Cast); 3] =
        [("u8", |it| (it as u8).into()), ("u16", |it| (it as u16).into()), ("i32", |it| (it as i32).into())];
    for mut simulation in everywhere(&growing()) {
        simulation.run(1).unwrap();
        for (name, cast) in casts {
            let first = |x: usize| cast(STARTS[x % 37 % 8]);
            let expected: Vec<i64> = (0..74).map(|x| cast(first(x) * first(x + 1) - 3)).collect();
            assert_eq!(simulation.read::<i64>(name).unwrap(), expected, "{name}");
        }
        simulation.write_box("u8", &[3..5, 1..2], &[254, 7]).unwrap();
        assert_eq!(simulation.read_box::<i64>("u8", &[2..6, 1..2]).unwrap(), [254, 254, 7, 254]);
    }
}

#[test]
fn nested_extremes_keep_the_signs_of_their_operands() {
    let model = Model::new(Grid::new([64]).periodic());
    let byte = model.state_from_fn("byte", |[x]| (x * x * 37) as u8);
    let extremes = [Int::min as fn(Int, Int) -> Int, Int::max];
    for case in 0..32 {
        let [a, b, c] = [0, 1, 2].map(|k| {
            let operand = (byte.at([k]) - 128) ^ case;
            if case >> k & 1 == 1 { -operand } else { operand }
        });
        let [inner, outer] = [3, 4].map(|bit| extremes[(case >> bit & 1) as usize]);
        let state = model.state_as::<i32>(&case.to_string(), model.constant(0).on(Place::CELLS));
        model.update(state, outer(inner(a, b), c));
    }
    let digests: Vec<u64> = everywhere(&model).map(|mut it| it.run(1).and_then(|_| it.digest()).unwrap()).collect();
    assert!(digests.iter().all(|&digest| digest == digests[0]), "{digests:x?}");
}

/// Every way to write a clamp, each followed by every use that NVIDIA's assembler may fuse with it.
fn clamps(has_narrow_states: bool) -> Model {
    let model = Model::new(Grid::new([64, 8]).periodic());
    let x = match has_narrow_states {
        true => model.state_from_fn("byte", |[x, y]| (x * x * 37 + y) as u8 % 16),
        false => model.index(Axis::X) - 3 * model.index(Axis::Y),
    };
    type Extreme = fn(Int, Int) -> Int;
    let extremes: [[Extreme; 2]; 3] = [
        [Int::min, Int::max],
        [|a, b| a.lt(b).select(a, b), |a, b| a.gt(b).select(a, b)],
        [|a, b| b.lt(a).branch(|| b, a), |a, b| b.gt(a).branch(|| b, a)],
    ];
    let zero = model.constant(0);
    for (way, [min, max]) in extremes.into_iter().enumerate() {
        for case in 0..12 {
            let (a, other) = (x.at([case, 0]) - 6, x.at([case + 1, 1]) - 5);
            let top = [model.constant(3), other, -other][case as usize % 3];
            let clamped =
                [max(min(a, top), zero), min(max(a, zero), top), max(max(a, top), zero), min(min(a, top), other)];
            let clamped = clamped[case as usize / 3];
            let uses = [clamped.eq(a), clamped.eq(top), max(min(clamped, other), zero).eq(1)];
            for (number, test) in uses.into_iter().enumerate() {
                let (name, start) = (format!("{way}.{case}.{number}"), zero.on(Place::CELLS));
                let state =
                    if has_narrow_states { model.state_as::<i32>(&name, start) } else { model.state(&name, start) };
                model.update(state, test.select(clamped + 16, clamped));
            }
        }
    }
    model
}

#[test]
fn a_clamp_may_be_compared_and_clamped_again() {
    for model in [true, false].map(clamps) {
        let digests = Vec::from_iter(everywhere(&model).map(|mut it| it.run(1).and_then(|_| it.digest()).unwrap()));
        assert!(digests.iter().all(|&digest| digest == digests[0]), "{digests:x?}");
    }
}

#[test]
fn a_byte_takes_a_byte() {
    let model = Model::new(Grid::new([4096, 4096]));
    let _ = model.state_as::<u8>("bytes", model.index(Axis::X).on(Place::CELLS));
    let memory = Program::explain(&model, Device::cpu().unwrap(), &Default::default()).unwrap().memory_bytes;
    assert!((4096 * 4096..4096 * 4400).contains(&memory), "{memory}");
}

#[test]
fn checkpoints_keep_narrow_states() {
    let (folder, label) = (tempfile::tempdir().unwrap(), Label::new("growing"));
    let (path, [mut saved, fresh]) = (folder.path().join("narrow.ckpt"), [(); 2].map(|()| interpreted(&growing())));
    saved.run(2).unwrap();
    saved.save(&path, &label).unwrap();
    let checkpoint = Checkpoint::open(&path, fresh.ranks()).unwrap();
    let mut restored = fresh.restore(&checkpoint, &label).unwrap();
    assert_eq!(restored.digest().unwrap(), saved.digest().unwrap());
    assert!(String::from_utf8_lossy(&std::fs::read(&path).unwrap()).replace(' ', "").contains(r#""type":"u16""#));
}

#[test]
fn what_does_not_fit_is_refused() {
    let refusal = interpreted(&growing()).write_box("u8", &[0..2, 0..1], &[1, 256]).unwrap_err().to_string();
    assert_eq!(refusal, "`u8` holds integers from 0 to 255, not 256");
    let model = Model::new(Grid::new([4]));
    let _ = model.state_as::<u8>("count", 0);
    assert!(complaint(&model).contains("give `count` its axes"));
    let model = Model::new(Grid::new([4]));
    let _ = model.state_from_fn("height", |[x, y]| (x + y) as f64);
    assert!(complaint(&model).contains("a cell of a 1-D grid does not have 2 indices"));
}
