"""A row of the table of operators.

A call takes an image in its library's own form. OpenCV's take the array to write to as well.
Where a peer has several ways, the fastest that agrees with roccv is timed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Call = Callable[..., Any]


@dataclass(frozen=True)
class Shape:
    size: str
    dtype: str


SHAPES = {
    "1080p-u8": Shape("1920x1080", "u8"),
    "4k-u8": Shape("3840x2160", "u8"),
    "1080p-f32": Shape("1920x1080", "f32"),
}
U8_ONLY = ("1080p-u8", "4k-u8")


@dataclass(frozen=True)
class Close:
    """A call that does the same job with another filter or rounding."""

    call: Call

    def __call__(self, *arguments: Any) -> Any:
        return self.call(*arguments)


class Operator:
    def __init__(
        self,
        pipeline: str,
        label: str = "",
        channels: int = 3,
        shapes: tuple[str, ...] = tuple(SHAPES),
        devices: tuple[str, ...] = ("cpu", "gpu"),
        **calls: Call | list[Call] | None,
    ) -> None:
        self.pipeline, self.label, self.stage = pipeline, label or pipeline, pipeline.split("=")[0]
        self.channels, self.shapes, self.devices = channels, shapes, devices
        self.calls = {
            peer: ways if isinstance(ways, list) else [ways] for peer, ways in calls.items() if ways
        }

    def pipeline_for(self, size: str) -> str:
        halved = "x".join(str(int(side) // 2) for side in size.split("x"))
        return self.pipeline.format(size=size, half=halved)


def planar(call: Call) -> Call:
    """torchvision sees interleaved images as channels-last CHW, as its own decoder gives them."""
    return lambda image: call(image.movedim(-1, -3)).movedim(-3, -1)
