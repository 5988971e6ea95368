"""torchvision's classes that move pixels, of v1 and v2. Each is read by its attributes, as `t`."""

from typing import Any

from rocpycv._table import Choice, bind, listed
from rocpycv._translate import functions
from rocpycv._translate.arguments import (
    border,
    crop_size,
    fill_of,
    resampling,
    sampling,
    sometimes,
    span,
)
from rocpycv._translate.form import Form, Stages, UnsupportedError
from rocpycv._translate.table import is_v1, translates


def as_v1_resizes(stages: Stages, form: Form) -> Stages:
    """v1 resizes a tensor of integers in floats, and rounds once."""
    if form.is_picture or form.is_float:
        return stages
    return [bind("convert", "f32", alpha=1), *stages, bind("convert", form.dtype, alpha=1)]


@translates("RandomHorizontalFlip")
def _horizontal_flip(t: Any, form: Form) -> Stages:
    return sometimes(functions.horizontal_flip(form), t.p)


@translates("RandomVerticalFlip")
def _vertical_flip(t: Any, form: Form) -> Stages:
    return sometimes(functions.vertical_flip(form), t.p)


@translates("Resize")
def _resize(t: Any, form: Form) -> Stages:
    stages = functions.resize(form, t.size, t.interpolation, t.max_size, t.antialias)
    return as_v1_resizes(stages, form) if is_v1(t) else stages


@translates("RandomResizedCrop")
def _random_resized_crop(t: Any, form: Form) -> Stages:
    how = resampling(form, t.interpolation, t.antialias)
    stages = [bind("rrc", size=crop_size(t.size), scale=t.scale, ratio=t.ratio, **how)]
    return as_v1_resizes(stages, form) if is_v1(t) else stages


@translates("RandomResize")
def _random_resize(t: Any, form: Form) -> Stages:
    how = resampling(form, t.interpolation, t.antialias)
    return [bind("resize", size=span((t.min_size, t.max_size - 1)), **how)]


@translates("RandomShortestSize")
def _random_shortest_size(t: Any, form: Form) -> Stages:
    how = resampling(form, t.interpolation, t.antialias)
    return [bind("resize", size=Choice(t.min_size), max=t.max_size, **how)]


@translates("ScaleJitter")
def _scale_jitter(t: Any, form: Form) -> Stages:
    """Alone among torchvision's sizes, its own has the width first."""
    how = resampling(form, t.interpolation, t.antialias)
    return [bind("scalejitter", size=t.target_size, scale=t.scale_range, **how)]


@translates("CenterCrop")
def _center_crop(t: Any, form: Form) -> Stages:
    return [bind("ccrop", size=crop_size(t.size))]


@translates("Pad")
def _pad(t: Any, form: Form) -> Stages:
    return functions.pad(form, t.padding, fill_of(t, form), t.padding_mode)


@translates("RandomCrop")
def _random_crop(t: Any, form: Form) -> Stages:
    """It pads an image that is too small even without `pad_if_needed`, where torchvision raises."""
    fill = fill_of(t, form)
    beyond = border(form, fill, t.padding_mode) if t.pad_if_needed else {}
    crop = bind("rcrop", size=crop_size(t.size), **beyond)
    if t.padding is None:
        return [crop]
    padding = t.padding
    if not is_v1(t):
        if t.pad_if_needed and t.padding_mode in ("reflect", "symmetric"):
            raise UnsupportedError(f"both padding and pad_if_needed in the mode {t.padding_mode}")
        left, right, top, bottom = t.padding
        padding = left, top, right, bottom
    return [*functions.pad(form, padding, fill, t.padding_mode), crop]


@translates("RandomZoomOut")
def _random_zoom_out(t: Any, form: Form) -> Stages:
    beyond = border(form, fill_of(t, form), "constant")
    return [bind("zoomout", ratio=t.side_range, **beyond, p=t.p)]


@translates("RandomRotation")
def _random_rotation(t: Any, form: Form) -> Stages:
    return functions.rotate(form, t.degrees, t.interpolation, t.expand, t.center, fill_of(t, form))


@translates("RandomAffine")
def _random_affine(t: Any, form: Form) -> Stages:
    shear = t.shear and f"{span(t.shear[:2])}:{span(t.shear[2:] or [0])}"
    parts = {"degrees": t.degrees, "scale": t.scale, "shear": shear, "translate": t.translate}
    how = sampling(form, t.interpolation, fill_of(t, form))
    return [bind("tvaffine", **parts, center=t.center, **how)]


@translates("RandomPerspective")
def _random_perspective(t: Any, form: Form) -> Stages:
    how = sampling(form, t.interpolation, fill_of(t, form))
    return [bind("rperspective", scale=t.distortion_scale, **how, p=t.p)]


@translates("ElasticTransform")
def _elastic(t: Any, form: Form) -> Stages:
    """torchvision makes a tensor of a PIL image for this, so Pillow has no part in it."""
    alpha, sigma = set(listed(t.alpha)), set(listed(t.sigma))
    if len(alpha) > 1 or len(sigma) > 1:
        raise UnsupportedError("an alpha or sigma for each axis")
    how = sampling(form, t.interpolation, fill_of(t, form)) | {"match": None}
    return [bind("elastic", alpha=[*alpha], sigma=[*sigma], **how)]
