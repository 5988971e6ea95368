"""roccv bench, its gate and traces, and the scripts in bench/. No test depends on a speed."""

import itertools
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import PROGRAM

ROOT = Path(__file__).parent.parent
QUICK = ("--device", "cpu", "--steps", "4", "--threads", "2")
FLIP = ("bench", "flip=h", "--size", "32x24", *QUICK)


def bench(roccv, *arguments):
    return json.loads(roccv("bench", *arguments, *QUICK, "--json", "-").stdout)["results"]


def test_lists_sweep_their_product(roccv):
    rows = bench(roccv, "flip=h", "--size", "16,32x24", "--dtype", "u8,f32", "--layout", "chw")
    assert [(row["size"], row["dtype"], row["layout"]) for row in rows] == list(
        itertools.product(["16x16", "32x24"], ["u8", "f32"], ["chw"])
    )


def test_rates_count_the_pixels_and_bytes(roccv):
    (row,) = bench(roccv, "crop=10x8|convert=f32", "--size", "40x30")
    assert row["steps"] == 4
    assert row["mpix_per_s"] * 1e6 == pytest.approx(row["images_per_s"] * 40 * 30)
    assert row["gb_per_s"] * 1e9 == pytest.approx(row["images_per_s"] * 10 * 8 * 3 * (1 + 4))
    assert row["fraction_of_copy"] == pytest.approx(row["gb_per_s"] / row["copy_gb_per_s"])
    assert 0 < row["p50_ms"] <= row["p95_ms"]


def test_every_stage_is_timed_or_said_to_be_left_out(roccv):
    done = roccv("bench", "--size", "24", "--dtype", "f32", *QUICK, "--json", "-")
    rows = json.loads(done.stdout)["results"]
    timed = {re.sub(r"\(.*\)", "", row["label"]).split("|")[-1].split("=")[0] for row in rows}
    for stage in json.loads(roccv("ops", "--json").stdout):
        assert (stage["name"] in timed) != (f"left out {stage['name']} " in done.stderr)
    assert "crop" in timed  # whose first example is larger than these images
    assert "equalize" not in timed


@pytest.mark.parametrize(("options", "source"), [((), "decoded"), (("--from-files",), "files")])
def test_inputs_are_cycled_and_bad_ones_named(roccv, tmp_path, options, source):
    roccv("copy", "synth:photo,size=20x10:30x20", "-o", tmp_path, "--format", "png")
    (tmp_path / "bad.png").write_text("no image")
    arguments = "flip=h", tmp_path, "--batch", "5", *options, *QUICK
    done = roccv("bench", *arguments, "--json", "-", status=1)
    (row,) = json.loads(done.stdout)["results"]
    assert (row["source"], row["size"], row["steps"]) == (source, "mixed", 4)
    assert row["mpix_per_s"] * 1e6 == pytest.approx(row["images_per_s"] * 400)
    assert done.stderr.count("bad.png") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--size", "12y"], "--size must be"),
        (["--channels", "2"], "1, 3 or 4"),
        (["--stages", "gaus"], "gauss"),
        (["flip=h", "--from-files"], "needs inputs"),
        (["--max-regression", "5"], "needs --baseline"),
    ],
)
def test_mistakes(roccv, arguments, message):
    assert message in roccv("bench", *arguments, status=2).stderr


@pytest.fixture(scope="module")
def machine(roccv):
    return json.loads(roccv(*FLIP, "--json", "-").stdout)["machine"]


