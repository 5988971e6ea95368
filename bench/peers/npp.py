"""NVIDIA's NPP through ctypes. Images are HWC tensors on the GPU, of u8 or f32."""

import ctypes
from ctypes import Structure, byref, c_float, c_int, c_size_t, c_ubyte, c_uint, c_void_p
from functools import cache
from typing import Any

from .libraries import cuda_library, torch

VERTICAL_AXIS = 1
BORDER_REPLICATE = 2
INTER_SUPER, INTER_LANCZOS = 8, 16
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


def bordered(library: str, name: str, image: Any, *arguments: Any) -> Any:
    result = torch.empty_like(image)
    source = *pixels(image), size(image), Pair(0, 0)
    name = f"{name}Border_{flavour(image)}"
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
