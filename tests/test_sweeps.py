"""Sweeps, their tables and charts, and comparisons of them. No test depends on a speed."""

import csv
import itertools
import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import PROGRAM
from image_files import noise, save

pytestmark = pytest.mark.usefixtures("in_tmp_path")

QUICK = ("--device=cpu", "--steps=4", "--threads=1")
SMALL = ("--size=16", *QUICK)
WIDE_OPEN = "--max-regression=1000000"
SVG = "{http://www.w3.org/2000/svg}"


def bench(roccv, *arguments, status=0):
    return json.loads(roccv("bench", *arguments, "--json=-", status=status).stdout)


def store(name, rates, **top):
    rows = [{"pipeline": pipeline, "images_per_s": rate} for pipeline, rate in rates.items()]
    results = {"roccv_bench": 1, "machine": {"cpu": "Z80"}, "results": rows}
    Path(name).write_text(json.dumps(results | top))


def test_braces_sweep_their_product(roccv):
    rows = bench(roccv, "gauss={3, 7}|{flip=h,invert}", *SMALL)["results"]
    expected = itertools.product(["gauss=3", "gauss=7"], ["flip=h", "invert"])
    assert [row["label"] for row in rows] == list(map("|".join, expected))


def test_braces_in_quotes_are_a_files_own(roccv):
    save(Path("{a,b}.png"), noise(4, 4, 3))
    assert len(bench(roccv, "composite='{a,b}.png',x={0,1}", *SMALL)["results"]) == 2


def test_each_level_is_timed_once(roccv):
    results = bench(roccv, "flip=h", "--cpu=scalar,portable,avx512,auto", *SMALL)
    levels = dict.fromkeys(["scalar", "portable", results["machine"]["cpu_level"]])
    assert [row["cpu_level"] for row in results["results"]] == list(levels)


@pytest.mark.parametrize("options", [[], ["a.jpg", "--from-files"], ["a.jpg", "--format=png"]])
def test_a_row_runs_for_all_its_seconds(roccv, options):
    save(Path("a.jpg"), noise(8, 8, 3))
    size = [] if options else ["--size=8"]
    (row,) = bench(roccv, "flip=h", *options, *size, "--device=cpu", "--batch=8", "--seconds=0.3")[
        "results"
    ]
    assert row["steps"] * 8 / row["images_per_s"] >= 0.29
    assert len(row["samples_ms"]) <= 1000


def test_samples_give_the_percentiles_and_the_interval(roccv):
    save(Path("a.jpg"), noise(8, 8, 3))
    job = "flip=h", "a.jpg", "--from-files", "--batch=8", *QUICK
    (row,) = bench(roccv, *job, "--steps=30", "--seconds=60")["results"]
    assert len(row["samples_ms"]) == 30
    assert np.percentile(row["samples_ms"], [50, 95]) == pytest.approx(
        [row["p50_ms"], row["p95_ms"]], abs=1e-5
    )
    slow_rate = row["batch"] * 1000 / row["p95_ms"]
    assert row["margin_pct"] == pytest.approx(
        max(100 * (row["peak_images_per_s"] / slow_rate - 1), 2)
    )
    assert bench(roccv, "flip=h", *SMALL, "--steps=1")["results"][0]["margin_pct"] is None


def test_a_whole_job_is_encoded_and_is_a_row_of_its_own(roccv):
    save(Path("a.jpg"), noise(64, 64, 3))
    job = "resize=8", "a.jpg", "--batch=2", *QUICK
    roccv("bench", *job, "--format=jpg", "--fast-decode", "--json=a.json", "--trace=trace.json")
    assert "encode" in {
        e["name"] for e in json.loads(Path("trace.json").read_text())["traceEvents"]
    }
    (row,) = bench(roccv, "--baseline=a.json", "--steps=2", WIDE_OPEN)["results"]
    assert (row["source"], row["format"], row["fast_decode"]) == ("files", "jpg", True)
    for others in ["--format=jpg"], ["--fast-decode"]:
        assert (
            "no row matches" in roccv("bench", *job, *others, "--baseline=a.json", status=2).stderr
        )


def test_an_input_that_cannot_be_timed_is_named(roccv):
    save(Path("in/large.png"), noise(20, 20, 3))
    save(Path("in/small.png"), noise(4, 4, 3))
    Path("in/notes.txt").touch()
    done = roccv("bench", "crop=8", "in", *QUICK, status=1)
    assert "in/small.png: crop" in done.stderr
    assert "1 .txt" in done.stderr


def test_a_baseline_alone_has_its_own_rows_timed(roccv):
    sweep = (
        "gauss={3,5}",
        "--dtype=u8,f32",
        "--layout=chw",
        "--channels=1",
        "--batch=3",
        "--cpu=portable",
        "--seed=18446744073709551615",
    )
    roccv("bench", *sweep, *SMALL, "--json=old.json")
    old = json.loads(Path("old.json").read_text())
    new = bench(roccv, "--baseline=old.json", "--steps=2", WIDE_OPEN)
    keys = "pipeline", "size", "dtype", "layout", "channels", "batch", "threads", "cpu_level"
    assert new["seed"] == "18446744073709551615"
    for before, now in zip(old["results"], new["results"], strict=True):
        assert [before[key] for key in keys] == [now[key] for key in keys]
        ratio = before["peak_images_per_s"] / now["peak_images_per_s"]
        assert now["change_pct"] == pytest.approx(100 * (ratio - 1))

    narrowed = bench(roccv, "--baseline=old.json", "--dtype=f32", "--steps=2", WIDE_OPEN)
    assert [row["verdict"] for row in narrowed["missing"]] == ["left out"] * 2
    old["results"][0]["device"] = "gpu:7"
    Path("old.json").write_text(json.dumps(old))
    gone = bench(roccv, "--baseline=old.json", "--steps=2", WIDE_OPEN, "--junit=j.xml", status=1)
    assert [row["verdict"] for row in gone["missing"]] == ["missing"]
    assert len(ElementTree.parse("j.xml").findall(".//failure")) == 1


