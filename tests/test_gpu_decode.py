"""The GPU's JPEG decoder gives libjpeg-turbo's bytes, or leaves the file to the CPU."""

import io
import json
import random
from itertools import product

import cv2
import numpy as np
import pytest
from conftest import need_gpu
from image_files import assert_same, noise, pillow_pixels, read_manifest, save
from PIL import Image

SAMPLINGS = ["grey", "444", "422", "420", "440"]
SCAN, END = b"\xff\xda", b"\xff\xd9"


@pytest.fixture(scope="module", autouse=True)
def gpu():
    need_gpu()


def picture(width, height):
    """Noise, edges and flat parts, which make long codes, runs and empty blocks."""
    y, x = np.mgrid[:height, :width]
    squares = np.dstack([(x // 5 + y // 7) % 2 * 255, x * 3 % 256, y * 5 % 256]).astype(np.uint8)
    pixels = np.where(((x + y) // 24 % 2 == 0)[..., None], noise(height, width, 3), squares)
    return np.where((y % 96 < 64)[..., None], pixels, 200).astype(np.uint8)


def encode(pixels, sampling="420", quality=90, optimise=0, restart=0, progressive=0):
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, optimise]
    options += [cv2.IMWRITE_JPEG_RST_INTERVAL, restart, cv2.IMWRITE_JPEG_PROGRESSIVE, progressive]
    if sampling == "grey":
        pixels = pixels[..., 0]
    else:
        factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor]
    return cv2.imencode(".jpg", pixels, options)[1].tobytes()


def write_all(tmp_path, files):
    folder = tmp_path / "in"
    folder.mkdir()
    for number, file in enumerate(files):
        (folder / f"{number:04}.jpg").write_bytes(file)
    return folder


def check_against_pillow(roccv, folder):
    """Returns how many files each device decoded."""
    out = folder.with_name("out")
    options = "--decode", "gpu", "--batch", 50, "--report", "-"
    report = roccv("copy", folder, "-o", out, "--format", "npy", *options).stdout
    for path in folder.iterdir():
        assert_same(np.load(out / f"{path.stem}.npy"), pillow_pixels(path))
    return json.loads(report)["decoded"]


def check_against_cpu(roccv, tmp_path, pipeline, folder, *options):
    """Hashes, messages and status. Returns the GPU's report."""
    outcomes = []
    for device in ("--device", "cpu"), ("--decode", "gpu"):
        manifest = tmp_path / f"{device[1]}.jsonl"
        outputs = "--manifest", manifest, "--report", "-", "--quiet"
        done = roccv(pipeline, folder, *outputs, *device, *options, status=None)
        assert done.returncode in (0, 1), done.stderr
        outcomes.append((read_manifest(manifest), done.stderr, done.returncode))
    assert outcomes[0] == outcomes[1]
    return json.loads(done.stdout)


def test_every_quality(roccv, tmp_path):
    pixels = picture(45, 37)
    files = [encode(pixels, SAMPLINGS[q % 5], q, optimise=q % 2) for q in range(1, 101)]
    assert check_against_pillow(roccv, write_all(tmp_path, files)) == {"cpu": 0, "gpu": 100}


def test_small_sizes(roccv, tmp_path):
    sizes = [(w, h) for w in (1, 2, 3, 4, 5, 8, 9, 16, 17) for h in (1, 2, 3, 17)]
    files = [encode(picture(*size), sampling) for size, sampling in product(sizes, SAMPLINGS)]
    assert check_against_pillow(roccv, write_all(tmp_path, files))["cpu"] == 0


def test_long_scans_and_restarts(roccv, tmp_path):
    """Each is several spans long, and wider than a painted tile."""
    pixels = picture(301, 259)
    cases = product(SAMPLINGS, [(0, 0), (1, 0), (0, 1), (1, 7)])
    files = [encode(pixels, sampling, 98, *coding) for sampling, coding in cases]
    assert min(map(len, files)) > 32768
    assert check_against_pillow(roccv, write_all(tmp_path, files))["cpu"] == 0


def test_scans_that_repeat_themselves(roccv, tmp_path):
    """A wrong guess at the state may never fall into step on these, and the GPU gives up."""
    tile = noise(16, 16, 3)
    images = np.full((400, 500, 3), 255, np.uint8), np.tile(tile, (24, 32, 1))
    cases = product(images, ["grey", "444", "420"], [0, 1])
    files = [encode(pixels, sampling, 95, optimise) for pixels, sampling, optimise in cases]
    assert min(check_against_pillow(roccv, write_all(tmp_path, files)).values()) > 0


def test_orientations(roccv, tmp_path):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        save(tmp_path / "in" / f"{orientation}.jpg", picture(43, 29), exif=exif)
    assert check_against_pillow(roccv, tmp_path / "in")["cpu"] == 0


@pytest.mark.parametrize("pipeline", ["rcrop=1", "rcrop=18x15", "rrc=8|normalize"])
def test_regions(roccv, tmp_path, pipeline):
    cases = product([(67, 51), (33, 34)], SAMPLINGS, [0, 3])
    files = [encode(picture(*size), sampling, restart=every) for size, sampling, every in cases]
    report = check_against_cpu(roccv, tmp_path, pipeline, write_all(tmp_path, files * 4))
    assert report["decoded"] == {"cpu": 0, "gpu": 80}


def test_other_files_share_the_batch(roccv, tmp_path):
    pixels, cmyk, png = picture(64, 48), io.BytesIO(), io.BytesIO()
    Image.fromarray(pixels).convert("CMYK").save(cmyk, "JPEG")
    Image.fromarray(pixels).save(png, "PNG")
    others = [encode(pixels, progressive=1), encode(pixels, "411"), cmyk.getvalue(), png.getvalue()]
    folder = write_all(tmp_path, [file for other in others for file in (encode(pixels), other)])
    report = check_against_cpu(roccv, tmp_path, "rrc=16", folder, "--repeat", 11)
    assert report["decoded"] == {"cpu": 4, "gpu": 4}


@pytest.mark.parametrize(
    "options", [("--color", "gray"), ("--dtype", "f32"), ("--fast-decode",)], ids=" ".join
)
def test_converting_and_reducing_are_left_to_the_cpu(roccv, tmp_path, options):
    folder = write_all(tmp_path, [encode(picture(200, 160))])
    report = check_against_cpu(roccv, tmp_path, "resize=16", folder, *options)
    assert report["decoded"] == {"cpu": 1, "gpu": 0}


def test_the_cpu_can_decode_for_the_gpu(roccv, tmp_path):
    folder = write_all(tmp_path, [encode(picture(20, 20))])
    report = roccv("flip=h", folder, "--device", "gpu", "--decode", "cpu", "--report", "-").stdout
    assert json.loads(report)["decoded"] == {"cpu": 1, "gpu": 0}


def test_coefficients_beyond_any_picture(roccv, tmp_path):
    """Fine coefficients with the coarsest steps overflow libjpeg-turbo's SIMD."""
    file = bytearray(encode(picture(40, 40), "grey", 100))
    steps = file.index(b"\xff\xdb") + 5
    file[steps : steps + 64] = b"\xff" * 64
    report = check_against_cpu(roccv, tmp_path, "copy", write_all(tmp_path, [file]))
    assert report["decoded"] == {"cpu": 1, "gpu": 0}


def damaged(file, draw):
    scan = file.index(SCAN) + 14
    at, in_header = draw.randrange(scan, len(file) - 2), draw.randrange(20, scan)
    marker = bytes([0xFF, draw.choice([0, 0xFF, 0xD0, 0xD1, 0xD7, 0xD9, 0xDA, 0xC4, 0x01])])
    return [
        file[:at],
        file[:at] + END,
        file[:at] + END + b"trailer",
        file[:at] + marker + file[at:],
        file[:at] + file[at + draw.randrange(1, 40) :],
        file[:at] + bytes([file[at] ^ 1 << draw.randrange(8)]) + file[at + 1 :],
        file[:at] + draw.randbytes(300).replace(b"\xff", b"\xff\0") + END,
        file[:at] + draw.choice([b"\0", b"\xff", b"\xff\0"]) * 300 + END,
        file[:in_header] + bytes([draw.randrange(40)]) + file[in_header + 1 :],
        file + file,
    ]


@pytest.mark.parametrize("pipeline", ["copy", "rcrop=9"])
def test_damaged_files(roccv, tmp_path, pipeline):
    draw = random.Random(pipeline)
    cases = product(SAMPLINGS, [0, 1], [0, 2])
    sound = [encode(picture(50, 60), sampling, 80, *coding) for sampling, *coding in cases]
    folder = write_all(tmp_path, [file for whole in sound for file in damaged(whole, draw)])
    report = check_against_cpu(roccv, tmp_path, pipeline, folder, "--batch", 32)
    assert min(report["failed"], *report["decoded"].values()) > 0


def test_public_files(roccv, tmp_path, test_data):
    paths = [path for path in test_data.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg")]
    folder = write_all(tmp_path, [path.read_bytes() for path in sorted(paths)])
    assert check_against_cpu(roccv, tmp_path, "copy", folder)["decoded"]["gpu"] > 0


def test_bench_times_the_decoder_from_files(roccv, tmp_path):
    folder, results = write_all(tmp_path, [encode(picture(20, 20))]), tmp_path / "bench.json"
    options = "--from-files", "--decode", "gpu", "--batch", 2, "--steps", 6, "--json", results
    roccv("bench", "flip=h", folder, *options)
    (row,) = json.loads(results.read_text())["results"]
    assert (row["device"], row["decode"]) == ("gpu", "gpu")
    assert 0 < row["p50_ms"] <= row["p95_ms"]


def test_a_long_job_moves_to_the_gpu_with_the_same_results(roccv, tmp_path):
    """The scalar reference would take some ten seconds, and even the shim is far quicker."""
    folder = write_all(tmp_path, [encode(picture(48, 48))] * 60)
    job = "blur=63|rcrop=40", folder, "--manifest"
    slowly = "--cpu", "scalar", "--threads", 1, "--report", "-"
    report = json.loads(roccv(*job, tmp_path / "auto.jsonl", *slowly).stdout)
    roccv(*job, tmp_path / "cpu.jsonl", "--device", "cpu")
    assert report["device"] == "gpu"
    assert min(report["decoded"].values()) > 0
    assert read_manifest(tmp_path / "auto.jsonl") == read_manifest(tmp_path / "cpu.jsonl")
