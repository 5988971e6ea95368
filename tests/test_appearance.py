"""A picture that roccv writes lies, measures and shows through as its input did."""

import json
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from image_files import (
    assert_same,
    decode,
    files_under,
    noise,
    pillow_pixels,
    png_chunks,
    refusal,
    save,
    with_png_chunks,
)
from PIL import Image

pytestmark = pytest.mark.usefixtures("in_tmp_path")
TAGGED_FORMATS = ["jpg", "png", "webp", "tiff"]
XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'


def exif_of(orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    return exif


@pytest.mark.parametrize("extension", ["jpg", "webp", "tiff"])
@pytest.mark.parametrize("xmp", [XMP, b"<tiff:Orientation>6</tiff:Orientation>"])
def test_orientation_in_xmp(roccv, extension, xmp):
    options = {"tiffinfo": {700: xmp}} if extension == "tiff" else {"xmp": xmp}
    stored = pillow_pixels(save(Path(f"plain.{extension}")))
    assert_same(decode(roccv, save(Path(f"a.{extension}"), **options)), np.rot90(stored, -1))


def raw_profile(name, data):
    text = f"\n{name}\n{len(data):8}\n{data[:36].hex()}\n{data[36:].hex()}\n"
    return f"Raw profile type {name}\0\0".encode() + zlib.compress(text.encode())


@pytest.mark.parametrize(
    "chunks",
    [
        {b"iTXt": b"XML:com.adobe.xmp\0\0\0\0\0" + XMP},
        {b"iTXt": b"XML:com.adobe.xmp\0\1\0en\0\0" + zlib.compress(XMP + b" " * 50000)},
        {b"zTXt": raw_profile("exif", exif_of(6).tobytes())},
        {b"zTXt": raw_profile("xmp", XMP)},
        {b"tEXt": b"XML:com.adobe.xmp\0" + XMP.replace(b"6", b"3"), b"eXIf": exif_of(6).tobytes()},
    ],
    ids=["xmp", "compressed", "ImageMagick's exif", "ImageMagick's xmp", "exif counts first"],
)
@pytest.mark.parametrize("before", [b"IDAT", b"IEND"])
def test_orientation_in_a_pngs_text(roccv, chunks, before):
    path = with_png_chunks(save(Path("a.png")), chunks, before=before)
    assert_same(decode(roccv, path), np.rot90(noise(24, 32, 3), -1))


@pytest.mark.parametrize("source", TAGGED_FORMATS)
@pytest.mark.parametrize("target", TAGGED_FORMATS)
def test_an_orientation_that_is_not_applied_is_kept(roccv, source, target):
    path = save(Path(f"in.{source}"), exif=exif_of(8))
    roccv("copy", path, "-o", f"out.{target}", "--no-orient", "--manifest", "m.jsonl")
    assert decode(roccv, Path(f"out.{target}"), "--no-orient").shape == (24, 32, 3)
    assert pillow_pixels(f"out.{target}").shape == (32, 24, 3)
    roccv("verify", "m.jsonl", "--outputs")


def test_a_mask_keeps_it_too(roccv):
    save(Path("in/a.png"), exif=exif_of(6))
    mask = save(Path("masks/a.png"), noise(24, 32) % 5)
    roccv("copy", "in", "-o", "out", "--masks", "masks", "--masks-out", "moved", "--no-orient")
    assert_same(pillow_pixels("moved/a.png"), np.rot90(pillow_pixels(mask), -1))


@pytest.mark.parametrize("target", ["jpg", "png", "tiff", "bmp"])
@pytest.mark.parametrize(
    ("pipeline", "dpi"),
    [
        ("resize=204x204", (204, 204)),
        ("hqresize=102x49", (102, 49)),
        ("crop=50x50|pad=9|gauss=3", (204, 98)),
        ("rotate=90,expand=1", (98, 204)),
        ("affine=1:0:0:0:2:0", (204, 196)),
    ],
)
def test_a_page_keeps_its_size(roccv, target, pipeline, dpi):
    roccv(pipeline, save(Path("fax.tiff"), noise(98, 204), dpi=(204, 98)), "-o", f"out.{target}")
    with Image.open(f"out.{target}") as image:
        assert tuple(map(float, image.info["dpi"])) == pytest.approx(dpi, abs=0.1)


@pytest.mark.parametrize("options", [[], ["--fast-decode"]], ids=str)
def test_square_pixels_stay_square(roccv, options):
    path = save(Path("a.jpg"), noise(333, 500, 3), dpi=(300, 300))
    roccv("resize=50", path, "-o", "a.tiff", *options)
    with Image.open("a.tiff") as image:
        assert image.info["dpi"] == (45, 45)


def test_an_aspect_with_no_unit(roccv):
    path = with_png_chunks(save(Path("a.png")), {b"pHYs": struct.pack(">IIB", 2, 1, 0)})
    roccv("resize=32x12", path, "-o", "b.jpg")
    roccv("copy", "b.jpg", "-o", "c.png")
    x, y, unit = struct.unpack(">IIB", png_chunks("c.png")[b"pHYs"])
    assert (x / y, unit) == (pytest.approx(4, rel=0.01), 0)


@pytest.mark.parametrize("channels", [3, 4])
def test_lossless_webp_stays_lossless(roccv, channels):
    pixels = noise(24, 32, channels)
    pixels[0, :, 3:] = 0
    path = save(Path("in/a.webp"), pixels, lossless=True, exact=True)
    roccv("flip=h", "in", "-o", "out")
    assert_same(pillow_pixels("out/a.webp"), pixels[:, ::-1])
    roccv("copy", path, "-o", "lossy.webp", "--quality", 90)
    assert b"VP8 " in Path("lossy.webp").read_bytes()


@pytest.mark.parametrize("pipeline", ["color=hsv", "color=lab", "ycbcr=nv12", "ycbcr=444|flip=h"])
def test_channels_that_are_no_colours_are_not_written_lossily(roccv, pipeline):
    path, _, _ = (save(Path(f"in/{name}")) for name in ("a.jpg", "b.webp", "c.tiff"))
    roccv(pipeline, "in", "-o", "out")
    assert files_under(Path("out")) == ["a.png", "b.png", "c.tiff"]
    assert_same(pillow_pixels("out/a.png"), decode(roccv, path, pipeline=pipeline))


def test_colours_again_keep_their_format(roccv):
    roccv("color=hsv|color=rgb,from=hsv", save(Path("a.jpg")), "-o", "out")
    assert files_under(Path("out")) == ["a.jpg"]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(
    "values", [np.linspace(-1, 1, 8), np.linspace(-0.5, 0.5, 8), [0.5] * 7 + [np.nan], [0, 2]]
)
def test_floats_in_other_units_are_no_picture(roccv, tmp_path, dtype, values):
    np.save("a.npy", np.array([values], dtype))
    assert "0..1" in refusal(roccv, tmp_path / "a.npy", "--format", "png")


def test_overshoot_is_clipped(roccv):
    np.save("a.npy", np.kron(noise(8, 8) > 127, np.ones((3, 3))).astype(np.float32))
    pipeline = "resize=64,filter=lanczos"
    floats = decode(roccv, Path("a.npy"), pipeline=pipeline)
    assert floats.max() > 1.2
    roccv(pipeline, "a.npy", "-o", "a.png")
    np.testing.assert_allclose(pillow_pixels("a.png"), floats.clip(0, 1) * 255, atol=0.51)


def test_letterbox_has_an_opaque_border(roccv):
    boxed = decode(roccv, save(Path("a.png"), noise(8, 32, 4)), pipeline="@letterbox")
    assert boxed[0, 0].tolist() == [114, 114, 114, 255]


@pytest.mark.parametrize(
    ("pipeline", "corner"),
    [
        ("pad=2,value=1:2:3", [1, 2, 3, 255]),
        ("pad=2,value=1:2:3:4", [1, 2, 3, 4]),
        ("pad=2", [0, 0, 0, 0]),
        ("rotate=45,value=0", [0, 0, 0, 255]),
        ("convert=u16|rotate=45,value=9", [9, 9, 9, 65535]),
        ("convert=i8|rotate=45,value=9", [9, 9, 9, 127]),
        ("convert=f32|pad=1,value=0.5", [0.5, 0.5, 0.5, 1]),
        ("erase=box=0:0:2:2,value=1:2:3", [1, 2, 3, 255]),
    ],
)
def test_a_colour_is_opaque_unless_it_says_otherwise(roccv, pipeline, corner):
    path = save(Path("a.png"), noise(24, 32, 4))
    assert decode(roccv, path, pipeline=pipeline)[0, 0].tolist() == corner


@pytest.mark.parametrize("before", ["copy", "convert=f32", "convert=u16|layout=chw"])
@pytest.mark.parametrize(
    "stage", ["gradient=3", "tophat=3", "blackhat=3", "conv=3,0:-1:0:-1:4:-1:0:-1:0"]
)
def test_differences_leave_alpha_alone(roccv, before, stage):
    pixels = noise(24, 32, 4)
    rgba, rgb = save(Path("rgba.png"), pixels), save(Path("rgb.png"), pixels[..., :3])
    result = decode(roccv, rgba, pipeline=f"{before}|{stage}|layout=hwc")
    assert_same(result[..., :3], decode(roccv, rgb, pipeline=f"{before}|{stage}|layout=hwc"))
    assert_same(result[..., 3], decode(roccv, rgba, pipeline=f"{before}|layout=hwc")[..., 3])


def test_converting_by_a_factor_leaves_alpha_alone(roccv):
    pixels = noise(24, 32, 4)
    result = decode(roccv, save(Path("a.png"), pixels), pipeline="convert=u8,alpha=0.5,beta=3")
    assert_same(result[..., :3], cv2.convertScaleAbs(pixels[..., :3], alpha=0.5, beta=3))
    assert_same(result[..., 3], pixels[..., 3])


def test_no_stage_makes_an_opaque_picture_translucent(roccv):
    path = save(Path("a.png"), np.dstack([noise(300, 300, 3), np.full((300, 300), 255, np.uint8)]))
    # These add pixels where there were none, or give what is no picture.
    others = {"pad", "padstack", "rotate", "affine", "perspective", "remap", "normalize"}
    others |= {
        "histogram",
        "layout",
        "nms",
        "boxes",
        "zoomout",
        "shear",
        "translate",
        "raffine",
        "elastic",
        "mosaic",
        "views",
    }
    others |= {"randaugment", "trivialaugment", "autoaugment", "augmix", "tvaffine", "rperspective"}
    for stage in json.loads(roccv("ops", "--json").stdout):
        if stage["name"] not in others:
            result = decode(roccv, path, pipeline=stage["examples"][0])
            assert np.all(result[..., 3:] == (1 if result.dtype.kind == "f" else 255)), stage
