"""Runs the built command for the tests, on each device that there is."""

import importlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

PROGRAM = os.environ.get("ROCCV", str(Path(__file__).parent.parent / "build" / "roccv"))
DIFFERS = "other bytes than the CPU"
LIBRARY_PATH = os.environ.get("LD_LIBRARY_PATH", "")


def pytest_collection_finish():
    """Importing OpenCV adds its libraries to the path, and roccv must run with its own."""
    os.environ["LD_LIBRARY_PATH"] = LIBRARY_PATH


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Verdicts on an untried GPU are neither taken from the user's cache nor left there."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


def run_roccv(*arguments, status=0, **options):
    """Runs roccv and checks its exit status, unless that is None. Its output comes back as text."""
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="surrogateescape",
        check=False,
        **options,
    )
    assert status in (None, done.returncode), f"status {done.returncode}\n{done.stderr}"
    # --device auto would mend a wrong kernel's results, and so pass a test that ought to fail.
    assert (
        "ROCCV_SHIM_WRONG" in options.get("env", {})
        or done.returncode != 0
        or DIFFERS not in done.stderr
    )
    return done


@pytest.fixture(scope="session")
def roccv():
    return run_roccv


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def test_data():
    """The folder of public test files, which are other people's and so not in the repository."""
    if "ROCCV_TEST_DATA" not in os.environ:
        pytest.skip("ROCCV_TEST_DATA is not set")
    return Path(os.environ["ROCCV_TEST_DATA"])


def need_gpu():
    """A module that is asked for must work: only a machine without any may skip."""
    if "ROCCV_GPU_MODULE" not in os.environ and "gpu:0" not in run_roccv("devices").stdout:
        pytest.skip("there is no GPU")


@pytest.fixture(scope="session", params=["cpu", "gpu"])
def device(request):
    if request.param == "gpu":
        need_gpu()
    return request.param


@pytest.fixture(params=["cpu", "cuda"])
def torch_device(request):
    if request.param == "cuda" and not importlib.import_module("torch").cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return request.param


@pytest.fixture
def process(roccv, device):
    """Runs a pipeline over arrays, and returns each result with its line of the manifest; or with
    `measures`, its line of those."""

    def run(pipeline, images, *options, measures=False):
        folder = Path(tempfile.mkdtemp())
        try:
            names = [folder / f"{i:05}.npy" for i in range(len(images))]
            for name, image in zip(names, images, strict=True):
                np.save(name, image)
            manifest = folder / "manifest.jsonl"
            roccv(
                pipeline,
                *names,
                "-o",
                folder / "out",
                "--manifest",
                manifest,
                "--device",
                device,
                *options,
                *[f"--measures={folder}/measures.jsonl"] * measures,
            )
            lines = [json.loads(line) for line in manifest.read_text().splitlines()[1:]]
            results = [np.load(folder / line["output"]) for line in lines]
            if measures:
                lines = map(json.loads, (folder / "measures.jsonl").read_text().splitlines())
            return list(zip(results, lines, strict=True))
        finally:
            shutil.rmtree(folder)

    return run


@pytest.fixture(scope="session")
def replays(roccv):
    """Makes many draws for one image, and returns their replays."""

    def draw(pipeline, size="8x8", *options, count=4000):
        image = f"synth:checker,size={size}"
        done = roccv(pipeline, image, "--repeat", count, "--manifest", "-", *options)
        return [json.loads(line)["replay"] for line in done.stdout.splitlines()[1:]]

    return draw
