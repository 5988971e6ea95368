"""The detection recipes and the elastic field, against the libraries that people take them from."""

import json
import random
from types import SimpleNamespace

import numpy as np
import pytest
import references as ref
import torch
from drawing import (
    DRAWS,
    assert_same_columns,
    assert_same_distribution,
    assert_same_operations,
    assert_same_shares,
    numbers,
    stages_of,
)
from pictures import picture
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

WIDTH, HEIGHT = 120, 90
SIZE = f"{WIDTH}x{HEIGHT}"
BLANK = torch.empty(3, HEIGHT, WIDTH)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)


def first_numbers(replays):
    return np.array(
        [numbers(stages_of(replay)[0][1][0]) if replay != "copy" else [0] * 4 for replay in replays]
    )


def test_zoomout(replays):
    theirs = [v2.RandomZoomOut().make_params([BLANK])["padding"] for _ in range(DRAWS)]
    ours = first_numbers(replays("zoomout", SIZE))
    assert_same_columns(ours, theirs)
    assert np.allclose(
        (ours[:, 0] + ours[:, 2]) / WIDTH, (ours[:, 1] + ours[:, 3]) / HEIGHT, atol=0.02
    )
    assert_same_distribution(ours[:, 0] - ours[:, 1], [left - top for left, top, _, _ in theirs])


def test_scalejitter(replays):
    theirs = [v2.ScaleJitter((64, 32)).make_params([BLANK])["size"][::-1] for _ in range(DRAWS)]
    assert_same_columns(first_numbers(replays("scalejitter=64x32", SIZE)), theirs)


