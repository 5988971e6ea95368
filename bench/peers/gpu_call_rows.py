"""The operators that are called from Python on a GPU, and how each peer is asked for them."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from .cvcuda import Ways, Wrapped, cv
from .dali import dali

Size = tuple[int, int]
MATRIX = np.array([[0.9, 0.2, 10], [-0.1, 1.1, 5]], "f4")


@dataclass(frozen=True)
class GpuCall:
    """The peers' functions are given the images, and the size of the result if it is resized."""

    pipeline: str
    cvcuda: Callable[[Wrapped, Size], Ways]
    dali: Callable[[Any, Size], Any] | None = None
    close: tuple[str, ...] = ()  # the peers that have another filter or rounding
    scale: Fraction | None = None  # or else a resized result is 224x224
    channels: int = 3
    dtypes: tuple[str, ...] = ("u8", "f32")
    dali_dtypes: tuple[str, ...] = ("u8", "f32")

    @property
    def label(self) -> str:
        return self.pipeline.format(size=f"{self.scale}" if self.scale else "224x224")

    @property
    def stage(self) -> str:
        return self.pipeline.partition("=")[0]

    def size_for(self, width: int, height: int) -> Size:
        return (int(width * self.scale), int(height * self.scale)) if self.scale else (224, 224)


def gauss(side: int, sigma: float) -> GpuCall:
    return GpuCall(
        f"gauss={side},sigma={sigma}",
        lambda x, _: x.ways(
            "gaussian", *x.window(side), x.each((sigma, sigma), "f8"), cv.Border.REFLECT101
        ),
        lambda x, _: dali.fn.gaussian_blur(x, window_size=side, sigma=sigma),
    )


def median(side: int) -> GpuCall:
    return GpuCall(
        f"median={side}",
        lambda x, _: x.ways("median_blur", x.each((side, side))),
        lambda x, _: dali.fn.experimental.median_blur(x, window_size=[side, side]),
    )


def dali_resize(interpolation: str, *, antialias: bool) -> Callable[[Any, Size], Any]:
    return lambda x, size: dali.fn.resize(
        x, size=size[::-1], interp_type=getattr(dali.types, interpolation), antialias=antialias
    )


def resize(scale: Fraction | None) -> GpuCall:
    return GpuCall(
        "resize={size},antialias=0",
        lambda x, size: x.resize(*size, "LINEAR"),
        dali_resize("INTERP_LINEAR", antialias=False),
        scale=scale,
    )


def antialiased(scale: Fraction | None) -> GpuCall:
    return GpuCall(
        "resize={size}",
        lambda x, size: x.antialiased(*size),
        dali_resize("INTERP_LINEAR", antialias=True),
        close=("cvcuda", "dali"),
        scale=scale,
    )


def plain(pipeline: str, name: str, *args: Any, **traits: Any) -> GpuCall:
    return GpuCall(pipeline, lambda x, _: x.ways(name, *args), **traits)


def bilateral(x: Wrapped, _: Size) -> Ways:
    sigmas = x.each(50, "f4"), x.each(3, "f4")
    return x.ways("bilateral_filter", x.each(5), *sigmas, border=cv.Border.REFLECT101)


def adaptive(x: Wrapped, _: Size) -> Ways:
    kinds = cv.AdaptiveThresholdType.MEAN_C, cv.ThresholdType.BINARY
    window = (7,) * x.is_mixed + (x.each(7),)
    return x.ways("adaptivethreshold", x.each(255, "f8"), *kinds, *window, x.each(5, "f8"))


def equalize(x: Wrapped, _: Size) -> Ways:
    return x.ways("histogrameq", sizing={} if x.is_mixed else {"dtype": cv.Type.U8})


GPU_CALLS = [
    GpuCall("flip=h", lambda x, _: x.ways("flip", x.each(1)), lambda x, _: dali.fn.flip(x)),
    plain(
        "invert",
        "invert",
        dali=lambda x, _: dali.types.Constant(255, dali.types.UINT8) - x,
        dali_dtypes=("u8",),
    ),
    GpuCall("pad=16", lambda x, _: x.pad(16)),
    gauss(3, 0.8),
    gauss(5, 1.1),
    gauss(23, 2),
    GpuCall(
        "blur=5",
        lambda x, _: x.ways("averageblur", *x.window(5), x.each((-1, -1)), cv.Border.REFLECT101),
        lambda x, _: dali.fn.filter(x, np.full((5, 5), 1 / 25, "f4")),
    ),
    median(3),
    median(5),
    median(7),
    GpuCall(
        "dilate=3",
        lambda x, _: x.ways(
            "morphology", cv.MorphologyType.DILATE, x.each((3, 3)), x.each((-1, -1))
        ),
        lambda x, _: dali.fn.experimental.dilate(x, mask_size=[3, 3]),
    ),
    GpuCall("bilateral=5,50,3", bilateral, close=("cvcuda",)),
    resize(Fraction(1, 2)),
    resize(None),
    antialiased(None),
    antialiased(Fraction(2, 3)),
    GpuCall(
        "resize={size},filter=cubic,antialias=0",
        lambda x, size: x.resize(*size, "CUBIC"),
        dali_resize("INTERP_CUBIC", antialias=False),
        close=("cvcuda", "dali"),
        scale=Fraction(3, 2),
    ),
    GpuCall(
        "affine=0.9:0.2:10:-0.1:1.1:5",
        lambda x, _: x.ways(
            "warp_affine", x.each(MATRIX, "f4"), cv.Interp.LINEAR, border_value=[0]
        ),
        lambda x, _: dali.fn.warp_affine(
            x, matrix=MATRIX.ravel().tolist(), inverse_map=False, fill_value=0
        ),
        close=("cvcuda", "dali"),
    ),
    GpuCall("color=hsv", lambda x, _: x.ways("cvtcolor", cv.ColorConversion.RGB2HSV)),
    GpuCall(
        "color=lab", lambda x, _: x.ways("cvtcolor", cv.ColorConversion.RGB2Lab), close=("cvcuda",)
    ),
    plain("hue=0.1", "adjust_hue", 0.1),
    plain("saturation=1.2", "adjust_saturation", 1.2),
    plain("contrast=1.2", "adjust_contrast", 1.2),
    plain("sharpness=2", "adjust_sharpness", 2.0),
    plain("autocontrast", "autocontrast"),
    GpuCall("equalize", equalize, lambda x, _: dali.fn.equalize(x), channels=1, dtypes=("u8",)),
    plain(
        "clahe=2,8",
        "clahe",
        2.0,
        (8, 8),
        dali=lambda x, _: dali.fn.clahe(x, clip_limit=2.0, tiles_x=8, tiles_y=8),
        close=("cvcuda", "dali"),
        channels=1,
        dtypes=("u8",),
    ),
    GpuCall("adaptive=7,5", adaptive, close=("cvcuda",), channels=1, dtypes=("u8",)),
    plain(
        "jpeg=75",
        "jpeg_compression_distortion",
        75,
        dali=lambda x, _: dali.fn.jpeg_compression_distortion(x, quality=75),
        close=("cvcuda", "dali"),
        dtypes=("u8",),
    ),
]
