"""Class numbers in every format and depth, and masks that could be meant in two ways."""

import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from annotated import MASKS, classes, read_mask, save_mask
from image_files import noise, save
from PIL import Image
from shim_gpu import shim

pytestmark = pytest.mark.usefixtures("in_tmp_path")

WIDTH, HEIGHT = 11, 3


def numbers_up_to(largest):
    return np.resize([0, 1, largest // 2, largest, largest - 1], (HEIGHT, WIDTH))


def packed_rows(numbers, bits):
    """Big-endian, with each row filled up to a whole byte."""
    digits = (numbers[..., None] >> np.arange(bits)[::-1]) & 1
    return [np.packbits(row).tobytes() for row in digits]


def png(numbers, bits):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + row for row in packed_rows(numbers, bits))
    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, bits, 0, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def tiff(numbers, bits, white_is_zero=False, signed=False):
    data = b"".join(packed_rows(numbers, bits))
    tags = {256: WIDTH, 257: HEIGHT, 258: bits, 259: 1, 262: int(not white_is_zero), 273: 8}
    tags |= {277: 1, 278: HEIGHT, 279: len(data), 339: 1 + signed}
    entries = b"".join(struct.pack(">HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    data += bytes(len(data) % 2)
    start = b"MM\0*" + struct.pack(">I", 8 + len(data))
    return start + data + struct.pack(">H", len(tags)) + entries + bytes(4)


def bmp(numbers, bits):
    """With a ramp of greys for its palette."""
    levels = np.linspace(0, 255, 2**bits).astype("u1")
    palette = np.repeat(levels, 4).tobytes()
    rows = b"".join(row + bytes(-len(row) % 4) for row in packed_rows(numbers[::-1], bits))
    info = struct.pack("<IiiHHIIiiII", 40, WIDTH, HEIGHT, 1, bits, 0, len(rows), 0, 0, 0, 0)
    start = 54 + len(palette)
    return b"BM" + struct.pack("<III", start + len(rows), 0, start) + info + palette + rows


def pgm(numbers, largest):
    rows = packed_rows(numbers, 8 if largest < 256 else 16)
    return b"P5 %d %d %d\n" % (WIDTH, HEIGHT, largest) + b"".join(rows)


def plain_pgm(numbers, largest):
    return f"P2 {WIDTH} {HEIGHT} {largest}\n{' '.join(map(str, numbers.flat))}\n".encode()


def pbm(numbers):
    return b"P4 %d %d\n" % (WIDTH, HEIGHT) + b"".join(packed_rows(numbers, 1))


def case(name, largest, encode, *arguments, **options):
    numbers = numbers_up_to(largest)
    label = "-".join(map(str, [encode.__name__, *arguments, *options]))
    return pytest.param(name, encode(numbers, *arguments, **options), numbers, id=label)


STORED = [
    *(case("a.png", 2**bits - 1, png, bits) for bits in (1, 2, 4, 8, 16)),
    *(case("a.tif", 2**bits - 1, tiff, bits) for bits in (1, 2, 4, 8, 16)),
    *(case("a.tif", 2**bits - 1, tiff, bits, white_is_zero=True) for bits in (1, 4, 8, 16)),
    *(case("a.tif", min(2 ** (b - 1) - 1, 65535), tiff, b, signed=True) for b in (8, 16, 32)),
    case("a.tif", 65535, tiff, 32),
    *(case("a.bmp", 2**bits - 1, bmp, bits) for bits in (1, 4, 8)),
    *(case("a.pgm", largest, pgm, largest) for largest in (1, 3, 20, 255, 300, 65535)),
    case("a.pgm", 20, plain_pgm, 20),
    case("a.pbm", 1, pbm),
]


@pytest.fixture(autouse=True)
def image(in_tmp_path):
    save(Path("in/a.png"), noise(HEIGHT, WIDTH, 3))
    Path("masks").mkdir()


def moved(roccv, pipeline="flip=h", *options):
    roccv(pipeline, "in", *MASKS, *options)
    return read_mask("out-masks/a.png").astype(int)


def refusal(roccv, pipeline="flip=h", *options):
    message = roccv(pipeline, "in", "-o", "out", *MASKS, *options, status=1).stderr
    assert not list(Path().glob("out*/*.png"))
    return message


@pytest.mark.parametrize(("name", "data", "numbers"), STORED)
def test_class_numbers_are_read_as_stored(roccv, name, data, numbers):
    Path("masks", name).write_bytes(data)
    expected = np.pad(numbers[:, ::-1], 1, constant_values=255)
    assert moved(roccv, "flip=h|pad=1").tolist() == expected.tolist()


@pytest.mark.parametrize(("name", "data", "numbers"), STORED)
def test_color_index_gives_the_numbers_as_stored(roccv, name, data, numbers):
    Path(name).write_bytes(data)
    roccv("copy", name, "--color=index", "-o", "out.npy")
    assert np.load("out.npy").squeeze().tolist() == numbers.tolist()


@pytest.mark.parametrize("kind", ["png", "tif", "pgm", "bmp", "tga", "webp"])
@pytest.mark.parametrize("bits", [4, 16, 32])
def test_color_index_writes_the_numbers_in_every_format(roccv, bits, kind):
    for largest in [1, 15] + [300] * (bits > 8):
        numbers = numbers_up_to(largest)
        Path("a.tif").write_bytes(tiff(numbers, bits))
        command = ["copy", "a.tif", "--color=index", "-o", f"{largest}.{kind}"]
        if largest > 255 and kind in ("bmp", "tga", "webp"):
            assert "too few bits" in roccv(*command, status=1).stderr
        else:
            roccv(*command)
            assert (np.atleast_3d(read_mask(command[-1])) == numbers[..., None]).all()


@pytest.mark.parametrize(
    "dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", ">i4", "i8", "f4", "f8"]
)
def test_an_array_of_any_type_is_a_mask(roccv, dtype):
    numbers = numbers_up_to({"?": 1, "u1": 200, "i1": 100, "i2": 30000}.get(dtype, 65535))
    np.save("masks/a.npy", numbers.astype(dtype))
    assert moved(roccv).tolist() == numbers[:, ::-1].tolist()


@pytest.mark.parametrize(
    ("name", "number", "dtype"),
    [
        *(("a.tif", number, "i4") for number in (70000, 65536, -1, 2**31 - 1)),
        *(("a.npy", number, "i8") for number in (70000, -1, 2**32 + 1)),
        ("a.npy", -1, "i1"),
        ("a.npy", 70000, "u4"),
        ("a.tif", 0.5, "f4"),
        ("a.npy", np.nan, "f4"),
    ],
)
def test_a_number_that_a_png_cannot_hold_is_never_wrapped(roccv, name, number, dtype):
    numbers = np.zeros((HEIGHT, WIDTH), dtype)
    numbers[2, 5] = number
    path = Path("masks", name)
    np.save(path, numbers) if name == "a.npy" else Image.fromarray(numbers).save(path)
    assert f"its mask {path}: it holds" in refusal(roccv)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((f"a.{kind}", "RGB") for kind in ["png", "tif", "bmp", "ppm"]),
        ("a.png", "RGBA"),
        ("a.png", "LA"),
        ("a.tif", "RGBA"),
    ],
)
def test_equal_channels_hold_classes(roccv, name, mode):
    numbers = classes(WIDTH, HEIGHT, count=3)
    Image.fromarray(numbers).convert(mode).save(Path("masks", name), lossless=True)
    assert moved(roccv).tolist() == numbers[:, ::-1].tolist()


