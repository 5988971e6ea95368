"""roccv alone, on storage that is as slow as a network's."""

import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .commands import Entry, Track, fastest_of, run_together
from .photos import fill_folder
from .scale import generate, link_files
from .timing import USERS_ENVIRONMENT, Row

MILLISECONDS = 5
PHOTOS_PER_CORE = 10_000
FINISHED_FILES = 20_000


def slow_environment(folder: Path, scratch: Path) -> dict[str, str]:
    """In which each open, read and stat below the folder waits."""
    library, source = scratch / "slow_storage.so", Path(__file__).with_name("slow_storage.c")
    command = ["cc", "-D_GNU_SOURCE", "-O2", "-shared", "-fPIC", source, "-o", library, "-ldl"]
    subprocess.run(list(map(str, command)), check=True)
    return USERS_ENVIRONMENT | {
        "LD_PRELOAD": str(library),
        "SLOW_FOLDER": str(folder),
        "SLOW_MILLISECONDS": str(MILLISECONDS),
    }


def compare(command: list[object], slow: dict[str, str]) -> Row:
    quick = fastest_of(partial(run_together, [command], USERS_ENVIRONMENT), 2)
    return fastest_of(partial(run_together, [command], slow), 2) | {"local": quick["seconds"]}


def jobs(track: Track, photos: list[Path]) -> Iterator[Entry]:
    remote = track.scratch.resolve() / "remote"
    slow = slow_environment(remote, track.scratch)

    def job(what: str, *words: object) -> Entry:
        title = {"part": "storage", "what": what, "who": "roccv"}
        return title, partial(compare, [track.roccv, *words, "--device=cpu", "--quiet"], slow)

    (remote / "photos").mkdir(parents=True)
    count = PHOTOS_PER_CORE * track.cores
    fill_folder(photos, count, remote / "photos")
    training = "@imagenet-train", remote / "photos", "--report", track.scratch / "report.json"
    yield job(f"imagenet-train of {count:,} photos", *training)
    shutil.rmtree(remote / "photos")

    tiny = [generate(track, "16", track.scratch / f"tiny-{i}.jpg") for i in range(32)]
    resizing = "resize=4", link_files(remote / "in", tiny, FINISHED_FILES), "-o", remote / "out"
    subprocess.run([track.roccv, *map(str, resizing), "--quiet"], check=True)
    yield job(f"Resuming {FINISHED_FILES:,} finished files", *resizing, "--resume")
    shutil.rmtree(remote)
