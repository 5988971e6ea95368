"""Running a pipeline on images that are already in memory."""

from __future__ import annotations

import os
import random
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

from rocpycv import _core
from rocpycv._array import PIXEL_TYPES, Array, array_of
from rocpycv._borrow import Borrowed, borrow_input, borrow_output, is_on_gpu
from rocpycv._device import (
    CPU,
    CURRENT_GPU,
    Device,
    capturing_stream,
    gpu_number,
    is_child,
    open_device,
    open_gpu,
    torch_worker,
)
from rocpycv._job import Job, Options, checked_seed, jobs_of, whole
from rocpycv._picture import is_picture, read_picture
from rocpycv._runners import ON_CPU, this_thread, thread_runner
from rocpycv._short_way import ANY_DEVICE
from rocpycv._tally import Tally
from rocpycv.errors import UsageError

if TYPE_CHECKING:
    from typing_extensions import Unpack

Out = TypeVar("Out")
Source = bytes | Borrowed


def listed_images(images: Any) -> Sequence[Any]:
    return images if isinstance(images, list | tuple) else [images]


def _is_array(image: Any) -> bool:
    return not isinstance(image, bytes | bytearray | memoryview) and not is_picture(image)


def source_of(image: Any, job: Job, stream: Any) -> Source:
    if isinstance(image, Borrowed):
        return image
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if is_picture(image):
        return read_picture(image, job)
    return borrow_input(image, job.takes_chw, stream)


def _is_auto(device: object) -> bool:
    return device is None or device == "auto"


def _choose_device(name: object, arrays: list[Borrowed], target: Borrowed | None) -> Device:
    if not _is_auto(name):
        device = open_device(gpu_number(name))
    else:
        device = target.device if target else max((a.device for a in arrays), default=CPU)
    for array in arrays:
        if array.device not in (CPU, device):
            raise UsageError(f"an input is on {array.device}, but the work is on {device}")
    if target and target.device != device:
        raise UsageError(f"out is on {target.device}, but the work is on {device}")
    return device


def _fitted(job: Job, arrays: list[Borrowed], has_files: bool, planar: bool, is_list: bool) -> Job:
    """The job, made to store its results `planar` or not, whatever the inputs' order in memory."""
    if job.layout_is_chw is not None:
        is_natural = job.layout_is_chw == planar
    else:
        is_natural = not has_files and all(array.planar == planar for array in arrays)
    return job.variant(None if is_natural else planar, is_list and has_files)


def _destinations(target: Borrowed, arrays: list[Borrowed], count: int) -> list[_core.View]:
    if target.count != count:
        raise UsageError(f"out has room for {target.count} images, not {count}")
    if any(array.overlaps(target) for array in arrays):
        raise UsageError("out overlaps an input, and stages do not work in place")
    return target.views()


def apply(
    job: Job,
    images: Any,
    name_images: Callable[[int], Sequence[str]],
    *,
    seed: int,
    copy: int = 0,
    device: object = None,
    out: Any = None,
    stream: Any = None,
    measures: list[Any] | None = None,
) -> Any:
    """`measures` is extended by each image's."""
    is_list = isinstance(images, list | tuple)
    if stream is None and any(map(is_on_gpu, (out, *listed_images(images)[:1]))):
        stream = capturing_stream()
    sources = [
        image if type(image) is bytes else source_of(image, job, stream)
        for image in listed_images(images)
    ]
    if not sources:
        raise UsageError("no inputs: the list is empty")
    arrays = [source for source in sources if isinstance(source, Borrowed)]
    is_batch = any(array.axis_count == 4 for array in arrays)
    job = job.for_arrays((PIXEL_TYPES[array.type], array.axes[-1][0]) for array in arrays)
    if is_list and is_batch:
        raise UsageError("a list holds images, not batches")
    if out is not None and job.view_names:
        raise UsageError("out is one array, and views gives several")
    target = None if out is None else borrow_output(out, job.gives_chw, stream)
    where = _choose_device(device, arrays, target)
    if where == CPU and stream is not None:
        raise UsageError("stream is for a GPU, but the work is on the CPU")

    inputs: list[tuple[bytes | _core.View, bool, bool]] = []
    for source in sources:
        if isinstance(source, bytes):
            inputs.append((source, False, False))
        else:
            on_gpu = source.device != CPU
            inputs += [(view, on_gpu, source.has_alpha) for view in source.views()]
    count = len(inputs)
    outputs = _destinations(target, arrays, count) if target else [None] * count
    planar = target.planar if target else job.gives_chw
    memory, views, _, _, numbers, notes, distrust = _core.call_runner(
        thread_runner(where),
        _fitted(job, arrays, len(arrays) < len(sources), planar, is_list).handle,
        seed,
        copy,
        # A forked child has siblings, such as a DataLoader's workers, for the other cores.
        1 if is_child() else 0,
        tuple(zip(name_images(count), inputs, outputs, strict=True)),
        None,
        where.stream(stream),
        stream is not None,
        _is_auto(device),
        (arrays, target),
        measures is not None,
    )
    if measures is not None:
        measures += job.measures_from(numbers)
    if notes:
        tally = Tally()
        for note in notes:
            tally.add(note)
        tally.tell(stacklevel=3)
    if distrust:
        warnings.warn(distrust, RuntimeWarning, stacklevel=3)
    if target:
        return out

    if is_picture(images):
        is_flat = len(images.getbands()) == 1
    else:
        is_flat = not is_list and bool(arrays) and arrays[0].axis_count == 2
    order = None if is_flat and not job.gives_chw else job.gives_chw
    stacked = count if is_list or is_batch else None
    results = [
        [array_of(memory, where, view, channels_first=order) for view in alike]
        if len(alike) > 1
        else array_of(memory, where, alike[0], channels_first=order, count=stacked)
        for alike in views
    ]
    return dict(zip(job.view_names, results, strict=True)) if job.view_names else results[0]


