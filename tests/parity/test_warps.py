"""Warps and stencils at their limits, and what they refuse."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import references as ref
import torch
from pictures import picture, side_file

IMAGE = picture(97, 61)
PLACES = np.indices((61, 97), "f4")[::-1].transpose(1, 2, 0)


@pytest.fixture
def apply(process):
    return lambda pipeline, image=IMAGE: process(pipeline, [image])[0][0]


@pytest.mark.parametrize("turns", [-1, 1, 2, 3, 4])
def test_quarter_turns_lose_nothing(apply, turns):
    assert np.array_equal(apply(f"rotate={90 * turns},expand=1"), np.rot90(IMAGE, turns))


@pytest.mark.parametrize("filter", ref.FILTERS)
def test_a_whole_shift_copies_pixels(apply, filter):
    shifted = apply(f"affine=1:0:5:0:1:-3,border=wrap,filter={filter}")
    assert np.array_equal(shifted, np.roll(IMAGE, (-3, 5), (0, 1)))


def test_a_normalized_map_is_grid_samples(apply):
    """In 64ths, this grid lands on 32nds of the image's pixels, so nothing is lost to rounding."""
    image = picture(96, 64, dtype="f4")
    grid = np.random.default_rng(0).integers(-80, 80, (40, 70, 2)).astype("f4") / 64
    expected = ref.torchvision(
        lambda x: torch.nn.functional.grid_sample(
            x[None], torch.from_numpy(grid)[None], align_corners=False
        )[0]
    )(image)
    result = apply(f"remap={side_file('grid', grid)},type=normalized", image)
    np.testing.assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["absolute", "relative", "normalized"])
def test_wild_entries_lie_outside(apply, kind):
    wild = np.random.default_rng(0).choice([np.nan, np.inf, -np.inf, 3e38, -1e9], (9, 70, 2))
    path = side_file("wild", wild.astype("f4"))
    assert (apply(f"remap={path},type={kind},value=7") == 7).all()
    assert (apply(f"remap={path},type={kind},border=reflect", np.full_like(IMAGE, 9)) == 9).all()


@pytest.mark.parametrize(
    "entries",
    [PLACES.astype("f8"), PLACES.astype(">f4"), np.asfortranarray(PLACES)],
    ids=["float64", "big-endian", "Fortran order"],
)
def test_a_map_is_read_however_numpy_saved_it(apply, entries):
    assert np.array_equal(apply(f"remap={side_file('saved', entries)}"), IMAGE)


def test_a_crop_of_a_warp_is_that_part_of_it(apply):
    entries = PLACES[::-1] * np.float32(0.8)
    result = apply(f"remap={side_file('flip', entries)}|crop=30x20,x=41,y=17")
    assert np.array_equal(result, ref.remap(entries)(IMAGE)[17:37, 41:71])


@pytest.mark.parametrize(
    ("pipeline", "cause"),
    [
        ("affine=1:2:0:2:4:0", "singular"),
        ("affine=0.1:0.2:0:0.3:0.6:0,inverse=1", "singular"),
        ("perspective=1:2:3:4:5:6:7:8:9", "singular"),
        ("affine=1:0:0:1", "needs 6 numbers"),
        ("perspective=1:0:0:0:1:0", "needs 9 numbers"),
        ("conv=3,1:2:3", "a number for each place"),
        ("sobel=3,0", "needs a larger size"),
        ("sobel=0,0", "dx or dy must be above 0"),
    ],
)
def test_impossible_arguments_are_mistakes(roccv, pipeline, cause):
    assert cause in roccv("explain", pipeline, status=2).stderr


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (PLACES[..., 0], "(height, width, 2) of f32"),
        (PLACES.astype("u2"), "(height, width, 2) of f32"),
        (PLACES.transpose(2, 0, 1), "shape (2, 61, 97) has 97 channels"),
        (PLACES[None], "four axes"),
    ],
    ids=["one of two", "integers", "planar", "batch"],
)
def test_a_wrong_map_is_named(roccv, tmp_path, monkeypatch, entries, cause):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", IMAGE)
    np.save("a-map.npy", entries)
    for path, status in ("a-map.npy", 2), ("{stem}-map.npy", 1):
        message = roccv(f"remap={path}", "a.npy", "-o", "out", status=status).stderr
        assert "a-map.npy" in message
        assert cause in message
        assert not Path("out/a.npy").exists()


@pytest.mark.parametrize(("dtype", "black"), [("i1", -128), ("u2", 0), ("f2", 0)])
def test_a_derivative_keeps_its_inputs_units(apply, dtype, black):
    image = (IMAGE.astype(int) + black).astype(dtype)
    for size in 3, 7:
        result = apply(f"sobel=1,0,{size},border=constant,value={black}", image)
        assert np.array_equal(
            result, cv2.Sobel(IMAGE, cv2.CV_32F, 1, 0, ksize=size, borderType=cv2.BORDER_CONSTANT)
        )


@pytest.mark.parametrize("image", [picture(5, 4), picture(150, 40, 4, "f4")], ids=["tiny", "f32"])
def test_the_largest_window(apply, image):
    weights = np.random.default_rng(0).integers(0, 3, (31, 31)) / 1024
    result = apply(f"conv=31,{':'.join(map(str, weights.flat))}", image)
    tolerance = 1 if image.dtype == "u1" else 1e-5
    np.testing.assert_allclose(result.astype("f4"), ref.conv(weights)(image), atol=tolerance)


def test_bilateral_keeps_an_edge_however_narrow_its_bell(apply):
    step = np.where(PLACES[..., :1] < 40, 20, 220).astype("u1")
    for color in 10, 1e-30:
        assert np.array_equal(apply(f"bilateral=9,{color},5", step), step)


def test_places_beyond_16_bits(apply):
    """OpenCV warps no image this wide."""
    image = np.tile(picture(655, 5, 1), (1, 100, 1))
    assert np.array_equal(apply("affine=-1:0:65499:0:1:0", image), image[:, ::-1])
