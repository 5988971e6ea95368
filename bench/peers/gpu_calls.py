"""Calls from Python on a GPU's arrays, which are queued on one stream and timed together."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from . import dali
from .cvcuda import Ways, Wrapped, cv
from .gpu_call_rows import GPU_CALLS, GpuCall, Size
from .libraries import Lazy, torch
from .timing import Row, agreement

rocpycv = Lazy("rocpycv")

ROUNDS = 5
CHECKED_SIZE = 640, 360


@dataclass(frozen=True)
class Load:
    count: int
    size: Size  # of each image; or if they are mixed, of the largest
    dtype: str
    is_mixed: bool = False


LOADS = {
    "32-frames-u8": Load(32, (1920, 1080), "u8"),
    "8-frames-f32": Load(8, (1920, 1080), "f32"),
    "one-image": Load(1, (640, 480), "u8"),
    "mixed-sizes": Load(64, (1280, 720), "u8", is_mixed=True),
}


@dataclass(frozen=True)
class Heat:
    """One peer on one row. The images are .npy files, written by roccv."""

    peer: str
    call: int
    load: Load
    frame: Path
    noise: Path
    photo: Path
    seconds: float


@lru_cache(maxsize=3)
def images_of(path: Path, count: int, is_mixed: bool) -> Any:
    """A mixed batch has sides from a quarter of the file's to all of them."""
    frame = torch.from_numpy(np.load(path)).cuda()
    if not is_mixed:
        return frame.repeat(count, 1, 1, 1)
    draw = random.Random(0)
    sides = [[draw.randint(n // 4, n) for n in frame.shape[1:3]] for _ in range(count)]
    return [frame[0, :height, :width].clone() for height, width in sides]


def our_ways(call: GpuCall, images: Any, size: Size) -> Ways:
    return ways_of_pipeline(call.pipeline.format(size=f"{size[0]}x{size[1]}"), images)


def ways_of_pipeline(text: str, images: Any) -> Ways:
    pipeline = rocpycv.Pipeline(text)
    allocating = partial(pipeline, images, stream=torch.cuda.current_stream())
    if isinstance(result := allocating(), list):
        return {"a new result": allocating}
    into = partial(allocating, out=torch.from_dlpack(result).clone())
    return {"a new result": allocating, "into an array": into}


def their_ways(peer: str, call: GpuCall, images: Any, size: Size) -> tuple[Ways, Any]:
    """With the first image of the result."""
    if peer == "cvcuda":
        wrapped = Wrapped(images)
        ways = call.cvcuda(wrapped, size)
        return ways, wrapped.first_of(ways["a new result"]())
    graph = call.dali
    assert graph
    run = dali.operator(images, lambda x: graph(x, size))
    return {"a pipeline": run}, dali.first_of(run())


def check(heat: Heat, call: GpuCall) -> Row:
    close = heat.peer in call.close
    images = images_of(heat.photo if close else heat.noise, 2, heat.load.is_mixed)
    size = call.size_for(*CHECKED_SIZE)
    ours = our_ways(call, images, size)["a new result"]()[0]
    _, theirs = their_ways(heat.peer, call, images, size)
    return agreement(theirs, ours.cpu(), close, 1 if heat.load.dtype == "u8" else 1 / 255)


def microseconds(call: Callable[[], object], count: int) -> float:
    torch.cuda.synchronize()
    began = time.perf_counter()
    for _ in range(count):
        call()
    torch.cuda.synchronize()
    return 1e6 * (time.perf_counter() - began) / count


def race(entrants: dict[str, Ways], seconds: float) -> dict[str, Row]:
    """All the ways take turns, and each entrant's best round of its best way counts."""
    ways = [(who, way, call) for who, own in entrants.items() for way, call in own.items()]
    firsts = [min(microseconds(call, 1), microseconds(call, 2)) for _, _, call in ways]
    best: dict[str, Row] = {}
    for _ in range(ROUNDS):
        for (who, way, call), first in zip(ways, firsts, strict=True):
            taken = microseconds(call, int(1e6 * seconds / ROUNDS / first) + 1)
            if who not in best or taken < best[who]["us"]:
                best[who] = {"us": taken, "arrangement": way}
    return best


def measure(heat: Heat) -> Row:
    """The peer's figures, with roccv's from the same rounds."""
    call, load = GPU_CALLS[heat.call], heat.load
    verdict = check(heat, call)
    images, size = images_of(heat.frame, load.count, load.is_mixed), call.size_for(*load.size)
    theirs, _ = their_ways(heat.peer, call, images, size)
    best = race({"ours": our_ways(call, images, size), "theirs": theirs}, heat.seconds)
    ours = best["ours"]["us"]
    version = (cv if heat.peer == "cvcuda" else dali.dali).__version__
    if heat.peer == "cvcuda":
        cv.clear_cache()
    figures = {"roccv_us": ours, "ratio": best["theirs"]["us"] / ours, "version": version}
    return verdict | best["theirs"] | figures
