"""CV-CUDA, whose operators take a tensor, or a batch of images and a tensor for each value."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .libraries import Lazy, torch

cv = Lazy("cvcuda")

Ways = dict[str, Callable[[], Any]]


class Wrapped:
    """Images that are wrapped beforehand, which is not timed."""

    def __init__(self, images: Any) -> None:
        self.is_mixed, self.count = isinstance(images, list), len(images)
        self.source = cv.as_images(images) if self.is_mixed else cv.as_tensor(images, "NHWC")
        self.channels = images[0].shape[-1]

    def each(self, value: Any, dtype: str = "i4") -> Any:
        """An argument that is the same for every image."""
        if not self.is_mixed:
            return value
        values = np.array([np.ravel(value) if np.ndim(value) else value] * self.count, dtype)
        return cv.as_tensor(torch.from_numpy(values).cuda(), "NC"[: values.ndim])

    def window(self, side: int) -> tuple[Any, ...]:
        """A mixed batch is told its largest window first."""
        return ((side, side),) * self.is_mixed + (self.each((side, side)),)

    def ways(
        self, name: str, *args: Any, sizing: dict[str, Any] | None = None, **more: Any
    ) -> Ways:
        """`sizing` is what the operator need not be told when it is given a destination."""
        allocating = partial(getattr(cv, name), self.source, *args, **(sizing or {}), **more)
        into = partial(getattr(cv, f"{name}_into"), allocating(), self.source, *args, **more)
        return {"a new result": allocating, "into an array": into}

    def resize(self, width: int, height: int, interpolation: str) -> Ways:
        sizing: dict[str, Any] = {"shape": (self.count, height, width, self.channels)}
        if self.is_mixed:
            sizing = {"sizes": [(width, height)] * self.count}
        return self.ways("resize", sizing=sizing, interp=getattr(cv.Interp, interpolation))

    def antialiased(self, width: int, height: int) -> Ways:
        sizing = {"out_size": [(height, width)] * self.count if self.is_mixed else (height, width)}
        return self.ways("hq_resize", sizing=sizing, antialias=True, interpolation=cv.Interp.LINEAR)

    def pad(self, margin: int) -> Ways:
        sizing: dict[str, Any] = {"bottom": margin, "right": margin}
        corner: Any = margin
        if self.is_mixed:
            sizing = {
                "out_heights": [image.height + 2 * margin for image in self.source],
                "out_widths": [image.width + 2 * margin for image in self.source],
            }
            margins = torch.full((1, 1, self.count, 1), margin, dtype=torch.int32, device="cuda")
            corner = cv.as_tensor(margins, "NHWC")
        return self.ways("copymakeborder", sizing=sizing, top=corner, left=corner)

    def first_of(self, result: Any) -> Any:
        if self.is_mixed:
            return next(iter(result)).cpu()
        return torch.as_tensor(result.cuda(), device="cuda")[0].cpu()
