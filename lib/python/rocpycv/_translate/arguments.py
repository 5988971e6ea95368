"""torchvision's arguments, as those of stages."""

from collections.abc import Sequence
from typing import Any

from rocpycv._table import listed, nest
from rocpycv._translate.form import Form, Stages, UnsupportedError

_PILLOW_MODES = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box", 5: "hamming"}
_SMOOTH_FILTERS = {"bilinear": "linear", "bicubic": "cubic"}
_RESIZE_FILTERS = {
    "nearest-exact": "nearest",
    **_SMOOTH_FILTERS,
    "box": "box",
    "lanczos": "lanczos",
}
WARP_FILTERS = {"nearest": "nearest", **_SMOOTH_FILTERS}
_BORDERS = {
    "constant": "constant",
    "edge": "replicate",
    "reflect": "reflect101",
    "symmetric": "reflect",
}


def width_first(size: Any) -> list[float]:
    return listed(size)[::-1]


def crop_size(size: Any) -> list[float]:
    """A square has one number, as it would be typed."""
    return list(dict.fromkeys(width_first(size)))


def span(bounds: Sequence[float]) -> str:
    """A range to draw from, even where a pair would be read as a size or a list."""
    return "..".join(map(repr, dict.fromkeys(listed(bounds))))


def filter_of(interpolation: Any, filters: dict[str, str] = _RESIZE_FILTERS) -> str:
    """Reads an InterpolationMode, or one of Pillow's numbers."""
    value = getattr(interpolation, "value", interpolation)
    mode = _PILLOW_MODES.get(value, value)
    if mode not in filters:
        names = ", ".join(name.upper().replace("-", "_") for name in filters)
        raise UnsupportedError(f"interpolation={interpolation}; it takes {names}")
    return filters[mode]


def resampling(form: Form, interpolation: Any, antialias: bool | None = True) -> dict[str, Any]:
    """A PIL image is resized by Pillow, which always antialiases."""
    name = filter_of(interpolation)
    if name not in _SMOOTH_FILTERS.values():
        return {"filter": name}
    if form.is_picture:
        return {"filter": name, "match": "pillow"}
    if not antialias and name == "cubic" and not form.is_float:
        raise UnsupportedError("BICUBIC with antialias=False on integers")
    return {"filter": name, "antialias": None if antialias else 0}


def entry_for(setting: Any, form: Form) -> Any:
    """This image's, in a setting that v2 lets be a dict by type."""
    if not isinstance(setting, dict):
        return setting
    if form.python_type in setting:
        return setting[form.python_type]
    if "others" not in setting or (form.python_type is None and len(setting) > 1):
        raise UnsupportedError("a dict by type here; give one value, or put ToImage() before it")
    return setting["others"]


def fill_of(transform: Any, form: Form) -> Any:
    """v2 goes by the copy that it made when it was given the fill."""
    return entry_for(getattr(transform, "_fill", transform.fill), form)


def color(form: Form, fill: Any) -> list[float]:
    values = listed(0 if fill is None else fill)
    most = {"u8": 255, "u16": 65535}.get(form.dtype or "")
    if most and not all(0 <= value <= most and value == int(value) for value in values):
        raise UnsupportedError(f"a fill of {fill}, which {form.dtype} cannot hold")
    # In torchvision one number fills alpha too, where a stage would make the colour opaque.
    return values * 4 if form.has_alpha and len(values) == 1 else values


def border(form: Form, fill: Any, padding_mode: str) -> dict[str, Any]:
    if padding_mode not in _BORDERS:
        raise UnsupportedError(f"padding_mode={padding_mode!r}")
    value = color(form, fill) if padding_mode == "constant" else None
    return {"border": _BORDERS[padding_mode], "value": value}


def sampling(form: Form, interpolation: Any, fill: Any) -> dict[str, Any]:
    """A warp's. Only Pillow has a cubic one, and it weighs colours by their alpha."""
    name = filter_of(interpolation, WARP_FILTERS)
    if form.has_alpha and name != "nearest":
        raise UnsupportedError(f"interpolation={interpolation} on RGBA")
    is_pillows = name == "cubic" or (form.is_picture and name == "linear")
    return {"filter": name, "value": color(form, fill), "match": "pillow" if is_pillows else None}


def sometimes(stages: Stages, p: float) -> Stages:
    """`channels` may change their number, and so takes no `p` of its own."""
    is_one = len(stages) == 1 and stages[0].name != "channels"
    return [(stages[0] if is_one else nest("group", [stages])).sometimes(p)]
