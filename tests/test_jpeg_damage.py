"""A damaged JPEG is refused whatever part of it is needed, and an odd but sound one is read."""

import random
import shutil
import subprocess
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from image_files import assert_same, decode, noise, pillow_pixels, read_manifest, refusal, save
from PIL import Image

pytestmark = pytest.mark.usefixtures("in_tmp_path")
needs_cjpeg = pytest.mark.skipif(not shutil.which("cjpeg"), reason="cjpeg is not installed")
SCAN, END = b"\xff\xda", b"\xff\xd9"
CODINGS = {
    "baseline": [],
    "optimised": ["-optimize", "-sample", "1x1"],
    "restarts": ["-restart", "3B"],
    "progressive": ["-progressive"],
    "progressive restarts": ["-progressive", "-restart", "1"],
    "grey": ["-grayscale"],
    "arithmetic": ["-arithmetic"],
}


def cjpeg(pixels, *options):
    command = ["cjpeg", *options, save(Path("source.ppm"), pixels)]
    return subprocess.run(command, capture_output=True, check=True).stdout


def picture(width=96, height=80):
    """Smooth, with some grain, so that blocks end at all lengths."""
    smooth = Image.fromarray(noise(5, 6, 3)).resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(smooth) // 2 + noise(height, width, 3) // 8


def scan_start(file):
    at = file.index(SCAN) + 2
    return at + int.from_bytes(file[at : at + 2])


def errors(roccv, pipeline, files, *options):
    shutil.rmtree("in", ignore_errors=True)
    Path("in").mkdir()
    for number, file in enumerate(files):
        Path(f"in/{number:04}.jpg").write_bytes(file)
    roccv(pipeline, "in", "--manifest", "m.jsonl", *options, status=None)
    return [line.get("error") for line in read_manifest(Path("m.jsonl"))[1]]


def check_damage(roccv, device, files):
    """Some damage leaves a sound JPEG of another picture, so libjpeg's warnings are the measure."""
    refused = errors(roccv, "copy", files, "--device", device)
    assert errors(roccv, "crop=8x8,x=0,y=0", files, "--device", device) == refused
    warned = [subprocess.run("djpeg", input=f, capture_output=True, check=False) for f in files]
    assert all(error for error, done in zip(refused, warned, strict=True) if done.stderr)
    assert sum(map(bool, refused)) > len(files) / 4
    return sum(map(bool, refused)) - sum(bool(done.stderr) for done in warned)


@needs_cjpeg
def test_cuts_near_the_start(roccv, device):
    file = save(Path("a.jpg"), noise(32, 16, 3), quality=95).read_bytes()
    starts = range(scan_start(file), scan_start(file) + 60, 4)
    cuts = product(starts, [10, 20, 40, 80, 160, 200])
    beyond_libjpeg = check_damage(roccv, device, [file[:at] + file[at + n :] for at, n in cuts])
    assert beyond_libjpeg > 0


