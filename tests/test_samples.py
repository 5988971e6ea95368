"""The files of a sample stay together, and move alike."""

import io
import tarfile
from pathlib import Path

import numpy as np
import pytest
from image_files import (
    assert_same,
    encoded,
    files_under,
    make_tar,
    noise,
    pillow_pixels,
    read_manifest,
    save,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")

MOVES = "rcrop=16|flip=h,p=0.5|flip=v,p=0.5|pad=2|rotate=90"
PARTS = "--parts=seg.png=mask,depth.npy=depth"


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def members(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def pixels(data):
    return pillow_pixels(io.BytesIO(data))


def make_pairs(count, order=1):
    images = [noise(24, 32, 3, seed=i) for i in range(count)]
    files = {}
    for suffix, change in ("input", 0), ("target", 255):
        files |= {f"{i}.{suffix}.png": encoded(x ^ change, "png") for i, x in enumerate(images)}
    make_tar("a.tar", dict(sorted(files.items())) if order else files)


@pytest.mark.parametrize("order", [1, 0], ids=["neighbours", "scattered"])
def test_a_pair_has_one_crop_and_one_tar(roccv, device, order):
    make_pairs(4, order)
    options = ["--shard-size=3", "--repeat=2", "--manifest=m.jsonl", "--device", device]
    roccv("rcrop=16|flip=h,p=0.5", "a.tar", "-o", "%d.tar", *options)
    first, second = members("0.tar"), members("1.tar")
    assert (len(first), len(second)) == (12, 4)
    for found in first, second:
        for name in list(found)[::2]:
            assert_same(pixels(found[name.replace("input", "target")]), ~pixels(found[name]))
    assert "16 results as recorded" in roccv("verify", "m.jsonl", "--outputs").stderr


def test_a_pair_gets_neighbouring_rows_or_none(roccv, device):
    make_pairs(3)
    files = members("a.tar")
    make_tar("a.tar", files | {"1.target.png": files["1.target.png"][:99]})
    done = roccv("rcrop=16", "a.tar", "-o", "x.npy", "--device", device, status=1)
    assert "its 1.target.png" in done.stderr
    rows = np.load("x.npy")
    assert len(rows) == 4
    assert_same(rows[1::2], ~rows[::2])


@pytest.mark.parametrize("factor", [2, 3])
@pytest.mark.parametrize("pipeline", [f"{MOVES}|invert", "resize=48,filter=nearest|ccrop=20"])
def test_a_larger_picture_follows_in_proportion(roccv, device, factor, pipeline):
    small = noise(24, 32, 3)
    save(Path("in/a.png"), small)
    save(Path("in/a.hr.png"), small.repeat(factor, 0).repeat(factor, 1))
    options = ["--parts=hr.png=picture", "--repeat=4", "--device", device]
    roccv(pipeline, "in", "-o", "out", *options)
    for copy in range(4):
        low = pillow_pixels(f"out/a-{copy}.png")
        assert_same(pillow_pixels(f"out/a-{copy}.hr.png"), low.repeat(factor, 0).repeat(factor, 1))


def test_a_smaller_picture_follows_a_resize_and_a_warp(roccv, device):
    ramp = np.dstack([*np.meshgrid(np.arange(128) * 2, np.arange(96) * 2), np.zeros((96, 128))])

    def halved(image):
        return image.reshape(len(image) // 2, 2, -1, 2, 3).mean((1, 3))

    make_tar("a.tar", {"k.hr.npy": npy(ramp.astype("f4")), "k.lr.npy": npy(halved(ramp))})
    roccv("resize=80x64|rotate=20|ccrop=32", "a.tar", "-o", "out", "--device", device)
    expected = halved(np.load("out/a/k.hr.npy"))
    np.testing.assert_allclose(np.load("out/a/k.lr.npy"), expected, atol=0.4)  # half a pixel is 1.6


def labelled_sample():
    classes = noise(24, 32) % 3 * 50
    return {
        "a.seg.png": encoded(classes, "png"),
        "a.png": encoded(np.dstack([classes] * 3), "png"),
        "a.depth.npy": npy(classes.astype("f4") / 7),
    }


@pytest.mark.parametrize("source", ["a.tar", "pipe:cat a.tar", "in", "in/a.png in/a.seg.png"])
def test_masks_and_depth_follow_once_they_are_named(roccv, device, source):
    make_tar("a.tar", labelled_sample())
    Path("in").mkdir()
    for name, data in labelled_sample().items():
        Path("in", name).write_bytes(data)
    inputs = [source] if source.startswith("pipe") else source.split()
    options = [PARTS, "--mask-fill=0", "--device", device, "--manifest=m.jsonl", "-q"]
    assert not roccv(f"{MOVES}|invert", *inputs, "-o", "x.tar", *options).stderr
    found = {Path(name).name: data for name, data in members("x.tar").items()}
    classes = ~pixels(found["a.png"])[..., 0]
    assert_same(pixels(found["a.seg.png"]).squeeze(), classes)
    assert_same(np.load(io.BytesIO(found["a.depth.npy"])).squeeze(), classes.astype("f4") / 7)
    given = inputs * source.startswith("pipe")
    assert "3 outputs as recorded" in roccv("verify", "m.jsonl", *given, "--outputs").stderr


def test_classes_are_never_blended_and_unnamed_parts_are_warned_of(roccv):
    make_tar("a.tar", labelled_sample())
    assert "--parts" in roccv("resize=10", "a.tar", "-o", "x.tar").stderr
    roccv("resize=10", "a.tar", "-o", "out", PARTS, "--format=jpg")
    assert files_under(Path("out/a")) == ["a.depth.npy", "a.jpg", "a.seg.png"]
    assert set(np.unique(pillow_pixels("out/a/a.seg.png"))) == {0, 50, 100}
    assert np.load("out/a/a.depth.npy").shape == (10, 13, 1)


@pytest.mark.parametrize("source", ["in", "a.tar"])
def test_a_missing_part_fails_its_sample(roccv, source):
    make_tar("a.tar", {"a.png": save(Path("in/a.png")).read_bytes()})
    done = roccv("copy", source, "-o", "out", "--parts=seg.png=mask", status=1)
    assert "its a.seg.png" in done.stderr
    assert files_under(Path("out")) == []


@pytest.mark.parametrize("source", ["in", "in/cat.0.png in/cat.0.txt in/cat.1.png"])
def test_captions_go_into_a_tar_by_default(roccv, source):
    for number in range(2):
        save(Path(f"in/cat.{number}.png"))
    Path("in/cat.0.txt").write_bytes(b"caf\xe9\r\n")
    Path("in/cat.1.xml").write_text("<a/>")
    roccv("copy", *source.split(), "-o", "x.tar")
    assert list(members("x.tar")) == ["cat_0.png", "cat_0.txt", "cat_1.png"]
    assert members("x.tar")["cat_0.txt"] == b"caf\xe9\r\n"
    roccv("copy", "in", "-o", "x.tar", "--sidecars=none")
    assert list(members("x.tar")) == ["cat_0.png", "cat_1.png"]


def test_sidecars_in_a_folder_are_recorded_and_resumed(roccv):
    save(Path("in/a.png"))
    Path("in/a.meta.xml").write_text("<a/>")
    job = ["copy", "in", "-o", "out", "--sidecars=txt, .meta.xml", "--repeat=2", "--manifest=m"]
    roccv(*job)
    assert files_under(Path("out")) == ["a-0.meta.xml", "a-0.png", "a-1.meta.xml", "a-1.png"]
    assert read_manifest(Path("m"))[1][0]["sidecars"][0]["output"] == "out/a-0.meta.xml"
    Path("out/a-1.meta.xml").write_text("<b/>")
    assert "a-1.meta.xml" in roccv("verify", "m", "--outputs", status=1).stdout
    Path("in/a.meta.xml").write_text("<c/>")
    roccv(*job, "--resume")
    assert {Path(f"out/a-{copy}.meta.xml").read_text() for copy in range(2)} == {"<c/>"}


@pytest.mark.parametrize("source", ["a.tar", "pipe:cat a.tar"])
def test_numbered_files_in_a_tar_are_no_sample(roccv, source):
    picture = encoded(noise(24, 32, 3), "png")
    make_tar("a.tar", {f"{kind}.{i}.png": picture for kind in ("cat", "dog") for i in range(70)})
    roccv("rcrop=8", source, "-o", "x.npy", "--manifest=m.jsonl")
    lines = read_manifest(Path("m.jsonl"))[1]
    assert len(lines) == 140
    assert not any("follows" in line for line in lines)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-o out --parts seg.png", "its role"),
        ("-o out --parts seg.png=label", "picture, mask or depth"),
        ("-o out --parts notes.txt=mask", "--sidecars"),
        ("-o out --parts seg.png=mask --sidecars seg.png", "twice"),
        ("-o out --sidecars ../a", "a suffix"),
        ("-o x.npy --parts seg.png=mask", "would be lost"),
    ],
)
def test_refused(roccv, arguments, words):
    save(Path("in/a.png"))
    assert words in roccv("copy", "in", *arguments.split(), status=2).stderr


def test_the_picture_that_is_not_named_leads(roccv):
    small = noise(24, 32, 3)
    large = small.repeat(3, 0).repeat(3, 1)
    make_tar("a.tar", {"k.hr.png": encoded(large, "png"), "k.png": encoded(small, "png")})
    assert not roccv("rcrop=16", "a.tar", "-o", "out", "--parts=hr.png=picture", "-q").stderr
    assert [len(pillow_pixels(f"out/a/k{suffix}.png")) for suffix in ("", ".hr")] == [16, 48]


@pytest.mark.parametrize("output", ["x.tar", "out --sidecars=txt"])
def test_verify_sees_a_changed_caption(roccv, output):
    save(Path("in/a.png"))
    Path("in/a.txt").write_text("a cat")
    roccv("copy", "in", "-o", *output.split(), "--manifest=m")
    roccv("verify", "m")
    Path("in/a.txt").write_text("a dog")
    assert "changed input: a.png: its sidecars" in roccv("verify", "m", status=1).stdout


def test_resuming_keeps_nothing_that_the_inputs_no_longer_give(roccv):
    Path("list").write_text("\n".join(str(save(Path(f"{name}.png"))) for name in "abc"))
    Path("a.txt").write_text("a cat")
    job = ["copy", "--files-from=list", "-o", "out", "--sidecars=txt", "--resume"]
    roccv(*job)
    Path("a.txt").unlink()
    Path("b.png").write_text("spoilt")
    Path("c.png").unlink()
    roccv(*job, status=1)
    assert files_under(Path("out")) == ["a.png", "c.png"]
