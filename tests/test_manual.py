"""The README and the manual describe the program as it is."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM
from PIL import Image

ROOT = Path(__file__).parent.parent
PLACEHOLDER = re.compile(r"\b(PIPELINE|INPUT|MANIFEST|OPTION)\b")
# A sweep is cut short, and the gate is opened wide, so that no test depends on a timing.
ADDED_OPTIONS = {
    r"^roccv bench(?!.*--show)": "--steps 1",
    r"^roccv bench(?!.*(photos|--show))": "--size 160x120",
    r"^roccv bench(?!.*--(show|baseline))( --|$)": "--stages flip",
    r"--baseline|--against|compare \w+\.json": "--max-regression 100000",
}


def examples(page):
    text = page.read_text().replace("\\\n", " ")
    found = re.findall(r"(?m)^    ((?:find .*\| )?roccv .*?)(?: +#.*)?$", text)
    if page.name == "README.md":
        found += [code for row in text.splitlines() for code in table_commands(row)]
    return [command for command in found if not PLACEHOLDER.search(command)]


def table_commands(row):
    return re.findall(r"`(roccv [^`]*)`", row) if row.startswith("|") else []


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(scope="module")
def readers_files(roccv, tmp_path_factory):
    """What the examples take their reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    (folder / "old-build").symlink_to(Path(PROGRAM).parent)
    roccv("copy", "synth:photo,size=320x240,count=3", "-o", folder / "photos", "--format", "jpg")
    photos = sorted(folder.glob("photos/*.jpg"))
    classes = [f"{split}/{label}" for split in ("train", "val") for label in ("cats", "dogs")]
    others = "images", "scans", "wells", "backgrounds", "cutouts", "frames", "ours", "golden"
    for name in *classes, *others:
        shutil.copytree(folder / "photos", folder / name)
    for name in "masks", "mattes":
        (folder / name).mkdir()
        for photo in photos:
            Image.new("L", (320, 240), 1).save(folder / name / f"{photo.stem}.png")
    (folder / "labels").mkdir()
    (folder / "labels" / f"{photos[0].stem}.txt").write_text("0 0.5 0.5 0.4 0.3\n")
    shutil.copy(photos[0], folder / "photo.jpg")
    Image.new("RGBA", (32, 32), (255, 0, 0, 128)).save(folder / "logo.png")
    np.save(folder / "lens.npy", np.dstack(np.meshgrid(range(64), range(48))).astype("f4"))
    coco = {
        "images": [
            {"id": i, "file_name": photo.name, "width": 320, "height": 240}
            for i, photo in enumerate(photos)
        ],
        "annotations": [{"id": 1, "image_id": 0, "category_id": 1, "bbox": [40, 30, 200, 150]}],
        "categories": [{"id": 1, "name": "hill"}],
    }
    for name in "instances.json", "detections.json":
        (folder / name).write_text(json.dumps(coco))
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(roccv, readers_files, tmp_path, page):
    """A page's commands run in order, in one folder."""
    folder = shutil.copytree(readers_files, tmp_path / "work")
    has_gpu = "gpu:0" in roccv("devices").stdout
    environment = os.environ | {"PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}"}
    for command in examples(page):
        added = [options for where, options in ADDED_OPTIONS.items() if re.search(where, command)]
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", " ".join([command, *added])],
            cwd=folder,
            env=environment,
            capture_output=True,
            check=False,
        )
        lacks_gpu = not has_gpu and re.search(r"--device \S*gpu", command)
        assert done.returncode == (3 if lacks_gpu else 0), f"{command}\n{done.stderr.decode()}"


def test_generated_pages_are_current():
    subprocess.run([sys.executable, ROOT / "scripts/manual/write.py", "--check"], check=True)


def test_figures_are_those_of_the_stored_results():
    subprocess.run([sys.executable, ROOT / "bench/analyze_results.py", "--check"], check=True)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
