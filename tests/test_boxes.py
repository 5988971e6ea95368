"""COCO files as labelling tools write them: finding the image, bad annotations, ids and areas."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from annotated import BOXES, by_name, write_coco
from image_files import noise, save
from PIL import Image

pytestmark = pytest.mark.usefixtures("in_tmp_path")

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café.png") for form in ("NFC", "NFD"))


def make_images(*names):
    for name in names:
        save(Path("images", name), noise(40, 60, 3))


def box(image_id=1, **members):
    return {"image_id": image_id, "bbox": [5, 5, 50, 30], "category_id": 1} | members


def write(images, annotations=None):
    """An image may be a file_name. By default each has one box, whose class is the image's id."""
    images = [
        {"id": number} | ({"file_name": image} if isinstance(image, str) else image)
        for number, image in enumerate(images, 1)
    ]
    own = [box(image["id"], category_id=image["id"]) for image in images]
    return write_coco(
        {"images": images, "annotations": own if annotations is None else annotations}
    )


def classes_by_name():
    return {name: [b["category_id"] for b in boxes] for name, boxes in by_name("out.json").items()}


def written(path="out.json"):
    return json.loads(Path(path).read_text())


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("a.png", "/srv/media/upload/2/a.png"),
        ("a.png", "C:\\Users\\me\\set\\a.png"),
        ("deep/a.png", "../elsewhere/a.png"),
        ("a.png", {"coco_url": "http://images.example/val2017/a.png"}),
        ("a.png", {"file_name": None, "coco_url": "http://images.example/a.png?size=2"}),
        ("a b.png", "https://images.example/a%20b.png"),
        (COMPOSED, DECOMPOSED),
        (DECOMPOSED, COMPOSED),
        (DECOMPOSED, f"/srv/{COMPOSED}"),
    ],
    ids=ascii,
)
def test_an_image_is_found_by_its_base_name(roccv, name, image):
    make_images(name, "z.png")
    write(["z.png", image])
    roccv("copy", "images", *BOXES)
    assert classes_by_name() == {name: [2], "z.png": [1]}


def test_folders_tell_equal_base_names_apart(roccv):
    make_images("cat/1.png", "dog/1.png", "cow/1.png", COMPOSED, DECOMPOSED)
    write(["/srv/dog/1.png", "/srv/cat/1.png", COMPOSED, DECOMPOSED])
    assert "several that end like it" in roccv("copy", "images", *BOXES, status=1).stderr
    assert classes_by_name() == {"dog/1.png": [1], "cat/1.png": [2], COMPOSED: [3], DECOMPOSED: [4]}


@pytest.mark.parametrize(
    ("listed", "found"), [("/srv/1.png", {}), ("/srv/dog/1.png", {"dog/1.png": [1]})]
)
@pytest.mark.parametrize("options", [[], ["--shard=0/2", "--boxes-out=out{shard}.json"]])
def test_a_base_name_that_fits_two_inputs_is_not_guessed(roccv, listed, found, options):
    make_images("cat/1.png", "dog/1.png")
    write([listed])
    message = roccv("copy", "images", "--boxes=in.json", *(options or BOXES[2:]), status=1).stderr
    assert "images/cat/1.png: the file_name" in message
    assert by_name("out0.json") == {} if options else classes_by_name() == found


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (box(2, bbox=[30, 12, -10, -5]), "negative"),
        *(
            (box(2, bbox=bbox), "four finite numbers")
            for bbox in ([], None, "1,2,3,4", [1, 2, 3], [[1, 2, 3, 4]], [0, float("nan"), 1, 1])
        ),
        ({"image_id": 2}, 'no "bbox"'),
        (box(2, score="high"), '"score" must be'),
    ],
    ids=ascii,
)
def test_a_bad_annotation_fails_its_image_alone(roccv, bad, cause):
    make_images("a.png", "b.png", "c.png")
    lines = map(json.dumps, [box(1), box(2), bad, box(3), bad | {"image_id": 4}])
    coco = json.dumps(write(["a.png", "b.png", "c.png", "no input.png"], []))
    Path("in.json").write_text(coco.replace("[]", "[\n" + ",\n".join(lines) + "]"))
    failure, _ = roccv("copy", "images", "-o", "out", *BOXES, status=1).stderr.splitlines()
    assert "images/b.png: in.json: line 4, column" in failure
    assert cause in failure
    assert classes_by_name() == {"a.png": [1], "c.png": [1]}
    assert sorted(path.name for path in Path("out").glob("*.png")) == ["a.png", "c.png"]


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        ([{"id": 7, "file_name": "b.png"}, {"id": 7, "file_name": "z.png"}], 'the same "id"'),
        (["b.png", "b.png"], 'the same "file_name"'),
        ([{"id": None, "file_name": "b.png"}], 'no "id"'),
        ([{}], "has no image whose file_name is b.png"),
    ],
)
def test_a_bad_image_fails_alone(roccv, images, cause):
    make_images("a.png", "b.png")
    write(["a.png", *images], [box(1)])
    assert cause in roccv("copy", "images", *BOXES, status=1).stderr
    assert classes_by_name() == {"a.png": [1]}


