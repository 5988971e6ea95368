"""Inputs that are arrays: .npy files and `synth:`."""

import numpy as np
import pytest
from image_files import assert_same, decode, files_under, noise, refusal

TYPES = {"u8": "uint8", "i8": "int8", "u16": "uint16", "f16": "float16", "f32": "float32"}


def save_array(path, array):
    np.save(path, array)
    return path


@pytest.mark.parametrize("dtype", TYPES.values())
@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 1), (5, 7, 3), (5, 7, 4)])
def test_array_keeps_its_type_and_channels(roccv, tmp_path, dtype, shape):
    array = noise(*shape).astype(dtype)
    roccv("copy", save_array(tmp_path / "a.npy", array), "-o", tmp_path / "stack.npy")
    assert_same(np.load(tmp_path / "stack.npy"), np.atleast_3d(array)[None])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", ">f4"])
@pytest.mark.parametrize("layout", ["hwc", "chw"])
def test_any_order_of_elements_and_bytes(roccv, tmp_path, order, dtype, layout):
    pixels = noise(9, 11, 3, dtype=np.uint16).astype(dtype[-2:])
    axes = (2, 0, 1) if layout == "chw" else (0, 1, 2)
    path = save_array(tmp_path / "a.npy", pixels.transpose(axes).astype(dtype, order=order))
    region = decode(roccv, path, "--input-layout", layout, pipeline="crop=5x4,x=2,y=3")
    assert_same(region, pixels[3:7, 2:7].transpose(axes))


def test_float64_and_bool_are_converted(roccv, tmp_path):
    values = noise(5, 7, 1) / 255
    assert_same(decode(roccv, save_array(tmp_path / "a.npy", values)), values.astype(np.float32))
    mask = values > 0.5
    assert_same(decode(roccv, save_array(tmp_path / "b.npy", mask)), mask * np.uint8(255))


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_header_versions(roccv, tmp_path, version):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array(file, noise(5, 7, 3), version)
    assert_same(decode(roccv, tmp_path / "a.npy"), noise(5, 7, 3))


@pytest.mark.parametrize(("layout", "shape"), [("hwc", (12, 5, 7, 3)), ("chw", (12, 3, 5, 7))])
def test_rows_of_a_batch(roccv, tmp_path, layout, shape):
    batch = noise(*shape)
    arguments = ["copy", save_array(tmp_path / "set.v2.npy", batch), "--input-layout", layout]
    roccv(*arguments, "-o", tmp_path / "stack.npy")
    assert_same(np.load(tmp_path / "stack.npy"), batch)
    roccv(*arguments, "-o", tmp_path / "out")
    assert files_under(tmp_path / "out") == [f"set.v2-{row:05}.npy" for row in range(12)]
    assert_same(np.load(tmp_path / "out/set.v2-00011.npy"), batch[11])


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((5, 7, 3), np.int64), "int64"),
        (np.zeros((5, 7), np.complex64), "c8"),
        (np.zeros(5, np.uint8), "1-dimensional"),
        (np.zeros((2, 2, 5, 7, 3), np.uint8), "5-dimensional"),
        (np.zeros((3, 8, 9), np.uint8), "--input-layout chw"),
        (np.zeros((10, 8, 9), np.uint8), "channel axis"),
        (np.zeros((0, 8, 9, 3), np.uint8), "empty"),
        (np.zeros((2, 8, 9, 3), np.uint8, order="F"), "Fortran"),
    ],
)
def test_unusable_array_says_why(roccv, tmp_path, array, cause):
    assert cause in refusal(roccv, save_array(tmp_path / "a.npy", array))


@pytest.mark.parametrize("shape", [(5, 7, 3), (2, 5, 7, 3)])
def test_truncated_array(roccv, tmp_path, shape):
    path = save_array(tmp_path / "a.npy", noise(*shape))
    path.write_bytes(path.read_bytes()[:-1])
    assert "truncated" in refusal(roccv, path)


def test_synth_lists_expand_to_their_product(roccv, tmp_path):
    lists = "size=8x6:5,channels=1:3:4,dtype=" + ":".join(TYPES)
    roccv("copy", f"synth:noise,{lists},count=2", "-o", tmp_path)
    assert len(files_under(tmp_path)) == 2 * 3 * len(TYPES) * 2
    for name, dtype in TYPES.items():
        array = np.load(tmp_path / f"noise-8x6-c4-{name}-00001.npy")
        assert (array.shape, array.dtype) == ((6, 8, 4), dtype)


def synth(roccv, folder, description, *options, pipeline="copy"):
    roccv(pipeline, f"synth:{description}", "-o", folder / "stack.npy", *options)
    return np.load(folder / "stack.npy")


@pytest.mark.parametrize("kind", ["noise", "photo"])
def test_synth_follows_the_seed_and_the_name(roccv, tmp_path, kind):
    first, second = synth(roccv, tmp_path, f"{kind},size=64x48,count=2")
    assert (first != second).mean() > 0.5
    assert_same(synth(roccv, tmp_path, f"{kind},size=64x48")[0], first)
    assert (synth(roccv, tmp_path, f"{kind},size=64x48", "--seed", "1") != first).mean() > 0.5


@pytest.mark.parametrize("kind", ["noise", "gradient", "checker", "photo"])
def test_synth_region_is_a_slice_of_the_whole(roccv, tmp_path, kind):
    description = f"{kind},size=90x70,channels=4,dtype=f32"
    whole = synth(roccv, tmp_path, description)
    assert 0 <= whole.min() < whole.max() <= 1
    region = synth(roccv, tmp_path, description, pipeline="crop=31x20,x=33,y=17")
    assert_same(region, whole[:, 17:37, 33:64])


@pytest.mark.parametrize("dtype", ["u8", "i8"])
def test_synth_noise_is_uniform(roccv, tmp_path, dtype):
    values = synth(roccv, tmp_path, f"noise,size=512,channels=1,dtype={dtype}")
    levels, counts = np.unique(values, return_counts=True)
    assert len(levels) == 256
    assert abs(counts - 1024).max() < 5 * 32  # five standard deviations


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("", "noise, gradient"),
        ("nose", "noise, gradient"),
        ("noise,size=0x5", "not a size"),
        ("noise,size=70000", "65500"),
        ("noise,channels=5", "1 to 4"),
        ("noise,dtype=f64", "f32"),
        ("noise,count=-1", "count must"),
        ("noise,width=5", "size="),
    ],
)
def test_wrong_synth_description(roccv, tmp_path, description, cause):
    assert cause in roccv("copy", f"synth:{description}", "-o", tmp_path, status=2).stderr
