"""The classes of timm's own that its `create_transform` uses."""

import math
from typing import Any

from rocpycv._table import Choice, bind, listed, nest
from rocpycv._translate.arguments import (
    WARP_FILTERS,
    border,
    crop_size,
    filter_of,
    resampling,
    sometimes,
    width_first,
)
from rocpycv._translate.colors import erase
from rocpycv._translate.form import Form, Stages, UnsupportedError
from rocpycv._translate.geometry import as_v1_resizes
from rocpycv._translate.table import translates

# The operations of the stage randaugment, whose `inc` adds "Increasing" to the names of the second.
_OPERATIONS = (
    *("AutoContrast", "Equalize", "Invert", "Rotate", "SolarizeAdd"),
    *("ShearX", "ShearY", "TranslateXRel", "TranslateYRel"),
)
_GRADED_OPERATIONS = ("Posterize", "Solarize", "Color", "Contrast", "Brightness", "Sharpness")


def _options(interpolation: Any) -> list[Any]:
    return list(interpolation) if isinstance(interpolation, list | tuple) else [interpolation]


def _resampling(t: Any, form: Form) -> dict[str, Any]:
    options = _options(t.interpolation)
    return resampling(form, options[0]) | {"filter": Choice(map(filter_of, options))}


@translates("timm.RandomResizedCropAndInterpolation")
def _random_resized_crop(t: Any, form: Form) -> Stages:
    how = _resampling(t, form)
    stage = bind("rrc", size=crop_size(t.size), scale=t.scale, ratio=t.ratio, **how)
    return as_v1_resizes([stage], form)


@translates("timm.ResizeKeepRatio")
def _resize_keep_ratio(t: Any, form: Form) -> Stages:
    if t.random_scale_prob or t.random_aspect_prob:
        raise UnsupportedError("a random scale or aspect, as in train_crop_mode='rkrc' or 'rkrr'")
    if t.longest not in (0, 1):
        raise UnsupportedError(f"longest={t.longest}")
    mode, how = "fit" if t.longest else "cover", _resampling(t, form)
    stage = bind("resize", size=width_first(t.size), mode=mode, ties="even", **how)
    return as_v1_resizes([stage], form)


@translates("timm.CenterCropOrPad")
def _center_crop_or_pad(t: Any, form: Form) -> Stages:
    size = crop_size(t.size)
    return [bind("pad", to=size, **border(form, t.fill, t.padding_mode)), bind("ccrop", size=size)]


def _settings(operation: Any) -> dict[str, Any]:
    deviation = operation.magnitude_std
    filters = [filter_of(mode, WARP_FILTERS) for mode in _options(operation.kwargs["resample"])]
    if "translate_pct" in operation.hparams and operation.hparams["translate_pct"] != 0.45:
        raise UnsupportedError("translate_pct")
    return {
        "magnitude": operation.magnitude,
        "mstd": "uniform" if math.isinf(deviation) else deviation,
        "mmax": operation.magnitude_max or None,
        "prob": operation.prob,
        "filter": Choice(filters) if filters != ["linear", "cubic"] else None,
        "value": listed(operation.kwargs["fillcolor"]),
    }


@translates("timm.RandAugment")
def _rand_augment(t: Any, form: Form) -> Stages:
    names = sorted(operation.name for operation in t.ops)
    ending = "Increasing" * ("ColorIncreasing" in names)
    usual = sorted([*_OPERATIONS, *(name + ending for name in _GRADED_OPERATIONS)])
    first, *others = map(_settings, t.ops)
    if names != usual or t.choice_weights is not None or any(other != first for other in others):
        raise UnsupportedError("operations or weights other than the usual ones")
    return [bind("randaugment", n=t.num_layers, style="timm", inc=int(bool(ending)), **first)]


@translates("timm.RandomErasing")
def _random_erasing(t: Any, form: Form) -> Stages:
    """Several rectangles share the area that one would have."""
    if t.rand_color:
        raise UnsupportedError("mode='rand'")
    ratio, value = [*map(math.exp, t.log_aspect_ratio)], "random" if t.per_pixel else 0
    by_count = [
        [erase(form, (t.min_area / count, t.max_area / count), ratio, value)] * count
        for count in range(t.min_count, t.max_count + 1)
    ]
    return sometimes([nest("oneof", by_count)] if by_count[1:] else by_count[0], t.probability)
