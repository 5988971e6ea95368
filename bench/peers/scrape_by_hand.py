"""SCRAPE OUTPUT: the recipe for a scrape, written with imagehash, OpenCV and Pillow."""

import math
import sys
import zlib
from multiprocessing import Pool
from pathlib import Path

import cv2
import imagehash
import numpy as np
from PIL import Image, ImageOps

SIDE, MULTIPLE, MOST_BITS = 512, 64, 6
LYING = [(SIDE * SIDE // short // MULTIPLE * MULTIPLE, short) for short in range(256, 513, 64)]
BUCKETS = LYING + [size[::-1] for size in LYING]


def judge(path: Path) -> tuple[int, int] | None:
    """Its pixels and its hash, unless it is left out."""
    with Image.open(path) as image:
        if min(image.size) < 128 or not 0.5 <= image.width / image.height <= 2:
            return None
        gray = image.convert("L")
    if cv2.meanStdDev(cv2.Laplacian(np.asarray(gray), cv2.CV_16S))[1].item() ** 2 < 50:
        return None
    return gray.width * gray.height, int(str(imagehash.phash(gray)), 16)


def write(path: Path) -> None:
    with Image.open(path) as image:
        aspect = image.width / image.height
        size = min(BUCKETS, key=lambda size: abs(math.log(size[0] / size[1] / aspect)))
        split = "val" if zlib.crc32(path.name.encode()) % 10 == 0 else "train"
        folder = Path(sys.argv[2], split, f"{size[0]}x{size[1]}")
        folder.mkdir(parents=True, exist_ok=True)
        ImageOps.fit(image, size, Image.Resampling.BILINEAR).save(folder / path.name, quality=90)


def main() -> None:
    cv2.setNumThreads(1)
    paths = sorted(Path(sys.argv[1]).iterdir())
    with Pool() as pool:
        judged = zip(pool.map(judge, paths), paths, strict=True)
        passed = [(*facts, path) for facts, path in judged if facts]
        kept: dict[int, Path] = {}
        for _, own, path in sorted(passed, reverse=True):
            if all((own ^ other).bit_count() > MOST_BITS for other in kept):
                kept[own] = path
        pool.map(write, kept.values())


if __name__ == "__main__":
    main()
