"""The GPU's JPEG decoder gives libjpeg-turbo's bytes, or leaves the file to the CPU."""

import io
import json
import random
import shutil
import subprocess
from itertools import product

import numpy as np
import pytest
from conftest import need_gpu
from image_files import assert_same, noise, pillow_pixels, read_manifest, save
from jpeg_files import SAMPLINGS, SCAN, damaged, encode, picture, write_all
from PIL import Image


@pytest.fixture(scope="module", autouse=True)
def gpu():
    need_gpu()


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


either_coding = pytest.mark.parametrize("progressive", [0, 1], ids=["baseline", "progressive"])


@either_coding
def test_every_quality(roccv, tmp_path, progressive):
    pixels = picture(45, 37)
    files = [encode(pixels, SAMPLINGS[q % 5], q, q % 2, 0, progressive) for q in range(1, 101)]
    assert check_against_pillow(roccv, write_all(tmp_path, files)) == {"cpu": 0, "gpu": 100}


@either_coding
def test_small_sizes(roccv, tmp_path, progressive):
    sizes = [(w, h) for w in (1, 2, 3, 4, 5, 8, 9, 16, 17) for h in (1, 2, 3, 17)]
    files = [
        encode(picture(*size), sampling, progressive=progressive)
        for size, sampling in product(sizes, SAMPLINGS)
    ]
    assert check_against_pillow(roccv, write_all(tmp_path, files))["cpu"] == 0


def test_long_scans_and_restarts(roccv, tmp_path):
    """Each is several spans long, and wider than a painted tile."""
    pixels = picture(301, 259)
    cases = product(SAMPLINGS, [(0, 0), (1, 0), (0, 1), (1, 7)])
    files = [encode(pixels, sampling, 98, *coding) for sampling, coding in cases]
    assert min(map(len, files)) > 32768
    assert check_against_pillow(roccv, write_all(tmp_path, files))["cpu"] == 0


def test_long_progressions_and_restarts(roccv, tmp_path):
    """The flat parts make runs of empty blocks that are longer than a tile."""
    cases = product(SAMPLINGS, [(98, 0), (50, 1), (90, 37)])
    files = [encode(picture(203, 110), s, q, restart=n, progressive=1) for s, (q, n) in cases]
    assert check_against_pillow(roccv, write_all(tmp_path, files))["cpu"] == 0


def bands(component, *spans):
    return "".join(f"{component}: {span};" for span in spans)


WHOLE_CHROMA = bands(1, "1 63 0 0") + bands(2, "1 63 0 0")
SCRIPTS = {
    "bands alone": ("0 1 2: 0 0 0 0;" + bands(0, "9 63 0 0", "1 1 0 0", "2 8 0 0"), "gpu"),
    "each DC apart": (
        bands(2, "0 0 0 2", "0 0 2 1")
        + "0 1: 0 0 0 1; 0 2: 0 0 1 0; 1: 0 0 1 0;"
        + bands(0, "1 63 0 0"),
        "gpu",
    ),
    "luma's DC alone": ("0: 0 0 0 0; 1 2: 0 0 0 0;" + bands(0, "1 63 0 0"), "gpu"),
    "eight scans of luma": (
        "0 1 2: 0 0 0 0;"
        + bands(0, "1 9 0 4", "10 63 0 3", "1 9 4 3", "1 63 3 2", "1 30 2 1", "31 63 2 1")
        + bands(0, "63 63 1 0", "1 62 1 0"),
        "gpu",
    ),
    "nine": (
        "0 1 2: 0 0 0 0;" + bands(0, "1 63 0 8", *(f"1 63 {n + 1} {n}" for n in range(7, -1, -1))),
        "cpu",
    ),
    "unfinished": ("0 1 2: 0 0 0 0;" + bands(0, "1 63 0 1"), "cpu"),
}


