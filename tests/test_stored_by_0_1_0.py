"""Manifests, resume records and a baseline that roccv 0.1.0 wrote; see record_0_1_0.py."""

import json
import os
import shutil
from pathlib import Path

import pytest
from image_files import read_manifest
from record_0_1_0 import BENCH, FOLDER, JOBS, PIPELINE, job_words

CORRECTED = "a fault was corrected"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Enters a copy of a recording, whose outputs are newer than its inputs, as git leaves none."""

    def enter(name):
        monkeypatch.chdir(shutil.copytree(FOLDER / name, tmp_path / name))
        for path in Path().rglob("*"):
            os.utime(path, (1e9, 1e9) if path.parts[0] in ("in", "masks", "in.json") else None)

    return enter


def replace_in(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


@pytest.mark.parametrize(
    ("job", "summary"),
    [
        ("folder", "2 results as recorded, 5 outputs as recorded, 1 lossy output not compared"),
        ("tars", "2 results as recorded, 1 output as recorded, 1 lossy output not compared"),
        ("stack", "4 results as recorded, 4 outputs as recorded;"),
        ("safetensors", "2 results as recorded, 2 outputs as recorded;"),
    ],
)
def test_a_manifest_verifies(roccv, stored, job, summary):
    stored("jobs")
    assert f"verified: {summary}" in roccv("verify", f"{job}.jsonl", "--outputs").stderr


def test_what_its_manifest_cannot_vouch_for_is_said_even_when_quiet(roccv, stored):
    stored("jobs")
    assert "could only be decoded" in roccv("verify", "folder.jsonl", "--outputs", "-q").stderr


@pytest.mark.parametrize(
    ("job", "output", "start"), [("folder", "out/dog/b.jpg", 0), ("tars", "out/1.tar", 512)]
)
@pytest.mark.parametrize("damage", ["zeroed", "cut"])
def test_a_damaged_jpeg_is_found_without_a_hash(roccv, stored, job, output, start, damage):
    stored("jobs")
    path = Path(job, output)
    data = path.read_bytes()
    zeroed = data[:start] + bytes(400) + data[start + 400 :]
    path.write_bytes(zeroed if damage == "zeroed" else data[: start + 640])
    found = roccv("verify", f"{job}.jsonl", "--outputs", status=1).stdout
    assert found.startswith(f"changed output: {path}")


@pytest.mark.parametrize(
    ("job", "kept", "lost"),
    [("folder", "out/cat/a.png", "out/dog/b.jpg"), ("tars", "out/0.tar", "out/1.tar")],
)
@pytest.mark.parametrize("with_manifest", [False, True])
def test_a_job_resumes(roccv, stored, job, kept, lost, with_manifest):
    stored("jobs")
    before = os.stat(Path(job, kept))
    os.remove(Path(job, lost))
    command = [PIPELINE, *job_words(job, JOBS[job]), "--resume"]
    assert "color: was" in roccv(*command, "--color=gray", status=2).stderr
    roccv(*command, *["--manifest", f"{job}.jsonl"] * with_manifest)
    assert os.stat(Path(job, kept)).st_mtime_ns == before.st_mtime_ns
    assert Path(job, lost).exists()
    if with_manifest:
        assert all("output_hash" in line for line in read_manifest(Path(f"{job}.jsonl"))[1])


@pytest.mark.parametrize(("factor", "status"), [(1e-6, 0), (1e9, 1)])
def test_a_baseline_gates(roccv, stored, factor, status):
    stored("jobs")
    baseline = json.loads(Path("baseline.json").read_text())
    baseline["machine"] = json.loads(roccv(*BENCH.split(), "--json=-").stdout)["machine"]
    for row in baseline["results"]:
        row["images_per_s"] *= factor
    Path("baseline.json").write_text(json.dumps(baseline))
    done = roccv(*BENCH.split(), "--baseline=baseline.json", "--patience=0", status=status)
    assert f"{2 * status} of 2 rows are slower" in done.stderr


def findings(roccv):
    lines = roccv("verify", "m.jsonl", status=1).stdout.splitlines()
    return {line.split(": ")[1]: line for line in lines}


def test_verify_names_the_fault_that_was_corrected(roccv, stored):
    stored("label-faults")
    found = findings(roccv)
    causes = {"turned.png": "no longer guessed", "grey.png": "equal", "uploaded.png": "base name"}
    assert found.keys() == causes.keys()
    for name, cause in causes.items():
        assert cause in found[name].partition(CORRECTED)[2]
    assert "accounts for 3 of the 3" in roccv("verify", "m.jsonl", status=1).stderr


@pytest.mark.parametrize(("job", "cause"), [("repeated", "listed again"), ("shifted", "x and a y")])
def test_verify_names_the_draws_that_were_corrected(roccv, stored, job, cause):
    stored("draw-faults")
    (finding,) = roccv("verify", f"{job}.jsonl", status=1).stdout.splitlines()
    assert cause in finding.partition(CORRECTED)[2]


def test_verify_names_the_classes_that_were_scaled(roccv, stored):
    stored("scaled-classes")
    found = findings(roccv)
    assert found.keys() == {"bits.tif", "few.pgm", "truths.npy"}
    assert all("are not scaled; --color index" in line for line in found.values())


def test_verify_names_the_pixels_that_were_corrected(roccv, stored):
    stored("pixel-faults")
    found = findings(roccv)
    causes = {"adobe.png": "sRGB", "xmp.jpg": "XMP", "alpha.png": "opaque", "bands.tiff": "bands"}
    causes["damaged.jpg"] = "made up"
    assert found.keys() == causes.keys()
    for name, cause in causes.items():
        assert cause in found[name].partition(CORRECTED)[2]


def test_a_difference_that_no_correction_explains_is_not_excused(roccv, stored):
    stored("label-faults")
    lines = {line["input"]: line for line in read_manifest(Path("m.jsonl"))[1]}
    replace_in("m.jsonl", lines["sound.png"]["hash"], "0" * 32)
    assert CORRECTED not in findings(roccv)["sound.png"]
    os.remove("masks/sound.png")
    assert CORRECTED not in findings(roccv)["sound.png"]


def test_nothing_is_excused_in_a_manifest_of_this_release(roccv, stored):
    stored("label-faults")
    own = json.loads(roccv("flip", "in", "--manifest=-").stdout.splitlines()[0])
    replace_in("m.jsonl", '"pipeline"', f'"revision":{own["revision"]},"pipeline"')
    found = findings(roccv)
    assert len(found) == 3
    assert CORRECTED not in "".join(found.values())
