"""Masks, boxes and keypoints, on their way to the engine and back."""

from __future__ import annotations

import importlib
import os
from array import array
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor

from rocpycv import _core
from rocpycv._borrow import Borrowed, borrow_input
from rocpycv._picture import is_picture, stored_values
from rocpycv._translate.table import steps_of
from rocpycv.errors import InputError, UsageError
from rocpycv.torch._datasets import is_of
from rocpycv.torch._fields import BOX_FORMATS, Field, example_of, is_file_record

_FAR = 1e6  # beyond any image
_OUTSIDE = -1


class Rules(NamedTuple):
    mask_fill: int
    mask_dtype: torch.dtype | None
    flip_idx: Sequence[int] | None


def _for_masks(transform: object, attribute: str) -> Any:
    """The last entry for masks, in a setting that v2 lets be a dict by type."""
    settings = (getattr(step, attribute, None) for step in steps_of(transform))
    entries = [
        value
        for setting in settings
        if isinstance(setting, dict)
        for kind, value in setting.items()
        if getattr(kind, "__name__", "") == "Mask"
    ]
    return entries[-1] if entries else None


def rules_of(transform: object, mask_fill: int | None, flip_idx: Sequence[int] | None) -> Rules:
    fill = _for_masks(transform, "fill") if mask_fill is None else mask_fill
    return Rules(fill or 0, _for_masks(transform, "dtype"), flip_idx)


def file_of(value: Any) -> Any:
    """A path as text, a file's bytes, or else the value."""
    if is_file_record(value):
        value = value["bytes"] or value["path"]
    return os.fsdecode(value) if isinstance(value, os.PathLike) else value


def _plain(value: Any) -> Tensor:
    return torch.as_tensor(() if value is None else value).as_subclass(Tensor).cpu()


def _narrowed(mask: Tensor, fill: int) -> Tensor:
    if mask.dtype in (torch.bool, torch.uint8) and fill < 256:
        return mask.view(torch.uint8)
    narrow = mask.to(torch.uint16)
    if not torch.equal(narrow.to(mask.dtype), mask):
        raise InputError("a mask must hold whole numbers from 0 to 65535")
    return narrow


def _corners(boxes: Tensor, name: str | None) -> Tensor:
    first, second = boxes[:, :2], boxes[:, 2:]
    if name == "cxcywh":
        first = first - second / 2
    return torch.cat([first, second if name == "xyxy" else first + second], 1)


def _in_format(corners: Tensor, name: str | None) -> Tensor:
    first, size = corners[:, :2], corners[:, 2:] - corners[:, :2]
    if name == "xyxy":
        return corners
    return torch.cat([first + size / 2 if name == "cxcywh" else first, size], 1)


def _only(leaves: list[Field], roles: Sequence[str], what: str) -> Field | None:
    found = [leaf for leaf in leaves if leaf.role in roles]
    if len(found) > 1:
        raise UsageError(
            f"both {found[0].key!r} and {found[1].key!r} hold {what}; keep one of them"
        )
    return found[0] if found else None


def _float_type(example: Any) -> torch.dtype:
    is_float = isinstance(example, Tensor) and example.is_floating_point()
    return example.dtype if is_float else torch.float32


def _like(example: Any, values: Tensor, size: tuple[int, int]) -> Tensor:
    """torchvision's own kinds of tensor stay so, on the new canvas."""
    if not is_of(example, "torchvision", "TVTensor"):
        return values
    wrap = importlib.import_module("torchvision.tv_tensors").wrap
    return wrap(values, like=example, canvas_size=size)  # type: ignore[no-any-return]


def _pick(leaf: Field, sources: list[list[int]], device: torch.device) -> list[Any]:
    """For each result, the entries of the objects that it has."""
    example = example_of(leaf)
    present = [value for value in leaf.values if value is not None and len(value)]
    if not present or (
        isinstance(example, list | tuple) and not isinstance(present[0][0], int | float)
    ):
        entries = [entry for value in present for entry in value]
        kind = (
            torch.zeros(0, dtype=getattr(example, "dtype", torch.int64), device=device)
            if isinstance(example, Tensor)
            else []
        )
        return [[entries[source] for source in own] or kind for own in sources]
    joined = torch.cat([_plain(value) for value in present])
    picked = joined[[source for own in sources for source in own]].to(device, non_blocking=True)
    return list(picked.split([len(own) for own in sources]))


