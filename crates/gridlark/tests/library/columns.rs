//! What column programs mean, and the mistakes that they are refused for.

use gridlark::prelude::*;
use gridlark::{Choices, Cluster, ClusterLayout, Ranks};

use crate::common::{self, complaint, everywhere};

/// Solves -x[k-1] + (3 + column) x[k] - x[k+1] = k in each column, by a scan down and one up.
fn tridiagonal(columns: usize, layers: usize) -> Model {
    let model = Model::new(Grid::new([columns, layers]));
    let (diagonal, zero) = (3.0 + model.index(Axis::X).to_real(), model.constant(0.0));
    let right = model.state("right", model.index(Axis::Y).to_real().on(Place::CELLS));
    let solution = model.columns([Axis::Y], |column| {
        let rows = column.unset_array([layers], [zero; 2]);
        _ = column.fold(0..layers, [zero; 2], |k, [factor, value]| {
            let pivot = diagonal - factor;
            rows.set(k, [1.0 / pivot, (column.read(right, k) + value) / pivot]);
            rows.get(k)
        });
        _ = column.fold((0..layers).rev(), zero, |k, below| {
            let [factor, value] = rows.get(k);
            rows.set(k, [factor, value + factor * below]);
            rows.get(k)[1]
        });
        column.profile(Place::CELLS, |[k]| rows.get(k)[1])
    });
    model.update(model.state("x", zero.on(Place::CELLS)), solution);
    model
}

#[test]
fn scans_down_and_up_solve_a_tridiagonal_system() {
    for mut simulation in everywhere(&tridiagonal(19, 40)) {
        simulation.run(1).unwrap();
        let x: Vec<f64> = simulation.read("x").unwrap();
        let at = |column: usize, k: usize| if k < 40 { x[19 * k + column] } else { 0.0 };
        for (column, k) in (0..19).flat_map(|column| (0..40_usize).map(move |k| (column, k))) {
            let left = (3 + column) as f64 * at(column, k) - at(column, k.wrapping_sub(1)) - at(column, k + 1);
            assert!((left - k as f64).abs() < 1e-12, "{left} in layer {k} of column {column}");
        }
    }
}

#[test]
fn the_code_does_not_grow_with_the_layers() {
    let lines = |layers: usize| {
        let explanation = Program::explain(&tridiagonal(64, layers), Device::cpu().unwrap(), &Choices::default());
        explanation.unwrap().source.lines().count()
    };
    assert_eq!(lines(20), lines(20_000));
}

