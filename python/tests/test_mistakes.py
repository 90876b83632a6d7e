"""A mistake raises at the user's own line, and says what to write."""

import math
import pickle

import numpy as np
import pytest
import xarray
from helpers import model_of, start

import gridlark as gl

FIELD = np.ones((4, 5))


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda model, u: 1 if u > 0 else 2, "gl.where(condition, a, b)"),
        (lambda model, u: 0 < u < 1, "(a > 0) & (a < 1)"),
        (lambda model, u: max(u, 0), "np.maximum"),
        (lambda model, u: u > 0 & u < 1, "in brackets"),
        (lambda model, u: math.sin(u), "`np.sin` for `math.sin`"),
        (lambda model, u: u[1:-1], "u.at(x=1)"),
        (lambda model, u: u.__setitem__(0, 1), "model.update"),
        (lambda model, u: u * FIELD, "model.state(name, array)"),
        (lambda model, u: FIELD * u, "an array of shape (4, 5)"),
        (lambda model, u: np.array([u, u]), "keep several in a list"),
        (lambda model, u: np.pad(u, 1), "no `pad` for values; give the value `.edges`"),
        (lambda model, u: np.fft.fft(u), "no `fft`"),
        (lambda model, u: np.gradient(u, np.arange(4.0), axis=0), "one number as the spacing"),
        (lambda model, u: np.cumsum(u), "needs one `axis`"),
        (lambda model, u: u.max(1, keepdims=True).sum(-1), "name one, as in 'y', not -1"),
        (lambda model, u: (model.position()[0] < 2).sum(), "`.on(gl.Place.CELLS).sum()` to take every cell"),
        (lambda model, u: np.sum(gl.where(model.index("y") == 0, u.max(), 0)), "varies only along y"),
        (lambda model, u: u.edges("edge"), "`gl.Edge.clamp()`"),
        (lambda model, u: model.step * u, "`step` is a function"),
        (lambda model, u: model.advance_time(1 / u), "reduce it to a scalar"),
        (lambda model, u: gl.branch(u > 0, lambda: u, 0), "as in `0.0`"),
        (lambda model, u: model.state("v", np.ma.masked), "masked value"),
        (lambda model, u: model.state("v", lambda z, x: x), "`z` is none of the axes x, y"),
        (lambda model, u: model.state("v", np.sin), "does not take 2 coordinates"),
        (lambda model, u: model.state("v", FIELD[:, 0]), "gl.Place.cells_along"),
        (lambda model, u: gl.Model(model.grid, precision="f32").state("v", 1e300 * FIELD), "does not fit"),
        (lambda model, u: np.nextafter(u, 1), "no `nextafter`"),
        (lambda model, u: np.sqrt(u, out=FIELD), "takes no `out`"),
        (lambda model, u: np.roll(u, 1, 0), "y is not periodic"),
        (lambda model, u: np.sum(u, axis=2), "has no axis 2"),
        (lambda model, u: u.max(u), "`np.maximum` compares"),
        (lambda model, u: u + 1j, "not `complex`"),
        (lambda model, u: u + "1", "not `str`"),
        (lambda model, u: model.index("x") + 2**63, "64 bits"),
        (lambda model, u: u.at(z=1), "a 2-D grid has no z axis"),
        (lambda model, u: u.at(x=0.5), "must be an integer"),
        (lambda model, u: u.along("w", 1), "not 'w'"),
        (lambda model, u: u + model_of(FIELD)[1], "another model"),
        (lambda model, u: u + u.difference("x"), ".on(place)"),
        (lambda model, u: model.state("u", FIELD), "`u` is already taken"),
        (lambda model, u: model.state("v", FIELD.T), "has the shape (4, 5), but the array has (5, 4)"),
        (lambda model, u: model.state("v", FIELD[0]), "has the shape (4, 5), but the array has (5,)"),
        (lambda model, u: model.state("v", lambda x, y: x[:2]), "the array has (2, 5)"),
        (lambda model, u: model.state("v", FIELD, on=gl.Place.NODES), "has the shape (5, 6)"),
        (lambda model, u: model.state("v", FIELD + 0j), "not complex128"),
        (lambda model, u: model.state("v", FIELD / 2, dtype=int), "would be rounded"),
        (lambda model, u: model.state("v", u, dtype=np.uint8), "starts from float64"),
        (lambda model, u: model.state("v", np.full((4, 5), 300), dtype=np.uint8), "has 300"),
        (lambda model, u: model.state("v", np.ma.masked_less(np.eye(4, 5), 1)), "masked values"),
        (lambda model, u: model.state("v", xarray.DataArray(FIELD, dims=("x", "y"))), "`.transpose` it"),
        (lambda model, u: model.update(model.state("v", 0.0), u), "on=gl.Place.CELLS"),
        (lambda model, u: model.update(model.state("v", FIELD.astype(int)), u), "start it from floats"),
        (lambda model, u: model.update(model.state("v", FIELD.astype("f4")), u), ".to_f32()"),
        (lambda model, u: model.update(u + 1, u), "returned by `model.state`"),
        (lambda model, u: model.points("p", [(1, 2, 3)]), "the shape (n, 2), not (1, 3)"),
        (lambda model, u: model.table("t", [1, 2])[2], "outside the shape (2,)"),
        (lambda model, u: model.repeat_times(2, (u, u), lambda a, b: a), "a value is given in place of a tuple of 2"),
        (lambda model, u: model.repeat_times(2, u, lambda a: None), "no `return`"),
        (lambda model, u: model.repeat_times(2, u, lambda a: a.at(x=1)), "only at its own point"),
        (lambda model, u: model.columns("y", lambda column: column.fold(range(0, 4, 2), 0, min)), "range(a, b)"),
        (lambda model, u: gl.Grid(x=0), "cannot be 0"),
        (lambda model, u: gl.Grid(x=4.0), "must be an integer"),
        (lambda model, u: gl.Grid(x=4, periodic="y"), "no y axis"),
        (lambda model, u: gl.Grid(x=4, spanning={"x": (1, 0)}), "rising span"),
        (lambda model, u: model.set_precision("half"), "`f64` or `f32`"),
    ],
)
def test_a_mistake_names_its_line_and_its_cure(mistake, words):
    model, u = model_of(FIELD)
    with pytest.raises(gl.Error) as caught:
        mistake(model, u)
    assert words in str(caught.value)
    if isinstance(caught.value, gl.ModelError):
        assert (caught.value.filename, caught.value.lineno) == (__file__, mistake.__code__.co_firstlineno)
    # The model is still fit for use.
    model.output("after", model.repeat_times(2, u, lambda v: v + 1).sum())
    assert start(model)["after"] == 60


