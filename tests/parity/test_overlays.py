"""The stages that draw, against OpenCV's geometry and Pillow's text."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from pictures import picture
from PIL import Image, ImageDraw, ImageFont

FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
WIDTH, HEIGHT = 160, 120
BLACK = np.zeros((HEIGHT, WIDTH), "u1")


@pytest.fixture
def font():
    if not FONT.exists():
        pytest.skip("DejaVu is not installed")
    return FONT


def assert_within_a_pixel(ours, theirs, what):
    """At the image's edge the nearest pixel may be cut off, and OpenCV's clipping moves lines."""
    assert theirs.any()
    for one, other in (ours, theirs), (theirs, ours):
        strays = (one > 0) & (cv2.dilate(other, np.ones((3, 3))) == 0)
        assert not strays[3:-3, 3:-3].any(), what


def drawings(seed):
    draw = np.random.default_rng(seed)
    points = draw.integers(-10, (WIDTH + 10, HEIGHT + 10), (5, 2))
    points[0] = draw.integers(20, 100, 2)
    ends, listed = [tuple(map(int, p)) for p in points[:2]], ":".join(map(str, points.ravel()))
    first, two = (":".join(map(str, points[:count].ravel())) for count in (1, 2))
    thickness, radius = int(draw.choice([1, 1, 2, 3, 4, 7, 12])), int(draw.integers(0, 70))
    stroke = f"thickness={thickness},color=255"
    yield f"line={two},{stroke}", cv2.line(BLACK.copy(), *ends, 255, thickness)
    yield f"line={listed},{stroke}", cv2.polylines(BLACK.copy(), [points], False, 255, thickness)
    yield (
        f"arrow={two},{stroke},tip=0.2",
        cv2.arrowedLine(BLACK.copy(), *ends, 255, thickness, tipLength=0.2),
    )
    yield (
        f"circle={first},{radius},{stroke}",
        cv2.circle(BLACK.copy(), ends[0], radius, 255, thickness),
    )
    yield f"circle={first},{radius},fill=255", cv2.circle(BLACK.copy(), ends[0], radius, 255, -1)
    yield f"polygon={listed},{stroke}", cv2.polylines(BLACK.copy(), [points], True, 255, thickness)
    yield f"polygon={listed},fill=255", cv2.fillPoly(BLACK.copy(), [points], 255)


@pytest.mark.parametrize("seed", range(8))
def test_geometry(process, seed):
    stages, expected = zip(*drawings(seed), strict=True)
    made = process("views=" + ",".join(f"({stage})" for stage in stages), [BLACK])
    for stage, theirs, (ours, _) in zip(stages, expected, made, strict=True):
        assert_within_a_pixel(ours[..., 0], theirs, stage)


@pytest.mark.parametrize(
    "stage",
    [
        "polygon=9:9:150:99:150:9:9:99,7",
        "arrow=5:5:90:70,9,tip=0.5",
        "circle=70:60,40,5",
        "text=WM#,5,5",
    ],
)
@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("f4", 1)])
def test_each_pixel_is_blended_once(process, stage, dtype, white):
    image, color = picture(WIDTH, HEIGHT, 3, dtype), np.array([1, 0.2, 0, 0.4]) * white
    ((covered, _),) = process(f"{stage},color=255", [BLACK])
    ((result, _),) = process(f"{stage},color={':'.join(map(str, color))}", [image])
    assert set(np.unique(covered)) == {0, 255}
    expected = np.where(covered, 0.6 * image + 0.4 * color[:3], image)
    np.testing.assert_allclose(result, expected, atol=0.51 if white == 255 else 1e-6)


@pytest.mark.parametrize("text", ["Hello, g|y", "Ünï Ωж €"])
@pytest.mark.parametrize("size", [14, 30])
def test_text_from_a_font(process, font, text, size):
    """Pillow's letters are fitted to the pixels, so it draws them large, and they are shrunk."""
    zoom = 16
    ((ours, _),) = process(f"text='{text}',7,30,size={size},font={font}", [BLACK])
    large = Image.new("L", (WIDTH * zoom, HEIGHT * zoom))
    baseline = 30 + ImageFont.truetype(font, size).getmetrics()[0]
    ImageDraw.Draw(large).text(
        (7 * zoom, baseline * zoom), text, 255, ImageFont.truetype(font, size * zoom), "ls"
    )
    difference = np.abs(np.asarray(large.reduce(zoom)).astype(int) - ours[..., 0])
    assert ours.max() > 200
    assert difference.max() < 64
    assert difference.sum() < 0.08 * ours.sum()


def test_text_is_cut_off_at_the_edges(process, font):
    for style in "size=60", f"size=60,font={font}":
        ((whole, _),) = process(f"text=Wg@,10,10,{style}", [BLACK])
        ((part, _),) = process(f"text=Wg@,-15,-20,{style}", [BLACK[:30, :70]])
        assert part.any()
        assert np.abs(part.astype(int) - whole[30:60, 25:95]).max() <= 1


def test_a_name_stays_text(roccv, tmp_path):
    name = "a,b|c='{stem}\" %s"
    np.save(tmp_path / f"{name}.npy", np.zeros((20, 400), "u1"))

    def written(pipeline):
        done = roccv(pipeline, tmp_path, "--manifest=-")
        return json.loads(done.stdout.splitlines()[1])

    filled = written("text={stem},size=12")
    typed = "text='{}',size=12".format(name.replace("'", "''").replace("{", "{{"))
    assert filled["hash"] == written(typed)["hash"] == written(filled["replay"])["hash"]
    assert filled["hash"] != written("text={name},size=12")["hash"]


def test_the_built_in_font_refuses_what_it_lacks(roccv):
    assert "font=FILE.ttf" in roccv("explain", "text=é", status=2).stderr


def test_a_font_that_is_none_is_refused(roccv, tmp_path):
    (tmp_path / "x.ttf").write_text("words")
    done = roccv("explain", f"text=a,font={tmp_path}/x.ttf", status=2)
    assert "x.ttf: it is no TrueType or OpenType font" in done.stderr


def test_a_manifest_hashes_the_font(roccv, font, tmp_path):
    own, manifest = tmp_path / "own.ttf", tmp_path / "m.jsonl"
    own.write_bytes(font.read_bytes())
    roccv(f"text=a,font={own}", "synth:photo,size=40", "--manifest", manifest)
    roccv("verify", manifest)
    own.write_bytes(font.read_bytes() + bytes(4))
    done = roccv("verify", manifest, status=1)
    assert f"the font {own}" in done.stdout + done.stderr


def test_boxes_show_their_names_and_scores(roccv, process, tmp_path):
    Image.fromarray(BLACK).save(tmp_path / "a.png")
    box = {"id": 1, "image_id": 1, "category_id": 7, "bbox": [20, 40, 90, 50], "score": 0.876}
    coco = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": [box],
        "categories": [{"id": 7, "name": "cat"}],
    }
    (tmp_path / "a.json").write_text(json.dumps(coco))
    options = "--boxes", tmp_path / "a.json", "-o", tmp_path / "out.npy", "--color=gray"
    roccv("boxes=labels=1,color=60,thickness=0", tmp_path / "a.png", *options)
    ((expected, _),) = process("text=cat 0.88,20,28,size=12,background=60", [BLACK])
    assert np.array_equal(np.load(tmp_path / "out.npy")[0], expected)
