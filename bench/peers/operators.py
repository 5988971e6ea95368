"""The table of operators: each stage, and the calls that do the same in each peer."""

import io
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from . import npp
from .color_operators import COLOR_OPERATORS
from .libraries import Image, ImageEnhance, ImageFilter, ImageOps, cv2, pyvips, torch, tv
from .operator_row import U8_ONLY, Close, Operator, planar


def diagonal(gains: Any, offsets: Any) -> Any:
    return np.column_stack([np.diag(gains), offsets]).astype(np.float32)


MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
LINEAR = diagonal([1.2] * 3, [10] * 3)
LINEAR_TABLE = [min(round(1.2 * level + 10), 255) for level in range(256)] * 3
NORMALIZE = diagonal(1 / np.array(STD), -np.array(MEAN) / STD)
UNIT_TABLE = np.arange(256, dtype=np.float32) / 255
NORMALIZE_TABLE = ((UNIT_TABLE[:, None, None] - MEAN) / STD).astype(np.float32)


def half(width: int, height: int) -> tuple[int, int]:
    return width // 2, height // 2


def tv_normalize(image: Any) -> Any:
    scaled = tv.to_dtype(image, torch.float32, scale=True)
    return tv.normalize(scaled, MEAN, STD, inplace=scaled is not image)


def cv_to_planes(image: Any, out: Any) -> Any:
    out = np.empty((3, *image.shape[:2]), image.dtype) if out is None else out
    cv2.split(image, list(out))
    return out


def cv_jpeg(image: Any, _: Any) -> Any:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    file = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    return cv2.imdecode(file, cv2.IMREAD_COLOR_RGB)


def pillow_jpeg(image: Any) -> Any:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=75)
    decoded = Image.open(file)
    decoded.load()
    return decoded


