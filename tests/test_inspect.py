"""compare, stats and preview, against numpy."""

import json

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, dtype=np.uint8)


def compare(roccv, a, b, *options, status):
    np.save("a.npy", a)
    np.save("b.npy", b)
    return json.loads(roccv("compare", "a.npy", "b.npy", "--json", *options, status=status).stdout)


@pytest.mark.parametrize("planar", [False, True])
def test_compare_measures_a_stack(roccv, planar):
    a = noise(3, 9, 11, 3) // 2
    b = a + a % 2
    b[2, 4, 7, 1] = a[2, 4, 7, 1] + 40
    distance = np.abs(a.astype(float) - b)
    pair = [np.ascontiguousarray(x.transpose(0, 3, 1, 2)) if planar else x for x in (a, b)]
    found = compare(roccv, *pair, "--tolerance=1", "--diff=map.png", status=1)
    assert (found["max_difference"], found["values_beyond"]) == (40, 1)
    assert found["mean_difference"] == pytest.approx(distance.mean())
    assert found["psnr"] == pytest.approx(10 * np.log10(255**2 / (distance**2).mean()))
    assert [found["worst"][key] for key in ("row", "y", "x", "channel")] == [2, 4, 7, 1]
    heat = np.asarray(Image.open("map.png"))
    assert np.argwhere(heat[..., 0]).tolist() == [[4, 7]]
    assert np.array_equal(heat.any(axis=2), distance[2].any(axis=2))


@pytest.mark.parametrize(
    ("a", "b", "tolerance", "rtol"),
    [
        (1, 1.5, 0.5, 0),
        (1, 1.5, 0.49, 0),
        (1, 2, 0, 0.5),
        (2, 1, 0, 0.5),
        (2, 1, 0.5, 0.5),
        (0.0, -0.0, 0, 0),
        (np.nan, 1, 1e9, 1),
        (np.nan, -np.nan, 0, 0),
        (1, np.inf, 0, 1),
        (np.inf, np.inf, 0, 0),
    ],
)
def test_compare_passes_as_isclose_does(roccv, a, b, tolerance, rtol):
    close = np.isclose(a, b, rtol, tolerance, equal_nan=True)
    options = [f"--tolerance={tolerance}", f"--rtol={rtol}"]
    found = compare(roccv, np.float32([[a]]), np.float32([[b]]), *options, status=int(not close))
    assert found["pass"] == close


@pytest.mark.parametrize(
    ("shape", "dtype", "reason"),
    [((2, 6, 5, 1), "f4", "shapes"), ((3, 5, 6, 1), "f4", "shapes"), ((2, 5, 6, 1), "f2", "types")],
)
def test_compare_tells_shapes_and_types_apart(roccv, shape, dtype, reason):
    found = compare(roccv, np.zeros((2, 5, 6, 1), "f4"), np.zeros(shape, dtype), status=1)
    assert reason in found["differences"][0]["reason"]


def test_compare_keeps_every_digit_of_a_count(roccv):
    assert not compare(roccv, np.uint32([[2**24]]), np.uint32([[2**24 + 1]]), status=1)["pass"]


def test_compare_does_not_round_float64_into_agreement(roccv):
    found = compare(roccv, np.float64([[1]]), np.float64([[1 + 1e-12]]), status=1)
    assert found["worst"]["b"] == 1 + 1e-12


def test_compare_folders(roccv, tmp_path):
    for side in "ab":
        (tmp_path / side).mkdir()
    roccv("compare", "a", "b", status=2)
    for name in ["a/same.png", "b/same.png", "a/left.png", "b/right.png", "a/bad.png"]:
        Image.fromarray(noise(5, 6, 3)).save(name)
    (tmp_path / "b/bad.png").touch()
    assert roccv("compare", "a", "b/", status=1).stdout.splitlines()[:3] == [
        "bad.png: b/bad.png: the file is empty",
        "left.png: missing from b/",
        "right.png: missing from a",
    ]
    roccv("compare", "a", "b/same.png", status=2)
    roccv("compare", "a", "b", "--diff=b/same.png", status=2)
    assert roccv("compare", "a", "b", "--diff=map.txt", status=2).stdout == ""


