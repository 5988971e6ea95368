"""Inputs that are huge, or claim to be: the memory that they take, and sharing them out."""

import io
import json
import resource
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from annotated import BOXES, by_name, corners, write_coco
from image_files import assert_same, decode, noise, png_chunk, refusal, save, with_size
from PIL import Image
from tiff_files import COMPRESSION, PHOTOMETRIC, TILE_LENGTH, TILE_WIDTH, page, write_tiff

pytestmark = pytest.mark.usefixtures("in_tmp_path")

MIB = 1 << 20
VAST = 16000
DEFLATE, YCBCR = 8, 6


def within(mib):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (mib * MIB, mib * MIB))


def encoded(kind, mode="RGB", size=(32, 24), **options):
    file = io.BytesIO()
    Image.fromarray(noise(size[1], size[0], 3)).convert(mode).save(file, kind, **options)
    return file.getvalue()


def written(name, data):
    Path(name).write_bytes(data)
    return Path(name).absolute()


@pytest.mark.parametrize(
    ("name", "mode", "side", "options"),
    [
        ("a.jpg", "RGB", 10240, {"progressive": True}),
        ("a.webp", "RGB", 9000, {"lossless": True, "method": 0, "quality": 0}),
        ("a.tiff", "RGB", 10000, {"compression": "tiff_lzw", "strip_size": 1 << 30}),
        ("a.tga", "RGB", 10000, {"compression": "tga_rle"}),
        ("a.png", "RGBA", 9000, {"compress_level": 1}),
    ],
)
def test_decoders_stay_within_the_budget(roccv, name, mode, side, options):
    image = Image.new(mode, (side, side))
    image.paste(Image.fromarray(noise(64, 64, 3)))
    image.save(name, **options)
    job = ["resize=8x8", *[name] * 4, "--color=rgb", "--threads=4", "--device=cpu", "--report=-"]
    report = json.loads(roccv(*job).stdout)
    assert report["peak_memory_bytes"] < 1100 * MIB


def tiled_tiff(pixels, side, data, tags=()):
    tags = {TILE_WIDTH: [side], TILE_LENGTH: [side], PHOTOMETRIC: [2], **dict(tags)}
    return write_tiff(Path("tiled.tiff").absolute(), page(pixels, tags, [data]))


@pytest.mark.parametrize("tags", [{}, {COMPRESSION: [DEFLATE]}, {PHOTOMETRIC: [YCBCR]}])
def test_tiles_that_dwarf_their_image(roccv, tags):
    path = tiled_tiff(noise(16, 16, 3), 32768, zlib.compress(bytes(768)), tags)
    done = roccv("copy", path, "-o", "out", preexec_fn=within(500), status=1)
    assert "tiles of 32768x32768" in done.stderr


@pytest.mark.parametrize("side", [256, 4096])
def test_ordinary_tiles_larger_than_their_image(roccv, side):
    pixels, tile = noise(16, 16, 3), np.zeros((side, side, 3), np.uint8)
    tile[:16, :16] = pixels
    path = tiled_tiff(pixels, side, zlib.compress(tile.tobytes()), {COMPRESSION: [DEFLATE]})
    assert_same(decode(roccv, path), pixels)


def gif(screen, frame):
    header = b"GIF89a" + struct.pack("<HH3B", screen, screen, 0x80, 0, 0) + bytes(6)
    return header + b"," + struct.pack("<4HB", 0, 0, frame, frame, 0) + b"\2\2\x44\1\0;"


def vast_jpeg(marker, **options):
    data = with_size(
        encoded("JPEG", **options).replace(b"\xff\xc2", b"\xff\xc0"), "jpg", VAST, VAST
    )
    return data.replace(b"\xff\xc0", marker, 1)


def vast_tiff(compression):
    tags = {256: [VAST], 257: [VAST], PHOTOMETRIC: [2], COMPRESSION: [compression]}
    return write_tiff(Path("made.tiff"), page(noise(4, 4, 3), tags)).read_bytes()


def vast_webp():
    data = encoded("WEBP")
    return data[:26] + struct.pack("<HH", VAST, VAST) + data[30:]


def vast_bmp_of_runs():
    data = with_size(encoded("BMP", "P"), "bmp", VAST, VAST)
    return data[:30] + struct.pack("<I", 1) + data[34:]


def vast_npy():
    file = io.BytesIO()
    header = {"descr": "|u1", "fortran_order": False, "shape": (VAST, VAST, 3)}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + bytes(64)


