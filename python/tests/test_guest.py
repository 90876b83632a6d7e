"""Gridlark shares its process: with signals, threads and forks."""

import os
import pty
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import output_of, script
from helpers import assert_same, diffused, diffusion, model_of, start

import gridlark as gl

ENDLESS = 10**15


@pytest.fixture
def alarm():
    """Calls a handler on the main thread, soon and then again and again."""

    def set_to(handler, interval=0.0):
        signal.signal(signal.SIGALRM, lambda *_: handler())
        signal.setitimer(signal.ITIMER_REAL, 0.05, interval)

    yield set_to
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def test_ctrl_c_leaves_a_whole_state_that_can_go_on(alarm):
    program = diffusion().compile("cpu")
    stopped, unbroken = program.start(), program.start()
    alarm(ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        stopped.run(ENDLESS)
    stopped.run(7)
    unbroken.run(stopped.step)
    assert stopped.step > 7 and stopped.digest() == unbroken.digest()


def test_ctrl_c_does_not_wait_for_a_long_step_and_its_stop_is_not_lost(alarm):
    model, u = model_of(np.ones(8))
    model.update(u, model.repeat_times(2 * 10**8, u, lambda v: v * 0.5 + 1))
    model.stop_when(model.step() == 0)
    simulation = start(model, "cpu")
    alarm(ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        simulation.run(5)
    if sys.platform == "linux":
        names = [open(f"/proc/self/task/{task}/comm").read() for task in os.listdir("/proc/self/task")]  # noqa: SIM115
        assert "gridlark\n" in names, "the step should still be under way"
    assert (simulation.run(5), simulation.step, simulation["u"][0]) == (gl.Stop.CONDITION, 1, 2)


def test_a_stop_that_ctrl_c_has_hidden_is_forgotten_once_the_state_changes(alarm):
    model, u = model_of(np.ones(8))
    rounds = model.parameter("rounds", 2 * 10**8)
    model.update(u, model.repeat_times(rounds, u, lambda v: v * 0.5 + 1))
    model.stop_when(rounds > 1)
    simulation = start(model, "cpu")
    alarm(ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        simulation.run(5)
    simulation["rounds"] = 1
    assert (simulation.run(5), simulation.step) == (gl.Stop.STEPS, 6)


def test_a_forked_process_leaves_a_run_to_its_parent():
    source = """
        import os, sys, pytest
        from helpers import diffusion

        with gl.Run(diffusion(), "cpu", steps=20, save="u", format="gif", every=5) as run:
            run.advance(10)
            if os.fork() == 0:
                with pytest.raises(gl.UsageError, match="does not survive a fork"):
                    run.advance()
                sys.exit(0)
            assert os.wait()[1] == 0
            with pytest.raises(gl.UsageError, match="`finish` that one"):
                gl.Run(diffusion(), "cpu")
            run.advance()
    """
    output_of(*script(source))


def test_a_signal_handler_can_use_the_simulation(alarm):
    simulation, steps = start(diffusion(), "cpu"), []

    def look():
        steps.append(simulation.step)
        if len(steps) == 3:
            simulation.save("rescued.ckpt")
            raise SystemExit

    alarm(look, 0.2)
    with pytest.raises(SystemExit):
        simulation.run(ENDLESS)
    assert diffusion().compile("reference").restore("rescued.ckpt").step == steps[-1] > steps[0]


def test_ctrl_c_ends_tuning_and_saves_a_checkpoint_of_a_run(alarm):
    alarm(ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        diffusion().tune("cpu", budget=10_000)
    with pytest.raises(KeyboardInterrupt), gl.Run(diffusion(), "cpu") as run:
        alarm(ctrl_c)
        run.advance()
    resumed = gl.Run(diffusion(), "cpu", resume=True)
    assert resumed.simulation.digest() == run.simulation.digest()


def test_other_threads_run_meanwhile_and_can_stop_the_steps():
    model, u = model_of(np.ones(8))
    model.update(u, 0.5 * u + 1)
    model.stop_when(model.parameter("halts", False))
    simulation = start(model, "cpu")

    def halt():
        while simulation.step == 0:
            pass
        simulation["halts"] = True

    other = threading.Thread(target=halt)
    other.start()
    assert simulation.run(ENDLESS) is gl.Stop.CONDITION
    other.join()


def test_threads_build_and_run_side_by_side_or_share_a_simulation():
    shared = start(diffusion(), "cpu")
    first = shared["u"]

    def work(rate):
        simulation = diffusion().compile("cpu").start(rate=rate)
        for _ in range(10):
            simulation.run(3)
            shared.run(1)
        return simulation["u"]

    with ThreadPoolExecutor(4) as pool:
        for rate, found in zip((0.05, 0.1, 0.15, 0.2), pool.map(work, (0.05, 0.1, 0.15, 0.2)), strict=True):
            assert_same(found, diffused(first, 30, rate))
    assert_same(shared["u"], diffused(first, 40))


def test_a_forked_process_goes_on_with_what_it_can_and_refuses_the_rest():
    source = """
        import multiprocessing, os, threading
        from helpers import diffusion

        program = diffusion(512).compile("cpu", threads=3)
        simulation, busy = program.start(), program.start()
        simulation.run(10)
        threading.Thread(target=busy.run, args=[10**15], daemon=True).start()
        usable = [it["name"] for it in gl.devices()["devices"] if it["usable"] and it["name"] != "cpu"]
        others = [diffusion().compile(name).start() for name in usable[:1]]

        def work(_):
            simulation.run(20)
            for fresh in (program.start(), diffusion(512).compile().start()):
                fresh.run(30)
                assert fresh.digest() == simulation.digest()
            assert len(os.listdir("/proc/self/task")) >= 3
            for use in [lambda: it.run(1) for it in others] + [lambda: diffusion().compile(it) for it in usable[:1]]:
                try:
                    use()
                    assert False
                except gl.Error as error:
                    assert "fork" in str(error)
            try:
                busy.step
            except gl.UsageError as error:
                assert "another thread" in str(error)
            others.clear()
            return simulation.digest()

        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            digests = pool.map(work, range(3), chunksize=1)
        simulation.run(20)
        assert digests == [simulation.digest()] * 3
    """
    output_of(*script(source))


def test_the_bar_shows_on_a_terminal_or_if_it_is_asked_for():
    source = """
        import gridlark._progress
        from helpers import diffusion
        gridlark._progress.PATIENCE_SECONDS = 0
        simulation = diffusion().compile("reference").start()
        simulation.run(77)
        simulation.run(88, progress=True)
        simulation.run(99, progress=False)
    """
    terminal, its_end = pty.openpty()
    subprocess.run(script(source), stderr=its_end, check=True, env=os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "9"})
    piped = subprocess.run(script(source), capture_output=True, check=True).stderr
    for shown, expected in ((os.read(terminal, 1 << 16), [77, 88]), (piped, [88])):
        assert [steps for steps in (77, 88, 99) if b"/%d " % steps in shown] == expected
