"""An untried GPU is checked against the CPU, and what it gets wrong never reaches a user."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import DIFFERS
from image_files import noise, read_manifest
from PIL import Image
from shim_gpu import SHIM, SLOW_STAGES, SLOW_START, UNTRIED, shim

PHOTOS = "synth:photo,size=40x30,count=5"
GREY = "synth:photo,size=40x30,count=5,channels=1"
BLUR = "median=11", PHOTOS, "--device=gpu"
BLUR_KERNEL = "median_of_bytes"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def jpegs(tmp_path):
    folder = tmp_path / "jpegs"
    folder.mkdir()
    for number in range(4):
        Image.fromarray(noise(30, 40 + number, 3)).save(folder / f"{number}.jpg")
    return folder


def files_under(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


def is_refused(roccv, job, env):
    done = roccv(*job, "--report", "-", env=env, status=None)
    assert done.returncode == (3 if DIFFERS in done.stderr else 0), done.stderr
    return done.returncode == 3


@pytest.mark.parametrize(
    ("kernel", "pipeline", "inputs", "stage"),
    [
        ("jpeg_from_planes<1>", "jpeg=50", GREY, "jpeg"),
        ("transpose", "median=11|rotate=90,expand=1|pad=2", PHOTOS, "rotate"),
        ("fill_table", "normalize", PHOTOS, "normalize"),
        ("tone_curve", "equalize", "synth:noise,size=40x30", "equalize"),
    ],
)
def test_a_wrong_kernel_writes_nothing(roccv, kernel, pipeline, inputs, stage):
    job, env = (pipeline, inputs), shim(UNTRIED, wrong=kernel)
    done = roccv(*job, "-o", "out", "--format=npy", "--device=gpu", env=env, status=3)
    assert f"({UNTRIED}) gives {DIFFERS} for {stage}," in done.stderr
    assert [path for path in files_under(".") if not path.name.startswith(".")] == []

    # The fault is real: a GPU that is taken on trust lets it through.
    roccv(*job, "--manifest=cpu.jsonl", "--device=cpu")
    roccv(*job, "--manifest=gpu.jsonl", "--device=gpu", env=shim(wrong=kernel))
    assert read_manifest(Path("gpu.jsonl")) != read_manifest(Path("cpu.jsonl"))


def test_a_fault_that_a_later_stage_hides_is_still_found(roccv):
    env = shim(UNTRIED, wrong=BLUR_KERNEL)
    assert is_refused(roccv, ["median=11|posterize=1", PHOTOS, "--device=gpu"], env)


def test_each_variant_of_a_kernel_has_its_own_verdict(roccv):
    env = shim(UNTRIED, wrong="jpeg_from_planes<1>")
    colour, grey = (["jpeg=50", inputs, "--device=gpu"] for inputs in (PHOTOS, GREY))
    assert [is_refused(roccv, job, env) for job in (colour, grey, colour)] == [False, True, False]


def test_a_kernel_that_is_first_met_late_is_checked(roccv):
    job = "jpeg=50", PHOTOS, GREY, "--batch=2", "--format=npy"
    roccv(*job, "-o", "cpu", "--device=cpu")
    env = shim(UNTRIED, wrong="jpeg_from_planes<1>")
    roccv(*job, "-o", "gpu", "--device=gpu", env=env, status=3)
    for path in Path("gpu").glob("*.npy"):
        assert np.array_equal(np.load(path), np.load(Path("cpu", path.name)))
        assert np.load(path).shape == (30, 40, 3)


def test_a_wrong_decoder_writes_nothing(roccv, jpegs):
    env = shim(UNTRIED, wrong="paint")
    done = roccv("resize=8x8", jpegs, "-o", "x.npy", "--device=gpu", env=env, status=3)
    assert f"{DIFFERS} for JPEG decoding" in done.stderr
    assert os.listdir() == []
    assert not is_refused(roccv, ["resize=8x8", jpegs, "--device=gpu", "--decode=cpu"], env)


def test_a_wrong_progressive_decoder_is_found_after_a_right_baseline_one(roccv, jpegs):
    job = ["resize=8x8", jpegs, "--decode=gpu"]
    assert not is_refused(roccv, job, shim(UNTRIED))
    assert not is_refused(roccv, job, shim(UNTRIED, wrong="paint")), "its verdict is remembered"
    Image.fromarray(noise(30, 40, 3)).save(jpegs / "4.jpg", progressive=True)
    assert is_refused(roccv, job, shim(UNTRIED, wrong="paint"))


def test_a_wrong_encoder_writes_nothing(roccv, jpegs):
    env, job = shim(UNTRIED, wrong="quantize"), ("resize=8x8", jpegs, "-o", "out", "--device=gpu")
    assert f"{DIFFERS} for JPEG encoding" in roccv(*job, env=env, status=3).stderr
    assert not list(Path().rglob("*.jpg"))
    roccv(*job, "--format=png", env=env)


def test_auto_has_the_cpu_encode_for_a_wrong_encoder(roccv):
    job = SLOW_STAGES, *SLOW_START, "--format=jpg"
    roccv(*job, "-o", "cpu.tar", "--device=cpu")
    done = roccv(*job, "-o", "auto.tar", env=shim(UNTRIED, wrong="quantize"))
    assert f"{DIFFERS} for JPEG encoding" in done.stderr
    assert Path("auto.tar").read_bytes() == Path("cpu.tar").read_bytes()


def test_a_file_that_the_gpu_refuses_gives_no_verdict(roccv, jpegs, cache):
    (jpegs / "0.jpg").write_bytes((jpegs / "0.jpg").read_bytes()[:-400] + b"\xff\xd9")
    roccv(BLUR[0], jpegs / "0.jpg", "--report=-", "--device=gpu", env=shim(UNTRIED), status=1)
    assert files_under(cache) == []


@pytest.mark.parametrize("kernel", ["resample<unsigned char, unsigned char, 3>", "paint"])
def test_auto_says_so_and_goes_on_with_the_cpu(roccv, jpegs, kernel):
    job = SLOW_STAGES, *SLOW_START, jpegs / "0.jpg"
    roccv(*job, "-o", "cpu.npy", "--device=cpu")
    for _ in "found", "remembered":
        done = roccv(*job, "-o", "auto.npy", "--report=-", env=shim(UNTRIED, wrong=kernel))
        assert DIFFERS in done.stderr
        assert "moved to the CPU" in done.stderr
        assert json.loads(done.stdout)["device"] == "cpu"
        assert Path("auto.npy").read_bytes() == Path("cpu.npy").read_bytes()


@pytest.mark.parametrize("command", ["verify", "bench", "bench from files", "stats"])
def test_other_commands_are_checked(roccv, jpegs, command):
    roccv(BLUR[0], jpegs, "--manifest=m.jsonl", "--device=cpu")
    arguments = {
        "verify": ["verify", "m.jsonl"],
        "bench": ["bench", BLUR[0], "--size=16x16", "--batch=2", "--steps=1"],
        "bench from files": ["bench", BLUR[0], jpegs, "--from-files", "--batch=2", "--steps=1"],
        "stats": ["stats", jpegs],
    }[command]
    kernel = "paint" if command in ("stats", "bench from files") else BLUR_KERNEL
    done = roccv(*arguments, "--device=gpu", env=shim(UNTRIED, wrong=kernel), status=3)
    assert DIFFERS in done.stderr


def test_bench_on_auto_times_the_cpu_instead(roccv, jpegs):
    options = "--batch=2", "--steps=1", "--device=auto", "--json=-"
    done = roccv("bench", BLUR[0], jpegs, *options, env=shim(UNTRIED, wrong=BLUR_KERNEL))
    assert DIFFERS in done.stderr
    assert [row["device"] for row in json.loads(done.stdout)["results"]] == ["cpu"]


def test_a_tried_gpu_is_not_checked(roccv, cache):
    assert not is_refused(roccv, BLUR, shim("sm_90", wrong=BLUR_KERNEL))
    assert not cache.exists()
    assert is_refused(
        roccv, BLUR, shim("sm_90", wrong=BLUR_KERNEL, ROCCV_SHIM_TARGETS="compute_75")
    )


@pytest.mark.parametrize("kernel", [BLUR_KERNEL, "paint"])
def test_both_verdicts_are_remembered(roccv, jpegs, cache, kernel):
    """The shim changes its ways between runs, which shows that it was not checked again."""
    job, right, wrong = [BLUR[0], jpegs, "--device=gpu"], shim(UNTRIED), shim(UNTRIED, wrong=kernel)
    assert [is_refused(roccv, job, env) for env in (right, wrong)] == [False, False]
    shutil.rmtree(cache)
    assert [is_refused(roccv, job, env) for env in (wrong, right)] == [True, True]


@pytest.mark.parametrize("change", ["build", "device", "driver"])
def test_a_verdict_is_for_one_build_device_and_driver(roccv, tmp_path, change):
    gpus = f"{UNTRIED},{UNTRIED}"
    assert not is_refused(roccv, BLUR, shim(gpus))
    env = shim(gpus, wrong=BLUR_KERNEL, ROCCV_SHIM_DRIVER=2 if change == "driver" else None)
    if change == "build":
        env["ROCCV_GPU_MODULE"] = str(tmp_path / SHIM.name)
        (tmp_path / SHIM.name).write_bytes(SHIM.read_bytes() + b"\0")
    assert is_refused(roccv, [*BLUR[:2], f"--device=gpu:{int(change == 'device')}"], env)


@pytest.mark.parametrize("home", [None, "", "missing", "a file"])
def test_with_no_place_for_verdicts_every_run_checks(roccv, tmp_path, home):
    (tmp_path / "a file").touch()
    variables = {"XDG_CACHE_HOME": None, "HOME": home and tmp_path / home}
    assert not is_refused(roccv, BLUR, shim(UNTRIED, **variables))
    assert is_refused(roccv, BLUR, shim(UNTRIED, wrong=BLUR_KERNEL, **variables))
    assert sorted(os.listdir(tmp_path)) == ["a file", "work"]
    assert os.listdir() == []


def test_verdicts_are_kept_in_the_homes_cache_by_default(roccv, tmp_path):
    assert not is_refused(roccv, BLUR, shim(UNTRIED, XDG_CACHE_HOME=None, HOME=tmp_path))
    assert files_under(tmp_path / ".cache/roccv/gpus")


def test_damage_to_the_cache_clears_no_kernel(roccv, cache):
    env = shim(UNTRIED, wrong=BLUR_KERNEL)
    assert is_refused(roccv, BLUR, env)
    (verdict,) = files_under(cache)
    verdict.write_bytes(b"right\n\xff")
    assert is_refused(roccv, BLUR, env)
    shutil.rmtree(verdict.parent)
    verdict.parent.write_bytes(b"\xff")
    assert is_refused(roccv, BLUR, env)
    assert not is_refused(roccv, BLUR, shim(UNTRIED))


def test_runs_at_once_share_the_cache(roccv, cache):
    jobs = [[stage, PHOTOS, "--device=gpu"] for stage in ("median=11", "flip", "pad=1")] * 2
    env = shim(UNTRIED, wrong=BLUR_KERNEL)
    with ThreadPoolExecutor(len(jobs)) as pool:
        refused = list(pool.map(lambda job: is_refused(roccv, job, env), jobs))
    assert refused == [True, False, False] * 2
    assert sorted(path.suffix for path in files_under(cache)) == [".right", ".right", ".wrong"]


def test_no_stage_is_wrongly_blamed(roccv, tmp_path):
    """Each step is compared, and not only results; NaNs and infinities are among the floats."""
    floats = noise(22, 26, 3).astype(np.float32) / 255
    floats[::5, ::3] = [np.nan, -np.inf, -0.0]
    np.save("f32.npy", floats)
    np.save("u8.npy", noise(22, 26, 3))
    stages = json.loads(roccv("ops", "--json").stdout)
    examples = [example for stage in stages for example in stage["examples"]]
    checked = 0
    for example in examples:
        job = example, "u8.npy", "f32.npy", "--report=-", "--device=gpu"
        done = roccv(*job, env=shim(UNTRIED), status=None)
        assert done.returncode in (0, 1, 2), done.stderr
        checked += done.returncode < 2
    assert checked > 0.9 * len(examples)
