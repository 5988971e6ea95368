"""Working with Pillow and NumPy. It needs no PyTorch, so it can run with their old versions."""

import io
import random
import warnings

import numpy as np
import PIL.Image
import pytest

import rocpycv

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 30, 4), dtype="u1")
RGB = np.ascontiguousarray(PIXELS[..., :3])
WORDS = PIXELS.view("<u2")[..., 0].copy()
PICTURE = PIL.Image.fromarray(RGB)


def file_of(picture, format="PNG", **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def turned(orientation, format):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    return file_of(PICTURE, format, exif=exif)


FILES = {
    **{mode: file_of(PICTURE.convert(mode)) for mode in ("1", "L", "P", "RGB")},
    "LA": file_of(PIL.Image.fromarray(PIXELS).convert("LA")),
    "RGBA": file_of(PIL.Image.fromarray(PIXELS)),
    "few colours": file_of(PICTURE.quantize(3)),
    "P with a key": file_of(PICTURE.quantize(9), transparency=2),
    "L with a key": file_of(PICTURE.convert("L"), transparency=100),
    "RGB with a key": file_of(PICTURE, transparency=tuple(RGB[0, 0].tolist())),
    "GIF": file_of(PICTURE.quantize(9), "GIF", transparency=2),
    "grey JPEG": file_of(PICTURE.convert("L"), "JPEG"),
    "CMYK JPEG": file_of(PICTURE.convert("CMYK"), "JPEG"),
    "16-bit PNG": file_of(PIL.Image.fromarray(WORDS)),
    "16-bit PGM": b"P5 30 20 65535\n" + WORDS.astype(">u2").tobytes(),
    "I;16B": file_of(PIL.Image.fromarray(WORDS.astype(">u2")), "TIFF"),
    "F": file_of(PIL.Image.fromarray((WORDS / 65535).astype("f4")), "TIFF"),
    **{f"JPEG turned {n}": turned(n, "JPEG") for n in range(1, 9)},
    **{f"{format} turned": turned(6, format) for format in ("PNG", "TIFF")},
}


def outcome(pipeline, image):
    """The pixels and the warnings, or else the error."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            results = pipeline(image) if isinstance(image, list) else [pipeline(image)]
        except rocpycv.InputError as error:
            return str(error).split(":")[-1]
    said = [str(w.message) for w in caught if w.category is rocpycv.InputWarning]
    return [(np.squeeze(one).shape, one.dtype, one.tobytes()) for one in results], said


@pytest.mark.parametrize("name", FILES)
def test_a_pil_image_gives_what_its_file_gives(name):
    settings = [{"color": color} for color in ("auto", "rgb", "gray", "rgba", "index")]
    settings += [{"dtype": "keep"}, {"dtype": "f32"}, {"color": "rgb", "background": "black"}]
    settings += [{"max_pixels": 9}] + [{"orient": False}] * (name != "TIFF turned")
    pipelines = [rocpycv.Pipeline("resize=9", **options) for options in settings]
    for pipeline in *pipelines, rocpycv.Pipeline("@imagenet-val"), rocpycv.Pipeline("gray"):
        picture = PIL.Image.open(io.BytesIO(FILES[name]))
        assert outcome(pipeline, picture) == outcome(pipeline, FILES[name])
        assert outcome(pipeline, [picture, PICTURE]) == outcome(
            pipeline, [FILES[name], FILES["RGB"]]
        )


def test_big_endian_words_keep_their_values():
    picture = PIL.Image.open(io.BytesIO(FILES["I;16B"]))
    assert picture.mode == "I;16B"
    np.testing.assert_array_equal(rocpycv.Pipeline("copy", dtype="keep")(picture), WORDS)
    np.testing.assert_array_equal(rocpycv.copy(picture), WORDS)


@pytest.mark.parametrize("mode", ["YCbCr", "HSV", "RGBX", "PA"])
def test_a_mode_that_no_file_has_shows_its_colours(mode):
    picture = (PICTURE.quantize(9) if mode == "PA" else PICTURE).convert(mode)
    got = rocpycv.Pipeline("copy", color="rgb")(picture)
    np.testing.assert_array_equal(got, picture.convert("RGB"))


def test_integers_of_no_known_range_are_refused():
    with pytest.raises(rocpycv.InputError, match="convert it to I;16"):
        rocpycv.flip(PIL.Image.fromarray(WORDS.astype("i4")))


@pytest.mark.parametrize("image", [RGB, PIXELS, RGB[..., 0], WORDS, WORDS.astype("f4")])
def test_pillow_takes_a_result(image):
    np.testing.assert_array_equal(PIL.Image.fromarray(rocpycv.flip(image)), image[:, ::-1])
    second = rocpycv.flip(np.stack([RGB, 255 - RGB]))[1]
    np.testing.assert_array_equal(PIL.Image.fromarray(second), 255 - RGB[:, ::-1])


def test_arrays_that_numpy_will_not_export_are_read_but_not_written(tmp_path):
    np.save(tmp_path / "a.npy", RGB)
    record = np.zeros(WORDS.shape, [("flag", "u1"), ("value", "u2")])
    record["value"] = WORDS
    for array in [
        np.asarray(PICTURE),
        np.load(tmp_path / "a.npy", mmap_mode="r"),
        np.broadcast_to(RGB[:1], RGB.shape),
        WORDS.astype(">u2"),
        record["value"],
    ]:
        np.testing.assert_array_equal(rocpycv.flip(array), array[:, ::-1])
        with pytest.raises(rocpycv.UsageError, match="read-only"):
            rocpycv.flip(array.copy(), out=array)
    np.testing.assert_array_equal(rocpycv.flip(np.from_dlpack(rocpycv.flip(RGB))), RGB)


def test_pipelines_with_no_seed_follow_pythons_random():
    def views():
        return [rocpycv.Pipeline("rrc=8")(RGB).tobytes() for _ in range(3)]

    random.seed(1)
    first = views()
    assert len(set(first)) == 3
    random.seed(1)
    assert views() == first


def test_names_with_no_seed_draw_what_the_command_draws(roccv, tmp_path):
    (tmp_path / "a.png").write_bytes(FILES["RGB"])
    roccv("rrc=8", "a.png", "-o", "out.npy", cwd=tmp_path)
    got = rocpycv.Pipeline("rrc=8")([FILES["RGB"]], names=["a.png"])
    np.testing.assert_array_equal(got, np.load(tmp_path / "out.npy").reshape(got.shape))