class Annotations:
    """Those of one batch. An object is a box, with its keypoints, mask and other entries."""

    def __init__(self, whole: Field, rules: Rules) -> None:
        leaves, self.rules, self.count = whole.leaves(), rules, len(whole.values)
        self.boxes = _only(leaves, BOX_FORMATS, "boxes")
        self.points = _only(leaves, ["keypoints"], "keypoints")
        self.masks = [leaf for leaf in leaves if leaf.role == "mask"]
        self.borrowed: list[Borrowed] = []
        self.object_counts = [0] * self.count
        self.point_shape: tuple[int, ...] = (0, 3)
        self.rows = self._rows() if self.boxes or self.points else None
        self.planes = [
            [self._planes(leaf.values[i]) for leaf in self.masks] for i in range(self.count)
        ]

    @property
    def plane_count(self) -> int:
        return sum(len(own) for sample in self.planes for own in sample)

    def __bool__(self) -> bool:
        return bool(self.masks) or self.rows is not None

    def _planes(self, value: Any) -> list[_core.Image]:
        value = file_of(value)
        if isinstance(value, str | bytes):
            return [value]
        mask = _plain(stored_values(value) if is_picture(value) else value)
        if mask.numel() == 0:
            return []
        planes = _narrowed(mask, self.rules.mask_fill).reshape(-1, *mask.shape[-2:], 1)
        self.borrowed.append(borrow_input(planes, False, None))
        return list(self.borrowed[-1].views())

    def _point_rows(self, points: Field) -> list[Tensor]:
        """Rows of x, y and visibility. COCO gives them flat, and others with an axis more."""
        given = [_plain(value).double() for value in points.values]
        widest = max(given, key=Tensor.numel)
        is_flat = widest.ndim == 2 and widest.shape[1] > 3
        self.point_shape = (
            (widest.shape[1] // 3, 3) if is_flat else tuple(widest.shape[1:]) or (1, 3)
        )
        columns = self.point_shape[-1]
        if columns not in (2, 3) or len(self.point_shape) > 2:
            raise UsageError(
                f"keypoints of shape {tuple(widest.shape)} have no x and y in each row"
            )
        each = self.point_shape[0] if len(self.point_shape) == 2 else 1
        shaped = [value.reshape(-1, each, columns) for value in given]
        return [
            torch.nn.functional.pad(value, (0, 3 - columns), value=1).flatten(1) for value in shaped
        ]

    def _rows(self) -> Tensor:
        points = self._point_rows(self.points) if self.points else []
        if self.boxes:
            boxes = [_plain(value).reshape(-1, 4).double() for value in self.boxes.values]
            corners = _corners(torch.cat(boxes), self.boxes.role)
        else:
            boxes = points
            corners = torch.tensor([0, 0, _FAR, _FAR]).expand(sum(map(len, points)), 4)
        self.object_counts = [len(own) for own in boxes]
        if points and [len(own) for own in points] != self.object_counts:
            raise InputError("there must be one row of keypoints for each box")
        return torch.cat([corners, torch.cat(points)], 1) if points else corners.contiguous()

    def _twins(self, keypoints: int) -> bytes | None:
        """Points with no visibility stay in their places, as in torchvision."""
        twins = self.rules.flip_idx
        if twins is None and self.point_shape[-1] == 3:
            return None
        twins = range(keypoints) if twins is None or twins == "none" else list(twins)
        is_pairing = sorted(twins) == list(range(keypoints)) and all(
            twins[t] == i for i, t in enumerate(twins)
        )
        if not is_pairing and self.rows is not None and len(self.rows):
            raise UsageError(f"flip_idx must give the twin of each of the {keypoints} keypoints")
        return array("q", twins).tobytes()

    def for_engine(self) -> _core.Annotations:
        planes = [[plane for own in sample for plane in own] for sample in self.planes]
        keypoints = 0 if self.rows is None else (self.rows.shape[1] - 4) // 3
        return (
            tuple(zip(map(len, planes), self.object_counts, strict=True)),
            tuple(plane for own in planes for plane in own),
            self.rules.mask_fill,
            None if self.rows is None else array("d", self.rows.flatten().tolist()).tobytes(),
            keypoints,
            self._twins(keypoints) if keypoints else None,
        )

    def _is_per_object(self, leaf: Field) -> bool:
        """As torchvision has it, such entries stand beside the boxes."""
        if (
            not self.boxes
            or leaf.parent is not self.boxes.parent
            or leaf.role not in (None, "mask")
        ):
            return False
        if isinstance(example_of(leaf), str | bytes | dict) or is_picture(example_of(leaf)):
            return False
        if getattr(example_of(leaf), "ndim", 3) == (2 if leaf.role == "mask" else 0):
            return False
        lengths = [len(value) if hasattr(value, "__len__") else 0 for value in leaf.values]
        return lengths == self.object_counts

    def moved_objects(
        self, moved: bytearray, view: int, sizes: list[tuple[int, int]], device: torch.device
    ) -> tuple[dict[Field, list[Any]], list[list[int]]]:
        """The new values of fields, and for each result the numbers of its objects."""
        if self.rows is None:
            return {}, []
        rows = torch.frombuffer(moved, dtype=torch.float64) if moved else torch.zeros(0)
        rows = rows.reshape(-1, 2 + self.rows.shape[1])
        rows = rows[rows[:, 0] // self.count == view]
        counts = torch.bincount(rows[:, 0].long() % self.count, minlength=self.count).tolist()
        sources = [own.tolist() for own in rows[:, 1].long().split(counts)]
        columns = {}
        if self.boxes:
            columns[self.boxes] = _in_format(rows[:, 2:6], self.boxes.role)
        if self.points:
            points = rows[:, 6:].unflatten(1, (-1, 3))
            if self.point_shape[-1] == 2:
                points = points[..., :2].where(points[..., 2:] > 0, _OUTSIDE)
            columns[self.points] = points.reshape(len(rows), *self.point_shape)
        values: dict[Field, list[Any]] = {}
        for leaf, column in columns.items():
            example = example_of(leaf)
            parts = column.to(_float_type(example)).to(device, non_blocking=True).split(counts)
            values[leaf] = [_like(example, *pair) for pair in zip(parts, sizes, strict=True)]
        for leaf in self.boxes.parent.inner if self.boxes and self.boxes.parent else ():
            if leaf.role is None and self._is_per_object(leaf):
                values[leaf] = _pick(leaf, sources, device)
        return values, sources

    def moved_masks(
        self,
        planes: Any,
        sources: list[list[int]],
        sizes: list[tuple[int, int]],
        device: torch.device,
    ) -> dict[Field, Any]:
        """`planes` has those of all samples in a row, as one tensor or a list."""
        lengths = [len(own) for sample in self.planes for own in sample]
        spans = [range(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
        values = {}
        for number, leaf in enumerate(self.masks):
            example, places = example_of(leaf), spans[number :: len(self.masks)]
            dtype = self.rules.mask_dtype or (
                _plain(example).dtype if hasattr(example, "dtype") else None
            )
            has_axis = getattr(example, "ndim", 2) == 3
            chosen: Sequence[Sequence[int]] = places
            if has_axis and self._is_per_object(leaf):
                of_object = [place for own in places for place in own]
                chosen = [[of_object[source] for source in own] for own in sources]
            if isinstance(planes, Tensor) and len(self.masks) == 1 and not has_axis:
                values[leaf] = planes.to(dtype)
                continue
            stacks = [
                torch.stack([planes[place] for place in own])
                if own
                else torch.zeros((0, *size), dtype=torch.uint8, device=device)
                for own, size in zip(chosen, sizes, strict=True)
            ]
            values[leaf] = [(stack if has_axis else stack[0]).to(dtype) for stack in stacks]
        return values
