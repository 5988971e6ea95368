"""A picture that roccv writes has the colours of its input, and a tensor has the stored values."""

import json
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import need_gpu
from icc_profiles import (
    ADOBE,
    ADOBE_RGB,
    DISPLAY_P3,
    LINEAR_GRAY,
    PRESS,
    SCANNER,
    SRGB,
    SRGB_FORMULA,
    adobe_to_srgb,
    formula_curve,
    gamma_curve,
    gray_profile,
    look,
    matrix_profile,
    point_curve,
    srgb_levels,
)
from image_files import (
    assert_same,
    decode,
    noise,
    pillow_pixels,
    png_chunks,
    read_manifest,
    refusal,
    save,
    with_png_chunks,
)
from numpy.testing import assert_allclose
from PIL import Image, ImageCms
from tiff_files import EXTRAS, PHOTOMETRIC, PROFILE, page, write_tiff

pytestmark = pytest.mark.usefixtures("in_tmp_path")
GREEN = Image.new("RGB", (16, 16), (110, 160, 60))
UNITS = np.linspace(0, 1, 1024)
RGB_PROFILES = {
    "adobe": ADOBE_RGB,
    "p3": DISPLAY_P3,
    "points": matrix_profile(ADOBE, *(point_curve(UNITS**gamma) for gamma in (1.6, 1.8, 2.4))),
    "lifted black": matrix_profile(SRGB, point_curve(0.0125 + 0.9875 * UNITS**1.8)),
    "formulas": matrix_profile(
        ADOBE,
        formula_curve(1.8),
        formula_curve(2.2, 1.1, -0.1),
        formula_curve(2, 0.9, 0.1, 0.3, 0.1, 0, 0),
    ),
    "table": SCANNER,
}


def test_adobe_rgb_to_a_format_with_no_profile(roccv):
    roccv("copy", save(Path("a.jpg"), GREEN, icc_profile=ADOBE_RGB, quality=95), "-o", "a.ppm")
    assert_allclose(pillow_pixels("a.ppm")[0, 0], (78, 161, 47), atol=2)


@pytest.mark.parametrize("name", RGB_PROFILES)
def test_conversion_is_lcms2s(roccv, device, name):
    path = save(Path("a.png"), noise(40, 70, 3), icc_profile=RGB_PROFILES[name])
    roccv("copy", path, "-o", "a.ppm", "--device", device)
    assert_allclose(pillow_pixels("a.ppm"), look(path), atol=1)


@pytest.mark.parametrize("source", ["jpg", "png", "tiff", "webp"])
@pytest.mark.parametrize("target", ["jpg", "png", "tiff", "webp", "bmp", "tga", "ppm"])
def test_every_format_keeps_the_look(roccv, source, target):
    path = save(Path(f"in.{source}"), GREEN, icc_profile=ADOBE_RGB, lossless=True)
    assert not roccv("resize=8", path, "-o", f"out.{target}", "-q").stderr
    assert_allclose(look(f"out.{target}"), look(path)[:8, :8], atol=3)
    with Image.open(f"out.{target}") as image:
        carries = target in ("jpg", "png", "tiff", "webp")
        assert image.info.get("icc_profile") == (ADOBE_RGB if carries else None)


def test_profiles_of_bmp_and_gif(roccv):
    plain = save(Path("plain.bmp"), GREEN).read_bytes()
    fields = struct.pack("<16x4s52xII4x", b"DEBM", len(plain) + 84 - 14, len(ADOBE_RGB))
    header = plain[:10] + struct.pack("<II", 138, 124) + plain[18:54] + fields
    Path("a.bmp").write_bytes(header + plain[54:] + ADOBE_RGB)
    plain = save(Path("plain.gif"), GREEN).read_bytes()
    pieces = [ADOBE_RGB[at : at + 255] for at in range(0, len(ADOBE_RGB), 255)]
    blocks = b"!\xff\x0bICCRGBG1012" + b"".join(bytes([len(p)]) + p for p in pieces) + b"\0"
    frame = 13 + (6 << (plain[10] & 7))
    Path("b.gif").write_bytes(plain[:frame] + blocks + plain[frame:])
    roccv("copy", "a.bmp", "b.gif", "-o", "out", "--format", "ppm")
    for name in "ab":
        assert_allclose(pillow_pixels(f"out/{name}.ppm")[0, 0], (78, 161, 47), atol=2)


