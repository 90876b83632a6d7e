"""GDAL's side of a test: `convert` saves the example DEM as a GeoTIFF, and `check FOLDER...` reads the maps."""

import sys
from pathlib import Path

import numpy as np
import rasterio
from rasterio.crs import CRS


def convert():
    with rasterio.open("hillside.asc") as dem:
        lowest = float(np.finfo("float32").min)
        profile = dem.profile | {"driver": "GTiff", "dtype": "float32", "nodata": lowest}
        with rasterio.open("hillside.tif", "w", **profile) as copy:
            copy.write(dem.read(masked=True).filled(lowest))


def check(folder):
    """The folder's name begins with the DEM's extension, and ends with that of the maps."""
    values = {}
    with rasterio.open(f"hillside.{folder[:3]}") as dem:
        for name in ["thickness", "peak", "arrival"]:
            with rasterio.open(Path(folder, f"{name}.{folder[-3:]}")) as result:
                assert result.transform == dem.transform, (result.name, result.transform)
                assert result.crs == dem.crs == CRS.from_epsg(32632), (result.name, result.crs)
                assert result.nodata == dem.nodata, (result.name, result.nodata)
                assert np.array_equal(result.read_masks(), dem.read_masks()), result.name
                assert result.units == (("metre",) if result.driver == "GTiff" and name != "arrival" else (None,))
                values[name] = result.read(1, masked=True)
        scar, far_slope = dem.index(724180, 5119170), dem.index(724020, 5119170)
    assert values["arrival"][scar] == 0 and values["peak"][scar] >= 3, folder
    assert values["arrival"][far_slope] == -1 and values["thickness"][far_slope] == 0, folder
    assert (values["peak"] >= values["thickness"]).all(), folder


if __name__ == "__main__":
    if sys.argv[1] == "convert":
        convert()
    for folder in sys.argv[2:]:
        check(folder)
