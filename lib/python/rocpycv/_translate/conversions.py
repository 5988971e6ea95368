"""torchvision's classes that change how pixels are held."""

import sys
from typing import Any

from rocpycv._table import bind
from rocpycv._translate import functions
from rocpycv._translate.arguments import crop_size, entry_for
from rocpycv._translate.form import Form, Kind, Stages, UnsupportedError
from rocpycv._translate.geometry import as_v1_resizes
from rocpycv._translate.table import is_v1, translates

_PICTURES = ("file", "picture", "pixels")
_CLASSES = {
    "picture": ("PIL.Image", "Image"),
    "tensor": ("torch", "Tensor"),
    "image": ("torchvision.tv_tensors", "Image"),
}


def _become(form: Form, kind: Kind) -> None:
    module, name = _CLASSES[kind]
    form.kind, form.python_type = kind, getattr(sys.modules.get(module), name, None)


def _to_floats(t: Any, form: Form) -> Stages:
    """v1 divides where v2 multiplies, and a small std makes the last bit show."""
    if not is_v1(t) or form.dtype != "u8":
        return functions.to_dtype(form, "float32", scale=True)
    return [*functions.to_dtype(form, "float32"), bind("normalize", mean=0, std=255)]


@translates("Identity", "torch.Identity")
def _identity(t: Any, form: Form) -> Stages:
    return []


@translates("PILToTensor", "timm.MaybePILToTensor", takes=_PICTURES)
def _pil_to_tensor(t: Any, form: Form) -> Stages:
    _become(form, "tensor")
    form.is_flat = False
    return []


@translates("ToTensor", "timm.MaybeToTensor", takes=(*_PICTURES, "array"))
def _to_tensor(t: Any, form: Form) -> Stages:
    _pil_to_tensor(t, form)
    return _to_floats(t, form) if form.dtype == "u8" else []


@translates("ToImage", takes=(*_PICTURES, "array", "tensor"))
def _to_image(t: Any, form: Form) -> Stages:
    _become(form, "image")
    form.is_flat = False
    return []


@translates("ToPureTensor", takes=("file", "image", "video"))
def _to_pure_tensor(t: Any, form: Form) -> Stages:
    if form.kind != "file":
        _become(form, "tensor")
    return []


@translates("ToPILImage", takes=("file", "pixels", "array", "tensor", "image"))
def _to_pil_image(t: Any, form: Form) -> Stages:
    if t.mode not in (None, {1: "L", 3: "RGB", 4: "RGBA"}[form.channels]):
        raise UnsupportedError(f"mode={t.mode!r}")
    if form.dtype == "u16" or form.has_several:
        raise UnsupportedError("several images at once" if form.has_several else "16 bits")
    _become(form, "picture")
    return functions.to_dtype(form, "uint8", scale=True)


@translates("ToDtype", "ConvertImageDtype")
def _to_dtype(t: Any, form: Form) -> Stages:
    """A PIL image becomes an Image, where torchvision would pass it by."""
    if form.is_picture:
        _become(form, "image")
    dtype = entry_for(t.dtype, form)
    return [] if dtype is None else functions.to_dtype(form, dtype, getattr(t, "scale", True))


@translates("Normalize")
def _normalize(t: Any, form: Form) -> Stages:
    return functions.normalize(form, t.mean, t.std)


@translates("ImageClassification")
def _classification_preset(t: Any, form: Form) -> Stages:
    """What `transforms()` gives for the weights of a model."""
    resize = functions.resize(form, t.resize_size, t.interpolation, None, t.antialias)
    stages = [*as_v1_resizes(resize, form), bind("ccrop", size=crop_size(t.crop_size))]
    _become(form, "tensor")
    return stages + _to_floats(t, form) + _normalize(t, form)