SHORT_FILES = {
    "frame.gif": lambda: gif(VAST, VAST),
    "screen.gif": lambda: gif(VAST, 1),
    "baseline.jpg": lambda: vast_jpeg(b"\xff\xc0"),
    "progressive.jpg": lambda: vast_jpeg(b"\xff\xc2", progressive=True),
    "arithmetic.jpg": lambda: vast_jpeg(b"\xff\xc9")[:-2],
    "a.png": lambda: with_size(encoded("PNG"), "png", VAST, VAST),
    "lossy.webp": vast_webp,
    "plain.bmp": lambda: with_size(encoded("BMP"), "bmp", VAST, VAST),
    "runs.bmp": vast_bmp_of_runs,
    "a.tga": lambda: struct.pack("<2xB9xHHBx", 10, VAST, VAST, 24) + bytes(64),
    "text.ppm": lambda: f"P3 {VAST} {VAST} 255 1 2 3".encode(),
    "binary.ppm": lambda: f"P6 {VAST} {VAST} 255 abc".encode(),
    "a.npy": vast_npy,
} | {f"{code}.tiff": lambda code=code: vast_tiff(code) for code in (1, 5, 7, DEFLATE, 32773)}


@pytest.mark.parametrize("name", SHORT_FILES)
def test_file_too_short_for_its_size_fails_alone(roccv, name):
    inputs = [written(name, SHORT_FILES[name]()), save(Path("sound.png"))]
    job = ["copy", *inputs, "-o", "out", "--format=npy"]
    message = roccv(*job, preexec_fn=within(500), status=1).stderr
    assert any(name in line and "truncated" in line for line in message.splitlines())
    assert Path("out/sound.npy").exists()


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.gif", "P", {}),
        ("a.png", "1", {"optimize": True}),
        ("a.png", "L", {"optimize": True}),
        ("a.jpg", "L", {"optimize": True}),
        ("a.jpg", "RGB", {"progressive": True}),
        ("a.webp", "RGB", {"lossless": True, "method": 0}),
        ("a.webp", "RGB", {"quality": 0, "method": 0}),
        ("a.tiff", "1", {"compression": "group4", "strip_size": 1 << 30}),
        *(
            ("a.tiff", "L", {"compression": compression, "strip_size": 1 << 30})
            for compression in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg")
        ),
    ],
)
def test_blank_images_are_short_but_sound(roccv, name, mode, options):
    Image.new(mode, (6144, 6144)).save(name, **options)
    roccv("ccrop=8", name, "-o", "out.npy")


def test_want_of_memory_names_the_input(roccv):
    Image.new("1", (VAST, VAST)).save("blank.png")
    done = roccv("copy", "blank.png", "-o", "out.npy", preexec_fn=within(500), status=3)
    assert "blank.png: out of memory" in done.stderr


def jpeg_of_scans(count):
    """One grey block: its DC, and then each other coefficient in one scan or two."""

    def segment(marker, data):
        return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data

    def scan(place, high, low):
        return segment(0xDA, bytes([1, 1, 0, place, place, high << 4 | low])) + b"\x7f"

    scans = [scan(place, 0, 1) for place in range(64)]
    scans += [scan(1 + i % 63, 1, 0) for i in range(count - 64)]
    tables = [segment(0xC4, bytes([kind, 1]) + bytes(16)) for kind in (0, 0x10)]
    frame = segment(0xC2, struct.pack(">BHH4B", 8, 8, 8, 1, 1, 0x11, 0))
    comment = segment(0xFE, b"\xff\xda\0\2" * 200)
    parts = [segment(0xDB, b"\0" + b"\1" * 64), frame, *tables, scans[0], comment, *scans[1:]]
    return b"\xff\xd8" + b"".join(parts) + b"\xff\xd9"


def test_jpeg_scans_up_to_the_limit(roccv):
    assert (decode(roccv, written("a.jpg", jpeg_of_scans(100))) == 128).all()


@pytest.mark.parametrize("marker", [b"\xff\xc2", b"\xff\xca"], ids=["huffman", "arithmetic"])
@pytest.mark.parametrize("count", [101, 1000])
def test_jpeg_scans_past_the_limit(roccv, count, marker):
    path = written("a.jpg", jpeg_of_scans(count).replace(b"\xff\xc2", marker))
    assert f"{count} scans is not supported: the limit is 100" in refusal(roccv, path)


