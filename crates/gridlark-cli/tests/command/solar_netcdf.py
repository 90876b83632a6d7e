"""The NetCDF library's side of a test: `make` and `units` write files in RFMIP's layout, and `check` reads results."""

import csv
import sys

import netCDF4
import numpy as np

WATER = np.array([1e-5, 2e-3, 1e-2])
OZONE = np.array([2e-6, 1e-7, 3e-8])
PLAIN = {
    "solar_zenith_angle": ("site", np.array([30.0, 70])),
    "total_solar_irradiance": ("site", 1361),
    "surface_albedo": ("site", 0.1),
    "carbon_dioxide_GM": ("", 4.1e-4),
    "pres_level": ("site level", np.array([10.0, 20000, 60000, 100000])),
    "temp_layer": ("site layer", np.array([220.0, 250, 285])),
    "water_vapor": ("site layer", WATER),
    "ozone": ("site layer", OZONE),
}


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
            # Each chunk has both experiments, and part of a column.
            chunks = [2] * len(dimensions.split()) if upside_down else None
            created = file.createVariable(
                variable, "f8", dimensions.split(), fill_value=-999.0, zlib=upside_down, chunksizes=chunks
            )
            created.units = unit
            created[:] = values


def write_changed(name, **changes):
    """One atmosphere with no units, but for the variables that are given, each as its values and its attributes."""
    with netCDF4.Dataset(f"{name}.nc", "w") as file:
        for dimension, length in [("site", 2), ("layer", 3), ("level", 4)]:
            file.createDimension(dimension, length)
        for variable, (dimensions, plain) in PLAIN.items():
            values, attributes = changes.get(variable, (plain, {}))
            kind = "i2" if "add_offset" in attributes else "f8"
            created = file.createVariable(variable, kind, dimensions.split(), fill_value=-32767)
            created.set_auto_scale(kind == "i2")
            created.setncatts(attributes)
            created[...] = values


def write_units():
    zenith, pressure, temperature = (PLAIN[name][1] for name in ["solar_zenith_angle", "pres_level", "temp_layer"])
    moist_air = 28.9644 + 18.01528 * WATER
    write_changed("plain")
    write_changed(
        "others",
        solar_zenith_angle=(np.radians(zenith), {"units": "radians"}),
        total_solar_irradiance=(1.361, {"units": "kW m-2"}),
        surface_albedo=(10, {"units": "%"}),
        carbon_dioxide_GM=(410, {"units": 1e-6}),
        pres_level=(pressure / 100, {"units": "millibars"}),
        temp_layer=(temperature - 273.15, {"Units": "degC"}),
        ozone=(1e6 * OZONE, {"units": "ppmv"}),
    )
    write_changed(
        "by_mass",
        total_solar_irradiance=(1361, {"units": "W/m^2"}),
        carbon_dioxide_GM=(4.1e-4 * 44.0095 / 28.9644, {"units": "kg kg**-1"}),
        water_vapor=(1e3 * WATER * 18.01528 / moist_air, {"units": "g/kg"}),
    )
    write_changed(
        "named",
        water_vapor=(WATER * 18.01528 / 28.9644, {"units": "1", "standard_name": "humidity_mixing_ratio"}),
        ozone=(OZONE * 47.9982 / moist_air, {"units": "1", "standard_name": "mass_fraction_of_ozone_in_air"}),
    )
    write_changed(
        "packed",
        temp_layer=(temperature - 273.15, {"units": "degC", "scale_factor": 0.01, "add_offset": -20.0}),
        ozone=(OZONE * 47.9982 / moist_air, {"units": "kg kg-1", "scale_factor": 6e-11, "add_offset": 1.7e-6}),
    )
    write_changed("round_off", ozone=([2e-6, 1e-7, -1e-15], {}), surface_albedo=(100.00001, {"units": "%"}))
    missing = np.ma.array([0.1, 0], mask=[0, 1])
    write_changed("night", solar_zenith_angle=([30, 120], {}), surface_albedo=(missing, {}))
    write_changed("joules", total_solar_irradiance=(1361, {"units": "J m**-2"}))
    write_changed("relative", water_vapor=(0.05, {"units": "1", "standard_name": "relative_humidity"}))
    write_changed("faint", total_solar_irradiance=(1.361, {"units": "W m-2"}))
    write_changed("unsaid", ozone=(1e6 * OZONE, {}))
    write_changed("text_scale", surface_albedo=(1, {"scale_factor": "0.1"}))


def check():
    with netCDF4.Dataset("gridlark-out/solar.nc") as file:
        names = list(file["name"][:])
        assert names == ["ocean", "desert", "midnight"], names
        assert (file.tables, file.air_above) == ("built-in fit", "none added")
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
    elif sys.argv[1] == "units":
        write_units()
    else:
        check()
