"""roccv compare on what kernel authors have: raw files, wide types, and their tolerances."""

import json
import tarfile
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from image_files import noise, read_manifest, save
from PIL import Image
from safetensors.numpy import save_file

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def compare(roccv, a, b, *options, status):
    np.save("a.npy", a)
    np.save("b.npy", b)
    return json.loads(roccv("compare", "a.npy", "b.npy", "--json", *options, status=status).stdout)


def changed(array, place, value):
    copy = array.copy()
    copy[place] = value
    return copy


@pytest.mark.parametrize("pipeline", ["copy", "convert=u16", "normalize|layout=chw", "convert=f16"])
def test_raw_files_are_the_elements_and_the_manifest_has_their_shape(roccv, pipeline):
    job = pipeline, "synth:noise,size=5x3:2x7"
    roccv(*job, "-o", "g/raw", "--format=raw", "--manifest=g/m.jsonl")
    roccv(*job, "-o", "npy")
    for line in read_manifest(Path("g/m.jsonl"))[1]:
        path = Path("g", line["output"])
        expected = np.load(Path("npy", path.stem + ".npy"))
        assert (path.read_bytes(), line["shape"]) == (expected.tobytes(), list(expected.shape))
    roccv("verify", "g/m.jsonl", "--outputs")
    roccv("compare", "g/raw", "npy")


def test_raw_files_take_their_shape_from_a_manifest_or_a_partner(roccv):
    roccv("copy", "synth:flat,size=5x3,dtype=f32", "-o", "g/x.raw", "--manifest=g/m.jsonl")
    golden = np.fromfile("g/x.raw", np.float32).reshape(3, 5, 3)
    Path("own/kernel").mkdir(parents=True)
    ours = Path("own/kernel/x.raw")
    changed(golden, (2, 4, 1), 7).tofile(ours)
    np.save("own/kernel/x.npy", golden)
    for other in "g/x.raw", "own/kernel/x.npy":
        assert "x=4, y=2, channel 1: 7 against" in roccv("compare", ours, other, status=1).stdout
    Path("g/m.jsonl").rename("g/m.txt")
    assert "give --manifest" in roccv("compare", ours, "g/x.raw", status=1).stdout
    roccv("compare", ours, "g/x.raw", "--manifest=g/m.txt", "--max-differing=1")
    golden[1:].tofile(ours)
    assert "has 120 bytes" in roccv("compare", ours, "own/kernel/x.npy", status=1).stdout


@pytest.mark.parametrize("dtype", ["i2", "i4", "i8", "u4", "u8", "f8", ">i4", ">f8"])
def test_wide_types_are_compared_exactly(roccv, dtype):
    top = 2**53 - 1 if "f" in dtype else np.iinfo(dtype).max
    a = np.full((4, 5), top, dtype)
    b = changed(a, (3, 1), top - 1)
    found = compare(roccv, a, b, status=1)
    assert (found["worst"]["index"], found["worst"]["a"], found["worst"]["b"]) == (
        [3, 1],
        top,
        top - 1,
    )
    compare(roccv, a, b, "--tolerance=1", status=0)


def test_tensors_in_safetensors_and_tars(roccv):
    for side, last in ("a", 3), ("b", 5):
        save_file({"ids": np.array([1, last]), "x": np.zeros((2, 2))}, f"{side}.safetensors")
        np.save("x.npy", np.array([[0.5, last]]))
        with tarfile.open(f"{side}.tar", "w") as tar:
            tar.add("x.npy")
    for kind in "safetensors", "tar":
        assert "3 against 5" in roccv("compare", f"a.{kind}", f"b.{kind}", status=1).stdout
        roccv("compare", f"a.{kind}", f"b.{kind}", "--tolerance=2")


def test_unlike_types_need_dtype(roccv):
    for dtype in "f32", "bf16":
        roccv(f"convert={dtype}", "synth:noise,size=9", "-o", f"{dtype}.safetensors")
    pair = "compare", "f32.safetensors", "bf16.safetensors"
    assert "--dtype" in roccv(*pair, status=1).stdout
    roccv(*pair, "--dtype=bf16")
    roccv(*pair, "--dtype=f32", status=1)
    roccv(*pair, "--dtype=f32", f"--rtol={2**-8}")
    labels = np.arange(12).reshape(3, 4)
    compare(roccv, labels.astype("i2"), labels, "--dtype=i64", status=0)


def test_files_pair_by_their_stems_only_where_that_is_plain(roccv):
    pixels = noise(4, 6, 3)
    save(Path("a/x.png"), pixels)
    Path("b").mkdir()
    np.save("b/x.npy", pixels)
    roccv("compare", "a", "b")
    np.save("b/x.npy", pixels ^ 1)
    assert "72 of 72" in roccv("compare", "a", "b", status=1).stdout
    save(Path("b/x.bmp"), pixels)
    assert roccv("compare", "a", "b", status=1).stdout.count("missing from") == 3


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("start", [1, 0, -300])
def test_ulp_are_steps_of_the_type(roccv, dtype, start):
    """The steps cross a change of exponent, or zero."""
    low = high = np.full((2, 2), start, dtype)
    for _ in range(2):
        low, high = np.nextafter(low, -np.inf, dtype=dtype), np.nextafter(high, np.inf, dtype=dtype)
    assert compare(roccv, low, high, "--ulp=4", status=0)["max_ulp"] == 4
    compare(roccv, low, high, "--ulp=3", status=1)


