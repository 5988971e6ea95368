"""Which files are taken, where results go, and that nothing is ever lost."""

import os
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest
import xxhash
from image_files import assert_same, files_under, noise, pillow_pixels, read_manifest, refusal, save
from PIL import Image, ImageCms

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def make_inputs(*names):
    for seed, name in enumerate(names):
        save(Path("in", name), noise(24, 32, 3, seed=seed))


def input_names(roccv, *arguments):
    roccv("copy", *arguments, "--manifest", "m.jsonl")
    return [line["input"] for line in read_manifest(Path("m.jsonl"))[1]]


def test_folder_is_taken_in_byte_order_and_arguments_as_given(roccv):
    names = ["B.png", "a-b/x.png", "a.png", "a/10.png", "a/9.png", "é.png"]
    make_inputs(*names, ".hidden.png", ".cache/x.png")
    Path("in/notes.txt").write_text("no image")
    assert input_names(roccv, "in/") == names
    assert input_names(roccv, "in/a/9.png", "in/a-b", "in/B.png") == ["9.png", "x.png", "B.png"]


def test_links_are_followed_but_not_round_a_loop(roccv):
    make_inputs("a/x.png")
    Path("in/a/loop").symlink_to("..")
    Path("in/b").symlink_to("a")
    assert input_names(roccv, "in") == ["a/x.png", "b/x.png"]


def test_dangling_link_fails_by_name(roccv):
    make_inputs("a.png")
    Path("in/gone.png").symlink_to("nowhere")
    assert "gone.png" in roccv("copy", "in", "-o", "out", status=1).stderr
    assert files_under(Path("out")) == ["a.png"]


def test_missing_path_and_no_inputs(roccv):
    assert "nowhere" in roccv("copy", "nowhere", "-o", "out", status=2).stderr
    assert "no inputs" in roccv("copy", ".", "-o", "out", status=2).stderr
    assert os.listdir() == []


def test_output_folder_inside_the_input_is_not_scanned(roccv):
    make_inputs("a.png")
    for _ in range(2):
        roccv("copy", "in", "-o", "in/out")
    assert files_under(Path("in")) == ["a.png", "out/a.png"]


@pytest.mark.parametrize(
    ("pipeline", "options", "expected"),
    [
        ("copy", [], ["a.JPEG", "b.png", "c/d.tif"]),
        ("copy", ["--format", "jpg"], ["a.jpg", "b.jpg", "c/d.jpg"]),
        ("copy", ["--dtype", "f32"], ["a.npy", "b.npy", "c/d.npy"]),
        ("normalize", [], ["a.npy", "b.npy", "c/d.npy"]),
        ("layout=chw", [], ["a.npy", "b.npy", "c/d.npy"]),
        (
            "copy",
            ["--repeat", "2"],
            ["a-0.JPEG", "a-1.JPEG", "b-0.png", "b-1.png", "c/d-0.tif", "c/d-1.tif"],
        ),
    ],
)
def test_output_names(roccv, pipeline, options, expected):
    make_inputs("a.JPEG", "b.gif", "c/d.tif")
    roccv(pipeline, "in", "-o", "out", *options)
    assert files_under(Path("out")) == expected


def test_awkward_names(roccv):
    names = ["-a.png", "%s%n.png", "a b.JPG", 'it\'s "so".png', "new\nline.png", "été\\.png"]
    make_inputs(*names, os.fsdecode(b"caf\xe9.png"))
    assert input_names(roccv, "in", "-o", "out") == sorted([*names, "caf\\xe9.png"])
    assert files_under(Path("out")) == files_under(Path("in"))


