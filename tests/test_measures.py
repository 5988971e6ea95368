"""--measures, and objects that are traced from masks into COCO's and YOLO's files."""

import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools import mask as coco_mask
from shim_gpu import UNTRIED, shim

pytestmark = pytest.mark.usefixtures("in_tmp_path")

NAMES = ["+1.png", '=HYPERLINK("x").png', "@a,b.png", "line\nbreak é.png"]


def squares(*sides):
    image = np.zeros((20, 60), "u1")
    for i, side in enumerate(sides):
        image[2 : 2 + side, 15 * i : 15 * i + side] = 255
    return image


def save(name, image):
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(image).save(name)


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.fixture
def cells():
    for name, sides in zip(NAMES, [(2, 3), (), (4,), (1, 1, 5)], strict=True):
        save(f"in/{name}", squares(*sides))
    Path("in/z.png").write_text("no picture")


def test_a_line_for_each_result_in_order(roccv, device, cells):
    roccv("components", "in", "--measures=m.jsonl", "--device", device, "--batch=2", status=1)
    *good, failed = read_lines("m.jsonl")
    assert [line["input"] for line in good] == NAMES
    assert [[row["area"] for row in line["components"]] for line in good] == [
        [4, 9],
        [],
        [16],
        [1, 1, 25],
    ]
    assert set(failed) == {"input", "copy", "error"}


def test_csv_is_safe_in_a_spreadsheet(roccv, cells):
    roccv("components", "in", "--measures=m.csv", status=1)
    rows = read_csv("m.csv")
    assert [row["input"] for row in rows] == [
        *(f"'{name}" for name in NAMES[:3]),
        NAMES[3],
        "z.png",
    ]
    assert [row["count"] for row in rows] == ["2", "0", "1", "3", ""]
    assert json.loads(rows[3]["components.area"]) == [1, 1, 25]
    assert [bool(row["error"]) for row in rows] == [False] * 4 + [True]


def test_a_hash_of_digits_stays_text(roccv):
    save("flat.png", np.full((8, 8), 9, "u1"))
    roccv("measure", "flat.png", "--measures=m.csv")
    assert read_csv("m.csv")[0]["phash"] == "'8000000000000000"


def test_a_line_for_each_object(roccv, cells):
    roccv("contours|minarearect", "in", "--measures=m.csv", "--per-object", status=1)
    rows = [(r["object"], r["contours.area"], r["rectangles.width"]) for r in read_csv("m.csv")]
    assert rows[:4] == [("0", "4", "2"), ("1", "1", "1"), ("", "", ""), ("0", "9", "3")]
    assert len(rows) == 8


@pytest.mark.parametrize(
    ("dark", "light", "dtype"), [(20, 200, "u1"), (100, 240, "u2"), (200, 3000, "u2")]
)
def test_the_recipe_counts_cells_at_any_depth(roccv, device, dark, light, dtype):
    y, x = np.mgrid[:150, :200] % 50 - 25
    noise = np.random.default_rng(0).integers(-15, 16, y.shape)
    save("well.png", (np.where(x * x + y * y < 100, light, dark) + noise).astype(dtype))
    pipeline = "gray|gauss=5|autocontrast|convert=u8|threshold=otsu|despeckle=20|components"
    line = roccv(pipeline, "well.png", "--dtype=keep", "--measures=-", "--device", device).stdout
    assert json.loads(line)["count"] == 12


def test_stages_measure_where_they_stand(roccv, device):
    pipeline = "measure|views=(resize=10x4|measure),(measure=p=0)"
    options = "synth:photo,size=30x20", "--repeat=2", "--device", device
    roccv(pipeline, *options, "--measures=m.csv")
    rows = [
        (r["copy"], r["view"], r["width"], r["width_2"], r["width_3"]) for r in read_csv("m.csv")
    ]
    assert rows == [
        (copy, *rest) for copy in "01" for rest in [("'0", "30", "10", ""), ("'1", "30", "", "")]
    ]


def test_fast_decode_leaves_measures_alone(roccv):
    roccv("copy", "synth:photo,size=512", "-o", "a.jpg")
    lines = [
        roccv("measure|resize=32", "a.jpg", "--measures=-", *fast).stdout
        for fast in ([], ["--fast-decode"])
    ]
    assert lines[0] == lines[1]


