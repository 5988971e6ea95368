"""Transforms that change how pixels are held."""

from collections.abc import Sequence

from rocpycv._table import listed, stage_text
from rocpycv.transforms._sample import Form, type_name
from rocpycv.transforms._transform import Reading, Transform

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


class ToImage(Transform):
    """It gives a plain tensor."""

    def __init__(self) -> None:
        super().__init__()

    def reading(self) -> Reading:
        return "stored values"

    def stages(self, form: Form) -> list[str]:
        form.kind, form.is_flat = "tensor", False
        return []


class PILToTensor(ToImage):
    pass


class ToTensor(ToImage):
    def stages(self, form: Form) -> list[str]:
        if form.kind == "tensor":
            return []
        super().stages(form)
        if form.dtype != "u8":
            return []
        form.dtype = "f32"
        return ["convert=f32"]


class ToPureTensor(Transform):
    def __init__(self) -> None:
        super().__init__()


class ToPILImage(Transform):
    def __init__(self, mode: str | None = None) -> None:
        if mode is not None:
            self.refuse(f"mode={mode!r}")
        super().__init__()

    def stages(self, form: Form) -> list[str]:
        was_float, form.kind = form.is_float, "picture"
        form.dtype = "u8" if was_float else form.dtype
        return ["convert=u8"] * was_float


class ToDtype(Transform):
    """A PIL image becomes a tensor, where torchvision would pass it by."""

    def __init__(self, dtype: object, scale: bool = False) -> None:
        name = type_name(dtype)
        if name is None:
            self.refuse(f"dtype={dtype}")
        super().__init__(stage_text("convert", dtype=name, alpha=None if scale else 1))
        self._dtype, self._scale = name, scale

    def stages(self, form: Form) -> list[str]:
        source, form.dtype, form.kind = form.dtype, self._dtype, "tensor"
        if source == self._dtype:
            return []
        if not self._scale and not form.is_float and source != "u8":
            self.refuse(f"scale=False from {source} to {self._dtype}, which wraps round")
        return super().stages(form)


class ConvertImageDtype(ToDtype):
    def __init__(self, dtype: object = "float32") -> None:
        super().__init__(dtype, scale=True)


class Normalize(Transform):
    def __init__(self, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> None:
        if inplace:
            self.refuse("inplace=True")
        super().__init__(stage_text("normalize", mean=mean, std=std))
        self._channels = max(len(listed(mean)), len(listed(std)))

    def stages(self, form: Form) -> list[str]:
        if not form.is_float:
            self.refuse(f"{form.dtype} images", "put ToDtype(torch.float32, scale=True) before it")
        form.kind = "tensor"
        stages = super().stages(form) + [f"convert={form.dtype}"] * (form.dtype != "f32")
        if form.channels == 1 < self._channels:  # torchvision broadcasts it
            form.channels = self._channels
            return [stage_text("channels", order=[0] * self._channels), *stages]
        return stages
