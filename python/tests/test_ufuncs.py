"""NumPy's functions mean for values what they mean for arrays."""

import itertools
import re

import numpy as np
import pytest
from conftest import ROOT
from helpers import assert_same, computed, model_of, start

import gridlark as gl
from _gridlark import core
from gridlark._value import UFUNCS

SPECIAL = [0.0, 1e-30, 0.1, 0.3, 0.49999997, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 8.0, 27.0, 80.0, 1e5, np.inf]
INTEGERS = [0, 1, 2, 3, 7, 8, 63, 64, 65, 1000, 2**40, -1, -2, -7, -8, -(2**40)]
# The units in the last place by which a result may differ from NumPy's. All others must be equal.
APPROXIMATE = dict.fromkeys(
    [
        "exp",
        "expm1",
        "exp2",
        "log",
        "log2",
        "log10",
        "log1p",
        "logaddexp",
        "power",
        "float_power",
        "sin",
        "cos",
        "tan",
        "tanh",
        "sinh",
        "cosh",
        "arcsin",
        "arccos",
        "arctan",
        "arctan2",
        "arcsinh",
        "arccosh",
        "arctanh",
        "cbrt",
        "hypot",
        "deg2rad",
        "radians",
        "rad2deg",
        "degrees",
    ],
    6,
)
# NumPy does not say which of two zeros is the greater.
UNSIGNED = {"maximum", "minimum", "fmax", "fmin"}


def samples(dtype):
    if dtype is bool:
        return np.array([False, True])
    if dtype is np.int64:
        return np.array(INTEGERS)
    drawn = np.random.default_rng(1).normal(size=60) * np.repeat([0.3, 1, 20], 20)
    return np.array([*SPECIAL, *np.negative(SPECIAL), np.nan, *drawn], dtype)


def check(name, found, expected, operands):
    if name in ("remainder", "fmod", "divmod") and expected.dtype.kind == "f":
        # The manual promises a NaN there.
        is_huge = abs(operands[0] / operands[1]) >= 1 / np.finfo(expected.dtype).eps
        found = np.where(is_huge & np.isnan(found), expected, found)
    if expected.dtype.kind != "f":
        return np.testing.assert_array_equal(found, expected, err_msg=name)
    units = APPROXIMATE.get(name, 0)
    if name in ("floor_divide", "divmod"):
        units = abs(expected) >= 0.25 / np.finfo(expected.dtype).eps
    is_near = abs(found - expected) <= units * np.spacing(np.maximum(abs(expected), name == "logaddexp"))
    has_sign = (np.signbit(found) == np.signbit(expected)) | (name in UNSIGNED)
    is_wrong = ~((is_near | (found == expected)) & has_sign | np.isnan(found) & np.isnan(expected))
    assert not is_wrong.any(), (name, [it[is_wrong][:3] for it in (*operands, found, expected)])


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, bool])
def test_every_ufunc_agrees_with_numpy(dtype):
    a, b = (it.reshape(-1) for it in np.meshgrid(samples(dtype), samples(dtype)))
    model, u = model_of(a)
    operands, expected = (u, model.state("v", b)), {}
    for ufunc in UFUNCS:
        is_refused = dtype in (np.int64, bool) and ufunc in (np.power, np.reciprocal)
        # Gridlark has no floats of 16 bits, and takes no sine of a huge angle.
        arrays = [it.astype(int) if dtype is bool and ufunc.types[0][0] in "be" else it for it in (a, b)[: ufunc.nin]]
        try:
            with np.errstate(all="ignore"):
                results = None if is_refused else ufunc(*arrays)
        except TypeError:
            results = None
        if results is None or dtype is bool and ufunc in (np.subtract, np.negative):
            if not (dtype is bool and ufunc in (np.positive, np.sign)):
                with pytest.raises(gl.ModelError):
                    ufunc(*operands[: ufunc.nin])
            continue
        values = ufunc(*operands[: ufunc.nin])
        for part, (value, result) in enumerate(zip(values, results) if ufunc.nout > 1 else [(values, results)]):
            model.output(f"{ufunc.__name__} {part}", value)
            expected[f"{ufunc.__name__} {part}"] = result
    simulation = start(model)
    for name, result in expected.items():
        found = simulation[name]
        assert dtype is bool or found.dtype == result.dtype, name
        with np.errstate(all="ignore"):
            check(name.split()[0], found, result, (a, b))


@pytest.mark.parametrize("number", [0, 1, 2, 3, 5, 8, 64, -1, -3, 0.5, 2.0, -2.5, np.nan, True])
def test_a_number_on_either_side_agrees_with_numpy(number):
    for array in (samples(np.float64), samples(np.int64)):
        (model, u), expected = model_of(array), {}
        for ufunc, side in itertools.product([it for it in UFUNCS if (it.nin, it.nout) == (2, 1)], (1, -1)):
            try:
                value = ufunc(*(u, number)[::side])
            except gl.ModelError:
                assert (
                    ufunc is np.power
                    or "f" in np.result_type(array, number).kind
                    and "shift" in ufunc.__name__
                    or "bitwise" in ufunc.__name__
                )
                continue
            if ufunc is np.power and value.dtype.kind == "i" and side == -1:
                # NumPy refuses the negative exponents among the samples.
                continue
            model.output(f"{ufunc.__name__} {side}", value)
            operands = np.broadcast_arrays(array, number)[::side]
            with np.errstate(all="ignore"):
                expected[f"{ufunc.__name__} {side}"] = ufunc(*(array, number)[::side]), operands
        simulation = start(model)
        for name, (result, operands) in expected.items():
            # The zero that `sum` starts from is dropped, and with it the sum's change of -0 to 0.
            found = simulation[name] + 0 if name == "add -1" else simulation[name]
            if name == "power 1" and number == 0.5:
                result = np.sqrt(np.where(array < 0, np.nan, array))
            assert found.dtype == result.dtype, name
            with np.errstate(all="ignore"):
                check(name.split()[0], found, result, operands)


