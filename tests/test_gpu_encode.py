"""A GPU writes the same JPEGs as the CPU does."""

import io
import json
from itertools import product

import numpy as np
import pytest
from conftest import need_gpu
from image_files import contents, noise, read_manifest, save
from jpeg_files import END, SCAN, encode, picture, write_all
from PIL import Image, ImageCms

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture(scope="module", autouse=True)
def gpu():
    need_gpu()


def on_both(roccv, tmp_path, pipeline, *arguments, output="", status=0):
    """Checks that the files are the same, and returns the GPU's own steps."""
    for device in "cpu", "gpu":
        options = "-o", f"{device}/{output}", "--device", device, "--report", "-"
        report = json.loads(roccv(pipeline, *arguments, *options, status=status).stdout)
    assert contents(tmp_path / "cpu") == contents(tmp_path / "gpu") != {}
    return {step["name"] for step in report["steps"] if step["device"] == "gpu"}


def scan_of(file):
    return file[file.index(SCAN) :]


@pytest.mark.parametrize("quality", [1, 10, 50, 75, 90, 100])
def test_the_scans_are_pillows(roccv, tmp_path, quality):
    """The squares have the largest values, and the ripple long runs of zeros."""
    y, x = np.mgrid[:40, :56]
    squares = np.dstack([(x // 8 + y // 8) % 2, (x + y) % 2, x // 16 % 2]).astype(np.uint8) * 255
    ripple = 128 + 9 * np.cos((x + 0.5) * np.pi * 7 / 8) * np.cos((y + 0.5) * np.pi * 7 / 8)
    images = [picture(75, 99), noise(33, 47, 3), squares, squares[..., 0], ripple.astype(np.uint8)]
    for number, pixels in enumerate(images):
        save(tmp_path / "in" / f"{number}.png", pixels)
    assert "encode" in on_both(roccv, tmp_path, "copy", "in", "--format=jpg", "--quality", quality)
    for number, pixels in enumerate(images):
        expected = io.BytesIO()
        Image.fromarray(pixels).save(expected, "JPEG", quality=quality)
        got = (tmp_path / "gpu" / f"{number}.jpg").read_bytes()
        assert scan_of(got) == scan_of(expected.getvalue())


def test_every_way_for_an_image_to_end(roccv, tmp_path):
    sides = 1, 2, 7, 8, 9, 16, 17, 24
    images = [f"synth:noise,size={w}x{h},channels=1:3" for w, h in product(sides, sides)]
    assert "encode" in on_both(roccv, tmp_path, "copy", *images, "--format=jpg", "--batch=50")


def test_images_of_many_blocks(roccv, tmp_path):
    images = "synth:photo,size=341x256:8x2500,channels=1:3"
    assert "encode" in on_both(roccv, tmp_path, "flip=h", images, "--format=jpg", output="%d.tar")


def test_metadata_is_kept(roccv, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    save(tmp_path / "in/a.jpg", picture(40, 30), exif=exif, icc_profile=profile, dpi=(300, 150))
    assert "encode" in on_both(roccv, tmp_path, "resize=20", "in", "--no-orient")
    with Image.open("gpu/a.jpg") as written:
        assert (written.info["icc_profile"], written.getexif()[0x0112]) == (profile, 6)


def test_other_results_share_the_batch(roccv, tmp_path):
    for name, channels in ("a.jpg", 3), ("b.png", 4), ("c.jpg", 3):
        save(tmp_path / "in" / name, noise(20, 30, channels))
    assert "encode" in on_both(roccv, tmp_path, "rrc=12", "in", "--repeat=3")


@pytest.mark.parametrize("images", ["channels=4", "dtype=f32", "dtype=u16"])
def test_what_must_be_converted_is_left_to_the_cpu(roccv, tmp_path, images):
    arguments = f"synth:photo,size=20x9,{images}", "--format=jpg"
    assert "encode" not in on_both(roccv, tmp_path, "flip=h", *arguments)


def test_a_manifest_still_has_the_hashes_of_the_pixels(roccv, tmp_path):
    job = "flip=h", "synth:photo,size=20x9,count=3", "-o", "out", "--format=jpg", "--overwrite"
    for device in "cpu", "gpu":
        roccv(*job, "--manifest", f"{device}.jsonl", "--device", device)
    assert read_manifest(tmp_path / "cpu.jsonl") == read_manifest(tmp_path / "gpu.jsonl")


def test_files_that_the_gpu_refuses_to_decode(roccv, tmp_path):
    sound = encode(picture(40, 40))
    files = [sound, sound[:-2] + bytes(50) + END, sound[:-300] + END, sound]
    assert "encode" in on_both(roccv, tmp_path, "resize=24", write_all(tmp_path, files), status=1)
    assert len(list((tmp_path / "gpu").glob("*.jpg"))) == 3
