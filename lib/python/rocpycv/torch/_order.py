"""Which samples make each batch of an epoch, and how far a loader has come."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import RandomSampler, SequentialSampler

from rocpycv.torch._random import key_of


class _Told:
    """Frameworks know a sampler's kind by its class, and tell it the epoch if it can be told."""

    epoch: int | None = None  # until the loader has taken it

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch


class Shuffled(_Told, RandomSampler):
    pass


class InOrder(_Told, SequentialSampler):
    pass


def rank_and_world() -> tuple[int, int]:
    dist = torch.distributed
    is_started = dist.is_available() and dist.is_initialized()
    return (dist.get_rank(), dist.get_world_size()) if is_started else (0, 1)


@dataclass
class Dealing:
    """A rank's share. As from DistributedSampler, all get as many, so a few may come twice."""

    count: int
    batch_size: int
    drop_last: bool
    rank: int
    world: int

    def __len__(self) -> int:
        own = -(-self.count // self.world)
        return own // self.batch_size if self.drop_last else -(-own // self.batch_size)

    def batches(self, seed: int | None, first: int) -> Iterator[list[int]]:
        """They are shuffled if there is a seed."""
        places = (
            torch.arange(
                self.rank, -(-self.count // self.world) * self.world, self.world, device="cpu"
            )
            % self.count
        )
        if seed is not None:
            places = torch.randperm(
                self.count, generator=torch.Generator().manual_seed(seed), device="cpu"
            )[places]
        for start in range(first * self.batch_size, len(self) * self.batch_size, self.batch_size):
            yield places[start : start + self.batch_size].tolist()


@dataclass
class Position:
    seed: int
    epoch: int = 0
    batches: int = 0  # of this epoch, that have been taken
    dealing: list[int | None] | None = None  # what that count goes by
    sampler_epoch: int | None = None  # as the user's sampler had it
    generator: Any = None  # the state that a sampler's own had when the epoch began

    def key(self, *parts: object) -> int:
        return key_of(self.seed, self.epoch, *parts)

    def go_to(self, epoch: int) -> None:
        if epoch != self.epoch:
            self.epoch, self.batches = epoch, 0
