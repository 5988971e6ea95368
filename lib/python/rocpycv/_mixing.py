"""MixUp and CutMix, which mix each image of a finished batch with the one before it."""

from __future__ import annotations

import importlib
import math
import random
from typing import Any, Literal

from rocpycv.errors import UsageError

_MOST_CHANNELS = 4


def _library_of(images: Any, labels: Any) -> Any:
    name = "torch" if hasattr(images, "is_floating_point") else "numpy"
    library = importlib.import_module(name)
    kind = library.Tensor if name == "torch" else library.ndarray
    if not (isinstance(images, kind) and isinstance(labels, kind)):
        raise TypeError(
            "images and labels must both be torch tensors or NumPy arrays; "
            "make them of a loader's batch with from_dlpack"
        )
    if images.ndim < 4 or labels.ndim not in (1, 2) or len(labels) != len(images):
        raise UsageError(
            "expected a batch of images and a class or a row of shares for each, "
            f"not {tuple(images.shape)} and {tuple(labels.shape)}"
        )
    return library


def _is_float(array: Any) -> bool:
    return "float" in str(array.dtype)


def _shares(library: Any, labels: Any, num_classes: int | None) -> Any:
    if labels.ndim == 2:
        if num_classes not in (None, labels.shape[1]):
            raise UsageError(f"the labels have {labels.shape[1]} classes, not {num_classes}")
        return labels if _is_float(labels) else library.asarray(labels, dtype=library.float32)
    if num_classes is None:
        raise UsageError("labels that are class numbers need num_classes")
    place = {"device": labels.device} if library.__name__ == "torch" else {}
    # Reading a GPU's labels would wait for it. There, a wrong one fails in the assignment below.
    if str(place.get("device", "cpu")) == "cpu" and ((labels < 0) | (labels >= num_classes)).any():
        raise UsageError(f"labels must be from 0 to {num_classes - 1}")
    shares = library.zeros((len(labels), num_classes), dtype=library.float32, **place)
    if place:
        return shares.scatter_(1, labels[:, None].long(), 1)
    shares[library.arange(len(labels)), labels] = 1
    return shares


def _soft_labels(
    library: Any, labels: Any, own: float, num_classes: int | None, smoothing: float
) -> Any:
    if not 0 <= smoothing <= 1:
        raise UsageError(f"smoothing must be from 0 to 1, not {smoothing}")
    shares = _shares(library, labels, num_classes)
    mixed = library.roll(shares, 1, 0) * (1 - own) + shares * own
    return mixed * (1 - smoothing) + smoothing / shares.shape[1] if smoothing else mixed


def _draw_share(alpha: float, rng: random.Random | None) -> float:
    if not alpha > 0:
        raise UsageError(f"alpha must be above 0, not {alpha}")
    return (rng or random).betavariate(alpha, alpha)


def mixup(
    images: Any,
    labels: Any,
    num_classes: int | None = None,
    *,
    alpha: float = 1.0,
    smoothing: float = 0.0,
    rng: random.Random | None = None,
) -> tuple[Any, Any]:
    """Blends float images, by one share for the whole batch that is drawn from Beta(alpha, alpha).

    Returns them and their soft labels, where they were: in torch, on any device, or in NumPy.
    """
    library = _library_of(images, labels)
    if not _is_float(images):
        raise UsageError(f"mixup takes floats, not {images.dtype}; end the pipeline with normalize")
    own = _draw_share(alpha, rng)
    mixed = library.roll(images, 1, 0)
    mixed *= 1 - own
    mixed += images * own
    return mixed, _soft_labels(library, labels, own, num_classes, smoothing)


def _draw_span(side: int, half_share: float, rng: random.Random | None) -> slice:
    middle, half = (rng or random).randrange(side), int(half_share * side)
    return slice(max(middle - half, 0), min(middle + half, side))


def cutmix(
    images: Any,
    labels: Any,
    num_classes: int | None = None,
    *,
    alpha: float = 1.0,
    smoothing: float = 0.0,
    rng: random.Random | None = None,
    input_layout: Literal["hwc", "chw"] | None = None,
) -> tuple[Any, Any]:
    """Like `mixup`, but pastes one rectangle, and the labels go by its area.

    Unless `input_layout` says, images are HWC only if their channels can be nowhere else.
    """
    library = _library_of(images, labels)
    only_last_is_short = images.shape[-1] <= _MOST_CHANNELS < images.shape[-3]
    is_hwc = input_layout == "hwc" if input_layout else only_last_is_short
    height, width = images.shape[-3:-1] if is_hwc else images.shape[-2:]
    half_share = 0.5 * math.sqrt(1 - _draw_share(alpha, rng))
    across, down = _draw_span(width, half_share, rng), _draw_span(height, half_share, rng)
    box = (..., down, across, slice(None)) if is_hwc else (..., down, across)
    mixed = images.clone() if library.__name__ == "torch" else images.copy()
    mixed[box] = library.roll(images[box], 1, 0)
    own = 1 - (across.stop - across.start) * (down.stop - down.start) / (width * height)
    return mixed, _soft_labels(library, labels, own, num_classes, smoothing)
