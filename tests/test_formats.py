"""Image files decode as Pillow and OpenCV decode them, or are refused with the cause."""

import shutil

import cv2
import numpy as np
import pytest
from image_files import (
    DATA,
    assert_same,
    decode,
    needs_data,
    noise,
    pillow_pixels,
    refusal,
    save,
    with_size,
)
from PIL import Image

FORMATS = DATA / "formats"
PUBLIC_FILES = sorted(path for path in FORMATS.rglob("*") if path.is_file())
# Pillow cannot read the first and misreads the second, so their plain twins stand in.
TWINS = {"rgb32bf.bmp": "rgb24.bmp", "pal4rle.bmp": "pal4.bmp"}
EXTENSIONS = ["jpg", "png", "webp", "tiff", "bmp", "tga", "gif", "ppm"]


def copied(path, folder):
    return shutil.copyfile(path, folder / path.name)


def reference_rgba(path):
    if path.read_bytes()[1:4] == b"PNG" and path.name[:2] in ("tb", "tp"):
        # Pillow mishandles the transparent colour of grey files that are not 8 bits deep.
        with Image.open(path) as image:
            if image.mode in ("L", "I;16") and "transparency" in image.info:
                gray, key = np.atleast_3d(image), image.info["transparency"]
                key *= 17 if path.stem.endswith("04") else 1
                level = gray >> 8 if gray.dtype == np.uint16 else gray
                return np.dstack([level] * 3 + [(gray != key) * 255]).astype(np.uint8)
    pixels = pillow_pixels(path)
    if pixels.dtype.itemsize > 1:  # Pillow would clip 16-bit grey
        return np.dstack([pixels >> 8] * 3 + [np.full_like(pixels, 255)]).astype(np.uint8)
    return pillow_pixels(path, "RGBA")


