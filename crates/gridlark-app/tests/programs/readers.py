"""Opens the files of `program.rs` in the readers that users have, and compares them with that model's formulas.

Usage: readers.py CHECK FOLDER [CHECK FOLDER ...]
"""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import xarray as xr
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkDataArray
from vtkmodules.vtkIOXML import vtkXMLImageDataReader

DT = 0.25
NODES = {"x": np.linspace(-1, 2.5, 8), "y": np.linspace(4, 6.5, 6), "z": np.linspace(0, 1, 5)}
COORDINATES = {
    **{axis: (nodes[1:] + nodes[:-1]) / 2 for axis, nodes in NODES.items()},
    **{f"{axis}_node": nodes for axis, nodes in NODES.items()},
    "point_3": np.arange(3.0),
}
WEIGHTS = {"x": 1, "y": 10, "z": 100}
UNITS = {"u": "K", "x": "m", "x_node": "m", "y": "km", "y_node": "km", "time": "s"}
VIRIDIS_ENDS = [(68, 1, 84), (253, 231, 37)]


def expected(name, axes, step):
    """A value of the model, with named dimensions, the slowest first."""
    cells, time = list("xyz"[:axes]), DT * step
    dimensions = {"corner": [f"{axis}_node" for axis in cells], "flux": ["x_node", *cells[1:]]}.get(name, cells)

    def along(dimension):
        return xr.DataArray(COORDINATES[dimension], coords={dimension: COORDINATES[dimension]})

    level = sum(WEIGHTS[dimension[0]] * along(dimension) for dimension in reversed(dimensions))
    formulas = {
        "single": lambda: (level + time).astype(np.float32),
        "profile": lambda: along(cells[-1]) + time,
        "count": lambda: (8 * level).astype(np.int64) + 2**60,
        "odd": lambda: (0 * level + along("x") + 0.75) % 1 > 0,
        "gauge": lambda: along("point_3").copy(data=[3.0, 1.0, 2.0]) + time,
        "third": lambda: (level.max() + time) / 3,
        "late": lambda: xr.DataArray(step > 4),
    }
    return formulas.get(name, lambda: level + time)()


def check_netcdf(path, names, axes):
    with xr.open_dataset(path) as dataset:
        assert list(dataset.data_vars) == names
        assert_array_equal(dataset.time, DT * dataset.step)
        for name, variable in dataset.variables.items():
            assert variable.attrs.get("units") == UNITS.get(name), name
        for name in names:
            for found in dataset[name]:
                wanted = expected(name, axes, int(found.step))
                xr.testing.assert_equal(found.drop_vars(["time", "step"]), wanted)
                assert found.dtype == wanted.dtype, name
        return dataset.step.values.tolist()


def check_vtk(index, names, axes):
    steps = []
    for entry in ElementTree.parse(index).iter("DataSet"):
        reader, time = vtkXMLImageDataReader(), float(entry.get("timestep"))
        reader.SetFileName(index.parent / entry.get("file"))
        reader.Update()
        image = reader.GetOutput()
        assert image.GetFieldData().GetArray("TimeValue").GetValue(0) == time
        steps.append(round(time / DT))
        for name in names:
            if array := image.GetCellData().GetArray(name):
                bounds = np.array([image.GetCell(cell).GetBounds() for cell in range(image.GetNumberOfCells())])
                places = bounds.reshape(-1, 3, 2).mean(axis=2)
            else:
                array = image.GetPointData().GetArray(name)
                places = np.array([image.GetPoint(point) for point in range(image.GetNumberOfPoints())])
            # Each value is looked up at the place where VTK says that it lies.
            wanted = expected(name, axes, steps[-1])
            at = {dimension: xr.DataArray(places[:, "xyz".index(dimension[0])]) for dimension in wanted.dims}
            found = vtk_to_numpy(array)
            assert (found.size, found.itemsize) == (wanted.size, wanted.dtype.itemsize), name
            assert_array_equal(found, wanted.sel(at))
            assert array.GetInformation().Get(vtkDataArray.UNITS_LABEL()) == UNITS.get(name), name
    return steps


def check_csv(path, names, axes):
    table = np.genfromtxt(path, delimiter=",", names=True, ndmin=1)
    assert list(table.dtype.names) == ["step", "time", *names]
    assert_array_equal(table["time"], DT * table["step"])
    for name in names:
        assert_array_equal(table[name], [expected(name, axes, step) for step in table["step"]])
    titles = [text.text for text in ElementTree.parse(path.with_suffix(".svg")).iterfind(".//*[@class='title']")]
    assert titles == names
    return table["step"].astype(int).tolist()


def check_npy(folder, name, axes):
    steps = []
    for path in sorted(folder.glob(f"npy/{name}_*.npy")):
        steps.append(int(path.stem.rsplit("_", 1)[1]))
        assert_array_equal(np.load(path), expected(name, axes, steps[-1]).values, strict=True)
    return steps


