"""What looks like several draws is several draws."""

import json
import re
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.mark.parametrize("argument", ["shift", "center"])
def test_a_range_is_drawn_once_for_x_and_once_for_y(roccv, argument):
    source = "synth:noise,size=9x9"
    roccv(f"rotate=30,{argument}=-20..20", source, "--repeat", 1000, "--manifest", "m.jsonl")
    lines = [json.loads(line) for line in Path("m.jsonl").read_text().splitlines()[1:]]
    pairs = [re.search(f"{argument}=([^:]+):([^,]+)", line["replay"]).groups() for line in lines]
    quadrants, _, _ = np.histogram2d(*np.array(pairs, float).T, 2, [(-20, 20)] * 2)
    assert quadrants.sum() == 1000
    assert abs(quadrants - 250).max() < 55  # four standard deviations

    roccv(lines[0]["replay"], source, "--manifest", "again.jsonl")
    assert lines[0]["hash"] in Path("again.jsonl").read_text()


@pytest.fixture
def draw(roccv):
    """The bytes of each result, for inputs among in/a.png, its copy other/a.png, and in.tar."""
    for folder in "in", "other":
        roccv("copy", "synth:noise,size=40x40", "-o", f"{folder}/a.png")
    with tarfile.open("in.tar", "w") as tar:
        tar.add("in/a.png", "a.png")

    def run(*arguments, **options):
        folder = Path(tempfile.mkdtemp(dir="."))
        roccv("rrc=8", *arguments, "-o", folder / "{shard}.npy", **options)
        return [row.tobytes() for row in np.load(next(folder.glob("*.npy")))]

    return run


@pytest.mark.parametrize(
    "inputs",
    [["in/a.png"] * 3, ["in"] * 3, ["in", "./in/a.png", "other/../in/"], ["in.tar"] * 3],
    ids=" ".join,
)
def test_an_input_that_is_listed_again_is_drawn_again(roccv, draw, inputs):
    rows = draw(*inputs, "--repeat", 2, "--manifest", "records/m.jsonl")
    assert len(set(rows)) == 6
    assert rows[:2] == draw(inputs[0], "--repeat", 2)
    roccv("verify", "records/m.jsonl")
    for shard in range(3):
        assert draw(*inputs, "--shard", f"{shard}/3") == [rows[2 * shard]]


def test_a_line_that_is_repeated_in_a_list_is_drawn_again(draw):
    rows = draw("--files-from", "-", input="in/a.png\nother/a.png\nin/a.png\n./in/a.png\n")
    assert len(set(rows)) == 4


def test_two_files_of_one_name_share_their_draws(draw):
    first, second = draw("in", "other")
    assert first == second