@needs_data
@pytest.mark.parametrize("path", PUBLIC_FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_public_file(roccv, tmp_path, path):
    source = copied(path, tmp_path)
    if path.parent.name == "pngsuite_invalid":
        message = refusal(roccv, source)
        assert "damaged PNG" in message or "not an image" in message
    elif path.name == "monkey12.jpg":
        assert "12-bit JPEG" in refusal(roccv, source)
    else:
        expected = reference_rgba(path.with_name(TWINS.get(path.name, path.name)))
        assert_same(decode(roccv, source, "--color", "rgba"), expected)


@needs_data
@pytest.mark.parametrize("path", sorted(FORMATS.glob("jpeg_*/*.jp*g")), ids=lambda path: path.name)
def test_jpeg_region_is_a_slice_of_the_whole(roccv, tmp_path, path):
    if path.name == "monkey12.jpg":
        pytest.skip("12-bit JPEG is refused")
    source, whole = copied(path, tmp_path), pillow_pixels(path, "RGB")
    height, width, _ = whole.shape
    for x, y, w, h in [
        (0, 0, 1, 1),
        (16, 16, 16, 16),
        (17, 15, 2, 9),
        (width - 1, height - 3, 1, 3),
    ]:
        region = decode(roccv, source, "--color", "rgb", pipeline=f"crop={w}x{h},x={x},y={y}")
        assert_same(region, whole[y : y + h, x : x + w])


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_region_of_any_format(roccv, tmp_path, extension):
    path = save(tmp_path / f"a.{extension}", noise(70, 90, 3))
    region = decode(roccv, path, "--color", "gray", pipeline="crop=31x20,x=33,y=17")
    whole = cv2.cvtColor(pillow_pixels(path, "RGB"), cv2.COLOR_RGB2GRAY)
    assert_same(region[..., 0], whole[17:37, 33:64])


def test_cmyk_jpeg_becomes_rgb(roccv, tmp_path):
    path = save(tmp_path / "a.jpg", Image.new("CMYK", (16, 16), (0, 255, 255, 0)), quality=95)
    np.testing.assert_allclose(decode(roccv, path), np.full((16, 16, 3), (255, 0, 0)), atol=2)


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_comes_before_the_stages(roccv, tmp_path, extension, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    path = save(tmp_path / f"a.{extension}", noise(32, 64, 3), exif=exif)
    stored = pillow_pixels(save(tmp_path / f"b.{extension}", noise(32, 64, 3)))
    upright = pillow_pixels(save(tmp_path / "c.png", stored, exif=exif))
    assert_same(decode(roccv, path, pipeline="crop=20x9,x=3,y=18"), upright[18:27, 3:23])
    assert_same(decode(roccv, path, "--no-orient"), stored)


def test_orientation_6_turns_clockwise(roccv, tmp_path):
    exif, pixels = Image.Exif(), np.zeros((32, 64), np.uint8)
    exif[0x112], pixels[:16, :16] = 6, 255
    expected = np.zeros((64, 32, 1))
    expected[:16, 16:] = 255
    path = save(tmp_path / "a.jpg", pixels, exif=exif)
    np.testing.assert_allclose(decode(roccv, path), expected, atol=2)


@pytest.mark.parametrize("extension", ["png", "tiff", "pgm"])
def test_16_bit_grey(roccv, tmp_path, extension):
    samples = np.array([[[0], [257], [32896], [65535], [511]]], np.uint16)
    path = save(tmp_path / f"a.{extension}", samples[..., 0])
    assert decode(roccv, path).ravel().tolist() == [0, 1, 128, 255, 1]
    assert_same(decode(roccv, path, "--dtype", "keep"), samples)
    np.testing.assert_allclose(decode(roccv, path, "--dtype", "f32"), samples / 65535, atol=1e-7)


@pytest.mark.parametrize("extension", ["png", "tiff", "ppm"])
def test_16_bit_colour(roccv, tmp_path, extension):
    samples, path = noise(9, 11, 3, dtype=np.uint16), tmp_path / f"a.{extension}"
    cv2.imwrite(str(path), samples[..., ::-1])
    assert_same(decode(roccv, path, "--dtype", "keep"), samples)
    gray = decode(roccv, path, "--dtype", "keep", "--color", "gray")
    assert_same(gray[..., 0], cv2.cvtColor(samples, cv2.COLOR_RGB2GRAY))


def test_opencvs_rgba_tiff(roccv, tmp_path):
    cv2.imwrite(str(tmp_path / "a.tif"), noise(9, 11, 4)[..., [2, 1, 0, 3]])
    assert_same(decode(roccv, tmp_path / "a.tif"), noise(9, 11, 4))


def test_float_tiff(roccv, tmp_path):
    samples = noise(5, 7).astype(np.float32) / 7
    assert_same(
        decode(roccv, save(tmp_path / "a.tiff", samples), "--dtype", "keep")[..., 0], samples
    )


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        ("CMYK", "tiff_lzw"),
        ("RGB", "jpeg"),
        ("LA", "tiff_deflate"),
        ("RGBA", "raw"),
        ("1", "group3"),
    ],
)
def test_tiff_variants(roccv, tmp_path, mode, compression):
    image = Image.fromarray(noise(40, 50, 4)).convert(mode)
    path = save(tmp_path / "a.tif", image, compression=compression)
    actual = decode(roccv, path, "--color", "rgba")
    np.testing.assert_allclose(actual, pillow_pixels(path, "RGBA").astype(int), atol=mode == "CMYK")


@pytest.mark.parametrize("extension", ["png", "tiff", "bmp", "tga", "gif"])
def test_palette(roccv, tmp_path, extension):
    path = save(tmp_path / f"a.{extension}", Image.fromarray(noise(9, 13, 3)).quantize(20))
    assert_same(decode(roccv, path), pillow_pixels(path, "RGB"))
    assert_same(decode(roccv, path, "--color", "index"), pillow_pixels(path))


def test_palette_with_alphas(roccv, tmp_path):
    image = Image.frombytes("P", (3, 1), bytes([0, 1, 2]))
    image.putpalette(range(9))
    path = save(tmp_path / "a.png", image, transparency=bytes([255, 64, 0]))
    assert decode(roccv, path).tolist() == [[[0, 1, 2, 255], [3, 4, 5, 64], [6, 7, 8, 0]]]
    assert decode(roccv, path, "--color", "index").ravel().tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], [[255] * 3, [127] * 3, [0] * 3]),
        (["--background", "black"], [[0] * 3] * 3),
        (["--background", "255:100:0"], [[255, 100, 0], [127, 50, 0], [0] * 3]),
        (["--background", "none"], [[0] * 3] * 3),
    ],
)
def test_alpha_is_blended_over_the_background(roccv, tmp_path, options, expected):
    path = save(tmp_path / "a.png", np.array([[[0, 0, 0, a] for a in (0, 128, 255)]], np.uint8))
    assert decode(roccv, path, "--color", "rgb", *options).tolist() == [expected]


