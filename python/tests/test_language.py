"""Each part of the language, against NumPy or a known answer. The random models cover their combinations."""

from collections import namedtuple

import numpy as np
import pytest
from helpers import assert_same, computed, diffused, diffusion, model_of, start

import gridlark as gl

FIELD = np.arange(20.0).reshape(4, 5) ** 2


def test_a_model_gives_the_bits_of_the_same_numpy():
    simulation = start(diffusion(), "cpu")
    first = simulation["u"]
    simulation["rate"] = 0.1
    assert simulation.run(50) is gl.Stop.STEPS
    assert_same(simulation["u"], diffused(first, 50, 0.1))
    assert (simulation.step, type(simulation["total"])) == (50, float)


@pytest.mark.parametrize(
    ("rule", "mode"),
    [
        (gl.Edge.clamp(), "edge"),
        (gl.Edge.mirror(), "symmetric"),
        (gl.Edge.mirror_on_point(), "reflect"),
        (0, "constant"),
    ],
)
def test_edge_rules_are_numpys_paddings(rule, mode):
    model, u = model_of(FIELD)
    assert_same(computed(model, u.edges(rule).at(x=2, y=-2)), np.pad(FIELD, 2, mode)[:4, 4:])


def test_each_side_can_have_its_own_rule():
    model, u = model_of(FIELD)
    walled = u.edges(gl.Edge.negated_mirror(), x=(7, None), y=gl.Edge.value(model.position()[0]))
    expected = [np.full(4, 7.0), -FIELD[:, -1], np.arange(5) + 0.5]
    for name, value in {
        "a": walled.at(x=-1).slice(x=0),
        "b": walled.at(x=1).slice(x=-1),
        "c": walled.at(y=1).slice(y=-1),
    }.items():
        model.output(name, value)
    for name, wanted in zip("abc", expected, strict=True):
        assert_same(start(model)[name], wanted)


def test_staggered_states_have_their_own_shapes_and_coordinates():
    model = gl.Model(gl.Grid(x=5, y=4, spanning={"x": (-1, 1.5)}))
    flux = model.state("flux", lambda x, y: x * x + y, on=gl.Place.faces("x"))
    model.state("profile", np.arange(4), on=gl.Place.cells_along("y"))
    model.state("by_name", lambda y: y)
    model.output("slope", flux.difference("x") / model.grid.spacing("x"))
    model.output("mean", flux.midpoint("x"))
    simulation, x, y = start(model), np.linspace(-1, 1.5, 6), np.arange(4)[:, None] + 0.5
    assert_same(simulation["flux"], x * x + y)
    assert_same(simulation["slope"], np.diff(x * x + y) / 0.5)
    assert_same(simulation["by_name"], y + 0 * x[1:])
    assert (simulation["mean"].shape, simulation["profile"].tolist()) == ((4, 5), [0, 1, 2, 3])


def test_an_array_is_copied_when_it_is_declared():
    array = FIELD.copy()
    model, _ = model_of(array)
    array[:] = 0
    assert_same(start(model)["u"], FIELD)


@pytest.mark.parametrize(
    ("given", "dtype", "precision", "stored"),
    [
        (float, None, "f32", np.float32),
        (float, np.float64, "f32", np.float64),
        (float, np.float32, "f64", np.float32),
        (np.float32, None, "f64", np.float32),
        (">f8", None, "f64", np.float64),
        (np.int16, None, "f64", np.int32),
        (np.uint16, None, "f64", np.uint16),
        (np.uint64, None, "f64", np.int64),
        (int, float, "f64", np.float64),
        (bool, np.uint8, "f64", np.uint8),
    ],
)
def test_a_state_has_the_dtype_that_is_asked_for_or_its_arrays(given, dtype, precision, stored):
    model = gl.Model(gl.Grid(x=5, y=4), precision=precision)
    model.state("u", FIELD.astype(given), dtype=dtype)
    assert_same(start(model)["u"], FIELD.astype(given).astype(stored))


