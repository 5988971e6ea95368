"""The image processors of Hugging Face's transformers that resize, crop and normalise."""

from dataclasses import replace
from typing import Any

from rocpycv._table import bind, listed
from rocpycv._translate import functions
from rocpycv._translate.form import Form, Stages, UnsupportedError
from rocpycv._translate.table import translates

_ON_TENSORS = {"TorchvisionBackend", "BaseImageProcessorFast"}
_LEAST_UNCROPPED = 384  # ConvNeXt's side


def _names(*models: str) -> list[str]:
    kinds = "", "Fast", "Pil"
    return [f"transformers.{model}ImageProcessor{kind}" for model in models for kind in kinds]


def _size(size: Any) -> Any:
    given = {key: value for key, value in dict(size).items() if value is not None}
    if given.keys() == {"height", "width"}:
        return given["height"], given["width"]
    if given.keys() != {"shortest_edge"}:
        raise UnsupportedError(f"size={given}")
    return given["shortest_edge"]


def _resize(t: Any, form: Form, size: Any) -> Stages:
    """Some resize with Pillow, and others with torchvision, whatever they are given."""
    on_tensors = not _ON_TENSORS.isdisjoint(kind.__name__ for kind in type(t).__mro__)
    return functions.resize(
        replace(form, kind="tensor" if on_tensors else "picture"), size, t.resample
    )


def _crop(height: int, width: int) -> Stages:
    return [bind("ccrop", size=(width, height), match="hf")]


def _finish(t: Any, form: Form) -> Stages:
    if getattr(t, "do_pad", None):
        raise UnsupportedError("do_pad")
    stages = _crop(*_size(t.crop_size)) if getattr(t, "do_center_crop", None) else []
    form.kind = "tensor"
    if not (t.do_rescale or t.do_normalize):
        return stages
    white = 1 / t.rescale_factor if t.do_rescale else 1
    given = (t.image_mean, t.image_std) if t.do_normalize else (0, 1)
    mean, std = ([value * white for value in listed(values)] for values in given)
    return stages + functions.to_dtype(form, "float32") + functions.normalize(form, mean, std)


@translates(*_names("ViT", "DeiT", "Bit", "CLIP", "Siglip"))
def _usual(t: Any, form: Form) -> Stages:
    return (_resize(t, form, _size(t.size)) if t.do_resize else []) + _finish(t, form)


@translates(*_names("ConvNext"))
def _convnext(t: Any, form: Form) -> Stages:
    side = _size(t.size)
    if not t.do_resize:
        return _finish(t, form)
    if side >= _LEAST_UNCROPPED:
        return _resize(t, form, (side, side)) + _finish(t, form)
    return _resize(t, form, int(side / t.crop_pct)) + _crop(side, side) + _finish(t, form)
