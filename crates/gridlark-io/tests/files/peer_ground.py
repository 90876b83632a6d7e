"""Has GDAL write maps in many projections, and checks our cell sizes against PROJ. Usage: peer_ground.py make|check"""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio
from rasterio import CRS, Affine
from rasterio.warp import transform

# A system, a longitude and a latitude, and the EPSG code that a refusal should suggest if cells are not square there.
PLACES = [
    ("EPSG:32632", 9, 47, None),
    ("EPSG:25833", 30, 70, None),
    ("EPSG:2263+6360", -74, 40.7, None),
    ("EPSG:23303+6360", -84, 40, None),
    ("EPSG:2056", 8, 46, None),
    ("EPSG:27572", 9, 42, None),
    ("EPSG:3034", 10, 50, None),
    ("EPSG:3035", -9, 39, None),
    ("EPSG:5070", -105, 39, None),
    ("EPSG:3857", 9, 60, None),
    ("EPSG:9377", -81.7, 12.55, None),
    ("ESRI:102100", -70, -45, None),
    ("EPSG:3395", 9, 60, None),
    ("EPSG:3994", 170, -20, None),
    ("+proj=merc +lat_ts=40 +y_0=900000 +units=ft +ellps=GRS80", 9, 60, None),
    ("+proj=merc +k=0.9 +datum=WGS84", 9, -30, None),
    ("EPSG:3413", -45, 61, None),
    ("EPSG:3031", 160, -85, None),
    ("+proj=stere +lat_0=-90 +lat_ts=-60 +lon_0=20 +datum=WGS84", 100, -80, None),
    ("+proj=lcc +lat_1=20 +lat_2=60 +lat_0=30 +lon_0=-96 +datum=WGS84", -120, 40, None),
    ("EPSG:4326", 100, 5, None),
    ("EPSG:4326", 12.3, 46.2, 32633),
    ("EPSG:4269", -122.4, 47.6, 32610),
    ("EPSG:4326", 170, -44, 32759),
    ("EPSG:4326", 0, -86, 5042),
    ("EPSG:4087", 20, 50, 32634),
    ("EPSG:6933", -70, -55, 32719),
    ("+proj=laea +lat_0=90 +datum=WGS84", 45, 28, 32638),
    ("ESRI:54009", 139, 36, 32654),
]
# The ways in which a file gives its system.
FORMS = ["keys.tif", "esri.asc", "first.asc", "second.asc"]


def grid(system, longitude, latitude):
    [x], [y] = transform("EPSG:4326", system, [longitude], [latitude])
    side = 1e-4 if system.is_geographic else 20
    return Affine(side, 0, x - 1.5 * side, 0, -side, y + 1.5 * side)


def make():
    for number, (name, longitude, latitude, _) in enumerate(PLACES):
        system = CRS.from_user_input(name)
        place = {"crs": system, "transform": grid(system, longitude, latitude)}
        for form in FORMS:
            with rasterio.open(f"in/{number}-{form}", "w", width=3, height=3, count=1, dtype="uint8", **place) as file:
                file.write(np.ones((1, 3, 3), "uint8"))
        Path(f"in/{number}-first.prj").write_text(system.to_wkt())
        Path(f"in/{number}-second.prj").write_text(system.to_wkt(version="WKT2_2019"))


def size_on_ground(name, longitude, latitude):
    """The width of the middle cell, and its height at right angles to that, in a plane that touches the globe there."""
    system = CRS.from_user_input(name)
    figure = "+R=6378137" if name in ("EPSG:3857", "ESRI:102100") else "+ellps=WGS84"
    corners = [grid(system, longitude, latitude) * corner for corner in [(1, 2), (2, 2), (1, 1)]]
    in_degrees = transform(system, "EPSG:4326", *zip(*corners))
    plane = f"+proj=aeqd +lon_0={longitude} +lat_0={latitude} {figure}"
    origin, east, north = np.transpose(transform(f"+proj=longlat {figure}", plane, *in_degrees))
    width = np.hypot(*(east - origin))
    return [width, abs(np.linalg.det([east - origin, north - origin])) / width]


def check():
    for number, (name, longitude, latitude, zone) in enumerate(PLACES):
        size, system = size_on_ground(name, longitude, latitude), CRS.from_user_input(name)
        nominal = [20 * system.linear_units_factor[1]] * 2 if system.is_projected else [0, 0]
        expected = nominal if np.allclose(nominal, size, rtol=0.002) else size
        for form in FORMS:
            found = json.loads(Path(f"out/{number}-{form}.json").read_text())
            assert np.allclose(found["size"], expected, rtol=1e-4), (name, form, found, expected)
            assert f"-t_srs EPSG:{zone} " in found["refusal"] if zone else not found["refusal"], (name, form, found)


{"make": make, "check": check}[sys.argv[1]]()