def test_loops_carry_any_nesting_whole_or_in_parts():
    model, Orbit = gl.Model(gl.Grid(x=27)), namedtuple("Orbit", "n steps")
    first = model.index("x") + 1

    def next_of(n):
        return gl.branch(n % 2 == 1, lambda: 3 * n + 1, n // 2)

    longest = [
        model.repeat_while(200, (first, 0), lambda n, _: n != 1, lambda n, steps: (next_of(n), steps + 1))[1],
        model.repeat_while(200, Orbit(first, 0), lambda it: it.n != 1, lambda it: (next_of(it.n), it.steps + 1)).steps,
        model.repeat_at_most(
            200,
            {"n": [first], "k": 0},
            lambda it: it["n"][0] != 1,
            lambda it: {"k": it["k"] + 1, "n": [next_of(*it["n"])]},
        )["k"],
    ]
    assert computed(model, sum(it.max() for it in longest)) == 3 * 111


def test_iterate_solves_and_a_sweep_sums():
    model, u = model_of(FIELD, periodic="y")
    level = model.iterate(1000, u, lambda v: (v.max("y") - v.min("y")).max() > 1e-9, lambda v: 0.5 * (v + v.at(y=1)))
    model.output("level", level)
    model.output("twice", model.iterate_times(2, u, lambda v: v.at(y=1)))
    model.output("sums", model.sweep(0.0, lambda total: total.at(x=1) + u, backwards="x"))
    simulation = start(model)
    np.testing.assert_allclose(simulation["level"], FIELD.mean(0) + 0 * FIELD)
    assert_same(simulation["twice"], np.roll(FIELD, -2, 0))
    assert_same(simulation["sums"], FIELD[:, ::-1].cumsum(1)[:, ::-1])


def test_columns_and_tables_are_indexed_as_arrays_are():
    cube, entries = np.arange(24.0).reshape(2, 3, 4), np.arange(6.0).reshape(2, 3) ** 2
    model, u = model_of(cube)
    table = model.table("table", entries)

    def work(column):
        sums = column.array(4, 0.0)
        column.for_each(range(3)[::-1], lambda j: sums.__setitem__(j, sums[j + 1] + column.read(u, (-1, j))))
        column.when(model.index("x") == 0, lambda: sums.__setitem__(0, -1))
        return sums[0], column.profile(
            gl.Place.CELLS, lambda k, j: column.look_up(table, (k, j)) + column.read(u, (k, j))
        )

    total, field = model.columns("yz", work, where=model.index("x") < 3)
    model.output("total", total)
    model.output("field", field)
    model.output("entries", table[-1, model.index("x")])
    simulation = start(model)
    assert simulation["total"].tolist() == [-1, *cube[-1].sum(0)[1:3], 0]
    assert_same(simulation["field"], (entries[..., None] + cube) * [1, 1, 1, 0])
    assert simulation["entries"].tolist() == [9, 16, 25, 25]


def test_points_inject_sample_move_and_are_recorded():
    model, water = model_of(np.zeros((8, 6)))
    taps, gauges = model.points("taps", [(2.0, 2.5), (4.5, 6.5)]), model.points("gauges", [(2.5, 2.5), (4.5, 6.5)])
    model.update(water, taps.inject(water, model.point_values("flow", taps, [1, 3])))
    model.update(gauges.position()[0], gauges.position()[0] + 0.5 * gauges.index())
    model.record("depth", gauges.sample(water))
    model.record("wet", (water > 0).sum())
    simulation = start(model)
    simulation.run(3)
    assert simulation.take_record("depth").tolist() == [[0, 0], [0.5, 1.5], [1, 0]]
    assert_same(simulation.take_record("wet"), np.array([0, 3, 3]))
    assert (simulation.take_record("depth").shape, simulation["gauges.x"].tolist()) == ((0, 2), [2.5, 6])


def test_the_clock_cycles_and_stops():
    model = gl.Model(gl.Grid(x=3))
    count = model.state("count", model.parameter("first", 0))
    model.update(count, count + model.cycle([1, 10]))
    model.stop_when(model.advance_time(0.25) >= 2)
    simulation = model.compile("reference").start(first=100)
    assert (simulation.run_until(0.6), simulation.time, simulation["count"]) == (gl.Stop.TIME, 0.75, 112)
    assert (simulation.run(100), simulation.step) == (gl.Stop.CONDITION, 8)


def test_random_numbers_follow_their_stream():
    model = gl.Model(gl.Grid(x=100, y=100))
    seed = model.parameter("seed", 1)
    model.output("u", model.random(seed))
    model.output("bits", model.random_bits(seed))
    program = model.compile("reference")
    first, other = program.start(), program.start(seed=2)
    assert_same(first["u"], (first["bits"].view(np.uint64) >> np.uint64(11)) / 2**53)
    assert abs(first["u"].mean() - 0.5) < 0.01 and not (first["u"] == other["u"]).any()


def test_neighbourhoods_read_and_send():
    model, u = model_of(FIELD, periodic=True)
    around = gl.Neighbourhood.custom([(1, 0), (0, 2)])
    model.output("read", around.of(u)[2])
    model.output("sent", sum(around.gather([0, u, 0])))
    model.output("bits", (u > 9).parity() ^ (u.astype(int).bitwise_or() == 511))
    simulation = start(model)
    assert_same(simulation["read"], np.roll(FIELD, -2, 0))
    assert_same(simulation["sent"], np.roll(FIELD, 1, 1))
    assert simulation["bits"] == (np.bitwise_or.reduce(FIELD.astype(int), None) == 511)
    kinds = (gl.Neighbourhood.von_neumann(3), gl.Neighbourhood.moore(2), gl.Neighbourhood.flat_top_hexagons())
    assert [len(it) for it in kinds] == [7, 9, 7]


def test_contraction_rounds_once_unless_it_is_told_not_to():
    model, u = model_of(np.array([1 + 2.0**-30]))
    model.contract_multiply_add()
    model.output("fused", u**2 - 1)
    model.output("plain", (u**2).unfused() - 1)
    simulation = start(model)
    assert (simulation["fused"] - simulation["plain"]).tolist() == [2.0**-60]


def test_summaries_list_the_quantities_and_keep_names_as_text():
    model = gl.Model(gl.Grid(x=5, y=4, periodic="x"), "<b>lake")
    model.state("<script>", FIELD, unit="m")
    for shown in (model, start(model)):
        assert "state  <script>  float64  y: 4 × x: 5  m" in repr(shown)
        assert "&lt;script&gt;" in shown._repr_html_() and "<b>lake" not in shown._repr_html_()
    assert "Grid(x=5, y=4, periodic='x')" in repr(model)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: a + 10 * b,
        lambda Y, X: X + 10 * Y,
        lambda x, scale=10, y=0: x + scale * y,
        lambda y, /, *, x, **others: x + 10 * y,
        np.vectorize(lambda y, x: x + 10 * y),
    ],
)
def test_a_function_gets_each_coordinate_by_its_name_or_else_x_first(function):
    model = gl.Model(gl.Grid(x=3, y=2))
    model.state("u", function)
    assert start(model)["u"].tolist() == [[5.5, 6.5, 7.5], [15.5, 16.5, 17.5]]


def test_a_number_of_numpys_gives_a_state_its_dtype_and_its_range():
    model = gl.Model(gl.Grid(x=3))
    model.state("bytes", np.uint8(1), on=gl.Place.CELLS)
    model.state("single", np.float32(1))
    simulation = start(model)
    assert [simulation.quantities[name].dtype for name in ("bytes", "single")] == [np.uint8, np.float32]
    with pytest.raises(gl.DtypeError, match="does not fit"):
        simulation["single"] = 1e300


def test_masks_and_profiles_are_summed_as_they_say():
    model, u = model_of(np.ones((3, 4)))
    mask = model.position()[0] < 2
    sums = [mask.on(gl.Place.CELLS).sum(), mask.sum("x"), (u * mask).sum(), u.slice(y=0).sum(), 8 * mask.mean()]
    assert computed(model, sum(10**place * it for place, it in enumerate(sums))) == 44626