@pytest.mark.parametrize(("channel", "cause"), [(1, "x=10, y=2"), (2, "x=10, y=2"), (3, "alpha")])
def test_one_pixel_of_unequal_channels_is_refused(roccv, channel, cause):
    pixels = np.full((HEIGHT, WIDTH, 4), 2, "u1")
    pixels[-1, -1, channel] = 1
    save(Path("masks/a.png"), pixels)
    assert cause in refusal(roccv)


BINARY = numbers_up_to(1).astype("u1") * 255
SOFT = np.resize(np.uint8([0, 0, 0, 6, 128, 249, 255, 255]), (HEIGHT, WIDTH))


@pytest.mark.parametrize("pipeline", ["pad=4", "rotate=20", "ccrop=20", "@letterbox"])
@pytest.mark.parametrize(
    "numbers",
    [BINARY, BINARY | 255, SOFT, numbers_up_to(256).astype("u2")],
    ids=["two", "one", "soft", "many"],
)
def test_a_fill_that_may_be_an_object_is_not_guessed(roccv, pipeline, numbers):
    save_mask("masks/a.png", numbers, palette=None)
    assert "--mask-fill 0" in refusal(roccv, pipeline)
    fills = [moved(roccv, pipeline, f"--mask-fill={fill}") for fill in (0, 255)]
    added = fills[0] != fills[1]
    assert (set(fills[0][added]), set(fills[1][added])) == ({0}, {255})


@pytest.mark.parametrize(
    ("pipeline", "expected"),
    [("flip=h", BINARY[:, ::-1]), ("rotate=180", BINARY[::-1, ::-1]), ("pad=2|ccrop=11x3", BINARY)],
)
def test_the_fill_does_not_matter_where_none_shows(roccv, pipeline, expected):
    save_mask("masks/a.png", BINARY, palette=None)
    assert moved(roccv, pipeline).tolist() == expected.tolist()


