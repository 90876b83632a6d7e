"""Arrays go in and out whole, in their own dtype, and views are safe."""

import gc

import numpy as np
import pytest
import xarray
from conftest import need
from helpers import assert_same, diffused, diffusion, model_of, start

import gridlark as gl

DTYPES = [np.float64, np.float32, np.int64, np.int32, np.uint16, np.uint8, np.bool_]
SHAPE = (5, 7, 37)
USABLE = {it["name"] for it in gl.devices()["devices"] if it["usable"]}


def drawn(dtype, shape=SHAPE, seed=0):
    return (np.random.default_rng(seed).integers(0, 2 if dtype is np.bool_ else 250, shape)).astype(dtype)


def on_gpu():
    if "cuda:0" not in USABLE:
        pytest.skip("for want of a GPU")
    return start(diffusion(), "cuda")


@pytest.fixture(scope="module", params=["reference", "cpu", "cpu,cpu", "opencl", "cuda"])
def every_dtype(request):
    if request.param == "cuda":
        on_gpu()
    need("OpenCL", request.param != "opencl" or "opencl:0" in USABLE)
    model = gl.Model(gl.Grid(z=5, y=7, x=37))
    for dtype in DTYPES:
        model.state(dtype.__name__, drawn(dtype))
    model.state("profile", np.arange(7.0), on=gl.Place.cells_along("y"))
    return start(model, request.param)


@pytest.mark.parametrize("dtype", DTYPES)
def test_any_strides_are_written_and_any_box_is_read(every_dtype, dtype):
    simulation, name = every_dtype, dtype.__name__
    assert_same(simulation[name], drawn(dtype))
    wide = drawn(dtype, (11, 15, 80), 1)
    frozen = np.broadcast_to(wide[0, 0, :37], SHAPE)
    for array in (np.asfortranarray(wide[:5, :7, :37]), wide[:10:2, :14:2, :74:2], frozen, wide[9:4:-1, 1:8, 3:40]):
        simulation[name] = array
        assert_same(simulation[name], array)
    expected = array.copy()
    for box in (np.s_[1:3, 2:, 3:-5], np.s_[-1], np.s_[..., 4], np.s_[2, 3, 5:6], np.s_[3:3]):
        expected[box] = simulation[name, box] = drawn(dtype, expected[box].shape, 2)
    expected[:, 1] = simulation[name, :, 1] = True
    for box in (np.s_[...], np.s_[::2, ::-1, 30:2:-3], np.s_[1, :, 2], np.s_[4:2], np.s_[..., -1]):
        assert_same(simulation[name, box], expected[box])
    assert simulation[name, 1, 2, 3] == expected[1, 2, 3]


def test_a_state_without_x_is_written_and_nans_have_one_form(every_dtype):
    every_dtype["profile", 2:5] = [1, -np.nan, 3]
    assert every_dtype["profile"].tobytes() == np.array([0, 1, 1, np.nan, 3, 5, 6]).tobytes()


def test_a_large_array_travels_in_pieces():
    array = np.random.default_rng(0).random((700, 1003), np.float32)
    simulation = start(model_of(array)[0], "auto")
    simulation["u"] = array[::-1]
    assert_same(simulation["u"], array[::-1])


@pytest.mark.parametrize(
    ("key", "values", "kind", "words"),
    [
        ("u", np.zeros((5, 4), "f4"), ValueError, r"has the shape \(4, 5\), but the array has \(5, 4\).*\.T"),
        ("u", np.zeros(20, "f4"), ValueError, r"\(4, 5\), but the array has \(20,\)"),
        ("u", np.zeros(5, "f4"), ValueError, r"\(4, 5\), but the array has \(5,\)"),
        ("u", np.zeros((4, 5)), TypeError, r"holds float32, and the float64 of shape \(4, 5\).*astype\(np.float32\)"),
        ("u", 1e300, TypeError, "does not fit"),
        ("u", np.full((4, 5), 2**24 + 1), TypeError, "16777217"),
        ("u", xarray.DataArray(np.zeros((4, 5), "f4"), dims=("x", "y")), ValueError, "transpose"),
        (("u", slice(None, None, 2)), 0, ValueError, "no step"),
        (("u", 4), 0, ValueError, "no index 4"),
        (("u", 0, 0, 0), 0, ValueError, "at most"),
        (("u", True), 0, ValueError, "at most"),
        ("bytes", np.full((4, 5), -1), TypeError, "has -1"),
        ("bytes", 0.5, TypeError, "rounded"),
        ("count", 0.5, TypeError, "must start from one"),
        ("count", [1], ValueError, r"shape \(\)"),
        ("total", 1.0, ValueError, "is an output"),
        ("v", 1.0, KeyError, "it has `step`, `time`, `u`"),
    ],
)
def test_what_does_not_fit_is_refused_and_changes_nothing(key, values, kind, words):
    model, u = model_of(np.ones((4, 5), "f4"))
    model.state("bytes", np.ones((4, 5), "u1"))
    model.parameter("count", 3)
    model.output("total", u.sum())
    simulation = start(model)
    digest = simulation.digest()
    with pytest.raises(kind, match=words) as caught:
        simulation[key] = values
    assert isinstance(caught.value, gl.Error) and simulation.digest() == digest


