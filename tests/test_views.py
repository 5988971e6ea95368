"""Several results from one decode, through every output."""

import json
import os
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

VIEWS = "views=(rrc=24|flip=p=0.5),(rrc=8),count=2:3,names=global:local"
NAMES = ["global0", "global1", "local0", "local1", "local2"]
STEMS = ["cat/a", "cat/b", "dog/c"]


@pytest.fixture(autouse=True)
def inputs(in_tmp_path):
    random = np.random.default_rng(0)
    for stem in STEMS:
        Path("in", stem).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (50, 70, 3), "u1")).save(f"in/{stem}.jpg")
        Path(f"in/{stem}.txt").write_text(stem)


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()[1:]]


def files_in(folder):
    return sorted(
        str(path.relative_to(folder)) for path in Path(folder).rglob("[!.]*") if path.is_file()
    )


@pytest.mark.parametrize(
    ("output", "name"),
    [
        ("out", "{stem}-{view}.jpg"),
        ("out/{view}", "{view}/{stem}.jpg"),
        ("out/{view}/", "{view}/{stem}.jpg"),
        ("out/{stem}/{view}.png", "{stem}/{view}.png"),
        ("out/{stem}_s.npy", "{stem}_s-{view}.npy"),
    ],
)
def test_names_in_a_folder(roccv, output, name):
    roccv(VIEWS, "in", "-o", output, "--manifest=m.jsonl")
    assert files_in("out") == sorted(
        name.format(stem=stem, view=view) for stem in STEMS for view in NAMES
    )
    assert [line["view"] for line in lines_of("m.jsonl")] == NAMES * 3
    roccv("verify", "m.jsonl", "--outputs")


def test_each_view_is_its_replay_and_has_its_own_draws(roccv, device):
    pipeline = f"gamma=0.5..2|{VIEWS}|brightness=0.5..1"
    roccv(
        pipeline,
        "in/cat/a.jpg",
        "--repeat=2",
        "--manifest=m.jsonl",
        "--report=r.json",
        "--device",
        device,
    )
    lines = lines_of("m.jsonl")
    before, after = ({line["replay"].split("|")[place] for line in lines} for place in (0, -1))
    assert (len(before), len(after), len({line["hash"] for line in lines})) == (2, 10, 10)
    for line in lines:
        roccv(line["replay"], "in/cat/a.jpg", "--manifest=again.jsonl", "--device=cpu")
        assert lines_of("again.jsonl")[0]["hash"] == line["hash"]


def test_a_tar_keeps_them_in_one_sample(roccv):
    roccv(VIEWS, "in", "-o", "x.tar", "--labels=cls", "--repeat=2", "--manifest=m.jsonl")
    webdataset = pytest.importorskip("webdataset")
    samples = list(webdataset.WebDataset("x.tar", shardshuffle=False))
    assert [sample["__key__"] for sample in samples] == [
        f"{stem}-{copy}" for stem in STEMS for copy in (0, 1)
    ]
    for sample in samples:
        assert {key for key in sample if key[0] != "_"} == {
            "txt",
            "cls",
            *(f"{view}.jpg" for view in NAMES),
        }
    with tarfile.open("x.tar") as tar:
        assert len(tar.getnames()) == 6 * 7
    roccv("verify", "m.jsonl", "--outputs")


def test_a_stack_for_each_view_has_the_same_rows(roccv):
    Image.new("RGB", (9, 9)).save("in/cat/small.png")
    pipeline = "views=(rrc=8),(crop=20),names=any:large"
    roccv(pipeline, "in", "-o", "x-{view}.npy", "--labels=y.npy", "--manifest=m.jsonl", status=1)
    assert [np.load(f"x-{view}.npy").shape for view in ("any", "large")] == [
        (3, 8, 8, 3),
        (3, 20, 20, 3),
    ]
    assert np.load("y.npy").tolist() == [0, 0, 1]
    assert np.array_equal(np.load("x-large.npy")[2], np.array(Image.open("in/dog/c.jpg"))[:20, :20])
    roccv("verify", "m.jsonl", "--outputs")
    np.save("x-large.npy", np.load("x-large.npy")[::-1])
    done = roccv("verify", "m.jsonl", "--outputs", status=1)
    assert "x-large.npy" in done.stdout + done.stderr