def test_resuming_still_measures_everything(roccv, cells):
    job = "measure", "in", "-o", "out/", "--measures=m.jsonl", "--resume"
    roccv(*job, status=1)
    first = read_lines("m.jsonl")
    roccv(*job, status=1)
    assert read_lines("m.jsonl") == first
    assert "phash" in first[0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["copy", "--measures=m.csv"], "no stage gives numbers"),
        (["measure", "--measures=m.txt"], "must end in .jsonl or .csv"),
        (["measure", "--measures=m.jsonl", "--per-object"], "must end in .csv"),
        (["measure", "--measures=m.csv", "--shard=0/2"], "{shard}"),
        (["measure", "--measures=m.jsonl", "--manifest=m.jsonl"], "m.jsonl"),
        (["minarearect", "--measures=m.csv"], "write contours|minarearect"),
        (["components|flip=h", "-o", "x.npy"], "no stage can follow components"),
        (["components", "-o", "x.png"], "labels cannot be written as"),
        (["copy", "--boxes-out=x.json"], "or the stage contours"),
        (["contours", "--boxes-out=labels/", "--shard=0/2"], "contours=names="),
    ],
)
def test_mistakes(roccv, words, message):
    assert message in roccv(words[0], "synth:photo,size=9", *words[1:], status=2).stderr
    assert not list(Path().iterdir())


def test_verify_checks_measures(roccv, device):
    roccv("measure", "synth:photo,size=40", "--manifest=m.jsonl")
    roccv("verify", "m.jsonl", "--device", device)
    recorded = read_lines("m.jsonl")[1]["measures_hash"]
    Path("m.jsonl").write_text(Path("m.jsonl").read_text().replace(recorded, "0" * 32))
    done = roccv("verify", "m.jsonl", "--device", device, status=1)
    assert "its measures" in done.stdout + done.stderr


def test_explain_says_what_the_host_does(roccv):
    mask = "synth:checker,size=32,channels=1"
    lines = roccv("explain", f"inpaint='{mask}'|contours|flip=h", "synth:photo,size=32").stdout
    assert [line.split()[0] for line in lines.splitlines() if "on the host" in line] == [
        "inpaint",
        "contours",
    ]


def test_an_untried_gpu_gives_the_same(roccv):
    job = (
        "inpaint='synth:checker,size=48,channels=1'|measure|threshold=128|contours|components",
        "synth:photo,size=48,count=3",
        "--measures=-",
    )
    assert (
        roccv(*job, "--device=gpu", env=shim(UNTRIED)).stdout == roccv(*job, "--device=cpu").stdout
    )


def test_small_classes_of_a_palette_or_16_bits_are_found(roccv):
    classes = squares(3, 4) // 255
    palette = Image.fromarray(classes, "P")
    palette.putpalette([255, 255, 255, 0, 0, 0])
    palette.save("palette.png")
    save("deep.png", classes.astype("u2"))
    roccv("components", "palette.png", "deep.png", "--measures=m.jsonl")
    assert [line["total_area"] for line in read_lines("m.jsonl")] == [25, 25]


def test_preview_shows_labels_and_traced_objects(roccv):
    save("a.png", squares(9, 9))

    def colours(pipeline):
        roccv("preview", pipeline, "a.png", "--repeat=1", "-o", "sheet.png")
        sheet = np.asarray(Image.open("sheet.png").convert("RGB")).reshape(-1, 3).astype(int)
        return len(np.unique(sheet[np.ptp(sheet, axis=1) > 200], axis=0))

    assert (colours("copy"), colours("components")) == (0, 2)
    assert colours("contours") > 0


def class_masks():
    draw = np.random.default_rng(0)
    smooth = [cv2.GaussianBlur(draw.random((90, 121)), (0, 0), sigma) for sigma in (0.5, 4)]
    masks = [np.digitize(s, np.quantile(s, [0.3, 0.7, 0.95])).astype("u1") for s in smooth]
    board = np.indices((40, 41)).sum(axis=0) % 2
    masks += [board.astype("u1"), np.full((9, 7), 3, "u1"), np.zeros((5, 5), "u1")]
    for i, mask in enumerate(masks):
        save(f"masks/{i}.png", mask)
    return masks


