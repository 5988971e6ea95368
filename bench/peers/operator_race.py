"""Checks and times one peer on one operator. This runs in the peer's own process."""

import itertools
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from . import npp
from .libraries import Image, cv2, pyvips, torch, torchvision
from .operator_row import Call, Close
from .operators import OPERATORS
from .timing import Row, agreement, rate, rate_on_threads

# NPP has no batches for most operators, and a call for each frame would time the launches. So it
# gets this many frames as one tall image: as many as its 32-bit offsets allow at 4K.
GPU_FRAMES_PER_CALL = 16


@dataclass(frozen=True)
class Peer:
    module: str
    devices: tuple[str, ...]
    dtypes: tuple[str, ...]
    version: Callable[[], str]
    wrap: Callable[[Any], Any]  # from an HWC array
    set_threads: Callable[[int], object] | None = None


def pillow_image(array: Any) -> Any:
    return Image.fromarray(array.squeeze())


def vips_image(array: Any) -> Any:
    pyvips.cache_set_max(0)  # or it would hand back the results of earlier calls
    return pyvips.Image.new_from_array(array)


PEERS = {
    "opencv": Peer(
        "cv2",
        ("cpu",),
        ("u8", "f32"),
        lambda: str(cv2.__version__),
        lambda array: array,
        lambda count: cv2.setNumThreads(count),
    ),
    "torchvision": Peer(
        "torchvision",
        ("cpu", "gpu"),
        ("u8", "f32"),
        lambda: str(torchvision.__version__),
        lambda array: torch.from_numpy(array),
        lambda count: torch.set_num_threads(count),
    ),
    "pillow": Peer("PIL", ("cpu",), ("u8",), lambda: str(Image.__version__), pillow_image),
    "libvips": Peer(
        "pyvips",
        ("cpu",),
        ("u8", "f32"),
        lambda: f"{pyvips.version(0)}.{pyvips.version(1)}",
        vips_image,
        lambda _: None,  # it has threads of its own in either arrangement
    ),
    "npp": Peer("torch", ("gpu",), ("u8", "f32"), npp.version, lambda a: torch.from_numpy(a)),
}


@dataclass(frozen=True)
class Heat:
    """One peer on one operator. The images are .npy files, written by roccv."""

    peer: str
    device: str
    operator: int
    frame: Path
    noise: tuple[Path, Path]  # an input, and roccv's result
    photo: tuple[Path, Path]
    batch: int
    seconds: float


def load(path: Path) -> Any:
    return np.load(path)[0]


def apply(peer: str, call: Call, image: Any, out: Any = None) -> Any:
    if peer == "opencv":
        return call(image, out)
    return call(image).copy_memory() if peer == "libvips" else call(image)


def check(heat: Heat, call: Call) -> Row:
    """Noise shows any difference in a filter. A photo shows that another filter is a near one."""
    close = isinstance(call, Close)
    source, expected = map(load, heat.photo if close else heat.noise)
    image = PEERS[heat.peer].wrap(source)
    got = apply(heat.peer, call, image.cuda() if heat.device == "gpu" else image)
    level = 1 if expected.dtype == np.uint8 else 1 / 255
    return agreement(got.cpu() if heat.device == "gpu" else got, expected, close, level)


@lru_cache(maxsize=1)
def resident(peer: str, device: str, frame: Path, batch: int) -> list[Any]:
    """As much data as roccv is given: more than the caches hold."""
    array = load(frame)
    if device == "gpu":
        frames = torch.from_numpy(array).cuda().repeat(batch, 1, 1, 1)
        chunks = frames.split(GPU_FRAMES_PER_CALL)
        return [chunk.flatten(0, 1) if peer == "npp" else chunk for chunk in chunks]
    mebibytes = max(256, 16 * len(os.sched_getaffinity(0)))
    count = max((mebibytes << 20) // array.nbytes + 1, batch)
    return [PEERS[peer].wrap(array.copy()) for _ in range(count)]


def lane(peer: str, call: Call, images: Iterator[Any], slots: int) -> Callable[[], object]:
    """Holds its share of a batch's results, and writes over them where the library can."""
    results: list[Any] = [None] * slots
    turns = itertools.cycle(range(slots))

    def work() -> None:
        slot = next(turns)
        results[slot] = apply(peer, call, next(images), results[slot])

    return work


def time_on_cpu(heat: Heat, call: Call, seconds: float) -> Row:
    set_threads = PEERS[heat.peer].set_threads
    cores = len(os.sched_getaffinity(0))
    arrangements = {"an image on each thread": (min(cores, heat.batch), 1)}
    if set_threads and cores > 1:
        arrangements["the library's own threads"] = (1, cores)
    images = itertools.cycle(resident(heat.peer, heat.device, heat.frame, heat.batch))
    rates = {}
    for name, (count, threads) in arrangements.items():
        if set_threads:
            set_threads(threads)
        slots = heat.batch // count
        lanes = [lane(heat.peer, call, images, slots) for _ in range(count)]
        # Fresh results cost page faults, which matter only beside a quick call.
        is_quick = rate(lanes[0], 0) * seconds > 2
        rates[name] = rate_on_threads(lanes, seconds, slots if is_quick else 0)
    best = max(rates, key=lambda name: rates[name])
    return {"images_per_s": rates[best], "arrangement": best}


def time_on_gpu(heat: Heat, call: Call, seconds: float) -> Row:
    chunks = resident(heat.peer, heat.device, heat.frame, heat.batch)

    def run(batches: int) -> None:
        for chunk in chunks * batches:
            call(chunk)
        torch.cuda.synchronize()

    run(1)
    batches = max(1, int(rate(lambda: run(1), 0) * seconds / 4))
    return {"images_per_s": heat.batch * batches * rate(lambda: run(batches), seconds)}


def measure(heat: Heat) -> Row:
    version = PEERS[heat.peer].version()
    calls = OPERATORS[heat.operator].calls[heat.peer]
    checked: list[tuple[Call, Row]] = []
    for call in calls:
        try:
            checked.append((call, check(heat, call)))
        except Exception:
            if not checked and call is calls[-1]:
                raise
    agreeing = [way for way in checked if way[1]["agreement"] != "differs"] or checked[:1]
    time = time_on_gpu if heat.device == "gpu" else time_on_cpu
    rows = [{**verdict, **time(heat, call, heat.seconds)} for call, verdict in agreeing]
    return {**max(rows, key=lambda row: row["images_per_s"]), "version": version}
