"""Another library that uses the host shim's devices, and shares its arrays through DLPack."""

import ctypes
import os
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

ROCM = 10
DEVICE_OFFSET = 8  # in a DLTensor, after the address
NO_DEVICE = -1
ADDRESS = ctypes.c_void_p

shim = ctypes.CDLL(os.environ["ROCCV_GPU_MODULE"])
shim.shim_has_context.restype = ctypes.c_bool
shim.shim_allocate.restype = shim.shim_create_stream.restype = ADDRESS
shim.shim_allocate.argtypes = [ctypes.c_size_t]
shim.shim_destroy_stream.argtypes = [ADDRESS]
shim.shim_copy_late.argtypes = [ADDRESS, ADDRESS, ADDRESS, ctypes.c_size_t]

capsule_pointer = ctypes.PYFUNCTYPE(ADDRESS, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def contexts():
    return [device for device in range(2) if shim.shim_has_context(device)]


@contextmanager
def on_device(device):
    former = shim.shim_selected_device()
    shim.shim_select_device(device)
    yield
    shim.shim_select_device(max(former, 0))


class Tensor:
    """A view of a device's memory. Like PyTorch's, it is exported only from the current device."""

    def __init__(self, values, device):
        self.values, self.device = values, device

    @classmethod
    def of(cls, array, device):
        with on_device(device):
            memory = (ctypes.c_uint8 * array.nbytes).from_address(shim.shim_allocate(array.nbytes))
        values = np.frombuffer(memory, array.dtype).reshape(array.shape)
        values[...] = array
        return cls(values, device)

    def __getitem__(self, index):
        return Tensor(self.values[index], self.device)

    def __dlpack_device__(self):
        return ROCM, self.device

    def __dlpack__(self, stream=None):
        torch = sys.modules.get("torch.cuda")
        current = torch.current_device() if torch else shim.shim_selected_device()
        if current != self.device:
            raise BufferError("the tensor is not on the current device")
        capsule = self.values.__dlpack__()
        place = capsule_pointer(capsule, b"dltensor") + DEVICE_OFFSET
        (ctypes.c_int32 * 2).from_address(place)[:] = self.__dlpack_device__()
        return capsule


def read_late(array, stream):
    """Takes a u8 array on a stream, which copies it only when something waits for that."""
    capsule = array.__dlpack__(stream=stream)
    copy = np.zeros(array.shape, np.uint8)
    shim.shim_copy_late(stream, copy.ctypes.data, array.data_ptr, copy.nbytes)
    del capsule
    return copy


def play_torch(device, stream=0, stream_id=0):
    """PyTorch may only note a change of device, and so tell the runtime nothing."""
    state = SimpleNamespace(device=device)

    @contextmanager
    def with_device(number):
        former, state.device = state.device, number
        yield
        state.device = former

    sys.modules["torch.cuda"] = SimpleNamespace(
        is_initialized=lambda: True,
        is_current_stream_capturing=lambda: False,
        current_device=lambda: state.device,
        current_stream=lambda _: SimpleNamespace(cuda_stream=stream, stream_id=stream_id),
        device=with_device,
    )
    return state
