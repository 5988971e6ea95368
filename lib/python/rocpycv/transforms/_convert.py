"""Transforms that change how pixels are held."""

import importlib
from collections.abc import Collection, Sequence
from typing import Any

from rocpycv._picture import stored_values
from rocpycv._table import BoundStage, bind, listed
from rocpycv.transforms._form import DEEP_MODES, TYPES, Form, as_image, type_name
from rocpycv.transforms._transform import Staged

__all__ = [
    "ConvertImageDtype",
    "Normalize",
    "PILToTensor",
    "ToDtype",
    "ToImage",
    "ToPILImage",
    "ToPureTensor",
    "ToTensor",
]


def _tensor_of(values: Any) -> Any:
    """CHW, from an array of HW or HWC."""
    native = values.astype(values.dtype.newbyteorder("="))
    tensor = importlib.import_module("torch").from_numpy(native)
    return (tensor[None] if tensor.ndim == 2 else tensor.permute(2, 0, 1)).contiguous()


class PILToTensor(Staged):
    takes: Collection[str] = ("file", "picture")
    rare_modes: Collection[str] = DEEP_MODES

    def __init__(self) -> None:
        super().__init__()

    def stages(self, form: Form) -> list[BoundStage]:
        form.kind, form.is_flat = "tensor", False
        return []

    def convert(self, image: Any, form: Form) -> Any:
        return _tensor_of(stored_values(image) if form.is_picture else image)


class ToImage(PILToTensor):
    takes = ("file", "picture", "array", "tensor")

    def stages(self, form: Form) -> list[BoundStage]:
        form.kind, form.is_flat = "image", False
        return []

    def convert(self, image: Any, form: Form) -> Any:
        return as_image(image if form.kind == "tensor" else super().convert(image, form))


class ToTensor(PILToTensor):
    takes = ("file", "picture", "array")
    rare_modes = ("F",)

    def stages(self, form: Form) -> list[BoundStage]:
        if not form.is_picture and form.kind not in ("array", "other"):
            return []
        super().stages(form)
        if form.dtype != "u8":
            return []
        form.dtype = "f32"
        return [bind("convert", "f32")]

    def convert(self, image: Any, form: Form) -> Any:
        values = image
        if form.is_picture:  # these are torchvision's types, though 16 bits do not fit in them
            values = stored_values(image.convert("L") if image.mode == "1" else image)
            values = values.astype({"I": "i4", "I;16": "i2"}.get(image.mode, "u1"))
        return _tensor_of(values) / 255 if values.dtype == "u1" else _tensor_of(values)


class ToPureTensor(Staged):
    takes = ("file", "image", "video")

    def __init__(self) -> None:
        super().__init__()

    def has_stages_for(self, form: Form) -> bool:
        return True

    def stages(self, form: Form) -> list[BoundStage]:
        form.kind = "tensor" if form.kind in ("image", "video") else form.kind
        return []


class ToPILImage(Staged):
    takes = ("file", "array", "tensor", "image")

    def __init__(self, mode: str | None = None) -> None:
        if mode is not None:
            self.refuse(f"mode={mode!r}")
        super().__init__()

    def stages(self, form: Form) -> list[BoundStage]:
        if form.dtype == "u16" and form.channels > 1:
            self.refuse("16-bit colour, which Pillow has no mode for")
        was_float, form.kind = form.is_float, "picture"
        form.dtype = "u8" if was_float else form.dtype
        form.rare_mode = "I;16" if form.dtype == "u16" else None
        return [bind("convert", "u8")] * was_float


class ToDtype(Staged):
    """A PIL image becomes an Image, where torchvision would pass it by."""

    rare_modes = DEEP_MODES

    def __init__(self, dtype: object, scale: bool = False) -> None:
        name = type_name(dtype)
        if name not in TYPES.values():
            self.refuse(f"dtype={dtype}")
        super().__init__(bind("convert", dtype=name, alpha=None if scale else 1))
        self._dtype, self._scale = name, scale

    def stages(self, form: Form) -> list[BoundStage]:
        source, form.dtype = form.dtype, self._dtype
        form.kind = "image" if form.is_picture else form.kind
        if source == self._dtype:
            return []
        if not self._scale and not form.is_float and source != "u8":
            self.refuse(f"scale=False from {source} to {self._dtype}, which wraps round")
        return super().stages(form)

    def convert(self, image: Any, form: Form) -> Any:
        if form.dtype == "bool" and self._dtype == "f32":  # from a PIL image of mode 1
            return image.float().as_subclass(type(image))
        return super().convert(image, form)


class ConvertImageDtype(ToDtype):
    def __init__(self, dtype: object = "float32") -> None:
        super().__init__(dtype, scale=True)


class Normalize(Staged):
    rare_modes = ("F",)

    def __init__(self, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> None:
        if inplace:
            self.refuse("inplace=True")
        super().__init__(bind("normalize", mean=mean, std=std))
        self._channels = max(len(listed(mean)), len(listed(std)))

    def stages(self, form: Form) -> list[BoundStage]:
        if not form.is_float:
            self.refuse(f"{form.dtype} images", "put ToDtype(torch.float32, scale=True) before it")
        form.kind = "image" if form.is_picture else form.kind
        stages = super().stages(form) + [bind("convert", form.dtype)] * (form.dtype != "f32")
        if form.channels == 1 < self._channels:  # torchvision broadcasts it
            form.channels = self._channels
            return [bind("channels", order=[0] * self._channels), *stages]
        return stages
