"""A parsed pipeline, with the command's options."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from rocpycv import _core
from rocpycv.errors import UsageError

_CHOICES = _core.choices() | {"input_layout": ["hwc", "chw"]}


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


def checked_seed(seed: int) -> int:
    return whole("seed", seed, 0, 2**64 - 1)


def choice(options: Mapping[str, object], name: str) -> int:
    """The number of an option's word. The first of each list is its default."""
    words = _CHOICES[name]
    word = str(options.get(name, words[0])).lower()
    if word not in words:
        raise UsageError(f"{name} must be {', '.join(words[:-1])} or {words[-1]}, not '{word}'")
    return words.index(word)


class Job:
    def __init__(self, text: str, options: Options, *, stacks_files: bool = False) -> None:
        for name in options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument '{name}'")
        self.source, self.options = text, options
        self.threads = whole("threads", options["threads"], 1, 1024) if "threads" in options else 0
        self.takes_chw = bool(choice(options, "input_layout"))
        self.max_pixels = whole(
            "max_pixels", options.get("max_pixels", _core.MAX_PIXELS), 1, 2**64 - 1
        )
        background = options.get("background", "white")
        self.handle, self.text = _core.parse(
            os.fsencode(text),
            color=choice(options, "color"),
            dtype=choice(options, "dtype"),
            background=background
            if isinstance(background, str)
            else ":".join(map(str, background)),
            planar=self.takes_chw,
            orient=options.get("orient", True),
            fast_decode=options.get("fast_decode", False),
            max_pixels=self.max_pixels,
            cpu=choice(options, "cpu"),
            fuse=options.get("fuse", True),
            profile=choice(options, "profile"),
            stacks=stacks_files,
        )
        layouts = re.findall(r"(?:^|\|)layout=(?:order=)?(hwc|chw)", self.text)
        self.layout_is_chw = layouts[-1] == "chw" if layouts else None
        self.gives_chw = self.takes_chw if self.layout_is_chw is None else self.layout_is_chw
        self._variants: dict[tuple[bool | None, bool], Job] = {}

    def __reduce__(self) -> Any:
        return Job, (self.source, self.options)

    def keeps_rgb(self, pixels: int) -> bool:
        """Whether a file of this many pixels of 8-bit RGB is decoded to just what it stores."""
        color, dtype = (_CHOICES[name][choice(self.options, name)] for name in ("color", "dtype"))
        return color in ("auto", "rgb", "keep") and dtype != "f32" and pixels <= self.max_pixels

    def variant(self, planar: bool | None, stacks_files: bool) -> Job:
        """The same job, ending in a layout if one is named. Files that are stacked become RGB."""
        key = planar, stacks_files and choice(self.options, "color") == 0
        if key == (None, False):
            return self
        if key not in self._variants:
            ending = "" if planar is None else "|layout=chw" if planar else "|layout=hwc"
            self._variants[key] = Job(self.source + ending, self.options, stacks_files=key[1])
        return self._variants[key]


def jobs_of(pipeline: Any, options: Options) -> tuple[Job, Job]:
    """For files and PIL images, and for arrays. Only a transform treats the two apart."""
    if hasattr(pipeline, "text_for"):
        return (
            Job(pipeline.text_for(files=True), {**AS_IMAGE_FOLDER, **options}),
            Job(pipeline.text_for(files=False), options),
        )
    text = getattr(pipeline, "text", pipeline)
    if not isinstance(text, str):
        raise TypeError(
            "expected a pipeline's text or one of rocpycv.transforms, "
            f"not {type(pipeline).__module__}.{type(pipeline).__name__}"
        )
    job = Job(text, options)
    return job, job
