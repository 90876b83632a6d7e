"""Has GDAL write rasters in many forms, and compare our copies with them. Usage: peer_rasters.py make|check"""

import logging
import os
import shutil
import sys
from logging.handlers import BufferingHandler
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine
from rasterio.control import GroundControlPoint

VALUES = np.random.default_rng(1).uniform(1, 120, (37, 53))
NORTH_UP = Affine(10, 0, 600_000.25, 0, -10, 5_100_000.5)
MASK = np.where(VALUES < 30, 0, 255).astype("uint8")
TILED = {"tiled": True, "blockxsize": 16, "blockysize": 32}
SYSTEMS = {
    "utm": {},
    "feet": {"crs": "EPSG:2263"},
    "gauss_boaga": {"crs": "EPSG:3003"},
    "northing_first": {"crs": "EPSG:31287"},
    "custom": {"crs": "+proj=laea +lat_0=45 +lon_0=11 +ellps=GRS80"},
    "degrees": {"crs": "EPSG:4326", "transform": Affine(1 / 1200, 0, 12.3, 0, -1 / 1200, 46.2)},
    "vertical": {"crs": "EPSG:25832+5783"},
    "heights_in_feet": {"crs": "EPSG:26910+6360"},
    "compound": {"crs": "EPSG:8789"},
}


def masked(file):
    file.write_mask(MASK)


def scaled(file):
    file.scales, file.offsets, file.units = [0.1], [7], ["ft"]


def transparent(file):
    file.write(MASK.astype(file.dtypes[0]), 2)


FORMS = {
    **{kind: {"dtype": kind} for kind in ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]},
    "half": {"nbits": 16},
    "four_bits": {"dtype": "uint8", "nbits": 4, "nodata": 0, "values": VALUES % 16, **TILED},
    "lzw": {"compress": "lzw", "predictor": 2, "dtype": "int16", "endianness": "big", "blockysize": 5},
    "deflate": {"compress": "deflate", "predictor": 3, "dtype": "float64", "endianness": "big", **TILED},
    "zstd": {"compress": "zstd", "predictor": 3, **TILED},
    "packbits": {"compress": "packbits", "nodata": None},
    "big": {"bigtiff": "yes", "endianness": "big", "nodata": np.nan},
    "cog": {"driver": "COG", "blocksize": 16, "nodata": -3.4e38},
    "sparse": {"sparse_ok": True, **TILED},
    "white_is_zero": {"photometric": "miniswhite", "dtype": "uint8"},
    "palette": {"dtype": "uint8", "then": lambda file: file.write_colormap(1, {1: (9, 8, 7)})},
    "point": {"then": lambda file: file.update_tags(AREA_OR_POINT="Point")},
    "scaled": {"dtype": "int16", "then": scaled},
    "scaled_heights": {"dtype": "int16", "crs": "EPSG:25832+5783", "then": scaled},
    "near_marker": {"nodata": -9999, "values": np.where(MASK, VALUES, -9999.002)},
    "listed_marker": {"nodata": None, "then": lambda file: file.update_tags(NODATA_VALUES="0")},
    "masked": {"nodata": None, "then": masked},
    "masked_big": {"nodata": None, "then": masked, "bigtiff": "yes", "endianness": "big", **TILED},
    "masked_cog": {"nodata": None, "then": masked, "driver": "COG", "blocksize": 16},
    "masked_south_up": {"nodata": None, "then": masked, "transform": NORTH_UP * Affine.scale(1, -1)},
    "alpha": {"nodata": None, "then": transparent, "count": 2, "alpha": "yes", "dtype": "uint8"},
    "alpha_planes": {
        "nodata": None,
        "then": transparent,
        "count": 2,
        "alpha": "yes",
        "dtype": "uint16",
        "interleave": "band",
    },
    "all_auxiliary": {"profile": "baseline", "then": scaled, "crs": "EPSG:2263", "nodata": -3.4e38},
    "south_up": {"transform": NORTH_UP * Affine.scale(1, -1)},
    "oblong": {"transform": NORTH_UP * Affine.scale(1, 2.5)},
    "world_file": {"profile": "baseline", "tfw": "yes", "crs": None, "nodata": None},
}
# An ASCII grid cannot have these whole without a library of projections.
LOST_IN_ASCII = {
    "custom.tif",
    "vertical.tif",
    "heights_in_feet.tif",
    "compound.tif",
    "scaled_heights.tif",
    "bigtiff_cog_float32.tif",
}
# Their cells with no data are NaN in our copies.
WITH_NO_MARKER = {f"{name}.tif" for name in FORMS if name.startswith(("masked", "alpha"))} | {
    "msk.tif",
    "msk.asc",
    "gaps.xyz",
}


def write(path, values=VALUES, then=None, **options):
    usual = {"dtype": "float32", "count": 1, "crs": "EPSG:32632", "transform": NORTH_UP, "nodata": 127}
    with rasterio.open(path, "w", width=53, height=37, **(usual | options)) as file:
        if then:
            then(file)
        values = values.copy()
        values[:32, :17] = file.nodata or 0
        file.write(values.astype(file.dtypes[0]), 1)


def auxiliary(path, dataset="", band=""):
    Path(f"{path}.aux.xml").write_text(
        f'<PAMDataset>{dataset}<PAMRasterBand band="1">{band}</PAMRasterBand></PAMDataset>'
    )


