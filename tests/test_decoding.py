"""No pixel is made up, and no band or frame is dropped in silence."""

import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from icc_profiles import D50, SRGB, srgb_levels
from image_files import (
    assert_same,
    decode,
    encoded,
    files_under,
    noise,
    pillow_pixels,
    png_chunk,
    png_chunks,
    refusal,
    save,
    with_png_chunks,
)
from PIL import Image
from tiff_files import (
    BITS,
    COMPRESSION,
    DNG,
    EXTRAS,
    FILL_ORDER,
    PALETTE,
    PHOTOMETRIC,
    PLANAR,
    ROWS_PER_STRIP,
    SUBDIRECTORIES,
    SUBFILE,
    page,
    write_tiff,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")
TIFF = Path("a.tiff")


@pytest.mark.parametrize(
    ("compression", "mode"),
    [("jpeg", "RGB"), ("jpeg", "YCbCr"), ("group3", "1"), ("group4", "1"), ("packbits", "L")],
)
def test_a_tiff_strip_that_is_half_zeros(roccv, compression, mode):
    save(TIFF, Image.fromarray(noise(64, 64, 3)).convert(mode), compression=compression)
    decode(roccv, TIFF)
    with Image.open(TIFF) as image:
        start, size = image.tag_v2[273][0], image.tag_v2[279][0]
    data = bytearray(TIFF.read_bytes())
    data[start + size // 2 : start + size] = bytes(size - size // 2)
    TIFF.write_bytes(data)
    assert refusal(roccv, TIFF)


@pytest.mark.parametrize("tag", [8, 32946])
def test_a_deflated_strip_with_too_many_pixels(roccv, tag):
    samples = noise(64, 64) // 64
    stream = zlib.compress(samples.tobytes())
    holed = stream[: len(stream) // 2].ljust(4 * len(stream), b"\0")
    assert "checksum" in refusal(
        roccv, write_tiff(TIFF, page(samples, {COMPRESSION: [tag]}, [holed]))
    )


@pytest.mark.parametrize("fill_order", [1, 2])
def test_a_deflated_strip_with_rows_to_spare(roccv, fill_order):
    def strip(rows):
        bits = np.unpackbits(np.frombuffer(zlib.compress(rows.tobytes()), np.uint8))
        return np.packbits(bits, bitorder=["big", "little"][fill_order - 1]).tobytes()

    rows = np.vstack([noise(8, 8), np.tile(noise(1, 8, seed=1), (8, 1))])
    tags = {COMPRESSION: [8], FILL_ORDER: [fill_order], ROWS_PER_STRIP: [8]}
    write_tiff(TIFF, page(rows[:13], tags, [strip(rows[:8]), strip(rows[8:])]))
    assert_same(decode(roccv, TIFF)[..., 0], rows[:13])


def test_a_run_that_overshoots_a_tiff_strip(roccv):
    write_tiff(TIFF, page(noise(2, 4), {COMPRESSION: [32773]}, [b"\xf0\x07"]))
    assert "damaged" in refusal(roccv, TIFF)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("planar", [1, 2])
@pytest.mark.parametrize(("bands", "photometric"), [(3, 1), (4, 1), (4, 2)])
def test_every_band_is_read(roccv, dtype, planar, bands, photometric):
    samples = noise(6, 8, bands, dtype=dtype)
    extras = [0] * (bands - {1: 1, 2: 3}[photometric])
    write_tiff(TIFF, page(samples, {PHOTOMETRIC: [photometric], EXTRAS: extras, PLANAR: [planar]}))
    job = TIFF, "--dtype", "keep", "-q"
    assert not roccv("copy", *job, "-o", "x.npy", "--manifest", "m.jsonl").stderr
    assert_same(np.load("x.npy")[0], samples)
    roccv("verify", "m.jsonl")
    assert_same(decode(roccv, *job, "--color", "rgb"), samples[..., :3])
    roccv("flip=h", *job, "-o", "b.tiff")
    assert_same(decode(roccv, Path("b.tiff"), *job[1:], pipeline="invert"), ~samples[:, ::-1])


def test_a_fourth_band_is_not_alpha(roccv):
    samples = noise(6, 8, 4)
    write_tiff(TIFF, page(samples, {PHOTOMETRIC: [2], EXTRAS: [0]}))
    np.save("b.npy", samples)
    expected = decode(roccv, Path("b.npy"), pipeline="resize=3")
    assert_same(decode(roccv, TIFF, pipeline="resize=3"), expected)
    for kind in "png", "jpg":
        assert "fourth band" in refusal(roccv, TIFF, "--format", kind)


@pytest.mark.parametrize("bands", [2, 5])
def test_other_numbers_of_bands_are_refused(roccv, bands):
    samples = noise(6, 8, bands)
    write_tiff(TIFF, page(samples, {EXTRAS: [0] * (bands - 1)}))
    assert f"{bands} bands" in refusal(roccv, TIFF)
    roccv("copy", TIFF, "-o", "x.npy", status=1)
    expected = samples[..., [0, 1, 2] if bands > 2 else [0, 0, 0]]
    assert_same(decode(roccv, TIFF, "--color", "rgb"), expected)


@pytest.mark.parametrize("scale", [1, 256, 257])
def test_tiff_palettes_of_either_range(roccv, scale):
    colors, indices, alpha = noise(256, 3), noise(6, 8), noise(6, 8, seed=1)
    tags = {PHOTOMETRIC: [3], PALETTE: (colors.T.astype(int) * scale).ravel().tolist()}
    assert_same(decode(roccv, write_tiff(TIFF, page(indices, tags))), colors[indices])
    write_tiff(TIFF, page(np.dstack([indices, alpha]), {**tags, EXTRAS: [2]}))
    assert_same(decode(roccv, TIFF), np.dstack([colors[indices], alpha]))


@pytest.mark.parametrize(
    ("dtype", "numbers"),
    [
        (np.int8, [-128, -1, 0, 127]),
        (np.int16, [-32768, -1000, 0, 1000, 32767]),
        (np.int32, [-70000, 0, 300, 1 << 24]),
        (np.uint32, [0, 300, 70000]),
    ],
)
def test_signed_and_wide_numbers_are_kept(roccv, dtype, numbers):
    write_tiff(TIFF, page(np.array([numbers], dtype)))
    assert decode(roccv, TIFF, "--dtype", "keep").ravel().tolist() == numbers
    roccv("copy", TIFF, "-o", "out", "--dtype", "keep")
    assert pillow_pixels("out/a.tiff").ravel().tolist() == numbers


def test_signed_samples_run_from_black_to_white(roccv):
    write_tiff(TIFF, page(np.array([[-32768, 0, 32767]], np.int16)))
    assert decode(roccv, TIFF).ravel().tolist() == [0, 128, 255]


def test_numbers_that_would_be_lost_are_refused(roccv):
    write_tiff(TIFF, page(np.array([[0, (1 << 24) + 1]], np.int32)))
    assert "too large" in refusal(roccv, TIFF, "--dtype", "keep")
    assert "--dtype keep" in refusal(roccv, TIFF)
    write_tiff(TIFF, page(np.array([[0, 200]], np.float32)))
    assert "--dtype keep" in refusal(roccv, TIFF)


def test_lab_tiff(roccv):
    light = np.random.default_rng(0).random((6, 8, 3))
    light[0, 0] = 1
    x, y, z = np.moveaxis(np.cbrt((0.05 + 0.95 * light) @ np.array(SRGB) / D50), 2, 0)
    lab = np.dstack([(116 * y - 16) * 655.35, 500 * (x - y) * 256, 200 * (y - z) * 256])
    write_tiff(
        TIFF, page(np.rint(lab).clip(max=65535).astype(int).astype(np.uint16), {PHOTOMETRIC: [8]})
    )
    expected = srgb_levels(0.05 + 0.95 * light)
    np.testing.assert_allclose(decode(roccv, TIFF, "--dtype", "f32"), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("data", "numbers"),
    [
        (b"P2 4 1 3 0 1 2 3", [0, 1, 2, 3]),
        (b"P5 2 1 1000\n\0\1\3\xe8", [1, 1000]),
        (b"P1 4 1 0 1 0 1", [0, 1, 0, 1]),
        (b"P4 4 1\n\x50", [0, 1, 0, 1]),
    ],
)
def test_indices_of_pnm_are_not_scaled(roccv, data, numbers):
    Path("a.pnm").write_bytes(data)
    assert decode(roccv, Path("a.pnm"), "--color", "index").ravel().tolist() == numbers


@pytest.mark.parametrize("photometric", [0, 1])
@pytest.mark.parametrize(
    ("bits", "strip", "numbers"),
    [(1, b"\x50", [0, 1, 0, 1]), (4, b"\x01\x23", [0, 1, 2, 3]), (12, b"\0\x1f\xff", [1, 4095])],
)
def test_indices_of_tiff_are_not_scaled(roccv, photometric, bits, strip, numbers):
    tags = {BITS: [bits], PHOTOMETRIC: [photometric]}
    write_tiff(TIFF, page(noise(1, len(numbers)), tags, [strip]))
    assert decode(roccv, TIFF, "--color", "index").ravel().tolist() == numbers


@pytest.mark.parametrize(
    "tags", [{DNG: [1, 4, 0, 0]}, {SUBFILE: [1], SUBDIRECTORIES: [8]}, {PHOTOMETRIC: [32803]}]
)
def test_a_raw_file_is_refused(roccv, tags):
    assert "raw file" in refusal(roccv, write_tiff(Path("a.dng"), page(noise(6, 8), tags)))


def test_a_preview_is_no_page(roccv):
    full, preview = page(noise(24, 32)), page(noise(6, 8), {SUBFILE: [1]})
    for pages in (preview, full), (full, preview, preview):
        assert not roccv("copy", write_tiff(TIFF, *pages), "-o", "a.png", "-q").stderr
        assert_same(pillow_pixels("a.png")[..., 0], noise(24, 32))
    assert "several" in roccv("copy", write_tiff(TIFF, full, preview, full), "-o", "a.png").stderr


@pytest.mark.parametrize(
    ("second", "options"),
    [
        (noise(12, 16, 3), {}),
        (noise(24, 32), {}),
        (noise(24, 32, 3), {"xmp": b'xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/"'}),
    ],
    ids=["smaller", "grey", "named"],
)
def test_a_gain_map_is_no_frame(roccv, second, options):
    images = [Image.fromarray(second)]
    path = save(Path("a.jpg"), format="mpo", save_all=True, append_images=images, **options)
    assert not roccv("copy", path, "-o", "a.png", "-q").stderr
    with path.open("rb") as file:
        assert not roccv("copy", "-", "-o", "b.png", "-q", stdin=file).stderr
    assert_same(pillow_pixels("b.png"), pillow_pixels(path))


@pytest.mark.parametrize(
    "kind", ["jpeg", "ppm", "png", "bmp", "webp", "gif", "tiff", "tga", "text", "npy"]
)
def test_images_one_after_another(roccv, kind):
    path = Path("frames")
    if kind == "npy":
        np.save("a.npy", noise(4, 4))
    one = {"text": b"P2 # P2\n1 1 9\n4\n", "npy": kind == "npy" and Path("a.npy").read_bytes()}
    one = one.get(kind) or encoded(noise(24, 32, 3), kind)
    for count in 1, 40:
        path.write_bytes(one * count)
        with path.open("rb") as file:
            done = roccv("copy", "-", "-o", f"{count}/x.npy", stdin=file, status=None)
        if count == 1 or kind in ("jpeg", "png", "ppm", "text"):
            assert (done.returncode, len(np.load(f"{count}/x.npy"))) == (0, count)
        else:
            assert (done.returncode, files_under(Path("40"))) == (1, [])
            assert "several images" in done.stderr
        assert ("several frames" in roccv("copy", path, "-o", "y.npy").stderr) == (count > 1)


def test_exif_after_a_tiffs_pixels_is_no_second_image(roccv):
    exif = b"II*\0\10\0\0\0\1\0\22\1\3\0\1\0\0\0\6\0\0\0\0\0\0\0"
    TIFF.write_bytes(write_tiff(TIFF, page(noise(6, 8))).read_bytes() + exif)
    assert not roccv("copy", TIFF, "-o", "a.png", "-q").stderr


@pytest.mark.parametrize(("attributes", "channels"), [(0, 3), (3, 4)])
def test_a_tga_says_whether_it_has_alpha(roccv, attributes, channels):
    pixels = noise(6, 8, 4)
    plain = encoded(pixels, "tga")
    body, signature = plain[:-26], plain[-18:]
    extension = struct.pack("<H492xB", 495, attributes)
    Path("a.tga").write_bytes(body + extension + struct.pack("<I4x", len(body)) + signature)
    assert_same(decode(roccv, Path("a.tga")), pixels[..., :channels])


def test_a_grey_jpeg_has_one_channel(roccv):
    found = json.loads(roccv("stats", save(Path("a.jpg"), noise(9, 9)), "--json").stdout)
    assert found["channels"] == {"1": 1}


def test_a_png_whose_pixels_fail_their_checksum(roccv):
    path = save(Path("a.png"))
    stream = png_chunks(path)[b"IDAT"]
    for cut in len(stream), len(stream) - 4:
        bad = stream[:-1] + bytes([stream[-1] ^ 1])
        pieces = b"".join(png_chunk(b"IDAT", piece) for piece in (bad[:cut], bad[cut:]) if piece)
        Path("b.png").write_bytes(path.read_bytes().replace(png_chunk(b"IDAT", stream), pieces))
        assert "damaged PNG" in refusal(roccv, Path("b.png"))


def test_damage_to_a_pngs_other_chunks(roccv):
    for name, data in (b"tRNS", bytes(6)), (b"gAMA", bytes(4)), (b"tEXt", b"Title\0a"):
        path, chunk = with_png_chunks(save(Path("a.png")), {name: data}), png_chunk(name, data)
        path.write_bytes(path.read_bytes().replace(chunk, chunk[:-4] + bytes(4)))
        roccv("copy", path, "-o", "x.npy", status=int(name != b"tEXt"))


def test_an_index_beyond_the_palette(roccv):
    chunks = {b"IHDR": struct.pack(">IIBB3x", 2, 1, 8, 3), b"PLTE": bytes(range(6))}
    chunks |= {b"IDAT": zlib.compress(b"\0\1\2"), b"IEND": b""}
    Path("a.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + b"".join(map(png_chunk, chunks, chunks.values()))
    )
    assert "colour 2 of a palette of 2" in refusal(roccv, Path("a.png"))
    assert decode(roccv, Path("a.png"), "--color", "index").ravel().tolist() == [1, 2]
