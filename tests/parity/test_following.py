"""Masks and boxes through each geometric stage, and the stages that work on boxes."""

import colorsys
import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
import torchvision.transforms.v2.functional as tv
from annotated import (
    BOXES,
    MASKS,
    SIZES,
    by_name,
    classes,
    coco_of,
    corners,
    make_data_set,
    read_mask,
    save_mask,
    write_coco,
)
from image_files import read_manifest
from PIL import Image
from torchvision import ops, tv_tensors

NEAREST = tv.InterpolationMode.NEAREST_EXACT


@pytest.fixture(autouse=True)
def coco(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_data_set()


def resize(size):
    def transform(x):
        if isinstance(x, tv_tensors.Mask):  # which would get the older nearest, half a pixel off
            return tv_tensors.Mask(tv.resize_image(x[None], size, NEAREST)[0])
        return tv.resize(x, size)

    return transform


def centred(x, side):
    """As center_crop pads an image. It can put that image's boxes a pixel away."""
    down, across = (side - length for length in tv.get_size(x))
    return pad([across // 2, down // 2, across - across // 2, down - down // 2])(x)


def pad(sides):
    return lambda x: tv.pad(x, sides, fill=255)


def letterbox(x):
    size = [int(side * 640 / max(tv.get_size(x)) + 0.5) for side in tv.get_size(x)]
    return centred(resize(size)(x), 640)


def as_boxes(annotations, size):
    boxes = torch.from_numpy(corners(annotations))
    return tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=size[::-1])


def assert_boxes(made, sources, expected):
    """Those of `expected` that have anything left are `made`, in order."""
    expected = tv.clamp_bounding_boxes(expected).numpy()
    is_left = (expected[:, 2:] - expected[:, :2]).min(axis=1) >= 1e-3
    assert [box["tag"] for box in made] == [sources[i]["tag"] for i in np.flatnonzero(is_left)]
    np.testing.assert_allclose(corners(made), expected[is_left], atol=1e-3, rtol=0)


def assert_follows(coco, name, made_name, transform):
    mask = tv_tensors.Mask(read_mask(Path("masks", name)))
    assert np.array_equal(read_mask(Path("out-masks", made_name)), transform(mask).numpy())
    sources = by_name(coco)[name]
    assert_boxes(by_name("out.json")[made_name], sources, transform(as_boxes(sources, SIZES[name])))


MOVES = {
    "@letterbox": letterbox,
    "resize=29": resize(29),
    "resize=130x21,filter=lanczos": resize([21, 130]),
    "hqresize=33x70": resize([70, 33]),
    "crop=20x11,x=17,y=9": lambda x: tv.crop(x, 9, 17, 11, 20),
    "ccrop=31x22": lambda x: tv.center_crop(x, [22, 31]),
    "ccrop=100": lambda x: centred(x, 100),
    "flip=h": tv.horizontal_flip,
    "flip=v|pad=1:2:3:4,border=reflect": lambda x: pad([1, 2, 3, 4])(tv.vertical_flip(x)),
    "crop=30,4,5|crop=20,1,2|pad=9": lambda x: pad([9])(tv.crop(x, 7, 5, 20, 20)),
    "rotate=180": lambda x: tv.vertical_flip(tv.horizontal_flip(x)),
    "clahe=2,7|open=5|gradient|jpeg=9|erase|composite=in/c.png,x=-5|gauss=5|adaptive=3,0": (
        lambda x: x
    ),
}


@pytest.mark.parametrize("pipeline", MOVES)
def test_masks_and_boxes_move_as_torchvision_moves_them(roccv, coco, pipeline):
    roccv(pipeline, "in", "-o", "out", *MASKS, *BOXES)
    for name in SIZES:
        assert_follows(coco, name, name, MOVES[pipeline])


def replayed(replay):
    def transform(x):
        for stage in replay.split("|"):
            numbers = [int(n) for n in re.findall(r"\d+", stage)]
            if stage.startswith("crop"):
                x = tv.crop(x, *numbers[::-1][:2], numbers[1], numbers[0])
            elif stage.startswith("resize"):
                x = resize(numbers[::-1])(x)
            elif stage.startswith("pad"):
                x = pad(numbers)(x)
            elif stage.startswith("flip"):
                x = tv.horizontal_flip(x)
        return x

    return transform


def test_each_draw_is_the_same_for_image_mask_and_boxes(roccv, coco, device):
    pipeline = "rcrop=60|rrc=48x32|flip=h,p=0.5|bc=0.2"
    options = ["--repeat=10", "--manifest=m.jsonl", "--batch=7", "--device", device]
    roccv(pipeline, "in", "-o", "out", *MASKS, *BOXES, *options)
    _, lines = read_manifest(Path("m.jsonl"))
    assert len({line["replay"] for line in lines}) == 30
    for line in lines:
        made_name = line["output"].removeprefix("out/")
        assert_follows(coco, line["input"], made_name, replayed(line["replay"]))


def spelt(matrix):
    return ":".join(map(repr, np.ravel(matrix).tolist()))


HALF = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
SHEAR = np.array([[0.9, 0.2, -6], [-0.1, 1.1, 5], [0, 0, 1]])
TILT = np.array([[0.9, 0.1, 3], [-0.05, 1.1, -5], [-0.002, 0.003, 1]])


@pytest.mark.parametrize(
    ("pipeline", "matrix"),
    [(f"affine={spelt(SHEAR[:2])},border=wrap", SHEAR), (f"perspective={spelt(TILT)}", TILT)],
    ids=["affine", "perspective"],
)
def test_a_matrix_moves_masks_as_opencv_and_boxes_as_torchvision(roccv, coco, pipeline, matrix):
    roccv(pipeline, "in", "-o", "out", *MASKS, *BOXES)
    # torchvision's matrix leads back from the result, and between the edges of pixels.
    back = np.linalg.inv(HALF @ matrix @ np.linalg.inv(HALF))
    coefficients = (back / back[2, 2]).ravel()[:8].tolist()
    warp, rows = (cv2.warpAffine, 2) if matrix is SHEAR else (cv2.warpPerspective, 3)
    for name, size in SIZES.items():
        mask = read_mask(Path("masks", name))
        expected = warp(mask, matrix[:rows], size, flags=cv2.INTER_NEAREST, borderValue=255)
        assert np.mean(read_mask(Path("out-masks", name)) != expected) < 1e-3
        sources = by_name(coco)[name]
        boxes = tv.perspective(as_boxes(sources, size), None, None, coefficients=coefficients)
        assert_boxes(by_name("out.json")[name], sources, boxes)


@pytest.mark.parametrize("degrees", [30, -100, 90])
def test_rotate_moves_boxes_as_torchvision_does(roccv, coco, degrees):
    roccv(f"rotate={degrees}", "in", *BOXES)
    for name, sources in by_name(coco).items():
        expected = tv.rotate(as_boxes(sources, SIZES[name]), degrees)
        assert_boxes(by_name("out.json")[name], sources, expected)


@pytest.mark.parametrize(
    ("pipeline", "slack"),
    [
        ("rotate=90,expand=1", 0),
        ("rotate=270,expand=1|padstack=multiple=32", 0),
        ("rotate=-180..180,expand=1,filter=cubic", 1.5),
        ("hqresize=150x120,roi=20.5:3.25:60:50.5", 0.5),
        ("perspective=-1:0:0:0:-1:0:-0.02:0:1,size=200x200", 0),
    ],
)
def test_a_box_stays_around_its_pixels(roccv, pipeline, slack):
    mask = np.zeros((64, 96), "u1")
    mask[10:41, 30:72] = 1
    save_mask("masks/a.png", mask)
    Image.fromarray(mask * 200).save("in/a.png")
    box = {"image_id": 100, "bbox": [30, 10, 42, 31]}
    write_coco(coco_of(SIZES) | {"annotations": [box]})
    roccv(pipeline, "in/a.png", "-o", "out", *MASKS, *BOXES)
    inside = read_mask("out-masks/a.png") == 1
    rows, columns = np.nonzero(inside)
    around = [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]
    np.testing.assert_allclose(corners(by_name("out.json")["a.png"]), around, atol=slack, rtol=0)
    assert np.mean(inside != (read_mask("out/a.png") > 100)) < 0.005


@pytest.mark.parametrize("kind", ["absolute", "relative"])
def test_a_map_moves_masks_as_opencv_and_boxes_with_their_pixels(roccv, coco, kind):
    places = np.dstack(np.meshgrid(np.arange(80), np.arange(50))).astype("f4")
    entries = places + 9 * np.sin(places[..., ::-1] / 11)
    np.save("map.npy", entries - places * (kind == "relative"))
    roccv(f"remap=map.npy,type={kind}", "in/a.png", "-o", "out", *MASKS, *BOXES)
    expected = cv2.remap(classes(96, 64), entries, None, cv2.INTER_NEAREST, borderValue=255)
    assert np.array_equal(read_mask("out-masks/a.png"), expected)
    made = by_name("out.json")["a.png"]
    assert len(made) > 9
    read = np.rint(entries * 32) / 32 + 0.5
    for box in made:
        source = corners([coco["annotations"][box["tag"]]])[0]
        rows, columns = np.nonzero(np.all((read >= source[:2]) & (read < source[2:]), axis=2))
        assert corners([box]).tolist() == [
            [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        ]


def test_part_of_a_mask_is_sampled_at_the_centres_of_the_result(roccv):
    roccv("hqresize=25x90,roi=20.5:3.25:60:50.5", "in/a.png", "-o", "out", *MASKS)
    columns = (20.5 + (np.arange(25) + 0.5) * 60 / 25).astype(int)
    rows = (3.25 + (np.arange(90) + 0.5) * 50.5 / 90).astype(int)
    assert np.array_equal(read_mask("out-masks/a.png"), classes(96, 64)[np.ix_(rows, columns)])


@pytest.mark.parametrize(
    ("iou", "score", "per_class"), [(0.5, 0, 1), (0.2, 0.4, 1), (0.3, 0, 0), (0, 0, 1), (1, 0, 0)]
)
def test_nms_keeps_what_torchvision_keeps(roccv, iou, score, per_class):
    coco = write_coco(coco_of(SIZES, boxes_each=200))
    roccv(f"nms={iou},{score},per_class={per_class}", "in", *BOXES)
    for name, sources in by_name(coco).items():
        sources = [box for box in sources if box["score"] >= score]
        kept = ops.batched_nms(
            torch.from_numpy(corners(sources)).float(),
            torch.tensor([box["score"] for box in sources]),
            torch.tensor([box["category_id"] * per_class for box in sources]),
            iou,
        )
        assert [box["tag"] for box in by_name("out.json")[name]] == [
            sources[i]["tag"] for i in kept
        ]


def drawn(image, annotations, white, thickness=2, color=None, fill=None):
    image = image.astype("f8")
    rows, columns = np.indices(image.shape[:2])
    for box, corner in zip(annotations, corners(annotations), strict=True):
        left, top, right, bottom = np.floor(corner + 0.5)
        depth = np.min([columns - left, rows - top, right - 1 - columns, bottom - 1 - rows], axis=0)
        hue = box["category_id"] * 137 % 360 / 360
        by_class = [
            int(255 * c + 0.501) * white / 255 for c in (*colorsys.hsv_to_rgb(hue, 1, 1), 1)
        ]
        outline = (depth >= 0) & (depth < thickness)
        for part, paint in [(outline, color or by_class), (depth >= thickness, fill)]:
            if paint:
                image[part] += (np.array(paint[:3]) - image[part]) * paint[3] / white
        image = np.rint(image) if white == 255 else image
    return image


@pytest.mark.parametrize(
    ("dtype", "style"),
    [
        ("u8", {}),
        ("f32", {}),
        ("u8", {"thickness": 5, "color": (255, 0, 40, 200), "fill": (0, 90, 255, 64)}),
        ("f32", {"thickness": 0, "fill": (0, 0.5, 1, 0.25)}),
    ],
)
def test_boxes_are_blended_over_the_image(roccv, device, dtype, style):
    coco = write_coco(coco_of(SIZES, boxes_each=40))
    stage = "boxes=" + ",".join(f"{key}={spelt(value)}" for key, value in style.items())
    options = ["--format=npy", "--boxes=in.json", "--dtype", dtype, "--device", device]
    roccv(stage.rstrip("="), "in", "-o", "out", *options)
    white = 255 if dtype == "u8" else 1
    for name, annotations in by_name(coco).items():
        expected = drawn(read_mask(Path("in", name)) * (white / 255), annotations, white, **style)
        made = np.load(Path("out", name).with_suffix(".npy"))
        np.testing.assert_allclose(made, expected, atol=1 if white == 255 else 1e-5, rtol=0)


def test_boxes_are_drawn_where_earlier_stages_left_them(roccv):
    roccv("resize=90x70|flip=h|nms=0.1", "in", "-o", "moved", *BOXES)
    roccv("boxes", "moved", "-o", "apart", "--boxes=out.json")
    roccv("resize=90x70|flip=h|nms=0.1|boxes", "in", "-o", "together", "--boxes=in.json")
    roccv("compare", "apart", "together")
    assert len(json.loads(Path("out.json").read_text())["annotations"]) < 36
