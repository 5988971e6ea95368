"""Other libraries' arrays, as the views that the engine reads and writes."""

from __future__ import annotations

import math
import sys
from typing import Any

from rocpycv import _core
from rocpycv._array import PIXEL_TYPES, TYPES
from rocpycv._core import MAX_SIDE
from rocpycv._device import CPU, Device, from_dlpack
from rocpycv.errors import InputError, UsageError

_TYPE_NUMBERS = {TYPES[name][0]: number for number, name in enumerate(PIXEL_TYPES)}
_TYPE_WORDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}


def _device_of(source: Any) -> Device:
    # PyTorch would ask CUDA whether the memory is pinned, which fails in a forked worker.
    on_host = getattr(source, "is_cpu", False) is True
    return CPU if on_host else from_dlpack(*source.__dlpack_device__())


def is_on_gpu(source: Any) -> bool:
    return hasattr(source, "__dlpack_device__") and _device_of(source) != CPU


def _capsule_of(source: Any, stream: Any) -> object:
    if type(source).__name__ == "PyCapsule":
        return source
    if not hasattr(source, "__dlpack__"):
        raise TypeError(
            f"expected an array, a PIL image or a file's bytes, not {type(source).__name__}"
        )
    device = _device_of(source)
    if device == CPU:
        return _export(source)
    # PyTorch exports only from the current device, and others take the default stream to be its.
    with device.selected():
        return _export(source, stream=device.stream(stream))


def _export(source: Any, **options: int) -> object:
    try:
        return source.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        return source.__dlpack__(**options)


class Borrowed:
    """An array of HW, HWC or NHWC axes, or of CHW or NCHW, whatever their order in memory.

    It keeps the memory alive, and has made `stream` wait until the producer has written it.
    """

    def __init__(
        self, source: Any, channels_first: bool, stream: Any, *, has_alpha: bool = False
    ) -> None:
        self.has_alpha = has_alpha
        self.owner, self.address, device, dtype, shape, strides, self.read_only = (
            _core.import_tensor(_capsule_of(source, stream))
        )
        self.device = from_dlpack(*device)
        if dtype not in _TYPE_NUMBERS:
            name = f"{_TYPE_WORDS.get(dtype[0], 'type ')}{dtype[1]}"
            raise InputError(f"arrays must be {', '.join(PIXEL_TYPES[:-1])}, not {name}")
        self.type, self.element_size = _TYPE_NUMBERS[dtype], dtype[1] // 8
        self.axis_count = len(shape)
        if self.axis_count not in (2, 3, 4) or 0 in shape:
            raise InputError(f"an array of shape {tuple(shape)} is not an image or a batch")

        strides = strides or [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        axes = list(zip(shape, strides, strict=True))
        channel = (1, 1) if len(axes) == 2 else axes.pop(-3 if channels_first else -1)
        self.axes = [*[(1, 0)] * (3 - len(axes)), *axes, channel]
        self.count, height, width, channels = (length for length, _ in self.axes)
        if channels not in (1, 3, 4):
            other = "hwc" if channels_first else "chw"
            raise InputError(
                f"an array of shape {tuple(shape)} has {channels} channels, not 1, 3 or 4; "
                f"if it is {other.upper()}, say input_layout='{other}'"
            )
        if max(width, height) > MAX_SIDE:
            raise InputError(f"{width}x{height} is beyond the limit of {MAX_SIDE} pixels a side")

        across = self.axes[2][1]
        interleaved = (width == 1 or across == channels) and (channels == 1 or channel[1] == 1)
        self.planar = not interleaved
        self.has_whole_rows = (
            interleaved or width == 1 or across == 1
        ) and self.address % self.element_size == 0

    def views(self) -> list[_core.View]:
        (count, step), (height, row), (width, _), (channels, plane) = self.axes
        step, row, plane = (stride * self.element_size for stride in (step, row, plane))
        return [
            (self.address + i * step, width, height, channels, self.type, self.planar, row, plane)
            for i in range(count)
        ]

    def overlaps(self, other: Borrowed) -> bool:
        ours, theirs = self._extent(), other._extent()
        return self.device == other.device and ours[0] < theirs[1] and theirs[0] < ours[1]

    def _extent(self) -> tuple[int, int]:
        reaches = [(length - 1) * stride * self.element_size for length, stride in self.axes]
        return (
            self.address + sum(min(reach, 0) for reach in reaches),
            self.address + sum(max(reach, 0) for reach in reaches) + self.element_size,
        )


def _is_numpy(source: Any) -> bool:
    """NumPy exports no swapped bytes or odd strides, nor before version 2.1 a read-only array."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(source, numpy.ndarray)


def borrow_input(source: Any, channels_first: bool, stream: Any) -> Borrowed:
    try:
        borrowed = Borrowed(source, channels_first, stream)
    except BufferError:
        if not _is_numpy(source):
            raise
        source = source.astype(source.dtype.newbyteorder("="))
        borrowed = Borrowed(source, channels_first, stream)
    # Kernels read whole rows, so an array such as image[..., ::-1] is packed by its own library.
    pack = getattr(source, "contiguous", None) or getattr(source, "copy", None)
    if not borrowed.has_whole_rows and pack:
        borrowed = Borrowed(pack(), channels_first, stream)
    if not borrowed.has_whole_rows:
        raise InputError("the elements of a row must be adjacent; make the array contiguous")
    return borrowed


def borrow_output(out: Any, channels_first: bool, stream: Any) -> Borrowed:
    try:
        borrowed = Borrowed(out, channels_first, stream)
    except BufferError:
        if not _is_numpy(out):
            raise
        raise UsageError(
            "out is read-only, or its elements are not as this machine holds them"
        ) from None
    except InputError as error:
        raise UsageError(f"out: {error}") from None
    if borrowed.read_only:
        raise UsageError("out is read-only")
    repeats = any(length > 1 and stride == 0 for length, stride in borrowed.axes)
    if repeats or not borrowed.has_whole_rows:
        raise UsageError("the elements of a row of out must be adjacent, and its own")
    note_written(out)
    return borrowed


def note_written(out: Any) -> Any:
    """As for any operation in place, autograd then refuses a gradient that needs the old values."""
    torch = sys.modules.get("torch")
    if torch and isinstance(out, torch.Tensor):
        torch.autograd.graph.increment_version(out)
    return out