def test_255_beside_other_classes_marks_pixels_to_ignore(roccv):
    save_mask("masks/a.png", numbers_up_to(255).astype("u1"))
    assert moved(roccv, "pad=1")[0].tolist() == [255] * (WIDTH + 2)


def turn_image(orientation, width=WIDTH):
    exif = Image.Exif()
    exif[0x0112] = orientation
    save(Path("in/a.png"), noise(HEIGHT, width, 3), exif=exif)


@pytest.mark.parametrize(
    ("orientation", "width", "turn"),
    [(2, WIDTH, np.fliplr), (3, WIDTH, np.flip), (4, WIDTH, np.flipud), (8, HEIGHT, np.rot90)],
)
def test_a_mask_whose_size_does_not_tell_how_it_lies_is_not_guessed(
    roccv, orientation, width, turn
):
    turn_image(orientation, width)
    numbers = classes(width, HEIGHT)
    save_mask("masks/a.png", numbers)
    assert "--mask-orientation stored or upright" in refusal(roccv, "copy")
    assert moved(roccv, "copy", "--mask-orientation=stored").tolist() == turn(numbers).tolist()
    for option in ["--mask-orientation=upright", "--no-orient"]:
        assert moved(roccv, "copy", option).tolist() == numbers.tolist()


@pytest.mark.parametrize(
    ("said", "size"), [("upright", (WIDTH, HEIGHT)), ("stored", (HEIGHT, WIDTH))]
)
def test_a_size_that_contradicts_the_option_fails(roccv, said, size):
    turn_image(6)
    save_mask("masks/a.png", classes(*size))
    assert f"against --mask-orientation {said}" in refusal(
        roccv, "copy", f"--mask-orientation={said}"
    )


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["--mask-fill=255"], 1),
        (["--mask-orientation=stored"], 1),
        (["--mask-fill=255", "--mask-orientation=stored"], 0),
        (["--mask-fill=0", "--mask-orientation=upright"], 0),
    ],
)
def test_a_manifest_records_what_was_said_and_what_was_not(roccv, options, status):
    turn_image(3)
    save_mask("masks/a.png", BINARY, palette=None)
    roccv("pad=1", "in", *MASKS, "--manifest=m.jsonl", *options, status=status)
    roccv("verify", "m.jsonl", "--outputs")


def test_class_numbers_are_never_compressed_with_loss(roccv):
    path = save(Path("grey/a.jpg"), noise(16, 16))
    roccv("copy", "grey", "--color=index", "-o", "numbers")
    assert read_mask("numbers/a.png").tolist() == read_mask(path).tolist()
    for output in ["a.jpg", "a.tar --format jpg", "a.webp --quality 90"]:
        refused = roccv("copy", path, "--color=index", "-o", *output.split(), status=2)
        assert "write png" in refused.stderr


def run_on(roccv, device, *arguments, **options):
    """Gives the masks' bytes and the report's steps."""
    outputs = ["-o", f"{device}/in", "--masks-out", f"{device}/masks", "--report", "report.json"]
    done = roccv(*arguments, "in", "--masks=masks", *outputs, "--device", device, **options)
    steps = json.loads(Path("report.json").read_text())["steps"]
    files = {path.relative_to(device): path.read_bytes() for path in Path(device).rglob("*.png")}
    return files, {(step["name"], step["device"]) for step in steps}, done.stderr


def test_masks_are_moved_on_their_images_device(roccv):
    for seed, (name, dtype) in enumerate([("b.jpg", "u1"), ("a.png", "u2"), ("c.jpg", "u1")]):
        save(Path("in", name), noise(37 + seed, 50, 3, seed=seed))
        numbers = classes(50, 37 + seed, seed).astype(dtype) * (300 if dtype == "u2" else 1)
        save_mask(Path("masks", name).with_suffix(".png"), numbers, palette=None)
    job = ["rrc=24|flip=hv,p=0.5|rotate=-30..30|pad=3", "--repeat=3"]
    on_cpu, cpu_steps, _ = run_on(roccv, "cpu", *job)
    on_gpu, gpu_steps, _ = run_on(roccv, "gpu", *job, env=shim())
    assert len(on_cpu) == 12
    assert on_gpu == on_cpu
    assert ("mask", "gpu") in gpu_steps - cpu_steps


def test_a_fill_that_may_be_an_object_fails_on_a_gpu_only_where_it_shows(roccv):
    save(Path("in/a.png"), noise(20, 20, 3))
    save_mask("masks/a.png", classes(20, 20, count=2) * np.uint8(255), palette=None)
    run_on(roccv, "gpu", "pad=3|ccrop=20", env=shim())
    assert np.array_equal(read_mask("gpu/masks/a.png"), read_mask("masks/a.png"))
    _, _, message = run_on(roccv, "gpu", "pad=3|ccrop=21", env=shim(), status=1)
    assert "255 may be an object" in message