def test_two_results_are_compared_row_by_row(roccv):
    store("old.json", {"flip=h": 100, "flip=v": 100, "invert": 100, "gauss=3": 100})
    store("new.json", {"FLIP = h": 80, "flip=v": 125, "invert": 95, "gauss=5": 1})
    outputs = "--junit=j.xml", "--csv=t.csv", "--markdown=t.md", "--plot=t.svg"
    done = roccv("compare", "old.json", "new.json", "--json", *outputs, status=1)
    results = json.loads(done.stdout)
    rows = results["results"] + results["missing"]
    verdicts = ["slower", "faster", "same", "new", "missing"]
    assert [row["verdict"] for row in rows] == verdicts
    assert [row["change_pct"] for row in rows[:3]] == pytest.approx([25, -20, 100 / 0.95 - 100])
    assert [line.split()[-1] for line in done.stderr.splitlines()[-5:]] == verdicts
    assert [
        row["verdict"] for row in csv.DictReader(Path("t.csv").read_text().splitlines())
    ] == verdicts
    assert "| +25.0% | slower |" in Path("t.md").read_text()
    suite = ElementTree.parse("j.xml").find("testsuite").attrib
    assert (suite["tests"], suite["failures"], suite["skipped"]) == ("5", "2", "1")
    widths = [
        float(bar.get("width")) for bar in ElementTree.parse("t.svg").findall(f"{SVG}rect")[1:7]
    ]
    assert np.divide(widths, widths[0]) == pytest.approx([1, 0.8, 1, 1.25, 1, 0.95], abs=1e-3)


def test_faster_rows_pass(roccv):
    store("old.json", {"flip=h": 100})
    store("new.json", {"flip=h": 200}, machine={"cpu": "6502"})
    done = roccv("compare", "old.json", "new.json")
    assert "faster" in done.stdout
    assert "warning: old.json is from another machine" in done.stderr
    roccv("compare", "new.json", "old.json", status=1)
    roccv("compare", "new.json", "old.json", "--max-regression=101")


def test_text_stays_text_in_tables_and_charts(roccv):
    label = '=1+1|<b>"é",&\n'
    store("a.json", {label: 2, "@imagenet-val": 1}, build=label)
    roccv("bench", "--show=a.json", "--csv=t.csv", "--markdown=t.md", "--plot=t.svg")
    with Path("t.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["pipeline"] for row in rows] == [f"'{label}", "'@imagenet-val"]
    assert rows[0]["build"] == f"'{label}"
    assert Path("t.md").read_text().splitlines()[2].startswith(r'| =1+1\|\<b\>"é",\&  |')
    texts = [text.text for text in ElementTree.parse("t.svg").iter(f"{SVG}text")]
    assert label in texts


def fake_build(factor):
    """It is this one, and claims to be so many times as fast."""
    Path("other").write_text(f"""#!{sys.executable} -S
import json, subprocess, sys
results = json.loads(subprocess.check_output([{PROGRAM!r}, *sys.argv[1:]]))
results["results"][0]["images_per_s"] *= {factor}
print(json.dumps(results))
""")
    Path("other").chmod(0o755)
    return "--against=./other"


@pytest.mark.parametrize(("factor", "verdict", "status"), [(1e4, "slower", 1), (1e-4, "faster", 0)])
def test_two_builds_take_turns(roccv, factor, verdict, status):
    save(Path("-a b.png"), noise(9, 9, 3))
    options = fake_build(factor), "--batch=2", "--dtype=f32", "--json=-", *SMALL
    done = roccv("bench", *options, "--", "flip=h", "-a b.png", status=status)
    (row,) = json.loads(done.stdout)["results"]
    assert (row["verdict"], row["dtype"], row["source"]) == (verdict, "f32", "decoded")
    assert row["pairs"] >= 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gauss={3,4}"], "odd"),
        (["|".join(["flip={h,v}"] * 11)], "at most 10 lists"),
        (["|".join(["gauss={3,5,7}"] * 7)], "at most 1024"),
        (["flip=h", "--format=jpg"], "needs inputs"),
        (["flip=h", "--plot=a.png"], ".svg"),
        (["flip=h", "--junit=a.xml"], "needs --baseline"),
        (["flip=h", "--show=a.json"], "--show takes"),
        (["--show=a.json", "--csv=a.json"], "overwrite"),
        (["--show=a.json", "--csv=-", "--markdown=-"], "both"),
        (["flip=h", *SMALL, "--csv=x", "--markdown=x"], "x"),
        (["flip=h", *SMALL, "--against=./absent"], "No such file"),
        (["flip=h", *SMALL, "--against=true"], "no such row"),
        (["flip=h", "a.png", "--csv=a.png"], "overwrite"),
        (["flip=h", "a.png", "--baseline=a.json", "--junit=a.png"], "another machine"),
    ],
)
def test_mistakes_cost_no_file(roccv, arguments, message):
    store("a.json", {"flip=h": 1})
    save(Path("a.png"), noise(4, 4, 3))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in roccv("bench", *arguments, status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_gate_that_cannot_run_is_no_pass_in_junit(roccv):
    roccv("bench", "--baseline=absent.json", "--junit=j.xml", status=2)
    assert "absent.json" in ElementTree.parse("j.xml").find(".//error").get("message")