def test_a_written_nan_is_a_mask_and_an_array_is_the_readers_own():
    model, u = model_of(np.ones((4, 5)))
    model.update(u, 2 * u)
    simulation = start(model, "cpu")
    simulation["u", 1] = np.nan
    simulation["u"][0] = 7
    simulation.run(3)
    assert np.isnan(simulation["u"]).sum() == 5 and np.nansum(simulation["u"]) == 120


def test_xarray_has_the_coordinates_and_units_of_the_netcdf_file():
    model = gl.Model(gl.Grid(x=5, y=4, spanning={"x": (0, 1)}))
    depth = model.state("depth", lambda x, y: x + y, unit="m")
    model.output("slope", depth.edges(0).difference("x"))
    model.set_unit("x", "km")
    with gl.Run(model, "reference", steps=2, save=["depth", "slope"], format="netcdf") as run:
        run.advance()
    ours, saved = run.simulation.to_xarray(), xarray.load_dataset("gridlark-out/fields.nc")
    for name in ("depth", "slope", "x", "x_node", "y"):
        assert_same(ours[name].values, saved[name].values.reshape(ours[name].shape))
        assert (ours[name].dims, ours[name].attrs.get("units")) == (
            saved[name].dims[-ours[name].ndim :],
            saved[name].attrs.get("units"),
        )
    assert (ours.step, ours.depth.units) == (2, "m")


@pytest.mark.parametrize("borrow", [np.from_dlpack, np.asarray])
def test_a_view_is_the_state_itself_and_holds_it_still(borrow):
    simulation = start(diffusion(), "cpu")
    simulation.run(3)
    array = borrow(simulation.view("u"))[::-1]
    assert_same(array[::-1], simulation["u"])
    if array.flags.writeable:
        for value in (1.0, 2.0):
            array[:] = value
            assert simulation["total"] == value * array.size
        array[0, 0] = 9
    with pytest.raises(gl.UsageError, match="`del` the view"):
        simulation.run(1)
    expected = diffused(array[::-1], 5)
    cycle = [array]
    cycle.append(cycle)
    del array, cycle
    simulation.run(5)
    assert_same(simulation["u"], expected)


def test_a_state_can_be_written_from_its_own_view():
    simulation = start(diffusion(), "cpu")
    array, expected = np.from_dlpack(simulation.view("u")), simulation["u"][::-1].copy()
    simulation["u"] = array[::-1]
    simulation["u", 1:], expected[1:] = array[:-1], expected[:-1].copy()
    assert_same(simulation["u"], expected)


def test_a_view_outlives_its_simulation():
    simulation = start(diffusion(), "cpu")
    array, expected = np.from_dlpack(simulation.view("u")), simulation["u"]
    del simulation
    gc.collect()
    start(diffusion(), "cpu").run(9)
    assert_same(array, expected)


def test_a_write_through_a_view_wakes_sleeping_tiles():
    model, u = model_of(np.zeros((256, 256), np.uint8), periodic=True)
    model.update(u, u | u.at(x=-1))
    simulation = start(model, "cpu", choices={"sleep": True})
    simulation.run(20)
    assert simulation.awake_share() < 1
    np.asarray(simulation.view("u"))[100, 100] = 1
    simulation.run(10)
    assert simulation["u"].sum() == 11


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_has_a_view_where_memory_has_addresses(every_dtype, dtype):
    name = dtype.__name__
    if every_dtype.device.startswith(("reference", "opencl")) or " and " in every_dtype.device:
        with pytest.raises(gl.UsageError, match="one `cpu` or `cuda` device"):
            every_dtype.view(name)
    elif every_dtype.device.startswith("cpu"):
        view = every_dtype.view(name)
        assert_same(np.from_dlpack(view), every_dtype[name])
        assert_same(view.crop(np.from_dlpack(view.flat)), every_dtype[name])
    else:
        assert_same(pytest.importorskip("cupy").from_dlpack(every_dtype.view(name)).get(), every_dtype[name])


def test_jax_reads_the_memory_itself():
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    simulation = start(diffusion(), "cuda" if jax.default_backend() == "gpu" else "cpu")
    view, expected = simulation.view("u"), simulation["u"]
    flat, crop, copy = jax.numpy.from_dlpack(view.flat), view.crop, view.to_jax()
    assert flat.unsafe_buffer_pointer() == view._core.address
    assert_same(np.asarray(jax.jit(lambda flat: 2 * crop(flat))(flat)), 2 * expected)
    del view, flat
    simulation.run(1)
    simulation["u"] = copy
    assert_same(simulation["u"], expected)


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_work_that_is_queued_on_another_stream_comes_before_the_next_step(library):
    simulation, xp = on_gpu(), pytest.importorskip(library)
    first, stream = simulation["u"], xp.cuda.Stream(**({"non_blocking": True} if library == "cupy" else {}))
    with xp.cuda.stream(stream) if library == "torch" else stream:
        for _ in range(3):
            array = xp.from_dlpack(simulation.view("u"))
            slow = xp.ones((6000, 6000), dtype=array.dtype, **({"device": "cuda"} if library == "torch" else {}))
            array += (slow @ slow @ slow)[0, 0] / 36e6
            del array
            simulation.run(2)
            first = diffused(first + 1, 2)
    assert_same(simulation["u"], first)
    simulation["u"] = 2 * xp.asarray(simulation.view("u"))
    assert_same(simulation["u"], 2 * first)
