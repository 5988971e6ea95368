"""Transforms that leave pixels where they are."""

import math
from collections.abc import Sequence
from typing import Any

from rocpycv._table import BoundStage, bind, listed
from rocpycv.transforms._form import DEEP_MODES, Form, fill_for
from rocpycv.transforms._transform import Numbers, Sometimes, Staged

__all__ = [
    "JPEG",
    "RGB",
    "ColorJitter",
    "GaussianBlur",
    "GaussianNoise",
    "Grayscale",
    "RandomAdjustSharpness",
    "RandomAutocontrast",
    "RandomErasing",
    "RandomGrayscale",
    "RandomInvert",
    "RandomPosterize",
    "RandomSolarize",
]


class ColorJitter(Staged):
    """A range may be lopsided only if it is the one thing that varies."""

    _drawn = ("fn_idx", "brightness_factor", "contrast_factor", "saturation_factor", "hue_factor")

    def __init__(
        self,
        brightness: Numbers | None = None,
        contrast: Numbers | None = None,
        saturation: Numbers | None = None,
        hue: Numbers | None = None,
    ) -> None:
        given = {
            "brightness": brightness,
            "contrast": contrast,
            "saturation": saturation,
            "hue": hue,
        }
        values = {name: listed(value) for name, value in given.items() if value not in (None, 0)}
        if [len(value) for value in values.values()] == [2]:
            super().__init__(*(bind(name, factor=value) for name, value in values.items()))
        else:
            strengths = {name: self._strength(name, value) for name, value in values.items()}
            super().__init__(bind("bc", **strengths))

    def _strength(self, name: str, value: list[float]) -> float:
        if len(value) == 1:
            return value[0]
        low, high = value
        strength = high if name == "hue" else high - 1
        if not math.isclose(low, -strength if name == "hue" else max(1 - strength, 0)):
            self.refuse(f"the lopsided {name}=({low}, {high}) beside others", "give it its own")
        return strength


class GaussianBlur(Staged):
    _drawn = ("sigma",)

    def __init__(self, kernel_size: int | Sequence[int], sigma: Numbers = (0.1, 2.0)) -> None:
        super().__init__(bind("gauss", size=kernel_size, sigma=sigma))


def _to_rgb(form: Form) -> list[BoundStage]:
    """As in torchvision, a PIL image loses its alpha, and a tensor keeps a fourth channel."""
    if form.channels == 3 or (form.channels == 4 and not form.is_picture):
        return []
    order, form.channels = [0, 0, 0] if form.channels == 1 else [0, 1, 2], 3
    return [bind("channels", order)]


class Grayscale(Staged):
    def __init__(self, num_output_channels: int = 1) -> None:
        if num_output_channels not in (1, 3):
            self.refuse(f"num_output_channels={num_output_channels}")
        super().__init__(bind("gray", channels=num_output_channels))
        self._channels = num_output_channels

    def convert(self, image: Any, form: Form) -> Any:
        if not form.is_picture:
            return super().convert(image, form)
        return image.convert("L").convert("L" if self._channels == 1 else "RGB")

    def stages(self, form: Form) -> list[BoundStage]:
        if form.channels == 1:
            return _to_rgb(form) if self._channels == 3 else []
        stages = _to_rgb(form) + super().stages(form)
        form.channels = 1 if self._channels == 1 else form.channels
        return stages


class RandomGrayscale(Sometimes):
    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p, "gray", channels=3)


class RGB(Staged):
    def __init__(self) -> None:
        super().__init__()

    def convert(self, image: Any, form: Form) -> Any:
        return image.convert("RGB") if form.is_picture else super().convert(image, form)

    def stages(self, form: Form) -> list[BoundStage]:
        return _to_rgb(form)


class RandomInvert(Sometimes):
    def __init__(self, p: float = 0.5) -> None:
        super().__init__(p, "invert")


class RandomPosterize(Sometimes):
    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p, "posterize", bits=bits)


class RandomSolarize(Sometimes):
    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p, "solarize", threshold=threshold)


class RandomAutocontrast(Sometimes):
    def __init__(self, p: float = 0.5) -> None:
        super().__init__(p, "autocontrast")


class RandomAdjustSharpness(Sometimes):
    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        super().__init__(p, "sharpness", factor=sharpness_factor)


class RandomErasing(Sometimes):
    rare_modes = DEEP_MODES
    needs_one_size = True
    _drawn = ("i", "j", "h", "w", "v")

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: Numbers = 0.0,
        inplace: bool = False,
    ) -> None:
        if isinstance(value, str) or inplace:
            self.refuse("inplace=True" if inplace else f"value={value!r}")
        super().__init__(p, "erase", scale=scale, ratio=ratio, value=value)
        self._value, self._shapes = listed(value), {"scale": scale, "ratio": ratio}

    def certain_stages(self, form: Form) -> list[BoundStage]:
        if form.has_alpha:
            return [bind("erase", **self._shapes, value=fill_for(form, self._value))]
        return super().certain_stages(form)


class GaussianNoise(Staged):
    rare_modes = ("F",)
    draws_apart = True

    def __init__(self, mean: float = 0.0, sigma: float = 0.1, clip: bool = True) -> None:
        if mean != 0:
            self.refuse(f"mean={mean}")
        super().__init__(bind("noise", sigma=sigma))
        self._sigma, self._clip = sigma, clip

    def stages(self, form: Form) -> list[BoundStage]:
        if form.is_float:
            # At any factor, brightness clamps floats to 0..1.
            return super().stages(form) + [bind("brightness", 1)] * self._clip
        if form.dtype != "u8" or not self._clip:
            self.refuse(f"{form.dtype} images" if self._clip else "clip=False on integers")
        return [bind("noise", sigma=255 * self._sigma)]


class JPEG(Staged):
    _drawn = ("quality",)

    def __init__(self, quality: int | Sequence[int]) -> None:
        super().__init__(bind("jpeg", quality=quality))