def test_views_of_one_kind_can_share_a_stack(roccv):
    roccv("views=(rrc=8),count=2", "in", "-o", "x.npy", "--labels=y.npy")
    assert (len(np.load("x.npy")), np.load("y.npy").tolist()) == (6, [0, 0, 0, 0, 1, 1])


@pytest.mark.parametrize("output", ["out", "out/%d.tar"])
def test_resuming_gives_a_single_runs_bytes(roccv, output):
    def run(*options):
        roccv(VIEWS, "in", "-o", output, "--manifest=m.jsonl", *options)
        return {name: Path("out", name).read_bytes() for name in files_in("out")}, Path(
            "m.jsonl"
        ).read_text()

    whole = run()
    os.remove(Path("out", files_in("out")[-1]))
    assert run("--resume") == whole
    assert "15 " in roccv(VIEWS, "in", "-o", output, "--resume").stderr


def test_results_beside_their_inputs_are_not_taken_for_inputs(roccv):
    for _ in range(2):
        roccv(VIEWS, "in", "-o", "in/{stem}-{view}.png")
    assert len(files_in("in")) == 3 * (2 + 5)


def test_masks_and_boxes_follow_each_view(roccv, device):
    Path("masks").mkdir()
    Image.fromarray(np.tile(np.arange(70, dtype="u1"), (50, 1))).save("masks/a.png")
    images, box = (
        [{"id": 7, "file_name": "a.jpg"}],
        {"id": 1, "image_id": 7, "bbox": [10, 5, 20, 10]},
    )
    Path("in.json").write_text(json.dumps({"images": images, "annotations": [box]}))
    labels = "--masks=masks", "--masks-out=m/{view}", "--boxes=in.json", "--boxes-out=out.json"
    roccv(
        "views=(flip),(crop=30,x=4),names=f:c",
        "in/cat/a.jpg",
        "-o",
        "out",
        *labels,
        "--manifest=m.jsonl",
        "--device",
        device,
    )
    assert [np.array(Image.open(f"m/{view}/a.png"))[0, 0] for view in "fc"] == [69, 4]
    written = json.loads(Path("out.json").read_text())
    names = {image["id"]: image["file_name"] for image in written["images"]}
    boxes = {names[box["image_id"]]: box["bbox"] for box in written["annotations"]}
    assert boxes == {"a-f.jpg": [40, 5, 20, 10], "a-c.jpg": [6, 5, 20, 10]}
    assert len({box["id"] for box in written["annotations"]}) == 2
    roccv("verify", "m.jsonl", "--outputs")


@pytest.mark.parametrize(
    ("pipeline", "output", "cause"),
    [
        (VIEWS, "x.npy", "put {view} in its name"),
        (VIEWS, "x-{view}.tar", "in one sample"),
        (VIEWS, "x.png", "holds one image"),
        (VIEWS, "{view}.png", "would both be written"),
        ("copy", "out/{view}/", "needs the stage views"),
        (f"{VIEWS}|{VIEWS}", "out", "only once"),
        (f"group=({VIEWS})", "out", "cannot stand inside"),
        (f"{VIEWS},p=0.5", "out", "cannot take p"),
        ("views=(copy),(flip),count=1:2:3", "out", "one for each"),
        ("views=(copy),count=1..3", "out", "cannot be drawn"),
        ("views=(copy),(flip),names=a", "out", "a name for each"),
        ("views=(copy),(flip),names=a:../b", "out", "letters, digits"),
        ("views=(copy),(flip),count=2:1,names=a:a1", "out", "would be called a1"),
    ],
)
def test_refusals(roccv, pipeline, output, cause):
    assert cause in roccv(pipeline, "in", "-o", output, status=2).stderr
    assert os.listdir() == ["in"]


def test_explain_preview_and_bench_show_every_view(roccv):
    text = roccv("explain", VIEWS, "in").stdout
    assert all(f"view {view}," in text for view in NAMES)
    assert text.count("Region decoded") == 1
    roccv("preview", VIEWS, "in", "-o", "sheet.png", "--cell=32")
    assert Image.open("sheet.png").width == 8 + 6 * (32 + 8)
    roccv("bench", VIEWS, "--size=64", "--steps=2")
