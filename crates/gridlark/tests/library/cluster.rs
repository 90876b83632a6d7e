//! How a grid is cut and what travels, and the host's view of a simulation that is spread over ranks.

use gridlark::prelude::*;
use gridlark::{Choices, ClusterLayout, Error, Explanation, Ranks, Shares};

use crate::common;
use crate::common::mpi::on_ranks;

fn layout(devices: &str) -> ClusterLayout {
    let mut layout = ClusterLayout::default();
    layout.devices = vec![devices.to_owned()];
    layout
}

/// `u` takes the sum of itself and of the constant `weight` at `offsets`.
fn stencil(grid: Grid, offsets: &[&[i64]]) -> Model {
    let model = Model::new(grid);
    let [u, weight] = ["u", "weight"].map(|name| model.state(name, model.constant(1.0).on(Place::CELLS)));
    let both = (u * weight).edges(Edge::clamp());
    model.update(u, offsets.iter().fold(u, |sum, offset| sum + both.at(offset)));
    model.output("total", u.sum());
    model
}

fn plan(model: &Model, ranks: usize, choices: &str) -> gridlark::Result<Explanation> {
    let one_step: Choices = "steps_per_pass=1".parse()?;
    Program::explain(model, Cluster::imagine(ranks, &layout("cpu"))?, &choices.parse::<Choices>()?.or(&one_step))
}

const STAR: &[&[i64]] = &[&[1, 0], &[-1, 0], &[0, 1], &[0, -1]];

#[test]
fn blocks_take_the_shape_with_the_smallest_halos() {
    let shape = |cells: &[usize], offsets, ranks| plan(&stencil(Grid::new(cells), offsets), ranks, "").unwrap().blocks;
    assert_eq!(shape(&[900, 900], STAR, 36), [6, 6, 1]);
    assert_eq!(shape(&[900, 900], STAR, 7), [1, 7, 1]);
    assert_eq!(shape(&[3600, 900], STAR, 16), [8, 2, 1]);
    assert_eq!(shape(&[900, 900], &[&[0, 3]], 16), [16, 1, 1]);
    assert_eq!(shape(&[90, 90, 90], &[&[1, 1, 1], &[-1, -1, -1]], 27), [3, 3, 3]);
    assert_eq!(shape(&[5, 900], &[&[0, 1]], 7), [1, 7, 1]);

    let model = stencil(Grid::new([900, 900]), STAR);
    model.output("columns", (model.position::<2>()[0] * model.position::<2>()[1]).sum_along(Axis::Y));
    assert_eq!(plan(&model, 7, "").unwrap().blocks, [7, 1, 1]);
}

#[test]
fn only_what_is_read_and_changes_travels() {
    let messages = |offsets, choices| plan(&stencil(Grid::new([300, 300]), offsets), 9, choices).unwrap().messages;
    assert_eq!(messages(STAR, ""), [800; 4]);
    assert_eq!(messages(&[&[-1, 0], &[0, -1]], ""), [800; 2]);
    assert_eq!(messages(&[&[2, 2]], ""), [1600, 1600, 32]);
    assert_eq!(messages(STAR, "steps_per_pass=3"), [72, 2400, 72, 2400, 2400, 72, 2400, 72]);
}

#[test]
fn a_blocks_memory_falls_with_the_number_of_ranks() {
    let model = stencil(Grid::new([8192, 8192]), STAR);
    let bytes = |ranks: usize| plan(&model, ranks, "").unwrap().memory_bytes as f64 * ranks as f64;
    assert!([2, 7, 64].into_iter().all(|ranks| bytes(ranks) < 1.1 * bytes(1)));
}

#[test]
fn the_interior_runs_early_unless_that_is_turned_off() {
    let model = stencil(Grid::new([3000, 3000]), STAR);
    let early =
        |choices| plan(&model, 9, choices).unwrap().kernels.iter().filter(|it| it.name.ends_with("_early")).count();
    assert_eq!(["overlap=on", "overlap=off"].map(early), [1, 0]);
}

#[test]
fn a_job_of_any_size_compiles_only_a_few_variants() {
    let modules = |side: usize| {
        let model = stencil(Grid::new([32 * side; 2]).periodic(), STAR);
        let choices = "steps_per_pass=1".parse().unwrap();
        Program::precompile(&model, Cluster::imagine(side * side, &layout("cpu")).unwrap(), &choices)
    };
    if let Some(few) = common::if_installed(modules(2)) {
        assert_eq!((few, modules(64).unwrap()), (5, 5));
    }
}

