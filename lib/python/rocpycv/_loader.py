"""Batches from files, made ahead of a training loop on the engine's own threads."""

from __future__ import annotations

import os
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from rocpycv import _core
from rocpycv._array import Array, array_of
from rocpycv._device import CURRENT_GPU, gpu_number, open_device, torch_worker
from rocpycv._inputs import Inputs, Labels, Path, are_arrays, encoded_paths
from rocpycv._job import Job, Options, checked_seed, checked_shard, jobs_of, whole
from rocpycv._tally import Tally
from rocpycv.errors import InputError, InputWarning, MachineError, UsageError

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_NO_CLASS = (
    "some images got the label -1, being in no class's folder; "
    "give the folder that holds the classes, or a list of the files as files_from"
)


@dataclass(frozen=True)
class Batch:
    images: Array
    """NHWC, or NCHW if the pipeline has `layout=chw`. With views, it is the first."""
    names: list[str]
    indices: list[int]
    """Each image's place among the loader's `names`."""
    failures: dict[str, str]
    """For each input that would have been in this batch, its name and why it is not."""
    views: dict[str, Array]
    """The images of each view, by its name; empty unless the pipeline has `views`."""
    measures: list[Any]
    """For each image, a dict of the numbers that stages give; with views, a dict of those by name.
    It is empty if no stage gives any."""
    _labels: Array = field(repr=False)
    _all_have_classes: bool = field(repr=False)

    @property
    def labels(self) -> Array:
        """int64 class numbers, on the same device; -1, with a warning, for an image with none."""
        if not self._all_have_classes:
            warnings.warn(_NO_CLASS, InputWarning, stacklevel=2)
        return self._labels

    def __len__(self) -> int:
        return len(self.names)


def gpu_for(device: object) -> int | None:
    if device != "auto":
        return open_device(gpu_number(device)).gpu
    try:
        return open_device(CURRENT_GPU).gpu
    except MachineError:
        return None


def _check_is_workers_share(rank: int, world: int) -> None:
    """Whether the inputs were already divided among the workers cannot be told from here."""
    worker = torch_worker()
    if worker and (world % worker.num_workers or rank % worker.num_workers != worker.id):
        raise UsageError(
            f"each of the DataLoader's {worker.num_workers} workers would load the same images. "
            "A Loader has threads of its own, so use it with no workers; or make one in each, with "
            "shard=(rank * num_workers + worker.id, world * num_workers), "
            "or with shard=None if its inputs are that worker's alone"
        )


class _Engine:
    """The loader in C, whose threads exist only in the process that opened it."""

    def __init__(self, job: Job, inputs: Inputs, settings: dict[str, Any]) -> None:
        self.device = open_device(settings["device"])
        self.process = os.getpid()
        self.lock = threading.Lock()
        self.current_pass: object = None
        handle, self.batches = _core.open_loader(job.handle, inputs.handle, **settings)
        # This also runs at exit, and so stops the threads before a GPU's runtime is shut down.
        self.handles = [handle]
        self.close = weakref.finalize(self, self.handles.clear)


