"""The parts of a sample, and which of them a transform changes, by torchvision's rules."""

import importlib
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from rocpycv import _core
from rocpycv._picture import is_picture

# A picture is a PIL image, and an array NumPy's. Images, videos and annotations are tv_tensors.
Kind = Literal["file", "picture", "array", "tensor", "image", "video", "annotation", "other"]

_TV_TENSORS: dict[str, Kind] = {"Image": "image", "Video": "video", "TVTensor": "annotation"}
_SURELY_IMAGES = {"file", "picture", "image", "video"}
IMAGES = frozenset({*_SURELY_IMAGES, "tensor"})


def _is_a(value: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_tensor(value: Any) -> bool:
    return _is_a(value, "torch", "Tensor")


def _is_bytes(value: Any) -> bool:
    return isinstance(value, bytes | bytearray | memoryview)


def kind_of(part: Any) -> Kind:
    if is_tensor(part):
        names = (ancestor.__name__ for ancestor in type(part).__mro__)
        return next((_TV_TENSORS[name] for name in names if name in _TV_TENSORS), "tensor")
    if is_picture(part):
        return "picture"
    return "array" if _is_a(part, "numpy", "ndarray") else "other"


def kinds_of(parts: Sequence[Any], *, needs_image: bool = False) -> list[Kind]:
    """Bytes are left alone, as torchvision leaves them, in a sample that has another image.

    So are bytes of no known format, unless an image is needed: the decoder then says what is wrong.
    """
    kinds = [kind_of(part) for part in parts]
    files = [place for place, part in enumerate(parts) if _is_bytes(part)]
    if not files or not _SURELY_IMAGES.isdisjoint(kinds):
        return kinds
    axes = max(getattr(part, "ndim", 0) for part in parts)
    known = [place for place in files if axes < 3 and _core.is_image_file(bytes(parts[place]))]
    for place in known or files[: needs_image and axes < 2]:
        kinds[place] = "file"
    return kinds


def choose(kinds: Sequence[Kind], is_taken: Iterable[bool]) -> list[int]:
    """The places to change. The first plain tensor is an image, if there is no other."""
    places = [place for place, taken in enumerate(is_taken) if taken]
    plain = [place for place in places if kinds[place] == "tensor"]
    labels = set(plain[_SURELY_IMAGES.isdisjoint(kinds) :])
    return [place for place in places if place not in labels]


class Sample:
    """A transform's inputs, taken apart as torchvision takes them."""

    def __init__(self, inputs: tuple[Any, ...]) -> None:
        self._trees = importlib.import_module("torch.utils._pytree")
        self.parts: list[Any]
        self.parts, self._structure = self._trees.tree_flatten(whole(inputs))

    def rebuilt(self) -> Any:
        return self._trees.tree_unflatten(self.parts, self._structure)


def whole(inputs: tuple[Any, ...]) -> Any:
    return inputs if len(inputs) > 1 else inputs[0]