@pytest.mark.parametrize("output", [["x.npy"], ["out", "--format", "npy"]], ids=str)
def test_tensors_keep_the_stored_values_and_say_so_once(roccv, output):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for name, profile in {"a": ADOBE_RGB, "b": DISPLAY_P3, "c": PRESS, "d": srgb}.items():
        save(Path(f"in/{name}.png"), GREEN, icc_profile=profile)

    def run(*options):
        message = roccv("copy", "in", "-o", *output, "-q", "--repeat", 9, *options).stderr
        first = np.load("x.npy")[0] if output == ["x.npy"] else np.load("out/a-0.npy")
        return message.splitlines(), first[0, 0].tolist()

    (line,), color = run()
    assert "2 inputs" in line
    assert "--profile srgb" in line
    assert color == [110, 160, 60]
    assert run("--profile", "keep") == ([], [110, 160, 60])
    assert run("--profile", "srgb") == ([], look("in/a.png")[0, 0].tolist())


def test_the_option_overrides_the_format(roccv):
    path = save(Path("a.png"), GREEN, icc_profile=ADOBE_RGB)
    roccv("copy", path, "-o", "kept.ppm", "--profile", "keep")
    assert_same(pillow_pixels("kept.ppm"), pillow_pixels(path))
    roccv("copy", path, "-o", "srgb.png", "--profile", "srgb")
    assert b"iCCP" not in png_chunks("srgb.png")
    assert_allclose(pillow_pixels("srgb.png"), look(path), atol=1)


@pytest.mark.parametrize("curve", [formula_curve(*SRGB_FORMULA), point_curve(UNITS**2.2)])
def test_only_srgb_itself_is_left_alone(roccv, curve):
    path = save(Path("a.png"), icc_profile=matrix_profile(SRGB, curve))
    roccv("copy", path, "-o", "a.ppm")
    assert_allclose(pillow_pixels("a.ppm"), look(path), atol=1)
    assert np.array_equal(pillow_pixels("a.ppm"), pillow_pixels(path)) == curve.startswith(b"para")


@pytest.mark.parametrize("extension", ["jpg", "tiff"])
def test_cmyk(roccv, device, extension):
    magenta = Image.new("CMYK", (16, 16), (0, 255, 0, 0))
    save(Path(f"in/flat.{extension}"), magenta, icc_profile=PRESS)
    inks = Image.frombytes("CMYK", (32, 24), noise(24, 32, 4).tobytes())
    path = save(Path(f"in/noise.{extension}"), inks, icc_profile=PRESS)
    roccv("flip=h", "in", "-o", "out", "--format", "png", "--device", device)
    assert_allclose(look("out/flat.png")[0, 0], (224, 49, 133), atol=3)
    assert_allclose(look("out/noise.png"), look(path)[:, ::-1], atol=3)
    assert_allclose(decode(roccv, path), pillow_pixels(path, "RGB").astype(int), atol=1)


@pytest.mark.parametrize("profile", [LINEAR_GRAY, gray_profile(gamma_curve(1), b"Lab ")])
@pytest.mark.parametrize(
    ("source", "mode", "options"),
    [("png", "L", []), ("png", "LA", []), ("jpg", "L", ["--color", "rgb"])],
)
@pytest.mark.parametrize("target", ["png", "tga"])
def test_grey(roccv, profile, source, mode, options, target):
    image = Image.fromarray(noise(9, 11)).convert(mode)
    path = save(Path(f"in.{source}"), image, icc_profile=profile)
    roccv("copy", path, "-o", f"out.{target}", *options)
    assert_allclose(look(f"out.{target}"), look(path), atol=1)


@pytest.mark.parametrize("how", [["color=gray"], ["copy", "--color", "gray"]], ids=str)
def test_a_grey_result_cannot_carry_an_rgb_profile(roccv, how):
    path = save(Path("a.png"), icc_profile=ADOBE_RGB)
    roccv(how[0], path, "-o", "b.png", *how[1:])
    expected = cv2.cvtColor(look(path).astype(np.uint8), cv2.COLOR_RGB2GRAY)
    assert_allclose(pillow_pixels("b.png")[..., 0], expected.astype(int), atol=1)


def test_a_profile_for_other_samples_is_ignored(roccv):
    path = save(Path("a.jpg"), noise(9, 11), icc_profile=ADOBE_RGB)
    assert_same(decode(roccv, path, "--profile", "srgb"), pillow_pixels(path))