class Loader:
    """Iterates over batches of a pipeline's results, from any of the command's inputs.

    Each pass is one epoch, with its own draws and order. Unshuffled, epoch 0 gives the bytes that
    the command stacks. An input that fails is left out of its batch, with an `InputWarning`.
    """

    def __init__(
        self,
        pipeline: object,
        inputs: Path | Iterable[Path] = (),
        *,
        batch: int = 256,
        seed: int = 0,
        device: object = "cpu",
        shuffle: bool = False,
        drop_last: bool = False,
        shard: tuple[int, int] | None = (0, 1),
        repeat: int = 1,
        repeated_augmentation: int = 1,
        prefetch: int = 2,
        files_from: Path | None = None,
        by_content: bool = False,
        classes: Path | Iterable[str] | None = None,
        labels: Labels | None = None,
        decode: Literal["auto", "cpu", "gpu"] = "auto",
        **options: Unpack[Options],
    ) -> None:
        self._has_own_inputs = shard is None
        paths = encoded_paths(inputs)
        for_files, for_arrays = jobs_of(pipeline, options, seed=checked_seed(seed), decode=decode)
        self._job = for_arrays if are_arrays(paths) else for_files
        self._settings: dict[str, Any] = {
            "repeat": whole("repeat", repeat, 1, 1 << 20),
            "repeats": whole("repeated_augmentation", repeated_augmentation, 1, 64),
            "batch": whole("batch", batch, 1, 1 << 20),
            "prefetch": whole("prefetch", prefetch, 1, 1024),
            "shuffle": shuffle,
            "drop_last": drop_last,
            "shard": (0, 1) if shard is None else checked_shard(shard),
            "device": gpu_for(device),
            "is_auto": device == "auto",
        }
        if decode == "gpu" and self._settings["device"] is None:
            raise UsageError("decode='gpu' needs device='gpu'")
        self._epoch = 0
        self._tally = Tally()
        self._has_own_labels = labels is not None
        self._inputs = Inputs(self._job, paths, files_from, by_content, classes, labels)
        self._opened: _Engine | None = _Engine(self._job, self._inputs, self._settings)

    def _engine(self) -> _Engine:
        if self._opened is None or self._opened.process != os.getpid():
            self._opened = _Engine(self._job, self._inputs, self._settings)
        return self._opened

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_opened": None}

    def __len__(self) -> int:
        """The batches in an epoch, which is the same on every rank."""
        return self._engine().batches

    @property
    def input_count(self) -> int:
        """The inputs of all ranks together."""
        return self._inputs.count

    @property
    def names(self) -> list[str]:
        """Of all those inputs, in the order that `labels` and `Batch.indices` go by."""
        return self._inputs.names()

    @property
    def classes(self) -> list[str]:
        """The name of each class, by its number."""
        return list(self._inputs.classes)

    @property
    def epoch(self) -> int:
        """The epoch of the next pass. It goes up by one when a pass begins."""
        return self._epoch

    def set_epoch(self, epoch: int) -> None:
        self._epoch = whole("epoch", epoch, 0, 2**31 - 1)

    def close(self) -> None:
        """Frees the threads and their memory, until the next pass. Batches stay good."""
        if self._opened:
            self._opened.close()
        self._opened = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Batch]:
        if not self._has_own_inputs:
            _check_is_workers_share(*self._settings["shard"])
        engine = self._engine()
        with engine.lock:
            _core.begin_epoch(engine.handles[0], self._epoch)
            engine.current_pass = object()
            self._epoch += 1
            return self._batches(engine, engine.current_pass)

    def _batches(self, engine: _Engine, this_pass: object) -> Iterator[Batch]:
        is_alone, has_images = self._settings["shard"][1] == 1, False
        try:
            for remaining in reversed(range(engine.batches)):
                batch = self._next(engine, this_pass)
                if remaining == 0:
                    self._tally.tell(stacklevel=2)
                has_images |= bool(batch)
                if remaining == 0 and is_alone and not has_images:
                    raise InputError(
                        f"every input failed; the last is {[*batch.failures.values()][-1]}"
                    )
                # Other ranks would wait for ever for one that missed a step.
                if batch or not is_alone:
                    yield batch
                del batch
        finally:  # for a pass that is left early
            self._tally.tell(stacklevel=2)

    def _next(self, engine: _Engine, this_pass: object) -> Batch:
        if engine.process != os.getpid():
            raise UsageError("a pass cannot go on in a forked process; begin a new one there")
        with engine.lock:
            if engine.current_pass is not this_pass or not engine.handles:
                raise UsageError("this pass has ended, since the loader was closed or begun again")
            memory, firsts, labels, unlabelled, names, indices, notes, measures = _core.next_batch(
                engine.handles[0]
            )
        for name, message, _, warning in notes:
            if warning:
                self._tally.add(warning, message)
            else:
                warnings.warn(message, InputWarning if name else RuntimeWarning, stacklevel=3)
        planar = firsts[0][5] or bool(self._job.layout_is_chw)
        images = [
            array_of(memory, engine.device, first, channels_first=planar, count=len(names))
            for first in firsts
        ]
        return Batch(
            images[0],
            names,
            indices,
            {name: message for name, message, failed, _ in notes if failed},
            dict(zip(self._job.view_names, images, strict=False)),
            self._job.measures_from(measures),
            Array(memory, labels, engine.device, "i64", (len(names),), (1,)),
            unlabelled == 0 or self._has_own_labels,
        )