@pytest.mark.parametrize(
    ("row", "top", "status", "message"),
    [
        ({}, {}, 0, "0 of 1 rows"),
        ({"pipeline": "FLIP = h", "from_the_future": 1}, {}, 0, "0 of 1 rows"),
        ({"images_per_s": 1e15}, {}, 1, "1 of 1 rows"),
        ({"images_per_s": 1e15, "noise_pct": 1e30}, {}, 1, "1 of 1 rows"),
        ({"batch": 9}, {}, 2, "no row matches"),
        ({"pipeline": "flip=v"}, {}, 2, "no row matches"),
        ({"images_per_s": None}, {}, 2, "damaged"),
        ({}, {"machine": {"cpu": "Z80"}}, 2, "another machine"),
        ({}, {"roccv_bench": 2}, 2, "newer"),
    ],
)
def test_gate(roccv, tmp_path, machine, row, top, status, message):
    # The least that a baseline of format 1 holds. Every release must go on reading it.
    stored = {"pipeline": "flip=h", "device": "cpu", "size": "32x24", "dtype": "u8", "channels": 3}
    stored |= {"layout": "hwc", "batch": 8, "threads": 2, "images_per_s": 1e-3}
    path = tmp_path / "baseline.json"
    baseline = {"roccv_bench": 1, "machine": machine, "results": [stored | row]}
    path.write_text(json.dumps(baseline | top))
    assert message in roccv(*FLIP, "--baseline", path, "--patience", "0", status=status).stderr


@pytest.mark.parametrize(
    ("arguments", "name", "count"),
    [(FLIP, "flip", 4 * 8), (("flip=h", "synth:noise,size=16,count=9"), "decode", 9)],
)
def test_traces_have_named_tracks_without_overlaps(roccv, tmp_path, arguments, name, count):
    roccv(*arguments, "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    ends = {event["tid"]: 0 for event in events if event["name"] == "thread_name"}
    slices = [event for event in events if event["ph"] == "X"]
    for event in slices:
        assert event["ts"] >= ends[event["tid"]]
        ends[event["tid"]] = event["ts"] + event["dur"]
    assert sum(event["name"] == name for event in slices) == count


@pytest.mark.parametrize("words", [("run", "--trace"), ("bench", "--trace"), ("bench", "--json")])
def test_timings_never_replace_an_input(roccv, tmp_path, words):
    image = tmp_path / "a.png"
    roccv("copy", "synth:noise,size=8", "-o", image)
    before = image.read_bytes()
    roccv(words[0], "flip=h", image, words[1], image, status=2)
    assert image.read_bytes() == before


def test_peers_are_compared_and_reported(tmp_path):
    def script(name, *arguments):
        subprocess.run([sys.executable, ROOT / "bench" / name, *arguments], check=True)

    results = tmp_path / "results.json"
    choice = "--peers=opencv", "--stages=resize,flip", "--shapes=1080p-u8", "--devices=cpu"
    script("compare_peers.py", "-o", results, "--roccv", PROGRAM, "--seconds=0", *choice)
    record = json.loads(results.read_text())
    assert [row.get("agreement") for row in record["results"]] == [None, "same", None, "close"]

    for row, rate in zip(record["results"], [300, 100, 50, 100], strict=True):
        row["mpix_per_s"] = rate
    record["results"][3]["agreement"] = "differs"
    record["machine"]["cpu"] = "<script>"
    results.write_text(json.dumps(record))
    page = tmp_path / "performance.md"
    page.write_text((ROOT / "docs" / "performance.md").read_text() + "kept")
    script("analyze_results.py", results, "--docs", tmp_path)
    assert "| flip=h | 300 | 100 | 3.0\N{MULTIPLICATION SIGN} |" in page.read_text()
    assert "| resize to half | 50.0 |  |  |" in page.read_text()
    assert "| operators, u8 batches, CPU | 3.0\N{MULTIPLICATION SIGN} |" in page.read_text()
    assert page.read_text().endswith("kept")
    html = (tmp_path / "performance.html").read_text()
    assert "<script>" not in html
    ElementTree.fromstring(html[html.index("<svg") : html.index("</svg>") + len("</svg>")])


def test_helpers_may_open_every_image_before_the_caller_does(roccv, device):
    options = ["--size=4", "--batch=256", "--threads=48", "--steps=3", "--device", device]
    assert "resize" in roccv("bench", "--stages=flip,gauss,resize", *options).stdout