def make_side_files():
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        for ending in ["tif", "asc"]:
            write(f"in/msk.{ending}", nodata=None, then=masked)
    write("in/scaled.asc", then=scaled)
    place = "<SRS>EPSG:3857</SRS><GeoTransform>1, 2, 0, 3, 0, -2</GeoTransform>"
    for ending in ["tif", "asc"]:
        write(f"in/overruled.{ending}", dtype="int16", then=scaled)
        auxiliary(
            f"in/overruled.{ending}", place, "<NoDataValue>50</NoDataValue><Scale>3</Scale><UnitType>cm</UnitType>"
        )
    write("in/exact_marker.tif", dtype="int16")
    auxiliary("in/exact_marker.tif", band='<NoDataValue le_hex_equiv="0000000000000040">5</NoDataValue>')
    write("in/arcgis.tif")
    system = f"<SpatialReference><WKT>{rasterio.CRS.from_epsg(3003).to_wkt()}</WKT></SpatialReference>"
    auxiliary(
        "in/arcgis.tif", f'<Metadata domain="xml:ESRI" format="xml"><GeodataXform>{system}</GeodataXform></Metadata>'
    )
    for ending in ["tifw", "wld"]:
        write(f"in/{ending}.tif", **FORMS["world_file"])
        Path(f"in/{ending}.tfw").rename(f"in/{ending}.{ending}")
        Path(f"in/{ending}.tif.aux.xml").unlink(missing_ok=True)


def make_points():
    for name, form, options in [
        ("spaces", "int16", {}),
        ("commas", "int16", {"column_separator": ",", "add_header_line": "yes"}),
        ("south_up", "south_up", {"column_separator": ";"}),
        ("fractions", "degrees", {}),
    ]:
        rasterio.shutil.copy(f"in/{form}.tif", f"in/{name}.xyz", driver="XYZ", **options)
    lines = Path("in/spaces.xyz").read_text().splitlines(keepends=True)
    Path("in/gaps.xyz").write_text("".join(line for line in lines if not line.endswith(" 127\n")))


def make():
    for name, options in (FORMS | SYSTEMS).items():
        write(f"in/{name}.tif", **options)
    for name, options in SYSTEMS.items():
        write(f"in/{name}.asc", **options)
    make_side_files()
    make_points()
    Path("in/centre.asc").write_text("ncols 2\nnrows 1\nxllcenter 5\nyllcenter 7\ncellsize 3\n1.5 2\n")
    if data := os.environ.get("GRIDLARK_REFERENCE_DATA"):
        for path in Path(data, "rasters").rglob("*.[taA][isS][fcC]"):
            shutil.copy(path, "in")
    write("bad/rotated.tif", transform=NORTH_UP * Affine.rotation(1))
    write("bad/bands.tif", count=2)
    write("bad/control_points.tif", transform=None, gcps=[GroundControlPoint(i, i * i, i, -i) for i in range(3)])
    write("bad/complex.tif", dtype="complex64")
    write("bad/lzma.tif", compress="lzma")
    write("bad/lerc.tif", compress="lerc")
    write("bad/auxiliary_points.tif")
    auxiliary("bad/auxiliary_points.tif", '<GCPList><GCP Pixel="0" Line="0" X="1" Y="2"/></GCPList>')
    Path("bad/cut.tif").write_bytes(Path("in/cog.tif").read_bytes()[:-100])


def read(path):
    """The values with north at the top and NaN for NODATA, the edges, the marker, the system and the unit."""
    with rasterio.Env(AAIGRID_DATATYPE="Float64"), rasterio.open(path) as file:
        values = file.read(1, masked=True).astype(float).filled(np.nan) * file.scales[0] + file.offsets[0]
        west, first, east, last = file.bounds
        marker = (
            None
            if file.nodata is None
            else repr(float(np.array(file.nodata, file.dtypes[0])) * file.scales[0] + file.offsets[0])
        )
        return (
            values[:: 1 if first < last else -1],
            [west, east, *sorted([first, last])],
            marker,
            file.crs,
            file.units[0],
        )


def check():
    inputs = [path for path in Path("in").iterdir() if path.suffix.lower() in (".tif", ".asc", ".xyz")]
    assert len(inputs) > len(FORMS)
    complaints = BufferingHandler(capacity=100)
    logging.getLogger("rasterio").addHandler(complaints)
    for path in inputs:
        values, edges, marker, system, unit = read(path)
        for ending in ["tif", "asc"] + ["int.tif"] * (path.name == "int16.tif"):
            copy = f"out/{path.name}.{ending}"
            complaints.buffer.clear()
            our_values, our_edges, our_marker, our_system, our_unit = read(copy)
            assert not complaints.buffer, (copy, complaints.buffer[0].getMessage())
            # GDAL reads a list of points as singles, and finds its cell size in another way.
            is_list = path.suffix == ".xyz"
            assert_array_equal(our_values.astype("float32") if is_list else our_values, values, err_msg=copy)
            assert_allclose(our_edges, edges, rtol=1e-12 if is_list else 1e-14, atol=1e-12, err_msg=copy)
            if path.name != "listed_marker.tif":
                assert our_marker == ("nan" if path.name in WITH_NO_MARKER else marker), (copy, our_marker, marker)
            # GDAL takes the unit from a vertical system only in a GeoTIFF, and we leave metres unsaid in an ASCII grid.
            of_system = "US survey foot" if path.stem in ("heights_in_feet", "compound") else "metre"
            assert (our_unit or "metre") == (unit or of_system), (copy, our_unit, unit)
            is_lost = ending == "asc" and path.name in LOST_IN_ASCII
            assert Path(copy + ".warning").exists() == is_lost, copy
            if ending == "asc" and path.name == "northing_first.tif":
                # The order of the axes, which no raster heeds, is not in a .prj file.
                assert our_system.to_proj4() == system.to_proj4() and "31287" in our_system.to_wkt()
            else:
                assert is_lost or our_system == system, (copy, our_system, system)
    with rasterio.open("out/int16.tif.int.tif") as file:
        assert file.dtypes == ("int32",)


{"make": make, "check": check}[sys.argv[1]]()
