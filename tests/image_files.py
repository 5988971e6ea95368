"""Making and reading the files that the tests of inputs and outputs use."""

import io
import json
import os
import struct
import tarfile
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

SETTINGS = ".roccv-settings.json"
LEDGER = ".roccv-done"
DATA = Path(os.environ.get("ROCCV_TEST_DATA", "/nonexistent"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="ROCCV_TEST_DATA is not set")


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max + 1, shape).astype(dtype)


def save(path, pixels=None, **options):
    """Saves an array or a Pillow image, by default a small noisy one, and returns the path."""
    pixels = noise(24, 32, 3) if pixels is None else pixels
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def make_classes(**counts):
    """Fills the folder `in` with classes of small, different images, and returns their paths."""
    paths = [Path("in", name, f"{i}.png") for name, count in counts.items() for i in range(count)]
    return [save(path, noise(12, 16, 3, seed=seed)) for seed, path in enumerate(paths)]


def encoded(pixels, kind, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def make_tar(path, members):
    with tarfile.open(path, "w") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))


def with_size(data, extension, width, height):
    """A JPEG, BMP or PNG whose header claims another size."""
    if extension == "jpg":
        at = data.index(b"\xff\xc0") + 5
        return data[:at] + struct.pack(">HH", height, width) + data[at + 4 :]
    if extension == "bmp":
        return data[:18] + struct.pack("<II", width, height) + data[26:]
    header = struct.pack(">II", width, height) + data[24:29]
    return data[:8] + png_chunk(b"IHDR", header) + data[33:]


def png_chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png_chunks(path):
    """The data of the last chunk of each name."""
    data, at, chunks = Path(path).read_bytes(), 8, {}
    while at < len(data):
        size, name = struct.unpack_from(">I4s", data, at)
        chunks[name], at = data[at + 8 : at + 8 + size], at + size + 12
    return chunks


def with_png_chunks(path, chunks=(), *, icc=None, before=b"IDAT"):
    chunks = {b"iCCP": b"a\0\0" + zlib.compress(icc)} if icc else dict(chunks)
    data = path.read_bytes()
    at = data.index(before) - 4
    path.write_bytes(data[:at] + b"".join(map(png_chunk, chunks, chunks.values())) + data[at:])
    return path


def pillow_pixels(path, mode=None):
    """Pillow's decode, upright and with a channel axis."""
    with Image.open(path) as stored:
        image = ImageOps.exif_transpose(stored)
    return np.atleast_3d(image.convert(mode) if mode else image)


def decode(roccv, path, *options, pipeline="copy"):
    """The pixels of one input. A folder is written, since a stack would default to RGB."""
    folder = path.parent / "decoded"
    roccv(pipeline, path, "-o", folder, "--format", "npy", *options)
    return np.load(folder / f"{path.stem}.npy")


def refusal(roccv, path, *options, pipeline="copy"):
    """The message for an input that must fail by name and leave no output."""
    folder = path.parent / "refused"
    message = roccv(pipeline, path, "-o", folder, *options, status=1).stderr
    assert path.name in message
    assert files_under(folder) == []
    return message.replace(str(path), "")


def files_under(folder):
    """Hidden ones too, so that a temporary left behind is seen; but not roccv's records."""
    paths = (p for p in folder.rglob("*") if not p.name.endswith(SETTINGS) and LEDGER not in p.name)
    return sorted(str(path.relative_to(folder)) for path in paths if path.is_file())


def contents(folder):
    """The bytes of every file, hidden or not; but not the ledger, which knows inodes and times."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and LEDGER not in path.name)
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def read_manifest(path):
    header, *lines = map(json.loads, path.read_bytes().decode().splitlines())
    return header, lines


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def wait_until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.005)
