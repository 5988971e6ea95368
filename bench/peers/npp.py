"""NVIDIA's NPP through ctypes. Images are HWC tensors on the GPU, of u8 or f32."""

import ctypes
from collections.abc import Callable
from ctypes import Structure, byref, c_double, c_float, c_int, c_size_t, c_ubyte, c_uint, c_void_p
from functools import cache, lru_cache
from typing import Any

from .libraries import cuda_library, torch

VERTICAL_AXIS = 1
BORDER_REPLICATE = 2
INTER_LINEAR, INTER_SUPER, INTER_LANCZOS = 2, 8, 16
MASK_SIZES = {3: 200, 5: 201}


class Pair(Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", c_int), ("y", c_int))


class Rect(Structure):
    _fields_ = (("x", c_int), ("y", c_int), ("width", c_int), ("height", c_int))


class StreamContext(Structure):
    _fields_ = (
        ("stream", c_void_p),
        ("device", c_int),
        ("multiprocessors", c_int),
        ("threads_per_multiprocessor", c_int),
        ("threads_per_block", c_int),
        ("shared_bytes_per_block", c_size_t),
        ("major", c_int),
        ("minor", c_int),
        ("stream_flags", c_uint),
        ("reserved", c_int),
    )


@cache
def context() -> StreamContext:
    """For the default stream, which is torch's too. The limits of a block are those of all GPUs."""
    gpu = torch.cuda.get_device_properties(0)
    processors = gpu.multi_processor_count, gpu.max_threads_per_multi_processor
    return StreamContext(None, 0, *processors, 1024, 48 << 10, gpu.major, gpu.minor, 0, 0)


def version() -> str:
    function = cuda_library("nppc").nppGetLibVersion
    function.restype = ctypes.POINTER(c_int * 3)
    return ".".join(map(str, function().contents))


def call(library: str, name: str, *arguments: Any) -> None:
    cuda_library("nppc")  # which the others need, and may not find by themselves
    status = getattr(cuda_library(library), f"nppi{name}_Ctx")(*arguments, context())
    if status < 0:
        raise RuntimeError(f"nppi{name} returned {status}")


def flavour(image: Any) -> str:
    return f"{'8u' if image.element_size() == 1 else '32f'}_C{image.shape[2]}R"


def pixels(image: Any) -> tuple[c_void_p, int]:
    return c_void_p(image.data_ptr()), image.stride(0) * image.element_size()


def size(image: Any) -> Pair:
    return Pair(image.shape[1], image.shape[0])


def window(side: int) -> tuple[Pair, Pair]:
    return Pair(side, side), Pair(side // 2, side // 2)


@cache
def constants(values: tuple[float, ...], dtype: Any) -> Any:
    return torch.tensor(values, dtype=dtype, device="cuda")


def pointwise(library: str, name: str, image: Any, result: Any, *arguments: Any) -> Any:
    call(library, name, *pixels(image), *pixels(result), size(image), *arguments)
    return result


def bordered(library: str, name: str, image: Any, *arguments: Any, suffix: str = "") -> Any:
    result = torch.empty_like(image)
    source = *pixels(image), size(image), Pair(0, 0)
    name = f"{name}Border{suffix}_{flavour(image)}"
    call(library, name, *source, *pixels(result), size(image), *arguments, BORDER_REPLICATE)
    return result


def flip(image: Any) -> Any:
    name = f"Mirror_{flavour(image)}"
    return pointwise("nppig", name, image, torch.empty_like(image), VERTICAL_AXIS)


def twist(image: Any, matrix: Any) -> Any:
    name = "ColorTwist32f_8u_C3R" if image.element_size() == 1 else "ColorTwist_32f_C3R"
    return pointwise("nppicc", name, image, torch.empty_like(image), (c_float * 12)(*matrix.flat))


def to_float(image: Any) -> Any:
    result = torch.empty_like(image, dtype=torch.float32)
    return pointwise("nppidei", "Scale_8u32f_C3R", image, result, c_float(0), c_float(1))


def to_planes(image: Any) -> Any:
    result = image.new_empty((3, *image.shape[:2]))
    planes = (c_void_p * 3)(*(plane.data_ptr() for plane in result))
    name = f"Copy_{flavour(image).replace('C3', 'C3P3')}"
    call("nppidei", name, *pixels(image), planes, pixels(result[0])[1], size(image))
    return result


def pad(image: Any, amount: int) -> Any:
    result = image.new_empty((image.shape[0] + 2 * amount, image.shape[1] + 2 * amount, 3))
    views = *pixels(image), size(image), *pixels(result), size(result)
    black = (c_ubyte * 3)() if image.element_size() == 1 else (c_float * 3)()
    call("nppidei", f"CopyConstBorder_{flavour(image)}", *views, amount, amount, black)
    return result


def halve(image: Any, interpolation: int) -> Any:
    result = image.new_empty((image.shape[0] // 2, image.shape[1] // 2, 3))
    source, target = (
        (*pixels(view), size(view), Rect(0, 0, view.shape[1], view.shape[0]))
        for view in (image, result)
    )
    call("nppig", f"Resize_{flavour(image)}", *source, *target, interpolation)
    return result


def gauss_fixed(image: Any, side: int) -> Any:
    """With NPP's own choice of sigma."""
    return bordered("nppif", "FilterGauss", image, MASK_SIZES[side])


def gauss(image: Any, taps: tuple[float, ...]) -> Any:
    weights = c_void_p(constants(taps, torch.float32).data_ptr())
    return bordered("nppif", "FilterGaussAdvanced", image, len(taps), weights)


def rectangle(image: Any, name: str, side: int) -> Any:
    """`name` is Box, Min or Max."""
    return bordered("nppif", f"Filter{name}", image, *window(side))


def morphology(image: Any, name: str, side: int) -> Any:
    """`name` is Erode or Dilate."""
    if side == 3:
        return bordered("nppim", f"{name}3x3", image)
    mask = c_void_p(constants((1,) * side**2, torch.uint8).data_ptr())
    return bordered("nppim", name, image, mask, *window(side))


def median(image: Any, side: int) -> Any:
    """Leaves out the border, for which NPP has a slower function."""
    result = torch.empty_like(image)
    edge = side // 2
    source, target = (view[edge:-edge, edge:-edge] for view in (image, result))
    needed = c_uint()
    name = f"FilterMedianGetBufferSize_{flavour(image)}"
    call("nppif", name, size(source), Pair(side, side), byref(needed))
    scratch = image.new_empty(needed.value + 1, dtype=torch.uint8)
    name = f"FilterMedian_{flavour(image)}"
    pointwise("nppif", name, source, target, *window(side), c_void_p(scratch.data_ptr()))
    return result


def adaptive(image: Any, side: int, offset: float) -> Any:
    levels = c_float(offset), c_ubyte(255), c_ubyte(0)
    return bordered("nppif", "FilterThresholdAdaptiveBox", image, Pair(side, side), *levels)


def widen(image: Any) -> Any:
    """No filter of NPP's makes floats of bytes."""
    if image.element_size() > 1:
        return image
    result = torch.empty_like(image, dtype=torch.float32)
    return pointwise("nppidei", "Convert_8u32f_C3R", image, result)


def correlate(image: Any, weights: Any) -> Any:
    mirrored = c_void_p(constants(tuple(weights.ravel()[::-1].tolist()), torch.float32).data_ptr())
    suffix = "32f" if image.element_size() == 1 else ""
    return bordered("nppif", "Filter", image, mirrored, *window(len(weights)), suffix=suffix)


def bilateral(image: Any, side: int, color: float, space: float) -> Any:
    variances = c_float(color**2), c_float(space**2)
    return bordered("nppif", "FilterBilateralGauss", image, side // 2, 1, *variances)


class Frames:
    """The 16:9 frames of a tall image, which a warp must take apart, and a result for each.

    NPP leaves a pixel alone if it comes from outside. The results are cleared once, untimed.
    """

    def __init__(self, image: Any) -> None:
        self.size = Pair(image.shape[1], image.shape[1] * 9 // 16)
        self.rect = Rect(0, 0, self.size.x, self.size.y)
        self.result = torch.zeros_like(image)
        sources, targets = (map(pixels, view.split(self.size.y)) for view in (image, self.result))
        self.pairs = list(zip(sources, targets, strict=True))


# What is prepared for a call is kept, under the identity of its tensor.
CALLS_PER_BATCH = 4
BySize = Callable[[int, int], Any]


@lru_cache(maxsize=CALLS_PER_BATCH)
def frames_of(image: Any) -> Frames:
    return Frames(image)


def warp_each(image: Any, kind: str, matrix_for: BySize) -> Any:
    """`kind` is Affine or Perspective."""
    frames, name = frames_of(image), f"Warp{kind}_{flavour(image)}"
    matrix = (c_double * 9)(*matrix_for(frames.size.x, frames.size.y).flat)
    for (source, stride), target in frames.pairs:
        views = source, frames.size, stride, frames.rect, *target, frames.rect
        call("nppig", name, *views, matrix, INTER_LINEAR)
    return frames.result


@lru_cache(maxsize=CALLS_PER_BATCH)
def batch_list(frames: Frames, kind: str, matrix_for: BySize) -> Any:
    """NppiWarpAffineBatchCXR and its like, whose every field takes eight bytes."""
    matrix = tuple(matrix_for(frames.size.x, frames.size.y).ravel().tolist())
    rest = constants(matrix, torch.float64).data_ptr(), *[0] * len(matrix)
    rows = [(a.value, a_step, b.value, b_step, *rest) for (a, a_step), (b, b_step) in frames.pairs]
    entries = torch.tensor(rows, dtype=torch.int64, device="cuda")
    call("nppig", f"Warp{kind}BatchInit", c_void_p(entries.data_ptr()), len(entries))
    return entries


def warp_batch(image: Any, kind: str, matrix_for: BySize) -> Any:
    frames = frames_of(image)
    entries = c_void_p(batch_list(frames, kind, matrix_for).data_ptr()), len(frames.pairs)
    name = f"Warp{kind}Batch_{flavour(image)}"
    call("nppig", name, frames.size, frames.rect, frames.rect, INTER_LINEAR, *entries)
    return frames.result


@cache
def map_planes(map_for: BySize, width: int, height: int) -> Any:
    return torch.from_numpy(map_for(width, height)).cuda().movedim(-1, 0).contiguous()


def remap(image: Any, map_for: BySize) -> Any:
    frames, name = frames_of(image), f"Remap_{flavour(image)}"
    xs, ys = map(pixels, map_planes(map_for, frames.size.x, frames.size.y))
    for (source, stride), target in frames.pairs:
        views = source, frames.size, stride, frames.rect, *xs, *ys, *target, frames.size
        call("nppig", name, *views, INTER_LINEAR)
    return frames.result


def recolor(image: Any, library: str, name: str, *arguments: Any) -> Any:
    """A function from three channels to three of the same type."""
    return pointwise(
        library, f"{name}_{flavour(image)}", image, torch.empty_like(image), *arguments
    )


def swap_red_and_blue(image: Any) -> Any:
    return recolor(image, "nppidei", "SwapChannels", (c_int * 3)(2, 1, 0))


def to_gray(image: Any) -> Any:
    name = f"RGBToGray_{flavour(image).replace('C3', 'C3C1')}"
    return pointwise("nppicc", name, image, image.new_empty((*image.shape[:2], 1)))


def look_up(image: Any, table: tuple[int, ...]) -> Any:
    tables = (c_void_p * 3)(*[constants(table, torch.uint8).data_ptr()] * 3)
    return recolor(image, "nppicc", "LUTPalette", tables, 8)


def keep_bits(image: Any, mask: int) -> Any:
    result = torch.empty_like(image)
    masks = (c_ubyte * 3)(*[mask] * 3)
    call("nppial", "AndC_8u_C3R", *pixels(image), masks, *pixels(result), size(image))
    return result


def threshold(image: Any, level: int) -> Any:
    limits = ((c_ubyte * 3)(*[value] * 3) for value in (level + 1, 0, level, 255))
    return recolor(image, "nppitc", "Threshold_LTValGTVal", *limits)


def histogram(image: Any) -> Any:
    counts = image.new_empty((3, 256), dtype=torch.int32)
    edges, low, high = ((c_int * 3)(*[value] * 3) for value in (257, 0, 256))
    needed = c_size_t()
    call("nppist", "HistogramEvenGetBufferSize_8u_C3R", size(image), edges, byref(needed))
    scratch = image.new_empty(needed.value + 1)
    rows = (c_void_p * 3)(*(row.data_ptr() for row in counts))
    bins = rows, edges, low, high, c_void_p(scratch.data_ptr())
    call("nppist", "HistogramEven_8u_C3R", *pixels(image), size(image), *bins)
    return counts.T


def nv12_planes(image: Any) -> Any:
    return (c_void_p * 2)(image.data_ptr(), image[len(image) // 3 * 2].data_ptr())


def to_nv12(image: Any, matrix: Any) -> Any:
    height, width = image.shape[:2]
    result = image.new_empty((height // 2 * 3, width, 1))
    target = nv12_planes(result), (c_int * 2)(width, width), size(image)
    name = "RGBToNV12_8u_ColorTwist32f_C3P2R"
    call("nppicc", name, *pixels(image), *target, (c_float * 12)(*matrix.flat))
    return result


def from_nv12(image: Any) -> Any:
    """By BT.709, from the limited range."""
    result = image.new_empty((len(image) // 3 * 2, image.shape[1], 3))
    source = nv12_planes(image), pixels(image)[1]
    call("nppicc", "NV12ToRGB_709CSC_8u_P2C3R", *source, *pixels(result), size(result))
    return result
