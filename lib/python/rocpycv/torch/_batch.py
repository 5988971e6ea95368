"""Putting a batch together again, in the structure of its samples."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.data import default_collate

from rocpycv.torch._fields import BOX_FORMATS, Field


class Padded(NamedTuple):
    """Images of several sizes, each at the top left of one canvas."""

    tensors: Tensor
    mask: Tensor
    """NHW, and true on the padding."""


class ByView(dict[str, Any]):
    """A field's values for each view."""


def pad(
    images: Sequence[Tensor], size: tuple[int, int], fill: int, channels_last: bool = False
) -> Tensor:
    first = images[0].movedim(-1, 0) if channels_last else images[0]
    shape = (*size, len(first)) if channels_last else (*first.shape[:-2], *size)
    canvas = first.new_full((len(images), *shape), fill)
    for place, image in zip(canvas, images, strict=True):
        place[tuple(map(slice, image.shape))] = image
    return canvas


def canvas_for(sizes: Sequence[tuple[int, int]], multiple: int) -> tuple[int, int]:
    height, width = (-(-max(sides) // multiple) * multiple for sides in zip(*sizes, strict=True))
    return height, width


def padding_mask(
    sizes: Sequence[tuple[int, int]], canvas: tuple[int, int], device: torch.device
) -> Tensor:
    heights, widths = torch.tensor(sizes).to(device, non_blocking=True).T[:, :, None, None]
    down, across = (torch.arange(side, device=device) for side in canvas)
    return torch.logical_or(down[:, None] >= heights, across >= widths)


def _rebuilt(whole: Field, parts: list[Any]) -> Any:
    first = whole.values[0]
    if isinstance(first, Mapping):
        return {field.key: part for field, part in zip(whole.inner, parts, strict=True)}
    return type(first)(*parts) if hasattr(first, "_fields") else type(first)(parts)


def _entry(values: Any, index: int) -> Any:
    if isinstance(values, ByView):
        return {view: _entry(own, index) for view, own in values.items()}
    return Padded(*(own[index] for own in values)) if isinstance(values, Padded) else values[index]


def sample_at(whole: Field, moved: Mapping[Field, Any], index: int) -> Any:
    if not whole.inner:
        return _entry(moved.get(whole, whole.values), index)
    return _rebuilt(whole, [sample_at(field, moved, index) for field in whole.inner])


def to_device(value: Any, device: torch.device) -> Any:
    if isinstance(value, Tensor):
        return value.to(device, non_blocking=device.type != "cpu")
    if type(value) is dict:
        return {key: to_device(inner, device) for key, inner in value.items()}
    return [to_device(inner, device) for inner in value] if type(value) is list else value


def _collated(values: Sequence[Any], device: torch.device) -> Any:
    """What PyTorch cannot stack stays a list."""
    if isinstance(values[0], str | bytes):
        return list(values)
    try:
        return to_device(default_collate(list(values)), device)
    except (RuntimeError, TypeError, ValueError, KeyError):
        return to_device(list(values), device)


def _holds(whole: Field, roles: Sequence[str]) -> bool:
    return any(leaf.role in roles for leaf in whole.leaves())


def batch_of(whole: Field, moved: Mapping[Field, Any], device: torch.device) -> Any:
    """A target with boxes stays one for each image, as detection models take them."""
    if not whole.inner:
        if whole not in moved:
            return _collated(whole.values, device)
        return dict(moved[whole]) if isinstance(moved[whole], ByView) else moved[whole]
    if _holds(whole, BOX_FORMATS) and not _holds(whole, ["image"]):
        return [to_device(sample_at(whole, moved, i), device) for i in range(len(whole.values))]
    return _rebuilt(whole, [batch_of(field, moved, device) for field in whole.inner])
