"""--masks and --boxes as files: finding, refusing, writing, recording and resuming them."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from annotated import (
    BOXES,
    MASKS,
    PALETTE,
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
from conftest import PROGRAM
from image_files import assert_same, noise, read_manifest, save
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

RANDOM = "rrc=48|flip=h,p=0.5|rotate=-9..9"


@pytest.fixture(autouse=True)
def coco(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_data_set()


def contents(*folders):
    files = [path for folder in folders for path in Path(folder).rglob("[!.]*") if path.is_file()]
    return {str(path): path.read_bytes() for path in files}


def test_a_mask_keeps_its_palette_whatever_the_image_becomes(roccv):
    options = ["--format=npy", "--dtype=f32", "--color=gray"]
    roccv("pad=0:0:0:1|normalize=0.5,0.5", "in", "-o", "out", *MASKS, *options)
    with Image.open("out-masks/a.png") as mask:
        assert (mask.mode, mask.getpalette()[: len(PALETTE)]) == ("P", PALETTE)
        assert_same(np.array(mask), np.pad(classes(96, 64), [(0, 1), (0, 0)], constant_values=255))


@pytest.mark.parametrize(
    ("name", "numbers", "options", "mode"),
    [
        ("a.png", classes(96, 64, count=4), {"palette": PALETTE[:12], "bits": 2}, "P"),
        ("a.png", classes(96, 64), {"transparency": 0}, "P"),
        ("a.png", classes(96, 64), {"palette": None, "transparency": 0}, "L"),
        ("a.png", classes(96, 64, count=2) > 0, {"palette": None}, "P"),
        ("a.png", noise(64, 96, dtype="u2"), {"palette": None}, "I;16"),
        ("a.tif", classes(96, 64), {}, "P"),
        ("a.gif", classes(96, 64), {"optimize": False}, "P"),
        ("a.bmp", classes(96, 64), {"palette": None}, "L"),
    ],
    ids=["2-bit", "transparent", "grey", "1-bit", "16-bit", "tiff", "gif", "bmp"],
)
def test_class_numbers_survive_however_they_were_saved(roccv, name, numbers, options, mode):
    os.remove("masks/a.png")
    save_mask(Path("masks", name), numbers, **options)
    roccv("resize=192x128|affine=1:0:3:0:1:0", "in/a.png", "-o", "out", *MASKS, "--mask-fill=0")
    with Image.open("out-masks/a.png") as mask:
        assert mask.mode == mode
        assert np.array_equal(
            mask, np.pad(np.kron(numbers, [[1, 1]] * 2), [(0, 0), (3, 0)])[:, :-3]
        )


def test_masks_may_be_named_by_a_pattern_or_as_files(roccv):
    os.rename("masks/a.png", "masks/a_labels.png")
    for masks in ["masks/{stem}_labels.png", "masks/a_labels.png"]:
        roccv("flip=v", "in/a.png", "-o", "one.jpg", "--masks", masks, "--masks-out", "one.png")
        assert_same(read_mask("one.png"), classes(96, 64)[::-1])
        os.remove("one.png")


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_mask_turns_with_its_image_and_boxes_are_upright(roccv, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    upright = np.array(
        ImageOps.exif_transpose(Image.open(save(Path("in/a.png"), classes(96, 64), exif=exif)))
    )
    coco = write_coco(coco_of({"a.png": upright.shape[::-1]}))
    ways = [(classes(96, 64), {"exif": exif}, "auto")]
    for numbers, said in [(classes(96, 64), "stored"), (upright, "upright")]:
        ways += [(numbers, {}, said)] + [(numbers, {}, "auto")] * (orientation >= 5)
    for numbers, options, said in ways:
        save_mask("masks/a.png", numbers, **options)
        roccv(
            "copy",
            "in/a.png",
            "-o",
            "out",
            *MASKS,
            *BOXES,
            f"--mask-orientation={said}",
            "--box-orientation=upright",
        )
        assert_same(read_mask("out-masks/a.png"), upright)
    np.testing.assert_allclose(corners(by_name("out.json")["a.png"]), corners(coco["annotations"]))


def test_every_decoder_gives_the_same_masks_and_boxes(roccv, device):
    save(Path("photos/a.jpg"), noise(64, 96, 3))
    os.truncate(save(Path("photos/c.jpg"), noise(40, 40, 3)), 1000)
    write_coco(coco_of({"a.jpg": (96, 64), "c.jpg": (40, 40)}))
    runs = []
    for where in ["cpu", device]:
        options = ["--manifest=-", "--device", where, "--decode", where]
        runs.append(roccv(f"{RANDOM}|boxes", "photos", *MASKS, *BOXES, *options, status=1).stdout)
        assert list(contents("out-masks")) == ["out-masks/a.png"]
    assert runs[0] == runs[1]


def test_fast_decode_changes_no_mask_and_no_box(roccv):
    save(Path("big/a.jpg"), noise(601, 803, 3))
    save_mask("masks/a.png", classes(803, 601))
    write_coco(coco_of({"a.jpg": (803, 601)}))
    runs = []
    for options in [[], ["--fast-decode"]]:
        roccv("rrc=32,scale=0.5..1", "big", *MASKS, *BOXES, "--manifest=m.jsonl", *options)
        runs += read_manifest(Path("m.jsonl"))[1]
    assert [key for key in runs[0] if runs[0][key] != runs[1][key]] == ["hash"]


def without_c(coco):
    return coco | {"images": coco["images"][:2], "annotations": coco["annotations"][:24]}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: os.remove("masks/c.png"), "its mask is missing: there is no masks/c.png"),
        (lambda: save(Path("masks/c.png"), noise(40, 40, 3)), "masks/c.png: it is RGB"),
        (lambda: save_mask("masks/c.png", classes(40, 41)), "40x41, but the image is 40x40"),
        (lambda: os.truncate("masks/c.png", 500), "masks/c.png: the file is truncated"),
        (lambda: write_coco(without_c(coco_of(SIZES))), "in.json has no image whose file_name is"),
        (lambda: write_coco(coco_of(SIZES | {"c.png": (9, 8)})), "40x40, but in.json says 9x8"),
        (lambda: Path("out/c.png").mkdir(parents=True), "out/c.png"),
    ],
    ids=["missing", "rgb", "size", "truncated", "unlisted", "listed size", "unwritable"],
)
def test_a_bad_pair_fails_by_name_and_leaves_nothing(roccv, device, damage, cause):
    damage()
    message = roccv("flip", "in", "-o", "out", *MASKS, *BOXES, "--device", device, status=1).stderr
    assert "in/c.png: " in message
    assert cause in message
    good = ["a.png", "deep/b.v2.png"]
    assert list(by_name("out.json")) == good
    assert set(contents("out", "out-masks")) == {
        f"{d}/{n}" for d in ["out", "out-masks"] for n in good
    }


def test_a_stack_has_a_mask_and_boxes_for_its_rows_alone(roccv):
    shutil.copy("in/a.png", "in/c.png")
    shutil.copy("masks/a.png", "masks/c.png")
    write_coco(coco_of(SIZES | {"c.png": SIZES["a.png"]}))
    roccv("flip", "in", "-o", "out.npy", *MASKS, *BOXES, status=1)
    images = json.loads(Path("out.json").read_text())["images"]
    assert [(image["file_name"], image["row"]) for image in images] == [("a.png", 0), ("c.png", 1)]
    assert set(contents("out-masks")) == {"out-masks/a.png", "out-masks/c.png"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("flip --masks masks", "--masks-out"),
        ("flip --masks-out x", "needs --masks"),
        ("flip --mask-fill 0", "needs --masks"),
        ("flip --mask-orientation stored", "needs --masks"),
        ("flip --box-orientation stored", "needs --boxes"),
        ("flip --masks masks --masks-out x --mask-orientation upright --no-orient", "--no-orient"),
        ("flip --boxes in.json", "--boxes-out"),
        ("flip --boxes-out x.json", "needs --boxes"),
        ("boxes", "the stage boxes needs --boxes"),
        ("flip --masks nowhere --masks-out x", "nowhere: No such file"),
        ("flip --boxes nowhere.json --boxes-out x.json", "nowhere.json: cannot be read"),
        ("flip --masks masks --masks-out masks", "would overwrite"),
        ("flip --masks masks --masks-out in", "would overwrite the input"),
        ("flip --masks masks --masks-out out", "both"),
        ("flip --masks masks --masks-out x.png", "holds one mask"),
        ("flip --masks masks --masks-out in.json", "not a folder"),
        ("flip --boxes in.json --boxes-out in.json", "would overwrite"),
        ("flip --boxes in.json --boxes-out m --manifest m", "both"),
        ("flip --boxes in.json --boxes-out x.json --shard 0/2", "{shard}"),
    ],
)
def test_a_wrong_command_writes_nothing(roccv, arguments, cause):
    before = contents(".")
    pipeline, *options = arguments.split()
    assert cause in roccv(pipeline, "in", "-o", "out", *options, status=2).stderr
    assert contents(".") == before


def test_pycocotools_loads_and_scores_the_output(roccv, coco):
    coco["annotations"][0] |= {"segmentation": [[1, 2, 3, 4, 5, 6]], "keypoints": [1, 2, 2]}
    coco["annotations"][1] |= {"attributes": {"note": 'é "a\\" }', "track": 2**63 + 1}}
    write_coco(coco)
    roccv("@letterbox", "in", "-o", "out", "--repeat=2", "--format=jpg", "--shapes=drop", *BOXES)

    made = COCO("out.json")
    assert (len(made.imgs), len(made.anns)) == (6, 72)
    assert made.dataset["categories"] == coco["categories"]
    for image in made.imgs.values():
        with Image.open(Path("out", image["file_name"])) as file:
            assert file.size == (image["width"], image["height"]) == (640, 640)
    for box in made.anns.values():
        source = coco["annotations"][box["tag"]]
        assert made.imgs[box["image_id"]]["source_id"] == source["image_id"]
        assert box["area"] == pytest.approx(box["bbox"][2] * box["bbox"][3])
        assert box.get("attributes") == source.get("attributes")
        assert not {"segmentation", "keypoints"} & set(box)

    scoring = COCOeval(made, made.loadRes([dict(box) for box in made.anns.values()]), "bbox")
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def with_text_for_numbers(coco):
    boxes = [box | {"bbox": list(map(str, box["bbox"]))} for box in coco["annotations"]]
    return json.dumps(coco | {"annotations": boxes})


def with_names(coco, rename):
    images = [image | {"file_name": rename(image["file_name"])} for image in coco["images"]]
    return json.dumps(coco | {"images": images})


@pytest.mark.parametrize(
    "respell",
    [
        lambda coco: "\ufeff" + json.dumps(coco, indent="\t").replace("\n", "\r\n") + "\r\n",
        lambda coco: json.dumps(dict(reversed(coco.items()))),
        lambda coco: json.dumps(coco).replace('"image_id": 100', '"image_id": "100"'),
        lambda coco: json.dumps(coco).replace('"image_id": 100', '"image_id": 100.0'),
        lambda coco: json.dumps(coco).replace("a.png", "\\u0061.png").replace("/", "\\/"),
        lambda coco: with_names(coco, lambda name: ".\\in\\" + name.replace("/", "\\")),
        lambda coco: with_names(coco, os.path.basename),
        with_text_for_numbers,
    ],
    ids=["windows", "order", "text ids", "float ids", "escapes", "above", "below", "quoted"],
)
def test_a_coco_file_means_the_same_however_it_is_spelt(roccv, coco, respell):
    roccv("flip", "in", "--boxes=in.json", "--boxes-out=plain.json")
    Path("in.json").write_bytes(respell(coco).encode())
    roccv("flip", "in", *BOXES)
    assert json.loads(Path("out.json").read_text()) == json.loads(Path("plain.json").read_text())


def test_a_file_name_that_fits_two_inputs_is_not_guessed(roccv):
    for split in ["train", "val"]:
        save(Path("in", split, "c.png"), noise(40, 40, 3))
    assert roccv("flip", "in", *BOXES, status=1).stderr.count("this input or another") == 2
    assert set(by_name("out.json")) == set(SIZES)


IMAGE = '{"id": 1, "file_name": "a.png"}'


def with_annotation(members):
    return f'{{"images": [{IMAGE}],\n"annotations": [{{{members}}}]}}'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ("0 0.5 0.5 0.1 0.1", "not COCO's JSON"),
        ('[{"image_id": 1}]', "a detector's results"),
        ('{"annotations": []}', 'no "images"'),
        ('{"images": []}', "lists no images"),
        ('{"images": [{"id": 1, "file_name": "z.png"}]}', "lists none of the inputs"),
        ('{"images": {}}', '"images" must be a list'),
        (f'{{"images": [{IMAGE}', "the JSON is truncated"),
        (f'{{"images": [{IMAGE},]}}', "column 45: this is not valid JSON"),
        (f'{{"images": [{IMAGE}]}} {{}}', "more follows"),
        ('{"images": [{"id": 1}]}', 'no "file_name"'),
        ('{"info": ' + "[" * 100_000, "nested"),
        (with_annotation('"image_id": 2, "bbox": [0, 0, 1, 1]'), 'no annotation has an "image_id"'),
        ('{"images": []}'.encode("utf-16"), "UTF-16"),
        ('{"images": [], "info": "é"}'.encode("latin-1"), "column 25: this is not UTF-8"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_broken_coco_file_is_named_with_its_cause(roccv, text, cause):
    Path("in.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    message = roccv("flip", "in", "-o", "out", *BOXES, status=2).stderr
    assert "in.json" in message
    assert cause in message
    assert not list(Path().glob("*out*"))


def record(roccv, *options):
    arguments = ["-o", "out", *MASKS, *BOXES, "--manifest=m.jsonl", "--repeat=2", *options]
    return roccv(RANDOM, "in", "--mask-fill=7", *arguments)


def shift_a_box(path):
    coco = json.loads(Path(path).read_text())
    coco["annotations"][0]["bbox"][0] += 1
    write_coco(coco, path)


def forge(key):
    text = Path("m.jsonl").read_text()
    Path("m.jsonl").write_text(text.replace(read_manifest(Path("m.jsonl"))[1][0][key], "0" * 32))


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda: save_mask("masks/c.png", classes(40, 40, 9)), "changed input: c.png: its mask"),
        (lambda: os.remove("masks/c.png"), "c.png, copy 0: it now fails: its mask is missing"),
        (lambda: shift_a_box("in.json"), "changed input: a.png: its boxes"),
        (lambda: forge("mask_hash"), "changed result: a.png, copy 0: its mask"),
        (lambda: forge("boxes_hash"), "changed result: a.png, copy 0: its boxes"),
        (lambda: save_mask("out-masks/c-1.png", classes(48, 48)), "changed output: out-masks/c-1"),
        (lambda: os.remove("out-masks/c-1.png"), "missing output: out-masks/c-1.png"),
        (lambda: shift_a_box("out.json"), "changed output: out.json"),
        (lambda: os.remove("out.json"), "missing output: out.json"),
    ],
)
def test_verify_says_what_changed(roccv, change, finding):
    record(roccv)
    roccv("verify", "m.jsonl", "--outputs")
    change()
    assert finding in roccv("verify", "m.jsonl", "--outputs", status=1).stdout


def test_a_replay_moves_the_mask_and_boxes_again(roccv):
    record(roccv)
    line = read_manifest(Path("m.jsonl"))[1][1]
    options = ["--masks=masks", "--mask-fill=7", "--boxes=in.json", "--manifest=-", "--seed=5"]
    again = json.loads(roccv(line["replay"], "in/a.png", *options).stdout.splitlines()[1])
    assert all(again[key] == line[key] for key in ["hash", "mask_hash", "boxes_hash"])


def test_shards_add_up_to_the_whole(roccv):
    roccv(RANDOM, "in", "-o", "out", "--repeat=2", *MASKS, *BOXES)
    whole, masks = json.loads(Path("out.json").read_text()), contents("out-masks")
    shutil.rmtree("out-masks")
    for shard in range(4):
        options = ["--boxes=in.json", "--boxes-out=part-{shard}.json", f"--shard={shard}/4"]
        roccv(RANDOM, "in", "-o", "out", "--repeat=2", *MASKS, *options)
    parts = [json.loads(Path(f"part-{shard}.json").read_text()) for shard in range(4)]
    for key in ["images", "annotations"]:
        assert [item for part in parts for item in part[key]] == whole[key]
    assert contents("out-masks") == masks


@pytest.mark.parametrize("output", ["out", "out/%d.tar"])
@pytest.mark.parametrize("others", [[], BOXES, [*BOXES, "--manifest=m.jsonl"]], ids=len)
def test_a_resumed_run_ends_with_whole_masks_and_boxes(roccv, device, output, others):
    command = [RANDOM, "in", "-o", output, "--repeat=2", *MASKS, *others, "--device", device]
    command += ["--shard-size=1"] * output.endswith(".tar")
    roccv(*command)
    whole = contents(".")
    first, _, *rest = sorted(contents("out"))
    untouched = {path: os.stat(path).st_mtime_ns for path in [first, "out-masks/a-0.png"]}
    for path in [rest[-1], "out-masks/c-1.png", *(["out.json"] if others else [])]:
        os.remove(path)
    roccv(*command, "--resume")
    assert contents(".") == whole
    assert untouched == {path: os.stat(path).st_mtime_ns for path in untouched}
    assert "mask_fill" in roccv(*command, "--resume", "--mask-fill=0", status=2).stderr


def test_a_run_that_is_killed_resumes_to_the_same_files(roccv):
    command = [RANDOM, "in", "-o", "out", *MASKS, *BOXES, "--manifest=m.jsonl", "--threads=1"]
    roccv(*command)
    whole = contents(".")
    for made in ["out", "out-masks"]:
        shutil.rmtree(made)
    os.rename("masks/c.png", "c.png")
    os.mkfifo("masks/c.png")
    with subprocess.Popen([PROGRAM, *command, "--resume"]) as run, open("masks/c.png", "wb"):
        run.kill()
    os.replace("c.png", "masks/c.png")
    assert list(contents("out")) == ["out/a.png"]
    assert "1 already done" in roccv(*command, "--resume").stderr
    assert contents(".") == whole
    assert not list(Path().rglob("*.tmp"))


def test_members_of_a_tar_find_their_masks_and_boxes(roccv):
    roccv("flip", "in", "-o", "out", *MASKS, "--boxes=in.json", "--boxes-out=plain.json")
    with tarfile.open("set.tar", "w") as tar:
        tar.add("in/a.png", "a.png")
    shutil.copytree("masks", "masks/set")
    roccv("flip", "set.tar", "-o", "out.tar", *MASKS, *BOXES)
    assert by_name("out.json") == {"set/a.png": by_name("plain.json")["a.png"]}
    assert_same(read_mask("out-masks/set/a.png"), read_mask("out-masks/a.png"))


def test_outputs_and_masks_inside_the_input_folder_are_no_inputs(roccv):
    os.rename("masks", "in/masks")
    command = ["flip", "in", "-o", "in/out", "--masks=in/masks", "--masks-out=in/moved"]
    for _ in range(2):
        roccv(*command, "--manifest=m.jsonl")
        assert len(read_manifest(Path("m.jsonl"))[1]) == len(SIZES)
    roccv("verify", "m.jsonl")


def test_preview_shows_masks_and_boxes(roccv):
    save(Path("in/c.png"), np.zeros((40, 40, 3), "u1"))
    save_mask("masks/c.png", np.pad(np.full((10, 10), 1, "u1"), [(0, 30), (0, 30)]))
    box = {"image_id": 102, "bbox": [20, 20, 10, 10], "category_id": 0}
    write_coco(coco_of(SIZES) | {"annotations": [box]})
    options = ["--masks=masks", "--boxes=in.json", "--cell=80", "--repeat=1"]
    roccv("preview", "flip=h", "in/c.png", "-o", "sheet.png", *options)
    sheet = read_mask("sheet.png")
    tinted, outlined = (np.all(sheet == color, axis=2) for color in [(0, 128, 36), (255, 0, 0)])
    assert (tinted.sum(), outlined.sum()) == (2 * 20 * 20, 2 * (20 * 20 - 16 * 16))
    left = np.flatnonzero(tinted.any(axis=0))[0]
    assert tinted[:, left + 88 + 60 : left + 88 + 80].sum() == 400
    assert outlined[:, left + 88 + 20 : left + 88 + 40].sum() == 144