def test_a_value_that_numpy_would_have_changed_in_place_cannot_be_read_again():
    model, u = model_of(FIELD)
    kept, later, time = u.copy(), u, model.time()
    clock = time
    later *= 2
    later += kept
    clock += 1
    with pytest.raises(gl.ModelError, match=r"overwritten under another name, by `\+=` or the like at .*test_mistakes"):
        u.at(x=1)
    model.update(u, later + clock + time)
    simulation = start(model)
    simulation.run(1)
    assert simulation["u"].min() == 4 and "state  u" in repr(model)


def test_a_mistake_that_only_compiling_finds_points_back_at_its_line():
    model, u = model_of(FIELD)
    model.update(u, u.at(x=1))
    with pytest.raises(gl.ModelError, match=r"(?s)gl\.Edge\.clamp.*model\.update\(u, u\.at\(x=1\)\)"):
        model.compile("reference")


def test_a_nan_names_its_step_its_index_and_its_line_in_any_process():
    model, u = model_of(np.where(np.arange(20).reshape(4, 5) == 7, 2.5, 9.0))
    model.update(u, u - 1 + 0 * np.sqrt(u))
    simulation = start(model)
    with pytest.raises(gl.RequirementError, match=r"(?s)step 4: `u` turns NaN at \[1, 2\].*np\.sqrt") as caught:
        simulation.run(5)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.step, copy.index, str(copy)) == (4, (1, 2), str(caught.value))
    assert (simulation.step, simulation["u"][copy.index]) == (3, -0.5)


def test_a_slip_is_a_warning_at_the_users_call():
    model, u = model_of(FIELD)
    model.update(u, gl.where(model.index("x") == 5, 0, u))
    with pytest.warns(gl.GridlarkWarning) as caught:
        model.compile("reference")
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("keywords", "kind", "words"),
    [
        ({"device": "gpu"}, gl.UsageError, "unknown device `gpu`"),
        ({"device": "cuda:99"}, gl.DeviceError, "cuda|NVIDIA"),
        ({"device": "cpu", "threads": 0}, gl.UsageError, "'threads'"),
        ({"choices": {"unrol": 2}}, gl.UsageError, "unrol"),
        ({"comm": 1}, gl.UsageError, "mpi4py"),
        ({"thread": 1}, TypeError, "'thread'"),
    ],
)
def test_a_bad_placement_is_refused(keywords, kind, words):
    with pytest.raises(kind, match=words):
        model_of(FIELD)[0].compile(**keywords)


def test_a_grid_that_is_too_large_is_a_memory_error():
    model = gl.Model(gl.Grid(x=2**20, y=2**20))
    model.state("u", 0.0, on=gl.Place.CELLS)
    with pytest.raises(MemoryError, match="too large"):
        model.compile("cpu")


def test_a_panic_is_an_exception_and_prints_nothing(capfd):
    model, _ = model_of(FIELD)
    with pytest.raises(gl.InternalError, match="bug in Gridlark"):
        model._builder.index(7)
    assert capfd.readouterr() == ("", "")
