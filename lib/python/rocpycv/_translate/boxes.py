"""torchvision's classes that need boxes, which only a DataLoader gives to a pipeline."""

from typing import Any

from rocpycv._table import bind
from rocpycv._translate.form import Form, Stages, UnsupportedError
from rocpycv._translate.table import translates


def _need_boxes(form: Form) -> None:
    if not form.has_boxes:
        raise UnsupportedError("images without boxes; see rocpycv.torch.DataLoader")


@translates("ClampBoundingBoxes")
def _clamp(t: Any, form: Form) -> Stages:
    """Every move clips them."""
    _need_boxes(form)
    return []


@translates("SanitizeBoundingBoxes")
def _sanitize(t: Any, form: Form) -> Stages:
    _need_boxes(form)
    if t.min_area > t.min_size**2:
        raise UnsupportedError("a min_area above the square of min_size")
    return [bind("sanitize", side=t.min_size)]


@translates("RandomIoUCrop")
def _iou_crop(t: Any, form: Form) -> Stages:
    _need_boxes(form)
    sides = {"scale": (t.min_scale, t.max_scale), "ratio": (t.min_aspect_ratio, t.max_aspect_ratio)}
    return [bind("ioucrop", **sides, overlaps=[min(o, 1) for o in t.options], trials=t.trials)]
