"""roccv alone, on jobs that are large in number, in size, or in both."""

import itertools
import json
import os
import shlex
import shutil
import subprocess
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from .commands import Entry, Track, fastest_of, run_together
from .photos import fill_folder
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


def pack(path: Path, files: list[Path], count: int) -> Path:
    pictures = [file.read_bytes() for file in files]
    with path.open("wb") as tar:
        for number, picture in zip(range(count), itertools.cycle(pictures)):
            member = tarfile.TarInfo(f"{number:08}.jpg")
            member.size = len(picture)
            tar.write(member.tobuf() + picture + bytes(-len(picture) % tarfile.BLOCKSIZE))
        tar.write(bytes(2 * tarfile.BLOCKSIZE))
    return path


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

    shutil.rmtree(folder)
    series = "-o", folder / "%05d.tar", "--manifest", track.scratch / "manifest.jsonl"
    for count in 100_000, 1_000_000:
        tar = pack(track.scratch / "samples.tar", tiny, count)
        for how, source in ("a tar", tar), ("a pipe", f"pipe:cat {shlex.quote(str(tar))}"):
            yield job(f"{count:,} samples of 16x16 from {how} to tars", "resize=4", source, *series)
            shutil.rmtree(folder, ignore_errors=True)
        tar.unlink()

    array = generate(track, "16000", track.scratch / "huge.npy")
    yield job("One 16,000x16,000 array, median=5|resize=4000", "median=5|resize=4000", array)
    array.unlink()

    large = generate(track, "10000", track.scratch / "large.jpg")
    link_files(folder, [*tiny, large], 330)
    yield job("320 tiny JPEGs and 10 of 100 megapixels, gauss=3", "gauss=3", folder)
    shutil.rmtree(folder)


def time_steps(roccv: Path, folder: Path, *options: str) -> Row:
    command = [roccv, "bench", "@imagenet-train", folder, "--from-files"]
    command += [*options, "--seconds=60", "--json=-"]
    row = json.loads(subprocess.check_output(list(map(str, command))))["results"][0]
    return {key: row[key] for key in ("images_per_s", "p50_ms", "p95_ms")}


def gpu_jobs(track: Track, photos: list[Path]) -> Iterator[Entry]:
    """The choice of device as a job grows, and then the decoder on the largest."""
    folder, stack = track.scratch / "inputs", track.scratch / "stack.npy"
    for count in 10, 1000, 4000, 50_000:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        fill_folder(photos, count, folder)
        for device in "cpu", "gpu", "auto":
            title = {"part": "auto", "wanted": count, "device": device, "who": "roccv"}
            once = partial(time_job, track, "@imagenet-train", folder, "--device", device)
            yield title, partial(fastest_of, once, 3 if count < 10_000 else 1)

    def entry(what: str, function: Callable[[], Row]) -> Entry:
        return {"part": "decoder", "what": what, "wanted": count, "who": "roccv"}, function

    steps = partial(time_steps, track.roccv, folder, "--device=gpu", "--steps=100")
    yield entry("decoded on the GPU", steps)
    yield entry("the same with 4 host threads", partial(steps, "--threads=4"))
    yield entry("decoded on the CPU", partial(steps, "--decode=cpu"))
    job = "@imagenet-train", folder, "-o", stack, "--device=gpu"
    yield entry("whole process, to a .npy", partial(time_job, track, *job))
    stack.unlink(missing_ok=True)
    shutil.rmtree(folder)
