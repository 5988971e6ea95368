"""PIL images, which are known by their methods, so that Pillow need not be installed."""

import importlib
import io
import struct
from typing import Any

from rocpycv._borrow import Borrowed
from rocpycv._job import Job
from rocpycv._table import listed
from rocpycv.errors import InputError

_ORIENTATION = 0x0112
# For each of EXIF's orientations, the number in Pillow's `Transpose` that undoes it.
_UPRIGHT = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}
# The modes that a file can hold, and a format that does.
_FORMATS = dict.fromkeys(("1", "L", "LA", "P", "RGB", "RGBA", "I;16"), "PNG")
_FORMATS |= dict.fromkeys(("CMYK", "F"), "TIFF")
# What a file says of its pixels, as Pillow keeps it in `info`.
_TAGS = {"icc_profile", "gamma", "chromaticity", "srgb", "transparency"}


def is_picture(source: Any) -> bool:
    return hasattr(source, "getbands")


def stored_values(picture: Any) -> Any:
    picture.load()  # older Pillows give NumPy the size from before they turn a TIFF upright
    return importlib.import_module("numpy").array(picture)


def _way_upright(picture: Any) -> int | None:
    if picture.format == "TIFF":  # Pillow turns these itself
        return None
    return _UPRIGHT.get(picture.getexif().get(_ORIENTATION))


def _in_a_files_mode(picture: Any) -> Any:
    if picture.mode in _FORMATS:
        return picture
    # Pillow opens a 16-bit PGM, and before version 10 a 16-bit PNG, in its mode of 32 bits.
    if picture.mode == "I" and picture.format not in ("PNG", "PPM"):
        raise InputError("a PIL image of mode I has 32-bit integers; convert it to I;16 or F")
    if picture.mode.startswith("I"):  # Pillow's own conversions clip these
        words = importlib.import_module("PIL.Image").fromarray(stored_values(picture).astype("<u2"))
        words.info = picture.info
        return words
    return picture.convert({"La": "LA", "PA": "RGBA", "RGBa": "RGBA"}.get(picture.mode, "RGB"))


def _color_chunks(info: dict[str, Any]) -> Any:
    """Those that Pillow reads from a PNG, but does not write."""
    chunks = importlib.import_module("PIL.PngImagePlugin").PngInfo()
    for name, numbers in (
        (b"gAMA", listed(info.get("gamma", ()))),
        (b"cHRM", info.get("chromaticity")),
    ):
        if numbers:
            chunks.add(name, b"".join(struct.pack(">I", round(n * 100_000)) for n in numbers))
    if "srgb" in info:
        chunks.add(b"sRGB", bytes([info["srgb"]]))
    return chunks


def read_picture(picture: Any, job: Job) -> bytes | Borrowed:
    """A file of the picture, so that the decoder's options and warnings apply to it.

    Plain RGB that the decoder would only copy is handed over as it is.
    """
    if 0 in picture.size:
        raise InputError("the PIL image has no pixels")
    storable = _in_a_files_mode(picture)
    if job.options.get("orient", True) and (method := _way_upright(picture)) is not None:
        storable = storable.transpose(method)
    is_plain = _TAGS.isdisjoint(picture.info)
    if storable.mode == "RGB" and is_plain and job.keeps_rgb(picture.width * picture.height):
        return Borrowed(stored_values(storable), False, None)
    file = io.BytesIO()
    if storable.mode == "L" and is_plain:
        storable.save(file, "PPM")  # which is several times quicker
        return file.getvalue()
    # A copy is a plain image, which brings no tags from the file that it came from.
    storable.copy().save(
        file,
        _FORMATS[storable.mode],
        icc_profile=picture.info.get("icc_profile"),
        pnginfo=_color_chunks(picture.info),
        exif=b"",
        bits=8,
        compress_level=0,
        compression="raw",
    )
    return file.getvalue()
