"""Passing arrays through roccv, on each device that there is."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import torch

# torchvision's own contrast mean varies with its thread count.
torch.set_num_threads(1)


@pytest.fixture(scope="session", params=["cpu", "gpu"])
def device(request, roccv):
    if request.param == "gpu" and "gpu:0" not in roccv("devices").stdout:
        pytest.skip("there is no GPU")
    return request.param


@pytest.fixture
def process(roccv, device):
    """Runs a pipeline over arrays, and returns each result with its line of the manifest."""

    def run(pipeline, images, *options):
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
            )
            lines = [json.loads(line) for line in manifest.read_text().splitlines()[1:]]
            return [(np.load(folder / line["output"]), line) for line in lines]
        finally:
            shutil.rmtree(folder)

    return run
