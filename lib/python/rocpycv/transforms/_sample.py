"""Finding the images in a sample, as torchvision does, and handing results back in kind."""

import importlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from rocpycv._array import Array
from rocpycv._borrow import is_picture
from rocpycv.errors import InputError

_TORCH_TYPES = {
    "uint8": "u8",
    "uint16": "u16",
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
}
_ANNOTATIONS = ("BoundingBoxes", "KeyPoints", "Mask")


@dataclass
class Form:
    """What an image is, at some point in a chain of transforms."""

    is_picture: bool = False
    dtype: str = "u8"
    is_gray: bool = False

    @property
    def is_float(self) -> bool:
        return "f" in self.dtype


def type_name(dtype: object) -> str | None:
    """A pipeline's word for a torch or NumPy type."""
    return _TORCH_TYPES.get(str(dtype).removeprefix("torch."))


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def form_of(image: Any) -> Form:
    if is_picture(image):
        gray_types = {"1": "u8", "L": "u8", "I;16": "u16", "F": "f32"}
        return Form(True, gray_types.get(image.mode, "u8"), image.mode in gray_types)
    if isinstance(image, bytes):
        return Form()
    dtype = type_name(image.dtype)
    if dtype is None:
        raise InputError(f"images must be {', '.join(_TORCH_TYPES)}, not {image.dtype}")
    return Form(False, dtype, image.ndim < 3 or image.shape[-3] == 1)


def new_seed() -> int:
    """From torch's generator, so that `manual_seed` and a DataLoader's seeding apply."""
    return int(importlib.import_module("torch").randint(2**63 - 1, (), device="cpu"))


def _leaves(sample: Any) -> Iterator[Any]:
    if isinstance(sample, dict | list | tuple):
        for part in sample.values() if isinstance(sample, dict) else sample:
            yield from _leaves(part)
    else:
        yield sample


def _replaced(sample: Any, results: dict[int, Any]) -> Any:
    if isinstance(sample, dict):
        return {key: _replaced(part, results) for key, part in sample.items()}
    if isinstance(sample, list | tuple):
        make = getattr(sample, "_make", type(sample))
        return make(_replaced(part, results) for part in sample)
    return results.get(id(sample), sample)


def map_images(sample: Any, function: Callable[[Any], Any]) -> Any:
    """Changes the PIL images, Images and Videos; or with none, the first array or file's bytes."""
    leaves = list(_leaves(sample))
    kinds = [type(leaf).__name__ if is_tensor(leaf) else None for leaf in leaves]
    for kind in set(kinds).intersection(_ANNOTATIONS):
        raise InputError(f"these transforms take images alone, and cannot move a {kind} with them")
    images = [
        leaf
        for leaf, kind in zip(leaves, kinds, strict=True)
        if is_picture(leaf) or kind in ("Image", "Video")
    ] or [leaf for leaf in leaves if isinstance(leaf, bytes) or hasattr(leaf, "__dlpack__")][:1]
    if not images:
        raise TypeError("the sample holds no tensor, PIL image or file's bytes")
    return _replaced(sample, {id(image): function(image) for image in images})


def as_picture(array: Array) -> Any:
    """From HWC."""
    pixels = importlib.import_module("numpy").asarray(array.cpu())
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    return importlib.import_module("PIL.Image").fromarray(pixels)


def as_tensor(array: Array) -> Any:
    return importlib.import_module("torch").from_dlpack(array)