def gauss(side: int) -> Operator:
    sigma = 0.15 * side + 0.35
    bell = np.exp(-0.5 * ((np.arange(side) - side // 2) / sigma) ** 2)
    taps = tuple((bell / bell.sum()).tolist())
    square = np.outer(taps, taps).ravel().tolist()
    return Operator(
        f"gauss={side}",
        opencv=lambda x, out: cv2.GaussianBlur(x, (side, side), sigma, out),
        pillow=lambda x: x.filter(ImageFilter.Kernel((side, side), square)),
        torchvision=planar(lambda x: tv.gaussian_blur(x, [side, side], [sigma, sigma])),
        libvips=Close(lambda x: x.gaussblur(sigma, min_ampl=0.9 * bell[0])),
        npp=[lambda x: npp.gauss(x, taps), Close(lambda x: npp.gauss_fixed(x, side))],
    )


def window_operator(stage: str, side: int, **options: Any) -> Operator:
    """Large windows show how the cost grows, for which one shape on the CPU is enough."""
    if side >= 15:
        options.update(shapes=("1080p-u8",), devices=("cpu",))
    return Operator(f"{stage}={side}", **options)


def blur(side: int) -> Operator:
    return window_operator(
        "blur",
        side,
        opencv=lambda x, out: cv2.blur(x, (side, side), out),
        pillow=lambda x: x.filter(ImageFilter.BoxBlur(side // 2)),
        npp=lambda x: npp.rectangle(x, "Box", side),
    )


def morphology(stage: str, side: int) -> Operator:
    element = np.ones((side, side), np.uint8)
    return window_operator(
        stage,
        side,
        opencv=lambda x, out: getattr(cv2, stage)(x, element, out),
        npp=[
            lambda x: npp.morphology(x, stage.title(), side),
            lambda x: npp.rectangle(x, "Min" if stage == "erode" else "Max", side),
        ],
    )


def median(side: int) -> Operator:
    return window_operator(
        "median",
        side,
        opencv=lambda x, out: cv2.medianBlur(x, side, out),
        libvips=(lambda x: x.median(side)) if side == 3 else None,
        npp=lambda x: npp.median(x, side),
    )


def listed(numbers: Any) -> str:
    return ":".join(f"{number:g}" for number in np.ravel(numbers))


def warp(stage: str, matrix_for: Callable[[int, int], Any], pipeline: str) -> Operator:
    """NPP and OpenCV 5 do not round positions to a 32nd of a pixel, as OpenCV 4 and roccv do."""
    kind = "Perspective" if stage == "perspective" else "Affine"

    def opencv(image: Any, out: Any) -> Any:
        size = image.shape[1::-1]
        return getattr(cv2, f"warp{kind}")(image, matrix_for(*size), size, out)

    return Operator(
        pipeline,
        stage,
        opencv=Close(opencv),
        npp=[
            Close(lambda x: npp.warp_batch(x, kind, matrix_for)),
            Close(lambda x: npp.warp_each(x, kind, matrix_for)),
        ],
    )


def turned_30_degrees(width: int, height: int) -> Any:
    turn = np.array([[0.75**0.5, 0.5], [-0.5, 0.75**0.5]])
    middle = np.array([width - 1, height - 1]) / 2
    return np.column_stack([turn, middle - turn @ middle])


@cache
def stretch_map(width: int, height: int) -> Any:
    """What `synth:gradient` means as offsets, in absolute places."""
    axes = (np.linspace(0, side, side, dtype=np.float32) for side in (width, height))
    return np.dstack(np.meshgrid(*axes))


@cache
def fixed_stretch_map(width: int, height: int) -> Any:
    return cv2.convertMaps(stretch_map(width, height), None, cv2.CV_16SC2)


def cv_remap(image: Any, out: Any) -> Any:
    return cv2.remap(image, *fixed_stretch_map(*image.shape[1::-1]), cv2.INTER_LINEAR, out)


def conv(weights: Any) -> Operator:
    return Operator(
        f"conv={len(weights)},{listed(weights)}",
        f"conv={len(weights)}",
        opencv=lambda x, out: cv2.filter2D(x, -1, weights, out),
        npp=lambda x: npp.correlate(x, weights),
    )


def cv_gradient_magnitude(image: Any, out: Any) -> Any:
    across = cv2.Sobel(image, cv2.CV_32F, 1, 0, out)
    return cv2.magnitude(across, cv2.Sobel(image, cv2.CV_32F, 0, 1), across)


SHEAR = np.array([[0.9, 0.2, 10], [-0.1, 1.1, 5]])
TILT = np.array([[0.9, 0.1, 10], [-0.05, 1.1, 5], [-0.00007, 0.00011, 1]])
SOBEL_ACROSS = np.outer([1, 2, 1], [-1, 0, 1])
LAPLACIAN = np.array([[2, 0, 2], [0, -8, 0], [2, 0, 2]])


OPERATORS = [
    Operator(
        "linear=1.2,10",
        opencv=[
            lambda x, out: cv2.convertScaleAbs(x, out, 1.2, 10),
            lambda x, out: cv2.addWeighted(x, 1.2, x, 0, 10, out),
        ],
        pillow=lambda x: x.point(LINEAR_TABLE),
        libvips=lambda x: x.linear(1.2, 10, uchar=x.format == "uchar"),
        npp=lambda x: npp.twist(x, LINEAR),
    ),
    Operator(
        "flip=h",
        opencv=lambda x, out: cv2.flip(x, 1, out),
        pillow=lambda x: ImageOps.mirror(x),
        torchvision=planar(lambda x: tv.horizontal_flip(x)),
        libvips=lambda x: x.fliphor(),
        npp=npp.flip,
    ),
    Operator(
        "pad=16",
        opencv=lambda x, out: cv2.copyMakeBorder(x, 16, 16, 16, 16, cv2.BORDER_CONSTANT, out),
        pillow=lambda x: ImageOps.expand(x, 16),
        torchvision=planar(lambda x: tv.pad(x, [16])),
        libvips=lambda x: x.embed(16, 16, x.width + 32, x.height + 32),
        npp=lambda x: npp.pad(x, 16),
    ),
    Operator(
        "normalize",
        opencv=lambda x, out: (
            cv2.LUT(x, NORMALIZE_TABLE, out)
            if x.itemsize == 1
            else cv2.transform(x, NORMALIZE, out)
        ),
        torchvision=planar(tv_normalize),
        npp=lambda x: npp.twist(npp.to_float(x) if x.element_size() == 1 else x, NORMALIZE),
    ),
    Operator(
        "convert=f32",
        shapes=U8_ONLY,
        opencv=[
            lambda x, out: cv2.LUT(x, UNIT_TABLE, out),
            lambda x, out: cv2.addWeighted(x, 1 / 255, x, 0, 0, out, cv2.CV_32F),
        ],
        torchvision=lambda x: tv.to_dtype(x, torch.float32, scale=True),
        libvips=lambda x: x.linear(1 / 255, 0),
        npp=npp.to_float,
    ),
    Operator(
        "layout=chw",
        opencv=cv_to_planes,
        torchvision=lambda x: x.movedim(-1, -3).contiguous(),
        npp=npp.to_planes,
    ),
    Operator(
        "resize={half}",
        "resize to half",
        opencv=Close(lambda x, out: cv2.resize(x, None, out, 0.5, 0.5, cv2.INTER_AREA)),
        pillow=lambda x: x.resize(half(*x.size), Image.BILINEAR),
        torchvision=planar(lambda x: tv.resize(x, list(half(*x.shape[-2:])))),
        libvips=Close(lambda x: x.resize(0.5, kernel=pyvips.Kernel.LINEAR)),
        npp=Close(lambda x: npp.halve(x, npp.INTER_SUPER)),
    ),
    Operator(
        "hqresize={half}",
        "hqresize to half",
        pillow=Close(lambda x: x.resize(half(*x.size), Image.LANCZOS)),
        libvips=Close(lambda x: x.resize(0.5)),
        npp=Close(lambda x: npp.halve(x, npp.INTER_LANCZOS)),
    ),
    warp("rotate", turned_30_degrees, "rotate=30"),
    warp("affine", lambda *_: SHEAR, f"affine={listed(SHEAR)}"),
    warp("perspective", lambda *_: TILT, f"perspective={listed(TILT)}"),
    Operator(
        "remap='synth:gradient,size={size},channels=2,dtype=f32',type=relative",
        "remap",
        opencv=Close(cv_remap),
        npp=Close(lambda x: npp.remap(x, stretch_map)),
    ),
    conv(np.array([[-0.1, -0.2, 0.1], [-0.3, 1.9, -0.2], [0.1, -0.2, -0.1]])),
    conv(np.arange(1, 26).reshape(5, 5) / 320),
    Operator(
        "sobel=1,0",
        opencv=lambda x, out: cv2.Sobel(x, cv2.CV_32F, 1, 0, out),
        npp=[
            lambda x: npp.bordered("nppif", "FilterSobelVert", npp.widen(x)),
            lambda x: npp.correlate(npp.widen(x), SOBEL_ACROSS),
        ],
    ),
    Operator("sobel", "sobel's magnitude", opencv=cv_gradient_magnitude),
    Operator(
        "laplacian",
        opencv=lambda x, out: cv2.Laplacian(x, cv2.CV_32F, out, 3),
        npp=lambda x: npp.correlate(npp.widen(x), LAPLACIAN),
    ),
    Operator(
        "sharpness=2",
        pillow=lambda x: ImageEnhance.Sharpness(x).enhance(2),
        torchvision=planar(lambda x: tv.adjust_sharpness(x, 2)),
    ),
    Operator(
        "bilateral=5,50,3",
        shapes=U8_ONLY,
        opencv=lambda x, out: cv2.bilateralFilter(x, 5, 50, 3, out),
        npp=Close(lambda x: npp.bilateral(x, 5, 50, 3)),
    ),
    *(gauss(side) for side in (3, 5)),
    *(blur(side) for side in (3, 5, 15, 101)),
    *(morphology("erode", side) for side in (3, 15, 101)),
    *(morphology("dilate", side) for side in (3, 5, 9)),
    *(median(side) for side in (3, 5, 15, 101)),
    Operator(
        "adaptive=7,5",
        "adaptive=7,5 (grey)",
        channels=1,
        shapes=U8_ONLY,
        opencv=lambda x, out: cv2.adaptiveThreshold(
            x, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 7, 5, out
        ),
        npp=Close(lambda x: npp.adaptive(x, 7, 5)),
    ),
    Operator(
        "equalize",
        shapes=U8_ONLY,
        opencv=lambda x, out: cv2.merge([cv2.equalizeHist(plane) for plane in cv2.split(x)], out),
        pillow=Close(lambda x: ImageOps.equalize(x)),
        torchvision=Close(planar(lambda x: tv.equalize(x))),
        libvips=Close(lambda x: x.hist_equal()),
    ),
    Operator(
        "clahe=2,8",
        "clahe=2,8 (grey)",
        channels=1,
        shapes=U8_ONLY,
        opencv=lambda x, out: cv2.createCLAHE(2, (8, 8)).apply(x, out),
    ),
    *COLOR_OPERATORS,
    Operator("jpeg=75", shapes=U8_ONLY, opencv=cv_jpeg, pillow=pillow_jpeg),
]
