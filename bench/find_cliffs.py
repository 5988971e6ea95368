#!/usr/bin/env python3
"""Sweeps every stage over its arguments, types, channels, layouts and odd sizes, and lists the
cliffs: the places where time grows by more than the work does."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path


@dataclass(frozen=True)
class Images:
    width: int = 1280
    height: int = 720
    dtype: str = "u8"
    channels: int = 3
    layout: str = "hwc"

    def __str__(self) -> str:
        return f"{self.width}x{self.height}x{self.channels} {self.dtype} {self.layout}"

    @property
    def bytes(self) -> int:
        size = {"u8": 1, "u16": 2, "f16": 2, "f32": 4}[self.dtype]
        return self.width * self.height * self.channels * size


@dataclass(frozen=True)
class Series:
    """A stage along one argument, and how its work grows with that."""

    pipeline: str
    values: tuple[int, ...]
    work: Callable[[int], float]

    def at(self, value: int) -> str:
        weights = ":".join([f"{1 / value**2:.3g}"] * value**2) if "conv" in self.pipeline else ""
        return self.pipeline.format(value, weights=weights)


def area(side: int) -> float:
    return side * side


def resized(side: int) -> float:
    return 1 + (side / 960) ** 2


USUAL = Images()
FLOATS = replace(USUAL, dtype="f32")
VARIANTS = [
    replace(USUAL, channels=1),
    replace(USUAL, channels=4),
    replace(USUAL, layout="chw"),
    replace(USUAL, width=1279, height=719),
    FLOATS,
    replace(FLOATS, channels=1),
    replace(FLOATS, layout="chw"),
    replace(FLOATS, width=1279, height=719),
    replace(USUAL, dtype="u16"),
    replace(USUAL, dtype="f16"),
]
SIDES = 3, 5, 7, 9, 11, 15, 21, 31
SIZES = 16, 64, 224, 512, 1024, 2048
SERIES = [
    Series("median={}", (*SIDES, 51), area),
    Series("gauss={}", (*SIDES, 51, 101), float),
    Series("blur={}", (*SIDES, 51, 101), float),
    Series("dilate={}", (*SIDES, 51, 101), float),
    Series("dilate={},shape=ellipse", SIDES, area),
    Series("adaptive={},5", SIDES, float),
    Series("bilateral={},50,3", SIDES[:6], area),
    Series("conv={},{weights}", SIDES[:5], area),
    Series("sobel=1,0,size={}", SIDES[:3], area),
    Series("clahe=2,{}", (2, 8, 16, 32), lambda _: 1),
    Series("rotate={}", (1, 30, 45, 89), lambda _: 1),
    *(
        Series("resize={0}x{0}," + options, SIZES, resized)
        for options in ("filter=linear", "filter=lanczos")
    ),
    *(
        Series("resize={0}x{0}," + options, SIZES, area)
        for options in ("antialias=0", "filter=nearest")
    ),
]

BATCHES = {"cpu": 2, "gpu": 32}

Times = dict[str, float]


def measure(options: argparse.Namespace, images: Images, pipelines: list[str]) -> Times:
    """Seconds an image. With no pipelines, of every stage's example that takes such images."""
    command = [options.roccv, "bench", *(f"--pipeline={text}" for text in pipelines)]
    command += [f"--device={options.device}", f"--size={images.width}x{images.height}"]
    command += [f"--{key}={getattr(images, key)}" for key in ("dtype", "channels", "layout")]
    command += [f"--batch={BATCHES[options.device]}", f"--seconds={options.seconds}", "--json=-"]
    done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    return {row["label"]: 1 / row["images_per_s"] for row in json.loads(done.stdout)["results"]}


def jumps(options: argparse.Namespace, every: dict[str, Times]) -> Iterator[tuple[float, str]]:
    """For each pair of neighbours, how many times more the time has changed than the work."""
    for images in USUAL, FLOATS:
        times = measure(options, images, [each.at(n) for each in SERIES for n in each.values])
        every[f"arguments, {images}"] = times
        for series in SERIES:
            for low, high in pairwise(n for n in series.values if series.at(n) in times):
                slower = times[series.at(high)] / times[series.at(low)]
                jump = max(slower / (series.work(high) / series.work(low)), 1 / slower)
                yield jump, f"{series.pipeline.format(f'{low}..{high}', weights='')}, {images}"
    for images in USUAL, *VARIANTS:
        times = every[str(images)] = measure(options, images, [])
        like = USUAL if images == FLOATS or images.dtype == "u8" else FLOATS
        work = max(images.bytes / like.bytes, images.channels / like.channels)
        for stage in times.keys() & every[str(like)].keys():
            yield times[stage] / every[str(like)][stage] / work, f"{stage}, {like} to {images}"


def main() -> None:
    built = Path(__file__).resolve().parent.parent / "build" / "roccv"
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--roccv", type=Path, default=os.environ.get("ROCCV", built), metavar="PROGRAM")
    add("--device", choices=["cpu", "gpu"], default="cpu")
    add("--seconds", type=float, default=0.05, help="for each timing (default 0.05)")
    add("--least", type=float, default=2.5, help="the least jump to list (default 2.5)")
    add("--json", type=Path, metavar="FILE", help="write every time, in seconds an image")
    options = parser.parse_args()
    every: dict[str, Times] = {}
    found = sorted(jumps(options, every), reverse=True)
    for jump, place in found:
        if jump >= options.least:
            print(f"{jump:6.1f}  {place}")
    print(f"{len(found)} comparisons; the median jump is {found[len(found) // 2][0]:.2f}")
    if options.json:
        options.json.write_text(json.dumps(every, indent=1))


if __name__ == "__main__":
    main()
