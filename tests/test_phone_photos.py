"""HEIC, AVIF and JPEG XL; the encoders' options; and the metadata that --keep carries."""

import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin

pytestmark = pytest.mark.usefixtures("in_tmp_path")

TAG, GPS, IFD = ExifTags.Base, ExifTags.GPS, ExifTags.IFD
XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="r" xmlns:e="e" xmlns:dc="d">
<rdf:Description e:GPSLatitude='48,51N' e:Orientation="6" dc:rights="a > b">
<e:GPSLongitude>2,21E</e:GPSLongitude><dc:title><rdf:li>Harbour</rdf:li></dc:title>
<e:Thumbnails><rdf:Alt><rdf:li e:image="PREVIEW"/></rdf:Alt></e:Thumbnails>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def picture(width=128, height=96, channels=3):
    noise = np.random.default_rng(0).random((6, 8, channels))
    return (255 * cv2.resize(noise, (width, height))).astype("u1")


def tool(*words):
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


def read(roccv, path, *options):
    roccv("copy", path, "-o", "read.npy", "--color=keep", "--profile=keep", *options)
    return np.load("read.npy")[0]


def distance(one, other):
    assert np.shape(one) == np.shape(other)
    return np.abs(np.asarray(one, int) - np.asarray(other, int))


@pytest.mark.parametrize(
    "options",
    [
        "-y 420",
        "-y 422 -r limited",
        "-y 444 --cicp 1/13/1",
        "-y 444 --cicp 1/13/9 -d 10",
        "-y 420 -d 12 -r limited",
        "-y 420 --grid 2x2",
        "--lossless",
    ],
)
@pytest.mark.parametrize("channels", [3, 4])
def test_avif_is_libavifs(roccv, options, channels):
    Image.fromarray(picture(130, 128, channels)[:, : 128 if "grid" in options else 129]).save(
        "a.png"
    )
    tool("avifenc", "-s", 10, *options.split(), "a.png", "a.avif")
    tool("avifdec", "-d", 16, "-u", "bilinear", "a.avif", "theirs.png")
    theirs = cv2.imread("theirs.png", cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3][:channels]]
    ours = read(roccv, "a.avif", "--dtype=keep")
    assert ours.dtype == ("u2" if "-d" in options else "u1")
    assert distance(ours.astype(int) * (65535 // np.iinfo(ours.dtype).max), theirs).max() <= 257


@pytest.mark.parametrize("channels", [3, 4])
def test_heic_is_libheifs(roccv, channels):
    Image.fromarray(picture(129, 67, channels)).save("a.png")
    tool("heif-enc", "-q", 90, "-p", "chroma=444", "a.png", "-o", "a.heic")
    tool("heif-convert", "a.heic", "theirs.png")
    assert distance(read(roccv, "a.heic"), Image.open("theirs.png")).max() <= 1


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(roccv, orientation):
    """The EXIF that is kept says the same as the format's own field."""
    exif = Image.Exif()
    exif[TAG.Orientation], exif[TAG.Make] = orientation, "Maker"
    Image.fromarray(picture()).save("a.png", exif=exif)
    upright = ImageOps.exif_transpose(Image.open("a.png"))
    for name in "avif", "jxl":
        options = f"--format={name},lossless=1", "--no-orient", "--keep=exif"
        roccv("copy", "a.png", "-o", f"a.{name}", *options)
        assert np.array_equal(read(roccv, f"a.{name}"), upright)
    for program, name in ("heif-convert", "a.avif"), ("djxl", "a.jxl"):
        tool(program, name, "theirs.png")
        assert np.array_equal(Image.open("theirs.png"), upright)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_jpeg_xl_is_libjxls(roccv, channels):
    Image.fromarray(picture(300, 70, 4)[..., :channels].squeeze()).save("a.png")
    tool("cjxl", "a.png", "theirs.jxl")
    roccv("copy", "a.png", "-o", "ours.jxl")
    for name in "theirs.jxl", "ours.jxl":
        tool("djxl", name, "back.png")
        assert distance(read(roccv, name).squeeze(), Image.open("back.png")).max() <= 1
        assert distance(Image.open("back.png"), Image.open("a.png")).mean() < 2


@pytest.mark.parametrize("name", ["avif", "jxl"])
def test_truncated_files_fail(roccv, name):
    roccv("copy", "synth:photo,size=200", "-o", f"a.{name}")
    whole = Path(f"a.{name}").read_bytes()
    for length in 20, 100, len(whole) - 9:
        Path(f"a.{name}").write_bytes(whole[:length])
        assert "truncated" in roccv("copy", f"a.{name}", "-o", "a.png", status=1).stderr


@pytest.mark.parametrize(("chroma", "sampling"), [(444, 0), (422, 1), (420, 2)])
def test_jpeg_options(roccv, device, chroma, sampling):
    Image.fromarray(picture()).save("a.png")
    Image.fromarray(picture()).save("theirs.jpg", quality=90, subsampling=sampling)
    options = f"--format=jpg,chroma={chroma},progressive=1", "--device", device
    roccv("copy", "a.png", "-o", "a.jpg", *options)
    ours = Image.open("a.jpg")
    assert (JpegImagePlugin.get_sampling(ours), ours.info["progressive"]) == (sampling, 1)
    assert np.array_equal(ours, Image.open("theirs.jpg"))


def test_lossless_webp_and_its_records(roccv):
    Image.fromarray(picture()).save("a.png")
    job = "copy", "a.png", "-o", "out/", "--resume", "--manifest=m.jsonl"
    roccv(*job, "--format=webp,lossless=1")
    Path("out/a.webp").unlink()
    roccv("verify", "m.jsonl", "--update")
    assert np.array_equal(Image.open("out/a.webp"), picture())
    assert "encoder" in roccv(*job, "--format=webp", status=2).stderr


@pytest.mark.parametrize("name", ["png", "tiff"])
def test_pages_take_one_bit(roccv, name):
    Image.fromarray(picture(61, 40)).save("a.png")
    results = {}
    for options in "", ",bits=8":
        roccv("gray|threshold=128", "a.png", "-o", f"b.{name}", f"--format={name}{options}")
        with Image.open(f"b.{name}") as image:
            results[image.mode] = np.asarray(image.convert("L"))
    assert np.array_equal(results["1"], results["L"])
    roccv("gray|threshold=128|resize=20", "a.png", "-o", f"b.{name}")
    assert Image.open(f"b.{name}").mode == "L"
    done = roccv("gray", "a.png", "-o", "out/", f"--format={name},bits=1", status=1)
    assert "only black and white" in done.stderr


@pytest.mark.parametrize("name", ["png", "tiff"])
def test_a_palette_stays_while_its_colours_do(roccv, device, name):
    source = Image.fromarray(picture()).quantize(50)
    source.save("a.png")
    roccv("flip=h", "a.png", "-o", f"b.{name}", "--device", device)
    assert np.array_equal(Image.open(f"b.{name}"), ImageOps.mirror(source))
    assert Image.open(f"b.{name}").getpalette()[:150] == source.getpalette()[:150]
    for words in ["gauss=3"], ["flip=h", "--color=rgb"]:
        roccv(*words, "a.png", "-o", f"b.{name}")
        assert Image.open(f"b.{name}").mode == "RGB"


@pytest.fixture(params=["<", ">"])
def phone_photo(request):
    exif = Image.Exif()
    exif.endian = request.param
    exif[TAG.Orientation], exif[TAG.Make] = 6, "Maker"
    exif.get_ifd(IFD.Exif).update(
        {
            TAG.DateTimeOriginal: "2020:01:02 03:04:05",
            TAG.ExifImageWidth: 128,
            TAG.MakerNote: b"PREVIEW",
        }
    )
    exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] = 48.0, 51.0, 24.0
    Image.fromarray(picture()).save("phone.jpg", exif=exif.tobytes() + b"PREVIEW", xmp=XMP)


@pytest.mark.parametrize("name", ["jpg", "png", "webp", "avif", "jxl"])
@pytest.mark.parametrize("keep", ["exif,xmp", "exif,gps,xmp"])
def test_kept_metadata(roccv, phone_photo, name, keep):
    roccv("resize=50%", "phone.jpg", "-o", f"a.{name}", "--keep", keep)
    roccv("copy", f"a.{name}", "-o", "again.png", "--keep=exif,gps,xmp")
    stored = Path(f"a.{name}").read_bytes()
    assert b"PREVIEW" not in stored
    assert [text in stored for text in (b"48,51N", b"2,21E")] == ["gps" in keep] * 2
    for path in [f"a.{name}"] * (name not in ("avif", "jxl")) + ["again.png"]:
        image = Image.open(path)
        exif, photo = image.getexif(), image.getexif().get_ifd(IFD.Exif)
        assert (exif[TAG.Make], exif.get(TAG.Orientation, 1)) == ("Maker", 1)
        assert (photo[TAG.ExifImageWidth], photo[TAG.ExifImageHeight]) == image.size == (48, 64)
        assert photo[TAG.DateTimeOriginal] == "2020:01:02 03:04:05"
        assert bool(exif.get_ifd(IFD.GPSInfo)) == ("gps" in keep)
        assert b"Harbour" in image.info["xmp"]
        assert b"Orientation" not in image.info["xmp"]


def test_nothing_is_kept_unasked(roccv, phone_photo):
    for name in "jpg", "png", "webp", "avif", "jxl", "tiff":
        roccv("copy", "phone.jpg", "-o", f"a.{name}")
        assert not any(text in Path(f"a.{name}").read_bytes() for text in (b"Maker", b"Harbour"))
    assert (
        "cannot be kept"
        in roccv("copy", "phone.jpg", "-o", "a.bmp", "--keep=exif", status=1).stderr
    )


def test_one_side_or_a_share(roccv):
    sizes = {
        "64x": (64, 43),
        "x20": (30, 20),
        "50%": (45, 30),
        "12.5%": (11, 8),
        "200x,enlarge=0": (90, 60),
    }
    for size, expected in sizes.items():
        roccv(f"resize={size}", "synth:photo,size=90x60", "-o", "a.png", "--manifest=m.jsonl")
        assert Image.open("a.png").size == expected
    roccv("verify", "m.jsonl")


@pytest.mark.parametrize(
    ("align", "corner"), [("bottomright", (92, 76)), ("top", (52, 4)), ("left", (4, 44))]
)
def test_a_watermark(roccv, device, align, corner):
    Image.fromarray(picture()).save("a.png")
    Image.fromarray(picture(64, 32, 4)).save("logo.png")
    stage = f"composite=logo.png,align={align},x=4,y=4,width=25%,opacity=0.4"
    roccv(stage, "a.png", "-o", "b.png", "--device", device)
    logo, expected = Image.open("logo.png").resize((32, 16), Image.BILINEAR), Image.open("a.png")
    expected.paste(logo, corner, logo.getchannel("A").point(lambda level: round(0.4 * level)))
    assert distance(Image.open("b.png"), expected).max() <= 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["copy", "--format=jpg,chroma=411"], "420, 422 or 444"),
        (["copy", "--format=png,progressive=1"], "it takes bits"),
        (["copy", "--format=jpg,quality=5"], "give --quality"),
        (["copy", "--format=webp,lossless=1", "--quality=5"], "cannot go with"),
        (["copy", "--format=heic"], "the format must be"),
        (["copy", "--keep=exif,iptc"], "not 'iptc'"),
        (["resize=50%,mode=fit"], "keeps the shape already"),
        (["crop=50%"], "whole number"),
    ],
)
def test_mistakes(roccv, words, message):
    done = roccv(words[0], "synth:photo,size=9", "-o", "out/", *words[1:], status=2)
    assert message in done.stderr
