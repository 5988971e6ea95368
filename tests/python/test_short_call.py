"""Plain arrays take a short way through a call, and get what the long way would give."""

import copy
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import rocpycv
from rocpycv import _core

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 30, 4), dtype="u1")
RGB = PIXELS[..., :3].copy()
PLAIN = [
    RGB,
    PIXELS,
    RGB[::-2, 3:],
    RGB[..., :1].copy(),
    RGB[:1, :1],
    (RGB / 255).astype("f4"),
    RGB.astype("u2"),
    RGB.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    torch.from_numpy(RGB),
]
OTHERS = [
    RGB[..., ::-1],
    PIXELS[..., :3],
    RGB.astype(">f4"),
    np.broadcast_to(RGB[:1], RGB.shape),
]


def assert_same(got, expected):
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert got.flags.c_contiguous
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("layout", ["hwc", "chw"])
@pytest.mark.parametrize("text", ["rrc=9|flip=p=0.5", "gray", "layout=chw", "pad=1|layout=hwc"])
def test_a_pipeline_gives_what_it_gives_for_a_list(text, layout):
    short, long = (rocpycv.Pipeline(text, seed=3, input_layout=layout) for _ in range(2))
    for image in PLAIN + OTHERS:
        image = image if layout == "hwc" else image.swapaxes(0, 2).swapaxes(1, 2)
        assert_same(short(image), long([image])[0])


def test_a_function_gives_what_it_gives_for_a_list():
    for image in PLAIN + OTHERS:
        for arguments in {"size": 9}, {"size": [9, 5]}, {"size": 9, "seed": 4}:
            random.seed(1)
            short = rocpycv.rrc(image, **arguments)
            random.seed(1)
            assert_same(short, rocpycv.rrc([image], **arguments)[0])


def test_plain_arrays_do_take_the_short_way(monkeypatch):
    monkeypatch.delattr(_core, "call_runner")
    for image in PLAIN:
        assert_same(rocpycv.flip(image), np.asarray(image)[:, ::-1])
        assert_same(rocpycv.Pipeline("flip=v")(image), np.asarray(image)[::-1])


def test_batches_lists_and_destinations_take_it_too(monkeypatch):
    monkeypatch.delattr(_core, "call_runner")
    batch = torch.from_numpy(np.stack([RGB, 255 - RGB]))
    assert_same(rocpycv.flip(batch), batch.flip(2))
    assert_same(rocpycv.flip([RGB, 255 - RGB]), batch.flip(2))
    for got, image in zip(rocpycv.flip([RGB, PIXELS]), [RGB, PIXELS], strict=True):
        assert_same(got, image[:, ::-1])
    out = torch.zeros_like(batch)
    assert rocpycv.flip(batch, out=out) is out
    assert_same(out, batch.flip(2))
    assert out._version == 1


def test_both_ways_count_the_images_of_a_batch():
    short, long = (rocpycv.Pipeline("rrc=9", seed=3) for _ in range(2))
    batch = np.stack([RGB] * 3)
    for _ in range(2):
        assert_same(short(batch), long(batch[..., ::-1].copy()[..., ::-1]))
    assert_same(copy.copy(short)(RGB), short(RGB))


def test_a_plan_is_kept_only_for_what_it_was_made_for():
    for text in "resize=9|equalize", "flip=v|gray", "resize=9,p=0.5":
        pipeline = rocpycv.Pipeline(text, seed=1)
        for number, image in enumerate([RGB, RGB, RGB[1:], PIXELS, RGB[..., :1].copy(), RGB] * 2):
            with ThreadPoolExecutor(1) as fresh:
                expected = fresh.submit(pipeline, image, names=str(number)).result()
            assert_same(pipeline(image), expected)


def test_a_pipeline_may_end_in_a_histogram():
    expected = np.stack([np.bincount(RGB[..., c].ravel(), minlength=256) for c in range(3)], -1)
    for images in RGB, RGB[None], [RGB], RGB[..., ::-1].copy()[..., ::-1]:
        np.testing.assert_array_equal(np.squeeze(rocpycv.Pipeline("histogram")(images)), expected)


def test_an_argument_that_has_changed_is_read_again():
    side = torch.tensor(3)
    rocpycv.blur(RGB, side)
    assert_same(rocpycv.blur(RGB, side.add_(4)), rocpycv.blur(RGB, 7))


def test_a_tensor_that_needs_a_gradient_is_refused():
    with pytest.raises(BufferError, match="gradient"):
        rocpycv.flip(torch.zeros(4, 4, 3, requires_grad=True))


def test_it_refuses_and_warns_as_the_long_way_does():
    for shape, words in ((4, 4, 2), "2 channels"), ((0, 4, 3), "not an image"):
        with pytest.raises(rocpycv.InputError, match=words):
            rocpycv.flip(np.zeros(shape, "u1"))
    with pytest.raises(rocpycv.InputError, match="reaches outside"):
        rocpycv.crop(RGB, 99)
    with pytest.raises(TypeError, match="size"):
        rocpycv.crop(RGB)
    with pytest.warns(rocpycv.InputWarning, match="leave an array unchanged"):
        rocpycv.Pipeline("copy", color="gray")(RGB)
    assert list(rocpycv.Pipeline("views=(copy),names=only")(RGB)) == ["only"]


def test_a_file_that_a_stage_names_is_read_for_each_call(tmp_path):
    for shift in 0, 1:
        np.save(tmp_path / "map.npy", np.full((20, 30, 2), shift, "f4"))
        moved = rocpycv.remap(RGB, tmp_path / "map.npy", type="relative")
        np.testing.assert_array_equal(np.asarray(moved)[0, 0], RGB[shift, shift])
