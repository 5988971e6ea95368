"""Measures from a call and from a loader are the command's."""

import json

import numpy as np
import pytest

import rocpycv

PIPELINE = "measure|gray|threshold=otsu|contours|minarearect|components"


@pytest.fixture
def photos(roccv, tmp_path):
    roccv("copy", "synth:photo,size=60x40,count=3", "-o", f"{tmp_path}/", "--format=png")
    return sorted(tmp_path.glob("*.png"))


def by_the_command(roccv, pipeline, photos):
    lines = map(json.loads, roccv(pipeline, *photos, "--measures=-").stdout.splitlines())
    return [{k: v for k, v in line.items() if k not in ("input", "copy", "view")} for line in lines]


def test_a_call(roccv, device, photos):
    pipeline = rocpycv.Pipeline(PIPELINE, device=device)
    files = [photo.read_bytes() for photo in photos]
    labels, measures = pipeline.measure(files)
    assert measures == by_the_command(roccv, PIPELINE, photos)
    assert (labels.dtype, labels.shape) == ("i32", (3, 40, 60, 1))
    assert np.asarray(labels.cpu()).max(axis=(1, 2, 3)).tolist() == [m["count"] for m in measures]
    assert np.array_equal(pipeline(files).cpu(), labels.cpu())


def test_a_loader_with_views(roccv, device, photos):
    pipeline = "views=(measure),(invert|measure),names=plain:dark"
    with rocpycv.Loader(pipeline, photos, batch=3, device=device) as loader:
        (batch,) = loader
    listed = [one[view] for one in batch.measures for view in ("plain", "dark")]
    assert listed == by_the_command(roccv, pipeline, photos)


def test_stages_that_give_none():
    assert rocpycv.Pipeline("invert").measure(np.zeros((2, 4, 4, 3), "u1"))[1] == [{}, {}]