@needs_cjpeg
@pytest.mark.parametrize("coding", CODINGS)
def test_bytes_lost_zeroed_or_repeated(roccv, device, coding):
    file, draw, files = cjpeg(picture(), "-quality", "90", *CODINGS[coding]), random.Random(1), []
    for _ in range(40):
        at, size = draw.randrange(scan_start(file), len(file) - 300), draw.randrange(1, 200)
        files.append(file[:at] + file[at + size :])
        files.append(file[:at] + bytes(size) + file[at + size :])
        files.append(file[:at] + file[at - size // 4 :])
    check_damage(roccv, device, files)


@needs_cjpeg
@pytest.mark.parametrize("coding", CODINGS)
def test_a_tail_that_was_never_written(roccv, coding):
    file = cjpeg(picture(), *CODINGS[coding])
    files = [file[: len(file) * part // 8] + bytes(40000) for part in range(3, 8)]
    assert all(errors(roccv, "crop=8x8", files))


@needs_cjpeg
@pytest.mark.parametrize(
    "scans", ["0;1;2;", "0 1 2: 0 0 0 0; 0: 1 63 0 2; 0: 1 63 2 1; 0: 1 63 1 0;"]
)
def test_a_missing_scan(roccv, scans):
    Path("scans").write_text(scans)
    parts = cjpeg(picture(), "-scans", "scans").split(SCAN)
    Path("a.jpg").write_bytes(SCAN.join(parts))
    assert_same(decode(roccv, Path("a.jpg")), pillow_pixels("a.jpg"))
    tables = parts[-2][parts[-2].find(b"\xff\xc4") :] if b"\xff\xc4" in parts[-2] else b""
    Path("a.jpg").write_bytes(SCAN.join(parts[:-2]) + tables + SCAN + parts[-1])
    assert "damaged" in refusal(roccv, Path("a.jpg"))


@needs_cjpeg
@pytest.mark.parametrize("coding", CODINGS)
def test_filler_after_a_scan_is_harmless(roccv, device, coding):
    file = cjpeg(picture(), *CODINGS[coding])
    files = [file[:-2] + filler + END for filler in (b"", bytes(3), bytes(999), b"\xff" * 9)]
    if coding in ("baseline", "optimised", "grey"):
        files += [file[:-2] + stray + END for stray in (b"\x13", b"stray bytes", b"\xff\xd3")]
    assert not any(errors(roccv, "copy", files, "--device", device))
    assert len({line["hash"] for line in read_manifest(Path("m.jsonl"))[1]}) == 1


@needs_cjpeg
@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("quality", ["5", "60", "100"])
def test_sound_files_give_libjpegs_pixels(roccv, coding, quality):
    for name, pixels in {"a": picture(131, 77), "b": noise(40, 33, 3), "c": picture() * 0}.items():
        Path(f"{name}.jpg").write_bytes(cjpeg(pixels, "-quality", quality, *CODINGS[coding]))
        assert_same(decode(roccv, Path(f"{name}.jpg")), pillow_pixels(f"{name}.jpg"))


@needs_cjpeg
@pytest.mark.parametrize("sampling", ["4x2", "2x4", "4x1", "3x1", "2x2", "2x1", "2x2,2x1,1x2"])
def test_a_reduced_region_has_no_unwritten_pixel(roccv, sampling):
    path = Path("a.jpg")
    path.write_bytes(cjpeg(np.full((64, 512, 3), (200, 30, 60), np.uint8), "-sample", sampling))
    for x, size in product([0, 100, 255], ["64x8", "32x4", "16x2"]):
        pipeline = f"crop=256x32,x={x},y=17|resize={size}"
        result = decode(roccv, path, "--fast-decode", pipeline=pipeline)
        assert np.all(result == pillow_pixels(path)[0, 0])


@needs_cjpeg
@pytest.mark.parametrize("level", ["scalar", "auto"])
def test_padding_before_a_stuffed_byte_changes_no_pixel(roccv, device, level):
    file = cjpeg(picture(200, 160), "-quality", "95")
    start = scan_start(file)
    assert b"\xff\0" in file[start:]
    Path("clean.jpg").write_bytes(file)
    Path("padded.jpg").write_bytes(file[:start] + file[start:].replace(b"\xff\0", b"\xff\xff\0"))
    roccv("copy", "padded.jpg", "-o", "x.npy", "--device", device, "--cpu", level)
    assert np.array_equal(np.load("x.npy")[0], Image.open("clean.jpg"))


@needs_cjpeg
def test_a_progression_does_not_get_the_standard_tables(roccv, device):
    """Its first scan is one code, which becomes the standard table's for the same value."""
    file = cjpeg(np.full((8, 8, 3), 128, np.uint8), "-progressive", "-grayscale")
    table, scan, start = file.index(b"\xff\xc4"), file.index(SCAN), scan_start(file)
    bare = file[:table] + file[scan:start] + b"\x3f" + file[start + 1 :]
    (error,) = errors(roccv, "copy", [bare], "--device", device, "--decode", device)
    assert "Huffman table" in error
