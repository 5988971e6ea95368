"""Stages that draw: their pixels given the draws, and the draws' distributions."""

import json
import re
from collections import Counter

import numpy as np
import pytest
import references as ref
import torch
from drawing import DRAWS, assert_same_distribution
from pictures import picture
from PIL import Image
from torchvision.transforms import v2

MAIN_JOB = "resize=256|rrc=224|bc=0.2,0.2|gauss=3|normalize"
ONE_LEVEL_NORMALIZED = 0.0176


@pytest.mark.parametrize(
    ("pipeline", "tolerance"),
    [
        (MAIN_JOB, ONE_LEVEL_NORMALIZED),
        ("@imagenet-train", ONE_LEVEL_NORMALIZED),
        ("@imagenet-val", 1e-5),
        ("rrc=224", 0),
        ("rcrop=100x400", 0),
        ("bc=0.8,hue=0.2", 0),
        ("bc=saturation=0.8", 1),
        ("erase", 0),
    ],
)
def test_pixels_are_torchvisions_given_the_draws(process, pipeline, tolerance):
    images = [picture(500, 375), picture(333, 500), picture(75, 56)]
    results = process(pipeline, images, "--repeat", 4, "--seed", 7)
    assert len(results) == 12
    for i, (result, line) in enumerate(results):
        expected = ref.replayed(line["replay"])(images[i // 4])
        np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance)


def test_simclr_is_torchvisions_given_the_draws(process):
    """Each stage is within a level, but a later factor of up to 1.8 can magnify that."""
    image = picture(500, 375)
    results = process("@simclr", [image], "--repeat", 12, "--seed", 7)
    assert all(any(stage in line["replay"] for _, line in results) for stage in ("gray", "gauss"))
    for result, line in results:
        levels = np.abs(result - ref.replayed(line["replay"])(image)) / ONE_LEVEL_NORMALIZED
        assert np.mean(levels > 1) < 0.005
        assert levels.max() < 6


def test_the_main_job_on_photo_files(roccv, device, test_data, tmp_path):
    photos = test_data / "photos"
    roccv(
        MAIN_JOB,
        photos,
        "-o",
        tmp_path / "x.npy",
        "--manifest",
        tmp_path / "m.jsonl",
        "--no-orient",
        "--device",
        device,
    )
    lines = [json.loads(line) for line in (tmp_path / "m.jsonl").read_text().splitlines()[1:]]
    assert len(lines) == 4
    for result, line in zip(np.load(tmp_path / "x.npy"), lines, strict=True):
        photo = np.array(Image.open(photos / line["input"]).convert("RGB"))
        np.testing.assert_allclose(
            result, ref.replayed(line["replay"])(photo), rtol=0, atol=ONE_LEVEL_NORMALIZED
        )


def crops_of(replays):
    return np.array(
        [re.search(r"crop=(\d+)x(\d+),x=(\d+),y=(\d+)", text).groups() for text in replays], int
    )


@pytest.mark.parametrize(
    ("width", "height"), [(341, 256), (400, 30)], ids=["photo", "mostly the fallback"]
)
def test_rrc_draws_as_torchvision_does(replays, width, height):
    torch.manual_seed(0)
    transform, image = v2.RandomResizedCrop(4), torch.empty(3, height, width)
    drawn = [transform.make_params([image]) for _ in range(DRAWS)]
    theirs = np.array([[crop[key] for key in ("width", "height", "left", "top")] for crop in drawn])
    ours = crops_of(replays("rrc=4", f"{width}x{height}"))
    for column in range(4):
        assert_same_distribution(ours[:, column], theirs[:, column])
    assert_same_distribution(ours[:, 0] / ours[:, 1], theirs[:, 0] / theirs[:, 1])


def test_rcrop_draws_as_torchvision_does(replays):
    torch.manual_seed(0)
    transform, image = v2.RandomCrop((12, 5), pad_if_needed=True), torch.empty(3, 8, 8)
    theirs = [transform.make_params([image]) for _ in range(DRAWS)]
    drawn = replays("rcrop=5x12")
    assert {text.partition("|")[0] for text in drawn} == {"pad={}:{}".format(*theirs[0]["padding"])}
    assert_same_distribution(crops_of(drawn)[:, 2], [crop["left"] for crop in theirs])
    assert_same_distribution(crops_of(drawn)[:, 3], [crop["top"] for crop in theirs])


def test_bc_draws_as_torchvision_does(replays):
    torch.manual_seed(0)
    transform = v2.ColorJitter(0.2, 1.5, 0.8, 0.1)
    theirs = [transform.make_params([]) for _ in range(DRAWS)]
    ours = [
        dict(item.split("=") for item in text.split("|")) for text in replays("bc=0.2,1.5,0.8,0.1")
    ]
    for name in ("brightness", "contrast", "saturation", "hue"):
        assert_same_distribution(
            [float(draw[name]) for draw in ours], [draw[f"{name}_factor"] for draw in theirs]
        )

    orders = Counter(tuple(draw) for draw in ours)
    assert len(orders) == 24
    assert all(abs(count - DRAWS / 24) < 4 * np.sqrt(DRAWS / 24) for count in orders.values())


@pytest.mark.parametrize(("width", "height"), [(120, 90), (200, 9)], ids=["photo", "often none"])
def test_erase_draws_as_torchvision_does(replays, width, height):
    torch.manual_seed(0)
    transform, image = v2.RandomErasing(), torch.empty(3, height, width)
    drawn = [transform.make_params([image]) for _ in range(DRAWS)]
    theirs = np.array([[box[key] for key in "jiwh"] for box in drawn])
    theirs[[box["v"] is None for box in drawn]] = 0
    texts = [text.replace("copy", "0:0:0:0") for text in replays("erase", f"{width}x{height}")]
    ours = np.array([re.findall(r"\d+", text) for text in texts], int)
    for column in range(4):
        assert_same_distribution(ours[:, column], theirs[:, column])


def test_noise_is_normal_and_independent(process):
    flat = np.full((500, 600, 3), 0.25, "f4")
    results = process("noise=2", [flat], "--repeat", 2)
    first, second = ((result.astype("f8") - 0.25) / 2 for result, _ in results)
    chance = 4.5 / np.sqrt(first.size)
    assert_same_distribution(first.ravel(), np.random.default_rng(0).normal(size=first.size))
    assert abs(first.mean()) < chance
    assert abs(first.std() - 1) < chance
    assert np.mean(np.abs(first) > 3) == pytest.approx(0.0027, rel=0.1)
    neighbours = [np.roll(first, 1, axis) for axis in range(3)] + [np.roll(first, 2, 1), second]
    for other in neighbours:
        assert abs(np.mean(first * other)) < chance
        assert abs(np.mean((first**2 - 1) * (other**2 - 1))) < 2 * chance


def test_noise_replays_and_rounds_and_saturates_on_u8(process):
    image = picture(97, 61)
    [(result, line)] = process("noise=5..40", [image])
    [(floats, _)] = process(line["replay"], [image.astype("f4")])
    assert floats.min() < 0
    assert np.array_equal(result, ref.like(image, floats))
