"""Devices and streams as DLPack numbers them, and what a forked process may not use."""

import operator
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from rocpycv import _core
from rocpycv.errors import MachineError, UsageError

HOST, CUDA, CUDA_PINNED, ROCM, ROCM_PINNED, CUDA_MANAGED = 1, 2, 3, 10, 11, 13
CURRENT_GPU = -1  # in place of a number, until open_gpu() finds it

_FORK_ADVICE = (
    "a forked process cannot use a GPU that its parent has started; use device='cpu' in it, "
    "start it with 'spawn', or use rocpycv.Loader in the parent, which needs no workers"
)

_FORKED_WITHOUT_EXEC = 0x40  # among the kernel's flags for a process

_gpu_kinds: dict[int, int] = {}
_gpu_process: int | None = None


class Device(NamedTuple):
    kind: int
    number: int

    @property
    def gpu(self) -> int | None:
        return None if self.kind == HOST else self.number

    def __str__(self) -> str:
        return "cpu" if self.kind == HOST else f"gpu:{self.number}"

    def stream(self, stream: Any) -> int:
        """The handle of a stream object, or of the default stream for None."""
        owner = getattr(stream, "device_index", getattr(stream, "device_id", -1))
        if self.kind != HOST and owner not in (-1, self.number):
            raise UsageError(f"the stream is on gpu:{owner}, but the work is on {self}")
        if hasattr(stream, "__cuda_stream__"):
            stream = stream.__cuda_stream__()[1]
        handle = operator.index(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream or 0)))
        if handle < 0:
            raise UsageError(f"{handle} is not a stream")
        return 1 if handle == 0 and self.kind == CUDA else handle

    def keeps_stream(self, handle: int) -> bool:
        """Whether a stream is never destroyed: the default one, or one of PyTorch's own."""
        if handle == self.stream(None):
            return True
        cuda = _started_torch_cuda()
        current = cuda and cuda.current_stream(self.number)
        # PyTorch numbers a stream that it has only borrowed by its address.
        return cuda is not None and current.cuda_stream == handle != current.stream_id

    @contextmanager
    def selected(self) -> Iterator[None]:
        """Makes this GPU the current one, of which PyTorch keeps its own record."""
        cuda = _started_torch_cuda()
        former = _core.select_gpu(self.number)
        try:
            with cuda.device(self.number) if cuda else nullcontext():
                yield
        finally:
            _core.select_gpu(former)


CPU = Device(HOST, 0)


def _started_torch_cuda() -> Any:
    cuda = sys.modules.get("torch.cuda")
    return cuda if cuda and cuda.is_initialized() else None


def capturing_stream() -> Any:
    """PyTorch's current stream if it is capturing a graph, and otherwise None."""
    cuda = _started_torch_cuda()
    return cuda.current_stream() if cuda and cuda.is_current_stream_capturing() else None


def torch_worker() -> Any:
    """What PyTorch knows of this process, if it is a DataLoader's worker."""
    data = sys.modules.get("torch.utils.data")
    return data and data.get_worker_info()


def _first_process() -> int | None:
    """This process, unless it was forked before it imported the package."""
    flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
    return None if int(flags) & _FORKED_WITHOUT_EXEC else os.getpid()


_FIRST_PROCESS = _first_process()


def is_child() -> bool:
    return os.getpid() != _FIRST_PROCESS or bool(torch_worker())


def _current_gpu() -> int:
    cuda = _started_torch_cuda()
    return int(cuda.current_device()) if cuda else _core.choose_gpu()


def open_gpu(number: int) -> Device:
    global _gpu_process
    if _gpu_process not in (None, os.getpid()):
        raise MachineError(_FORK_ADVICE)
    try:
        number = _current_gpu() if number == CURRENT_GPU else number
        if number not in _gpu_kinds:
            _gpu_kinds[number] = CUDA if _core.gpu_runtime(number) == "CUDA" else ROCM
    except MachineError as error:
        raise (MachineError(f"{error}\n{_FORK_ADVICE}") if is_child() else error) from None
    _gpu_process = os.getpid()
    return Device(_gpu_kinds[number], number)


def gpu_number(name: object) -> int | None:
    """Reads "cpu", "gpu" or "gpu:N", or a torch.device, without starting a GPU."""
    match = re.fullmatch(r"cpu|(?:gpu|cuda)(?::(\d{1,4}))?", str(name).lower())
    if not match:
        raise UsageError(f"device must be auto, cpu, gpu or gpu:N, not '{name}'")
    return None if match[0] == "cpu" else int(match[1] or CURRENT_GPU)


def open_device(number: int | None) -> Device:
    return CPU if number is None else open_gpu(number)


def from_dlpack(kind: int, number: int) -> Device:
    if kind in (HOST, CUDA_PINNED, ROCM_PINNED):
        return CPU
    if kind not in (CUDA, CUDA_MANAGED, ROCM):
        raise UsageError(f"arrays must be on the CPU, CUDA or ROCm, not DLPack's device {kind}")
    device = open_gpu(number)
    if (kind == ROCM) != (device.kind == ROCM):
        raise MachineError("the array is on another maker's GPU than the one that roccv has found")
    return device
