#!/usr/bin/env python3
"""Runs roccv beside every peer that is installed, and writes the figures as JSON.

Each peer's result is first compared with roccv's. The file is written again after every figure,
so a run that is cut short keeps what it has. analyze_results.py makes tables of it.
"""

import argparse
import datetime
import importlib.util
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from peers import (
    analysis,
    codecs,
    commands,
    everyday,
    gpu_analysis,
    gpu_calls,
    imagenet,
    nvjpeg,
    operator_race,
    scale,
    single_calls,
    storage,
    timing,
)
from peers.gpu_call_rows import GPU_CALLS, GpuCall
from peers.operator_race import PEERS, Heat
from peers.operator_row import SHAPES, Operator
from peers.operators import OPERATORS
from peers.photos import list_photos
from peers.timing import Row, Sandbox

PIPELINE = "@imagenet-train"
PIPELINE_BATCH = 256
OPERATOR_BATCHES = {"cpu": 8, "gpu": 64}
CHECKED_PHOTOS = 8
CHECKED_SIZE = "640x360"
CALLED_PEERS = {"cvcuda": "cvcuda", "dali": "nvidia.dali"}
OTHER_PEERS = {"nvjpeg": "torch", "scikit-image": "skimage", "imagehash": "imagehash"}
MODULES = {name: peer.module for name, peer in PEERS.items()} | OTHER_PEERS | CALLED_PEERS


def is_installed(module: str) -> bool:
    package = module.partition(".")[0]
    return bool(importlib.util.find_spec(package) and importlib.util.find_spec(module))


