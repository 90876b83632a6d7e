"""Makes the small files beside it, of kinds that Gridlark reads but does not write. `mutants.rs` damages them."""

import os

import netCDF4
import numpy as np
import rasterio
from PIL import Image

os.chdir(os.path.dirname(os.path.abspath(__file__)))
RAMP = np.add.outer(3 * np.arange(18), np.arange(20) // 4)
TILED = {"tiled": True, "blockxsize": 16, "blockysize": 16}


def geotiff(name, dtype, values=RAMP, scale=None, mask=None, **options):
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
    with rasterio.open(f"map-{name}.tif", "w", "GTiff", 20, 18, 1, dtype=dtype, **place | options) as file:
        file.write(values.astype(dtype), 1)
        if scale:
            file.scales, file.offsets = [scale], [100]
        if mask is not None:
            file.write_mask(mask)


geotiff("lzw", "int16", scale=0.5, compress="lzw", predictor=2, nodata=-1, endianness="big", **TILED)
geotiff("zstd", "float32", compress="zstd", predictor=3, bigtiff=True, crs="EPSG:4326")
geotiff("sparse", "uint8", RAMP * (RAMP < 9), compress="packbits", sparse_ok=True, nodata=0, **TILED)
geotiff(
    "bits",
    "uint8",
    RAMP % 4,
    nbits=2,
    crs="+proj=tmerc +lon_0=11 +ellps=GRS80 +units=ft",
    transform=rasterio.Affine(10, 0, 5e5, 0, 10, 4e6),
)
geotiff("masked", "uint8", mask=RAMP > 2, compress="deflate", crs="EPSG:3857+6360")
with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
    geotiff("side", "uint8", mask=RAMP > 2)
os.replace("map-side.tif.msk", "mask-side.msk")
os.remove("map-side.tif")
with rasterio.open("map-alpha.tif", "w", "GTiff", 20, 18, 2, dtype="float32", alpha="yes", compress="deflate") as file:
    file.write(np.stack([RAMP, RAMP > 2]).astype("float32"))

COLOURS = np.stack([RAMP, 2 * RAMP, 255 - RAMP]).astype("uint8")
for name, options in {
    "planes": {"interleave": "band", "compress": "deflate", **TILED},
    "jpeg": {"compress": "jpeg", "photometric": "ycbcr"},
}.items():
    with rasterio.open(f"image-{name}.tif", "w", "GTiff", 20, 18, 3, dtype="uint8", **options) as file:
        file.write(COLOURS)
picture, turned = Image.fromarray(COLOURS.transpose(1, 2, 0)), Image.Exif()
turned[0x0112] = 6
picture.convert("1").save("image-bits.tif")
picture.crop((0, 0, 6, 4)).quantize(4).save("image-palette.tif")
picture.quantize(4).save("image-palette.png", exif=turned)
picture.save("image-baseline.jpg", exif=turned, optimize=True)
picture.save("image-progressive.jpg", progressive=True)

for name, kind in {"classic": "NETCDF3_CLASSIC", "hdf": "NETCDF4"}.items():
    with netCDF4.Dataset(f"records-{name}.nc", "w", format=kind) as file:
        file.createDimension("site", None)
        file.createDimension("layer", 4)
        variable = file.createVariable("depth", "i2", ("site", "layer"), zlib=True, fill_value=-1)
        variable.units, variable.scale_factor = "m", 0.5
        variable[:] = RAMP[:3, :4]
