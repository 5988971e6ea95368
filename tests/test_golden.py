"""Every stage and preset gives the bytes that it gave when they were recorded."""

import json
import os

import pytest
from golden_data import PRESETS, digest, examples, manifest_of, recorded_digests

ADVICE = "run python tests/golden_data.py"


@pytest.fixture(params=["scalar", "portable", "avx2", "avx512", "gpu"])
def backend(request, roccv):
    level = request.param
    options = ["--device=gpu"] if level == "gpu" else ["--device=cpu", f"--cpu={level}"]
    probe = roccv("copy", "synth:noise,size=1x1", "--report=-", *options, status=None)
    asked_for = level == "gpu" and "ROCCV_GPU_MODULE" in os.environ
    if level not in probe.stderr.partition(" on ")[2] and not asked_for:
        pytest.skip(f"this machine has no {level}")
    return options


def test_every_example_has_a_record():
    assert not set(examples()) - set(recorded_digests()), ADVICE


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_has_a_record_of_its_present_stages(roccv, preset):
    assert manifest_of(preset).exists(), ADVICE
    header = json.loads(manifest_of(preset).read_text().splitlines()[0])
    assert header["pipeline"] == roccv("explain", f"@{preset}").stdout.splitlines()[0]


def test_stages(backend):
    recorded = recorded_digests()
    assert {example: digest(example, *backend) for example in recorded} == recorded


def test_presets(roccv, backend):
    for preset in PRESETS:
        roccv("verify", manifest_of(preset), *backend)