#[test]
fn a_mask_leaves_zeros_and_a_table_clamps_and_can_be_rewritten() {
    let model = Model::new(Grid::new([600, 2]));
    let (x, table) = (model.index(Axis::X), model.table("table", [3, 2], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    let found = model.columns_where((x % 3).ne(model.step()), [Axis::Y], |column| {
        column.profile(Place::CELLS, |[k]| column.look_up(table, (x % 7 - 2, 5 * k)))
    });
    model.output("found", found);
    for mut simulation in everywhere(&model) {
        for (step, entries) in [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [7.0, 8.0, 9.0, 10.0, 11.0, 12.0]].iter().enumerate() {
            let entry = |x: usize, k: usize| if x % 3 == step { 0.0 } else { entries[(x % 7).clamp(2, 4) - 2 + 3 * k] };
            let expected: Vec<f64> = (0..1200).map(|point| entry(point % 600, point / 600)).collect();
            assert_eq!(simulation.read::<f64>("found").unwrap(), expected);
            simulation.run(1).unwrap();
            simulation.write("table", &entries.map(|entry| entry + 6.0)).unwrap();
        }
    }
}

#[test]
fn a_counter_below_a_table_takes_its_first_entry() {
    let model = Model::new(Grid::new([2, 5]));
    let table = model.table("table", [3], &[1.0, 2.0, 3.0]);
    let x = model.index(Axis::X).to_real();
    model.output(
        "found",
        model.columns([Axis::Y], |column| column.profile(Place::CELLS, |[k]| x * column.look_up(table, k - 1))),
    );
    for mut simulation in everywhere(&model) {
        assert_eq!(simulation.read::<f64>("found").unwrap(), [0.0, 1.0, 0.0, 1.0, 0.0, 2.0, 0.0, 3.0, 0.0, 3.0]);
    }
}

/// NVIDIA's assembler gets some nested minima wrong, if it can see through them.
#[test]
fn clamped_counters_compare_alike_on_every_device() {
    let model = Model::new(Grid::new([40, 24]));
    let (x, zero) = (model.index(Axis::X), model.constant(0));
    let found = model.columns([Axis::Y], |column| {
        column.profile(Place::CELLS, |[k]| {
            column.fold(0..19, x, |j, sum| {
                let (a, top) = (k - 6, 11 - j);
                let clamps = [a.min(top).max(zero), a.max(zero).min(top), a.max(top).max(zero), a.min(top).min(j - 4)];
                let tests = clamps.into_iter().flat_map(|it| {
                    [it.eq(a), it.eq(top), it.min(j).max(zero).eq(1)].map(|test| test.select(it + 16, it))
                });
                tests.fold(sum, |sum, term| 3 * sum + term)
            })
        })
    });
    model.output("found", found);
    let results = Vec::from_iter(everywhere(&model).map(|mut it| it.read::<i64>("found").unwrap()));
    assert!(results.iter().all(|found| *found == results[0]));
}

#[test]
fn an_index_out_of_range_is_the_same_error_on_every_device() {
    let model = Model::new(Grid::new([9, 4]));
    let field = model.state("field", (10 * model.index(Axis::X) + model.index(Axis::Y)).to_real());
    let [read_at, stored_at] = ["read_at", "stored_at"].map(|name| model.parameter(name, 0_i64));
    let (is_live, first_line) = (model.index(Axis::X).gt(1), line!());
    let seen = model.columns_where(is_live, [Axis::Y], |column| {
        let (x, own) = (model.index(Axis::X), column.array([100], model.constant(0.0)));
        let value = column.read(field, x.lt(6).select(0, read_at));
        own.set(x * stored_at, value);
        // What a select discards, and what a branch skips, may be out of range.
        let discarded = |k: Int, sum: Real| sum + k.gt(0).select(own.get(k - 1), 0.0);
        column.fold(0..2, x.lt(0).branch(|| own.get(-1), model.constant(0.0)), discarded)
    });
    model.output("seen", seen);
    for mut simulation in everywhere(&model) {
        assert_eq!(simulation.read::<f64>("seen").unwrap(), [0.0, 0.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0]);
        for (name, index, words, line) in [
            ("read_at", 4, "0..4 in the column at (6)", 3),
            ("read_at", -1 << 40, "0..4 in the column at (6)", 3),
            ("stored_at", 25, "0..100 in the column at (4)", 4),
            ("stored_at", -1, "0..100 in the column at (2)", 4),
        ] {
            simulation.set(name, index).unwrap();
            let error = simulation.read::<f64>("seen").unwrap_err().to_string();
            let expected = format!("step 0: an index is outside {words}\n  --> {}:{}:", file!(), first_line + line);
            assert!(error.starts_with(&expected), "{error}");
            simulation.set(name, 0_i64).unwrap();
        }
    }
}

#[test]
fn an_element_that_was_never_set_has_the_same_value_on_every_device() {
    let model = Model::new(Grid::new([300, 40]));
    let x = model.index(Axis::X);
    let (real, int) = model.columns([Axis::Y], |column| {
        let like = (model.constant(0.0), model.constant(0));
        let [guarded, short] = [(); 2].map(|()| column.unset_array([40], like));
        column.for_each(0..40, |k| column.when((x % 7).lt(3), || guarded.set(k, (k.to_real(), k))));
        column.for_each(0..39, |k| short.set(k, (k.to_real(), k)));
        (guarded.get(20).0, guarded.get(x % 40).1 + short.get(x % 40).1)
    });
    model.output("real", real.is_finite().select(real, -1.0));
    model.output("int", int);
    let reals = Vec::from_iter((0..300).map(|x| if x % 7 < 3 { 20.0 } else { -1.0 }));
    let ints = Vec::from_iter((0..300).map(|x| x % 40 * (i64::from(x % 7 < 3) + i64::from(x % 40 < 39))));
    for mut simulation in everywhere(&model) {
        assert_eq!(
            (&simulation.read::<f64>("real").unwrap(), &simulation.read::<i64>("int").unwrap()),
            (&reals, &ints)
        );
    }
}

#[test]
fn what_the_loops_prove_costs_no_check_and_no_filling() {
    let source = |rounds: usize| {
        let model = Model::new(Grid::new([8, 50]));
        let field = model.state("field", model.constant(1.0).on(Place::CELLS));
        let sums = model.columns([Axis::Y], |column| {
            let sums = column.unset_array([50], model.constant(0.0));
            column.for_each(0..rounds, |k| {
                let below = k.gt(0).branch(|| sums.get(k - 1), model.constant(0.0));
                sums.set(k, below + column.read(field, k));
            });
            column.profile(Place::CELLS, |[k]| sums.get(k))
        });
        model.update(field, sums);
        Program::explain(&model, Device::cpu().unwrap(), &Choices::default()).unwrap()
    };
    let [proven, unfilled, overrun] = [50, 49, 51].map(source);
    let fills = [&proven, &unfilled].map(|plan| plan.source.contains(" < 50; k_"));
    assert_eq!(fills, [false, true]);
    assert!(proven.kernels.len() == unfilled.kernels.len() && proven.kernels.len() < overrun.kernels.len());
}

#[test]
fn a_late_round_of_a_loop_is_proven_as_the_first_is() {
    // Each round has an array of its own, and sets it only up to round `last_set`.
    let is_filled = |last_set: i64| {
        let model = Model::new(Grid::new([8]));
        let total = model.columns([], |column| {
            column.fold(0..9, model.constant(0.0), |round, total| {
                let own = column.unset_array([50], total);
                column.when(round.le(last_set), || own.set(round, total + 1.0));
                own.get(round)
            })
        });
        model.update(model.state("total", total), total);
        let totals = common::interpreted(&model).read::<f64>("total").unwrap();
        let source = Program::explain(&model, Device::cpu().unwrap(), &Choices::default()).unwrap().source;
        (source.contains(" < 50; k"), totals[0].to_string())
    };
    assert_eq!([8, 7].map(is_filled), [(false, "9".to_owned()), (true, "NaN".to_owned())]);
}

#[test]
fn an_element_that_is_read_under_the_test_that_it_was_set_under_needs_no_filling() {
    type Test = fn(Column, Real, Int, LocalArray<Real>) -> Bool;
    let is_filled = |set_if: Test, read_if: Test| {
        let model = Model::new(Grid::new([8, 50]));
        let field = model.state("field", (model.index(Axis::X) * model.index(Axis::Y) % 3).to_real());
        let total = model.columns([Axis::Y], |column| {
            let zero = model.constant(0.0);
            let (kept, variable) = (column.unset_array([50], zero), column.array([], zero));
            column.for_each(0..50, |k| column.when(set_if(column, field, k, variable), || kept.set(k, k.to_real())));
            variable.set((), model.constant(1.0));
            column.fold((0..50).rev(), zero, |k, sum| {
                read_if(column, field, k, variable).branch(|| sum + kept.get(k), sum)
            })
        });
        model.output("total", total);
        model.update(field, field + total);
        // The interpreter refuses to read an element that was wrongly proven to be set.
        common::interpreted(&model).read::<f64>("total").unwrap();
        Program::explain(&model, Device::cpu().unwrap(), &Choices::default()).unwrap().source.contains(" < 50; k_")
    };
    let is_wet: Test = |column, field, k, _| column.read(field, k).gt(0.5);
    let is_wet_above: Test = |column, field, k, _| column.read(field, (k - 1).max(0)).gt(0.5);
    let is_switched_on: Test = |_, _, _, variable| variable.get(()).gt(0.5);
    let pairs = [(is_wet, is_wet), (is_wet, is_wet_above), (is_switched_on, is_switched_on)];
    assert_eq!(pairs.map(|(set_if, read_if)| is_filled(set_if, read_if)), [false, true, true]);
}

#[test]
fn a_local_axis_is_never_cut() {
    let mut layout = ClusterLayout::default();
    layout.devices = vec!["cpu,cpu".to_owned()];
    let (model, open) =
        (tridiagonal(4, 4000), |layout: &ClusterLayout| Cluster::open(&Ranks::alone(), layout).unwrap());
    assert_eq!(Program::explain(&model, open(&layout), &Choices::default()).unwrap().blocks, [2, 1, 1]);
    layout.blocks = Some(vec![1, 2]);
    let error = Program::compile(&model, open(&layout)).unwrap_err().to_string();
    assert!(error.contains("has columns"), "{error}");
}

#[test]
fn mistakes_are_named_with_their_line() {
    type Work = fn(&Model, Column, Real) -> Real;
    let mistakes: [(&str, Work); 9] = [
        ("take it with `Column::read`", |_, _, field| field + 1.0),
        ("give 1 indices, not 2", |_, column, field| column.read(field, (0, 0))),
        ("so it cannot be reduced", |_, column, field| column.read(field, 0).sum()),
        ("cannot be called inside a column", |model, _, _| model.columns([], |_| model.constant(0.0))),
        ("cannot have the shape [0]", |model, column, _| column.array([0], model.constant(0.0)).get(0)),
        ("has 1 values for [2]", |model, column, _| column.look_up(model.table("table", [2], &[0.0]), 0)),
        ("only to the end of its loop", |model, column, field| {
            let mut last = model.constant(0.0);
            column.for_each(0..2, |k| last = column.read(field, k));
            last
        }),
        ("declares exists only there, and only to the end", |model, column, _| {
            let mut kept = None;
            column.for_each(0..2, |_| kept = Some(column.array([], model.constant(0.0))));
            kept.unwrap().get(())
        }),
        ("none is made in a loop", |model, column, field| {
            column.fold(0..2, model.constant(0.0), |_, _| column.profile(Place::CELLS, |[k]| column.read(field, k)))
        }),
    ];
    for (expected, work) in mistakes {
        let model = Model::new(Grid::new([3, 4]));
        let field = model.state("field", model.constant(1.0).on(Place::CELLS));
        model.output("result", model.columns([Axis::Y], |column| work(&model, column, field)));
        let complaint = complaint(&model);
        assert!(complaint.contains(expected) && complaint.contains(file!()), "{expected}: {complaint}");
    }
    let model = Model::new(Grid::new([3, 4]));
    model.output("result", model.columns([Axis::X], |_| model.constant(0.0)));
    assert!(complaint(&model).contains("x cannot be local"));
}

#[test]
fn a_table_is_read_outside_columns_with_each_index_clamped() {
    let model = Model::new(Grid::new([7]));
    let (table, x) = (model.table("table", [3, 2], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]), model.index(Axis::X));
    let line = model.table("line", [3], &[2.0, 0.0, 7.5]);
    model.output("field", table.at((x - 2, x - 3)));
    model.output("scalar", line.at(model.parameter("far", i64::MIN)) + line.at(i64::MAX));
    let next = |place: Real| line.at(place.to_int());
    model.output("chased", model.repeat_at_most(2, x.to_real(), |place| place.lt(3.0), next));
    let back_ends = common::every_back_end().into_iter().chain([(Device::reference(), Default::default())]);
    for (device, choices) in back_ends {
        let mut simulation = Program::compile_with(&model, device, &choices).unwrap().start().unwrap();
        assert_eq!(simulation.read::<f64>("field").unwrap(), [1.0, 1.0, 1.0, 2.0, 6.0, 6.0, 6.0]);
        assert_eq!(simulation.read::<f64>("chased").unwrap(), [7.5, 2.0, 7.5, 3.0, 4.0, 5.0, 6.0]);
        simulation.write("line", &[0.5, 1.0, 2.0]).unwrap();
        assert_eq!(simulation.get::<f64>("scalar").unwrap(), 2.5);
    }
}
