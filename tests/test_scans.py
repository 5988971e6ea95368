"""Large pictures and scans: tile, deskew, trim and --pages."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageSequence

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def noise(*shape, top=256):
    return np.random.default_rng(shape).integers(top, size=shape, dtype="u1")


def replays(roccv, *job):
    lines = roccv(*job, "--manifest=-").stdout.splitlines()[1:]
    return [json.loads(line)["replay"] for line in lines]


def test_tiles_with_masks_and_boxes(roccv, device):
    pictures = {"a": noise(70, 100, 3), "b": noise(20, 41, 3)}
    Path("in").mkdir()
    Path("m").mkdir()
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(f"in/{name}.png")
        Image.fromarray(pixels[..., 0] % 5).save(f"m/{name}.png")
    images = [{"id": i, "file_name": f"{name}.png"} for i, name in enumerate(pictures)]
    box = {"id": 1, "image_id": 0, "category_id": 1, "bbox": [75, 2, 10, 10]}
    coco = {"images": images, "annotations": [box], "categories": [{"id": 1, "name": "x"}]}
    Path("c.json").write_text(json.dumps(coco))
    job = "tile=40,overlap=8", "in", "-o", "out/", "--masks=m", "--masks-out=mo/", "--resume"
    job += "--boxes=c.json", "--boxes-out=moved.json", "--manifest=m.jsonl", "--device", device
    roccv(*job)
    places = [("a", x, y) for y in (0, 30) for x in (0, 32, 60)] + [("b", 0, 0), ("b", 1, 0)]
    for name, x, y in places:
        expected = pictures[name][y : y + 40, x : x + 40]
        assert np.array_equal(Image.open(f"out/{name}-x{x}-y{y}.png"), expected)
        assert np.array_equal(Image.open(f"mo/{name}-x{x}-y{y}.png"), expected[..., 0] % 5)
    moved = json.loads(Path("moved.json").read_text())
    names = {image["id"]: image["file_name"] for image in moved["images"]}
    assert len(names) == len(places)
    assert [(names[a["image_id"]], a["bbox"]) for a in moved["annotations"]] == [
        ("a-x60-y0.png", [15, 2, 10, 10])
    ]
    Path("out/a-x32-y0.png").unlink()
    assert "7 already done" in roccv(*job).stderr
    roccv("verify", "m.jsonl", "--outputs")


def test_tiles_share_a_decode_and_earlier_draws(roccv, device):
    job = (
        "brightness=0.5..1.5|tile=8|gamma=0.5..2",
        "synth:photo,size=24x16",
        "--repeat=2",
        "--device",
        device,
    )
    drawn = [replay.split("|") for replay in replays(roccv, *job)]
    assert [len({stages[i] for stages in drawn}) for i in range(3)] == [2, 6, 12]
    report = json.loads(roccv(*job, "-o", "x.npy", "--report=-").stdout)
    assert (np.load("x.npy").shape, report["decoded"]["cpu"]) == ((12, 8, 8, 3), 1)
    roccv("preview", "tile=8", "synth:photo,size=64", "-o", "sheet.png")


def page():
    draw, image = np.random.default_rng(0), Image.new("L", (620, 800), 235)
    words = ("".join(draw.choice(list("abcdefghklp   "), 60)) for _ in range(28))
    ImageDraw.Draw(image).text((70, 90), "\n".join(words), 20, font_size=16, spacing=8)
    return image


@pytest.mark.parametrize("degrees", [-15, -7.3, -0.4, 0.25, 1, 4.9, 14.7])
def test_deskew(roccv, degrees):
    page().rotate(-degrees, Image.BICUBIC, fillcolor=235).save("a.png")
    (replay,) = replays(roccv, "deskew", "a.png")
    assert float(re.fullmatch(r"rotate=(.*),value=235", replay)[1]) == pytest.approx(
        degrees, abs=0.2
    )


def test_deskew_leaves_what_is_level_or_has_no_lines(roccv):
    page().save("level.png")
    Image.fromarray(noise(300, 300)).save("noise.png")
    Image.new("L", (300, 300)).save("flat.png")
    assert replays(roccv, "deskew", "level.png", "noise.png", "flat.png") == ["copy"] * 3


@pytest.mark.parametrize("degrees", [-3, 8])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_uneven_light_leaves_no_frame(roccv, device, degrees, mode):
    turned = page().rotate(degrees, Image.BICUBIC, fillcolor=235)
    lit = np.array(turned) * np.linspace(0.55, 1, turned.width) + noise(800, 620, top=8)
    Image.fromarray(lit.astype("u1")).convert(mode).save("a.png")
    roccv("deskew|@document", "a.png", "-o", "b.png", "--device", device)
    rows, columns = np.nonzero(~np.array(Image.open("b.png")))
    text_rows, text_columns = np.nonzero(np.array(page()) < 128)
    for found, text in (rows, text_rows), (columns, text_columns):
        assert (found.min(), found.max()) == pytest.approx((text.min(), text.max()), abs=4)


def test_deskew_does_not_smear_ink_at_the_edges(roccv):
    turned = page().rotate(4, Image.BICUBIC).crop((120, 150, 420, 650))
    Image.fromarray((np.array(turned) * np.linspace(0.55, 1, 300)).astype("u1")).save("a.png")
    (replay,) = replays(roccv, "deskew", "a.png")
    assert re.fullmatch(r"rotate=.*,value=\d+", replay)


def test_trim(roccv, device):
    pixels = 200 + noise(50, 60, 3, top=20)
    pixels[7, 20], pixels[30, 11], pixels[12, 44] = 0, (210, 210, 120), 255
    Image.fromarray(pixels).save("a.png")
    Image.fromarray(pixels[..., 0] // 64).save("mask.png")
    roccv(
        "trim", "a.png", "-o", "b.png", "--masks=mask.png", "--masks-out=c.png", "--device", device
    )
    assert np.array_equal(Image.open("b.png"), pixels[7:31, 11:45])
    assert np.array_equal(Image.open("c.png"), pixels[7:31, 11:45, 0] // 64)
    assert replays(roccv, "trim=60,margin=9", "a.png") == ["crop=28x40,x=2,y=0"]
    assert replays(roccv, "trim=100%", "a.png") == ["copy"]


def test_a_scans_replay_gives_its_bytes(roccv, device):
    page().rotate(3, Image.BICUBIC, fillcolor=235).save("a.png")
    job = "deskew|trim|@document|despeckle=20", "a.png"
    roccv(*job, "-o", "b.png", "--device", device)
    roccv(replays(roccv, *job)[0], "a.png", "-o", "c.png", "--device=cpu")
    assert Path("b.png").read_bytes() == Path("c.png").read_bytes()
    assert Image.open("b.png").width < 560
    assert "rotate=-" in roccv("explain", *job).stdout


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("tif", {}),
        ("gif", {}),
        ("gif", {"disposal": 2}),
        ("gif", {"disposal": 3}),
        ("webp", {"lossless": True}),
    ],
)
def test_every_page_is_an_input(roccv, device, name, options):
    frames = [Image.fromarray(noise(20, 30, 3, top=4) * 80) for _ in range(4)]
    for number, frame in enumerate(frames):
        ImageDraw.Draw(frame).rectangle((5 * number, 3, 5 * number + 4, 9), "white")
    Path("in").mkdir()
    frames[0].save(f"in/book.{name}", save_all=True, append_images=frames[1:], **options)
    frames[0].save(f"in/single.{name}")
    Path("in/book.txt").write_text("caption")
    job = "copy", "in", "-o", "out/", "--format=png", "--pages=all", "--sidecars=txt"
    assert "warning" not in roccv(*job, "--manifest=m.jsonl", "--device", device).stderr
    for number, frame in enumerate(ImageSequence.Iterator(Image.open(f"in/book.{name}")), 1):
        assert np.array_equal(
            Image.open(f"out/book-{number:04}.png").convert("RGB"), frame.convert("RGB")
        )
    assert len(list(Path("out").glob("*.png"))) == 5
    assert Path("out/book-0004.txt").read_text() == "caption"
    assert Path("out/single.png").exists()
    roccv("verify", "m.jsonl", "--outputs")


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("tile=8,overlap=8", "less than a tile"),
        ("tile=4..8", "cannot be drawn"),
        ("tile=8|tile=4", "only once"),
        ("oneof=(tile=8),(copy)", "cannot stand inside"),
        ("tile=8", "holds one image"),
    ],
)
def test_mistakes(roccv, pipeline, message):
    assert message in roccv(pipeline, "synth:photo,size=16", "-o", "a.png", status=2).stderr
