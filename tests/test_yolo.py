"""Folders of YOLO's text files: reading them, writing them, and converting from and to COCO."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from annotated import bbox_of, by_id, by_name, one_image, star
from image_files import noise, save
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO

pytestmark = pytest.mark.usefixtures("in_tmp_path")

SIZE = (200, 100)
IN = ["set/images", "--boxes=set/labels"]
OUT = ["-o", "out/images", "--boxes-out=out/labels"]
RANDOM = "rotate=-40..40|rrc=96,scale=0.3..1|flip=h,p=0.5"
POSE_DATA = "kpt_shape: [3, 3]  # a face\nflip_idx:\n- 0\n- 2\n- 1\nnames: ['cat', \"d: g\"]\n"

# A line of each task, and what flip=h makes of it.
LINES = {
    "detect": ("1 0.3 0.4 0.2 0.5", "1 0.7 0.4 0.2 0.5"),
    "segment": ("1 0.9 0.1 0.8 0.7 0.5 0.3", "1 0.1 0.1 0.2 0.7 0.5 0.3"),
    "pose": (
        "1 0.3 0.4 0.2 0.5 0.3 0.3 2 0.35 0.2 1 0 0 0",
        "1 0.7 0.4 0.2 0.5 0.7 0.3 2 0 0 0 0.65 0.2 1",
    ),
    "obb": ("1 0.2 0.2 0.4 0.6 0.35 0.7 0.15 0.3", "1 0.8 0.2 0.6 0.6 0.65 0.7 0.85 0.3"),
}
DATA = {"pose": POSE_DATA, "obb": "task: obb\n"}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())


def make_set(labels, data=None):
    """A picture for each name, and a file for each whose text is not None."""
    for seed, (name, text) in enumerate(labels.items()):
        save(Path(f"set/images/{name}.png"), noise(*SIZE[::-1], 3, seed=seed))
        if text is not None:
            write(f"set/labels/{name}.txt", text)
    if data:
        write("set/data.yaml", data)


def rows(text):
    return [[float(word) for word in line.split()] for line in text.splitlines()]


def written(name="a"):
    return rows(Path(f"out/labels/{name}.txt").read_text())


def contents(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file() and path.name[0] != "."]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("task", LINES)
def test_each_task_is_moved_and_can_be_read_again(roccv, task):
    line, flipped = LINES[task]
    make_set({"a": line, "deep/b.v2": line, "empty": "", "bare": None}, DATA.get(task))
    assert roccv("-q", "flip=h|resize=77x55", *IN, *OUT).stderr == ""
    assert written("a") == written("deep/b.v2") == rows(flipped)
    assert written("empty") == written("bare") == []

    roccv("flip=h", "out/images", "--boxes=out/labels", "--boxes-out=again")
    assert rows(Path("again/a.txt").read_text()) == rows(line)


@pytest.mark.parametrize("task", LINES)
@pytest.mark.parametrize(
    "respell",
    [
        lambda line: f"\ufeff{line}\r\n{line}\r\n",
        lambda line: f"{line}\r{line}",
        lambda line: f"\n  {line} \t\n \n{line}\n\n".replace(" 0", "\t0"),
        lambda line: f"{line}\n{line}".replace(" ", "\u00a0"),
        lambda line: f"1.0{line[1:]}\n" * 2,
        lambda line: f"{line} 0.87\n{line}\n",
        lambda line: (" ".join(f"{float(word):.18e}" for word in line.split()) + "\n") * 2,
    ],
)
def test_a_file_means_the_same_however_it_is_saved(roccv, task, respell):
    line, flipped = LINES[task]
    make_set({"a": respell(line)}, DATA.get(task))
    write("set/labels/classes.txt", "\ufeffcat\r\nbig dog\r\n")
    roccv("flip=h", *IN, *OUT)
    assert written() == rows(flipped) * 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.5 0.5 0.2", "it has 3 numbers"),
        ("0 0.5 0.5 0.2 0.2 0.1 0.9", "--yolo-task"),
        ("cat 0.5 0.5 0.2 0.2", "'cat' is not a number"),
        ("0 0,5 0,5 0,2 0,2", "a point in them"),
        ("0 nan 0.5 0.2 0.2", "'nan' is not a number"),
        ("0.5 0.5 0.5 0.2 0.2", "whole number"),
        ("-1 0.5 0.5 0.2 0.2", "whole number"),
        ("2 0.5 0.5 0.2 0.2", "names only 0 to 1"),
        ("0 100 50 20 20", "divide pixels"),
        ("0 0.5 0.5 -0.2 0.2", "negative"),
        ("0 0.5 0.5 0.2 0.2 17", "no score"),
    ],
)
def test_a_bad_line_is_named_and_fails_only_its_image(roccv, line, cause):
    good = LINES["detect"][0]
    make_set({"a": f"{good}\r\n\r\n{line}\r\n", "b": good}, "names: {0: cat, 1: dog}")
    message = roccv("copy", *IN, *OUT, status=1).stderr
    assert "set/labels/a.txt: line 3: " in message
    assert cause in message
    assert set(contents("out")) == {"images/b.png", "labels/b.txt", "labels/data.yaml"}


def test_utf16_is_named(roccv):
    make_set({"a": LINES["detect"][0].encode("utf-16")})
    assert "UTF-16" in roccv("copy", *IN, *OUT, status=1).stderr


@pytest.mark.parametrize(
    ("text", "task"),
    [
        (LINES["pose"][0], "pose"),
        (LINES["obb"][0] + "\n0 0.5 0.5 0.2 0.2 0.1 0.9", "segment"),
        (LINES["segment"][0] + "\n0 0.5 0.5 0.2 0.2", "segment"),
    ],
)
def test_the_lines_tell_the_task(roccv, text, task):
    make_set({"a": text})
    roccv("copy", *IN, *OUT)
    assert f"task: {task}\n" in Path("out/labels/data.yaml").read_text()


@pytest.mark.parametrize(
    ("line", "choices"),
    [(LINES["obb"][0], "obb or segment"), ("0 .5 .5 .4 .4 .4 .4 .6 .4 .5 .6", "segment or pose")],
)
def test_lines_that_may_be_of_two_tasks_need_the_option(roccv, line, choices):
    make_set({"a": line, "b": line + " 0.9"})
    assert f"--yolo-task {choices}" in roccv("copy", *IN, *OUT, status=2).stderr
    assert not Path("out").exists()
    roccv("copy", *IN, *OUT, "--yolo-task=segment")
    assert written() == rows(line)


def test_a_box_among_polygons_has_an_outline_too(roccv):
    make_set({"a": LINES["segment"][0] + "\n0 0.5 0.5 0.2 0.2"})
    roccv("copy", *IN, "--boxes-out=out.json")
    assert by_id()[2]["segmentation"] == [[80, 40, 120, 40, 120, 60, 80, 60]]


def test_keypoints_with_no_visibility(roccv):
    make_set({"a": "0 .5 .5 .4 .4 .4 .4 .6 .4 -1 -1"})
    assert "kpt_shape" in roccv("copy", *IN, *OUT, "--yolo-task=pose", status=2).stderr
    write("own.yaml", "names: [face]\nkpt_shape: [3, 2]\nkpt_names: {0: [l_eye, r_eye, chin]}")
    roccv("crop=100x100,x=0,y=0|flip=h", *IN, *OUT, "--yolo-data=own.yaml")
    assert written() == rows("0 .2 .5 .4 .4 -.001 -.001 .2 .4 -.001 -.001")


def test_a_pose_is_not_mirrored_without_its_twins(roccv):
    make_set({"a": LINES["pose"][0]})
    assert "--flip-idx" in roccv("flip=h", *IN, *OUT, status=1).stderr
    roccv("flip=h", *IN, *OUT, "--flip-idx=0,2,1")
    assert written() == rows(LINES["pose"][1])


def test_a_turned_photo_needs_the_option(roccv):
    make_set({"a": LINES["detect"][0]})
    exif = Image.Exif()
    exif[0x112] = 6
    save(Path("set/images/a.png"), noise(*SIZE[::-1], 3), exif=exif)
    assert "--box-orientation" in roccv("copy", *IN, *OUT, status=1).stderr
    for how, line in [("upright", LINES["detect"][0]), ("stored", "1 0.6 0.3 0.5 0.2")]:
        roccv("copy", *IN, *OUT, f"--box-orientation={how}")
        assert written() == rows(line)


def test_a_score_is_used_and_goes_into_coco(roccv):
    make_set({"a": "0 .5 .5 .4 .4 0.25\n0 .5 .5 .4 .5 0.75"})
    roccv("nms", *IN, "--boxes-out=out.json")
    assert [(box["bbox"], box["score"]) for box in by_id().values()] == [([60, 25, 80, 50], 0.75)]


@pytest.mark.parametrize("task", LINES)
def test_nothing_is_lost_on_the_way_through_coco(roccv, task):
    line, flipped = LINES[task]
    make_set({"a": line, "b": f"{line}\n0{line[1:]}", "c": None}, DATA.get(task))
    write("set/labels/classes.txt", "cat\nd: g\n")
    roccv("copy", *IN, "--boxes-out=out.json")
    coco = COCO("out.json")
    assert {id: kind["name"] for id, kind in coco.cats.items()} == {1: "cat", 2: "d: g"}
    assert [box["category_id"] for box in coco.anns.values()] == [2, 2, 1]
    assert [(i["width"], i["height"]) for i in coco.imgs.values()] == [SIZE] * 3

    roccv("flip=h", "set/images", "--boxes=out.json", *OUT)
    [made], [wanted] = written(), rows(flipped)
    assert made == pytest.approx(wanted, abs=2e-6)


def filled(row, size):
    points = np.reshape(row[1:], (-1, 2)) * size
    return rle.decode(rle.frPyObjects([points.ravel().tolist()], *size[::-1])[0])


def test_pieces_and_masks_become_one_polygon(roccv):
    rng = np.random.default_rng(0)
    pieces = [star(rng, [40, 40], 30), star(rng, [120, 80], 30)[::-1]]
    ring = cv2.circle(np.zeros((120, 160), "u1"), (70, 60), 40, 1, 15)
    ring[5:15, 140:155] = 1
    runs = {"size": [120, 160], "counts": rle.encode(np.asfortranarray(ring))["counts"].decode()}
    outline = [piece.ravel().tolist() for piece in pieces]
    one_image(
        [
            {"bbox": bbox_of(np.vstack(pieces)), "segmentation": outline, "category_id": 90},
            {"bbox": cv2.boundingRect(ring), "segmentation": runs, "category_id": 3},
            {"bbox": cv2.boundingRect(ring), "segmentation": runs, "category_id": 3, "iscrowd": 1},
        ],
        categories=[{"id": id, "name": f"kind {id}"} for id in (90, 3, 17)],
    )
    assert "crowds" in roccv("copy", "in", "--boxes=in.json", *OUT).stderr
    assert [row[0] for row in written()] == [2, 0]
    coco = COCO("in.json")
    for row, given in zip(written(), coco.loadAnns([0, 1]), strict=True):
        made, wanted = filled(row, (160, 120)), coco.annToMask(given)
        assert (made & wanted).sum() / (made | wanted).sum() > 0.95


def test_an_outline_becomes_its_least_rectangle(roccv):
    points = star(np.random.default_rng(1), [80, 60], 40)
    one_image([{"bbox": bbox_of(points), "segmentation": [points.ravel().tolist()]}])
    roccv("copy", "in", "--boxes=in.json", *OUT, "--yolo-task-out=obb")
    made = np.reshape(written()[0][1:], (4, 2)) * (160, 120)
    wanted = cv2.boxPoints(cv2.minAreaRect(points.astype("f4")))
    assert np.linalg.norm(made[:, None] - wanted, axis=2).min(0).max() < 0.01


def test_a_rotated_box_that_is_cut_stays_on_the_image_and_keeps_its_angle(roccv):
    points = cv2.boxPoints(((100, 50), (120, 16), 25)) / SIZE
    make_set({"a": " ".join(map(str, [0, *points.ravel()]))}, DATA["obb"])
    roccv("crop=100x100,x=0,y=0", *IN, *OUT)
    made = np.reshape(written()[0][1:], (4, 2)).astype("f4") * 100
    _, sides, degrees = cv2.minAreaRect(made)
    assert made.max() == 100
    assert (min(sides), degrees % 90) == pytest.approx((16, 25), abs=0.01)


def test_a_category_that_is_not_listed_has_no_class(roccv):
    one_image([{"bbox": [1, 1, 9, 9], "category_id": 5}])
    assert "category_id 5" in roccv("copy", "in", "--boxes=in.json", *OUT, status=1).stderr
    assert not Path("out/images/a.png").exists()


@pytest.mark.parametrize("task", [*LINES, "pose in 2D"])
def test_ultralytics_loads_what_is_written(roccv, task):
    utils = pytest.importorskip("ultralytics.data.utils")
    dataset = pytest.importorskip("ultralytics.data.dataset")
    if task in LINES:
        make_set({"a": LINES[task][0], "b": LINES[task][1], "c": None}, DATA.get(task))
    else:
        task, line = "pose", "1 .5 .5 .8 .8 .1 .1 .9 .9 -1 -1"
        make_set({"a": line, "b": line, "c": None}, POSE_DATA.replace("[3, 3]", "[3, 2]"))
    roccv(RANDOM, *IN, *OUT, "--repeat=8", "--format=jpg")
    data = utils.YAML.load("out/labels/data.yaml")
    pictures = (Path("out/labels") / data["train"]).resolve()
    loaded = dataset.YOLODataset(str(pictures), data=data, task=data["task"], augment=False)

    assert data["task"] == task
    assert len(loaded.labels) == 24
    assert sum(len(label["cls"]) for label in loaded.labels) >= 12
    for index, label in enumerate(loaded.labels):
        lines = written(Path(label["im_file"]).stem)
        assert loaded[index]["cls"].ravel().tolist() == [line[0] for line in lines]
    if task == "pose":
        assert (data["flip_idx"], data["names"]) == ([0, 2, 1], {0: "cat", 1: "d: g"})


def test_classes_and_boxes_are_those_of_ultralytics_converter(roccv):
    converter = pytest.importorskip("ultralytics.data.converter")
    ids = [
        id for id, number in enumerate(converter.coco91_to_coco80_class(), 1) if number is not None
    ]
    boxes = [{"bbox": [id / 2, 9, 30.5, id], "category_id": id} for id in ids]
    one_image(boxes, categories=[{"id": id, "name": str(id)} for id in ids])
    write("coco/instances_all.json", Path("in.json").read_text())
    converter.convert_coco("coco", "theirs")
    roccv("copy", "in", "--boxes=in.json", *OUT)
    theirs = rows(Path("theirs/labels/all/a.txt").read_text())
    np.testing.assert_allclose(written(), theirs, atol=1e-6)


@pytest.mark.parametrize(
    ("output", "names"),
    [
        ("out/labels --repeat=2", {"a-0.txt", "a-1.txt", "a-0.png", "a-1.png"}),
        ("x/{stem}_s.jpg", {"a_s.txt"}),
        ("one.png", {"one.txt"}),
        ("all.tar", {"a.txt"}),
        ("all.npy", {"a.txt"}),
    ],
)
def test_a_file_is_named_after_its_picture(roccv, output, names):
    make_set({"a": LINES["detect"][0]})
    for _ in range(2):
        roccv("copy", *IN, "--boxes-out=out/labels", "-o", *output.split())
    assert set(contents("out/labels")) == names | {"data.yaml"}


@pytest.mark.parametrize("output", ["out/images", "all.tar"])
def test_each_view_has_a_file(roccv, output):
    line, flipped = LINES["detect"]
    make_set({"a": line})
    roccv("views=(copy),(flip=h)", *IN, "-o", output, "--boxes-out=out/labels")
    names = sorted(path.stem for path in Path("out/labels").glob("*.txt"))
    assert [written(name) for name in names] == [rows(line), rows(flipped)]
    assert output == "all.tar" or names == sorted(Path(name).stem for name in contents(output))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--boxes-out=set/labels --overwrite", "a file that the job reads"),
        ("--boxes-out=set --overwrite", "a file that the job reads"),
        ("--boxes-out=mine", "no record of writing it"),
        ("--boxes-out=theirs", "no record of writing it"),
        ("--boxes-out=x --manifest=x/a.txt", "both"),
        ("--boxes-out=mine/a.txt/", "mine/a.txt"),
        ("--boxes-out=x.json --yolo-task-out=obb", "needs a folder"),
        ("--boxes-out=x --yolo-task-out=pose", "needs keypoints"),
        ("--boxes-out=x --yolo-data=mine/a.txt", "mine/a.txt: line 2"),
        ("--boxes-out=x --yolo-data=theirs/data.yaml", "flip_idx must"),
    ],
)
def test_a_wrong_command_writes_nothing(roccv, options, cause):
    make_set({"a": LINES["detect"][0]}, "names: [cat, dog]")
    write("mine/a.txt", "my notes:\n\tnone")
    write("theirs/data.yaml", "flip_idx: [1, 1]")
    before = contents(".")
    assert cause in roccv("flip", *IN, "-o", "out", *options.split(), status=2).stderr
    assert contents(".") == before


def test_the_wrong_folder_is_not_taken_for_backgrounds(roccv):
    make_set({"train/a": LINES["detect"][0]})
    message = roccv("flip", "set/images/train", IN[1], *OUT, status=2).stderr
    assert "set/labels/a.txt" in message


def test_two_pictures_cannot_share_a_file(roccv):
    make_set({"a": LINES["detect"][0]})
    Image.open("set/images/a.png").save("set/images/a.jpg")
    assert "labels/a.txt" in roccv("flip", *IN, *OUT, status=2).stderr


@pytest.fixture
def several(in_tmp_path):
    make_set({name: LINES["segment"][0] for name in "abcde"} | {"f": None})


@pytest.mark.usefixtures("several")
def test_shards_share_a_folder_and_agree_on_ids(roccv):
    roccv(RANDOM, *IN, *OUT, "--repeat=2")
    roccv(RANDOM, *IN, "--repeat=2", "--boxes-out=whole.json")
    whole, parts = contents("out"), {}
    shutil.rmtree("out")
    for shard in range(3):
        options = [RANDOM, *IN, "--repeat=2", f"--shard={shard}/3"]
        roccv(*options, *OUT)
        roccv(*options, "--boxes-out=part{shard}.json")
        parts |= by_name(f"part{shard}.json")
    assert contents("out") == whole
    assert parts == by_name("whole.json")


@pytest.mark.usefixtures("several")
@pytest.mark.parametrize("boxes", ["out/labels", "out/boxes.json"])
def test_resuming_ends_as_a_fresh_run_does(roccv, boxes):
    job = [f"{RANDOM}|boxes", *IN, "-o", "out/images", "--boxes-out", boxes, "--manifest=out/m"]
    roccv(*job)
    write("set/labels/b.txt", "\n".join(LINES["segment"]))
    write("set/labels/f.txt", LINES["segment"][1])
    write("set/labels/c.txt", "bad")
    Path("out/labels/d.txt").unlink(missing_ok=True)
    kept = Path("out/images/e.png").stat().st_ino
    roccv(*job, "--resume", status=1)
    assert Path("out/images/e.png").stat().st_ino == kept
    resumed = contents("out")
    shutil.rmtree("out")
    roccv(*job, status=1)
    assert resumed == contents("out")


@pytest.mark.usefixtures("several")
def test_verify_checks_the_files_that_are_read_and_written(roccv):
    roccv(RANDOM, *IN, *OUT, "--manifest=m.jsonl", "--yolo-task=segment")
    line = json.loads(Path("m.jsonl").read_text().splitlines()[1])
    assert line["boxes_file"] == "out/labels/a.txt"
    roccv("verify", "m.jsonl", "--outputs")

    write("out/labels/a.txt", "0" + Path("out/labels/a.txt").read_text()[1:])
    Path("out/labels/f.txt").unlink()
    write("set/labels/b.txt", "1 0.9 0.1 0.8 0.7 0.5 0.4")
    done = roccv("verify", "m.jsonl", "--outputs", status=1)
    for finding in ["out/labels/a.txt", "out/labels/f.txt", "b.png: its boxes"]:
        assert finding in done.stdout + done.stderr
