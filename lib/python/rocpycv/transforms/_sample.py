"""Finding the images in a sample, as torchvision does, and handing results back in kind."""

import importlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from rocpycv._array import Array
from rocpycv._picture import PLAIN_MODES, is_picture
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

    kind: Literal["picture", "tensor", "other"] = "other"
    dtype: str = "u8"
    channels: int = 3
    is_flat: bool = False  # a tensor with no axis for its channel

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
    """An array has its channels first."""
    if is_picture(image):
        return Form("picture", *PLAIN_MODES[image.mode])
    if isinstance(image, bytes):
        return Form()
    dtype = type_name(image.dtype)
    if dtype is None:
        raise InputError(f"images must be {', '.join(_TORCH_TYPES)}, not {image.dtype}")
    channels = image.shape[-3] if image.ndim > 2 else 1
    if channels not in (1, 3, 4):
        raise InputError(
            f"the image has {channels} channels, not 1, 3 or 4; "
            "as in torchvision, a tensor is CHW and a NumPy array is HWC"
        )
    return Form("tensor" if is_tensor(image) else "other", dtype, channels, image.ndim == 2)


def new_seed() -> int:
    """From torch's generator, so that `manual_seed` and a DataLoader's seeding apply."""
    return int(importlib.import_module("torch").randint(2**63 - 1, (), device="cpu"))


def _leaves(sample: Any) -> Iterator[Any]:
    if isinstance(sample, dict | list | tuple):
        for part in sample.values() if isinstance(sample, dict) else sample:
            yield from _leaves(part)
    else:
        yield sample


def map_leaves(sample: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(sample, dict):
        return {key: map_leaves(part, function) for key, part in sample.items()}
    if isinstance(sample, list | tuple):
        make = getattr(sample, "_make", type(sample))
        return make(map_leaves(part, function) for part in sample)
    return function(sample)


def map_images(sample: Any, function: Callable[[Any], Any]) -> Any:
    """Changes the PIL images, Images and Videos; or with none, the first array or file's bytes."""
    leaves = list(_leaves(sample))
    kinds = [type(leaf).__name__ if is_tensor(leaf) else None for leaf in leaves]
    for kind in set(kinds).intersection(_ANNOTATIONS):
        raise InputError(f"these transforms take images alone, and cannot move a {kind} with them")
    chosen = [
        place
        for place, leaf in enumerate(leaves)
        if is_picture(leaf) or kinds[place] in ("Image", "Video")
    ] or [
        place
        for place, leaf in enumerate(leaves)
        if isinstance(leaf, bytes) or hasattr(leaf, "__dlpack__")
    ][:1]
    if not chosen:
        raise TypeError("the sample holds no tensor, PIL image or file's bytes")
    results = (function(leaf) if place in chosen else leaf for place, leaf in enumerate(leaves))
    return map_leaves(sample, lambda _: next(results))


def as_picture(array: Array) -> Any:
    """From HWC."""
    pixels = importlib.import_module("numpy").asarray(array.cpu())
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    return importlib.import_module("PIL.Image").fromarray(pixels)


def as_tensor(array: Array) -> Any:
    return importlib.import_module("torch").from_dlpack(array)
