"""The parts of a sample, and which of them a transform changes, by torchvision's rules."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import numpy
import PIL.Image
import torch
from torch.utils._pytree import tree_flatten, tree_unflatten
from torchvision import tv_tensors

from rocpycv import _core
from rocpycv._translate.form import Form, Kind
from rocpycv.torch._tensors import form_for, form_of_tensor

_KINDS: list[tuple[type, Kind]] = [
    (tv_tensors.Image, "image"),
    (tv_tensors.Video, "video"),
    (tv_tensors.TVTensor, "annotation"),
    (torch.Tensor, "tensor"),
    (PIL.Image.Image, "picture"),
    (numpy.ndarray, "array"),
]
_SURELY_IMAGES = {"file", "picture", "image", "video"}
_CHANNELS = {"L": 1, "RGB": 3, "RGBA": 4}

FILE = Form("file", python_type=PIL.Image.Image)
_ANNOTATION, _OTHER = Form("annotation", None), Form("other", None)


@cache
def _kind_of(python_type: type) -> Kind:
    return next((kind for base, kind in _KINDS if issubclass(python_type, base)), "other")


def is_image_tensor(part: Any) -> bool:
    """A subclass may have kernels of its own registered with torchvision, and so is not one."""
    return type(part) in (torch.Tensor, tv_tensors.Image, tv_tensors.Video)


def form_of(part: Any) -> Form:
    """Parts that are alike have the very same one."""
    python_type: type = type(part)
    kind = _kind_of(python_type)
    if kind in ("tensor", "image", "video"):
        return form_of_tensor(part, kind)
    if kind == "picture":
        shape = _CHANNELS.get(part.mode, 0), part.height, part.width
        return form_for(part, kind, "uint8", shape)
    if kind == "array":
        dtype = part.dtype if part.ndim <= 3 else None
        return form_for(part, kind, dtype, part.shape[2:] + part.shape[:2])
    return _ANNOTATION if kind == "annotation" else _OTHER


def forms_of(parts: Sequence[Any], *, needs_image: bool = False) -> list[Form]:
    """Bytes are left alone, as torchvision leaves them, in a sample that has another image.

    So are bytes of no known format, unless an image is needed: the decoder then says what is wrong.
    """
    forms = [form_of(part) for part in parts]
    files = [i for i, part in enumerate(parts) if isinstance(part, bytes | bytearray | memoryview)]
    if not files or any(form.kind in _SURELY_IMAGES for form in forms):
        return forms
    axes = max(getattr(part, "ndim", 0) for part in parts)
    known = [place for place in files if axes < 3 and _core.is_image_file(bytes(parts[place]))]
    for place in known or files[: needs_image and axes < 2]:
        forms[place] = FILE
    return forms


def choose(kinds: Sequence[Kind], takes: Collection[str]) -> list[int]:
    """The places to change. The first plain tensor is an image, if there is no other."""
    places = [place for place, kind in enumerate(kinds) if kind in takes]
    plain = [place for place in places if kinds[place] == "tensor"]
    labels = set(plain[_SURELY_IMAGES.isdisjoint(kinds) :])
    return [place for place in places if place not in labels]


class Sample:
    """A transform's inputs, taken apart as torchvision takes them."""

    def __init__(self, inputs: tuple[Any, ...]) -> None:
        self.parts: list[Any]
        self.parts, self._structure = tree_flatten(inputs)

    def rebuilt(self) -> tuple[Any, ...]:
        return tuple(tree_unflatten(self.parts, self._structure))


def whole(inputs: tuple[Any, ...]) -> Any:
    return inputs if len(inputs) > 1 else inputs[0]