@pytest.mark.parametrize(
    ("mode", "kept"), [("1", "L"), ("L", "L"), ("LA", "RGBA"), ("RGBA", "RGBA")]
)
def test_channels_are_kept_by_default(roccv, tmp_path, mode, kept):
    path = save(tmp_path / "a.png", Image.fromarray(noise(5, 7, 4)).convert(mode))
    assert_same(decode(roccv, path), pillow_pixels(path, kept))


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_ink_on_a_transparent_page_survives_thresholding(roccv, tmp_path, mode):
    page = np.zeros((12, 16, 4), np.uint8)
    page[5:7, 3:12, 3] = 255
    path = save(tmp_path / "page.png", Image.fromarray(page).convert(mode))
    roccv("adaptive=7,5", path, "-o", tmp_path / "out.png")
    with Image.open(tmp_path / "out.png") as result:
        assert_same(np.asarray(result.convert("L")), 255 - page[..., 3])


def test_bytes_decide_the_format(roccv, tmp_path):
    assert_same(decode(roccv, save(tmp_path / "x.JPEG", format="png")), noise(24, 32, 3))


@pytest.mark.parametrize("extension", ["png", "webp", "tiff", "gif", "mpo"])
def test_first_of_several_frames_with_a_warning(roccv, tmp_path, extension):
    second = Image.fromarray(noise(24, 32, 3, seed=1))
    path = save(tmp_path / f"a.{extension}", save_all=True, append_images=[second])
    assert "only the first" in roccv("copy", path, "-o", tmp_path / "a.npy").stderr
    assert_same(np.load(tmp_path / "a.npy")[0], pillow_pixels(path, "RGB"))
    single = save(tmp_path / f"b.{extension}")
    assert "only the first" not in roccv("copy", single, "-o", tmp_path / "b.npy").stderr


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("pipeline", ["copy", "crop=4x4,x=0,y=0"])
def test_half_a_file_is_truncated_whatever_the_region(roccv, tmp_path, extension, pipeline):
    path = save(tmp_path / f"a.{extension}", noise(96, 96, 3))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "truncated" in refusal(roccv, path, pipeline=pipeline)


def test_progressive_jpeg_cut_between_scans(roccv, tmp_path):
    path = save(tmp_path / "a.jpg", progressive=True)
    data = path.read_bytes()
    path.write_bytes(data[: data.rindex(b"\xff\xc4")])
    assert "truncated" in refusal(roccv, path)


def test_jpeg_with_a_hole(roccv, tmp_path):
    path = save(tmp_path / "a.jpg", noise(96, 96, 3))
    data = path.read_bytes()
    path.write_bytes(data[:2000] + data[-500:])
    assert "damaged" in refusal(roccv, path)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    "alter",
    [
        lambda data: data[:-2],
        lambda data: data + b"a video follows" * 9,
        lambda data: data[:-2] + b"\0\0\0" + data[-2:],
        lambda data: data.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
    ],
    ids=["no end marker", "trailer", "bytes before the end", "bytes between markers"],
)
def test_harmless_jpeg_oddities(roccv, tmp_path, progressive, alter):
    path = save(tmp_path / "a.jpg", noise(96, 96, 3), progressive=progressive)
    expected = pillow_pixels(path)
    path.write_bytes(alter(path.read_bytes()))
    assert_same(decode(roccv, path), expected)
    assert_same(decode(roccv, path, pipeline="crop=4x4,x=0,y=0"), expected[:4, :4])


def test_jpeg_without_huffman_tables_borrows_none_from_the_file_before(roccv, tmp_path):
    save(tmp_path / "in/a.jpg", optimize=True)
    path = save(tmp_path / "in/b.jpg")
    expected, data = pillow_pixels(path), path.read_bytes()
    path.write_bytes(data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xda") :])
    roccv("copy", tmp_path / "in", "-o", tmp_path / "a.npy", "--threads", "1")
    assert_same(np.load(tmp_path / "a.npy")[1], expected)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><title>Not found</title>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"some notes, which are not an image", "not an image"),
    ],
)
def test_other_things_are_named(roccv, tmp_path, data, cause):
    (tmp_path / "a.jpg").write_bytes(data)
    assert cause in refusal(roccv, tmp_path / "a.jpg")


@pytest.mark.parametrize("extension", ["jpg", "png", "bmp"])
@pytest.mark.parametrize(("size", "limit"), [((65501, 1), "65500"), ((60000, 60000), "268435456")])
def test_limits_are_refused_from_the_header(roccv, tmp_path, extension, size, limit):
    path = save(tmp_path / f"a.{extension}")
    path.write_bytes(with_size(path.read_bytes(), extension, *size))
    assert f"limit is {limit}" in refusal(roccv, path)
