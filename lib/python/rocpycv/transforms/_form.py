"""One image of a sample: what it is, its way through the engine, and its way back in kind."""

import importlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rocpycv._array import Array
from rocpycv._borrow import Borrowed
from rocpycv._job import AS_IMAGE_FOLDER, Job, Options
from rocpycv._picture import stored_values
from rocpycv._pipeline import apply
from rocpycv._table import LAYOUTS, BoundStage, bind
from rocpycv.errors import InputError
from rocpycv.transforms._sample import Kind, is_tensor

TYPES = {"uint8": "u8", "uint16": "u16", "float16": "f16", "bfloat16": "bf16", "float32": "f32"}
BYTE_MODES = frozenset({"L", "RGB", "RGBA"})
DEEP_MODES = {"I;16": "u16", "F": "f32"}
# Those that can be flipped, cropped and padded with zeros as mere bytes. LAB's zero is another.
MOVABLE_MODES = frozenset(
    "1 CMYK F HSV I I;16 I;16B I;16L I;16N LA La P PA RGBa RGBX YCbCr".split()  # noqa: SIM905
)


@dataclass
class Form:
    """What an image is, at some point in a chain of transforms."""

    kind: Kind = "file"
    dtype: str = "u8"  # or the library's own word for a type that no stage takes
    channels: int = 3
    is_flat: bool = False  # a tensor with no axis for its channel
    rare_mode: str | None = None  # of a picture, unless it is among BYTE_MODES
    count: int = 1  # of the images in a batch or video
    size: tuple[int, ...] = ()  # at the chain's start

    @property
    def is_float(self) -> bool:
        return "f" in self.dtype

    @property
    def is_picture(self) -> bool:
        """A file stands for its PIL image."""
        return self.kind in ("file", "picture")

    @property
    def has_alpha(self) -> bool:
        return self.is_picture and self.channels == 4 and not self.rare_mode


def fill_for(form: Form, fill: list[float]) -> list[float]:
    """In torchvision one number fills alpha too, where a stage would make the colour opaque."""
    return fill * 4 if form.has_alpha and len(fill) == 1 else fill


def type_name(dtype: object) -> str:
    """A pipeline's word for a torch or NumPy type."""
    name = str(dtype).removeprefix("torch.")
    return TYPES.get(name, name)


def form_of(image: Any, kind: Kind) -> Form:
    if kind == "file":
        return Form()
    if kind == "picture":
        return Form(
            kind,
            DEEP_MODES.get(image.mode, "u8"),
            len(image.getbands()),
            rare_mode=None if image.mode in BYTE_MODES else image.mode,
            size=image.size[::-1],
        )
    shape = tuple(image.shape)
    if len(shape) < 2 or (kind == "array" and len(shape) > 3):
        raise InputError(f"an array of shape {shape} is not an image")
    shape = shape[2:] + shape[:2] if kind == "array" else shape
    return Form(
        kind,
        type_name(image.dtype),
        shape[-3] if len(shape) > 2 else 1,
        is_flat=len(shape) == 2,
        count=math.prod(shape[:-3]),
        size=shape[-2:],
    )


def as_image(tensor: Any) -> Any:
    marked = importlib.import_module("rocpycv.transforms._image").Image
    return (tensor[None] if tensor.ndim == 2 else tensor).as_subclass(marked)


@lru_cache(maxsize=256)
def compiled(*stages: BoundStage, is_for_files: bool = False) -> Job:
    # A transform has no `profile` for a warning to point to.
    decoding: Options = {**AS_IMAGE_FOLDER, "profile": "keep"} if is_for_files else {}
    return Job(stages or [bind("copy")], {"input_layout": "chw", **decoding})


def _pixels_of(picture: Any) -> Borrowed:
    """A mode that no stage knows is only ever moved, so its bytes stand for its pixels."""
    if picture.mode in BYTE_MODES or picture.mode in DEEP_MODES:
        return Borrowed(stored_values(picture), False, None, has_alpha=picture.mode == "RGBA")
    data = (picture.convert("L") if picture.mode == "1" else picture).tobytes()
    pixels = importlib.import_module("numpy").frombuffer(bytearray(data), "u1")
    pixels = pixels.reshape(picture.height, picture.width, -1)
    return Borrowed(pixels.view("u2") if pixels.shape[2] == 2 else pixels, False, None)


def _picture_of(array: Array, form: Form, source: Any) -> Any:
    """From HWC."""
    pillow = importlib.import_module("PIL.Image")
    height, width, channels = (*array.shape, 1)[:3]
    mode = form.rare_mode or {1: "L", 3: "RGB", 4: "RGBA"}[channels]
    encoding = "1;8" if mode == "1" else mode
    picture = pillow.frombytes(mode, (width, height), array.tobytes(), "raw", encoding)
    if mode in ("P", "PA") and source.palette:
        picture.putpalette(source.getpalette(source.palette.mode), source.palette.mode)
    picture.info = dict(getattr(source, "info", {}))
    return picture


def _in_kind(tensor: Any, form: Form, source: Any, source_kind: Kind) -> Any:
    if form.kind == source_kind != "file":
        return tensor.as_subclass(type(source)) if form.kind != "tensor" else tensor
    return as_image(tensor) if form.kind == "image" else tensor


def compute(
    source: Any,
    kind: Kind,
    stages: Sequence[BoundStage],
    form: Form,
    seed: int,
    *,
    apart: bool = False,
) -> Any:
    """Runs stages that leave `source` in `form`. Unless `apart`, a batch shares its draws."""
    torch = importlib.import_module("torch")
    if not stages and kind == form.kind == "picture":
        return source
    image, stream, leading = source, None, None
    if is_tensor(source):
        image = source.as_subclass(torch.Tensor)
        if not stages and form.kind != "picture":
            return _in_kind(image, form, source, kind)
        stream = torch.cuda.current_stream(image.device) if image.is_cuda else None
        if image.ndim > 4:
            leading, image = image.shape[:-3], image.flatten(0, -4)
    elif kind == "picture":
        image = _pixels_of(source)
    elif kind == "array" and source.ndim == 3:
        image = source.transpose(2, 0, 1)

    array = apply(
        compiled(*stages, LAYOUTS[form.kind != "picture"], is_for_files=kind == "file"),
        image,
        lambda count: [str(i) if apart and i else "" for i in range(count)],
        seed=seed,
        stream=stream,
    )
    if form.kind == "picture":
        if len(array.shape) > 3:
            raise InputError("a batch or a video cannot become a PIL image")
        return _picture_of(array, form, source)
    tensor = torch.from_dlpack(array[0] if form.is_flat and form.channels == 1 else array)
    return _in_kind(tensor if leading is None else tensor.unflatten(0, leading), form, source, kind)
