"""PIL images, which are known by their methods, so that Pillow need not be installed."""

import importlib
import io
from typing import Any

from rocpycv._borrow import Borrowed

# The modes whose stored values are what they show, with the type and channels of each.
PLAIN_MODES = {
    "L": ("u8", 1),
    "RGB": ("u8", 3),
    "RGBA": ("u8", 4),
    "I;16": ("u16", 1),
    "F": ("f32", 1),
}
_MODE_OF_COLOR = {"gray": "L", "rgb": "RGB", "rgba": "RGBA"}


def is_picture(source: Any) -> bool:
    return hasattr(source, "getbands")


def stored_values(picture: Any) -> Any:
    return importlib.import_module("numpy").array(picture)


def read_picture(picture: Any, color: str) -> bytes | Borrowed:
    """As the command would read its file: a palette or CMYK becomes RGB, and `color` applies."""
    if picture.mode not in (*PLAIN_MODES, "I"):
        mode = "L" if picture.mode == "1" else "RGBA" if picture.has_transparency_data else "RGB"
        picture = picture.convert(mode)
    if picture.mode in ("F", "I") or _MODE_OF_COLOR.get(color, picture.mode) == picture.mode:
        return Borrowed(stored_values(picture), False, None, has_alpha=picture.mode == "RGBA")
    # Colours are converted by the decoder, whose rounding and background are not Pillow's.
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=0, exif=b"")
    return file.getvalue()
