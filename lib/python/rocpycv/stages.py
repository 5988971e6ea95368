"""A function for each stage, made from the stage table. The build writes their type stubs."""

import inspect
import random
from collections.abc import Callable
from functools import lru_cache
from numbers import Number
from typing import Any

from rocpycv._core import call_on_arrays
from rocpycv._job import Job, checked_seed
from rocpycv._picture import is_picture
from rocpycv._pipeline import apply, listed_images
from rocpycv._runners import this_thread
from rocpycv._short_way import ANY_DEVICE
from rocpycv._table import STAGES_WITH_FUNCTIONS, Stage, bind

# Every function takes these too, unless its stage has an argument of the same name.
_COMMON = {"out": None, "stream": None, "device": None, "seed": None, "input_layout": "hwc"}


def _signature(stage: Stage) -> inspect.Signature:
    kind = inspect.Parameter
    own = [
        kind(
            argument.identifier,
            kind.POSITIONAL_OR_KEYWORD if argument.positional else kind.KEYWORD_ONLY,
            default=kind.empty if argument.required else None,
        )
        for argument in stage.arguments
    ]
    common = [
        kind(name, kind.KEYWORD_ONLY, default=default)
        for name, default in _COMMON.items()
        if all(parameter.name != name for parameter in own)
    ]
    return inspect.Signature([kind("images", kind.POSITIONAL_ONLY), *own, *common])


def _documentation(stage: Stage) -> str:
    lines = [
        f"{argument.identifier}: {argument.help} ({argument.values}"
        + (f"; default {argument.default})" if argument.default else ")")
        for argument in stage.arguments
    ]
    return "\n".join([f"{stage.summary[0].upper()}{stage.summary[1:]}.", "", *lines])


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return value is None or isinstance(value, Number | str)


def _function(stage: Stage) -> Callable[..., Any]:
    signature = _signature(stage)
    own = {argument.identifier for argument in stage.arguments}
    # A file may change between calls, so its job is not kept.
    has_short_way = not any(argument.is_file for argument in stage.arguments)
    short_keywords = {*own, "input_layout"}

    def job_of(images: Any, /, *args: Any, **keywords: Any) -> tuple[Job, dict[str, Any]]:
        """With the arguments that are left for the call."""
        given = signature.bind(images, *args, **keywords).arguments
        only = bind(stage.name, **{key: given.pop(key) for key in [*given] if key in own})
        # There is no `dtype` here to ask for a PIL image's depth with, so it is never lost.
        are_pictures = all(map(is_picture, listed_images(given.pop("images"))))
        layout = given.pop("input_layout", "hwc")
        options = {"input_layout": layout, "dtype": "keep" if are_pictures else "u8"}
        return Job([only], options), given

    @lru_cache(maxsize=32, typed=True)
    def kept_job_of(*args: Any, **keywords: Any) -> Job:
        if not _is_constant((*args, *keywords.values())):
            raise TypeError("an argument may change between calls")
        return job_of(None, *args, **keywords)[0]

    def function(
        images: Any, /, *args: Any, out: Any = None, stream: Any = None, **keywords: Any
    ) -> Any:
        seed = None if "seed" in own else keywords.pop("seed", None)
        seed = random.getrandbits(64) if seed is None else checked_seed(seed)
        if has_short_way and keywords.keys() <= short_keywords:
            try:
                job = kept_job_of(*args, **keywords)
            except TypeError:  # a list or tensor is no key, and any other mistake is raised again
                job, _ = job_of(None, *args, **keywords)
            runners, way = this_thread.runners, job.short_way
            result = call_on_arrays(runners, way, images, out, stream, ANY_DEVICE, seed, "", 0)
            if result is not None:
                return result
        job, given = job_of(images, *args, **keywords)
        return apply(
            job, images, lambda n: [*map(str, range(n))], seed=seed, out=out, stream=stream, **given
        )

    function.__name__ = function.__qualname__ = stage.name
    function.__doc__ = _documentation(stage)
    function.__dict__["__signature__"] = signature
    return function


__all__ = [stage.name for stage in STAGES_WITH_FUNCTIONS]
globals().update({stage.name: _function(stage) for stage in STAGES_WITH_FUNCTIONS})
