"""From a list of unread samples to a batch on the device, by one call of the engine."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from typing import Any, NamedTuple

import torch
from torch import Tensor

from rocpycv import _core
from rocpycv._array import PIXEL_TYPES, array_of
from rocpycv._borrow import Borrowed, borrow_input
from rocpycv._device import CPU, Device, is_child, open_device, torch_worker
from rocpycv._job import AS_IMAGE_FOLDER, Job, Options, jobs_of
from rocpycv._loader import gpu_for
from rocpycv._picture import is_picture
from rocpycv._pipeline import source_of
from rocpycv._runners import thread_runner
from rocpycv._tally import Tally
from rocpycv.torch import _batch
from rocpycv.torch._annotations import Annotations
from rocpycv.torch._datasets import File, Listed
from rocpycv.torch._fields import Field, Role, file_of, take_apart
from rocpycv.torch._masks import MaskRules
from rocpycv.torch._objects import FlipIndices
from rocpycv.torch._random import PrivateDraws, draw_seed
from rocpycv.torch._tensors import tensor_of

_COLORS = {"L": "gray", "RGBA": "rgba"}


@cache
def _names(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _torch_device(device: Device) -> torch.device:
    return torch.device("cpu") if device == CPU else torch.device("cuda", device.number)


class Computed(NamedTuple):
    """The engine's results, which no stream has been told of yet."""

    whole: Field
    image: Field
    annotations: Annotations
    job: Job
    device: Device
    seed: int
    results: tuple[Any, ...]


@dataclass(eq=False)
class Collator:
    """A `collate_fn` that also transforms, so that any loader around it does."""

    transform: object
    options: Options
    decode: str
    device: object
    roles: Mapping[Hashable, Role]
    mask_rules: MaskRules
    flip_idx: FlipIndices | None
    pad: int
    collate_fn: Callable[[list[Any]], Any] | None
    batch_transform: Callable[..., Any] | None
    has_arrays: bool
    tally: Tally = field(default_factory=Tally)
    _jobs: dict[str, tuple[Job, Job]] = field(default_factory=dict)

    def jobs(self, color: str = "rgb") -> tuple[Job, Job]:
        """For files and for arrays."""
        if color not in self._jobs:
            given: Any = {**AS_IMAGE_FOLDER, "color": color, **self.options}
            settings: Any = {"has_boxes": True, "decode": self.decode}
            self._jobs[color] = (
                jobs_of(self.transform, given, **settings)[0],
                jobs_of(self.transform, self.options, **settings)[1],
            )
        return self._jobs[color]

    def open_device(self) -> Device:
        """A worker's batch must cross to its parent, which moves it."""
        return CPU if torch_worker() else open_device(gpu_for(self.device))

    def _sources(self, images: Sequence[Any]) -> tuple[Job, list[Any], Any]:
        """The job, what must be kept alive, and each image as the engine takes it."""
        first = images[0]
        modes = {getattr(image, "mode", "") for image in images} if is_picture(first) else ()
        color = next((color for mode, color in _COLORS.items() if modes == {mode}), "rgb")
        job, for_arrays = self.jobs(color)
        if isinstance(first, Listed):
            places = [(image.inputs.handle, image.number) for image in images]
            return (
                for_arrays if self.has_arrays else job,
                [],
                zip(places, repeat(False), repeat(False)),
            )
        if set(map(type, images)) <= {File, str, bytes}:
            return job, [], zip(images, repeat(False), repeat(False))
        if hasattr(first, "__dlpack__"):
            arrays = [borrow_input(image, isinstance(image, Tensor), None) for image in images]
            job = for_arrays.for_arrays((PIXEL_TYPES[a.type], a.axes[-1][0]) for a in arrays)
            sources: list[Any] = arrays
        else:
            sources = [
                f if isinstance(f, str) else source_of(f, job, None) for f in map(file_of, images)
            ]
        return (
            job,
            sources,
            [
                (s.views()[0], s.device != CPU, False)
                if isinstance(s, Borrowed)
                else (s, False, False)
                for s in sources
            ],
        )

    def compute(self, samples: Sequence[Any], seed: int, device: Device, threads: int) -> Computed:
        """Any thread may call this."""
        whole = take_apart(samples, self.roles)
        leaves = whole.leaves()
        image = next(leaf for leaf in leaves if leaf.role == "image")
        annotations = Annotations(leaves, self.mask_rules, self.flip_idx)
        job, _borrowed, sources = self._sources(image.values)
        results = _core.call_runner(
            thread_runner(device),
            job.variant(None if job.layout_is_chw is not None else True, False).handle,
            seed,
            0,
            threads,
            tuple(zip(_names(len(samples)), sources, repeat(None))),
            annotations.for_engine() if annotations else None,
            device.stream(None),
            False,
            self.device == "auto",
        )
        return Computed(whole, image, annotations, job, device, seed, results)

    def _moved_in_view(self, computed: Computed, view: int) -> dict[Field, Any]:
        memory, pictures, masks, objects, *_ = computed.results
        annotations, count = computed.annotations, len(computed.whole.values)
        device = _torch_device(computed.device)
        is_chw = computed.job.layout_is_chw is not False

        def tensors(places: list[_core.View], total: int, order: bool | None) -> Any:
            """One place stands for them all, if they have one shape."""
            stacked = total if len(places) == 1 else None
            arrays = (
                array_of(memory, computed.device, place, channels_first=order, count=stacked)
                for place in places
            )
            made = list(map(tensor_of, arrays))
            return made[0] if stacked else made

        moved = {computed.image: tensors(pictures[view], count, is_chw)}
        sizes = [(place[2], place[1]) for place in pictures[view]] * (count // len(pictures[view]))
        if annotations:
            planes = tensors(masks[view], annotations.plane_count, None)
            moved |= annotations.moved(planes, objects, view, sizes, device)
        if self.pad:
            canvas = _batch.canvas_for(sizes, self.pad)
            images = _batch.pad(moved[computed.image], canvas, 0, not is_chw)
            moved[computed.image] = _batch.Padded(
                images, _batch.padding_mask(sizes, canvas, device)
            )
            for leaf in (masks.leaf for masks in annotations.masks if not masks.has_axis):
                moved[leaf] = _batch.pad(moved[leaf], canvas, self.mask_rules.fill)
        return moved

    def finish(self, computed: Computed) -> Any:
        """In the thread that takes the batch, whose current stream is the one that will use it."""
        *_, notes, distrust = computed.results
        for note in notes:
            self.tally.add(note)
        if distrust:
            warnings.warn(distrust, RuntimeWarning, stacklevel=2)
        whole, names = computed.whole, computed.job.view_names
        device = _torch_device(computed.device)
        views = [self._moved_in_view(computed, view) for view in range(max(len(names), 1))]
        moved = views[0]
        if names:
            moved = {
                leaf: _batch.ByView(zip(names, (view[leaf] for view in views), strict=True))
                for leaf in moved
            }
        if not self.collate_fn and not self.batch_transform:
            return _batch.batch_of(whole, moved, device)
        with PrivateDraws(computed.seed).used():
            if self.collate_fn:
                batch = self.collate_fn(
                    [_batch.sample_at(whole, moved, i) for i in range(len(whole.values))]
                )
            else:
                batch = _batch.batch_of(whole, moved, device)
            if not self.batch_transform:
                return batch
            return self.batch_transform(*(batch if type(batch) in (tuple, list) else [batch]))

    def __call__(self, samples: Sequence[Any]) -> Any:
        batch = self.finish(self.compute(samples, draw_seed(), self.open_device(), int(is_child())))
        self.tally.tell(stacklevel=2)
        return batch
