"""Our own decoders on the CPU give what libjpeg-turbo and libpng do, which `--cpu scalar` uses."""

import random
import struct
import zlib
from itertools import product

import cv2
import numpy as np
import pytest
from image_files import assert_same, noise, png_chunk, read_manifest
from jpeg_files import SAMPLINGS, damaged, encode, picture, write_all

LEVELS = "scalar", "portable", "avx2", "avx512"


def check_levels(roccv, tmp_path, pipeline, folder, *options):
    """Hashes, messages and status. Returns the manifest's lines."""
    outcomes, manifest = [], tmp_path / "m.jsonl"
    for level in LEVELS:
        flags = "--device", "cpu", "--cpu", level, "--manifest", manifest, "--quiet"
        done = roccv(pipeline, folder, *flags, *options, status=None)
        if done.returncode != 2 or "--cpu" not in done.stderr:  # this processor may lack it
            outcomes.append((read_manifest(manifest), done.stderr, done.returncode))
    assert outcomes[1:] == outcomes[:-1] != []
    return outcomes[0][0][1]


@pytest.mark.parametrize("pipeline", ["copy", "rcrop=9"])
def test_damaged_jpegs(roccv, tmp_path, pipeline):
    draw = random.Random(pipeline)
    cases = product(SAMPLINGS, [0, 1], [0, 40])
    sound = [encode(picture(150, 160), sampling, 95, *coding) for sampling, *coding in cases]
    assert min(map(len, sound)) > 10_000, "enough for lanes"
    folder = write_all(tmp_path, [file for whole in sound for file in damaged(whole, draw)])
    assert {"error" in line for line in check_levels(roccv, tmp_path, pipeline, folder)} == {0, 1}


def test_coefficients_beyond_any_picture(roccv, tmp_path):
    fine = encode(picture(40, 40), "grey", 100)
    at = fine.index(b"\xff\xdb") + 5
    files = [
        fine[:at] + bytes([step]) * 64 + fine[at + 64 :] for step in (0, 2, 3, 4, 5, 9, 64, 255)
    ]
    check_levels(roccv, tmp_path, "copy", write_all(tmp_path, files))


def test_public_files(roccv, tmp_path, test_data):
    paths = [path for path in test_data.rglob("*") if path.suffix in (".jpg", ".jpeg", ".png")]
    folder = write_all(tmp_path, [path.read_bytes() for path in sorted(paths)])
    check_levels(roccv, tmp_path, "copy", folder, "--dtype", "keep")


def png_of(rows, width, depth, color_type):
    header = struct.pack(">IIBBBBB", width, len(rows), depth, color_type, 0, 0, 0)
    chunks = {b"IHDR": header, b"IDAT": zlib.compress(rows.tobytes()), b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(png_chunk, chunks, chunks.values()))


@pytest.mark.parametrize(("color_type", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
@pytest.mark.parametrize("depth", [8, 16])
def test_png_filters_in_any_order(roccv, tmp_path, color_type, channels, depth):
    """Any bytes are some image's. Small ones keep neighbours near, so that Paeth meets ties."""
    files = []
    sizes = product([1, 2, 5, 16, 21, 67], [1, 2, 7, 16, 17, 50], [256, 3])
    for seed, (width, height, spread) in enumerate(sizes):
        rows = noise(height, 1 + width * channels * depth // 8, seed=seed)
        rows[:, 1:] = rows[:, 1:].astype(int) % spread - 1
        rows[:, 0] = rows[:, 0] % 5 if seed % 3 else 4
        files.append(png_of(rows, width, depth, color_type))
    folder = write_all(tmp_path, files)
    assert not any(
        "error" in line
        for line in check_levels(roccv, tmp_path, "copy", folder, "--dtype=keep", "--color=keep")
    )

    roccv(
        "copy", max(folder.iterdir()), "--dtype=keep", "--color=keep", "-o", tmp_path / "last.npy"
    )
    expected = np.atleast_3d(cv2.imdecode(np.frombuffer(files[-1], np.uint8), cv2.IMREAD_UNCHANGED))
    order = [2, 1, 0, 3][: expected.shape[2]] if channels > 1 else [0]
    assert_same(np.load(tmp_path / "last.npy")[0], expected[..., order])