@pytest.mark.parametrize("extension", ["png", "tiff", "bmp", "tga", "ppm"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
@pytest.mark.parametrize("levels", [2, 256])
def test_lossless_formats(roccv, extension, mode, levels):
    pixels = noise(70, 33, 4) // (256 // levels) * (255 // (levels - 1))
    source = save(Path("in.png"), Image.fromarray(pixels).convert(mode))
    roccv("copy", source, "-o", f"out.{extension}", "--background", "none")
    kept = "RGB" if extension == "ppm" else "RGBA"
    assert_same(pillow_pixels(f"out.{extension}", kept), pillow_pixels(source, kept))


@pytest.mark.parametrize("extension", ["png", "tiff", "ppm"])
def test_16_bits_are_kept(roccv, extension):
    samples = noise(9, 11, 3, dtype=np.uint16)
    np.save("in.npy", samples)
    roccv("copy", "in.npy", "-o", f"out.{extension}")
    assert_same(cv2.imread(f"out.{extension}", cv2.IMREAD_UNCHANGED)[..., ::-1], samples)


@pytest.mark.parametrize("extension", ["jpg", "webp"])
@pytest.mark.parametrize(("options", "quality"), [([], 90), (["--quality", "40"], 40)])
def test_lossy_formats_match_pillows_save(roccv, extension, options, quality):
    pixels = cv2.resize(noise(6, 8, 3), (320, 240), interpolation=cv2.INTER_CUBIC)
    roccv("copy", save(Path("in.png"), pixels), "-o", f"out.{extension}", *options)
    expected = save(Path(f"pillow.{extension}"), pixels, quality=quality)
    if extension == "jpg":
        assert_same(pillow_pixels("out.jpg"), pillow_pixels(expected))
    else:  # versions of libwebp choose differently
        assert abs(pillow_pixels("out.webp") - pixels.astype(int)).mean() < 4
        assert Path("out.webp").stat().st_size == pytest.approx(expected.stat().st_size, rel=0.1)


@pytest.mark.parametrize(("options", "level"), [([], 255), (["--background", "black"], 0)])
def test_alpha_is_blended_for_jpeg(roccv, options, level):
    source = save(Path("in.png"), Image.new("RGBA", (8, 8), (9, 99, 199, 0)))
    roccv("copy", source, "-o", "out.jpg", *options)
    assert (pillow_pixels("out.jpg") == level).all()


@pytest.mark.parametrize("pipeline", ["convert=f32", "layout=chw", "convert=i8"])
def test_other_types_and_layouts_as_an_image(roccv, pipeline):
    roccv(pipeline, save(Path("in.png")), "-o", "out.png")
    assert_same(pillow_pixels("out.png"), pillow_pixels("in.png"))


def test_values_outside_an_images_range_are_refused(roccv, tmp_path):
    message = roccv("normalize", save(Path("in.png")), "-o", "out.png", status=2).stderr
    assert ".npy" in message
    assert "preview" in message
    np.save("levels.npy", noise(5, 7, 3).astype(np.float32))
    assert "0..1" in refusal(roccv, tmp_path / "levels.npy", "--format", "png")


@pytest.mark.parametrize("source", ["jpg", "png", "tiff", "webp"])
@pytest.mark.parametrize("target", ["jpg", "png", "tiff", "webp"])
def test_profile_and_resolution_are_carried(roccv, source, target):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    path = save(Path(f"in.{source}"), icc_profile=profile, dpi=(300, 150))
    roccv("copy", path, "-o", f"out.{target}")
    with Image.open(f"out.{target}") as image:
        assert image.info["icc_profile"] == profile
        if "webp" not in (source, target):
            assert tuple(map(float, image.info["dpi"])) == pytest.approx((300, 150), abs=0.1)


def test_neither_orientation_nor_an_unfitting_profile_is_written(roccv):
    exif = Image.Exif()
    exif[0x112] = 6
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    path = save(Path("in.jpg"), exif=exif, icc_profile=profile, dpi=(300, 150))
    roccv("copy", path, "-o", "out.jpg", "--color", "gray")
    with Image.open("out.jpg") as image:
        assert (image.size, image.info["dpi"]) == ((24, 32), (150, 300))
        assert not {"exif", "icc_profile"} & image.info.keys()


def test_stack_leaves_out_bad_inputs(roccv):
    good = [f"{letter}.png" for letter in "abcdfgijkl"]
    make_inputs(*good)
    Path("in/e.jpg").touch()
    Path("in/h.jpg").write_text("<html>Not found</html>")
    save(Path("in/j2.png"), noise(9, 9, 3))
    message = roccv("copy", "in", "-o", "out/a.npy", "--manifest", "m.jsonl", status=1).stderr
    assert all(name in message for name in ("e.jpg", "h.jpg", "j2.png", "first row"))
    assert_same(np.load("out/a.npy"), np.stack([pillow_pixels(f"in/{name}") for name in good]))
    assert files_under(Path("out")) == ["a.npy"]
    _, lines = read_manifest(Path("m.jsonl"))
    assert {line["input"]: line["row"] for line in lines if "error" not in line} == {
        name: row for row, name in enumerate(good)
    }
    assert len(lines) == 13


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="there is no /dev/shm")
def test_stack_on_tmpfs_is_whole(roccv):
    """There, large rows go through a mapping that has room for the inputs that fail, too."""
    paths = [save(Path(f"in/{seed}.ppm"), noise(299, 301, 3, seed=seed)) for seed in range(8)]
    Path("in/3.jpg").touch()
    expected = np.repeat([pillow_pixels(path) for path in paths], 12, axis=0)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        stack = Path(folder, "a.npy")
        roccv("copy", "in", "-o", stack, "--repeat", "12", "--threads", "8", status=1)
        with stack.open("rb") as file:
            assert_same(np.load(file), expected)
            assert file.read() == b""


def test_stack_is_rgb_with_copies_adjacent(roccv):
    paths = [save(Path("in/a.png"), noise(5, 7)), save(Path("in/b.png"), noise(5, 7, 3))]
    roccv("layout=chw", "in", "-o", "a.npy", "--repeat", "2")
    rows = [pillow_pixels(path, "RGB").transpose(2, 0, 1) for path in paths]
    assert_same(np.load("a.npy"), np.repeat(rows, 2, axis=0))


def test_run_with_no_results_keeps_the_older_stack(roccv):
    Path("e.jpg").touch()
    Path("a.npy").write_text("older")
    roccv("copy", "e.jpg", "-o", "a.npy", status=1)
    assert files_under(Path()) == ["a.npy", "e.jpg"]
    assert Path("a.npy").read_text() == "older"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("in -o out --format png", ["a.jpg", "a.png", "both"]),
        ("in/a.png in/a.png -o out", ["both"]),
        ("in -o in", ["overwrite"]),
        ("in -o new/../in", ["overwrite"]),
        ("in -o alias", ["overwrite"]),
        ("in/a.png -o symbolic.png", ["overwrite"]),
        ("in/a.png -o hard.png", ["overwrite"]),
        ("in -o out --manifest in/a.png", ["overwrite"]),
        ("in -o out --report symbolic.png", ["overwrite"]),
        ("in -o out --report out/a.png", ["report"]),
        ("in -o a.npy --manifest ./a.npy", ["manifest"]),
        ("in --manifest a.json --report a.json", ["manifest"]),
        ("in -o out --manifest alias", ["folder"]),
        ("in -o one.png", ["one image"]),
        ("in/a.png -o one.png --repeat 2", ["one image"]),
        ("in/a.png -o one.png --format jpg", ["contradicts"]),
        ("in/a.png -o one.gif", ["png, jpg"]),
        ("in -o out --format pgn", ["png, jpg"]),
    ],
)
def test_refused_before_anything_is_written(roccv, arguments, words):
    make_inputs("a.jpg", "a.png")
    Path("alias").symlink_to("in")
    Path("symbolic.png").symlink_to("in/a.png")
    os.link("in/a.png", "hard.png")

    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = snapshot()
    message = roccv("flip=h", *arguments.split(), status=2).stderr
    assert all(word in message for word in words)
    assert snapshot() == before


