"""NVIDIA's nvJPEG through ctypes: decoding alone, from files in memory to RGB on the GPU."""

from ctypes import Structure, byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from .libraries import Image, cuda_library, torch
from .timing import Row, agreement, rate_on_threads

BACKENDS = {"CUDA": 2, "hardware": 3}
OUTPUT_RGB_INTERLEAVED = 5
MAJOR_VERSION, MINOR_VERSION = 0, 1


class Destination(Structure):
    _fields_ = (("channel", c_void_p * 4), ("pitch", c_size_t * 4))


def call(name: str, *arguments: Any) -> None:
    status = getattr(cuda_library("nvjpeg"), f"nvjpeg{name}")(*arguments)
    if status != 0:
        raise RuntimeError(f"nvjpeg{name} returned {status}")


def create(name: str, *arguments: Any) -> c_void_p:
    made = c_void_p()
    call(name, *arguments, byref(made))
    return made


def version() -> str:
    major, minor = c_int(), c_int()
    call("GetProperty", MAJOR_VERSION, byref(major))
    call("GetProperty", MINOR_VERSION, byref(minor))
    return f"{major.value}.{minor.value}"


def is_supported(handle: c_void_p, parser: c_void_p, file: bytes) -> bool:
    refused = c_int(1)
    try:
        call("JpegStreamParseHeader", handle, file, c_size_t(len(file)), parser)
        call("DecodeBatchedSupported", handle, parser, byref(refused))
    except RuntimeError:
        return False
    return refused.value == 0


class Batch:
    """The same files, decoded again and again on a stream of their own."""

    def __init__(self, handle: c_void_p, files: list[bytes]) -> None:
        self.handle = handle
        self.stream = torch.cuda.Stream()
        self.state = create("JpegStateCreate", handle)
        call("DecodeBatchedInitialize", handle, self.state, len(files), 1, OUTPUT_RGB_INTERLEAVED)
        self.files = (c_char_p * len(files))(*files)
        self.lengths = (c_size_t * len(files))(*map(len, files))
        self.destinations = (Destination * len(files))()
        self.images = [self.allocate(file) for file in files]
        for destination, image in zip(self.destinations, self.images, strict=True):
            destination.channel[0], destination.pitch[0] = image.data_ptr(), image.stride(0)

    def allocate(self, file: bytes) -> Any:
        widths, heights = (c_int * 4)(), (c_int * 4)()
        unused = byref(c_int()), byref(c_int())
        call("GetImageInfo", self.handle, file, c_size_t(len(file)), *unused, widths, heights)
        return torch.empty((heights[0], widths[0], 3), dtype=torch.uint8, device="cuda")

    def decode(self) -> None:
        batch = self.files, self.lengths, self.destinations
        call("DecodeBatched", self.handle, self.state, *batch, c_void_p(self.stream.cuda_stream))
        self.stream.synchronize()


def measure(photos: list[Path], backend: str, lanes: int, batch: int, seconds: float) -> Row:
    torch.zeros(1, device="cuda")  # starts the context
    handle = create("CreateEx", BACKENDS[backend], None, None, 0)
    parser = create("JpegStreamCreate", handle)
    files = {photo: photo.read_bytes() for photo in photos}
    taken = [photo for photo, file in files.items() if is_supported(handle, parser, file)]
    if not taken:
        raise RuntimeError(f"the {backend} decoder takes none of the photos")
    spread = [taken[i * len(taken) // batch] for i in range(batch)]
    batches = [Batch(handle, [files[photo] for photo in spread]) for _ in range(lanes)]
    batches[0].decode()
    expected = Image.open(spread[0]).convert("RGB")
    return {
        **agreement(batches[0].images[0].cpu(), expected, close=True),
        "images_per_s": batch * rate_on_threads([lane.decode for lane in batches], seconds),
        "arrangement": f"{backend} decoder, batches under way: {lanes}",
        "refused": len(photos) - len(taken),
        "version": version(),
    }
