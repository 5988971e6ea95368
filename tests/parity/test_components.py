"""components, despeckle, contours and minarearect against SciPy, scikit-image and OpenCV."""

import cv2
import numpy as np
import pytest
from patterns import blobs, checkerboard, hard_patterns, spiral
from scipy import ndimage
from skimage import morphology

PATTERNS = hard_patterns()
MODES = {"external": cv2.RETR_EXTERNAL, "list": cv2.RETR_LIST, "tree": cv2.RETR_TREE}


def labels_of(image, connectivity):
    return ndimage.label(image, np.ones((3, 3)) if connectivity == 8 else None)[0]


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("least", [1, 5])
def test_components(process, connectivity, least):
    made = process(f"components={connectivity},min_area={least}", PATTERNS, measures=True)
    for image, (labels, measures) in zip(PATTERNS, made, strict=True):
        every = labels_of(image, connectivity)
        kept = (np.bincount(every.ravel())[every] >= least) * image
        assert labels.dtype == "i4"
        assert np.array_equal(labels[..., 0], labels_of(kept, connectivity))

        count, theirs, stats, centroids = cv2.connectedComponentsWithStats(
            kept, None, None, None, connectivity
        )
        their_label = np.zeros(count, int)
        their_label[labels.ravel()] = theirs.ravel()
        keys = "left", "top", "width", "height", "area", "x", "y"
        assert [[row[key] for key in keys] for row in measures["components"]] == [
            [*stats[label], *centroids[label]] for label in their_label[1:]
        ]
        assert [row["label"] for row in measures["components"]] == list(range(1, count))
        assert (measures["count"], measures["total_area"]) == (count - 1, np.count_nonzero(kept))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "f2", "f4"])
def test_anything_but_zero_is_foreground(process, dtype):
    mask = blobs(50, 40, 1) > 0
    faint = np.zeros((40, 50, 3), dtype)
    faint[mask, 2] = 0.001 if dtype[0] == "f" else 1
    for labels, _ in process("components", [faint, faint[..., 2]]):
        assert np.array_equal(labels[..., 0], labels_of(mask, 8))


def despeckled(image, area, of, connectivity):
    light = image >= 128
    options = {"max_size": area - 1, "connectivity": connectivity // 4}
    light = light if of == "dark" else morphology.remove_small_objects(light, **options)
    return light if of == "light" else morphology.remove_small_holes(light, **options)


@pytest.mark.parametrize("of", ["both", "dark", "light"])
@pytest.mark.parametrize(("area", "connectivity"), [(2, 4), (20, 4), (7, 8)])
def test_despeckle(process, of, area, connectivity):
    made = process(f"despeckle={area},of={of},connectivity={connectivity}", PATTERNS)
    for image, (result, _) in zip(PATTERNS, made, strict=True):
        assert np.array_equal(result[..., 0], 255 * despeckled(image, area, of, connectivity))


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_despeckle_changes_only_the_specks_of_a_picture(process, dtype, white):
    light = blobs(90, 70, 1) > 0
    picture = (np.where(light[..., None], [0.9, 0.8, 0.6], [0.1, 0.2, 0.4]) * white).astype(dtype)
    ((result, _),) = process("despeckle=12,of=dark", [picture])
    specks = despeckled(light * 255, 12, "dark", 4) & ~light
    assert specks.any()
    assert np.array_equal(result, np.where(specks[..., None], white, picture))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("points", "method"), [("corners", cv2.CHAIN_APPROX_SIMPLE), ("all", cv2.CHAIN_APPROX_NONE)]
)
def test_contours(process, mode, points, method):
    made = process(f"contours=mode={mode},points={points}", PATTERNS, measures=True)
    for image, (result, measures) in zip(PATTERNS, made, strict=True):
        assert np.array_equal(result[..., 0], image)
        rows = measures["contours"]
        theirs, hierarchy = cv2.findContours(image, MODES[mode], method)
        assert [row["points"] for row in rows] == [ring[:, 0].tolist() for ring in theirs]
        assert [row["area"] for row in rows] == [cv2.contourArea(ring) for ring in theirs]
        assert [row["perimeter"] for row in rows] == pytest.approx(
            [cv2.arcLength(ring, True) for ring in theirs], rel=1e-6
        )
        links = [[row[key] for key in ("next", "previous", "child", "parent")] for row in rows]
        assert links == (hierarchy[0].tolist() if theirs else [])


def test_small_contours_leave_a_sound_tree(process):
    image = blobs(200, 150, 1.2, 0.6)
    ((_, measures),) = process("contours=tree,min_area=9", [image], measures=True)
    theirs, (hierarchy,) = cv2.findContours(image, cv2.RETR_TREE, cv2.CHAIN_APPROX_SIMPLE)
    kept = [i for i, ring in enumerate(theirs) if cv2.contourArea(ring) >= 9]
    assert 1 < len(kept) < len(theirs)
    assert [row["points"] for row in measures["contours"]] == [
        theirs[i][:, 0].tolist() for i in kept
    ]
    parents = [[*kept, -1][row["parent"]] for row in measures["contours"]]
    assert parents == hierarchy[kept, 3].tolist()


def test_minarearect(process):
    made = process("contours=list|minarearect", PATTERNS, measures=True)
    ours, theirs = [], []
    for _, measures in made:
        for contour, row in zip(measures["contours"], measures["rectangles"], strict=True):
            center, size, angle = cv2.minAreaRect(np.array(contour["points"], "i4"))
            theirs.append([*center, *size, angle])
            ours.append([row[key] for key in ("x", "y", "width", "height", "angle")])
    assert len(ours) > 3000
    # Where several rectangles have the least area, OpenCV's choice is nearly always ours.
    np.testing.assert_allclose(
        *(np.prod(np.array(rows)[:, 2:4], 1) for rows in (ours, theirs)), 1e-5, 1e-3
    )
    assert np.mean(np.abs(np.subtract(ours, theirs)).max(axis=1) > 1e-3) < 0.002


def test_nothing_is_cut_at_a_capacity(process):
    side = 601
    images = [checkerboard(side, side), spiral(side)]
    (_, squares), (_, line) = process("contours=tree|components=4", images, measures=True)
    assert squares["count"] == len(squares["components"]) == (side * side + 1) // 2
    assert len(squares["contours"]) == 1 + (side - 2) ** 2 // 2
    assert (line["count"], line["total_area"]) == (1, np.count_nonzero(images[1]))