@pytest.mark.parametrize("annotations", [None, [None]])
def test_null_is_no_annotation(roccv, annotations):
    make_images("a.png")
    write_coco(write(["a.png"]) | {"annotations": annotations})
    roccv("copy", "images", *BOXES)
    assert classes_by_name() == {"a.png": []}


def test_annotations_of_no_image_are_counted(roccv):
    make_images("a.png")
    write(["a.png"], [box(1), box(9), box(None)])
    assert "warning: 2 annotations left out" in roccv("copy", "images", *BOXES).stderr
    assert classes_by_name() == {"a.png": [1]}


@pytest.mark.parametrize(
    ("pipeline", "given", "area"),
    [
        ("copy", 600, 600),
        ("flip=h|pad=3", 702.1057499999998, 702.1057499999998),
        ("copy", "600", 600),
        ("resize=120x20", 600, 600),
        ("resize=30x20", 600, 150),
        ("crop=30x40,x=0,y=0", 600, 300),
        *(("resize=30x20", unknown, 375) for unknown in [None, -1, "", "6x"]),
    ],
)
def test_an_area_is_scaled_as_its_box_is(roccv, pipeline, given, area):
    make_images("a.png")
    write(["a.png"], [box(area=given)])
    roccv(pipeline, "images", *BOXES)
    assert written()["annotations"][0]["area"] == area


@pytest.mark.parametrize("options", [[], ["--repeat=3"]])
def test_boxes_that_do_not_fit_their_image_are_counted(roccv, options):
    make_images("a.png")
    sound = [[0, 0, 60, 40], [10.005, 0, 50, 5]]
    write(["a.png"], [box(bbox=bbox) for bbox in sound])
    assert "warning" not in roccv("crop=9x9", "images", *BOXES, *options).stderr
    strays = [[100, 100, 5, 5], [5, 5, 0, 9], [20, 10, 50, 30], [-2, 0, 9, 9], [30, 20, 55, 35]]
    write(["a.png"], [box(bbox=bbox) for bbox in sound + strays])
    message = roccv("copy", "images", *BOXES, *options).stderr
    assert "3 clipped at the image's edge, and 2 dropped" in message
    assert written()["annotations"][2]["bbox"] == [20, 10, 40, 30]


@pytest.mark.parametrize("ids", [(397133, 0), ("left", "rïght"), (2**63 + 1, -4)], ids=ascii)
def test_one_copy_keeps_its_ids(roccv, ids):
    make_images("a.png", "b.png")
    images = [{"id": i, "file_name": name} for i, name in zip(ids, ["a.png", "b.png"], strict=True)]
    write(images, [box(ids[0], id=ids[1]), box(ids[1], id=ids[0])])
    roccv("flip", "images", *BOXES, "--manifest=m.jsonl")
    assert [(i["id"], i["source_id"]) for i in written()["images"]] == [(i, i) for i in ids]
    assert [(b["image_id"], b["id"]) for b in written()["annotations"]] == [ids, ids[::-1]]
    roccv("verify", "m.jsonl", "--outputs")


def test_annotations_that_lack_an_id_or_share_one_get_their_own(roccv):
    make_images("a.png")
    write(["a.png"], [box(), box(id=1), box(id=1), box(id=2)])
    roccv("copy", "images", *BOXES)
    ids = [each["id"] for each in written()["annotations"]]
    assert (ids[1], ids[3], len(set(ids))) == (1, 2, 4)


@pytest.mark.parametrize("copies", [1, 2])
def test_a_second_pass_keeps_the_first_source_id(roccv, copies):
    make_images("a.png")
    write([{"id": 77, "file_name": "a.png"}])
    roccv("flip", "images", "-o", "out", *BOXES, "--repeat=2")
    roccv("flip", "out", "--boxes=out.json", "--boxes-out=again.json", "--repeat", copies)
    images = written("again.json")["images"]
    assert [(i["id"], i["source_id"]) for i in images] == [(n + 1, 77) for n in range(2 * copies)]


def turn_a_marked_image(orientation):
    """Returns the box around its bright pixels, as they are stored."""
    pixels = np.zeros((40, 64), "u1")
    pixels[5:20, 5:55] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    save(Path("images/a.png"), pixels, exif=exif)
    return [box(bbox=[5, 5, 50, 15])]


@pytest.mark.parametrize("size", [{"width": 64, "height": 40}, {}], ids=["listed", "unlisted"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_boxes_on_the_stored_pixels_turn_with_them(roccv, orientation, size):
    write([{"file_name": "a.png"} | size], turn_a_marked_image(orientation))
    line = ["copy", "images", "-o", "out", *BOXES, "--manifest", "m.jsonl"]
    if orientation < 5 or not size:
        assert "--box-orientation stored or upright" in roccv(*line, status=1).stderr
        line.append("--box-orientation=stored")
    else:
        assert "against" in roccv(*line, "--box-orientation=upright", status=1).stderr
    assert "warning" not in roccv(*line).stderr
    left, top, right, bottom = Image.open("out/a.png").getbbox()
    assert written()["annotations"][0]["bbox"] == [left, top, right - left, bottom - top]
    roccv("verify", "m.jsonl", "--outputs")


def test_a_turned_image_without_boxes_is_not_in_doubt(roccv):
    turn_a_marked_image(3)
    write(["a.png"], [])
    roccv("copy", "images", "-o", "out", *BOXES)
    assert classes_by_name() == {"a.png": []}
