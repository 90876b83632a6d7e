"""Outputs, checkpoints, the tools, the command line and MPI."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray
from conftest import ROOT, need, output_of, rust_example, script
from helpers import assert_same, diffused, diffusion, start

import gridlark as gl

SPOTS = [sys.executable, ROOT / "examples/python/spots.py"]


def test_a_run_saves_its_fields_and_resumes_them():
    options = {
        "save": ["u", "total"],
        "every": 5,
        "checkpoint_every": 10,
        "range": {"u": (-1, 1)},
        "out": Path("o, ut"),
    }
    with gl.Run(diffusion(), "cpu", steps=10, **options) as run:
        first = run.simulation["u"]
        run.advance()
    with gl.Run(diffusion(), "reference", steps=20, resume=True, out="o, ut") as run:
        assert run.is_resumed and run.advance(15) is gl.Stop.STEPS and run.simulation.step == 15
        run.advance()
    assert_same(
        xarray.load_dataset("o, ut/fields.nc")["u"].values, np.array([diffused(first, 5 * n) for n in range(5)])
    )
    assert {"u.png", "u.gif", "diagnostics.csv", "run.json"} <= set(os.listdir("o, ut"))
    assert run.finish()["digest"] == f"{run.simulation.digest():016x}" and "10 steps in" in str(run.finish())
    with pytest.raises(gl.UsageError, match="has ended"):
        run.advance(30)


def test_a_run_that_fails_lets_go_of_its_folder_and_speaks_of_keywords():
    with pytest.raises(ZeroDivisionError), gl.Run(diffusion(), "reference", steps=3, save="u") as failed:
        failed.advance(1 // 0)
    gl.Run(diffusion(), "reference", steps=3, checkpoint_every=3, settings={"depth": 1.0}).finish()
    with pytest.raises(gl.UsageError, match="`depth` is `1` there, and `2` here"):
        gl.Run(diffusion(), "reference", resume=True, settings={"depth": 2})
    with pytest.raises(gl.UsageError, match="'checkpoint_every'"):
        gl.Run(diffusion(), "reference", checkpoint_every=0)


def test_what_a_program_changes_after_a_resume_counts(monkeypatch):
    def resumed():
        return gl.Run(model, "reference", resume=np.True_)

    model = gl.Model(gl.Grid(x=3))
    count = model.state("count", 0)
    model.update(count, count + 1)
    model.stop_when(count + 1 >= model.parameter("limit", 4))
    with gl.Run(model, "reference", checkpoint_every=100) as run:
        run.advance()
    with resumed() as run:
        run.simulation["limit"] = 4
        assert (run.advance(), run.simulation.step) == (gl.Stop.CONDITION, 4)
    with resumed() as run:
        run.simulation["count"] = -2
    with resumed() as run:
        Path("elsewhere").mkdir()
        monkeypatch.chdir("elsewhere")
        assert (run.advance(), run.simulation.step) == (gl.Stop.CONDITION, 10)
    assert Path("../gridlark-out/checkpoints/step-000000010.ckpt").exists()


def test_settings_keep_all_their_digits():
    program = diffusion().compile("reference")
    program.start().save("seeded.ckpt", settings={"seed": 2**70})
    with pytest.raises(gl.CheckpointError, match="seed"):
        program.restore("seeded.ckpt", settings={"seed": 2**70 + 1})


def test_a_checkpoint_restores_on_another_device_or_says_why_not():
    simulation, program = start(diffusion(), "cpu"), diffusion().compile("reference")
    simulation["rate"] = 0.1
    simulation.run(4)
    simulation.save("a/b.ckpt", settings={"case": "one"})
    restored = program.restore("a/b.ckpt", settings={"case": "one"})
    assert (restored.digest(), restored["rate"]) == (simulation.digest(), 0.1)
    with pytest.raises(gl.CheckpointError, match="`case`"):
        program.restore("a/b.ckpt")
    with pytest.raises(OSError, match="missing.ckpt"):
        program.restore("missing.ckpt")


def test_one_checkpoint_resumes_in_either_language():
    def digest_of(program, steps, *flags):
        common = ["--cells", "32", "--device", "reference", "--checkpoint-every", "50", "--json", "--steps", str(steps)]
        return json.loads(output_of(*program, *common, *flags))["digest"]

    rust = [rust_example("spots")]
    digest_of(rust, 10)
    digest_of(SPOTS, 20, "--resume")
    assert (
        digest_of(rust, 30, "--resume")
        == digest_of(SPOTS, 30, "--out", "python")
        == digest_of(rust, 30, "--out", "rust")
    )


def test_a_script_has_the_flags_and_the_subcommands_of_the_command():
    assert "--checkpoint-every" in output_of(*SPOTS, "--help")
    assert "steps per pass" in output_of(*SPOTS, "explain", "--device", "cpu")
    assert "--step" in output_of(*SPOTS, "--step", "3", status=2)


def test_explain_tune_and_the_profile(monkeypatch, tmp_path):
    model = diffusion()
    plan = model.explain("cpu", choices={"steps_per_pass": 2}, ranks=2)
    assert (plan["steps_per_pass"], np.prod(plan["blocks"])) == (2, 2) and "KERNEL" in repr(plan)
    assert "void" in str(model.explain("cpu", source=True)) and "== after plan ==" in str(
        model.explain("cpu", ir="plan")
    )
    simulation = start(model, "cpu")
    simulation.start_profile()
    simulation.run(8)
    assert simulation.profile()["profile"][0]["launches"] > 0 and "GB/s" in str(simulation.profile())
    assert "reference" in str(gl.devices())

    monkeypatch.setenv("GRIDLARK_CACHE", str(tmp_path / "cache"))
    tuning = model.tune("cpu", budget=0.01, choices="steps_per_pass=5")
    assert "steps_per_pass=5" in tuning["best"] and model.explain("cpu")["steps_per_pass"] == 5
    assert model.explain("cpu", untuned=True)["steps_per_pass"] != 5


def test_the_command_runs_without_numpy():
    source = "import sys, _gridlark; status = _gridlark.main(); assert 'numpy' not in sys.modules; sys.exit(status)"
    report = json.loads(
        output_of(sys.executable, "-c", source, "julia", "--width", "32", "--device", "reference", "--json")
    )
    assert report["model"] == "julia"
    assert json.loads(Path("gridlark-out/run.json").read_text())["legs"][0]["command"][:2] == ["gridlark", "julia"]
    assert "Usage: gridlark" in output_of(sys.executable, "-m", "gridlark", "hydra", status=2)


def mpirun(ranks, source, status=0):
    need("MPI", shutil.which("mpirun"))
    return output_of(
        "mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(ranks), *script(source), status=status
    )


def test_ranks_share_the_grid_and_stop_together():
    source = """
        import signal
        from helpers import assert_same, diffused, diffusion

        simulation = diffusion().compile("cpu").start()
        first, part, ranks = simulation["u"], simulation.part("u"), simulation.ranks
        assert ranks.count == 4 and first[part].size == first.size // 4
        simulation["u", part] = 2 * first[part]
        simulation.run(3)
        np.asarray(simulation.view("u"))[:] *= 2
        simulation.run(3)
        assert_same(simulation["u", part], diffused(4 * first, 6)[part])
        simulation["u", : 2 * ranks.is_first] = 0.0
        assert not simulation["u"][:2].any()

        if ranks.rank == 2:
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, 0.5)
        try:
            simulation.run(10**15)
        except KeyboardInterrupt:
            simulation.save("all.ckpt")
        digest = simulation.digest()
        if ranks.is_first:
            print(digest)
    """
    digest = int(mpirun(4, source))
    assert diffusion().compile("reference").restore("all.ckpt").digest() == digest


def test_a_communicator_gives_each_group_its_own_simulation():
    source = """
        from mpi4py import MPI
        from helpers import assert_same, diffused, diffusion

        group = MPI.COMM_WORLD.Split(MPI.COMM_WORLD.rank // 2)
        rate = 0.1 + 0.1 * (MPI.COMM_WORLD.rank // 2)
        simulation = diffusion().compile("cpu", comm=group).start(rate=rate)
        first = simulation["u"]
        simulation.run(5)
        assert simulation.ranks.count == 2
        assert_same(simulation["u"], diffused(first, 5, rate))
        with gl.Run(diffusion(), "cpu", steps=2, save="u", format="npy", out=str(rate), comm=group) as run:
            run.advance()
        assert gl.Ranks.world().count == 4
        MPI.Finalize()
    """
    mpirun(4, source)
    assert_same(*(np.load(next(Path(rate).glob("npy/*"))) for rate in ("0.1", "0.2")))


def test_an_exception_on_one_rank_ends_the_job():
    source = """
        from helpers import diffusion
        simulation = diffusion().compile("cpu").start()
        assert simulation.ranks.is_first, "a slip"
        simulation.run(10**15)
    """
    assert "a slip" in mpirun(2, source, status=1)


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        ("if first: print(simulation.step, simulation['rate'], simulation['total'])", "rank 0 reads `total`, but"),
        ("simulation.save('alone.ckpt') if first else simulation.run(1)", "all ranks must make the same calls"),
        ("model_of(np.full(8, 1.0 + first))[0].compile('cpu')", "give random ones a seed"),
    ],
)
def test_ranks_that_differ_are_told_so_and_do_not_wait(slip, words):
    source = f"""
        from helpers import diffusion, model_of
        simulation = diffusion().compile("cpu").start()
        first = simulation.ranks.is_first
        {slip}
    """
    assert words in mpirun(2, source, status=1)
