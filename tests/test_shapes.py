"""Keypoints, polygons, run-length masks and rotated boxes follow their image."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from annotated import BOXES, bbox_of, by_id, corners, one_image, read_mask, save_mask, star
from PIL import Image, ImageOps
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torchvision import tv_tensors
from torchvision.transforms import v2

pytestmark = pytest.mark.usefixtures("in_tmp_path")

WIDTH, HEIGHT = 160, 120
MASKS = ["--masks=mask.png", "--masks-out=moved.png", "--mask-fill=0"]
PERSON = {"id": 1, "name": "person", "keypoints": ["nose", "left_eye", "right_eye"]}
FACE = {"bbox": [30, 20, 60, 60], "keypoints": [60, 50, 2, 70.5, 40, 2, 50, 41, 1]}

# Each pipeline, and whether it mirrors.
MOVES = {
    "flip=h": True,
    "flip=v": True,
    "flip=h|flip=v": False,
    "rotate=90,expand=1": False,
    "crop=90x70,x=35,y=20|pad=9": False,
    "resize=211x97": False,
    "rrc=150,scale=0.3..0.5|flip=h": True,
    "rotate=33|crop=100x100,x=10,y=5|rotate=-50,expand=1": False,
    "affine=-1.1:0.2:150:0.1:0.9:-10": True,
    "perspective=1:0.1:-5:0.05:1.1:-8:0.001:0.0005:1": False,
    "remap=waves.npy": False,
    "remap=mirror.npy": True,
    "elastic=150,12": False,
}


@pytest.fixture(autouse=True)
def maps(in_tmp_path):
    y, x = np.mgrid[:HEIGHT, :WIDTH].astype("f4")
    waves = np.stack([0.8 * x + 20 + 4 * np.sin(y / 11), 0.9 * y + 3 * np.cos(x / 13)], 2)
    np.save("waves.npy", waves.astype("f4"))
    np.save("mirror.npy", waves[:, ::-1].astype("f4"))


def moved(roccv, pipeline, *options):
    roccv(pipeline, "in", *BOXES, *options)
    return by_id()


def pixels_of(annotation):
    coco = COCO("out.json")
    return coco.annToMask(annotation).astype(bool)


def fill(points):
    [runs] = rle.frPyObjects([np.ravel(points).tolist()], HEIGHT, WIDTH)
    return rle.decode(runs)


def outlined(points, **more):
    return {"bbox": bbox_of(points), "segmentation": [np.ravel(points).tolist()]} | more


def rings(annotation):
    return [np.reshape(ring, (-1, 2)).astype("f4") for ring in annotation["segmentation"]]


@pytest.mark.parametrize("pipeline", MOVES)
def test_a_keypoint_stays_on_its_spot_of_the_picture(roccv, pipeline):
    spots = np.array([[80.3, 60.8], [95.5, 45.2], [66.1, 72.6]])
    points = np.hstack([spots, [[2], [2], [1]]]).ravel().tolist()
    one_image([{"bbox": [50, 30, 60, 60], "keypoints": points}], categories=[PERSON])
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    blobs = [np.exp(-((x - a) ** 2 + (y - b) ** 2) / 6) for a, b in spots]
    Image.fromarray(np.rint(255 * np.stack(blobs, 2)).astype("u1")).save("in/a.png")

    [face] = moved(roccv, pipeline, "-o", "out").values()
    picture = np.array(Image.open("out/a.png"), "f8")
    y, x = np.mgrid[: picture.shape[0], : picture.shape[1]] + 0.5
    order = [0, 2, 1] if MOVES[pipeline] else [0, 1, 2]
    for point, channel in zip(np.reshape(face["keypoints"], (3, 3)), order, strict=True):
        center = [np.average(axis, weights=picture[..., channel]) for axis in (x, y)]
        assert point == pytest.approx([*center, [2, 2, 1][channel]], abs=0.15)


@pytest.mark.parametrize("pipeline", ["elastic", "elastic=120,4", "elastic=25,1.5"])
def test_no_keypoint_is_lost_in_a_rough_field(roccv, pipeline):
    spots = np.random.default_rng(7).uniform((30, 30), (130, 90), (500, 2)).round(2)
    points = np.hstack([spots, np.full((500, 1), 2)]).ravel().tolist()
    one_image([{"bbox": [30, 30, 100, 60], "keypoints": points}])
    [made] = moved(roccv, pipeline, "--flip-idx=none", "--manifest=m.jsonl").values()
    assert made["num_keypoints"] == 500

    # A picture of each pixel's own place shows where every pixel was read.
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    Path("places").mkdir()
    np.save("places/a.png.npy", np.stack([x, y, x], 2).astype("f4"))
    roccv(json.loads(Path("m.jsonl").read_text().splitlines()[1])["replay"], "places", "-o", "read")
    at = np.reshape(made["keypoints"], (1, -1, 3))[..., :2].astype("f4") - 0.5
    read = cv2.remap(np.load("read/a.png.npy"), at, None, cv2.INTER_LINEAR)[0, :, :2]
    assert np.linalg.norm(read - spots, axis=1).max() < 1


def test_a_fold_is_no_mirror(roccv):
    spots = np.random.default_rng(8).uniform((30, 30), (130, 90), (300, 2)).round(2).tolist()
    eyes = [{"bbox": [30, 30, 100, 60], "keypoints": [0, 0, 0, *at, 2, 0, 0, 0]} for at in spots]
    one_image(eyes, categories=[PERSON])
    made = moved(roccv, "elastic=40,1.5").values()
    _, lefts, rights = np.count_nonzero([eye["keypoints"][2::3] for eye in made], axis=0)
    assert lefts > 280
    assert rights == 0


@pytest.mark.parametrize("pipeline", ["crop=65x100,x=0,y=0|pad=40", "remap=left.npy|pad=40"])
def test_a_keypoint_that_leaves_stays_invisible(roccv, pipeline):
    np.save("left.npy", np.stack(np.mgrid[:100, :65][::-1], 2).astype("f4"))
    one_image([FACE | {"num_keypoints": 3}], categories=[PERSON])
    [face] = moved(roccv, pipeline).values()
    assert face["keypoints"] == [100, 90, 2, 0, 0, 0, 90, 81, 1]
    assert face["num_keypoints"] == 2


@pytest.mark.parametrize(
    "names",
    ["Nose LeftEye RightEye", "nose r_eye l_eye", "Neck LEye REye", "tail eye.L eye.R", "a FL FR"],
)
def test_sides_are_told_by_name(roccv, names):
    one_image([FACE], categories=[PERSON | {"keypoints": names.split()}])
    assert moved(roccv, "flip=h")[0]["keypoints"] == [100, 50, 2, 110, 41, 1, 89.5, 40, 2]


@pytest.mark.parametrize("names", ["", "1 2 3", "nez gauche droit", "left_ear left_eye right_eye"])
def test_sides_that_cannot_be_told_fail_only_a_mirror(roccv, names):
    one_image([FACE], categories=[PERSON | {"keypoints": names.split()}])
    assert "--flip-idx" in roccv("flip=h", "in", *BOXES, status=1).stderr
    assert by_id() == {}
    assert moved(roccv, "rotate=90,expand=1")[0]["keypoints"][:6] == [50, 100, 2, 40, 89.5, 2]
    assert moved(roccv, "flip=h", "--flip-idx=[0, 2, 1]")[0]["keypoints"][3:6] == [110, 41, 1]
    assert moved(roccv, "flip=h", "--flip-idx=none")[0]["keypoints"][3:6] == [89.5, 40, 2]


@pytest.mark.parametrize("twins", ["1,2,0", "0,3,1", "1,0", "left"])
def test_wrong_twins_are_refused(roccv, twins):
    one_image([FACE], categories=[PERSON])
    assert "--flip-idx" in roccv("flip", "in", *BOXES, f"--flip-idx={twins}", status=2).stderr


def runs_of(mask, packed):
    if packed:
        return {
            "size": mask.shape,
            "counts": rle.encode(np.asfortranarray(mask))["counts"].decode(),
        }
    flat = np.concatenate([[0], mask.ravel("F"), [2]])
    return {
        "size": mask.shape,
        "counts": np.diff(np.flatnonzero(np.diff(flat)), prepend=0).tolist(),
    }


def masked(mask, packed=True):
    box = cv2.boundingRect(mask)
    return {"bbox": box, "segmentation": runs_of(mask, packed), "iscrowd": int(not packed)}


@pytest.mark.parametrize("orientation", range(2, 9))
def test_stored_shapes_are_turned_with_their_photo(roccv, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    mask = fill(star(np.random.default_rng(0), [50, 40], 30))
    face = masked(mask) | {"keypoints": [0, 0, 0, 70.5, 40.5, 2, 0, 0, 0]}
    one_image([face], categories=[PERSON], exif=exif)
    [face] = moved(roccv, "copy", "--box-orientation=stored").values()

    marked = mask.copy()
    marked[40, 70] += 2
    Image.fromarray(marked).save("marked.png", exif=exif)
    upright = np.array(ImageOps.exif_transpose(Image.open("marked.png")))
    assert (pixels_of(face) == upright % 2).all()
    [[y, x]] = np.argwhere(upright >= 2) + 0.5
    eye = 2 if orientation in (2, 4, 5, 7) else 1
    assert face["keypoints"][3 * eye : 3 * eye + 3] == [x, y, 2]


@pytest.mark.parametrize("pipeline", [*MOVES, "resize=37x29", "hqresize=300x200|rcrop=128"])
def test_runs_move_exactly_as_a_mask_does(roccv, pipeline):
    rng = np.random.default_rng(2)
    mask = fill(star(rng, [80, 60], 70)) & (rng.uniform(size=(HEIGHT, WIDTH)) < 0.9)
    mask[0, 0] = mask[-1, -1] = 1
    save_mask("mask.png", mask)
    one_image([masked(mask, packed=True), masked(mask, packed=False)])
    packed, plain = moved(roccv, pipeline, *MASKS).values()
    wanted = read_mask("moved.png")
    assert packed["segmentation"]["counts"] == runs_of(wanted, True)["counts"]
    assert plain["segmentation"]["counts"] == runs_of(wanted, False)["counts"]
    assert packed["segmentation"]["size"] == list(wanted.shape)
    assert packed["area"] == plain["area"] == wanted.sum()


@pytest.mark.parametrize("pipeline", [*MOVES, "perspective=1:0:0:0:1:0:-0.012:0:1"])
def test_a_polygon_covers_what_its_mask_does(roccv, pipeline):
    points = star(np.random.default_rng(3), [80, 60], 58, points=14)
    save_mask("mask.png", fill(points))
    one_image([outlined(points)])
    [shape] = moved(roccv, pipeline, *MASKS, "--shapes=fit").values()
    wanted, made = read_mask("moved.png").astype(bool), pixels_of(shape)
    assert (wanted & made).sum() / (wanted | made).sum() > 0.9
    assert shape["area"] == pytest.approx(made.sum(), rel=0.01)
    assert shape["area"] == pytest.approx(sum(map(cv2.contourArea, rings(shape))), rel=1e-4)
    assert shape["bbox"] == pytest.approx(bbox_of(np.vstack(rings(shape))), abs=1e-3)


def test_clipping_keeps_just_what_lies_inside(roccv):
    rng = np.random.default_rng(4)
    stars = [star(rng, rng.uniform(45, 75, 2), 44, points=25) for _ in range(60)]
    stars = [np.rint(points) if i % 2 else points[::-1] for i, points in enumerate(stars)]
    one_image(map(outlined, stars))
    made = moved(roccv, "crop=40x30,x=70,y=65")
    window = np.array([[70, 65], [110, 65], [110, 95], [70, 95]], "f4")
    assert max(len(shape["segmentation"]) for shape in made.values()) > 1
    for number, points in enumerate(stars):
        # A star is a fan of triangles, whose signed areas within the window add up.
        fan = np.stack([0 * points + points[0], points, np.roll(points, -1, 0)], 1).astype("f4")
        inside = sum(
            np.sign(cv2.contourArea(t, True)) * cv2.intersectConvexConvex(t + 1e-3, window)[0]
            for t in fan
        )
        area = made[number]["area"] if number in made else 0
        assert area == pytest.approx(abs(inside), abs=0.3)


def test_a_cut_parts_a_polygon_with_no_seam(roccv):
    arch = [[10, 10], [90, 10], [90, 90], [70, 90], [70, 30], [30, 30], [30, 90], [10, 90]]
    one_image([outlined(arch, area=4000)])
    [legs] = moved(roccv, "crop=100x50,x=0,y=50").values()
    assert sorted(map(bbox_of, rings(legs))) == [[10, 0, 20, 40], [70, 0, 20, 40]]
    assert legs["area"] == 1600
    assert moved(roccv, "crop=20x40,x=40,y=50") == {}
    assert len(moved(roccv, "crop=20x40,x=40,y=50", "--shapes=drop")) == 1


def test_a_polygon_with_no_area_is_an_empty_mask(roccv):
    one_image([{"bbox": [1, 2, 4, 4], "segmentation": [[1, 2, 3, 4, 5, 6], [1, 2, 3, 4]]}])
    [line] = moved(roccv, "resize=80x60").values()
    assert pixels_of(line).shape == (60, 80)
    assert not pixels_of(line).any()


def test_a_box_moves_by_its_corners_unless_it_is_fitted(roccv):
    one_image([outlined([[80, 30], [110, 60], [80, 90], [50, 60]], area=1801.5)])
    plain, fitted, bare = (
        moved(roccv, "rotate=45", f"--shapes={how}")[0] for how in ["move", "fit", "drop"]
    )
    assert plain["bbox"] == bare["bbox"]
    assert plain["bbox"][2:] == pytest.approx([60 * 2**0.5] * 2, abs=1e-3)
    assert fitted["bbox"][2:] == pytest.approx([30 * 2**0.5] * 2, abs=1e-3)
    assert plain["area"] == fitted["area"] == 1801.5
    assert "segmentation" not in bare


def rotated(x, y, width, height, degrees):
    attributes = {"occluded": False, "rotation": degrees, "note": "kept"}
    return {"bbox": [x, y, width, height], "attributes": attributes}


def corners_of(annotation):
    x, y, width, height = annotation["bbox"]
    center = (x + width / 2, y + height / 2)
    return cv2.boxPoints((center, (width, height), annotation["attributes"]["rotation"]))


@pytest.mark.parametrize(
    ("pipeline", "matrix", "degrees"),
    [
        ("copy", [[1, 0, 0], [0, 1, 0]], 30),
        ("flip=h", [[-1, 0, WIDTH], [0, 1, 0]], 330),
        ("flip=v", [[1, 0, 0], [0, -1, HEIGHT]], 150),
        ("resize=320x240", [[2, 0, 0], [0, 2, 0]], 30),
        ("rotate=20", cv2.getRotationMatrix2D((80, 60), 20, 1), 10),
    ],
)
def test_a_rotated_box_moves_by_its_true_corners(roccv, pipeline, matrix, degrees):
    given = [rotated(50, 45, 60, 20, 30.0), rotated(70, 50, 10, 24, 0)]
    one_image(given)
    made = moved(roccv, pipeline)
    assert made[0]["attributes"] == given[0]["attributes"] | {"rotation": degrees}
    for number, box in enumerate(given):
        wanted = cv2.transform(corners_of(box)[None], np.array(matrix, "f8"))[0]
        distances = np.linalg.norm(corners_of(made[number])[:, None] - wanted, axis=2)
        assert distances.min(0).max() < 1e-3
        assert made[number]["area"] == pytest.approx(cv2.contourArea(wanted), rel=1e-5)


def test_a_rotated_box_that_is_cut_keeps_its_angle(roccv):
    one_image([rotated(20, 55, 120, 10, 30), rotated(60, 0, 60, 4, 45)])
    made = moved(roccv, "crop=80x120,x=0,y=0")
    assert made[0]["attributes"]["rotation"] == 30
    assert made[0]["bbox"][2:] == pytest.approx([60 + 5 * np.tan(np.pi / 6), 10], abs=1e-3)
    assert made[0]["area"] == pytest.approx(600)
    assert 1 not in made


def test_boxes_stay_upright_if_none_is_rotated(roccv):
    one_image([rotated(60, 40, 40, 40, 0.0)])
    [box] = moved(roccv, "rotate=45").values()
    assert box["attributes"]["rotation"] == 0
    assert box["bbox"][2] == pytest.approx(40 * 2**0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"segmentation": [[1, 2, 3, 4, 5]]}, "x and y in turn"),
        ({"segmentation": [[1, 2, 3, 4, 5, None]]}, "x and y in turn"),
        ({"segmentation": 5}, "polygons or a mask"),
        ({"segmentation": {"size": [WIDTH, HEIGHT], "counts": [19200]}}, "[120, 160]"),
        ({"segmentation": {"size": [HEIGHT, WIDTH], "counts": [5, 5]}}, "add up"),
        ({"segmentation": {"size": [HEIGHT, WIDTH], "counts": "~~"}}, "add up"),
        ({"keypoints": [1, 2, 2, 4]}, "visibility in turn"),
    ],
)
def test_a_bad_shape_fails_its_image_by_name(roccv, fault, cause):
    one_image([FACE, FACE | fault], categories=[PERSON])
    message = roccv("copy", "in", "-o", "out", *BOXES, status=1).stderr
    assert "in.json: annotation 1: " in message
    assert cause in message
    assert not Path("out/a.png").exists()
    assert len(moved(roccv, "copy", "--shapes=drop")) == 2


def test_shapes_are_read_from_a_pipe_too(roccv):
    coco = one_image([FACE], categories=[PERSON])
    wanted = moved(roccv, "flip")
    roccv("flip", "in", "--boxes=/dev/stdin", "--boxes-out=piped.json", input=json.dumps(coco))
    assert by_id("piped.json") == wanted


@pytest.mark.parametrize("measure", ["segm", "keypoints"])
def test_pycocotools_scores_the_output(roccv, measure):
    rng = np.random.default_rng(5)
    stars = [star(rng, rng.uniform(45, 75, 2), 40, points=17) for _ in range(4)]
    people = [
        outlined(points, keypoints=np.hstack([points, np.full((17, 1), 2)]).ravel().tolist())
        for points in stars
    ]
    one_image(people)
    roccv("rotate=-30..30|rrc=96,scale=0.6..1", "in", "--repeat=3", *BOXES)
    made = COCO("out.json")
    results = [box | {"score": 1, "segmentation": made.annToRLE(box)} for box in made.anns.values()]
    scoring = COCOeval(made, made.loadRes(results), measure)
    scoring.params.imgIds = list(made.imgs)
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_verify_sees_shapes(roccv):
    coco = one_image([FACE, rotated(50, 45, 60, 20, 30)], categories=[PERSON])
    moved(roccv, "flip|rotate=10", "--manifest=m.jsonl", "--flip-idx=none")
    roccv("verify", "m.jsonl", "--outputs")
    coco["annotations"][0]["keypoints"] = [61, *FACE["keypoints"][1:]]
    Path("in.json").write_text(json.dumps(coco))
    done = roccv("verify", "m.jsonl", status=1)
    assert "its boxes" in done.stdout + done.stderr


def test_a_manifest_of_the_first_release_knows_no_shapes(roccv):
    one_image([FACE])
    moved(roccv, "flip", "--manifest=m.jsonl", "--shapes=drop")
    header, line = map(json.loads, Path("m.jsonl").read_text().splitlines())
    del header["revision"], header["options"]["shapes"]
    Path("m.jsonl").write_text(f"{json.dumps(header)}\n{json.dumps(line)}\n")
    roccv("verify", "m.jsonl", "--outputs")


def test_preview_shows_outlines_and_keypoints(roccv):
    def sheet(*annotations):
        one_image(annotations, categories=[PERSON])
        Image.new("RGB", (WIDTH, HEIGHT), (90, 90, 90)).save("in/a.png")
        roccv("preview", "copy", "in", "--boxes=in.json", "-o", "sheet.png")
        return np.array(Image.open("sheet.png"))

    triangle = [[30, 20], [90, 50], [40, 80]]
    bare = sheet({"bbox": FACE["bbox"]})
    for shape in [FACE, outlined(triangle), masked(fill(triangle)) | {"bbox": FACE["bbox"]}]:
        drawn = (sheet(shape) != bare).any(2)
        assert 50 < drawn.sum() < drawn.size / 20
    left, right = ((sheet(FACE) == color).all(2) for color in [(0, 255, 0), (255, 128, 0)])
    assert np.argwhere(left)[:, 1].mean() > np.argwhere(right)[:, 1].mean()


def scattered_boxes():
    rng = np.random.default_rng(6)
    sides = np.exp(rng.uniform(-1.5, 4, (400, 2)))
    boxes = np.round(np.hstack([rng.uniform(0, 1, (400, 2)) * ((WIDTH, HEIGHT) - sides), sides]), 3)
    return one_image({"bbox": box} for box in [*boxes.tolist(), [50, 50, 1, 1]])["annotations"]


def test_sanitize_keeps_what_torchvision_keeps(roccv):
    boxes = tv_tensors.BoundingBoxes(
        corners(scattered_boxes()), format="XYXY", canvas_size=(HEIGHT, WIDTH)
    )
    cut = v2.functional.crop(boxes, 20, 30, 70, 90)
    kept = v2.SanitizeBoundingBoxes()({"boxes": cut, "labels": torch.arange(len(cut))})["labels"]
    assert list(moved(roccv, "crop=90x70,x=30,y=20|sanitize")) == kept.tolist()
    assert len(moved(roccv, "crop=90x70,x=30,y=20")) > len(kept)


def test_sanitize_keeps_what_ultralytics_keeps(roccv):
    augment = pytest.importorskip("ultralytics.data.augment")
    whole = corners(scattered_boxes()) * 3
    cut = (whole - [90, 60, 90, 60]).clip(0, [270, 210, 270, 210])
    kept = augment.RandomPerspective.box_candidates(whole.T, cut.T, ar_thr=20, area_thr=0.4)
    pipeline = "resize=480x360|crop=270x210,x=90,y=60|sanitize=visibility=0.4,side=2,aspect=20"
    assert list(moved(roccv, pipeline)) == np.flatnonzero(kept).tolist()


@pytest.mark.parametrize("last", ["crop=80x40,x=0,y=0", "remap=top.npy"])
def test_visibility_counts_every_cut(roccv, last):
    np.save("top.npy", np.stack(np.mgrid[:40, :80][::-1], 2).astype("f4"))
    one_image([{"bbox": [20, 10, 40, 40]}])
    cuts = f"crop=40x120,x=0,y=0|resize=80x240|{last}"
    assert len(moved(roccv, f"{cuts}|sanitize=0.125")) == 1
    assert len(moved(roccv, f"{cuts}|sanitize=0.126")) == 0


def test_sanitize_needs_no_boxes_and_changes_no_pixel(roccv):
    one_image([])
    roccv("sanitize=0.5", "in", "-o", "out")
    assert (read_mask("out/a.png") == read_mask("in/a.png")).all()