def test_compare_sees_images_upright(roccv):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(noise(5, 6, 3)).save("turned.png", exif=exif)
    np.save("upright.npy", np.rot90(noise(5, 6, 3), -1))
    assert "identical" in roccv("compare", "turned.png", "upright.npy").stdout


def test_stats_of_a_folder(roccv, tmp_path):
    pictures = {"a.png": noise(130, 101, 3) | 0xC0, "b.bmp": noise(7, 9, 3), "c.png": noise(7, 9)}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(name)
    (tmp_path / "bad\udce9.jpg").touch()
    (tmp_path / "notes.txt").touch()
    found = json.loads(roccv("stats", ".", "--json", status=1).stdout)
    rgb = [np.asarray(Image.open(name).convert("RGB")).reshape(-1, 3) for name in pictures]
    assert found["mean"] == pytest.approx(np.concatenate(rgb).mean(axis=0) / 255, rel=1e-12)
    assert found["std"] == pytest.approx(np.concatenate(rgb).std(axis=0) / 255, rel=1e-12)
    assert (found["images"], found["failed"], found["skipped"]) == (3, 1, 1)
    assert (found["formats"], found["channels"]) == ({"png": 2, "bmp": 1}, {"3": 2, "1": 1})
    assert found["sizes"] == {"9x7": 2, "101x130": 1}
    assert found["width"] == {"min": 9, "median": 9, "max": 101}
    assert found["unreadable"] == [{"path": "./bad\\xe9.jpg", "error": "the file is empty"}]
    assert found["normalize"] in roccv("stats", ".", status=1).stdout


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "f4"])
def test_the_stage_that_stats_gives_standardises_the_data(roccv, dtype):
    np.save("in.npy", noise(4, 20, 30, 3).astype(dtype))
    roccv(json.loads(roccv("stats", "in.npy", "--json").stdout)["normalize"], "in.npy", "-oout.npy")
    samples = np.load("out.npy").reshape(-1, 3).astype(float)
    assert samples.mean(axis=0) == pytest.approx(0, abs=1e-4)
    assert samples.std(axis=0) == pytest.approx(1, abs=1e-4)


def cell(column):
    """A picture in the first row of a sheet of 32-pixel cells."""
    return np.asarray(Image.open("sheet.png"))[54:86, 8 + 40 * column :][:, :32]


@pytest.mark.parametrize(
    "stages", ["copy", "normalize|layout=chw", "normalize=0.5,0.25|convert=f16", "convert=i8"]
)
def test_preview_shows_the_input_beside_its_result(roccv, stages):
    name = "café 写真 " + "long" * 50 + ".png"
    Image.fromarray(noise(32, 32, 3)).save(name)
    roccv("preview", f"flip=v|{stages}", name, "-osheet.png", "--cell=32", "--repeat=1")
    assert np.array_equal(cell(0), noise(32, 32, 3))
    assert np.array_equal(cell(1), noise(32, 32, 3)[::-1])


def test_preview_shows_the_draws_of_a_run(roccv):
    job = ["rrc=32", "synth:photo,size=80x60,count=3", "--seed=4", "--repeat=2"]
    roccv(*job, "-ostack.npy")
    assert "2 of 3" in roccv("preview", *job, "-osheet.png", "--cell=32", "--limit=2").stderr
    assert np.array_equal([cell(1), cell(2)], np.load("stack.npy")[:2])


def test_preview_survives_a_bad_file_and_overwrites_no_input(roccv, tmp_path):
    (tmp_path / "bad.png").touch()
    assert "bad.png" in roccv("preview", "copy", "bad.png", "-osheet.png", status=1).stderr
    roccv("preview", "copy", "bad.png", "sheet.png", "-osheet.png", "--limit=1", status=2)