class Comparison:
    """The run's settings, roccv, the peers' processes and the figures so far."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.began = time.monotonic()
        self.cores = len(os.sched_getaffinity(0))
        self.track = commands.Track(options.roccv, scratch, self.cores)
        self.sandboxes: dict[tuple[str, str], Sandbox] = {}
        self.missing = {
            peer
            for peer, module in MODULES.items()
            if peer not in options.peers or not is_installed(module)
        }
        self.missing_programs = {
            peer
            for peer, program in commands.PROGRAMS.items()
            if peer not in options.peers or not shutil.which(program)
        }
        devices = ["--device", ",".join(options.devices)] if options.devices else []
        probe = self.bench(0, "copy", "--size", "64", *devices)
        self.devices = [row["device"] for row in probe["results"]]
        self.record: Row = {
            "roccv_peers": 1,
            "date": datetime.date.today().isoformat(),
            "version": probe["version"],
            "machine": probe["machine"],
            "results": [],
            "failures": [],
        }

    def roccv(self, *words: object, limit: float | None = None) -> str:
        command = [str(self.options.roccv), *map(str, words)]
        environment = timing.USERS_ENVIRONMENT
        done = subprocess.run(
            command, capture_output=True, text=True, env=environment, timeout=limit
        )
        # A sweep that leaves out a row has the others' figures, and the caller misses that one.
        has_other_rows = done.stdout and "left out" in done.stderr
        if done.returncode != 0 and not has_other_rows:
            raise RuntimeError(f"roccv gave status {done.returncode}: {done.stderr[-300:]}")
        return done.stdout

    def bench(self, seconds: float, *arguments: object, steps: int = 20000) -> Any:
        limits = "--seconds", seconds, "--steps", steps
        patience = timing.PATIENCE_SECONDS + 3 * seconds * len(arguments)
        return json.loads(self.roccv("bench", *arguments, *limits, "--json", "-", limit=patience))

    def in_sandbox(self, peer: str, device: str, function: Callable[..., Row], *rest: Any) -> Row:
        if (peer, device) not in self.sandboxes:
            seconds = max(self.options.seconds, self.options.pipeline_seconds)
            self.sandboxes[peer, device] = Sandbox(device, seconds)
        return self.sandboxes[peer, device].call(function, *rest)

    def attempt(self, title: Row, function: Callable[[], Any]) -> Any:
        """Returns None after a failure, which is recorded. A missing peer is not tried again."""
        is_program = title["part"] == "commands" and title["who"] in commands.PROGRAMS
        if title["who"] in (self.missing_programs if is_program else self.missing):
            return None
        try:
            return function()
        except Exception as failure:
            if isinstance(failure, ImportError):
                self.missing.add(title["who"])
            cause = f"{type(failure).__name__}: {str(failure).strip()[:400]}"
            self.add("failures", title, {"failure": cause})
            return None

    def measure(self, title: Row, function: Callable[[], Row]) -> None:
        if figures := self.attempt(title, function):
            self.add("results", title, figures)

    def measure_all(self, entries: Iterator[commands.Entry]) -> None:
        for title, function in entries:
            self.measure(title, function)

    def add(self, section: str, title: Row, figures: Row) -> None:
        rounded = {k: float(f"{v:.5g}") if isinstance(v, float) else v for k, v in figures.items()}
        self.record[section].append(title | rounded)
        unfinished = self.options.output.with_name(self.options.output.name + ".part")
        unfinished.write_text(json.dumps(self.record, indent=1) + "\n")
        unfinished.replace(self.options.output)
        shown = (
            "images_per_s",
            "fraction_of_copy",
            "agreement",
            "seconds",
            "peak_mb",
            "ms",
            "us",
            "roccv_us",
            "ratio",
            "failure",
        )
        print(
            f"{time.monotonic() - self.began:4.0f} s",
            *list(title.values())[1:],
            *(f"{key}={rounded[key]}" for key in shown if key in rounded),
            file=sys.stderr,
        )


def roccv_figures(row: Row) -> Row:
    keys = "images_per_s", "mpix_per_s", "fraction_of_copy", "copy_gb_per_s", "batch", "start_up_s"
    return {key: row[key] for key in keys if key in row}


def whole_process(run: Comparison, device: str, images: int) -> Row:
    """From starting roccv until it has exited, going round the folder to reach `images`."""
    folders = [run.options.photos] * -(-images // len(list_photos(run.options.photos)))
    began = time.perf_counter()
    text = run.roccv(PIPELINE, *folders, "--device", device, "--report", "-")
    seconds = time.perf_counter() - began
    report = json.loads(text)
    return {
        "images": report["images"],
        "images_per_s": report["images"] / seconds,
        "peak_mb": report["peak_memory_bytes"] / 1e6,
    }


def sustained(run: Comparison, device: str, *options: str) -> Row:
    arguments = PIPELINE, run.options.photos, "--device", device, "--batch", PIPELINE_BATCH
    # From files, roccv lists the inputs for all its steps beforehand, which counts as start-up.
    steps = int(run.options.pipeline_seconds * (200 if options else 10000)) + 1
    results = run.bench(run.options.pipeline_seconds, *arguments, *options, steps=steps)["results"]
    return roccv_figures(results[0])


def check_pipeline(run: Comparison, peer: str, device: str, photos: list[Path]) -> Row:
    chosen = photos[:: 1 + len(photos) // CHECKED_PHOTOS]
    results, manifest = run.scratch / "train.npy", run.scratch / "train.jsonl"
    run.roccv(PIPELINE, *chosen, "-o", results, "--manifest", manifest, "--device", "cpu")
    replays = [json.loads(line)["replay"] for line in manifest.read_text().splitlines()[1:]]
    samples = list(zip(chosen, replays, strict=True))
    return run.in_sandbox(peer, device, imagenet.check, peer, device, samples, results)


def compare_pipeline(run: Comparison) -> None:
    def title(device: str, source: str, who: str) -> Row:
        return {"part": "pipeline", "device": device, "source": source, "who": who}

    def measure_peer(name: Row, function: Callable[[], Row]) -> None:
        check = partial(check_pipeline, run, name["who"], name["device"], photos)
        run.measure(name, lambda: check() | function())

    photos, seconds = list_photos(run.options.photos), run.options.pipeline_seconds
    images = run.options.images or 2000 * run.cores
    for device in run.devices:
        run.measure(title(device, "decoded", "roccv"), partial(sustained, run, device))
        run.measure(
            title(device, "files", "roccv"), partial(sustained, run, device, "--from-files")
        )
        run.measure(title(device, "process", "roccv"), partial(whole_process, run, device, images))
    # What the GPU's figures are set against too, so they are taken whatever the devices.
    for peer in imagenet.PIPELINES:
        for source in "files", "decoded":
            arguments = peer, source == "decoded", photos, run.cores, seconds
            measure_peer(title("cpu", source, peer), partial(imagenet.time_on_cpu, *arguments))
    if "gpu" not in run.devices:
        return
    on_gpu = partial(run.in_sandbox, "torchvision", "gpu", imagenet.time_on_gpu)
    measure_peer(
        title("gpu", "decoded", "torchvision"), partial(on_gpu, photos, PIPELINE_BATCH, seconds)
    )
    decode = partial(run.in_sandbox, "nvjpeg", "gpu", nvjpeg.measure, photos)
    for backend, lanes in ("hardware", 1), ("CUDA", 4):
        run.measure(
            title("gpu", "decoding alone", "nvjpeg"),
            partial(decode, backend, lanes, PIPELINE_BATCH, seconds / 2),
        )


def one_file(run: Comparison) -> Row:
    photos = sorted(list_photos(run.options.photos), key=lambda photo: photo.stat().st_size)
    photo, output = photos[len(photos) // 2], run.scratch / "one.npy"
    once = partial(run.roccv, PIPELINE, photo, "-o", output, "--device", "auto")
    milliseconds = statistics.median(1e3 / timing.rate(once, 0) for _ in range(31))
    return {"ms": milliseconds, "file_bytes": photo.stat().st_size}


def measure_footprint(run: Comparison) -> None:
    run.measure({"part": "footprint", "what": "one file", "who": "roccv"}, partial(one_file, run))
    for images in run.options.memory_images:
        title = {"part": "footprint", "what": "memory", "who": "roccv", "wanted": int(images)}
        run.measure(title, partial(whole_process, run, "cpu", int(images)))


def synthetic(run: Comparison, kind: str, size: str, channels: int, dtype: str, stage: str) -> Path:
    """The file that holds a generated image after `stage`."""
    path = run.scratch / f"{kind}-{size}-{channels}-{dtype}-{stage}.npy"
    if not path.exists():
        source = f"synth:{kind},size={size},channels={channels},dtype={dtype}"
        run.roccv(stage, source, "-o", path, "--device", "cpu")
    return path


def race_operator(run: Comparison, peer: str, device: str, operator: Operator, shape: str) -> Row:
    size, dtype = SHAPES[shape].size, SHAPES[shape].dtype

    def pair(kind: str) -> tuple[Path, Path]:
        made = partial(synthetic, run, kind, CHECKED_SIZE, operator.channels, dtype)
        return made("copy"), made(operator.pipeline_for(CHECKED_SIZE))

    frame = synthetic(run, "photo", size, operator.channels, dtype, "copy")
    images = frame, pair("noise"), pair("photo")
    limits = OPERATOR_BATCHES[device], run.options.seconds
    heat = Heat(peer, device, OPERATORS.index(operator), *images, *limits)
    figures = run.in_sandbox(peer, device, operator_race.measure, heat)
    width, height = map(int, size.split("x"))
    return figures | {"mpix_per_s": figures["images_per_s"] * width * height / 1e6}


def compare_group(run: Comparison, operators: list[Operator], shape: str, device: str) -> None:
    """The operators take the same images, so one process of roccv times them all."""
    size, dtype = SHAPES[shape].size, SHAPES[shape].dtype
    arguments = [f"--pipeline={operator.pipeline_for(size)}" for operator in operators]
    arguments += [f"--size={size}", f"--dtype={dtype}", f"--channels={operators[0].channels}"]
    arguments += [f"--device={device}", f"--batch={OPERATOR_BATCHES[device]}"]
    title = {"part": "operators", "device": device, "shape": shape}
    sweep = run.attempt(
        title | {"who": "roccv"}, lambda: run.bench(run.options.seconds, *arguments)
    )
    rows = {row["label"]: row for row in sweep["results"]} if sweep else {}
    for operator in operators:
        name = title | {"operator": operator.label}
        if row := rows.get(operator.pipeline_for(size)):
            run.add("results", name | {"who": "roccv"}, roccv_figures(row))
        elif sweep:
            run.add("failures", name | {"who": "roccv"}, {"failure": "it was left out"})
        for peer in operator.calls:
            if device in PEERS[peer].devices and dtype in PEERS[peer].dtypes:
                race = partial(race_operator, run, peer, device, operator, shape)
                run.measure(name | {"who": peer}, race)


def compare_operators(run: Comparison) -> None:
    for shape in run.options.shapes:
        for device in reversed(run.devices):
            groups: dict[tuple[object, ...], list[Operator]] = {}
            for operator in OPERATORS:
                wanted = operator.stage in run.options.stages and shape in operator.shapes
                if wanted and device in operator.devices:
                    groups.setdefault((operator.channels, operator.devices), []).append(operator)
            for group in groups.values():
                compare_group(run, group, shape, device)


def compare_single_calls(run: Comparison) -> None:
    """All the libraries race in one process, which needs rocpycv on its path."""
    if absent := [name for name in single_calls.MODULES if not is_installed(name)]:
        print("single calls are left out, for want of", *absent, file=sys.stderr)
        return
    image = synthetic(run, "photo", single_calls.SIZE, 3, "u8", "copy")
    for call in single_calls.CALLS:
        title = {"part": "calls", "what": call, "who": "roccv"}
        race = partial(run.in_sandbox, "calls", "cpu", single_calls.measure, call, image)
        for who, figures in (run.attempt(title, partial(race, run.options.seconds)) or {}).items():
            run.add("results", title | {"who": who}, figures)


def race_gpu_call(run: Comparison, peer: str, call: GpuCall, load: gpu_calls.Load) -> Row:
    def made(kind: str, size: tuple[int, int]) -> Path:
        return synthetic(run, kind, f"{size[0]}x{size[1]}", call.channels, load.dtype, "copy")

    noise, photo = (made(kind, gpu_calls.CHECKED_SIZE) for kind in ("noise", "photo"))
    frame, index = made("photo", load.size), GPU_CALLS.index(call)
    heat = gpu_calls.Heat(peer, index, load, frame, noise, photo, run.options.seconds)
    return run.in_sandbox(peer, "gpu", gpu_calls.measure, heat)


def compare_gpu_calls(run: Comparison) -> None:
    """roccv races each peer in the peer's process, which needs rocpycv on its path."""
    if "gpu" not in run.devices or not is_installed("rocpycv"):
        print("calls on a GPU are left out, for want of one or of rocpycv", file=sys.stderr)
        return
    for peer, shape, call in itertools.product(CALLED_PEERS, gpu_calls.LOADS, GPU_CALLS):
        load = gpu_calls.LOADS[shape]
        has_it = peer == "cvcuda" or (call.dali and load.dtype in call.dali_dtypes)
        if has_it and load.dtype in call.dtypes and call.stage in run.options.stages:
            title = {"part": "gpu-calls", "shape": shape, "operator": call.label, "who": peer}
            run.measure(title, partial(race_gpu_call, run, peer, call, load))


