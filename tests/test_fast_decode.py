"""--fast-decode gives the picture of an exact decode, in the same place, from fewer pixels."""

import json

import numpy as np
import pytest
from PIL import Image

WIDTH, HEIGHT = 1003, 771  # neither is a multiple of any reduction


def save_waves(path, **options):
    """Steep enough that a shift of one source pixel moves a result by several levels."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    waves = [np.sin(x / 25), np.sin(y / 25), np.sin((x + y) / 40)]
    pixels = (128 + 100 * np.dstack(waves)).astype(np.uint8)
    Image.fromarray(pixels).save(path, quality=98, **options)
    return path


def result(roccv, pipeline, source, *options):
    output = source.with_name("result.npy")
    roccv(pipeline, source, "-o", output, *options)
    return np.load(output).astype(int)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    "pipeline", ["resize=40", "crop=701x690,x=45,y=29|flip=hv|crop=680,x=3,y=6|resize=41x37"]
)
def test_the_picture_stays_in_place(roccv, tmp_path, pipeline, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo = save_waves(tmp_path / "a.jpg", exif=exif, subsampling=0)
    assert "at 1/8 size" in roccv("explain", pipeline, photo, "--fast-decode").stdout
    difference = result(roccv, pipeline, photo, "--fast-decode") - result(roccv, pipeline, photo)
    assert np.abs(difference[0, 1:-1, 1:-1]).max() <= 2


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("factor", [2, 4, 8])
def test_it_is_pillows_draft_mode(roccv, tmp_path, factor, subsampling, progressive):
    photo = save_waves(tmp_path / "a.jpg", subsampling=subsampling, progressive=progressive)
    size = (WIDTH // (2 * factor), HEIGHT // (2 * factor))
    with Image.open(photo) as image:
        _, box = image.draft("RGB", (WIDTH // factor, HEIGHT // factor))
        expected = np.asarray(image.resize(size, Image.Resampling.LANCZOS, box=box))
    pipeline = f"resize={size[0]}x{size[1]},filter=lanczos|crop=20,x=31,y=17"
    got = result(roccv, pipeline, photo, "--fast-decode")
    assert np.array_equal(got[0], expected[17:37, 31:51])


@pytest.mark.parametrize(
    "pipeline", ["resize=300", "resize=40,filter=nearest", "median=3|resize=40", "resize=40x700"]
)
def test_other_pipelines_are_decoded_exactly(roccv, tmp_path, pipeline):
    photo = save_waves(tmp_path / "a.jpg")
    fast = result(roccv, pipeline, photo, "--fast-decode")
    assert np.array_equal(fast, result(roccv, pipeline, photo))


def test_each_draw_replays_and_verifies(roccv, tmp_path):
    photo, manifest = save_waves(tmp_path / "a.jpg"), tmp_path / "m.jsonl"
    rows = result(roccv, "rrc=40", photo, "--fast-decode", "--repeat", 6, "--manifest", manifest)
    header, *lines = map(json.loads, manifest.read_text().splitlines())
    assert header["options"]["fast_decode"] is True
    roccv("verify", manifest)
    for row, line in zip(rows, lines, strict=True):
        assert np.array_equal(result(roccv, line["replay"], photo, "--fast-decode")[0], row)


def test_a_phones_photo_is_halved_on_its_way_to_1024(roccv, tmp_path):
    Image.new("RGB", (4032, 3024)).save(photo := tmp_path / "a.jpg")
    assert "at 1/2 size" in roccv("explain", "resize=1024,mode=fit", photo, "--fast-decode").stdout
