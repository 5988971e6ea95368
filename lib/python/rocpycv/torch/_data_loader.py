"""PyTorch's DataLoader, with the engine in place of its workers."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

import torch
from torch.utils import data

from rocpycv import _core
from rocpycv._device import gpu_number
from rocpycv._inputs import Labels, Path
from rocpycv._job import Options, checked_seed, checked_shard, whole
from rocpycv.errors import InputError, UsageError
from rocpycv.torch._collator import Collator, Computed
from rocpycv.torch._datasets import Found, Stream, is_iterable, unread
from rocpycv.torch._fields import Role, check_roles
from rocpycv.torch._masks import mask_rules
from rocpycv.torch._objects import FlipIndices
from rocpycv.torch._order import Dealing, InOrder, Position, Shuffled, rank_and_world
from rocpycv.torch._random import PrivateDraws, draw_seed, key_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Batches under way at once, so that one's files are read while another's are on the GPU.
_MOST_CALLS = 6


def _transform_of(found: Found, given: object) -> object:
    if given is None:
        return "copy" if found.transform is None else found.transform
    if found.transform is not None and repr(found.transform) != repr(given):
        raise UsageError("the data set has a transform of its own; give that or another, not both")
    return given


class DataLoader(data.DataLoader[Any]):
    """Yields transformed batches on `device`, in the structure of the data set's samples.

    `dataset` gives unread images, and `collate_fn` does all the work. So a framework that builds
    another loader from those two gets the same kind of batches.
    """

    def __init__(
        self,
        dataset: Any,
        transform: object = None,
        batch_size: int = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Sequence[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        device: object = "cpu",
        seed: int | None = None,
        shard: tuple[int, int] | None = None,
        fields: Mapping[Hashable, Role] | None = None,
        mask_fill: int | None = None,
        flip_idx: FlipIndices | None = None,
        pad: bool | int = False,
        batch_transform: Callable[..., Any] | None = None,
        classes: Path | Iterable[str] | None = None,
        labels: Labels | None = None,
        files_from: Path | None = None,
        decode: Literal["auto", "cpu", "gpu"] = "auto",
        **options: Unpack[Options],
    ) -> None:
        if isinstance(transform, int):
            raise UsageError("the second argument is the transform; give batch_size by its name")
        is_rebuilt = isinstance(collate_fn, Collator)  # by a framework
        if isinstance(collate_fn, Collator):
            found = Found(dataset)
        else:
            found = unread(
                dataset, transform, {"files_from": files_from, "classes": classes, "labels": labels}
            )
            transform = _transform_of(found, transform)
            check_roles(fields or {})
            if device != "auto":
                gpu_number(device)
            collate_fn = Collator(
                transform,
                {**(found.options or {}), **options},
                decode,
                device,
                fields or {},
                mask_rules(transform, mask_fill and whole("mask_fill", mask_fill, 0, 65535)),
                found.flip_idx if flip_idx is None else flip_idx,
                whole("pad", pad, 0, 4096),
                collate_fn,
                batch_transform,
                found.has_arrays,
            )
            collate_fn.jobs()
        dataset = found.dataset
        if is_iterable(dataset) and not isinstance(dataset, data.IterableDataset):
            dataset = Stream(dataset)
        if not is_iterable(dataset) and sampler is None and batch_sampler is None:
            sampler = Shuffled(dataset, generator=generator) if shuffle else InOrder(dataset)
            shuffle = None
        if shard and not is_rebuilt and not isinstance(sampler, Shuffled | InOrder):
            raise UsageError("shard is for a data set with a length, and no sampler")
        workers: Any = {
            "prefetch_factor": prefetch_factor,
            "timeout": timeout,
            "multiprocessing_context": multiprocessing_context,
        }
        super().__init__(
            dataset,
            whole("batch_size", batch_size, 1, 1 << 20),
            shuffle,
            sampler,
            batch_sampler,  # type: ignore[arg-type]
            0 if found.is_quick else num_workers,
            collate_fn,
            drop_last=drop_last,
            worker_init_fn=worker_init_fn,
            generator=generator,
            **({} if found.is_quick else workers),
        )
        shard = None if shard is None else checked_shard(shard)
        self.seed, self.shard, self._collator = seed, shard, collate_fn
        self._position = Position(draw_seed(generator) if seed is None else checked_seed(seed))
        self._is_resumed, self._told_epoch = True, self._epoch_of_sampler()
        self._threads: tuple[int, ThreadPoolExecutor] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_threads": None}

    def _samplers(self) -> list[Any]:
        """Whatever decides the order."""
        inner = getattr(self.batch_sampler, "sampler", None)
        return [self.dataset] if is_iterable(self.dataset) else [self.batch_sampler, inner]

    def _epoch_of_sampler(self) -> int | None:
        told = (sampler for sampler in self._samplers() if hasattr(sampler, "set_epoch"))
        return next((getattr(sampler, "epoch", None) for sampler in told), None)

    def _sampler_generator(self) -> torch.Generator | None:
        found = (getattr(sampler, "generator", None) for sampler in self._samplers())
        return next((own for own in found if isinstance(own, torch.Generator)), None)

    def _own_shard(self) -> tuple[int, int]:
        return self.shard or rank_and_world()

    def _dealing(self) -> Dealing | None:
        if not isinstance(self.sampler, Shuffled | InOrder) or self.batch_size is None:
            return None
        return Dealing(len(self.sampler), self.batch_size, self.drop_last, *self._own_shard())

    def __len__(self) -> int:
        dealing = self._dealing()
        return super().__len__() if dealing is None else len(dealing)

    def _tell_samplers(self, epoch: int) -> None:
        for sampler in self._samplers():
            if hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next pass's. If that is the one which was resumed, it still goes on."""
        if not self._is_resumed:
            self._position = Position(self._position.seed)
        self._position.go_to(whole("epoch", epoch, 0, 2**31 - 1))
        self._is_resumed = True
        self._tell_samplers(epoch)

    def state_dict(self) -> dict[str, Any]:
        """After an epoch's last batch, it is the beginning of the next."""
        state = {"rocpycv_loader": 1, **asdict(self._position)}
        if state["generator"] is None and (generator := self._sampler_generator()):
            state["generator"] = generator.get_state()
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if state.get("rocpycv_loader") != 1:
            raise UsageError("this is not the state of a rocpycv.torch.DataLoader")
        self._position = Position(**{k: v for k, v in state.items() if k != "rocpycv_loader"})
        self._is_resumed = True

    def _follow_sampler(self, position: Position) -> None:
        """An epoch that the user has told the sampler wins, and else that of a resumed pass."""
        told = self._epoch_of_sampler()
        if told is not None and told != self._told_epoch:
            position.go_to(int(told))
        elif position.batches > 0 and position.sampler_epoch is not None:
            self._tell_samplers(position.sampler_epoch)
        if isinstance(self.sampler, Shuffled | InOrder):
            self.sampler.epoch = None
        position.sampler_epoch = self._told_epoch = self._epoch_of_sampler()

    def _begin(self) -> Position:
        last = self._position
        is_abandoned = last.batches > 0 and not self._is_resumed
        position = self._position = (
            Position(last.seed, last.epoch + 1) if is_abandoned else replace(last)
        )
        self._is_resumed = False
        self._follow_sampler(position)
        count = None if is_iterable(self.dataset) else len(self.dataset)  # type: ignore[arg-type]
        dealing = [count, self.batch_size, self._own_shard()[1]]
        if position.batches > 0 and position.dealing != dealing:
            raise UsageError(
                "the state is from mid-epoch, "
                f"for samples, batch size and ranks of {position.dealing}, not {dealing}"
            )
        position.dealing = dealing
        if generator := self._sampler_generator():
            if position.generator is not None:
                generator.set_state(position.generator)
            position.generator = generator.get_state()
        return position

    def _indices(self, position: Position) -> Iterator[Sequence[Any]]:
        if (dealing := self._dealing()) is None:
            batches = PrivateDraws(position.key("sampler")).iterate(self.batch_sampler)
            return islice(batches, position.batches, None)
        # Ranks must agree on the order, and a seed that each has drawn may differ.
        is_shared = dealing.world == 1 or self.seed is not None
        seed = key_of(position.seed if is_shared else 0, position.epoch)
        return dealing.batches(
            seed if isinstance(self.sampler, Shuffled) else None, position.batches
        )

    def _samples(self, position: Position, asked: deque[Sequence[Any]]) -> Iterator[list[Any]]:
        """PyTorch fetches them, in workers if there are any. `asked` gets each batch's indices."""

        def noted(batches: Iterator[Sequence[Any]]) -> Iterator[Sequence[Any]]:
            for indices in batches:
                asked.append(indices)
                yield indices

        if is_iterable(self.dataset):
            order: Any = {"batch_size": self.batch_size, "drop_last": self.drop_last}
        else:
            order = {"batch_sampler": noted(self._indices(position))}
        fetcher = data.DataLoader(
            self.dataset,
            **order,
            num_workers=self.num_workers,
            collate_fn=list,
            timeout=self.timeout,
            worker_init_fn=self.worker_init_fn,
            multiprocessing_context=self.multiprocessing_context,
            generator=torch.Generator().manual_seed(position.key("workers", rank_and_world())),
            prefetch_factor=self.prefetch_factor,
        )
        if not is_iterable(self.dataset):
            return iter(fetcher)
        return islice(PrivateDraws(position.key("stream")).iterate(fetcher), position.batches, None)

    def _pool(self, calls: int) -> ThreadPoolExecutor:
        """Its threads last, since each holds a runner and its memory."""
        if not self._threads or self._threads[0] != os.getpid():
            self._threads = os.getpid(), ThreadPoolExecutor(calls, "rocpycv")
        return self._threads[1]

    def _submitted(
        self, position: Position, asked: deque[Sequence[Any]]
    ) -> Iterator[Future[Computed]]:
        collator, rank = self._collator, self._own_shard()[0]
        threads = collator.options.get("threads") or _core.count_threads()
        calls = min(threads, _MOST_CALLS)
        pool, device = self._pool(calls), collator.open_device()
        try:
            for number, samples in enumerate(self._samples(position, asked), position.batches):
                seed = position.key(rank, number)
                yield pool.submit(collator.compute, samples, seed, device, round(threads / calls))
        except Exception as error:  # it belongs after the batches before it
            failed: Future[Computed] = Future()
            failed.set_exception(error)
            yield failed

    def _computed(self, position: Position) -> Iterator[tuple[Computed, bool]]:
        """Each batch, and whether it is the last."""
        asked, ahead = deque[Sequence[Any]](), deque[Future[Computed]]()
        futures = self._submitted(position, asked)
        try:
            ahead += islice(futures, _MOST_CALLS + 2)
            while ahead:
                future = ahead.popleft()
                ahead += islice(futures, 1)
                yield _result(future, asked.popleft() if asked else None), not ahead
        finally:
            for future in ahead:
                future.cancel()

    def _end(self, position: Position) -> None:
        if self._position is position:
            self._position = Position(position.seed, position.epoch + 1)

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        """Nothing happens until the first batch is asked for, which frameworks rely on."""
        position = self._begin()
        try:
            for computed, is_last in self._computed(position):
                batch = self._collator.finish(computed)
                position.batches += 1
                if is_last:
                    self._end(position)
                yield batch
            self._end(position)
        finally:
            self._collator.tally.tell(stacklevel=2)


def _result(future: Future[Computed], indices: Sequence[Any] | None) -> Computed:
    """The engine knows an image that has no path only by its place in the batch."""
    try:
        return future.result()
    except InputError as error:
        place = re.match(r"image (\d+)", str(error))
        if not (place and indices):
            raise
        raise InputError(f"sample {indices[int(place[1])]}{str(error)[place.end() :]}") from None