def test_older_output_is_replaced_through_its_link(roccv):
    Path("stored.png").write_text("older")
    Path("out.png").symlink_to("stored.png")
    roccv("copy", save(Path("in.png")), "-o", "out.png")
    assert Path("out.png").is_symlink()
    assert_same(pillow_pixels("stored.png"), pillow_pixels("in.png"))


def test_pipe_is_written_in_place(roccv):
    os.mkfifo("pipe.npy")
    reader = os.open("pipe.npy", os.O_RDONLY | os.O_NONBLOCK)
    roccv("copy", save(Path("in.png")), "-o", "pipe.npy")
    Path("received.npy").write_bytes(os.read(reader, 1 << 16))
    os.close(reader)
    assert Path("pipe.npy").is_fifo()
    assert_same(np.load("received.npy")[0], pillow_pixels("in.png"))


def test_manifest(roccv):
    make_inputs("cats/a.png")
    seed = 2**63 + 1
    roccv("layout=chw", "in", "-o", "out", "--manifest", "records/m.jsonl", "--seed", str(seed))
    header, (line,) = read_manifest(Path("records/m.jsonl"))
    assert (header["roccv_manifest"], header["seed"], header["inputs"]) == (1, seed, ["../in"])
    assert header["options"]["color"] == "keep"
    assert line == {
        "input": "cats/a.png",
        "input_hash": xxhash.xxh3_128_hexdigest(Path("in/cats/a.png").read_bytes()),
        "copy": 0,
        "output": "../out/cats/a.npy",
        "output_hash": xxhash.xxh3_128_hexdigest(Path("out/cats/a.npy").read_bytes()),
        "shape": [3, 24, 32],
        "dtype": "u8",
        "hash": xxhash.xxh3_128_hexdigest(np.load("out/cats/a.npy").tobytes()),
        "replay": "layout=chw",
    }