def test_the_crop_of_large_scale_jitter_has_one_draw_and_pads_right_and_bottom(replays):
    crops = [stages_of(replay)[0][1] for replay in replays("rcrop=20x70,style=lsj", SIZE)]
    x, y = (np.array([int(crop[key]) for crop in crops]) for key in "xy")
    assert np.array_equal(y, x // 5)
    assert_same_distribution(x, np.arange(100).repeat(40))
    assert set(replays("rcrop=130x100,style=lsj", SIZE, count=9)) == {
        f"crop={SIZE},x=0,y=0|pad=0:0:10:10"
    }


@pytest.mark.parametrize("size", [(40, 30), (15, 40)])
def test_detrs_scales(roccv, size):
    done = roccv(
        "@detr", "synth:checker,size={}x{},channels=1".format(*size), "--repeat=600", "--manifest=-"
    )
    ours = np.array([json.loads(line)["shape"][:2] for line in done.stdout.splitlines()[1:]])
    transform = v2.RandomShortestSize(range(480, 801, 32), 1333)
    theirs = np.array(
        [transform.make_params([torch.empty(3, *size[::-1])])["size"] for _ in range(DRAWS)]
    )
    # It multiplies by a ratio where Resize divides, so a side may come out a pixel short.
    sizes = np.unique(ours, axis=0)
    nearest = np.abs(theirs[:, None] - sizes).max(2)
    assert nearest.min(1).max() <= 1
    assert_same_shares(*((drawn.min(1) + 8) // 16 for drawn in (ours, theirs)))


def test_ssds_photometric_distortion(roccv, replays):
    names = "brightness", "contrast", "saturation", "hue"
    distortion = roccv("explain", "@ssd").stdout.partition("|zoomout")[0]
    ours = [
        [(name, float(arguments[0].replace(":", ""))) for name, arguments in stages_of(replay)]
        for replay in replays(distortion)
    ]
    theirs = []
    for drawn in (v2.RandomPhotometricDistort().make_params([BLANK]) for _ in range(DRAWS)):
        order = names if drawn["contrast_before"] else [names[i] for i in (0, 2, 3, 1)]
        theirs.append(
            [(name, drawn[f"{name}_factor"]) for name in order if drawn[f"{name}_factor"]]
        )
        if drawn["channel_permutation"] is not None:
            theirs[-1].append(
                ("channels", float("".join(map(str, drawn["channel_permutation"].tolist()))))
            )
    assert_same_operations(ours, theirs)


def write_coco(path, boxes_by_name):
    images = [{"id": i, "file_name": name} for i, name in enumerate(boxes_by_name)]
    annotations = [
        {
            "id": 100 * i + k,
            "image_id": i,
            "category_id": k,
            "bbox": [left, top, right - left, bottom - top],
        }
        for i, boxes in enumerate(boxes_by_name.values())
        for k, (left, top, right, bottom) in enumerate(boxes)
    ]
    path.write_text(json.dumps({"images": images, "annotations": annotations}))


def test_ioucrop(roccv, tmp_path):
    boxes, count = [[10, 5, 70, 60], [90, 60, 110, 85], [50, 40, 56, 48]], 1500
    Image.new("L", (WIDTH, HEIGHT)).save(tmp_path / "a.png")
    write_coco(tmp_path / "in.json", {"a.png": boxes})
    options = (
        "--boxes",
        tmp_path / "in.json",
        "--boxes-out",
        tmp_path / "out.json",
        "--repeat",
        count,
    )
    lines = roccv("ioucrop", tmp_path / "a.png", *options, "--manifest=-").stdout.splitlines()[1:]
    crops = [dict(stages_of(json.loads(line)["replay"])).get("crop") for line in lines]
    ours = [
        [*numbers(crop[0]), int(crop["x"]), int(crop["y"])] if crop else [0] * 4 for crop in crops
    ]
    kept = [[] for _ in crops]
    for annotation in json.loads((tmp_path / "out.json").read_text())["annotations"]:
        kept[annotation["image_id"] - 1].append(annotation["category_id"])

    given = tv_tensors.BoundingBoxes(
        torch.tensor(boxes, dtype=torch.float32), format="XYXY", canvas_size=(HEIGHT, WIDTH)
    )
    drawn = [v2.RandomIoUCrop().make_params([BLANK, given]) for _ in range(count)]
    assert_same_columns(
        ours, [[crop.get(key, 0) for key in ("width", "height", "left", "top")] for crop in drawn]
    )
    inside = (np.flatnonzero(crop.get("is_within_crop_area", [1] * 3)).tolist() for crop in drawn)
    assert_same_shares(map(tuple, kept), map(tuple, inside))


def displacements(process, stage, count):
    """Where each pixel was read from, less its own place."""
    places = np.indices((HEIGHT, WIDTH), "f4")[[1, 0, 0]].transpose(1, 2, 0).copy()
    results = process(f"{stage},border=replicate", [places], "--repeat", count)
    return np.array([result - places for result, _ in results])[..., :2], results


@pytest.mark.parametrize(("alpha", "sigma"), [(50.0, 5.0), (15.0, 1.5)])
def test_the_elastic_field_is_distributed_as_torchvisions(process, alpha, sigma):
    inside = np.s_[:, 20:-20, 20:-20]
    ours = displacements(process, f"elastic={alpha},{sigma}", 300)[0][inside]
    # Before 0.26, torchvision mistook the height for the width. On a square, all versions agree.
    square = torch.zeros(1, WIDTH, WIDTH)
    drawn = [
        v2.ElasticTransform(alpha, sigma).make_params([square])["displacement"] for _ in range(150)
    ]
    theirs = (torch.cat(drawn).numpy() * WIDTH / 2)[inside]
    for part in range(2):
        fields = [field[..., part] for field in (ours, theirs)]
        assert_same_distribution(*(field[:, ::15, ::15].ravel() for field in fields))
        assert fields[0].std() == pytest.approx(fields[1].std(), rel=0.05)
        for axis, lag in (
            (1, round(sigma)),
            (2, round(sigma)),
            (2, round(2 * sigma)),
            (1, round(4 * sigma)),
        ):
            alike = [
                np.mean(np.delete(field * np.roll(field, lag, axis), range(lag), axis))
                / field.var()
                for field in fields
            ]
            assert alike[0] == pytest.approx(alike[1], abs=0.07)
    assert abs(np.corrcoef(ours.reshape(-1, 2).T)[0, 1]) < 0.05


def test_elastic_has_torchvisions_pixels_given_the_field(process):
    [field], [(_, line)] = displacements(process, "elastic=90,4", 1)
    image = picture(WIDTH, HEIGHT)
    [(result, _)] = process(line["replay"], [image])
    displacement = torch.from_numpy(field / np.float32([WIDTH / 2, HEIGHT / 2]))[None]
    expected = ref.torchvision(v2.functional.elastic, displacement)(image)
    assert np.abs(result.astype(int) - expected)[9:-9, 9:-9].max() <= 1


@pytest.fixture(scope="module")
def augment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("YOLO_OFFLINE", "true")
        patch.setenv("YOLO_CONFIG_DIR", str(tmp_path_factory.mktemp("settings")))
        return pytest.importorskip("ultralytics.data.augment")


def yolo_sample(augment, image, shares=((0, 0, 1, 1),)):
    boxes = np.array(shares, float)
    return {
        "img": image,
        "resized_shape": image.shape[:2],
        "instances": augment.Instances(boxes, np.zeros((0, 1000, 2)), bbox_format="xyxy"),
        "cls": np.zeros((len(boxes), 1)),
        "im_file": "",
        "ori_shape": None,
    }


def test_raffine_draws_as_ultralytics_does(replays, augment, monkeypatch):
    transform, theirs = augment.RandomPerspective(30, 0.2, 0.5, 10, 0.001), []

    def note(image, matrix, **_):
        theirs.append(matrix.ravel())
        return image

    monkeypatch.setattr(ref.cv2, "warpPerspective", note)
    for _ in range(DRAWS):
        transform(yolo_sample(augment, np.empty((HEIGHT, WIDTH, 3), "u1")))
    stage = "raffine=degrees=30,translate=0.2,scale=0.5..1.5,shear=10,perspective=0.001"
    assert_same_columns(first_numbers(replays(stage, SIZE)), theirs)


def test_hsv_has_the_pixels_of_ultralytics(process, augment, monkeypatch):
    image = picture(WIDTH, HEIGHT)
    for result, line in process("hsv=-0.015..0.015,0.3..1.7,0.6..1.4", [image], "--repeat", 12):
        factors = [float(value) for value in stages_of(line["replay"])[0][1].values()]
        gains = np.subtract(factors, [0, 1, 1])
        monkeypatch.setattr(np.random, "uniform", lambda *_, drawn=gains: drawn)
        bgr = augment.RandomHSV(1, 1, 1)(yolo_sample(augment, image[..., ::-1].copy()))["img"]
        assert np.abs(result.astype(int) - bgr[..., ::-1]).max() <= 1


def test_a_mosaics_centre_is_drawn_as_ultralytics_draws_it(replays, augment):
    def dot(_):
        return yolo_sample(augment, np.zeros((1, 1, 3), "u1"))

    mosaic = augment.Mosaic(SimpleNamespace(cache=None, buffer=[0], get_image_and_label=dot), 20)
    centres = [mosaic(dot(0))["instances"].bboxes[3, :2] for _ in range(DRAWS)]
    ours = [numbers(stages_of(replay)[0][1]["center"]) for replay in replays("mosaic=20", "4x4")]
    assert_same_columns(ours, centres)
    assert np.ptp(ours) == 19


def test_a_mosaic_has_the_pixels_and_boxes_of_ultralytics(
    roccv, device, augment, tmp_path, monkeypatch
):
    side, shapes = 64, [(120, 90), (31, 50), (64, 40), (77, 201), (9, 9)]
    sizes = {f"{letter}.png": size for letter, size in zip("abcde", shapes, strict=True)}
    shares = np.array([[0.1, 0.2, 0.5, 0.6], [0.7, 0.05, 0.95, 0.3]])
    (tmp_path / "in").mkdir()
    for name, size in sizes.items():
        Image.fromarray(picture(*size)).save(tmp_path / "in" / name)
    write_coco(
        tmp_path / "in.json", {name: (shares * (size * 2)).tolist() for name, size in sizes.items()}
    )
    monkeypatch.chdir(tmp_path)
    options = (
        "--boxes=in.json",
        "--boxes-out=out.json",
        "--repeat=4",
        "--manifest=m.jsonl",
        "--device",
        device,
    )
    roccv(f"mosaic={side}", "in", "-o", "out", *options)
    written = json.loads((tmp_path / "out.json").read_text())["annotations"]
    assert len({annotation["id"] for annotation in written}) == len(written)

    def load(name):
        size = [
            min(int(np.ceil(length * (side / max(sizes[name])))), side) for length in sizes[name]
        ]
        tile = ref.opencv(ref.cv2.resize, size)(picture(*sizes[name]))
        return yolo_sample(augment, tile, shares)

    mosaic = augment.Mosaic(SimpleNamespace(cache=None, get_image_and_label=load), side)
    for line in map(json.loads, (tmp_path / "m.jsonl").read_text().splitlines()[1:]):
        drawn = [*numbers(stages_of(line["replay"])[0][1]["center"]), 0]
        monkeypatch.setattr(random, "uniform", lambda *_, left=drawn: left.pop())
        mosaic.get_indexes = lambda names=line["partners"]: names
        expected = mosaic(load(line["input"]))
        assert np.abs(np.array(Image.open(line["output"]), int) - expected["img"]).max() <= 1
        boxes = np.array([box["bbox"] for box in written if box["image_id"] == line["image_id"]])
        boxes[:, 2:] += boxes[:, :2]
        np.testing.assert_allclose(boxes, expected["instances"].bboxes, atol=1e-3)