@pytest.mark.parametrize("dtype", ["u8", "keep", "f32"])
@pytest.mark.parametrize("color", ["keep", "rgb", "gray"])
def test_depth_and_alpha(roccv, device, dtype, color):
    samples = noise(9, 21, 4, dtype=np.uint16)
    cv2.imwrite("a.png", samples[..., [2, 1, 0, 3]])
    path = with_png_chunks(Path("a.png"), icc=ADOBE_RGB)
    options = "--dtype", dtype, "--color", color, "--background", "255:0:51", "--device", device
    actual = decode(roccv, path, "--profile", "srgb", *options)

    rgb, alpha = adobe_to_srgb(samples[..., :3] / 65535), samples[..., 3:] / 65535
    blended = rgb * alpha + np.array([1, 0, 0.2]) * (1 - alpha)
    gray = blended @ np.array([[0.299], [0.587], [0.114]])
    expected = {"keep": np.dstack([rgb, alpha]), "rgb": blended, "gray": gray}[color]
    white = {"u8": 255, "keep": 65535, "f32": 1}[dtype]
    assert_allclose(actual / white, expected, atol=1.1 / 255 if dtype == "u8" else 1e-3)


def test_palette(roccv):
    image = Image.fromarray(noise(9, 13, 3)).quantize(20)
    path = save(Path("a.png"), image, icc_profile=ADOBE_RGB)
    assert_allclose(decode(roccv, path, "--profile", "srgb"), look(path), atol=1)
    assert_same(decode(roccv, path, "--profile", "srgb", "--color", "index"), pillow_pixels(path))


def test_an_overlay_and_its_input_both_keep_their_look(roccv):
    under = save(Path("under.png"), icc_profile=DISPLAY_P3)
    logo = save(Path("logo.png"), noise(8, 8, 3, seed=1), icc_profile=ADOBE_RGB)
    roccv("composite=logo.png", under, "-o", "out.png")
    expected = look(under)
    expected[:8, :8] = look(logo)
    assert_allclose(look("out.png"), expected, atol=1)
    assert_same(decode(roccv, under, pipeline="composite=logo.png")[:8, :8], pillow_pixels(logo))


def test_preview_shows_the_look(roccv):
    path = save(Path("a.png"), GREEN, icc_profile=ADOBE_RGB)
    roccv("preview", "normalize", path, "-o", "sheet.png", "--cell", 32)
    colors = {tuple(color) for color in pillow_pixels("sheet.png").reshape(-1, 3).tolist()}
    assert tuple(look(path)[0, 0]) in colors
    assert (110, 160, 60) not in colors


def test_fast_decode_still_reduces(roccv):
    path = save(Path("a.jpg"), GREEN.resize((256, 192)), icc_profile=ADOBE_RGB)
    options = "--fast-decode", "--profile", "srgb"
    assert "at 1/8 size" in roccv("explain", "flip=v|resize=12", path, *options).stdout
    small = decode(roccv, path, *options, pipeline="flip=v|resize=12")
    assert_allclose(small, look(path)[:12, :16], atol=1)


def test_damaged_profiles(roccv):
    path = save(Path("a.jpg"), icc_profile=ADOBE_RGB[:200])
    assert "profile cannot be read" in roccv("copy", path, "-o", "a.ppm").stderr
    assert_same(pillow_pixels("a.ppm"), pillow_pixels(path))
    path = save(Path("b.jpg"), icc_profile=SCANNER.replace(b"mft2", b"junk"))
    assert "--profile keep" in refusal(roccv, path, "--format", "ppm")


def test_more_profiles_than_are_kept(roccv):
    for i in range(150):
        profile = matrix_profile(ADOBE, gamma_curve(1 + i % 100 / 64))
        save(Path(f"in/{i:03}.png"), noise(4, 4, 3), icc_profile=profile)
    roccv("copy", "in", "-o", "x.npy", "--profile", "srgb", "--threads", 4)
    assert_allclose(np.load("x.npy"), [look(path) for path in sorted(Path("in").iterdir())], atol=1)


LINEAR = {b"gAMA": struct.pack(">I", 100000)}
ADOBE_PRIMARIES = struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)


@pytest.mark.parametrize(
    "chunks",
    [{**LINEAR, b"cHRM": ADOBE_PRIMARIES}, {b"sRGB": b"\0"}, {b"cICP": bytes([9, 16, 0, 1])}],
    ids=["gamma", "srgb", "hdr"],
)
def test_png_keeps_its_own_description_of_colour(roccv, chunks):
    path = with_png_chunks(save(Path("a.png")), chunks)
    roccv("copy", path, "-o", "b.png")
    assert chunks.items() <= png_chunks("b.png").items()
    assert_same(pillow_pixels("b.png"), pillow_pixels(path))


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        (LINEAR, srgb_levels),
        ({b"gAMA": struct.pack(">I", 45455)}, lambda levels: levels),
        ({**LINEAR, b"sRGB": b"\0"}, lambda levels: levels),
        ({b"cICP": bytes([1, 8, 0, 1])}, srgb_levels),
    ],
    ids=["linear", "usual", "overridden", "code points"],
)
def test_png_gamma_in_another_format(roccv, chunks, expected):
    roccv("copy", with_png_chunks(save(Path("a.png")), chunks), "-o", "a.tiff")
    assert_allclose(look("a.tiff"), expected(noise(24, 32, 3) / 255) * 255, atol=0.6)


