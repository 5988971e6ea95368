"""A batch's masks, on their way to the engine and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from rocpycv import _core
from rocpycv._borrow import Borrowed, borrow_input
from rocpycv._picture import is_picture, stored_values
from rocpycv._translate.table import steps_of
from rocpycv.errors import InputError
from rocpycv.torch._fields import Field, example_of, file_of, plain_tensor


class MaskRules(NamedTuple):
    fill: int
    dtype: torch.dtype | None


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


def mask_rules(transform: object, fill: int | None) -> MaskRules:
    fill = _for_masks(transform, "fill") if fill is None else fill
    return MaskRules(fill or 0, _for_masks(transform, "dtype"))


def _narrowed(mask: Tensor, fill: int) -> Tensor:
    if mask.dtype in (torch.bool, torch.uint8) and fill < 256:
        return mask.view(torch.uint8)
    narrow = mask.to(torch.uint16)
    if not torch.equal(narrow.to(mask.dtype), mask):
        raise InputError("a mask must hold whole numbers from 0 to 65535")
    return narrow


def _has_axis(value: Any) -> bool:
    """Whether it is several masks, or one with an axis before its rows."""
    if isinstance(value, list | tuple):
        return not (value and isinstance(value[0], list) and isinstance(value[0][0], int))
    return getattr(value, "ndim", 2) == 1 or (getattr(value, "ndim", 2) == 3 and value.shape[2] > 1)


class Masks:
    """One field's. The engine moves each plane as a mask of its own."""

    def __init__(self, leaf: Field, rules: MaskRules) -> None:
        self.leaf, self._rules = leaf, rules
        self._borrowed: list[Borrowed] = []
        self.has_axis = any(map(_has_axis, leaf.values))
        self.planes = [self._planes(value) for value in leaf.values]
        if not self.has_axis and not all(self.planes):
            raise InputError(f"a sample has no {leaf.key!r}, where others have a mask")

    def _planes(self, value: Any) -> list[_core.Image]:
        value = file_of(value)
        if isinstance(value, str | bytes):
            return [value]
        if isinstance(value, list | tuple) and _has_axis(value):
            return [plane for one in value for plane in self._planes(one)]
        mask = plain_tensor(stored_values(value) if is_picture(value) else value)
        if mask.numel() == 0:
            return []
        size = mask.shape[-2:] if _has_axis(mask) else mask.shape[:2]
        planes = _narrowed(mask, self._rules.fill).reshape(-1, *size, 1)
        self._borrowed.append(borrow_input(planes, False, None))
        return list(self._borrowed[-1].views())

    def _typed(self, masks: Tensor) -> Tensor:
        example = example_of(self.leaf)
        own = plain_tensor(example[:0]).dtype if hasattr(example, "dtype") else masks.dtype
        return masks.to(self._rules.dtype or own)

    def of_images(self, planes: Sequence[Sequence[Tensor]]) -> Tensor | list[Tensor]:
        """Stacked, if they have one shape."""
        masks = [torch.stack(list(own)) if self.has_axis else own[0] for own in planes]
        if len({mask.shape for mask in masks}) == 1:
            return self._typed(torch.stack(masks))
        return list(map(self._typed, masks))

    def of_objects(
        self,
        planes: Sequence[Sequence[Tensor]],
        sizes: Sequence[tuple[int, int]],
        device: torch.device,
    ) -> list[Tensor]:
        return [
            self._typed(
                torch.stack(list(own))
                if own
                else torch.zeros((0, *size), dtype=torch.uint8, device=device)
            )
            for own, size in zip(planes, sizes, strict=True)
        ]
