#!/usr/bin/env python3
"""Races the training recipes against the loaders that people run them with, in images a second."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from peers import dali, recipes
from peers.libraries import Lazy, torch
from peers.photos import fill_folder, list_photos, save_again
from peers.timing import MALLOC_SETTINGS, Row, rate

import rocpycv

our_torch = Lazy("rocpycv.torch")

PLAIN = "rrc=224|flip=h,p=0.5|normalize|layout=chw"
RANDAUGMENT = "rrc=224|flip=h,p=0.5|randaugment=2,9,filter=linear|normalize|layout=chw"
BATCHES = {"gpu": 256, "cpu": 32}
DETECTION_BATCH = 16
WARM_UP_BATCHES = 8
FEW_CORES = 4


class Race:
    def __init__(self, scratch: Path, photos: list[Path], options: argparse.Namespace) -> None:
        self.scratch, self.photos, self.options = scratch, photos, options
        self.folder = scratch / "classes"
        self.folder.mkdir()
        fill_folder(photos, options.count, self.folder)

    @property
    def cores(self) -> int:
        return len(os.sched_getaffinity(0))

    def images_per_second(self, take: Callable[[], Any], batch: int, warm_up: int) -> int:
        for _ in range(warm_up):
            take()
        return round(batch * rate(take, self.options.seconds))

    def ours(self, pipeline: str, device: str, batch: int = 0) -> int:
        batch = batch or BATCHES[device]
        settings: dict[str, Any] = {"shuffle": True, "drop_last": True, "profile": "keep"}
        with rocpycv.Loader(
            pipeline, self.folder, batch=batch, device=device, **settings
        ) as loader:
            batches = chain.from_iterable(repeat(loader))
            return self.images_per_second(
                lambda: torch.from_dlpack(next(batches).images), batch, WARM_UP_BATCHES
            )

    def theirs(self, dataset: Any, batch: int) -> int:
        """With its best number of workers, each of which has delivered twice before the timing."""

        def with_workers(workers: int) -> int:
            loader = torch.utils.data.DataLoader(
                dataset,
                batch,
                sampler=torch.utils.data.RandomSampler(dataset, num_samples=1 << 30),
                num_workers=workers,
                collate_fn=getattr(dataset, "collate_fn", None),
                multiprocessing_context="fork",
            )
            return self.images_per_second(iter(loader).__next__, batch, 4 * workers)

        return max(map(with_workers, {self.cores, self.cores + max(self.cores // 4, 1)}))

    def dali(self, *, augments: bool) -> int:
        def with_load(load: float) -> int:
            take = dali.loader(self.folder, BATCHES["gpu"], self.cores, load, augments=augments)
            return self.images_per_second(take, BATCHES["gpu"], WARM_UP_BATCHES)

        return max(map(with_load, dali.HARDWARE_LOADS))

    def randaugment(self) -> Iterator[tuple[str, Row]]:
        for name, pipeline in ("plain", PLAIN), ("RandAugment", RANDAUGMENT):
            ours, theirs = self.ours(pipeline, "gpu"), self.dali(augments=pipeline != PLAIN)
            yield f"{name}, GPU", {"roccv": ours, "peer": "DALI", "theirs": theirs}

    def hard_cases(self) -> Iterator[tuple[str, Row]]:
        """The plain recipe from a few cores, and from progressive files."""

        def race() -> Row:
            ours = self.ours(PLAIN, "gpu")
            return {"roccv": ours, "peer": "DALI", "theirs": self.dali(augments=False)}

        every_core, usual_folder = os.sched_getaffinity(0), self.folder
        os.sched_setaffinity(0, sorted(every_core)[:FEW_CORES])
        yield f"plain, {self.cores} cores, GPU", race()
        os.sched_setaffinity(0, every_core)

        photos = save_again(self.photos, self.scratch / "saved", ".jpg", progressive=True)
        self.folder = self.scratch / "progressive"
        self.folder.mkdir()
        fill_folder(photos, self.options.count, self.folder)
        yield "plain, progressive files, GPU", race()
        self.folder = usual_folder

    def drop_in(self) -> Iterator[tuple[str, Row]]:
        def with_data_loader(dataset: Any) -> int:
            batch = BATCHES["gpu"]
            order = {"batch_size": batch, "shuffle": True, "drop_last": True}
            loader = our_torch.DataLoader(dataset, PLAIN, device="cuda", **order)
            return self.images_per_second(
                chain.from_iterable(repeat(loader)).__next__, batch, WARM_UP_BATCHES
            )

        folder = recipes.image_folder(self.folder)
        ours, theirs = with_data_loader(folder), self.ours(PLAIN, "gpu")
        yield (
            "DataLoader, an ImageFolder, GPU",
            {"roccv": ours, "peer": "rocpycv.Loader", "theirs": theirs},
        )
        ours = with_data_loader(recipes.InMemory(folder.samples))
        yield (
            "DataLoader, a data set of bytes, GPU",
            {"roccv": ours, "peer": "DALI, from files", "theirs": self.dali(augments=False)},
        )

    def presets(self) -> Iterator[tuple[str, Row]]:
        for preset in "resnet-v2", "deit", "dino", "ssd", "lsj", "yolo":
            yield f"@{preset}, GPU", {"roccv": self.ours(f"@{preset}", "gpu", 128)}

    def classification(self) -> Iterator[tuple[str, Row]]:
        batch = BATCHES["cpu"]
        datasets = [recipes.resnet_v2(self.folder, on_tensors=choice) for choice in (False, True)]
        theirs = max(self.theirs(dataset, batch) for dataset in datasets)
        yield (
            "@resnet-v2, CPU",
            {"roccv": self.ours("@resnet-v2", "cpu"), "peer": "torchvision", "theirs": theirs},
        )
        theirs = self.theirs(recipes.deit(self.folder), batch)
        yield "@deit, CPU", {"roccv": self.ours("@deit", "cpu"), "peer": "timm", "theirs": theirs}

    def detection(self) -> Iterator[tuple[str, Row]]:
        """Ours is one whole command, from its start, with the moved boxes written out."""
        folder, count = self.scratch / "detection", 500 * self.cores
        recipes.make_detection_set((self.photos * count)[:count], folder)
        command = [self.options.roccv, "@yolo|layout=chw", "images", "--boxes=labels", "--quiet"]
        began = time.perf_counter()
        options = "--boxes-out=moved.json", "--box-orientation=upright", "--device=cpu"
        subprocess.run([*command, *options], cwd=folder, check=True)
        ours = round(count / (time.perf_counter() - began))
        theirs = self.theirs(recipes.yolo(folder, DETECTION_BATCH), DETECTION_BATCH)
        yield "@yolo with boxes, CPU", {"roccv": ours, "peer": "Ultralytics", "theirs": theirs}


def main() -> None:
    parts = {
        "classification": ["torchvision", "timm"],
        "randaugment": ["nvidia-dali-cuda130"],
        "hard_cases": ["nvidia-dali-cuda130"],
        "drop_in": ["nvidia-dali-cuda130"],
        "presets": [],
        # It is last, since importing Ultralytics sets OMP_NUM_THREADS to 1, which roccv heeds.
        "detection": ["ultralytics"],
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG files")
    parser.add_argument("-o", "--output", type=Path, help="a JSON file for the results")
    parser.add_argument("--roccv", default=Path(__file__).resolve().parent.parent / "build/roccv")
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=parts,
        default=parts,
        help="all but the first and last need a GPU",
    )
    parser.add_argument(
        "--count", type=int, default=10000, help="copies of the photos (default 10000)"
    )
    parser.add_argument("--seconds", type=float, default=4, help="for each timing (default 4)")
    options = parser.parse_args()
    photos = list_photos(options.photos)
    if not MALLOC_SETTINGS.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | MALLOC_SETTINGS)

    peers = {peer: version(peer) for part in options.parts for peer in parts[part]}
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "cpu"
    probe = [options.roccv, "bench", "copy", "--size=8", "--device=cpu", "--json", "-"]
    cpu = json.loads(subprocess.check_output(probe))["machine"]["cpu"]
    cores = len(os.sched_getaffinity(0))
    results = {"setting": {"cpu": cpu, "device": device, "cores": cores, "versions": peers}}
    with tempfile.TemporaryDirectory() as scratch:
        race = Race(Path(scratch), photos, options)
        for part in (part for part in parts if part in options.parts):
            for name, row in getattr(race, part)():
                ratio = {"ratio": round(row["roccv"] / row["theirs"], 2)} if "theirs" in row else {}
                results[name] = row | ratio
                print(f"{name}: {results[name]}", flush=True)
                if options.output:
                    text = json.dumps({"roccv_recipes": 1, **results}, indent=1)
                    options.output.write_text(text + "\n")


if __name__ == "__main__":
    main()
