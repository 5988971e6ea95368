"""The examples run, and the type stubs describe the package."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rocpycv

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"


@pytest.fixture
def python(tmp_path):
    environment = os.environ | {
        "PYTHONPATH": str(Path(rocpycv.__file__).parent.parent),
        "HF_HOME": str(tmp_path / "cache"),
        "HF_HUB_OFFLINE": "1",
    }

    def run(*arguments, status=0):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def classes(roccv, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    for name, tint in ("blue", "0.3:0.3:1"), ("red", "1:0.3:0.3"):
        source = "synth:photo,size=80x60,count=12"
        roccv(f"linear={tint}", source, "-o", folder / name, "--format", "jpg")
    return folder


def test_the_training_loop_learns(python, classes):
    losses = re.findall(r"loss (\S+)", python(EXAMPLES / "train.py", classes, 25))
    assert len(losses) == 25
    assert float(losses[-1]) < float(losses[0]) / 3


def test_the_dataset_gives_the_commands_pixels(python, classes, roccv, tmp_path):
    pytest.importorskip("datasets")
    roccv("@imagenet-val", classes, "-o", tmp_path / "batch.npy")
    mean = np.load(tmp_path / "batch.npy").mean(dtype="f8")
    expected = f"(24, 3, 224, 224), mean {mean:.4f}, labels {[0] * 12 + [1] * 12}\n"
    assert python(EXAMPLES / "hugging_face.py", classes) == expected


def test_a_type_checker_knows_each_stages_arguments(python):
    pytest.importorskip("mypy")
    program = """import rocpycv, rocpycv.transforms as T
names: list[str] = next(iter(rocpycv.Loader(T.Resize(9), "a", fast_decode=True))).names
rocpycv.resize(rocpycv.median(b"", 5), (4, 3), filter="cubic").data_ptr
rocpycv.median(b"")
rocpycv.gauss(b"", 3, sigmas=1)
rocpycv.Pipeline("flip", color="grey")
"""
    report = python("-m", "mypy", "--strict", "-c", program, status=1)
    assert set(re.findall(r"^(.*): error", report, re.M)) == {f"<string>:{n}" for n in (4, 5, 6)}
