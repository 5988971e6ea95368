"""torchvision's classes that leave pixels where they are, and its policies."""

import math
from collections.abc import Callable
from itertools import permutations
from typing import Any

from rocpycv._table import BoundStage, Choice, bind, nest
from rocpycv._translate import functions
from rocpycv._translate.arguments import WARP_FILTERS, color, fill_of, filter_of, sometimes
from rocpycv._translate.form import Form, Stages, UnsupportedError
from rocpycv._translate.table import translates

_ADJUSTMENTS = ("brightness", "contrast", "saturation", "hue")


def _always(name: str, function: Callable[..., Stages], *attributes: str) -> None:
    """Enters a class that only passes its attributes to a function."""
    translates(name)(lambda t, form: function(form, *(getattr(t, key) for key in attributes)))


def _at_random(name: str, function: Callable[..., Stages], *attributes: str) -> None:
    """The same, for one that does so with the probability `p`."""
    translates(name)(
        lambda t, form: sometimes(function(form, *(getattr(t, key) for key in attributes)), t.p)
    )


_always("Grayscale", functions.rgb_to_grayscale, "num_output_channels")
_always("RGB", functions.grayscale_to_rgb)
_always("JPEG", functions.jpeg, "quality")
_at_random("RandomInvert", functions.invert)
_at_random("RandomPosterize", functions.posterize, "bits")
_at_random("RandomSolarize", functions.solarize, "threshold")
_at_random("RandomAutocontrast", functions.autocontrast)
_at_random("RandomEqualize", functions.equalize)
_at_random("RandomAdjustSharpness", functions.adjust_sharpness, "sharpness_factor")


@translates("RandomGrayscale")
def _random_grayscale(t: Any, form: Form) -> Stages:
    return [bind("gray", channels=3, p=t.p)]


def _strength(name: str, low: float, high: float) -> float | None:
    """What `bc` takes for this range, unless it is lopsided."""
    strength = high if name == "hue" else float(f"{high - 1:.15g}")
    lowest = -strength if name == "hue" else max(1 - strength, 0)
    return strength if math.isclose(low, lowest, abs_tol=1e-12) else None


@translates("ColorJitter")
def _color_jitter(t: Any, form: Form) -> Stages:
    ranges = {name: bounds for name in _ADJUSTMENTS if (bounds := getattr(t, name)) is not None}
    strengths = {name: _strength(name, *bounds) for name, bounds in ranges.items()}
    if None not in strengths.values():
        return [bind("bc", **strengths)]
    stages = [bind(name, factor=bounds) for name, bounds in ranges.items()]
    return stages if len(stages) == 1 else [nest("someof", [[stage] for stage in stages])]


@translates("RandomChannelPermutation")
def _channel_permutation(t: Any, form: Form) -> Stages:
    if form.has_alpha:
        raise UnsupportedError("RGBA")
    return [bind("channels", order=Choice(permutations(range(form.channels))))] * (
        form.channels > 1
    )


@translates("RandomPhotometricDistort")
def _photometric_distort(t: Any, form: Form) -> Stages:
    brightness, contrast, *colors = (
        bind(name, factor=getattr(t, name), p=t.p) for name in _ADJUSTMENTS
    )
    either_order = nest("oneof", [[contrast, *colors], [*colors, contrast]])
    return [brightness, either_order, *sometimes(_channel_permutation(t, form), t.p)]


@translates("GaussianBlur")
def _gaussian_blur(t: Any, form: Form) -> Stages:
    return [bind("gauss", size=t.kernel_size, sigma=t.sigma)]


def _need_one_image(form: Form) -> None:
    if form.has_several:
        raise UnsupportedError("several images at once, since each has draws of its own")


@translates("GaussianNoise")
def _gaussian_noise(t: Any, form: Form) -> Stages:
    _need_one_image(form)
    return functions.gaussian_noise(form, t.mean, t.sigma, t.clip)


def erase(form: Form, scale: Any, ratio: Any, value: Any) -> BoundStage:
    """A value of None or "random" is noise."""
    is_noise = value is None or isinstance(value, str)
    if is_noise and not form.is_float:
        raise UnsupportedError("noise on integers, which wraps round; put it after Normalize")
    return bind(
        "erase", scale=scale, ratio=ratio, value="random" if is_noise else color(form, value)
    )


@translates("RandomErasing")
def _random_erasing(t: Any, form: Form) -> Stages:
    return [erase(form, t.scale, t.ratio, t.value).sometimes(t.p)]


def _policy(stage: str, t: Any, form: Form, **values: Any) -> Stages:
    if form.channels == 4:
        raise UnsupportedError("four channels")
    name = filter_of(t.interpolation, WARP_FILTERS)
    return [bind(stage, **values, filter=name, value=color(form, fill_of(t, form)))]


@translates("AutoAugment")
def _auto_augment(t: Any, form: Form) -> Stages:
    return _policy("autoaugment", t, form, policy=t.policy.value)


@translates("RandAugment")
def _rand_augment(t: Any, form: Form) -> Stages:
    values = {"n": t.num_ops, "magnitude": t.magnitude, "bins": t.num_magnitude_bins}
    return _policy("randaugment", t, form, **values)


@translates("TrivialAugmentWide")
def _trivial_augment(t: Any, form: Form) -> Stages:
    return _policy("trivialaugment", t, form, bins=t.num_magnitude_bins)


@translates("AugMix")
def _aug_mix(t: Any, form: Form) -> Stages:
    _need_one_image(form)
    chains = {"width": t.mixture_width, "depth": t.chain_depth if t.chain_depth > 0 else None}
    values = {"severity": t.severity, "alpha": t.alpha, "all_ops": int(t.all_ops)}
    return _policy("augmix", t, form, **chains, **values)
