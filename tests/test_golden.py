"""Every stage and preset gives the bytes that it gave when they were recorded."""

import json

import pytest
from conftest import need_gpu
from golden_data import PRESETS, digest, examples, manifest_of, recorded_digests

ADVICE = "run python tests/golden_data.py"


@pytest.fixture(params=["scalar", "portable", "avx2", "avx512", "gpu"])
def backend(request, roccv):
    level = request.param
    if level == "gpu":
        need_gpu()
        return ["--device=gpu"]
    options = ["--device=cpu", f"--cpu={level}"]
    probe = roccv("bench", "copy", "--size=1", "--steps=1", "--json=-", *options)
    ran = json.loads(probe.stdout)["results"][0]["cpu_level"]
    if ran != level and level.startswith("avx"):
        pytest.skip(f"this machine has no {level}")
    assert ran == level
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
