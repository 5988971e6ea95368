"""roccv verify on several manifests, its reports, and --update."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from image_files import noise, save

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def files_in(folder):
    paths = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def make_inputs(names="abc"):
    for name in names:
        save(Path("in/cat", f"{name}.png"), noise(12, 12, 3, seed=ord(name)))


@pytest.fixture
def two_jobs(roccv):
    make_inputs()
    roccv("flip=h", "in", "-o", "out/{stem}-h.png", "--manifest=h.jsonl")
    roccv("flip=v", "in", "-o", "out/{stem}-v.png", "--manifest=v.jsonl")
    return "verify", "h.jsonl", "v.jsonl"


def test_several_manifests_and_what_none_lists(roccv, two_jobs):
    Path("out/cat/stale.png").touch()
    Path("out/cat/a-v.png").unlink()
    done = roccv(*two_jobs, "--outputs", "--json", "--junit=j.xml", status=1)
    found = json.loads(done.stdout)
    assert [each["pass"] for each in found["manifests"]] == [True, False]
    assert [each["kind"] for each in found["manifests"][1]["findings"]] == ["missing output"]
    assert [Path(path).name for path in found["unlisted_outputs"]] == ["stale.png"]
    (failed,) = ElementTree.parse("j.xml").findall(".//failure/..")
    assert (failed.get("classname"), "a-v.png" in failed.get("name")) == ("v.jsonl", True)


def test_a_broken_manifest_hides_no_other(roccv, two_jobs):
    Path("h.jsonl").write_text("{")
    found = json.loads(roccv(*two_jobs, "--json", "--junit=j.xml", status=2).stdout)
    assert [("error" in each, each["pass"]) for each in found["manifests"]] == [
        (True, False),
        (False, True),
    ]
    assert len(ElementTree.parse("j.xml").findall(".//error")) == 1


def test_updating_removes_only_what_was_listed(roccv, two_jobs):
    Path("out/cat/mine.png").write_text("mine")
    Path("in/cat/a.png").unlink()
    save(Path("in/cat/b.png"), noise(5, 5, 3))
    make_inputs("d")
    done = roccv(*two_jobs, "--update")
    for words in (
        "missing input: cat/a.png",
        "changed input: cat/b.png",
        "added input: cat/d.png",
        "removed",
    ):
        assert words in done.stdout
    expected = {f"cat/{name}-{way}.png" for name in "bcd" for way in "hv"}
    assert set(files_in("out")) == expected | {"cat/mine.png"}
    roccv(*two_jobs, "--outputs")


@pytest.mark.parametrize(
    "outputs",
    [
        ["-o", "g/out", "--format=jpg", "--quality=31"],
        ["-o", "g/out", "--repeat=2", "--seed=5", "--color=gray"],
        ["-o", "g/out/{stem}_s.webp"],
        ["-o", "g/x.npy", "--labels=g/y.npy"],
        ["-o", "g/x-%02d.tar", "--shard-size=2", "--labels=cls", "--format=raw"],
        ["-o", "g/out", "--shard=0/2"],
        [],
    ],
)
def test_updating_gives_what_the_command_would(roccv, outputs):
    name = "m{shard}" if "--shard=0/2" in outputs else "m"
    job = "rrc=8", "in", *outputs, f"--manifest=g/{name}.jsonl"
    make_inputs("abcdefg")
    roccv(*job)
    for name in "abc":
        Path(f"in/cat/{name}.png").unlink()
    (manifest,) = Path("g").glob("*.jsonl")
    roccv("verify", manifest.resolve(), "--update", cwd="in")
    Path("g").rename("updated")
    roccv(*job)
    assert files_in("updated") == files_in("g")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda: Path("in").rename("moved"),
        lambda: Path("v.jsonl").write_text("{"),
        lambda: Path("out/cat/d-h.png").write_text("mine"),
    ],
)
def test_an_update_that_is_refused_loses_nothing(roccv, two_jobs, spoil):
    make_inputs("d")
    spoil()
    before = files_in(".")
    roccv(*two_jobs, "--update", status=2)
    assert files_in(".") == before
