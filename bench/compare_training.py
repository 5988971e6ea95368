#!/usr/bin/env python3
"""Trains a small network on Fashion-MNIST, with one transform run by torchvision and by roccv."""

import argparse
import gzip
import io
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn
from torchvision.transforms import v2

import rocpycv.torch

SIDE, BATCH = 28, 256
FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.286], [0.353])]
TRAIN = v2.Compose(
    [
        v2.RandomResizedCrop(SIDE, scale=(0.6, 1)),
        v2.RandomHorizontalFlip(),
        v2.TrivialAugmentWide(),
        *FLOATS,
        v2.RandomErasing(0.25),
    ]
)
Samples = list[tuple[bytes, int]]


def read_set(folder: Path, part: str) -> Samples:
    def numbers(name: str, header: int) -> Any:
        data = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header)

    def png(pixels: Any) -> bytes:
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    images = numbers("images-idx3", 16).reshape(-1, SIDE, SIDE)
    return list(zip(map(png, images), numbers("labels-idx1", 8).tolist(), strict=True))


class Decoded(torch.utils.data.Dataset[Any]):
    def __init__(self, samples: Samples, transform: v2.Compose) -> None:
        self.samples, self.transform = samples, transform

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        file, label = self.samples[index]
        return self.transform(Image.open(io.BytesIO(file))), label


def network() -> nn.Module:
    def block(inputs: int, outputs: int) -> list[nn.Module]:
        return [
            nn.Conv2d(inputs, outputs, 3, padding=1),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.MaxPool2d(2),
        ]

    return nn.Sequential(
        *block(1, 32), *block(32, 64), *block(64, 128), nn.Flatten(), nn.Linear(128 * 9, 10)
    )


def accuracy(loader: Any, epochs: int, test: list[torch.Tensor]) -> float:
    images, labels = test
    model = network().to(images.device)
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, epochs * len(loader))
    for _ in range(epochs):
        for x, y in loader:
            optimizer.zero_grad()
            loss: Any = nn.functional.cross_entropy(model(x.to(images.device)), y.to(images.device))
            loss.backward()
            optimizer.step()
            schedule.step()
    with torch.no_grad():
        return round(100 * float((model.eval()(images).argmax(1) == labels).float().mean()), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of the data set's four .gz files")
    parser.add_argument("-o", "--output", type=Path, help="a JSON file for the results")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    train, held_out = (read_set(options.folder, part) for part in ("train", "t10k"))
    # Both are judged on torchvision's own pixels.
    plain = Decoded(held_out, v2.Compose(FLOATS))
    test = [
        part.to(device)
        for part in torch.utils.data.default_collate([plain[i] for i in range(len(plain))])
    ]
    order: dict[str, Any] = {"batch_size": BATCH, "shuffle": True, "drop_last": True}
    loaders: dict[str, Any] = {
        "torchvision": lambda: torch.utils.data.DataLoader(
            Decoded(train, TRAIN),
            num_workers=torch.get_num_threads(),
            persistent_workers=True,
            **order,
        ),
        "roccv": lambda: rocpycv.torch.DataLoader(
            train, TRAIN, device=device, color="gray", **order
        ),
    }
    name = torch.cuda.get_device_name() if device == "cuda" else device
    results: dict[str, Any] = {
        "roccv_training": 1,
        "setting": {
            "device": name,
            "cores": len(os.sched_getaffinity(0)),
            "epochs": options.epochs,
        },
    }
    for library, make in loaders.items():
        for seed in range(options.seeds):
            torch.manual_seed(seed)
            results.setdefault(library, []).append(accuracy(make(), options.epochs, test))
        print(f"{library}: {results[library]}", flush=True)
    if options.output:
        options.output.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