def run_nms(roccv, stage, boxes, **options):
    """Each box is its place, class and score. Returns the numbers of those that are kept."""
    save(Path("in/a.png"), Image.new("L", (2048, 2048)))
    annotations = [
        {"id": i, "tag": i, "image_id": 1, "bbox": bbox, "category_id": kind, "score": score}
        for i, (bbox, kind, score) in enumerate(boxes)
    ]
    write_coco({"images": [{"id": 1, "file_name": "a.png"}], "annotations": annotations})
    roccv(stage, "in", "-o", "out", *BOXES, **options)
    return [box["tag"] for box in by_name("out.json")["a.png"]]


def plain_nms(boxes, limit, per_class):
    edges = corners([{"bbox": box[0]} for box in boxes]).astype("f4")
    areas, kinds = (edges[:, 2:] - edges[:, :2]).prod(1), np.array([box[1] for box in boxes])
    kept = []
    for i in sorted(range(len(boxes)), key=lambda i: -boxes[i][2]):
        sides = np.minimum(edges[kept, 2:], edges[i, 2:]) - np.maximum(
            edges[kept, :2], edges[i, :2]
        )
        shared = sides.clip(0).prod(1)
        covers = (shared / (areas[kept] + areas[i] - shared)).astype("f8") > limit
        if not (covers & ((kinds[kept] == kinds[i]) | (not per_class))).any():
            kept.append(i)
    return kept


@pytest.mark.parametrize("per_class", [0, 1])
@pytest.mark.parametrize("limit", [0, 0.25, 0.5])
def test_nms_keeps_what_comparing_every_pair_does(roccv, limit, per_class):
    rng = np.random.default_rng(0)
    places = np.hstack([rng.integers(0, 300, (2000, 2)), 2 ** rng.integers(0, 9, (2000, 2))])
    boxes = [(p, int(rng.integers(3)), round(rng.uniform(), 2)) for p in places.tolist()]
    kept = run_nms(roccv, f"nms={limit},per_class={per_class}", boxes)
    assert kept == plain_nms(boxes, limit, per_class)