#[test]
fn impossible_layouts_are_refused() {
    let model = stencil(Grid::new([6, 5]), STAR);
    assert!(plan(&model, 7, "").unwrap_err().to_string().contains("6 × 5 cells is too small for 7 blocks"));
    let refusal = |devices: &str, change: fn(&mut ClusterLayout)| {
        let mut layout = layout(devices);
        change(&mut layout);
        match Cluster::open(&Ranks::alone(), &layout).and_then(|cluster| Program::compile(&model, cluster)) {
            Err(Error::Usage(text)) => text,
            other => panic!("{other:?}"),
        }
    };
    assert!(refusal("cpu,reference", |_| {}).contains("one block"));
    assert!(refusal("cpu,", |_| {}).contains("unknown device ``"));
    assert!(refusal("cpu,cpu", |it| it.shares = Shares::Given(vec![1.0])).contains("makes 2, not 1"));
    assert!(refusal("cpu,cpu", |it| it.shares = Shares::Given(vec![1.0, -1.0])).contains("above 0"));
    assert!(refusal("cpu,cpu", |it| it.blocks = Some(vec![2])).contains("each of its 2 axes"));
    assert!(refusal("cpu,cpu", |it| it.blocks = Some(vec![2, usize::MAX])).contains("there are 2"));
    assert!(refusal("cpu", |it| it.cells = Some(vec![5, 6])).contains("[5, 6]"));
    assert!(refusal("cpu", |it| it.devices.push("cpu".to_owned())).contains("mpirun -n 2"));
    let unequal_squares =
        |it: &mut ClusterLayout| (it.blocks, it.shares) = (Some(vec![2, 2]), Shares::Given(vec![1.0, 1.0, 1.0, 2.0]));
    assert!(refusal("cpu,cpu,cpu,cpu", unequal_squares).contains("one axis"));
    let mut two_ranks = layout("cpu,cpu");
    (two_ranks.devices, two_ranks.shares) = (vec!["cpu,cpu".to_owned(); 2], Shares::Given(vec![9.0, 1.0]));
    assert!(Cluster::imagine(2, &two_ranks).unwrap_err().to_string().contains("makes 4"));
    let imagined = Program::compile(&model, Cluster::imagine(2, &layout("cpu")).unwrap());
    assert!(imagined.unwrap_err().to_string().contains("runs nothing"));
}

#[test]
fn shares_are_given_or_measured() {
    let (model, mut layout) = (stencil(Grid::new([40, 40]), STAR), layout("cpu,cpu"));
    let mut rows = |shares| {
        layout.shares = shares;
        let program = Program::compile(&model, Cluster::open(&Ranks::alone(), &layout).unwrap()).unwrap();
        program.blocks().into_iter().map(|block| block[1].clone()).collect::<Vec<_>>()
    };
    assert_eq!(rows(Shares::Given(vec![3.0, 1.0])), [0..30, 30..40]);
    assert_eq!(rows(Shares::Given(vec![1e-300, 1e300])), [0..1, 1..40]);
    assert_eq!(rows(Shares::Measured), [0..20, 20..40], "like devices get like shares, whatever the noise");
}

#[test]
fn each_rank_writes_its_part_and_reads_any_box() {
    on_ranks(&[4], |ranks| {
        let cluster = Cluster::open(&ranks, &layout("cpu")).unwrap();
        let mut simulation = Program::compile(&stencil(Grid::new([8, 8]), STAR), &cluster).unwrap().start().unwrap();
        let (part, rank) = (simulation.part("u").unwrap(), ranks.rank());
        assert_eq!(part, [rank % 2 * 4..rank % 2 * 4 + 4, rank / 2 * 4..rank / 2 * 4 + 4]);
        simulation.run(1).unwrap();
        simulation.write_box("u", &part, &[1.0; 16]).unwrap();
        // A constant that the host changes must be sent again.
        simulation.write_box("weight", &part, &[rank as f64; 16]).unwrap();
        simulation.run(1).unwrap();
        let expected = [[1.0, 2.0, 4.0, 5.0], [3.0, 4.0, 6.0, 7.0], [7.0, 8.0, 10.0, 11.0], [9.0, 10.0, 12.0, 13.0]];
        assert_eq!(simulation.read_box::<f64>("u", &[2..6, 2 + rank..3 + rank]).unwrap(), expected[rank]);

        // Each of these would otherwise leave some rank waiting.
        let complaint = |error: Error| error.to_string();
        let stray = simulation.read_box::<f64>("u", &[0..1, 0..if rank == 2 { 9 } else { 1 }]);
        assert!(complaint(stray.unwrap_err()).starts_with("rank 2: `u` has the shape"));
        assert!(complaint(simulation.set("time", rank as f64).unwrap_err()).contains("differ in what they write"));
        assert!(complaint(simulation.run(rank as u64).unwrap_err()).contains("differ in the number of steps"));
        let other = stencil(Grid::new([8, 8 + rank / 3]), STAR);
        assert!(complaint(Program::compile(&other, &cluster).unwrap_err()).contains("differ in their model"));
        assert!(complaint(Program::compile(&other, Device::reference()).unwrap_err()).contains("Cluster::best()"));
        assert_eq!(simulation.get::<f64>("total").unwrap(), 448.0);
    });
}