FIELD = np.random.default_rng(2).integers(-40, 40, (3, 4, 5)) / 8


@pytest.mark.parametrize(
    "function",
    [
        lambda u: np.where(u > 0, u, 0),
        lambda u: np.where(u, 1, -1),
        lambda u: np.select([u < -1, u < 1], [u, 2], 7),
        lambda u: np.clip(u, -1, 2) + u.clip(max=0.5),
        lambda u: np.round(u) + np.round(u, 1) + np.round(100 * u, -1),
        lambda u: np.roll(u, 1, axis=0) - np.roll(u, (2, -1), axis=(1, -1)),
        lambda u: u - np.mean(u * 60, axis=1, keepdims=True),
        lambda u: np.sum(u, axis=(0, 2)),
        lambda u: np.max(u, axis=-1) + np.min(u),
        lambda u: np.prod(u, axis=0),
        lambda u: np.var(u * 8 // 1 * 4, axis=1) + np.std(np.floor(u), axis=1),
        lambda u: np.any(u > 4, axis=0) ^ np.all(u > -4, axis=0),
        lambda u: np.count_nonzero(u > 0, axis=(0, 1)) + (u > 1).sum(),
        lambda u: np.zeros_like(u) + np.ones_like(u, dtype=int) + np.full_like(u, 2.5),
        lambda u: (u > 0) * u + ((u > 1) + (u < 2)) + sum([u > 0, u > 1]),
        lambda u: (100 * u).astype(int).astype(np.uint8).astype(int) + (100 * u).astype(int).astype(np.int8),
        lambda u: u.astype(np.float32) / 3,
        lambda u: (u > 1).astype(np.float32) + np.full_like(u.astype(np.float32), True),
        lambda u: u.astype(np.float32) / u.astype(int).clip(3, 3).astype(float),
        lambda u: np.var(u * 8 // 1 * 4, axis=1, ddof=1) + divmod(7, 9 + u)[1].max(),
        lambda u: np.isin(u, [0.125, 1, -3]) ^ np.isin(u.astype(int), (2,), invert=True),
        lambda u: u.astype(np.float32) / 3 + u,
        lambda u: (-1) ** abs(u).astype(int) + u.astype(int) ** 3,
    ],
)
def test_other_functions_agree_with_numpy(function):
    model, u = model_of(FIELD, periodic=True)
    assert_same(computed(model, function(u)), function(FIELD))


@pytest.mark.parametrize("periodic", [False, "x"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_gradients_and_running_sums_agree_with_numpy(periodic, dtype):
    def formula(u):
        return [*np.gradient(u, 0.1, 0.2, 0.3), np.gradient(u * u, axis=-1), np.cumsum(u * 1, 1), np.cumsum(u > 0, 0)]

    array = (FIELD * 3.3).astype(dtype)
    model, u = model_of(array, periodic=periodic)
    for number, value in enumerate(formula(u)):
        model.output(f"f{number}", value)
    simulation = start(model)
    for number, expected in enumerate(formula(array)):
        assert_same(simulation[f"f{number}"], expected)


@pytest.mark.parametrize("function", [np.floor, np.positive, np.round, lambda n: n**1, lambda n: np.roll(n, 0, 0)])
def test_changing_a_result_in_place_leaves_its_operand_usable(function):
    model, n = model_of(np.arange(4), periodic=True)
    result = function(n)
    result += 1
    assert computed(model, n + result).tolist() == [1, 3, 5, 7]


def test_a_cpu_gives_the_bits_of_the_interpreter():
    model, u = model_of(samples(np.float64))
    model.output("all", sum(np.fmax(it(u), -9) for it in (np.arctan, np.rint, np.sinh, np.log1p)) + u % 0.3)
    assert_same(*(start(model, device)["all"] for device in ("cpu", "reference")))


def test_every_operation_of_rust_has_a_binding():
    sources = ROOT / "crates/gridlark/src"
    methods = (sources / "lang/methods.rs").read_text() + (sources / "lang/operators.rs").read_text()
    operators = {*re.findall(r"(?:Unary|Binary|Elementary)::(\w+)", methods), *re.findall(r"= (\w+);", methods)}
    assert operators - {"$operator", "Self"} <= {*core.Builder.operators(), *core.Builder.reductions()}

    builder = "".join(path.read_text() for path in (sources / "build").rglob("*.rs"))
    calls = {
        name
        for block in re.findall(r"^impl Builder \{.*?^\}", builder, re.DOTALL | re.MULTILINE)
        for name in re.findall(r"pub fn (\w+)", block)
    }
    # Those that are left are for Rust's closures and arrays, or have another name.
    assert calls - set(dir(core.Builder)) == {
        "along",
        "dimensions_of",
        "location_of",
        "new",
        "precision_of",
        "refuse",
        "require_rank",
        "state_from_fn",
        "type_of",
    }

    package = "".join(path.read_text() for path in (ROOT / "python/gridlark").glob("*.py"))
    unused = [name for name in dir(core.Builder) if name[0] != "_" and not re.search(rf"uilder\.{name}\b", package)]
    assert (
        unused + [name for name in core.Builder.operators() + core.Builder.reductions() if f'"{name}"' not in package]
        == []
    )
