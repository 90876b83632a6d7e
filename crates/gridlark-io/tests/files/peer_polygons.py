"""Makes polygons, and compares our cells with those that GDAL fills. Usage: peer_polygons.py make|check"""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio
from numpy.testing import assert_array_equal
from rasterio.features import rasterize

SHAPE = (40, 50)
TRANSFORM = rasterio.Affine(8, 0, 600_000, 0, -4, 5_100_000)
CASES = 40


def star(random, centre, radii, is_snapped):
    """A ring around a centre, in cells. Snapping puts corners and edges exactly on the centres of cells."""
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)[:: random.choice([1, -1])]
    points = centre + (random.uniform(*radii, 12) * [np.cos(angles), np.sin(angles)]).T
    points = np.round(points) + 0.5 if is_snapped else points
    return [TRANSFORM * point for point in [*points.tolist(), points[0].tolist()]]


def make():
    with rasterio.open("map.tif", "w", "GTiff", *SHAPE[::-1], count=1, dtype="uint8", transform=TRANSFORM):
        pass
    random = np.random.default_rng(2)
    for case in range(CASES):
        features = []
        for thickness in [1.5, 2.5, 3.5]:
            centres = random.uniform(0, 45, (2, 2))
            parts = [[star(random, centre, radii, case % 2) for radii in [(9, 14), (3, 5)]] for centre in centres]
            geometry = {"type": "MultiPolygon", "coordinates": parts}
            features.append({"type": "Feature", "geometry": geometry, "properties": {"thickness": thickness}})
        Path(f"in/{case}.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def check():
    for case in range(CASES):
        features = json.loads(Path(f"in/{case}.json").read_text())["features"]
        shapes = [(feature["geometry"], feature["properties"]["thickness"]) for feature in features]
        with rasterio.open(f"out/{case}.json.tif") as file:
            ours = file.read(1, masked=True).filled(0)
        assert_array_equal(ours, rasterize(shapes, SHAPE, transform=TRANSFORM), err_msg=f"case {case}")


{"make": make, "check": check}[sys.argv[1]]()