#[test]
fn sums_along_a_split_axis_are_exact() {
    on_ranks(&[3], |ranks| {
        let model = Model::new(Grid::new([2, 6]));
        let u = model.state("u", model.constant(0.0).on(Place::CELLS));
        model.output("columns", u.sum_along(Axis::Y));
        let cluster = Cluster::open(&ranks, &layout("cpu,cpu")).unwrap();
        let mut simulation = Program::compile(&model, cluster).unwrap().start().unwrap();
        let rows = [[1e300, 1.0], [1e-300, 2.0], [3.0, 4.0], [-1e300, 8.0], [0.0, 16.0], [-3.0, 32.0]];
        simulation.write("u", rows.as_flattened()).unwrap();
        assert_eq!(simulation.read::<f64>("columns").unwrap(), [1e-300, 63.0]);
    });
}

#[test]
fn a_borrowed_communicator_is_the_ranks() {
    /// Open MPI's Fortran handles.
    const WORLD: i32 = 0;
    const SELF: i32 = 1;
    on_ranks(&[2], |world| {
        // SAFETY: the test runs under Open MPI, which `world` has started.
        let [all, own] = [WORLD, SELF].map(|handle| unsafe { Ranks::of_communicator(handle) }.unwrap());
        assert_eq!((all.gather(all.rank() as f64), own.count()), (vec![0.0, 1.0], 1));
        let (side, cluster) = (3 + world.rank(), Cluster::open(&own, &layout("reference")).unwrap());
        let mut simulation = Program::compile(&stencil(Grid::new([side; 2]), STAR), cluster).unwrap().start().unwrap();
        assert_eq!(simulation.get::<f64>("total").unwrap(), (side * side) as f64);
    });
}

/// Only glibc tells an exit handler the status, so the shim is built here as for any other C library.
#[test]
fn without_glibc_a_rank_that_exits_early_ends_the_job() {
    const QUITTER: &str = "GRIDLARK_TEST_QUITTER";
    if let Ok(quitter) = std::env::var(QUITTER) {
        let cluster = Cluster::open(&Ranks::world().unwrap(), &layout("cpu")).unwrap();
        let mut simulation = Program::compile(&stencil(Grid::new([8, 8]), STAR), &cluster).unwrap().start().unwrap();
        simulation.run(1).unwrap();
        if quitter == cluster.ranks().rank().to_string() {
            std::process::exit(1);
        }
        return assert_eq!(simulation.get::<f64>("total").unwrap(), 5.0 * 64.0);
    }
    let folder = tempfile::tempdir().unwrap();
    let [script, wrapper] = ["script", "mpicc"].map(|name| folder.path().join(name));
    let text = "#!/bin/sh\nsed -i s/__GLIBC__/NEVER_DEFINED/ \"$TMPDIR/shim.c\" && exec mpicc \"$@\"\n";
    std::fs::write(&script, text).unwrap();
    // A file that this process has written may still be open in another test's child, and could then not be run.
    assert!(std::process::Command::new("install").arg(&script).arg(&wrapper).status().unwrap().success());
    for (quitter, status) in [("nobody", 0), ("1", 1)] {
        let Some(mut job) = common::mpi::mpirun(2) else { return };
        job.arg(std::env::current_exe().unwrap()).args([std::thread::current().name().unwrap(), "--exact"]);
        job.env(QUITTER, quitter).env("MPICC", &wrapper).env("GRIDLARK_CACHE", folder.path().join("cache"));
        let output = job.output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{output:?}");
    }
}

#[test]
fn the_blocks_of_a_machine_compile_each_text_once() {
    const LOG: &str = "GRIDLARK_TEST_COMPILED";
    if std::env::var_os(LOG).is_some() {
        let cluster = Cluster::open(&Ranks::world().unwrap(), &layout("cpu,cpu")).unwrap();
        let (model, choices) = (stencil(Grid::new([16, 16]).periodic(), STAR), "steps_per_pass=1".parse().unwrap());
        let mut simulation = Program::compile_with(&model, cluster, &choices).unwrap().start().unwrap();
        simulation.run(1).unwrap();
        return assert_eq!(simulation.get::<f64>("total").unwrap(), 5.0 * 256.0);
    }
    let Some(mut job) = common::mpi::mpirun(2) else { return };
    let folder = tempfile::tempdir().unwrap();
    let [script, log, cache] = ["cc.sh", "log", "cache"].map(|name| folder.path().join(name));
    let text =
        format!("for word; do case $word in *.c) cksum < \"$word\" >> \"${LOG}\";; esac; done\nexec cc \"$@\"\n");
    std::fs::write(&script, text).unwrap();
    job.arg(std::env::current_exe().unwrap()).args([std::thread::current().name().unwrap(), "--exact"]);
    job.env(LOG, &log).env("CC", format!("sh {}", script.display())).env("GRIDLARK_CACHE", cache);
    let output = job.output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let log = std::fs::read_to_string(log).unwrap();
    let texts: std::collections::HashSet<&str> = log.lines().collect();
    assert_eq!(log.lines().count(), texts.len(), "{log}");
    assert!((1..8).contains(&texts.len()), "four like blocks should have the same few texts:\n{log}");
}