@pytest.mark.skipif(not shutil.which("jpegtran"), reason="jpegtran is not installed")
@pytest.mark.parametrize("name", SCRIPTS)
def test_other_progressions(roccv, tmp_path, name):
    script, decoder = SCRIPTS[name]
    (tmp_path / "script").write_text(script + WHOLE_CHROMA)
    files = [
        subprocess.run(
            ["jpegtran", "-scans", tmp_path / "script", "-restart", restart],
            input=encode(picture(71, 55), sampling, 97),
            capture_output=True,
            check=True,
        ).stdout
        for sampling, restart in product(SAMPLINGS[1:], ["0", "5B"])
    ]
    report = check_against_cpu(roccv, tmp_path, "copy", write_all(tmp_path, files))
    assert (report["decoded"][decoder], report["failed"]) == (8, 0)


def test_few_or_long_progressive_files_stay_on_the_cpu(roccv, tmp_path):
    short, long = (encode(noise(n, n, 3), "444", 100, progressive=1) for n in (16, 560))
    folder = write_all(tmp_path, [short] * 15 + [long])
    for threads, on_gpu in (2, 15), (3, 0):
        options = "--device", "gpu", "--threads", threads, "--report", "-"
        assert json.loads(roccv("crop=8x8", folder, *options).stdout)["decoded"]["gpu"] == on_gpu


def test_rare_progressive_files_stay_on_the_cpu(roccv, tmp_path):
    plain, progressive = (encode(picture(8, 8), progressive=flag) for flag in (0, 1))
    folder = write_all(tmp_path, [plain] * 999 + [progressive])
    report = roccv("copy", folder, "--device=gpu", "--threads=1", "--report=-").stdout
    assert json.loads(report)["decoded"] == {"cpu": 1, "gpu": 999}


def test_progressive_files_get_more_queues(roccv, tmp_path):
    folder = write_all(tmp_path, [encode(picture(8 + i, 9), progressive=1) for i in range(40)])
    job = "copy", folder, "--manifest=-", "--batch=2"
    on_gpu = roccv(*job, "--decode=gpu", "--trace", tmp_path / "trace.json")
    assert on_gpu.stdout == roccv(*job, "--device=cpu").stdout
    assert "GPU queue 6" in (tmp_path / "trace.json").read_text()


def test_frames_of_video_have_no_tables(roccv, tmp_path):
    file = encode(picture(40, 30))
    bare = file[: file.index(b"\xff\xc4")] + file[file.index(SCAN) :]
    assert check_against_pillow(roccv, write_all(tmp_path, [bare])) == {"cpu": 0, "gpu": 1}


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
@either_coding
def test_regions(roccv, tmp_path, pipeline, progressive):
    cases = product([(67, 51), (33, 34)], SAMPLINGS, [0, 3])
    files = [encode(picture(*size), kind, 90, 0, every, progressive) for size, kind, every in cases]
    report = check_against_cpu(roccv, tmp_path, pipeline, write_all(tmp_path, files * 4))
    assert report["decoded"] == {"cpu": 0, "gpu": 80}


def test_other_files_share_the_batch(roccv, tmp_path):
    pixels, cmyk, png = picture(64, 48), io.BytesIO(), io.BytesIO()
    Image.fromarray(pixels).convert("CMYK").save(cmyk, "JPEG")
    Image.fromarray(pixels).save(png, "PNG")
    others = [encode(pixels, progressive=1), encode(pixels, "411"), cmyk.getvalue(), png.getvalue()]
    folder = write_all(tmp_path, [file for other in others for file in (encode(pixels), other)])
    report = check_against_cpu(roccv, tmp_path, "rrc=16", folder, "--repeat", 11)
    assert report["decoded"] == {"cpu": 3, "gpu": 5}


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


@pytest.mark.parametrize("pipeline", ["copy", "rcrop=9"])
@either_coding
def test_damaged_files(roccv, tmp_path, pipeline, progressive):
    draw = random.Random(pipeline)
    cases = product(SAMPLINGS, [0, 1], [0, 2])
    sound = [
        encode(picture(50, 60), sampling, 80, *coding, progressive) for sampling, *coding in cases
    ]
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