def compare_commands(run: Comparison) -> None:
    run.measure_all(commands.races(run.track, list_photos(run.options.photos)))


def compare_everyday(run: Comparison) -> None:
    run.measure_all(everyday.races(run.track, list_photos(run.options.photos)))


def compare_codecs(run: Comparison) -> None:
    run.measure_all(codecs.races(run.track, list_photos(run.options.photos), run.devices))


def compare_analysis(run: Comparison) -> None:
    frames = analysis.make_frames(run.track, list_photos(run.options.photos))
    if "cpu" in run.devices:
        run.measure_all(analysis.entries(run.track, frames, run.options.seconds))
    for what, race in gpu_analysis.RACES.items() if "gpu" in run.devices else ():
        title = {"part": "analysis", "device": "gpu", "what": what, "who": "cvcuda"}
        arguments = race, run.track, frames, run.options.seconds
        run.measure(title, partial(run.in_sandbox, "cvcuda", "gpu", *arguments))


def measure_scale(run: Comparison) -> None:
    run.measure_all(scale.jobs(run.track))


def measure_storage(run: Comparison) -> None:
    run.measure_all(storage.jobs(run.track, list_photos(run.options.photos)))


def measure_gpu_jobs(run: Comparison) -> None:
    if "gpu" in run.devices:
        run.measure_all(scale.gpu_jobs(run.track, list_photos(run.options.photos)))