@pytest.mark.parametrize(
    "box",
    [
        lambda i: ([i % 512 * 4, i // 512 * 4, 3, 3], 1, i * 7919 % 1000 / 1000),
        lambda i: ([0, i / 128, 2048, 1 / 128], 1, i * 7919 % 1000 / 1000),
        lambda i: ([0, 0, 9, 9], i, 1),
    ],
    ids=["grid", "slivers", "classes"],
)
def test_nms_of_many_boxes_apart(roccv, box):
    """Comparing every pair would take minutes."""
    count = 200_000
    assert len(run_nms(roccv, "nms=0.5", map(box, range(count)), timeout=60)) == count


@pytest.mark.parametrize("pipeline", ["@imagenet-val", "copy"])
def test_bench_of_one_large_image(roccv, pipeline):
    save(Path("a.jpg"), noise(1500, 2000, 3))
    job = ["bench", pipeline, "a.jpg", "--device=cpu", "--threads=2", "--batch=512", "--steps=1"]
    roccv(*job, preexec_fn=within(4000))


def test_preview_shows_bytes_and_floats_alike(roccv):
    """Bytes are shrunk before they are mapped to the sheet's pixels, and floats after."""
    save(Path("a.png"), noise(1700, 1700, 3))
    roccv("preview", "copy", "a.png", "-o", "bytes.png", "--repeat=1")
    roccv("preview", "convert=f32", "a.png", "-o", "floats.png", "--repeat=1")
    cells = [np.array(Image.open(f"{name}.png"))[100:250, 260:440] for name in ("bytes", "floats")]
    assert cells[0].std() > 1
    assert_same(*cells)


def outcome(roccv, path, threads, pipeline="copy", *options):
    """The pixels, or the message."""
    job = [pipeline, path, "-o", "out", "--format=npy", "--overwrite", "--device=cpu", "-q"]
    done = roccv(*job, f"--threads={threads}", *options, status=None)
    assert done.returncode in (0, 1), done.stderr
    return done.stderr if done.returncode else Path("out", f"{path.stem}.npy").read_bytes()


LARGE = (2501, 1803)
REGIONS = [["copy"], ["crop=1900x1500,x=333,y=32"], ["crop=2100x1121,x=16,y=495"]]
REGIONS += [["resize=300", "--fast-decode"], ["ccrop=1700|resize=200", "--fast-decode"]]


def assert_threads_agree(roccv, path):
    for region in REGIONS:
        alone = outcome(roccv, path, 1, *region)
        assert isinstance(alone, bytes)
        assert bool(outcome(roccv, path, 3, *region) == alone), region


@pytest.mark.parametrize(
    ("mode", "options"),
    [("L", {}), ("CMYK", {}), ("RGB", {"restart_marker_blocks": 100})]
    + [("RGB", {"subsampling": subsampling}) for subsampling in range(3)],
)
def test_jpeg_on_two_threads(roccv, mode, options):
    assert_threads_agree(roccv, written("a.jpg", encoded("JPEG", mode, LARGE, **options)))


@pytest.mark.skipif(not shutil.which("cjpeg"), reason="cjpeg is not installed")
@pytest.mark.parametrize("options", ["-sample 1x2", "-sample 4x2", "-sample 2x2 -grayscale"])
def test_oddly_sampled_jpeg_on_two_threads(roccv, options):
    source = written("a.ppm", encoded("PPM", size=LARGE))
    subprocess.run(["cjpeg", *options.split(), "-outfile", "a.jpg", source], check=True)
    assert_threads_agree(roccv, Path("a.jpg"))


@pytest.mark.parametrize("share", [0.001, 0.5, 0.999])
@pytest.mark.parametrize("pipeline", ["copy", "crop=2500x900,x=0,y=0"])
def test_damaged_jpeg_on_two_threads(roccv, share, pipeline):
    data = encoded("JPEG", size=LARGE)
    at = int(len(data) * share)
    for damaged in data[:at], data[:at] + b"\xff\0" * 40 + data[at:], data[:at] + data[at // 2 :]:
        path = written("a.jpg", damaged)
        message = outcome(roccv, path, 1, pipeline)
        assert isinstance(message, str)
        assert outcome(roccv, path, 2, pipeline) == message


def filtered_rows(pixel_bytes):
    """Any bytes are some image's, so these are 9 MB of noise behind every filter in turn."""
    rows = noise(9_000_000 // (1601 * pixel_bytes), 1 + 1601 * pixel_bytes) & 0x87
    rows[:, 0] = (np.arange(len(rows)) + pixel_bytes) % 5
    return rows


def large_png(rows, color_type=2, depth=8, mangle=lambda stream: stream):
    stream = mangle(zlib.compress(rows.tobytes(), 1))
    header = struct.pack(">II5B", 1601, len(rows), depth, color_type, 0, 0, 0)
    chunks = [png_chunk(b"IDAT", stream[at : at + 8192]) for at in range(0, len(stream), 8192)]
    chunks = [png_chunk(b"IHDR", header), *chunks, png_chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize(("color_type", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_large_png_is_as_libpng_reads_it(roccv, color_type, channels, depth):
    path = written("a.png", large_png(filtered_rows(channels * depth // 8), color_type, depth))
    expected = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
    expected = expected[..., [2, 1, 0, 3][: expected.shape[2]]] if channels > 1 else expected
    for threads in 1, 3:
        options = ["--color=keep", "--dtype=keep", "--overwrite", f"--threads={threads}"]
        assert_same(decode(roccv, path, *options), expected)


def test_damaged_large_png(roccv):
    rows = filtered_rows(3)
    sound = large_png(rows)
    wrong_sum = large_png(rows, mangle=lambda stream: stream[:-4] + bytes(4))
    rows[-1, 0] = 5
    for data, cause in [
        (sound[:-5000], "truncated"),
        (sound[:-16] + bytes(4) + sound[-12:], "CRC error"),
        (wrong_sum, "incorrect data check"),
        (large_png(rows), "bad adaptive filter"),
    ]:
        assert cause in refusal(roccv, written("a.png", data), "--threads=2")


def test_large_pnm_in_bands(roccv):
    pixels = noise(2503, 2501, 3) // 2
    path = written("a.ppm", b"P6 2501 2503 127\n" + pixels.tobytes())
    for color in "--color=rgb", "--color=gray":
        assert bool(
            outcome(roccv, path, 3, "copy", color) == outcome(roccv, path, 1, "copy", color)
        )
    assert_same(decode(roccv, path, "--threads=3"), np.rint(pixels / 127 * 255).astype("u1"))
    written("a.ppm", path.read_bytes()[:-1] + b"\xff")
    assert "above its maximum" in refusal(roccv, path, "--threads=3")
