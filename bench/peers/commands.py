"""Whole commands, from files to files: roccv beside other programs."""

import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .libraries import Image
from .timing import MALLOC_SETTINGS, USERS_ENVIRONMENT, Row, agreement

THUMBNAIL = "resize=224,filter=lanczos|ccrop=224"
PROGRAMS = {"libvips": "vipsthumbnail", "graphicsmagick": "gm", "imagemagick": "convert"}
ROUNDS = 3
MOSAICS, MOSAIC_SIZE, MOSAIC_CELL = 24, (4000, 3000), (500, 375)
ONE_THREAD = {"VIPS_CONCURRENCY": "1", "OMP_NUM_THREADS": "1"}
PILLOW_TO_PNG = """
import pathlib, sys
from PIL import Image
for name in sys.argv[2:]:
    Image.open(name).save(f"{sys.argv[1]}/{pathlib.Path(name).stem}.png")
"""

Words = list[object]
Entry = tuple[Row, Callable[[], Row]]


@dataclass(frozen=True)
class Track:
    roccv: Path
    scratch: Path
    cores: int


def run_together(commands: list[Words], environment: dict[str, str]) -> Row:
    began = time.perf_counter()
    processes = [subprocess.Popen(list(map(str, words)), env=environment) for words in commands]
    ends = [os.wait4(process.pid, 0) for process in processes]
    seconds = time.perf_counter() - began
    if any(status for _, status, _ in ends):
        raise RuntimeError(f"{commands[0][0]} failed")
    busy = sum(usage.ru_utime + usage.ru_stime for *_, usage in ends)
    return {"seconds": seconds, "cores_busy": busy / seconds}


def fastest_of(once: Callable[[], Row], rounds: int) -> Row:
    return min((once() for _ in range(rounds)), key=lambda row: row["seconds"])


def written(folder: Path) -> list[Path]:
    """GraphicsMagick repeats each input's whole path below the folder."""
    return sorted(filter(Path.is_file, folder.rglob("[!.]*")), key=lambda file: file.stem)


def best_time(commands: list[Words], environment: dict[str, str], output: Path) -> Row:
    def once() -> Row:
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()
        return run_together(commands, environment)

    figures = fastest_of(once, ROUNDS)
    return figures | {"output_mb": sum(file.stat().st_size for file in written(output)) / 1e6}


def peer_words(peer: str, output: Path) -> Words:
    """What comes before the files' names. JPEGs are saved as roccv saves them."""
    if peer == "pillow":
        return [sys.executable, "-c", PILLOW_TO_PNG, output]
    if peer == "libvips":
        return [
            PROGRAMS[peer],
            "-s",
            "224x224",
            "-m",
            "centre",
            "-o",
            f"{output}/%s.jpg[Q=90,subsample-mode=on]",
        ]
    crop = "-filter", "Lanczos", "-resize", "224x224^", "-gravity", "center", "-extent", "224x224"
    save = "-quality", "90", "-sampling-factor", "2x2", "-format", "jpg"
    place = "-output-directory", output, "-create-directories"
    return [PROGRAMS[peer], "mogrify", "-size", "224x224", *save, *place, *crop]


def time_peer(track: Track, peer: str, files: list[Path]) -> Row:
    """A single-threaded process on each core. Its pictures are then compared with roccv's."""
    output = track.scratch / peer
    commands = [[*peer_words(peer, output), *files[i :: track.cores]] for i in range(track.cores)]
    figures = best_time(commands, USERS_ENVIRONMENT | MALLOC_SETTINGS | ONE_THREAD, output)

    if (count := len(written(output))) != len(written(track.scratch / "roccv")):
        raise RuntimeError(f"it wrote {count} files, and roccv another number")

    # Programs differ by a pixel in where they crop, so thumbnails are compared from afar.
    def pictures(folder: Path) -> object:
        sample = written(folder)[:: 1 + count // 8]
        return np.stack([Image.open(file).convert("RGB").resize((28, 28)) for file in sample])

    return figures | agreement(pictures(output), pictures(track.scratch / "roccv"), close=True)


def time_roccv(track: Track, words: Words, files: list[Path]) -> Row:
    output = track.scratch / "roccv"
    command = [track.roccv, *words, *files, "-o", output, "--device", "cpu", "--quiet"]
    return best_time([command], USERS_ENVIRONMENT, output)


def make_mosaic(photos: list[Path], size: tuple[int, int], chance: random.Random) -> Any:
    mosaic = Image.new("RGB", size)
    for y in range(0, size[1], MOSAIC_CELL[1]):
        for x in range(0, size[0], MOSAIC_CELL[0]):
            mosaic.paste(Image.open(chance.choice(photos)).resize(MOSAIC_CELL), (x, y))
    return mosaic


def make_mosaics(folder: Path, photos: list[Path]) -> list[Path]:
    """Twelve megapixels of real detail, saved as a phone would."""
    folder.mkdir()
    chance = random.Random(0)
    for number in range(MOSAICS):
        make_mosaic(photos, MOSAIC_SIZE, chance).save(folder / f"{number:02}.jpg", quality=90)
    return sorted(folder.iterdir())


def races(track: Track, photos: list[Path]) -> Iterator[Entry]:
    def race(what: str, words: Words, files: list[Path], *peers: str) -> Iterator[Entry]:
        title = {"part": "commands", "what": f"{len(files):,} {what}"}
        yield title | {"who": "roccv"}, partial(time_roccv, track, words, files)
        for peer in peers:
            yield title | {"who": peer}, partial(time_peer, track, peer, files)

    thumbnail: Words = [THUMBNAIL, "--format", "jpg"]
    yield from race("photos to 224x224 JPEG", thumbnail, photos, "libvips", "graphicsmagick")
    mosaics = make_mosaics(track.scratch / "mosaics", photos)
    what = "photos of 12 megapixels, with --fast-decode"
    yield from race(what, [*thumbnail, "--fast-decode"], mosaics, "libvips")
    yield from race("photos to PNG", ["copy", "--format", "png"], photos[::4], "pillow")
