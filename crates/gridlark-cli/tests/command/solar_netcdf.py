"""The NetCDF library's side of a test: `make` writes files in RFMIP's layout, and `check` reads the results."""

import csv
import sys

import netCDF4
import numpy as np


def write(name, form, *, upside_down=False, has_gap=False):
    """Two sites of three layers. Upside down, it has a drier experiment first, and its pressures in hPa."""
    water = np.ma.array([[1e-5, 2e-3, 1e-2], [2e-5, 1e-3, 5e-3]], mask=[[0, 0, 0], [0, 0, has_gap]])
    order = slice(None, None, -1 if upside_down else 1)
    pressure = np.array([[1.0, 200, 600, 1000]] * 2)[:, order] * (1 if upside_down else 100)
    with netCDF4.Dataset(name, "w", format=form) as file:
        for dimension, length in [("expt", 1 + upside_down), ("site", 2), ("layer", 3), ("level", 4)]:
            file.createDimension(dimension, length)
        for variable, dimensions, unit, values in [
            ("solar_zenith_angle", "site", "degree", [30, 70]),
            ("total_solar_irradiance", "site", "W m-2", 1361),
            ("surface_albedo", "site", "1", [0.1, 0.5]),
            ("carbon_dioxide_GM", "expt", "1.e-6", 400),
            ("pres_level", "site level", "hPa" if upside_down else "Pa", pressure),
            ("temp_layer", "expt site layer", "K", np.array([220, 250, 285])[order]),
            ("water_vapor", "expt site layer", "1", np.ma.stack([water / 2, water][1 - upside_down :])[..., order]),
            ("ozone", "expt site layer", "1", np.array([2e-6, 1e-7, 3e-8])[order]),
        ]:
            created = file.createVariable(variable, "f8", dimensions.split(), fill_value=-999.0)
            created.units = unit
            created[:] = values


def check():
    with netCDF4.Dataset("gridlark-out/solar.nc") as file:
        names = list(file["name"][:])
        assert names == ["ocean", "desert", "midnight"], names
        assert np.allclose(file["incoming"][:], [1361 * 0.87, 1361 * 0.62, 0])
        for table, index, variable, unit in [
            ("levels", "level", "up_all", "W m-2"),
            ("heating", "layer", "heating_clear", "K day-1"),
        ]:
            with open(f"gridlark-out/{table}.csv") as text:
                rows = list(csv.DictReader(text))
            assert file[variable].units == unit and np.isfinite(file[variable][:]).sum() == len(rows), variable
            for row in rows:
                column = names.index(row["name"])
                scale = file["incoming"][column] if unit == "W m-2" else 1
                assert file[variable][column, int(row[index]) - 1] == scale * float(row[variable]), row


if __name__ == "__main__":
    if sys.argv[1] == "make":
        write("classic.nc", "NETCDF3_CLASSIC")
        write("upside_down.nc", "NETCDF4", upside_down=True)
        write("gap.nc", "NETCDF4", has_gap=True)
    else:
        check()
