#!/usr/bin/env python3
"""Races rocpycv.Loader against torchvision's DataLoader, alone and feeding ResNet-50."""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib.metadata import version
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from peers.imagenet import torchvision_decode
from peers.libraries import Lazy, torch, torchvision
from peers.photos import fill_folder, list_photos
from peers.scale import time_steps
from peers.timing import MALLOC_SETTINGS, Row

import rocpycv
import rocpycv.transforms

Batches = Iterator[tuple[Any, Any]]

WARM_UP_STEPS = 10
TRIAL_BATCH = 32


def recipe(transforms: Any) -> Any:
    return transforms.Compose(
        [
            transforms.Resize(256),
            transforms.RandomResizedCrop(224),
            transforms.RandomHorizontalFlip(),
            transforms.ColorJitter(brightness=0.2, contrast=0.2),
            transforms.GaussianBlur(kernel_size=3),
            transforms.ToDtype(torch.float32, scale=True),
            transforms.Normalize(mean=[0.485, 0.456, 0.406], std=[0.229, 0.224, 0.225]),
        ]
    )


class Race:
    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.folder, self.options = folder, options
        self.device = torch.device("cuda" if options.device == "gpu" else "cpu")

    @cached_property
    def dataset(self) -> Any:
        transform = recipe(Lazy("torchvision.transforms.v2"))
        return torchvision.datasets.ImageFolder(self.folder, transform, loader=torchvision_decode)

    def ours(self) -> Batches:
        with rocpycv.Loader(
            recipe(rocpycv.transforms),
            self.folder,
            batch=self.options.batch,
            device=self.device,
            shuffle=True,
            drop_last=True,
            threads=len(os.sched_getaffinity(0)),
        ) as loader:
            while True:
                for batch in loader:
                    yield torch.from_dlpack(batch.images), torch.from_dlpack(batch.labels)

    def theirs(self, workers: int, batch: int, steps: int) -> Batches:
        """One round of the workers to warm up, and then `steps` batches."""
        samples = (workers + steps) * batch
        for tensors in torch.utils.data.DataLoader(
            self.dataset,
            batch,
            sampler=torch.utils.data.RandomSampler(self.dataset, num_samples=samples),
            num_workers=workers,
            pin_memory=self.device.type == "cuda",
            multiprocessing_context="fork",
        ):
            images, labels = (tensor.to(self.device, non_blocking=True) for tensor in tensors)
            yield images, labels

    def time(
        self, batches: Batches, warm_up: int, steps: int, use: Callable[..., None] | None = None
    ) -> Row:
        ends = []
        for images, labels in islice(batches, warm_up + steps):
            if use:
                use(images, labels)
            if images.is_cuda:
                torch.cuda.current_stream().synchronize()
            ends.append(time.perf_counter())
        times = [1000 * (end - start) for start, end in pairwise(ends[warm_up - 1 :])]
        cuts = statistics.quantiles(times, n=20, method="inclusive")
        return {
            "steps": steps,
            "steps_per_s": round(1000 * steps / sum(times), 2),
            "images_per_s": round(1000 * steps * len(images) / sum(times)),
            "p50_ms": round(cuts[9], 2),
            "p95_ms": round(cuts[18], 2),
        }

    def time_theirs(
        self, workers: int, batch: int, steps: int, use: Callable[..., None] | None = None
    ) -> Row:
        steps = max(round(steps / workers), 2) * workers
        row = self.time(self.theirs(workers, batch, steps), workers, steps, use)
        return {**row, "workers": workers}

    def memory(self) -> Row:
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        free, total = torch.cuda.mem_get_info() if self.device.type == "cuda" else (0, 0)
        return {"host_mib": pages * os.sysconf("SC_PAGESIZE") >> 20, "gpu_mib": total - free >> 20}

    def command(self) -> Iterator[tuple[str, Row]]:
        options = self.options
        flags = f"--device {options.device} --batch {options.batch} --steps {options.steps}"
        row = time_steps(options.roccv, self.folder, *flags.split())
        yield "roccv bench", {key: round(value, 2) for key, value in row.items()}

    def loader(self) -> Iterator[tuple[str, Row]]:
        batches, steps = self.ours(), self.options.steps
        yield "rocpycv", self.time(batches, WARM_UP_STEPS, steps)
        yield "rocpycv, memory", self.memory()
        yield "rocpycv, for longer", self.time(batches, 1, 9 * steps)
        yield "rocpycv, memory after that", self.memory()

    def dataloader(self) -> Iterator[tuple[str, Row]]:
        cores = len(os.sched_getaffinity(0))
        counts = {max(cores * 3 // 4, 1), cores, cores * 5 // 4}
        trials = {
            n: self.time_theirs(n, TRIAL_BATCH, 3 * n)["images_per_s"] for n in sorted(counts)
        }
        yield "torchvision, by workers", {str(workers): rate for workers, rate in trials.items()}
        best = max(trials, key=trials.__getitem__)
        yield "torchvision", self.time_theirs(best, self.options.batch, self.options.steps)

    def training(self) -> Iterator[tuple[str, Row]]:
        cores = sorted(os.sched_getaffinity(0))[: self.options.training_cores]
        for thread in os.listdir("/proc/self/task"):
            os.sched_setaffinity(int(thread), cores)
        torch.set_num_threads(len(cores))
        model = torchvision.models.resnet50(num_classes=len(self.dataset.classes))
        model.to(self.device, memory_format=torch.channels_last)
        optimiser = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

        def train(images: Any, labels: Any) -> None:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=images.is_cuda):
                scores = model(images.contiguous(memory_format=torch.channels_last))
                loss = torch.nn.functional.cross_entropy(scores, labels)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

        steps = max(self.options.steps // 5, 2)
        one = next(self.ours())
        yield "ResNet-50, one batch repeated", self.time(iter([one] * (steps + 3)), 3, steps, train)
        yield "ResNet-50, rocpycv", self.time(self.ours(), WARM_UP_STEPS, steps, train)
        yield (
            "ResNet-50, torchvision",
            self.time_theirs(len(cores), self.options.batch, steps, train),
        )


def main() -> None:
    parts = ["command", "loader", "dataloader", "training"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG files")
    parser.add_argument("-o", "--output", type=Path, help="a JSON file for the results")
    parser.add_argument("--roccv", default=Path(__file__).parent.parent / "build" / "roccv")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    for name, default in ("count", 50000), ("batch", 256), ("steps", 100), ("training-cores", 4):
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default {default}")
    options = parser.parse_args()
    photos = list_photos(options.photos)
    if not MALLOC_SETTINGS.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | MALLOC_SETTINGS)

    began = time.perf_counter()
    results: dict[str, Row] = {
        "setting": {
            "photos": options.count,
            "distinct": min(len(photos), options.count),
            "batch": options.batch,
            "cores": len(os.sched_getaffinity(0)),
            "training_cores": options.training_cores,
            "device": torch.cuda.get_device_name() if options.device == "gpu" else "cpu",
            "torchvision": version("torchvision"),
        }
    }
    with tempfile.TemporaryDirectory() as folder:
        fill_folder(photos, options.count, Path(folder))
        race = Race(Path(folder), options)
        for part in (part for part in parts if part in options.parts):
            for name, row in getattr(race, part)():
                results[name] = row
                print(f"{time.perf_counter() - began:5.1f} s  {name}: {row}", flush=True)
                if options.output:
                    text = json.dumps({"roccv_loaders": 1, **results}, indent=1)
                    options.output.write_text(text + "\n")


if __name__ == "__main__":
    main()