def painted(objects, shape):
    """From the class and the polygons of each. No two may overlap."""
    classes = np.zeros(shape, int)
    for number, polygons in objects:
        classes += number * coco_mask.decode(coco_mask.frPyObjects(polygons, *shape)).sum(
            axis=2
        ).astype(int)
    return classes


def objects_in(coco, image):
    return [
        (a["category_id"], a["segmentation"])
        for a in coco["annotations"]
        if a["image_id"] == image["id"]
    ]


def test_masks_become_coco_polygons(roccv, device):
    masks = class_masks()
    roccv("contours", "masks", "--boxes-out=coco.json", "--manifest=m.jsonl", "--device", device)
    coco = json.loads(Path("coco.json").read_text())
    assert coco["categories"] == [{"id": i, "name": str(i)} for i in (1, 2, 3)]
    for mask, image in zip(masks, coco["images"], strict=True):
        assert np.array_equal(painted(objects_in(coco, image), mask.shape), mask)
    sizes = {image["id"]: (image["height"], image["width"]) for image in coco["images"]}
    for one in coco["annotations"]:
        (runs,) = coco_mask.frPyObjects(one["segmentation"], *sizes[one["image_id"]])
        assert (one["area"], one["bbox"]) == (coco_mask.area(runs), coco_mask.toBbox(runs).tolist())
    roccv("verify", "m.jsonl", "--outputs")


def test_masks_become_yolo_polygons(roccv, device):
    masks = class_masks()
    roccv("contours=names=cat:dog:bird:fish", "masks", "--boxes-out=labels/", "--device", device)
    data = yaml.safe_load(Path("labels/data.yaml").read_text())
    assert (data["task"], list(data["names"].values())) == (
        "segment",
        ["cat", "dog", "bird", "fish"],
    )
    for i, mask in enumerate(masks):
        lines = [line.split() for line in Path(f"labels/{i}.txt").read_text().splitlines()]
        objects = [
            (int(c) + 1, [(np.array(p, float).reshape(-1, 2) * mask.shape[::-1]).ravel().tolist()])
            for c, *p in lines
        ]
        assert np.array_equal(painted(objects, mask.shape), mask)


def test_thresholded_photos_come_back_whole(roccv, test_data):
    photos = sorted((test_data / "photos").glob("*.jpg"))
    roccv("gray|threshold=otsu|contours", *photos, "-o", "out/", "--boxes-out=coco.json")
    coco = json.loads(Path("coco.json").read_text())
    assert coco["categories"] == [{"id": 1, "name": "object"}]
    assert len(coco["images"]) == len(photos) > 0
    for image in coco["images"]:
        mask = np.asarray(Image.open(f"out/{image['file_name']}").convert("L")) > 0
        runs = coco_mask.frPyObjects([p for _, (p,) in objects_in(coco, image)], *mask.shape)
        assert np.array_equal(coco_mask.decode(coco_mask.merge(runs)), mask)


def test_traced_objects_follow_later_stages(roccv):
    mask = class_masks()[1]
    roccv("contours|flip=h|crop=70x50,x=9,y=4", "masks/1.png", "--boxes-out=coco.json")
    coco = json.loads(Path("coco.json").read_text())
    assert np.array_equal(
        painted(objects_in(coco, coco["images"][0]), (50, 70)), mask[4:54, ::-1][:, 9:79]
    )


def test_shards_give_objects_ids_of_their_own(roccv):
    class_masks()
    for shard in range(2):
        roccv("contours", "masks", "--boxes-out={shard}.json", f"--shard={shard}/2")
    parts = [json.loads(path.read_text()) for path in Path().glob("*.json")]
    for key in "images", "annotations":
        ids = [entry["id"] for part in parts for entry in part[key]]
        assert len(set(ids)) == len(ids) >= 5


def test_classes_that_are_ignored_unnamed_or_coloured(roccv):
    save("void.png", np.maximum(squares(3) // 255, squares(0, 4)))
    save("colour.png", np.dstack([squares(3), squares(4), squares(3)]))
    roccv("contours=ignore=255", "void.png", "--boxes-out=labels/")
    assert len(Path("labels/void.txt").read_text().splitlines()) == 1
    assert (
        "ignore=255"
        in roccv("contours=names=cat", "void.png", "--boxes-out=a.json", status=1).stderr
    )
    assert "coloured at" in roccv("contours", "colour.png", "--boxes-out=b.json", status=1).stderr