def series(folder):
    """Every snapshot of every array is right, and none is missing but the one that a dying run was writing."""
    record = json.loads((folder / "run.json").read_text())
    leg, checks = record["legs"][-1], {".nc": check_netcdf, ".pvd": check_vtk, ".csv": check_csv}
    axes, scalars = int(leg["settings"]["axes"]), record["series"]["diagnostics.csv"]
    found = {file: checks[Path(file).suffix](folder / file, names, axes) for file, names in record["series"].items()}
    fields = [name for name in leg["outputs"]["save"] or ["u"] if name not in scalars]
    if "npy" in leg["outputs"]["format"]:
        found |= {name: check_npy(folder, name, axes) for name in fields}
    if "vtk" in leg["outputs"]["format"]:
        held = [name for file, names in record["series"].items() if file.endswith(".pvd") for name in names]
        assert sorted(held) == sorted(set(fields) - {"gauge"})

    steps = found.pop("diagnostics.csv")
    assert len(steps) > 2 and found
    for own in found.values():
        assert own == steps or (leg["outcome"] != "finished" and own == steps[:-1]), found


def plot_of(picture):
    """The colours within the frame of a map, whose palette entries come before the greys. The bar lies further right."""
    is_tinted, colours = np.asarray(picture) < 239, np.asarray(picture.convert("RGB")).astype(int)
    rows = np.flatnonzero(is_tinted.any(axis=1))
    columns = np.flatnonzero(is_tinted[rows[0]])
    return colours[rows[0] : rows[-1] + 1, columns[0] : columns[np.flatnonzero(np.diff(columns) > 1)[0]] + 1]


def pictures(folder):
    """`u` rises to the right and upwards, and `swing` grows on either side of the middle column."""
    assert (folder / "u.png").read_bytes() == (folder / "png/u_00000007.png").read_bytes()
    plot = plot_of(Image.open(folder / "u.png"))
    assert abs(plot.shape[1] / plot.shape[0] - 3.5 / 2.5) < 0.01
    palette = np.reshape(Image.open(folder / "u.png").getpalette(), (-1, 3))[:239]
    assert_array_equal(palette[[0, -1]], VIRIDIS_ENDS)
    centres = [((np.arange(cells) + 0.5) * pixels / cells).astype(int) for cells, pixels in zip((5, 7), plot.shape)]
    shades = np.rint((expected("u", 2, 7).values - 30) / 50 * 238).astype(int)
    assert_array_equal(plot[::-1][np.ix_(*centres)], palette[shades])

    left, middle, right = plot_of(Image.open(folder / "swing.png"))[0, centres[1][[0, 3, 6]]]
    assert left.argmax() == 2 and middle.min() > 230 and right.argmax() == 0

    # On one scale the colours deepen, and the labels of the bar stay as they are.
    with Image.open(folder / "swing.gif") as animation:
        first = plot_of(animation).shape
        frames = [np.asarray(frame.convert("RGB")).astype(int) for frame in ImageSequence.Iterator(animation)]
    brightness = [frame[:, : first[1]].sum() for frame in frames]
    assert len(frames) == 3 and brightness[0] > brightness[1] > brightness[2]
    for frame in frames[1:]:
        assert_array_equal(frame[:, -100:], frames[0][:, -100:])

    # `profile` rises, so the middle of its curve's ink is higher on the right.
    ink = np.asarray(Image.open(folder / "profile.png").convert("L")) < 20
    heights = [np.flatnonzero(ink[200:-200, int(share * ink.shape[1])]).mean() for share in (0.45, 0.6)]
    assert heights[0] > heights[1]


def frames(folder):
    """The animation of a run that died has every frame but its last."""
    rows = len((folder / "diagnostics.csv").read_text().splitlines()) - 1
    with Image.open(folder / "u.gif") as animation:
        assert len([frame.convert("RGB") for frame in ImageSequence.Iterator(animation)]) == rows - 1 > 1


def names(folder):
    """The files of `names.rs` have its names, or their plain forms, and its unit and title."""
    given, record = (json.loads(path.read_text()) for path in (folder.parent / "given.json", folder / "run.json"))
    title, unit, fields, scalars = (given[key] for key in ("title", "unit", "fields", "scalars"))
    assert (record["legs"][1]["model"], record["legs"][1]["settings"]) == (title, {unit: title})

    with xr.open_dataset(folder / "fields.nc") as dataset:
        assert (dataset.title, dataset.x.units, dataset.step.values.tolist()) == (title, unit, [0, 1, 2])
        plain = list(dataset.data_vars)
        assert [(float(dataset[name].mean()), dataset[name].units) for name in plain] == [
            (number, unit) for each in (fields, scalars) for number in range(len(each))
        ]
    for number, name in enumerate(plain[: len(fields)]):
        assert_array_equal(np.load(folder / f"npy/{name}_00000002.npy"), np.full((2, 3), number))

    files = [entry.get("file") for entry in ElementTree.parse(folder / "fields.pvd").iter("DataSet")]
    reader = vtkXMLImageDataReader()
    reader.SetFileName(folder / files[2])
    reader.Update()
    for number, name in enumerate(fields):
        array = reader.GetOutput().GetCellData().GetArray(name)
        assert_array_equal(vtk_to_numpy(array), [number] * 6)
        assert array.GetInformation().Get(vtkDataArray.UNITS_LABEL()) == unit

    titles = [text.text for text in ElementTree.parse(folder / "diagnostics.svg").iterfind(".//*[@class='title']")]
    assert titles == [f"{name} ({unit})".replace("\a", "\ufffd") for name in scalars]


if __name__ == "__main__":
    for check, folder in zip(sys.argv[1::2], sys.argv[2::2]):
        {"series": series, "pictures": pictures, "frames": frames, "names": names}[check](Path(folder))
