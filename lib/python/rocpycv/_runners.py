"""A thread's pipelines share its runners' scratch memory, so threads never wait for each other."""

import os
import threading
from functools import cached_property
from typing import NamedTuple

from rocpycv import _core
from rocpycv._device import CPU, Device, is_child

ON_CPU = -1  # in place of a GPU's number


class Runner(NamedTuple):
    handle: object
    device: Device
    is_alone: bool  # a forked child has siblings, such as a DataLoader's workers, for other cores


def _open(device: Device) -> Runner:
    return Runner(_core.open_runner(device.gpu), device, is_child())


class _ThreadState(threading.local):
    @cached_property
    def runners(self) -> dict[int, Runner]:
        return {ON_CPU: _open(CPU)}


this_thread = _ThreadState()
_parents: list[object] = []


def _begin_afresh() -> None:
    """What a parent's runners hold may be on its GPU, so a child must not even free it."""
    _parents.append(dict(vars(this_thread)))
    vars(this_thread).clear()


os.register_at_fork(after_in_child=_begin_afresh)


def thread_runner(device: Device) -> object:
    key = ON_CPU if device.gpu is None else device.gpu
    if key not in this_thread.runners:
        this_thread.runners[key] = _open(device)
    return this_thread.runners[key].handle