def test_png_primaries_in_another_format(roccv):
    save(Path("twin.png"), icc_profile=matrix_profile(ADOBE, gamma_curve(1)))
    path = with_png_chunks(save(Path("a.png")), {**LINEAR, b"cHRM": ADOBE_PRIMARIES})
    roccv("copy", path, "-o", "a.tiff")
    assert_allclose(look("a.tiff"), look("twin.png"), atol=1)
    path = with_png_chunks(save(Path("b.png")), {b"cICP": bytes([9, 16, 0, 1])})
    assert "high dynamic range" in refusal(roccv, path, "--format", "tiff")


@pytest.mark.parametrize(
    "options",
    [["out"], ["out", "--format", "ppm"], ["x.tar"], ["x.npy"], ["x.npy", "--profile", "srgb"]],
    ids=" ".join,
)
def test_verify_makes_the_same_choices(roccv, options):
    save(Path("in/a.jpg"), icc_profile=ADOBE_RGB)
    save(Path("in/b.jpg"), Image.new("CMYK", (32, 24), (9, 200, 30, 40)), icc_profile=PRESS)
    save(Path("in/c.png"), noise(24, 32), icc_profile=LINEAR_GRAY)
    roccv("flip=h", "in", "--manifest", "m.jsonl", "-o", *options)
    assert "--profile" not in roccv("verify", "m.jsonl", "--outputs").stderr


def test_a_tagged_jpeg_stays_on_the_gpu_and_gives_the_cpus_bytes(roccv):
    need_gpu()
    for name, profile in RGB_PROFILES.items():
        save(Path(f"in/{name}.jpg"), noise(50, 70, 3), icc_profile=profile)
    save(Path("in/grey.jpg"), noise(50, 70), icc_profile=LINEAR_GRAY)
    job = "rrc=24|normalize", "in", "--profile", "srgb", "--manifest"
    report = roccv(*job, "gpu.jsonl", "--device", "gpu", "--report", "-").stdout
    assert json.loads(report)["decoded"] == {"cpu": 0, "gpu": len(RGB_PROFILES) + 1}
    roccv(*job, "cpu.jsonl", "--device", "cpu")
    assert read_manifest(Path("gpu.jsonl")) == read_manifest(Path("cpu.jsonl"))


def adobe_tiff(samples):
    tags = {PHOTOMETRIC: [2], PROFILE: list(ADOBE_RGB)}
    extras = {EXTRAS: [0]} if samples.shape[2] == 4 else {}
    return write_tiff(Path("a.tiff"), page(samples, tags | extras))


def test_a_fourth_band_does_not_cost_the_profile(roccv, device):
    samples = noise(6, 40, 4)
    path = adobe_tiff(samples)
    expected = look(save(Path("rgb.png"), samples[..., :3], icc_profile=ADOBE_RGB))
    roccv("copy", path, "-o", "b.tiff", "--device", device)
    with Image.open("b.tiff") as image:
        assert image.info["icc_profile"] == ADOBE_RGB
    assert_same(decode(roccv, Path("b.tiff")), samples)
    converted = decode(roccv, path, "--profile", "srgb", "--device", device)
    assert_allclose(converted[..., :3], expected, atol=1)
    assert_same(converted[..., 3], samples[..., 3])
    roccv("channels=0:1:2", path, "-o", "b.ppm", "--device", device)
    assert_allclose(pillow_pixels("b.ppm"), expected, atol=1)


@pytest.mark.parametrize("dtype", ["u8", "f32", "keep"])
def test_a_profile_does_not_clip_floats_that_are_no_picture(roccv, dtype):
    green = np.array(GREEN, np.float32)
    roccv("copy", adobe_tiff(green / 255), "-o", "a.ppm", "--dtype", dtype)
    assert_allclose(pillow_pixels("a.ppm")[0, 0], (78, 161, 47), atol=1)
    path = adobe_tiff(green)
    assert "--profile keep" in refusal(roccv, path, "--format", "ppm", "--dtype", dtype)
    assert_same(decode(roccv, path, "--dtype", "keep"), green)