def _given_names(names: str | Sequence[str], count: int) -> Sequence[str]:
    listed = [names] if isinstance(names, str) else list(names)
    if len(listed) != count:
        raise UsageError(f"there are {len(listed)} names for {count} images")
    return listed


class Pipeline:
    """A pipeline to call on arrays, PIL images or the bytes of image files.

    With no `device` it works wherever the images are. Each image that it is given gets new draws,
    which follow from `seed` and the number of images before it, or with no seed from Python's
    `random`.
    """

    def __init__(
        self,
        text: object,
        *,
        device: object = None,
        seed: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._job, self._job_for_arrays = jobs_of(text, options)
        self._device, self._seed = device, None if seed is None else checked_seed(seed)
        self._drawn, self._process = [0], os.getpid()  # the count is a list, for C to change
        number = ANY_DEVICE if _is_auto(device) else gpu_number(device)
        self._follows_current = number == CURRENT_GPU
        self._short_device = ON_CPU if number is None else number
        self._has_short_way = self._job is self._job_for_arrays

    def __copy__(self) -> Pipeline:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _drawn=self._drawn[:])
        return twin

    @property
    def text(self) -> str:
        """The pipeline, with its presets expanded."""
        return self._job.text

    def __repr__(self) -> str:
        return f"rocpycv.Pipeline({self.text!r})"

    def _name_stem(self) -> str:
        # Every worker starts each epoch with a copy of the count, and would repeat the same draws.
        if worker := torch_worker():
            return f"{worker.seed}/"
        return "" if os.getpid() == self._process else f"{os.getpid()}/"

    def _new_names(self, count: int) -> list[str]:
        first, stem = self._drawn[0], self._name_stem()
        self._drawn[0] += count
        return [f"{stem}{number}" for number in range(first, first + count)]

    @overload
    def __call__(
        self,
        images: Any,
        *,
        out: None = None,
        stream: Any = None,
        names: str | Sequence[str] | None = None,
        copy: int = 0,
    ) -> Array | Any: ...

    @overload
    def __call__(
        self,
        images: Any,
        *,
        out: Out,
        stream: Any = None,
        names: str | Sequence[str] | None = None,
        copy: int = 0,
    ) -> Out: ...

    def __call__(
        self,
        images: Any,
        *,
        out: Any = None,
        stream: Any = None,
        names: str | Sequence[str] | None = None,
        copy: int = 0,
    ) -> Any:
        """Runs the pipeline on one image, a batch, or a list of images of any sizes.

        Results of one shape are stacked in an `Array`; otherwise they come as a list of them. A
        pipeline with `views` gives a dict of those, by name. With
        `out` they are written there instead. With `stream` the work is queued in that stream's
        order, and the call does not wait for it. With `names`, the draws are those that the
        command makes for inputs of those names, as their `copy` under `--repeat`.
        """
        seed = self._seed_for(names)
        if names is None and copy == 0 and self._has_short_way:
            device = open_gpu(CURRENT_GPU).number if self._follows_current else self._short_device
            runners, way, stem = this_thread.runners, self._job.short_way, self._name_stem()
            result = _core.call_on_arrays(
                runners, way, images, out, stream, device, seed, stem, self._drawn
            )
            if result is not None:
                return result
        return self._apply(images, names, copy, seed=seed, out=out, stream=stream)

    def measure(
        self, images: Any, *, names: str | Sequence[str] | None = None, copy: int = 0
    ) -> tuple[Any, list[Any]]:
        """Returns what a call does, and for each image a dict of the numbers that stages give.

        With `views`, each image has a dict of those, by name.
        """
        measures: list[Any] = []
        results = self._apply(images, names, copy, seed=self._seed_for(names), measures=measures)
        return results, measures

    def _seed_for(self, names: object) -> int:
        if self._seed is not None:
            return self._seed
        # Given names draw what the command would, whose seed is then 0.
        return random.getrandbits(64) if names is None else 0

    def _apply(self, images: Any, names: str | Sequence[str] | None, copy: int, **rest: Any) -> Any:
        are_arrays = all(map(_is_array, listed_images(images)))
        return apply(
            self._job_for_arrays if are_arrays else self._job,
            images,
            self._new_names if names is None else partial(_given_names, names),
            copy=whole("copy", copy, 0, 2**31 - 1),
            device=self._device,
            **rest,
        )