PARTS = {
    "pipeline": compare_pipeline,
    "commands": compare_commands,
    "everyday": compare_everyday,
    "codecs": compare_codecs,
    "analysis": compare_analysis,
    "scale": measure_scale,
    "storage": measure_storage,
    "gpu-jobs": measure_gpu_jobs,
    "footprint": measure_footprint,
    "operators": compare_operators,
    "calls": compare_single_calls,
    "gpu-calls": compare_gpu_calls,
}
GPU_JOB_PARTS = {"auto": "gpu-jobs", "decoder": "gpu-jobs"}


class Everything(list[str]):
    """A list that the user did not name, so that what cannot be had of it may be left out."""


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)

    def add_list(name: str, choices: list[str], default: str = "all") -> None:
        def parse(text: str) -> list[str]:
            if not set(text.split(",")) <= set(choices):
                raise argparse.ArgumentTypeError(f"choose among {','.join(choices)}")
            return text.split(",")

        initial = Everything(choices) if default == "all" else None
        help_text = f"of {', '.join(choices)} (default: {default})"
        parser.add_argument(name, type=parse, default=initial, metavar="LIST", help=help_text)

    def counts(text: str) -> list[int]:
        return [int(count) for count in text.split(",")]

    add = parser.add_argument
    built = Path(__file__).resolve().parent.parent / "build" / "roccv"
    add("photos", type=Path, nargs="?", help="a folder of JPEG files; without it, operators only")
    add("-o", "--output", type=Path, required=True, metavar="FILE.json")
    add("--roccv", type=Path, default=os.environ.get("ROCCV", built), metavar="PROGRAM")
    add_list("--parts", list(PARTS))
    add_list("--devices", ["cpu", "gpu"], "those there are")
    add_list("--peers", list(MODULES | commands.PROGRAMS))
    add_list("--shapes", list(SHAPES))
    add_list("--stages", list(dict.fromkeys(operator.stage for operator in OPERATORS + GPU_CALLS)))
    add("--seconds", type=float, default=0.5, help="for each timing of an operator (default 0.5)")
    add("--pipeline-seconds", type=float, default=3, help="and of the pipeline (default 3)")
    add("--images", type=int, help="that a whole process takes (default 2000 a core)")
    add(
        "--memory-images",
        type=counts,
        default=[1000, 100000],
        metavar="LIST",
        help="the sizes of the jobs whose memory is measured (default 1000,100000)",
    )
    options = parser.parse_args()
    if not options.photos:
        if isinstance(options.parts, Everything):
            options.parts = ["operators"]
        elif not set(options.parts) <= {"operators", "calls", "gpu-calls"}:
            parser.error("these parts need a folder of photos")
    return options


