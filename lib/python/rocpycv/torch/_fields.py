"""A batch of samples taken apart into fields, and what each field is."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal, get_args

import torch

from rocpycv import _core
from rocpycv._picture import is_picture
from rocpycv.errors import UsageError
from rocpycv.torch._datasets import File, Listed, is_of

Role = Literal["image", "mask", "xyxy", "xywh", "cxcywh", "keypoints", "keep"]
_ROLES = ", ".join(map(repr, get_args(Role)))
BOX_FORMATS = ("xyxy", "xywh", "cxcywh")

_BY_CLASS: dict[str, Role] = {"Image": "image", "Mask": "mask", "KeyPoints": "keypoints"}
_BY_KEY: dict[Hashable, Role] = {
    "boxes": "xyxy",
    "mask": "mask",
    "masks": "mask",
    "keypoints": "keypoints",
    **dict.fromkeys(("image_id", "size", "orig_size"), "keep"),
}
_IMAGE_KEYS = {"image", "img", "pixel_values"}
_UNCLEAR_KEYS = {"bbox", "bboxes", "bndbox"}
_NAME_KEYS = r"(?i)_*((image|img|file|coco|flickr|local)_?)*(name|path|file|url|id|key)_*"
_EXTENSIONS = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".ppm", ".pgm")


@dataclass(eq=False)
class Field:
    """One place in every sample. It has `inner` fields if it is a dict or a tuple."""

    key: Hashable
    values: Sequence[Any]
    inner: list[Field] = field(default_factory=list)
    role: Role | None = None

    def leaves(self) -> list[Field]:
        return [leaf for part in self.inner for leaf in part.leaves()] or [self]


def is_file_record(value: object) -> bool:
    """As Hugging Face's data sets hold an image."""
    return isinstance(value, dict) and value.keys() == {"bytes", "path"}


def file_of(value: Any) -> Any:
    """A path as text, a file's bytes, or else the value."""
    if is_file_record(value):
        value = value["bytes"] or value["path"]
    return os.fsdecode(value) if isinstance(value, os.PathLike) else value


def plain_tensor(value: Any) -> torch.Tensor:
    """PyTorch takes no array that runs backwards, nor a data frame's array of arrays."""
    if is_of(value, "numpy", "ndarray"):
        value = [row.tolist() for row in value] if value.dtype == object else value.copy()
    return torch.as_tensor(() if value is None else value).as_subclass(torch.Tensor).cpu()


def check_roles(roles: Mapping[Hashable, Role]) -> None:
    for key, role in roles.items():
        if role not in get_args(Role):
            raise UsageError(f"fields[{key!r}] must be one of {_ROLES}, not {role!r}")


def _columns(values: Sequence[Any], is_top: bool) -> dict[Hashable, Sequence[Any]]:
    """A list within a sample is one value, since its length may vary."""
    first = values[0]
    if isinstance(first, Mapping) and not is_file_record(first):
        keys = dict.fromkeys(chain.from_iterable(values))
        return {key: [value.get(key) for value in values] for key in keys}
    if is_top:
        is_divided = isinstance(first, list | tuple) and not isinstance(first, Listed)
    else:
        is_divided = type(first) is tuple and not all(
            isinstance(v, int | float | str) for v in first
        )
    is_divided = is_divided and (is_top or len(set(map(len, values))) == 1)
    return dict(enumerate(zip(*values, strict=True))) if is_divided else {}


def _split(whole: Field, roles: Mapping[Hashable, Role], is_top: bool = True) -> Field:
    if whole.key not in roles and whole.key not in _BY_KEY:
        columns = _columns(whole.values, is_top).items()
        whole.inner = [_split(Field(*column), roles, False) for column in columns]
    return whole


def example_of(leaf: Field) -> Any:
    return next((value for value in leaf.values if value is not None), None)


def _evident_role(key: Hashable, value: Any) -> Role | None:
    if isinstance(value, int | float | None):
        return "keep"
    if is_of(value, "torchvision", "BoundingBoxes"):
        name = value.format.name.lower()
        if name not in BOX_FORMATS:
            raise UsageError(f"rotated boxes ({value.format.name}) cannot be loaded")
        return name  # type: ignore[no-any-return]
    for name, role in _BY_CLASS.items():
        if is_of(value, "torchvision", name):
            return role
    return _BY_KEY.get(key)


def _likeness(value: Any) -> int:
    """How surely it is an image: a file's name may stand beside one, and an array may be a mask."""
    if isinstance(value, File | Listed) or is_file_record(value) or is_picture(value):
        return 3
    if isinstance(value, bytes | bytearray | memoryview):
        return 3 * _core.is_image_file(bytes(value))
    if isinstance(value, str | os.PathLike):
        return 2 * os.fsdecode(value).lower().endswith(_EXTENSIONS)
    return getattr(value, "ndim", 0) in (2, 3) and sorted(value.shape)[-2] > 1


def _find_image(leaves: list[Field]) -> Field:
    def rank(leaf: Field) -> tuple[bool, int]:
        likeness = _likeness(example_of(leaf))
        return likeness > 0 and leaf.key in _IMAGE_KEYS, likeness

    images = [leaf for leaf in leaves if leaf.role == "image"]
    best = max((leaf for leaf in leaves if leaf.role is None), key=rank, default=None)
    if not images and best and rank(best)[1]:
        return best
    if len(images) != 1:
        keys = ", ".join(repr(leaf.key) for leaf in images or leaves)
        raise UsageError(
            f"one of the fields {keys} must be the image; say which with fields={{key: 'image'}}"
        )
    return images[0]


def _may_be_annotation(key: Hashable, value: Any) -> bool:
    if isinstance(value, str | os.PathLike) and re.fullmatch(_NAME_KEYS, str(key)):
        return False
    if isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple):
        return len(value[0]) == 4 and isinstance(value[0][0], int | float)
    return bool(_likeness(value)) or getattr(value, "shape", ())[1:] == (4,)


def _check_unknown(leaf: Field, has_boxes: bool) -> None:
    """What looks like an annotation must not be left behind unmoved, unless the user says so."""
    key, value = leaf.key, example_of(leaf)
    first = value[0] if isinstance(value, list) and value else None
    if isinstance(first, Mapping) and not _UNCLEAR_KEYS.isdisjoint(first):
        raise UsageError(
            f"{key!r} is a list of objects; give one dict with the boxes in one array, "
            "as wrap_dataset_for_transforms_v2 does"
        )
    if (key in _UNCLEAR_KEYS and not has_boxes) or _may_be_annotation(key, value):
        raise UsageError(f"say what the field {key!r} is, with fields={{{key!r}: ...}}: {_ROLES}")


def take_apart(samples: Sequence[Any], roles: Mapping[Hashable, Role]) -> Field:
    """One of the leaves has the role of the image."""
    whole = _split(Field(None, samples), roles)
    leaves = whole.leaves()
    for key in roles.keys() - {leaf.key for leaf in leaves}:
        raise UsageError(f"fields names {key!r}, which the samples do not have")
    for leaf in leaves:
        leaf.role = roles.get(leaf.key) or _evident_role(leaf.key, example_of(leaf))
    _find_image(leaves).role = "image"
    has_boxes = any(leaf.role in BOX_FORMATS for leaf in leaves)
    for leaf in leaves:
        if leaf.role is None:
            _check_unknown(leaf, has_boxes)
    return whole
