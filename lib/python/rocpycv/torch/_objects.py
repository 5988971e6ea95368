"""A batch's objects, each a box with its keypoints and its entries in other fields."""

from __future__ import annotations

import importlib
import math
from array import array
from collections.abc import Sequence
from numbers import Number
from typing import Any, Literal

import torch
from torch import Tensor

from rocpycv.errors import InputError, UsageError
from rocpycv.torch._datasets import is_of
from rocpycv.torch._fields import BOX_FORMATS, Field, example_of, plain_tensor

FlipIndices = Sequence[int] | Literal["none"]

_FAR = 1e6  # beyond any image
_OUTSIDE = -1
_OF_OBJECTS = {"labels", "category", "category_id", "iscrowd", "area"}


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


def _length(value: Any) -> int:
    is_row = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    return len(value) if is_row else 0 if value is None else -1


class Objects:
    """The engine takes and gives them as rows of a box's corners and its keypoints."""

    def __init__(self, leaves: list[Field], flip_idx: FlipIndices | None) -> None:
        self.boxes = _only(leaves, BOX_FORMATS, "boxes")
        self.points = _only(leaves, ["keypoints"], "keypoints")
        self._flip_idx = flip_idx
        self._point_shape: tuple[int, ...] = (0, 3)  # of one object's
        self._is_alone = False  # each sample is one object, and has no axis for them
        self.counts = [0] * len(leaves[0].values)
        self.rows = self._rows() if self.boxes or self.points else None
        self.keypoint_count = 0 if self.rows is None else (self.rows.shape[1] - 4) // 3
        self._entries = [leaf for leaf in leaves if leaf.role is None and self._has_entries(leaf)]

    def _point_rows(self, points: Field) -> list[Tensor]:
        """Rows of x, y and visibility. COCO gives them flat, and others with an axis more."""
        given = [plain_tensor(value).double() for value in points.values]
        shape = max(given, key=Tensor.numel).shape
        is_paired = len(shape) == 2 and shape[1] <= 3 and self._flip_idx is not None
        self._is_alone = not self.boxes and shape[0] > 0 and (len(shape) == 1 or is_paired)
        self._point_shape = own = tuple(shape if self._is_alone else shape[1:]) or (1, 3)
        columns = 3 if len(own) == 1 and own[0] > 3 else own[-1]
        if columns not in (2, 3) or len(own) > 2 or math.prod(own) % columns:
            raise UsageError(f"keypoints of shape {tuple(shape)} have no x and y in each row")
        shaped = (value.reshape(-1, math.prod(own) // columns, columns) for value in given)
        return [
            torch.nn.functional.pad(value, (0, 3 - columns), value=1).flatten(1) for value in shaped
        ]

    def _rows(self) -> Tensor:
        points = self._point_rows(self.points) if self.points else []
        if self.boxes:
            boxes = [plain_tensor(value).reshape(-1, 4).double() for value in self.boxes.values]
            corners = _corners(torch.cat(boxes), self.boxes.role)
            if (corners[:, 2:] < corners[:, :2]).any():
                raise InputError(
                    "a box ends before it begins; "
                    f"if {self.boxes.key!r} is not {self.boxes.role}, say so in fields"
                )
        else:
            boxes = points
            corners = torch.tensor([0, 0, _FAR, _FAR]).double().expand(sum(map(len, points)), 4)
        self.counts = [len(own) for own in boxes]
        if points and [len(own) for own in points] != self.counts:
            raise InputError("there must be one row of keypoints for each box")
        return torch.cat([corners, torch.cat(points)], 1) if points else corners

    def goes_by_box(self, lengths: Sequence[int]) -> bool:
        """An image with no box may have a placeholder."""
        pairs = zip(lengths, self.counts, strict=True)
        return bool(self.boxes) and all(own == count or (count == 0 <= own) for own, count in pairs)

    def _has_entries(self, leaf: Field) -> bool:
        lengths = list(map(_length, leaf.values))
        if leaf.key not in _OF_OBJECTS:
            return bool(self.boxes) and lengths == self.counts
        if self.boxes and not self.goes_by_box(lengths):
            raise InputError(
                f"{leaf.key!r} must have an entry for each box, or be named 'keep' in fields"
            )
        return bool(self.boxes)

    def twins(self) -> bytes | None:
        """Points with no visibility do not change sides unless asked, as in torchvision."""
        twins, count = self._flip_idx, self.keypoint_count
        if twins is None and self._point_shape[-1] != 2:
            return None
        twins = range(count) if twins is None or isinstance(twins, str) else list(twins)
        is_pairing = sorted(twins) == list(range(count)) and all(
            twins[t] == i for i, t in enumerate(twins)
        )
        if not is_pairing and count and any(self.counts):
            raise UsageError(f"flip_idx must give the twin of each of the {count} keypoints")
        return array("q", twins).tobytes()

    def _picked(self, leaf: Field, sources: list[list[int]], device: torch.device) -> list[Any]:
        """For each result, the entries of the objects that it has. Numbers come as a tensor."""
        present = [value for value, count in zip(leaf.values, self.counts, strict=True) if count]
        if (
            present
            and not isinstance(present[0][0], Number | Tensor)
            and getattr(present[0], "ndim", 1) == 1
        ):
            entries = [entry for value in present for entry in value]
            return [[entries[source] for source in own] for own in sources]
        joined = torch.cat(
            [plain_tensor(value) for value in present] or [torch.zeros(0, dtype=torch.int64)]
        )
        picked = joined[[source for own in sources for source in own]].to(device, non_blocking=True)
        return list(torch.split(picked, [len(own) for own in sources]))

    def _moved_points(self, rows: Tensor) -> Tensor:
        points = torch.unflatten(rows, 1, (-1, 3))
        if self._point_shape[-1] == 2:
            points = points[..., :2].where(points[..., 2:] > 0, _OUTSIDE)
        return points.reshape(len(rows), *self._point_shape)

    def moved(
        self, numbers: bytearray, view: int, sizes: list[tuple[int, int]], device: torch.device
    ) -> tuple[dict[Field, Any], list[list[int]]]:
        """The new values of fields, and for each result the numbers of its objects."""
        if self.rows is None:
            return {}, []
        rows = torch.frombuffer(numbers, dtype=torch.float64) if numbers else torch.zeros(0)
        rows = rows.reshape(-1, 2 + self.rows.shape[1])
        rows = rows[rows[:, 0] // len(sizes) == view]
        counts = torch.bincount(rows[:, 0].long() % len(sizes), minlength=len(sizes)).tolist()
        sources = [own.tolist() for own in torch.split(rows[:, 1].long(), counts)]
        columns = {self.boxes: _in_format(rows[:, 2:6], self.boxes.role)} if self.boxes else {}
        if self.points:
            columns[self.points] = self._moved_points(rows[:, 6:])
        values: dict[Field, Any] = {
            leaf: self._picked(leaf, sources, device) for leaf in self._entries
        }
        for leaf, column in columns.items():
            example = example_of(leaf)
            joined = column.to(_float_type(example)).to(device, non_blocking=True)
            if self._is_alone and set(counts) == {1}:
                values[leaf] = joined
            else:
                values[leaf] = [
                    _like(example, *pair)
                    for pair in zip(torch.split(joined, counts), sizes, strict=True)
                ]
        return values, sources
