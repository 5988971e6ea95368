"""Every stage against its live reference, over types, channels, layouts, sizes and batches.

With ROCCV_ACCURACY_PAGE set, the worst differences are written into that page's table."""

import json
import os
import re
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import PIL
import pytest
import torchvision
from cases import CASES
from pictures import SIDE_FILES, picture

EDGES = [(1, 1), (37, 1), (1, 29), (2, 3), (5, 4), (17, 23)]
# These draw, or need a whole job, or show only in the axes; the other files here test them.
TESTED_APART = {"sanitize", "nms", "boxes", "rrc", "rcrop", "bc", "noise", "padstack", "layout"}
TESTED_APART |= {"oneof", "someof", "views", "mosaic", "raffine", "elastic", "zoomout", "ioucrop"}
TESTED_APART |= {"scalejitter", "randaugment", "trivialaugment", "autoaugment", "augmix"}
TESTED_APART |= {"tvaffine", "rperspective"}  # through the transforms, in tests/python
TESTED_APART |= {"components", "despeckle", "contours", "minarearect", "hog", "inpaint", "measure"}
TESTED_APART |= {"text", "line", "arrow", "circle", "polygon"}
TESTED_APART |= {"bucket", "require", "tile", "trim", "deskew"}


@pytest.fixture(scope="module")
def worst():
    """The largest difference, by stage, library and type of input."""
    table = defaultdict(lambda: defaultdict(list))
    yield table
    if "ROCCV_ACCURACY_PAGE" in os.environ:
        write_table(Path(os.environ["ROCCV_ACCURACY_PAGE"]), table)


def write_table(page, table):
    def cell(measured):
        if not measured:
            return ""
        largest, share = np.max(measured, axis=0)
        return f"{largest:.3g}" + (f" (on {100 * share:.2g}%)" if largest >= 1 else "")

    rows = [
        f"| `{stage}` | {library} | {cell(types['u1'])} | {cell(types['f4'])} |"
        for (stage, library), types in table.items()
    ]
    versions = [library.__version__.partition("+")[0] for library in (torchvision, cv2, PIL)]
    heading = "Measured against torchvision {}, OpenCV {} and Pillow {}.\n".format(*versions)
    columns = ["| Stage | Reference | u8 input | f32 input |", "|---|---|---|---|"]
    text = "\n".join([heading, *columns, *rows])
    page.write_text(
        re.sub(r"(?s)(<!-- measured -->).*(<!-- end -->)", rf"\1\n{text}\n\2", page.read_text())
    )


def images_for(case):
    """With eight of one shape, as a batch; the mixed sizes share that batch on a GPU."""
    shapes = [
        (*size, c, t) for size in [(640, 480), *EDGES] for c in case.channels for t in case.types
    ]
    shapes += [
        (1920, 1080, case.channels[len(case.channels) // 2], t) for t in case.types if case.large
    ]
    shapes += [(96, 64, case.channels[-1], case.types[0], seed) for seed in range(8)]
    return [picture(*shape) for shape in shapes if min(shape[:2]) >= case.least_side]


def difference_within_bounds(case, result, expected):
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    difference = np.abs(result.astype("f4") - expected)
    bound = case.levels
    if np.issubdtype(expected.dtype, np.floating):
        bound = np.maximum(case.absolute, 1e-4 * np.abs(expected))
    assert np.mean(~(difference <= bound)) <= case.share, f"{result.shape}: {difference.max()} off"
    return difference


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.pipeline.replace(SIDE_FILES.name, ""))
def test_matches_reference(process, worst, case):
    images = images_for(case)
    interleaved = [result for result, _ in process(case.pipeline, images)]
    for image, result in zip(images, interleaved, strict=True):
        difference = difference_within_bounds(case, result, case.reference(image))
        share = np.mean(difference > 0) if difference.size > 10_000 else 0
        worst[case.stage, case.library][image.dtype.str[1:]].append((difference.max(), share))

    planes = [image.transpose(2, 0, 1).copy() for image in images]
    planar = process(case.pipeline, planes, "--input-layout", "chw", "--batch", 1)
    for (result, _), expected in zip(planar, interleaved, strict=True):
        assert np.array_equal(result.transpose(1, 2, 0), expected)


def test_every_stage_has_a_reference(roccv):
    stages = {stage["name"] for stage in json.loads(roccv("ops", "--json").stdout)}
    assert stages == {case.stage for case in CASES} | TESTED_APART