def shortcomings(run: Comparison) -> Iterator[str]:
    """Why the run has not shown what was asked of it."""
    results, failures = run.record["results"], run.record["failures"]
    if not results:
        yield "nothing was measured"
    if failures:
        yield f"{len(failures)} measurements failed; {run.options.output} has the causes"
    sound = [row for row in results if row.get("agreement") != "differs"]
    for key, named in ("who", run.options.peers), ("part", run.options.parts):
        found = {GPU_JOB_PARTS.get(row[key], row[key]) for row in sound}
        if not isinstance(named, Everything):
            yield from (f"there is no figure of {name}" for name in named if name not in found)


def main() -> int:
    options = parse_options()
    options.output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            run = Comparison(options, Path(scratch))
        except (OSError, RuntimeError) as failure:
            sys.exit(f"cannot run roccv: {failure}")
        if absent := (run.missing | run.missing_programs) & set(options.peers):
            print("not installed:", *sorted(absent), file=sys.stderr)
        # libvips starts threads when it is imported, which would not survive a fork.
        wanted = {
            MODULES[peer] for peer in MODULES.keys() - run.missing - {"libvips", *CALLED_PEERS}
        }
        timing.prepare_processes(sorted(wanted))
        for part in options.parts:
            PARTS[part](run)
        for sandbox in run.sandboxes.values():
            sandbox.pool.shutdown()
    if differing := sum(row.get("agreement") == "differs" for row in run.record["results"]):
        print(
            f"{differing} results are unlike roccv's, and stay out of the tables", file=sys.stderr
        )
    causes = list(shortcomings(run))
    for cause in causes:
        print(cause, file=sys.stderr)
    return bool(causes)


if __name__ == "__main__":
    sys.exit(main())
