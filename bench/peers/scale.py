"""roccv alone, on jobs that are large in number, in size, or in both."""

import itertools
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .commands import Entry, Track, fastest_of, run_together
from .timing import USERS_ENVIRONMENT, Row

FOLDER_SIZE = 1000


def time_job(track: Track, *words: object) -> Row:
    report = track.scratch / "report.json"
    command = [track.roccv, *words, "--report", report, "--quiet"]
    figures = run_together([command], USERS_ENVIRONMENT)
    return figures | {"peak_mb": json.loads(report.read_text())["peak_memory_bytes"] / 1e6}


def generate(track: Track, size: str, path: Path) -> Path:
    subprocess.run([track.roccv, "copy", f"synth:photo,size={size}", "-qo", path], check=True)
    return path


def link_files(folder: Path, files: list[Path], count: int) -> Path:
    """`count` names for the files, in folders as a data set has them."""
    shutil.rmtree(folder, ignore_errors=True)
    for number, file in zip(range(count), itertools.cycle(files)):
        inner = folder / f"n{number // FOLDER_SIZE:08}"
        if number % FOLDER_SIZE == 0:
            inner.mkdir(parents=True)
        os.link(file, inner / f"{inner.name}_{number:07}.jpg")
    return folder


def jobs(track: Track) -> Iterator[Entry]:
    def job(what: str, *words: object) -> Entry:
        title = {"part": "scale", "what": what, "who": "roccv"}
        return title, partial(time_job, track, *words, "--device", "cpu")

    # File systems limit the links to one file.
    tiny = [generate(track, "16", track.scratch / f"tiny-{i}.jpg") for i in range(32)]
    folder, stack = track.scratch / "inputs", track.scratch / "stack.npy"
    for count in 100_000, 1_000_000:
        link_files(folder, tiny, count)
        yield job(f"{count:,} files of 16x16 to a stack", "resize=4", folder, "-o", stack)

    array = generate(track, "16000", track.scratch / "huge.npy")
    yield job("One 16,000x16,000 array, median=5|resize=4000", "median=5|resize=4000", array)
    array.unlink()

    large = generate(track, "10000", track.scratch / "large.jpg")
    link_files(folder, [*tiny, large], 330)
    yield job("320 tiny JPEGs and 10 of 100 megapixels, gauss=3", "gauss=3", folder)
    shutil.rmtree(folder)


def device_choices(track: Track, photos: list[Path]) -> Iterator[Entry]:
    copies = track.scratch / "photos"
    copies.mkdir()
    files = [Path(shutil.copy(photo, copies / f"{i}.jpg")) for i, photo in enumerate(photos)]
    for count in 10, 1000, 50_000:
        folder = link_files(track.scratch / "inputs", files, count)
        for device in "cpu", "gpu", "auto":
            title = {"part": "auto", "wanted": count, "device": device, "who": "roccv"}
            once = partial(time_job, track, "@imagenet-train", folder, "--device", device)
            yield title, partial(fastest_of, once, 3 if count <= 1000 else 1)
