"""Reading and writing files, with little else in the job. The two sides take turns, and each one's
best round counts."""

import io
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .commands import Entry, Track
from .libraries import Image, cv2
from .photos import fill_folder, save_again
from .timing import USERS_ENVIRONMENT, Row, agreement

ROUNDS = 5
PHOTOS_PER_CORE = 2000
WRITE_BYTES = 1 << 20


def race(count: int, ours: Callable[[], object], theirs: Callable[[], object], rounds: int) -> Row:
    def seconds(work: Callable[[], object]) -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    turns = [(seconds(ours), seconds(theirs)) for _ in range(rounds)]
    our_best, their_best = map(min, zip(*turns, strict=True))
    rates = {"roccv_images_per_s": count / our_best, "images_per_s": count / their_best}
    return rates | {"ratio": their_best / our_best}


def command(track: Track, *words: object) -> Callable[[], object]:
    line = [str(word) for word in (track.roccv, *words, "--quiet")]
    return partial(subprocess.run, line, env=USERS_ENVIRONMENT, check=True)


def by_opencv(file: bytes) -> Any:
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    return cv2.imdecode(np.frombuffer(file, np.uint8), flags)[..., ::-1]


def by_pillow(file: bytes) -> Any:
    image = Image.open(io.BytesIO(file))
    image.load()
    return image


def decode(track: Track, paths: list[Path], theirs: Callable[[bytes], Any]) -> Row:
    """roccv's time is a whole process's, with reading the files. The peer has them in memory."""
    files, result = [path.read_bytes() for path in paths], track.scratch / "decoded.npy"
    options = "--device=cpu", "--threads=1", "--no-orient", "--color=rgb", "--profile=keep"
    command(track, "copy", paths[0], *options, "-o", result)()
    verdict = agreement(theirs(files[0]), np.load(result), close=False)

    def decode_all() -> None:
        for file in files:
            theirs(file)

    ours = command(track, "copy", *paths, *options, "--report", track.scratch / "report.json")
    return verdict | race(len(files), ours, decode_all, ROUNDS)


def decode_png(track: Track, photos: list[Path]) -> Row:
    return decode(track, save_again(photos[::4], track.scratch / "png", ".png"), by_pillow)


def write_with_all_cores(track: Track, path: Path, size: int, synced: bool) -> None:
    block = os.urandom(WRITE_BYTES)
    with path.open("wb") as file, ThreadPoolExecutor(track.cores) as threads:
        file.truncate(size)
        list(threads.map(partial(os.pwrite, file.fileno(), block), range(0, size, WRITE_BYTES)))
        if synced:
            os.fsync(file)


def to_stack(track: Track, folder: Path, count: int, synced: bool) -> Row:
    """roccv always waits for the disk. The plain writes do so only if `synced`."""
    stack = track.scratch / "stack.npy"
    job = command(track, "@imagenet-train", folder, "-o", stack, "--profile=keep", "--device=gpu")
    job()
    plain = partial(write_with_all_cores, track, stack, stack.stat().st_size, synced)

    def afresh(work: Callable[[], object]) -> Callable[[], object]:
        def work_and_clear() -> None:
            work()
            stack.unlink()

        return work_and_clear

    stack.unlink()
    against = f"as many bytes, by all cores, {'synced' if synced else 'not synced'}"
    return race(count, afresh(job), afresh(plain), 2) | {"against": against}


def to_tars(track: Track, folder: Path, count: int) -> Row:
    tars = "-o", track.scratch / "tars" / "%05d.tar", "--format=jpg", "--overwrite"
    on_gpu, on_cpu = (
        command(track, "resize=256", folder, *tars, "--device", device) for device in ("gpu", "cpu")
    )
    figures = race(count, on_gpu, on_cpu, 2) | {"against": "roccv on the CPU"}
    shutil.rmtree(track.scratch / "tars")
    return figures


def races(track: Track, photos: list[Path], devices: list[str]) -> Iterator[Entry]:
    def entry(what: str, who: str, function: Callable[..., Row], *arguments: object) -> Entry:
        return {"part": "codecs", "what": what, "who": who}, partial(function, track, *arguments)

    if "cpu" in devices:
        yield entry("Decoding whole JPEGs on one core", "opencv", decode, photos, by_opencv)
        yield entry("Decoding them as PNGs on one core", "pillow", decode_png, photos)
    if "gpu" in devices:
        folder, count = track.scratch / "inputs", PHOTOS_PER_CORE * track.cores
        folder.mkdir()
        fill_folder(photos, count, folder)
        yield entry("Photos to tars of JPEGs at 256, GPU", "roccv", to_tars, folder, count)
        yield entry("imagenet-train to a stack, GPU", "roccv", to_stack, folder, count, False)
        yield entry("The same, against synced writes", "roccv", to_stack, folder, count, True)
        shutil.rmtree(folder)
