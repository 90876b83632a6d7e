"""The shipped models as functions give what the command gives, and the suite in Python what it does in Rust."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from cases import read_case
from conftest import ROOT, output_of
from helpers import assert_same
from suite import MODELS

import gridlark as gl

REFERENCE = {"device": "reference"}


def command(*words):
    return json.loads(output_of(sys.executable, "-m", "gridlark", *words, "--device", "reference", "--json"))


def assert_same_report(results, report):
    assert results["digest"] == int(report["digest"], 16)
    assert {key: results.get(f"mean_{key}", results[key]) for key in report["results"]} == report["results"]


@pytest.mark.parametrize("line", (ROOT / "crates/gridlark-models/src/suite/digests.txt").read_text().splitlines())
def test_the_suite_has_the_digests_of_rust(line):
    name, digest = line.split()
    simulation = MODELS[name](read_case(name, "small").side).compile("reference").start()
    simulation.run(2)
    assert f"{simulation.digest():016x}" == digest


def test_hydro_from_arrays_is_hydro_from_a_deck():
    deck = "*clover\nx_cells=12 y_cells=8 xmax=6 ymax=2 end_time=0.3\nstate 1 density=0.2 energy=1\n"
    Path("box.in").write_text(deck + "state 2 density=1 energy=2.5 geometry=rectangle xmin=0 xmax=2 ymin=0 ymax=1\n")
    is_hot, report = (np.arange(8)[:, None] < 4) & (np.arange(12) < 4), command("hydro", "box.in")
    arrays = np.where(is_hot, 1, 0.2), np.where(is_hot, 2.5, 1)
    results = gl.models.hydro(*arrays, spanning={"x": (0, 6), "y": (0, 2)}, end_time=0.3, **REFERENCE)
    assert_same_report(results, report)
    assert_same_report(gl.models.hydro(deck="box.in", **REFERENCE), report)
    assert results["x_vel"].shape == (9, 13) and gl.models.hydro(*arrays, steps=3, **REFERENCE)["steps"] == 3


def test_convection_from_keys_is_convection_from_a_file_and_takes_arrays():
    keys = {"kind": "rayleigh_benard", "nx": 12, "ny": 8, "steps": 3, "rayleigh": 1e3, "side_walls": True}
    Path("case.toml").write_text("\n".join(f"{key} = {json.dumps(value)}" for key, value in keys.items()))
    assert_same_report(gl.models.convection(keys, **REFERENCE), command("convection", "case.toml"))

    temperature = 0.7 + 0.01 * np.random.default_rng(0).random((6, 9))
    results = gl.models.convection(
        {"kind": "periodic_box"}, temperature=temperature, ux=0 * temperature, steps=0, **REFERENCE
    )
    np.testing.assert_allclose(results["temperature"], temperature, rtol=1e-12)
    np.testing.assert_allclose(results["ux"], 0, atol=1e-14)


def test_a_landslide_from_arrays_is_one_from_rasters():
    rows, columns = np.mgrid[:14, :11]
    dem, source = (
        100 - 2.0 * rows + 0.25 * (columns - 4) ** 2,
        np.where((abs(rows - 3) < 2) & (abs(columns - 5) < 2), 3.0, 0),
    )
    dem[0, 0] = -9999
    for name, array in {"dem.asc": dem, "source.asc": source}.items():
        header = "ncols 11\nnrows 14\nxllcorner 1000\nyllcorner 1000\ncellsize 5\nNODATA_value -9999"
        np.savetxt(name, array, header=header, comments="")
    report = command("landslide", "--dem", "dem.asc", "--source", "source.asc", "--steps", "6", "--r", "0.4")
    results = gl.models.landslide(np.ma.masked_equal(dem, -9999), source, cell_size=5, steps=6, r=0.4, **REFERENCE)
    assert_same_report(results, report)
    assert_same(results["thickness"], np.maximum(np.loadtxt("gridlark-out/thickness.asc", skiprows=6), 0))
    with pytest.raises(gl.UsageError, match="-9999.0 looks like a marker"):
        gl.models.landslide(dem, source, cell_size=5)


AIR = {
    "pressure": [0, 300, 1000],
    "temperature": [220, 275],
    "humidity": [1e-5, 4e-3],
    "ozone": [2e-6, 5e-8],
    "co2": 400e-6,
    **{f"albedo_{band}_{light}": 0.1 for band in ("uv", "nir") for light in ("direct", "diffuse")},
}


def test_solar_columns_are_independent_and_conserve_energy():
    solver = gl.models.Solar(2, 3, **REFERENCE)
    fluxes = solver(**AIR, mu0=[0.5, -0.1, 0.9], q_liquid=[[0, 0, 0], [0, 0, 1e-4]])
    assert fluxes["net_all"].shape == (3, 3) and not fluxes["net_all"][:, 1].any()
    assert_same(gl.models.solar(**AIR, mu0=0.5, **REFERENCE)["net_all"], fluxes["net_all"][:, 0])
    np.testing.assert_allclose((fluxes["net_all"] + fluxes["up_all"])[0, ::2], 1, atol=1e-3)
    np.testing.assert_allclose(fluxes["net_band"].sum(0), fluxes["net_all"][-1])
    assert fluxes["up_all"][0, 2] > 2 * fluxes["up_clear"][0, 2]
    assert gl.models.heating_rate(100, 1000) == pytest.approx(0.8433, abs=1e-4)
    with pytest.raises(gl.UsageError, match=r"`temperature\[1, 0\]`"):
        solver(**AIR | {"temperature": [220, -3]}, mu0=0.5)
    with pytest.raises(gl.UsageError, match=r"`humidity` must have the shape \(2, 3\), not \(3, 2\)"):
        solver(mu0=np.ones(3), **AIR | {"humidity": np.zeros((3, 2))})


ONES = np.ones((4, 6))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: gl.models.hydro(ONES, ONES.T, steps=1), r"`energy` must have the shape \(4, 6\), not \(6, 4\)"),
        (lambda: gl.models.hydro(ONES, ONES, ONES, steps=1), r"`x_vel` must have the shape \(5, 7\)"),
        (lambda: gl.models.hydro(1 - np.eye(4, 6, 1), ONES, steps=1), r"`density\[0, 1\]` is 0, but must be above 0"),
        (lambda: gl.models.hydro(ONES, ONES), "`end_time` or `steps`"),
        (lambda: gl.models.convection({"kind": "sound_wave", "tua": 1}), "did you mean `tau`"),
        (lambda: gl.models.convection({"kind": "sound_wave"}, ux=np.nan * ONES), "must be finite"),
        (lambda: gl.models.landslide(ONES, -ONES, cell_size=1), "negative thickness"),
        (lambda: gl.models.landslide(ONES, ONES.T, cell_size=1), r"`source` must have the shape \(4, 6\)"),
        (lambda: gl.models.landslide(ONES, ONES, cell_size=1, r=2), "at most 1"),
        (lambda: gl.models.landslide(ONES, ONES, cell_size=0), "size"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, words):
    with pytest.raises(gl.UsageError, match=words):
        call()
