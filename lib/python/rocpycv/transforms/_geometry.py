"""Transforms that move pixels. torchvision's sizes have the height first, unlike a pipeline's."""

from collections.abc import Collection, Sequence
from enum import Enum
from typing import Any

from rocpycv._table import BoundStage, bind, listed
from rocpycv.errors import UsageError
from rocpycv.transforms._form import DEEP_MODES, MOVABLE_MODES, Form, fill_for
from rocpycv.transforms._transform import Numbers, Sometimes, Staged

__all__ = [
    "CenterCrop",
    "InterpolationMode",
    "Pad",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomVerticalFlip",
    "Resize",
]


class InterpolationMode(Enum):
    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


Size = int | Sequence[int]
Interpolation = Enum | int

_PILLOW_MODES = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box", 5: "hamming"}
_RESIZE_FILTERS = {
    "nearest-exact": "nearest",
    "bilinear": "linear",
    "bicubic": "cubic",
    "box": "box",
    "lanczos": "lanczos",
}
_WARP_FILTERS = {"nearest": "nearest", "bilinear": "linear"}
_BORDERS = {
    "constant": "constant",
    "edge": "replicate",
    "reflect": "reflect101",
    "symmetric": "reflect",
}


def _size(size: Size) -> list[float]:
    return listed(size)[::-1]


def _filter(transform: Staged, interpolation: Any, filters: dict[str, str]) -> str:
    """Reads our InterpolationMode, torchvision's, or one of Pillow's numbers."""
    value = getattr(interpolation, "value", interpolation)
    mode = _PILLOW_MODES.get(value, value)
    if mode not in filters:
        names = ", ".join(InterpolationMode(known).name for known in filters)
        transform.refuse(f"interpolation={interpolation}", f"it takes {names}")
    return filters[mode]


def _fill(transform: Staged, fill: Any) -> list[float]:
    if isinstance(fill, dict):
        transform.refuse("a fill for each type of input")
    return listed(0 if fill is None else fill)


class _Padding(Staged):
    rare_modes: Collection[str] = MOVABLE_MODES

    def __init__(self, padding: Size | None, fill: Any, mode: str, *then: BoundStage) -> None:
        self._padding, self._mode, self._then = padding, mode, then
        if padding is not None:
            if mode not in _BORDERS:
                raise UsageError(f"padding_mode must be {', '.join(_BORDERS)}, not {mode!r}")
            self._value = _fill(self, fill) if mode == "constant" else []
            if not self._value or any(self._value):  # only zeros are the same bytes in every mode
                self.rare_modes = DEEP_MODES
        super().__init__(*self._pad(Form()), *then)

    def _pad(self, form: Form) -> list[BoundStage]:
        if self._padding is None:
            return []
        value = fill_for(form, self._value) or None
        return [bind("pad", amount=self._padding, border=_BORDERS[self._mode], value=value)]

    def stages(self, form: Form) -> list[BoundStage]:
        return [*self._pad(form), *self._then] if form.has_alpha else super().stages(form)


class Resize(Staged):
    rare_modes = DEEP_MODES

    def __init__(
        self,
        size: Size | None,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        if size is None or max_size is not None:
            self.refuse("max_size")
        kind = _filter(self, interpolation, _RESIZE_FILTERS)
        smooths = kind in ("linear", "cubic")
        common = {"size": _size(size), "filter": kind}
        super().__init__(
            bind("resize", **common, antialias=0 if smooths and not antialias else None)
        )
        self._for_picture = bind("resize", **common, match="pillow" if smooths else None)

    def stages(self, form: Form) -> list[BoundStage]:
        return [self._for_picture] if form.is_picture else super().stages(form)


class RandomResizedCrop(Staged):
    rare_modes = DEEP_MODES
    needs_one_size = True
    _drawn = ("top", "left", "height", "width")

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        kind = _filter(self, interpolation, _RESIZE_FILTERS)
        if not antialias and kind != "nearest":
            self.refuse(f"antialias={antialias}")
        super().__init__(bind("rrc", size=_size(size), scale=scale, ratio=ratio, filter=kind))


class CenterCrop(Staged):
    rare_modes = MOVABLE_MODES

    def __init__(self, size: Size) -> None:
        super().__init__(bind("ccrop", size=_size(size)))


class RandomCrop(_Padding):
    """It pads an image that is too small even without `pad_if_needed`, where torchvision raises."""

    needs_one_size = True
    _drawn = ("top", "left", "height", "width", "padding", "needs_crop", "needs_pad")

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Numbers | None = 0,
        padding_mode: str = "constant",
    ) -> None:
        if pad_if_needed and (padding_mode != "constant" or any(_fill(self, fill))):
            self.refuse("pad_if_needed with anything but zeros")
        super().__init__(padding, fill, padding_mode, bind("rcrop", size=_size(size)))


class Pad(_Padding):
    def __init__(
        self, padding: Size, fill: Numbers | None = 0, padding_mode: str = "constant"
    ) -> None:
        super().__init__(padding, fill, padding_mode)


class RandomHorizontalFlip(Sometimes):
    rare_modes = MOVABLE_MODES

    def __init__(self, p: float = 0.5) -> None:
        super().__init__(p, "flip", axis="h")


class RandomVerticalFlip(Sometimes):
    rare_modes = MOVABLE_MODES

    def __init__(self, p: float = 0.5) -> None:
        super().__init__(p, "flip", axis="v")


class RandomRotation(Staged):
    rare_modes = DEEP_MODES
    _drawn = ("angle",)

    def __init__(
        self,
        degrees: Numbers,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Numbers | None = 0,
    ) -> None:
        if expand:
            self.refuse("expand=True", "the rotate stage can expand, to a slightly different size")
        angles = listed(degrees)
        self._value = _fill(self, fill)
        self._arguments = {
            "degrees": [-angles[0], angles[0]] if len(angles) == 1 else angles,
            "filter": _filter(self, interpolation, _WARP_FILTERS),
            # torchvision measures from the first pixel's corner, and the stage from its middle.
            "center": None if center is None else [place - 0.5 for place in center],
        }
        super().__init__(*self._rotate(Form()))

    def _rotate(self, form: Form) -> list[BoundStage]:
        return [bind("rotate", **self._arguments, value=fill_for(form, self._value))]

    def stages(self, form: Form) -> list[BoundStage]:
        return self._rotate(form) if form.has_alpha else super().stages(form)
