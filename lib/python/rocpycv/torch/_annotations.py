"""All that follows a batch's images."""

from __future__ import annotations

from array import array
from itertools import islice
from typing import Any

import torch

from rocpycv import _core
from rocpycv.errors import InputError
from rocpycv.torch._fields import Field
from rocpycv.torch._masks import MaskRules, Masks
from rocpycv.torch._objects import FlipIndices, Objects


class Annotations:
    def __init__(self, leaves: list[Field], rules: MaskRules, flip_idx: FlipIndices | None) -> None:
        self.objects, self._fill = Objects(leaves, flip_idx), rules.fill
        self.masks = [Masks(leaf, rules) for leaf in leaves if leaf.role == "mask"]
        self.plane_count = sum(len(own) for masks in self.masks for own in masks.planes)

    def __bool__(self) -> bool:
        return bool(self.masks) or self.objects.rows is not None

    def for_engine(self) -> _core.Annotations:
        objects = self.objects
        planes = [
            [plane for masks in self.masks for plane in masks.planes[i]]
            for i in range(len(objects.counts))
        ]
        return (
            tuple(zip(map(len, planes), objects.counts, strict=True)),
            tuple(plane for own in planes for plane in own),
            self._fill,
            None if objects.rows is None else array("d", objects.rows.flatten().tolist()).tobytes(),
            objects.keypoint_count,
            objects.twins(),
        )

    def moved(
        self,
        planes: Any,
        numbers: bytearray,
        view: int,
        sizes: list[tuple[int, int]],
        device: torch.device,
    ) -> dict[Field, Any]:
        """`planes` and `numbers` are the engine's masks and objects, for one view."""
        values, sources = self.objects.moved(numbers, view, sizes, device)
        in_turn = iter(planes)
        by_sample = [
            [list(islice(in_turn, len(masks.planes[i]))) for masks in self.masks]
            for i in range(len(sizes))
        ]
        for masks, own in zip(self.masks, zip(*by_sample, strict=True), strict=True):
            if (
                masks.has_axis
                and masks.leaf.key != "mask"
                and self.objects.goes_by_box(list(map(len, own)))
            ):
                pairs = zip(own, self.objects.counts, strict=True)
                of_object = [plane for some, count in pairs for plane in some[:count]]
                kept = [[of_object[source] for source in some] for some in sources]
                values[masks.leaf] = masks.of_objects(kept, sizes, device)
            elif masks.has_axis and masks.leaf.key == "masks":
                if self.objects.boxes:
                    raise InputError("'masks' must have one for each box")
                values[masks.leaf] = masks.of_objects(own, sizes, device)
            else:
                values[masks.leaf] = masks.of_images(own)
        return values