@pytest.mark.parametrize(("allowed", "status"), [("2", 0), ("1", 1), ("0.2%", 0), ("0.19%", 1)])
def test_a_few_values_may_differ(roccv, allowed, status):
    a = np.zeros((10, 100), "f4")
    compare(roccv, a, changed(a, (0, slice(2)), 1), "--max-differing", allowed, status=status)


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
def test_a_margin_leaves_borders_out(roccv, axes):
    a = noise(12, 16, 3)
    b = changed(a, (1, 8, 2), a[1, 8, 2] ^ 1)
    a, b = (np.ascontiguousarray(each.transpose(axes)) for each in (a, b))
    assert compare(roccv, a, b, "--margin=2", status=0)["values"] == 8 * 12 * 3
    worst = compare(roccv, a, b, "--margin=1", status=1)["differences"][0]["worst"]
    assert (worst["x"], worst["y"], worst["channel"]) == (8, 1, 2)
    assert "no value" in roccv("compare", "a.npy", "b.npy", "--margin=6", status=2).stderr


@pytest.mark.parametrize("other", [0, np.inf, np.finfo("f4").max])
def test_nan_equals_only_nan(roccv, other):
    a = changed(np.full((3, 3), 9, "f4"), (1, 1), np.nan)
    compare(roccv, a, changed(a, (1, 1), -np.nan), status=0)
    lenient = "--tolerance=1e300", "--ulp=4000000000", "--max-differing=50%"
    found = compare(roccv, a, changed(a, (1, 1), other), *lenient, status=1)
    assert found["differences"][0]["not_finite"] == 1


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.images, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.images += [value for name, value in attrs if name == "src"]

    def handle_data(self, data):
        self.text += data


def test_a_failure_is_shown_in_pictures_and_in_junit(roccv):
    name, pixels = '<script>&"é.png', noise(6, 8, 3)
    for side, image in ("a", pixels), ("b", changed(pixels, (2, 5), ~pixels[2, 5])):
        save(Path(side, name), image)
        save(Path(side, "same.png"), pixels)
    Path("a/only.txt").touch()
    roccv("compare", "a", "b", "--diff=diff", "--junit=j.xml", status=1)

    page = Page(Path("diff/index.html"))
    assert name in page.text
    assert "only.txt" in page.text
    assert "script" not in page.tags
    a, b, heat = (np.asarray(Image.open(Path("diff", each)))[::48, ::48] for each in page.images)
    assert np.array_equal(a, pixels)
    assert np.argwhere((a != b).any(2)).tolist() == np.argwhere(heat.any(2)).tolist() == [[2, 5]]
    cases = ElementTree.parse("j.xml").iter("testcase")
    failed = {case.get("name"): case.find("failure") is not None for case in cases}
    assert failed == {name: True, "only.txt": True, "same.png": False}

    Path("diff/mine.png").touch()
    roccv("compare", "a", "a", "--diff=diff")
    assert {path.name for path in Path("diff").iterdir()} == {"index.html", "mine.png"}


@pytest.mark.parametrize("option", ["--diff=mine", "--diff=a/diff", "--junit=a/x.png"])
def test_findings_replace_no_file_of_the_users(roccv, option):
    for side in "ab":
        save(Path(side, "x.png"), noise(4, 4, 3))
    Path("mine").mkdir()
    Path("mine/index.html").write_text("mine")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    roccv("compare", "a", "b", option, status=2)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def synthesise(roccv, words):
    roccv("copy", f"synth:{words}", "-o", "x.npy")
    return np.load("x.npy")[0]


def test_flat_and_impulse(roccv):
    assert len(np.unique(synthesise(roccv, "flat,size=7x4").reshape(-1, 3), axis=0)) == 1
    impulse = synthesise(roccv, "impulse,size=7x4,dtype=f32")
    assert np.array_equal(impulse, changed(np.zeros((4, 7, 3)), (2, 3), 1))


@pytest.mark.parametrize(
    ("name", "dtype"), [("u8", "u1"), ("i8", "i1"), ("u16", "u2"), ("f16", "f2"), ("f32", "f4")]
)
def test_extremes(roccv, name, dtype):
    values = synthesise(roccv, f"extremes,size=16,dtype={name}")
    limits = np.finfo(dtype) if "f" in dtype else np.iinfo(dtype)
    assert (values.min(), values.max()) == (limits.min, limits.max)
    if "f" in dtype:
        assert {limits.smallest_subnormal, limits.tiny, 1 - limits.epsneg} <= set(values.flat)
        assert len(set(np.signbit(values[values == 0]))) == 2
