"""The imagenet-train pipeline as each peer would write it, on one process for each core."""

import itertools
import math
import random
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .libraries import cv2, torch, torchvision, tv
from .operator_race import PEERS
from .operators import NORMALIZE_TABLE, STD, tv_normalize
from .timing import PATIENCE_SECONDS, PROCESSES, Row, agreement, before_alarm, rate

SHORT_SIDE, SIDE = 256, 224
LEVELS = np.arange(256, dtype=np.float32)
PLANE_TABLES = [np.ascontiguousarray(NORMALIZE_TABLE[:, 0, channel]) for channel in range(3)]


@dataclass(frozen=True)
class Draws:
    box: tuple[int, ...]  # width, height, x, y
    flip: bool
    jitter: list[tuple[str, float]]
    sigma: float


Drawer = Callable[[int, int], Draws]


def random_box(width: int, height: int) -> tuple[int, ...]:
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        ratio = math.exp(random.uniform(math.log(3 / 4), math.log(4 / 3)))
        across, down = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if across <= width and down <= height:
            return across, down, random.randint(0, width - across), random.randint(0, height - down)
    across, down = min(width, round(height * 4 / 3)), min(height, round(width * 4 / 3))
    return across, down, (width - across) // 2, (height - down) // 2


def random_draws(width: int, height: int) -> Draws:
    order = random.sample(["brightness", "contrast"], 2)
    jitter = [(name, random.uniform(0.8, 1.2)) for name in order]
    return Draws(random_box(width, height), random.random() < 0.5, jitter, random.uniform(0.1, 2))


def replayed(replay: str) -> Drawer:
    """The draws that roccv made, from its manifest."""
    box = re.findall(r"\d+", re.findall(r"crop=([^|]*)", replay)[0])
    if "x" not in re.findall(r"crop=([^|,]*)", replay)[0]:
        box.insert(0, box[0])
    factors = re.findall(r"(brightness|contrast)=([^|]*)", replay)
    sigma = float(re.findall(r"sigma=([^|,]*)", replay)[0])
    jitter = [(name, float(factor)) for name, factor in factors]
    return lambda *_: Draws(tuple(map(int, box)), "flip" in replay, jitter, sigma)


def torchvision_decode(photo: Path) -> Any:
    file = torchvision.io.read_file(str(photo))
    return torchvision.io.decode_image(file, "RGB", apply_exif_orientation=True)


def torchvision_train(image: Any, draw: Drawer) -> Any:
    image = tv.resize(image, [SHORT_SIDE])
    draws = draw(image.shape[2], image.shape[1])
    width, height, x, y = draws.box
    image = tv.resized_crop(image, y, x, height, width, [SIDE, SIDE])
    image = tv.horizontal_flip(image) if draws.flip else image
    for name, factor in draws.jitter:
        image = getattr(tv, f"adjust_{name}")(image, factor)
    return tv_normalize(tv.gaussian_blur(image, [3, 3], [draws.sigma] * 2)).contiguous()


def opencv_decode(photo: Path) -> Any:
    return cv2.imread(str(photo), cv2.IMREAD_COLOR_RGB)


def opencv_jitter(image: Any, name: str, factor: float) -> Any:
    levels = LEVELS * factor
    if name == "contrast":
        red, green, blue, _ = cv2.mean(image)
        levels += (1 - factor) * (0.299 * red + 0.587 * green + 0.114 * blue)
    return cv2.LUT(image, levels.clip(0, 255).astype(np.uint8), image)


def opencv_train(image: Any, draw: Drawer) -> Any:
    """With look-up tables, and without antialiasing, which OpenCV's linear filter lacks."""
    short = min(image.shape[:2])
    size = tuple(side * SHORT_SIDE // short for side in image.shape[1::-1])
    draws = draw(*size)
    width, height, x, y = draws.box
    image = cv2.resize(cv2.resize(image, size)[y : y + height, x : x + width], (SIDE, SIDE))
    image = cv2.flip(image, 1) if draws.flip else image
    for name, factor in draws.jitter:
        image = opencv_jitter(image, name, factor)
    planes = cv2.split(cv2.GaussianBlur(image, (3, 3), draws.sigma))
    result = np.empty((3, SIDE, SIDE), np.float32)
    for plane, table, out in zip(planes, PLANE_TABLES, result, strict=True):
        cv2.LUT(plane, table, out)
    return result


PIPELINES = {
    "torchvision": (torchvision_decode, torchvision_train),
    "opencv": (opencv_decode, opencv_train),
}


def check(peer: str, device: str, samples: list[tuple[Path, str]], results: Path) -> Row:
    """Gives the peer the draws that roccv made for some photos, and compares the results."""
    decode, train = PIPELINES[peer]
    got = []
    for photo, replay in samples:
        if device == "gpu":
            got.append(train(decode(photo).cuda(), replayed(replay)).cpu())
        else:
            got.append(train(decode(photo), replayed(replay)))
    close = peer == "opencv" or device == "gpu"
    verdict = agreement(np.stack(got), np.load(results), close, 1 / 255 / min(STD))
    return {**verdict, "version": PEERS[peer].version()}


starting_line: Any = None


def join_race(barrier: Any) -> None:
    global starting_line
    starting_line = barrier


def run_share(peer: str, decoded: bool, photos: list[Path], seconds: float) -> Row:
    decode, train = PIPELINES[peer]
    if set_threads := PEERS[peer].set_threads:
        set_threads(1)
    inputs = itertools.cycle([decode(photo) for photo in photos] if decoded else photos)

    def work() -> None:
        train(next(inputs) if decoded else decode(next(inputs)), random_draws)

    rate(work, seconds / 10)
    starting_line.wait(PATIENCE_SECONDS)
    return {"images_per_s": rate(work, seconds)}


def time_on_cpu(peer: str, decoded: bool, photos: list[Path], cores: int, seconds: float) -> Row:
    shuffled = random.Random(0).sample(photos, len(photos))
    with ProcessPoolExecutor(cores, PROCESSES, join_race, (PROCESSES.Barrier(cores),)) as pool:
        shares = [shuffled[core::cores] or shuffled for core in range(cores)]
        runs = [
            pool.submit(before_alarm, seconds, run_share, peer, decoded, share, seconds)
            for share in shares
        ]
        total = sum(run.result()["images_per_s"] for run in runs)
    return {"images_per_s": total, "arrangement": "a process on each core"}


def time_on_gpu(photos: list[Path], batch: int, seconds: float) -> Row:
    """torchvision has no batches of mixed sizes and draws, so it goes image by image."""
    images = [torchvision_decode(photo).cuda() for photo in photos[:: 1 + len(photos) // batch]]

    def work() -> None:
        for image in images:
            torchvision_train(image, random_draws)
        torch.cuda.synchronize()

    work()
    return {"images_per_s": len(images) * rate(work, seconds), "arrangement": "image by image"}
