"""A batch of samples taken apart into fields, and what each field is."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from rocpycv import _core
from rocpycv._picture import is_picture
from rocpycv.errors import UsageError
from rocpycv.torch._datasets import File, Listed, is_of

Role = Literal["image", "mask", "xyxy", "xywh", "cxcywh", "keypoints", "keep"]
BOX_FORMATS = ("xyxy", "xywh", "cxcywh")

_BY_CLASS: dict[str, Role] = {"Image": "image", "Mask": "mask", "KeyPoints": "keypoints"}
_BY_KEY: dict[Hashable, Role] = {
    "boxes": "xyxy",
    "mask": "mask",
    "masks": "mask",
    "keypoints": "keypoints",
}
_UNCLEAR_KEYS = {"bbox", "bboxes"}
_EXTENSIONS = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".ppm", ".pgm")


@dataclass(eq=False)
class Field:
    """One place in every sample. It has `inner` fields if it is a dict or a tuple."""

    key: Hashable
    values: Sequence[Any]
    parent: Field | None = None
    inner: list[Field] = field(default_factory=list)
    role: Role | None = None

    def leaves(self) -> list[Field]:
        return [leaf for part in self.inner for leaf in part.leaves()] or [self]


def is_file_record(value: object) -> bool:
    """As Hugging Face's data sets hold an image."""
    return isinstance(value, dict) and value.keys() == {"bytes", "path"}


def check_roles(roles: Mapping[Hashable, Role]) -> None:
    for key, role in roles.items():
        if role not in get_args(Role):
            raise UsageError(f"fields[{key!r}] must be one of {get_args(Role)}, not {role!r}")


def _columns(values: Sequence[Any], is_top: bool) -> dict[Hashable, Sequence[Any]]:
    """A list within a sample is one value, since its length may vary."""
    first = values[0]
    if isinstance(first, Mapping) and not is_file_record(first):
        # torchvision gives an image with no objects fewer keys.
        keys = first if len(set(map(len, values))) == 1 else max(values, key=len)
        return {key: [value.get(key) for value in values] for key in keys}
    if isinstance(first, list | tuple if is_top else tuple) and not isinstance(first, Listed):
        return (
            dict(enumerate(zip(*values, strict=True)))
            if is_top or len(set(map(len, values))) == 1
            else {}
        )
    return {}


def _split(whole: Field, roles: Mapping[Hashable, Role]) -> Field:
    if whole.key not in roles:
        columns = _columns(whole.values, whole.parent is None)
        whole.inner = [_split(Field(*column, whole), roles) for column in columns.items()]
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
    """How surely it is an image. A caption or a file's name may stand beside one."""
    if isinstance(value, File | Listed) or is_file_record(value) or is_picture(value):
        return 3
    if isinstance(value, bytes | bytearray | memoryview):
        return 3 * _core.is_image_file(bytes(value))
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value).lower().endswith(_EXTENSIONS)
    return 2 * (getattr(value, "ndim", 0) in (2, 3) and min(value.shape[-2:]) > 1)


def _check_others(leaves: list[Field], image: Field) -> None:
    """What looks like an annotation must not be left behind unmoved, unless the user says so."""
    has_boxes = any(leaf.role in BOX_FORMATS for leaf in leaves)
    for leaf in (leaf for leaf in leaves if leaf.role is None):
        value = example_of(leaf)
        if (
            isinstance(value, list)
            and value
            and isinstance(value[0], Mapping)
            and "bbox" in value[0]
        ):
            raise UsageError(
                f"{leaf.key!r} is a list of objects; give one dict, with the boxes in one array"
            )
        if leaf.key in _UNCLEAR_KEYS and not has_boxes:
            advice = "'xywh', 'xyxy', 'cxcywh' or 'keep'"
        elif _likeness(value) >= max(_likeness(image.values[0]), 1) + (_likeness(value) == 2):
            advice = "'image', 'mask' or 'keep'"
        else:
            continue
        raise UsageError(
            f"say what the field {leaf.key!r} is, with fields={{{leaf.key!r}: ...}}: {advice}"
        )


def take_apart(samples: Sequence[Any], roles: Mapping[Hashable, Role]) -> Field:
    """One of the leaves has the role of the image."""
    whole = _split(Field(None, samples), roles)
    leaves = whole.leaves()
    for key in roles.keys() - {leaf.key for leaf in leaves}:
        raise UsageError(f"fields names {key!r}, which the samples do not have")
    for leaf in leaves:
        leaf.role = roles.get(leaf.key) or _evident_role(leaf.key, example_of(leaf))
    images = [leaf for leaf in leaves if leaf.role == "image"]
    if not images:
        unknown = [leaf for leaf in leaves if leaf.role is None]
        best = max(unknown, key=lambda leaf: _likeness(example_of(leaf)), default=None)
        images = [best] if best and _likeness(example_of(best)) else []
    if len(images) != 1:
        keys = ", ".join(repr(leaf.key) for leaf in images or leaves)
        raise UsageError(
            f"one of the fields {keys} must be the image; say which with fields={{key: 'image'}}"
        )
    images[0].role = "image"
    _check_others(leaves, images[0])
    return whole
