"""A parsed pipeline, with the command's options."""

from __future__ import annotations

import copy
import json
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, TypedDict

from rocpycv import _core
from rocpycv._short_way import short_way
from rocpycv._table import LAYOUTS, BoundStage
from rocpycv._translate import Form, is_transform, pipeline_of
from rocpycv.errors import UsageError


class Options(TypedDict, total=False):
    """Each means what the command's option of that name does."""

    color: Literal["auto", "rgb", "gray", "rgba", "keep", "index"]
    dtype: Literal["u8", "f32", "keep"]
    profile: Literal["auto", "keep", "srgb"]
    background: str | Sequence[int]
    input_layout: Literal["hwc", "chw"]
    orient: bool
    fast_decode: bool
    max_pixels: int
    threads: int
    cpu: Literal["auto", "scalar", "portable", "avx2", "avx512"]
    fuse: bool


# What torchvision's ImageFolder makes of a file.
AS_IMAGE_FOLDER: Options = {"color": "rgb", "orient": False, "background": "none"}


def whole(name: str, value: Any, least: int, most: int) -> int:
    if not hasattr(value, "__index__") or not least <= value <= most:
        raise UsageError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return operator.index(value)


def checked_shard(shard: Any) -> tuple[int, int]:
    try:
        rank, world = shard
    except (TypeError, ValueError):
        raise UsageError(f"shard must be a pair (rank, world), not {shard!r}") from None
    world = whole("world", world, 1, 1 << 20)
    return whole("rank", rank, 0, world - 1), world


def checked_seed(seed: int) -> int:
    return whole("seed", seed, 0, 2**64 - 1)


class Job:
    """Texts and stages in a row, with any of the library's options."""

    def __init__(
        self,
        stages: Sequence[str | BoundStage],
        options: Mapping[str, Any],
        *,
        stacks_files: bool = False,
    ) -> None:
        self.stages, self.options = tuple(stages), dict(options)
        if not isinstance(options.get("background", ""), str):
            self.options["background"] = ":".join(map(str, options["background"]))
        items = tuple(os.fsencode(item) if isinstance(item, str) else item for item in stages)
        self.handle, self.view_names, self.text, gives_chw = _core.open_job(
            items, self.options, stacks_files
        )
        self.takes_chw = self._word("input_layout") == "chw"
        self.gives_chw = gives_chw[self.takes_chw]
        self.layout_is_chw = self.gives_chw if gives_chw[0] == gives_chw[1] else None
        self._variants: dict[tuple[bool | None, bool], Job] = {}

    def __reduce__(self) -> Any:
        return Job, (self.stages, self.options)

    def _word(self, name: str) -> str:
        return str(self.options.get(name, "auto")).lower()

    def measures_from(self, text: str | None) -> list[Any]:
        """For each image, from the engine's list, which has each of its views in turn."""
        listed: list[Any] = json.loads(text or "[]")
        if not (count := len(self.view_names)):
            return listed
        starts = range(0, len(listed), count)
        return [dict(zip(self.view_names, listed[i : i + count], strict=True)) for i in starts]

    def keeps_rgb(self, pixels: int) -> bool:
        """Whether a file of this many pixels of 8-bit RGB is decoded to just what it stores."""
        fits = pixels <= int(self.options.get("max_pixels", _core.MAX_PIXELS))
        return (
            self._word("color") in ("auto", "rgb", "keep") and self._word("dtype") != "f32" and fits
        )

    def variant(self, planar: bool | None, stacks_files: bool) -> Job:
        """The same job, ending in a layout if one is named. Files that are stacked become RGB."""
        key = planar, stacks_files and self._word("color") == "auto"
        if key == (None, False):
            return self
        if key not in self._variants:
            ending = [] if planar is None else [LAYOUTS[planar]]
            self._variants[key] = Job([*self.stages, *ending], self.options, stacks_files=key[1])
        return self._variants[key]

    @cached_property
    def short_way(self) -> tuple[object, ...]:
        """Of the variant whose results' order in memory is that of their axes, for any array."""
        try:
            laid_out = self.variant(self.gives_chw if self.layout_is_chw is None else None, False)
        except UsageError:  # no stage can follow one that gives a tensor
            laid_out = self
        return short_way(laid_out.handle, self.takes_chw, self.gives_chw)

    def for_arrays(self, formats: Iterable[tuple[str, int]]) -> Job:
        """The job for arrays of these types and numbers of channels."""
        return self


class _ArrayJob(Job):
    """A transform's, whose stages depend on the arrays that it is given."""

    def __init__(self, transform: object, options: Mapping[str, Any], has_boxes: bool) -> None:
        super().__init__(pipeline_of(transform, Form("pixels", has_boxes=has_boxes)), options)
        self._transform, self._has_boxes = copy.deepcopy(transform), has_boxes
        self._by_format: dict[tuple[str, int], Job] = {("u8", 3): self}

    def __reduce__(self) -> Any:
        return _ArrayJob, (self._transform, self.options, self._has_boxes)

    def for_arrays(self, formats: Iterable[tuple[str, int]]) -> Job:
        kinds = set(formats)
        for kind in kinds - self._by_format.keys():
            stages = pipeline_of(self._transform, Form("pixels", *kind, has_boxes=self._has_boxes))
            self._by_format[kind] = Job(stages, self.options)
        jobs = {self._by_format[kind].text: self._by_format[kind] for kind in kinds}
        if len(jobs) > 1:
            raise UsageError("the transform needs arrays of one type and number of channels")
        return next(iter(jobs.values()), self)


def _file_job(transform: object, options: Mapping[str, Any], has_boxes: bool) -> Job:
    dtype = "f32" if str(options.get("dtype")).lower() == "f32" else "u8"
    channels = {"gray": 1, "index": 1, "rgba": 4}.get(str(options["color"]).lower(), 3)
    return Job(pipeline_of(transform, Form("file", dtype, channels, has_boxes=has_boxes)), options)


def jobs_of(
    pipeline: Any, options: Options, *, has_boxes: bool = False, **more: object
) -> tuple[Job, Job]:
    """For files and PIL images, and for arrays. Only a transform treats the two apart."""
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument '{name}'")
    if is_transform(pipeline):
        return (
            _file_job(pipeline, {**AS_IMAGE_FOLDER, **options, **more}, has_boxes),
            _ArrayJob(pipeline, {**options, **more}, has_boxes),
        )
    text = getattr(pipeline, "text", pipeline)
    if not isinstance(text, str):
        raise TypeError(
            "expected a pipeline's text, or a transform of torchvision, timm or transformers, "
            f"not {type(pipeline).__module__}.{type(pipeline).__name__}"
        )
    job = Job([text], {**options, **more})
    return job, job
