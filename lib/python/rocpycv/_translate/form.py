"""What an image is, at some point in a chain of transforms."""

from dataclasses import dataclass
from typing import Literal

from rocpycv._table import BoundStage
from rocpycv.errors import UsageError

# A picture is a PIL image, and an array NumPy's. Images, videos and annotations are tv_tensors.
# Pixels are what a Pipeline is given, which stand for an array or a tensor as the transform needs.
Kind = Literal[
    "file", "picture", "array", "pixels", "tensor", "image", "video", "annotation", "other"
]
Stages = list[BoundStage]

IMAGES = frozenset({"file", "picture", "pixels", "tensor", "image", "video"})
TYPES = {"uint8": "u8", "uint16": "u16", "float16": "f16", "bfloat16": "bf16", "float32": "f32"}


class UnsupportedError(UsageError):
    """Its text is the argument that no stage can honour, to follow "X does not support"."""


@dataclass(eq=False)
class Form:
    """A translation changes it to that of its result. It is hashed by identity, which is quick."""

    kind: Kind = "file"
    dtype: str | None = "u8"  # or None, if stages cannot take the image
    channels: int = 3
    is_flat: bool = False  # a tensor with no axis for its channel
    has_several: bool = False  # images, which share their draws
    python_type: type | None = None  # by which v2 looks up a fill or dtype; None if it has none
    size: tuple[int, int] | None = None  # height and width, which only a function knows
    has_boxes: bool = False  # which follow it through the stages

    @property
    def is_float(self) -> bool:
        return self.dtype in ("f16", "bf16", "f32")

    @property
    def is_picture(self) -> bool:
        """A file stands for its PIL image."""
        return self.kind in ("file", "picture")

    @property
    def has_alpha(self) -> bool:
        return self.is_picture and self.channels == 4


def type_name(dtype: object) -> str | None:
    """A pipeline's word for a torch or NumPy type."""
    return TYPES.get(str(dtype).removeprefix("torch."))
