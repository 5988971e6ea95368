"""Where a mosaic's partners come from, and that no way of running a job changes them."""

import json
import os
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

COUNT = 20
MOSAIC = "mosaic=16,window=6"


@pytest.fixture(autouse=True)
def inputs(in_tmp_path):
    random = np.random.default_rng(0)
    Path("in").mkdir()
    for i in range(COUNT):
        pixels = random.integers(0, 256, (20 + i, 45 - i, 3), "u1")
        Image.fromarray(pixels[..., 0] if i == 4 else pixels).save(
            f"in/{i:02}.{'jpg' if i % 3 else 'png'}"
        )


@pytest.fixture
def results(roccv):
    def run(pipeline, *options, status=0):
        done = roccv(pipeline, *options, "--manifest=-", status=status)
        lines = map(json.loads, done.stdout.splitlines()[1:])
        return {(line["input"], line["copy"]): line for line in lines}

    return run


def test_partners_are_drawn_evenly_from_the_window(results):
    drawn = {}
    for (name, _), line in results(MOSAIC, "in", "--repeat=100").items():
        drawn.setdefault(int(name[:2]), []).extend(int(partner[:2]) for partner in line["partners"])
    for own, partners in drawn.items():
        numbers, counts = np.unique(partners, return_counts=True)
        assert set(numbers) == set(range(max(own - 6, 0), max(own, 6) + 1)) - {own}
        assert counts.min() > 25


def test_shards_threads_and_devices_give_a_single_runs_bytes(results, device):
    whole = results("@yolo", "in", "--device=cpu", "--threads=1") if device == "cpu" else {}
    pipeline = "@yolo" if whole else f"{MOSAIC}|rotate=-9..9"
    whole = whole or results(pipeline, "in", "--device=cpu")
    shards = {}
    for shard in range(3):
        shards |= results(
            pipeline, "in", f"--shard={shard}/3", "--threads=3", "--batch=4", "--device", device
        )
    assert shards == whole


def test_resuming_notices_a_changed_partner(roccv, results):
    whole = results(MOSAIC, "in", "-o", "out")
    os.remove("out/07.jpg")
    assert results(MOSAIC, "in", "-o", "out", "--resume") == whole
    Image.new("RGB", (9, 9)).save("in/03.png")
    resumed = results(MOSAIC, "in", "-o", "out", "--resume")
    assert resumed == results(MOSAIC, "in", "-o", "out")
    assert resumed["05.jpg", 0] != whole["05.jpg", 0] or resumed["06.png", 0] != whole["06.png", 0]
    roccv(MOSAIC, "in", "-o", "out", "--manifest=m.jsonl")
    roccv("verify", "m.jsonl", "--outputs")


def test_a_replay_needs_only_its_own_input(results):
    for (name, _), line in list(results(MOSAIC, "in").items())[::4]:
        assert results(line["replay"], f"in/{name}", "--seed=5")[name, 0]["hash"] == line["hash"]


def test_members_of_tars_are_partners_across_shards_and_replay_by_name(roccv, results):
    for part in range(2):
        with tarfile.open(f"{part}.tar", "w") as tar:
            for name in sorted(os.listdir("in"))[part::2]:
                tar.add(f"in/{name}", name)
    whole = results(MOSAIC, "0.tar", "1.tar")
    assert whole == results(MOSAIC, "0.tar", "1.tar", "--shard=0/2") | results(
        MOSAIC, "0.tar", "1.tar", "--shard=1/2"
    )
    key, line = list(whole.items())[11]
    assert results(line["replay"], "0.tar", "1.tar")[key]["hash"] == line["hash"]
    assert "no input of this job" in roccv(line["replay"], "in", "--manifest=-", status=2).stderr
    with open("0.tar", "rb") as stream:
        assert "mosaic" in roccv(MOSAIC, "-", "--manifest=-", stdin=stream, status=2).stderr


def test_an_input_that_cannot_be_opened_is_nobodys_partner(results):
    Path("in/02.jpg").write_text("no picture")
    made = results(MOSAIC, "in", "--repeat=4", status=1)
    assert {name for (name, _), line in made.items() if "error" in line} == {"02.jpg"}


def test_damage_that_only_decoding_finds_is_blamed_on_the_partner(results, device):
    Path("in/02.jpg").write_bytes(Path("in/02.jpg").read_bytes()[:-200])
    made = results(MOSAIC, "in", "--device", device, status=1)
    errors = {
        name: line["error"]
        for (name, _), line in made.items()
        if "error" in line and name != "02.jpg"
    }
    assert errors
    assert all(error.startswith("its partner 02.jpg: ") for error in errors.values())
    assert not any("02.jpg" in line.get("partners", []) for line in made.values())


def test_masks_and_turned_partners_follow(roccv, device):
    for folder in "flat", "masks":
        Path(folder).mkdir()
    for i in range(6):
        classes = np.kron(np.arange(6).reshape(2, 3) + 10 * i, np.ones((8, 8))).astype("u1")
        exif = Image.Exif()
        exif[0x0112] = [1, 6, 3][i % 3]
        Image.fromarray(classes).save(f"flat/{i}.png", exif=exif)
        Image.fromarray(classes).save(f"masks/{i}.png")
    masks = "--masks=masks", "--masks-out=moved", "--mask-fill=114", "--mask-orientation=stored"
    roccv(
        "mosaic=24|flip=v|ccrop=40", "flat", "-o", "out", *masks, "--repeat=3", "--device", device
    )
    for name in os.listdir("out"):
        if name.endswith(".png"):
            mask = np.array(Image.open(f"moved/{name}"))
            assert np.array_equal(np.array(Image.open(f"out/{name}"))[..., 0], mask)
            assert len(np.unique(mask // 10)) > 1


def test_arrays_of_another_type_are_refused_by_name(roccv):
    np.save("a.npy", np.zeros((5, 5, 3), "u1"))
    np.save("b.npy", np.zeros((5, 5, 3), "f4"))
    assert (
        "its partner b.npy is 5x5x3 f32"
        in roccv(MOSAIC, "a.npy", "b.npy", "--manifest=-", status=1).stderr
    )
