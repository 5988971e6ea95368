"""Results, which any library that speaks DLPack takes without a copy."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator
from typing import Any

from rocpycv import _core
from rocpycv._device import CPU, Device

_ORDER = "<" if sys.byteorder == "little" else ">"  # NumPy takes "=" too, but Pillow does not

# DLPack's code and bits, and NumPy's name.
TYPES = {
    "u8": ((1, 8), "|u1"),
    "i8": ((0, 8), "|i1"),
    "u16": ((1, 16), f"{_ORDER}u2"),
    "f16": ((2, 16), f"{_ORDER}f2"),
    "bf16": ((4, 16), None),
    "f32": ((2, 32), f"{_ORDER}f4"),
    "u32": ((1, 32), f"{_ORDER}u4"),
    "i32": ((0, 32), f"{_ORDER}i4"),
    "i64": ((0, 64), f"{_ORDER}i8"),
}
PIXEL_TYPES = _core.type_names()
NO_SYNCHRONISATION = -1


def element_size(dtype: str) -> int:
    return TYPES[dtype][0][1] // 8


class Array:
    """Images or labels in the memory of the CPU or a GPU.

    Give it to `torch.from_dlpack`, `numpy.from_dlpack` or the like. The memory lives until the
    array and everything made from it have gone.
    """

    __slots__ = ("_device", "_memory", "_strides", "data_ptr", "dtype", "shape")

    def __init__(
        self,
        memory: object,
        address: int,
        device: Device,
        dtype: str,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
    ) -> None:
        self._memory, self._device, self._strides = memory, device, strides
        self.data_ptr = address
        self.dtype = dtype
        self.shape = shape

    @property
    def device(self) -> str:
        return str(self._device)

    def __repr__(self) -> str:
        return f"<rocpycv.Array {self.shape} {self.dtype} on {self.device}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __getitem__(self, index: int | slice) -> Array:
        """A view of one place along the first axis, or of a run of them."""
        places = range(len(self))[index]
        shape, strides = self.shape[1:], self._strides[1:]
        if isinstance(places, range):
            if places.step < 0:
                raise IndexError("a rocpycv.Array cannot be reversed, which PyTorch would refuse")
            shape, strides = (len(places), *shape), (places.step * self._strides[0], *strides)
            places = places.start
        address = self.data_ptr + places * self._strides[0] * element_size(self.dtype)
        return Array(self._memory, address, self._device, self.dtype, shape, strides)

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __reduce__(self) -> Any:
        raise TypeError("a rocpycv.Array cannot be pickled; make a tensor of it with from_dlpack")

    def cpu(self) -> Array:
        """The array itself if it is on the CPU, or else a copy there."""
        return self if self._device == CPU else self._copy_to_host()

    def tobytes(self) -> bytes:
        """The elements in C order, which is how Pillow's `fromarray` reads them."""
        return bytes(importlib.import_module("numpy").asarray(self.cpu()).tobytes())

    def _copy_to_host(self) -> Array:
        last = sum((n - 1) * stride for n, stride in zip(self.shape, self._strides, strict=True))
        size = 0 if 0 in self.shape else (last + 1) * element_size(self.dtype)
        memory, address = _core.copy_to_host(self._memory, self.data_ptr, size)
        return Array(memory, address, CPU, self.dtype, self.shape, self._strides)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if self._device != CPU:
            raise TypeError(f"the array is on {self.device}; call its cpu() first")
        if self.dtype == "bf16":
            raise TypeError("NumPy has no bf16")
        return {
            "version": 3,
            "data": (self.data_ptr, False),
            "typestr": TYPES[self.dtype][1],
            "shape": self.shape,
            "strides": tuple(stride * element_size(self.dtype) for stride in self._strides),
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device.kind, self._device.number

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        target = self._device if dl_device is None else Device(*dl_device)
        copied = bool(copy) or target != self._device
        if copied and (target != CPU or copy is False):
            raise BufferError(f"the array is on {self.device}, and can only be copied to the CPU")
        array = self._copy_to_host() if copied else self
        if target != CPU and stream != NO_SYNCHRONISATION:
            handle = target.stream(stream)
            _core.use_memory(self._memory, handle, target.keeps_stream(handle))
        return array._capsule(max_version is not None and max_version[0] >= 1, copied)

    def _capsule(self, is_versioned: bool = False, is_copy: bool = False) -> Any:
        return _core.export_tensor(
            self._memory,
            self.data_ptr,
            self._device,
            TYPES[self.dtype][0],
            self.shape,
            self._strides,
            is_versioned,
            is_copy,
        )


def exportable(array: Array) -> Any:
    """What `from_dlpack` takes soonest. On the CPU there is no stream to agree on."""
    return array._capsule() if array._device == CPU else array


def array_of(
    memory: object,
    device: Device,
    view: _core.View,
    *,
    channels_first: bool | None,
    count: int | None = None,
) -> Array:
    """A packed result, or `count` adjacent ones. With no order, a lone channel gets no axis."""
    address, width, height, channels, pixel_type, planar, _, _ = view
    step = 1 if planar else channels
    shape, strides = [height, width], [width * step, step]
    if channels_first is not None or channels > 1:
        place = 0 if channels_first else 2
        shape.insert(place, channels)
        strides.insert(place, height * width if planar else 1)
    if count is not None:
        shape.insert(0, count)
        strides.insert(0, height * width * channels)
    return Array(memory, address, device, PIXEL_TYPES[pixel_type], tuple(shape), tuple(strides))
