"""Has Pillow and GDAL write images, and compares our channels with theirs. Usage: peer_images.py make|check"""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import rasterio
from numpy.testing import assert_allclose
from PIL import ExifTags, Image, ImageOps

ROW, COLUMN = np.mgrid[:37, :53]
DEEP = np.stack([1200 * COLUMN, 1700 * ROW, 65535 - 700 * (ROW + COLUMN)]).astype("uint16")
COLOUR = Image.fromarray(np.moveaxis(DEEP >> 8, 0, -1).astype("uint8"))
LUMA_WEIGHTS = [19595, 38470, 7471]
# Decoders round, and smooth the colours, each in its own way.
JPEG_TOLERANCE = 5


def write_with_gdal(name, bands, **options):
    with rasterio.open(f"in/{name}", "w", width=53, height=37, count=len(bands), dtype=bands.dtype, **options) as file:
        file.write(bands)


def write_interlaced(name):
    """Neither library writes such a PNG file."""
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
    rows = b"".join(b"\0" + row.tobytes() for x, y, dx, dy in passes for row in np.asarray(COLOUR)[y::dy, x::dx])
    chunks = [b"IHDR" + struct.pack(">2I5B", *COLOUR.size, 8, 2, 0, 0, 1), b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = [(len(chunk) - 4).to_bytes(4, "big") + chunk + zlib.crc32(chunk).to_bytes(4, "big") for chunk in chunks]
    Path("in", name).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def make():
    write_interlaced("interlaced.png")
    for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]:
        COLOUR.convert(mode).save(f"in/{mode}.png")
        COLOUR.convert(mode).save(f"in/{mode}.tif", compression="tiff_lzw")
    for ending in ["png", "tif", "pgm"]:
        Image.fromarray(DEEP[0]).save(f"in/wide.{ending}")
    for mode in ["L", "RGB", "CMYK"]:
        COLOUR.convert(mode).save(f"in/{mode}.jpg", quality=95)
    COLOUR.save("in/progressive.jpg", quality=95, progressive=True)
    COLOUR.save("in/RGB.ppm")
    COLOUR.quantize(16).save("in/four_bits.png", bits=4, transparency=0)
    for code in range(1, 9):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = code
        COLOUR.save(f"in/turned_{code}.jpg", quality=95, exif=exif)
        COLOUR.save(f"in/turned_{code}.png", exif=exif)
    COLOUR.save("in/turned.tif", exif=exif)
    tiled, narrow = {"tiled": True, "blockxsize": 16, "blockysize": 16}, (DEEP >> 8).astype("uint8")
    write_with_gdal("deep.png", DEEP)
    write_with_gdal("deep_planes.tif", DEEP, photometric="rgb", interleave="band", compress="deflate", **tiled)
    write_with_gdal("deep_big_endian.tif", DEEP, photometric="rgb", endianness="big", compress="lzw", predictor=2)
    write_with_gdal("white_is_zero.tif", narrow[:1], photometric="miniswhite")
    write_with_gdal("jpg.tif", narrow, photometric="ycbcr", compress="jpeg", jpeg_quality=95, **tiled)
    Path("bad/cut.jpg").write_bytes(Path("in/RGB.jpg").read_bytes()[:-150])
    COLOUR.convert("CMYK").save("bad/cmyk.tif")
    COLOUR.convert("F").save("bad/real.tif")


def channels(path):
    # Pillow has no colours of 16 bits.
    if path.name.startswith("deep"):
        return {"L": (np.tensordot(LUMA_WEIGHTS, DEEP.astype(int), 1) + 32768) >> 16, "R": DEEP[0], "B": DEEP[2]}
    if path.name.startswith("wide"):
        return dict.fromkeys("LRB", DEEP[0])
    with path.open("rb") as file:
        image = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
    return {"L": image.convert("L"), "R": image.getchannel("R"), "B": image.getchannel("B")}


def check():
    inputs = [path for path in Path("in").iterdir() if path.suffix != ".xml"]
    assert inputs
    for path in inputs:
        expected, tolerance = channels(path), JPEG_TOLERANCE if "jpg" in path.name else 0
        for ending in ["L.png", "R.tif", "B.pgm"]:
            ours = np.asarray(Image.open(f"out/{path.name}.{ending}"), int)
            assert_allclose(ours, np.asarray(expected[ending[0]], int), 0, tolerance, err_msg=f"{path} {ending}")


{"make": make, "check": check}[sys.argv[1]]()
