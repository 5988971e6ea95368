"""Draws that depend on a seed and on nothing that the rest of the program does."""

import hashlib
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


def key_of(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), "little")


def draw_seed(generator: torch.Generator | None = None) -> int:
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator))


def _generators() -> list[tuple[Any, Any, Any]]:
    """How to seed, save and restore each global one."""
    own = torch.default_generator
    found: list[tuple[Any, Any, Any]] = [
        (own.manual_seed, own.get_state, own.set_state),
        (random.seed, random.getstate, random.setstate),
    ]
    if numpy := sys.modules.get("numpy.random"):
        found.append((numpy.seed, numpy.get_state, numpy.set_state))
    return found


class PrivateDraws:
    """Stands in for the global generators while a sampler or a user's function runs."""

    def __init__(self, key: int) -> None:
        self._key, self._generators = key, _generators()
        self._states: list[Any] = [None] * len(self._generators)

    @contextmanager
    def used(self) -> Iterator[None]:
        outer = [save() for _, save, _ in self._generators]
        for (seed, _, restore), state in zip(self._generators, self._states, strict=True):
            _ = seed(self._key % 2**32) if state is None else restore(state)
        try:
            yield
        finally:
            self._states = [save() for _, save, _ in self._generators]
            for (_, _, restore), state in zip(self._generators, outer, strict=True):
                restore(state)

    def iterate(self, iterable: Any) -> Iterator[Any]:
        with self.used():
            items = iter(iterable)
        while True:
            with self.used():
                item = next(items, self)
            if item is self:
                return
            yield item
