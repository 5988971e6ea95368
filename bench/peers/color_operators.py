"""The rows of the table of operators that change colours and levels."""

from typing import Any

import numpy as np

from . import npp
from .libraries import ImageOps, cv2, tv
from .operator_row import SHAPES, U8_ONLY, Close, Operator, planar


def color(arguments: str, code: str, shapes: tuple[str, ...] = U8_ONLY, **calls: Any) -> Operator:
    def convert(image: Any, out: Any) -> Any:
        return cv2.cvtColor(image, getattr(cv2, f"COLOR_{code}"), out)

    # OpenCV's Lab is interpolated in a table, and strays up to two levels.
    opencv = Close(convert) if "Lab" in code else convert
    return Operator(f"color={arguments}", shapes=shapes, opencv=opencv, **calls)


def curve(pipeline: str, levels: Any, label: str = "", **ways: Any) -> Operator:
    """Each peer looks up a table that was made beforehand, or has a way of its own."""
    table = np.clip(levels, 0, 255).astype(np.uint8)
    entries = tuple(table.tolist())
    calls: dict[str, Any] = {
        "opencv": [lambda x, out: cv2.LUT(x, table, out)],
        "pillow": [lambda x: x.point(entries * 3)],
        "npp": [lambda x: npp.look_up(x, entries)],
    }
    for peer, way in ways.items():
        calls.setdefault(peer, []).append(way)
    return Operator(pipeline, label, shapes=U8_ONLY, **calls)


def cv_to_nv12(image: Any, out: Any) -> Any:
    """OpenCV makes only planar chroma, from one pixel in four."""
    out = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420, out)
    chroma = out[len(image) :]
    planes = chroma.reshape(2, len(chroma), -1)
    chroma[:] = cv2.merge(list(planes)).reshape(chroma.shape)
    return out


LEVELS = np.arange(256)
GAMMA = np.floor((LEVELS / 255) ** 2.2 * 255.999).astype(int)
POSTER = (255 - GAMMA) & 0xF0
LIMITED_YCBCR = np.array(
    [[0.257, 0.504, 0.098, 16], [-0.148, -0.291, 0.439, 128], [0.439, -0.368, -0.071, 128]]
)

COLOR_OPERATORS = [
    color("bgr", "RGB2BGR", tuple(SHAPES), npp=npp.swap_red_and_blue),
    color("gray", "RGB2GRAY", tuple(SHAPES), pillow=lambda x: x.convert("L"), npp=npp.to_gray),
    color("yuv", "RGB2YUV", npp=lambda x: npp.recolor(x, "nppicc", "RGBToYUV")),
    color("rgb,from=yuv", "YUV2RGB", npp=lambda x: npp.recolor(x, "nppicc", "YUVToRGB")),
    # NPP has these two spaces only in other units.
    color("hsv", "RGB2HSV"),
    color("rgb,from=hsv", "HSV2RGB"),
    color("lab", "RGB2Lab"),
    color("rgb,from=lab", "Lab2RGB"),
    Operator(
        "ycbcr=444,range=limited",
        shapes=U8_ONLY,
        opencv=lambda x, out: cv2.transform(x, LIMITED_YCBCR, out),
        npp=lambda x: npp.recolor(x, "nppicc", "RGBToYCbCr"),
    ),
    Operator(
        "ycbcr=nv12,range=limited",
        shapes=U8_ONLY,
        opencv=Close(cv_to_nv12),
        npp=Close(lambda x: npp.to_nv12(x, LIMITED_YCBCR)),
    ),
    Operator(
        "ycbcr=rgb,from=nv12,range=limited",
        "NV12 to RGB, BT.601",
        channels=1,
        shapes=U8_ONLY,
        devices=("cpu",),
        opencv=Close(lambda x, out: cv2.cvtColor(x, cv2.COLOR_YUV2RGB_NV12, out)),
    ),
    Operator(
        "ycbcr=rgb,from=nv12,spec=bt709,range=limited",
        "NV12 to RGB, BT.709",
        channels=1,
        shapes=U8_ONLY,
        devices=("gpu",),
        npp=Close(npp.from_nv12),
    ),
    curve("gamma=2.2", GAMMA, torchvision=planar(lambda x: tv.adjust_gamma(x, 2.2))),
    curve(
        "invert",
        255 - LEVELS,
        opencv=lambda x, out: cv2.bitwise_not(x, out),
        torchvision=lambda x: tv.invert(x),
        npp=lambda x: npp.recolor(x, "nppial", "Not"),
    ),
    curve(
        "posterize=4",
        LEVELS & 0xF0,
        opencv=lambda x, out: cv2.bitwise_and(x, (0xF0,) * 4, out),
        torchvision=lambda x: tv.posterize(x, 4),
        npp=lambda x: npp.keep_bits(x, 0xF0),
    ),
    curve(
        "solarize=128",
        np.minimum(LEVELS, 255 - LEVELS),
        torchvision=lambda x: tv.solarize(x, 128),
    ),
    curve(
        "threshold=127",
        255 * (LEVELS > 127),
        opencv=lambda x, out: cv2.threshold(x, 127, 255, cv2.THRESH_BINARY, out)[1],
        npp=lambda x: npp.threshold(x, 127),
    ),
    curve(
        "gamma=2.2|invert|posterize=4|solarize=128|linear=1.2,10",
        np.rint(1.2 * np.minimum(POSTER, 255 - POSTER) + 10),
        "five point stages",
    ),
    Operator(
        "threshold=otsu",
        "threshold=otsu (grey)",
        channels=1,
        shapes=U8_ONLY,
        opencv=lambda x, out: cv2.threshold(x, 0, 255, cv2.THRESH_OTSU, out)[1],
    ),
    Operator(
        "histogram",
        shapes=U8_ONLY,
        opencv=lambda x, _: np.column_stack(
            [cv2.calcHist([x], [c], None, [256], [0, 256]) for c in range(3)]
        ),
        npp=npp.histogram,
    ),
    Operator(
        "autocontrast",
        shapes=U8_ONLY,
        pillow=lambda x: ImageOps.autocontrast(x),
        torchvision=planar(lambda x: tv.autocontrast(x)),
    ),
]
