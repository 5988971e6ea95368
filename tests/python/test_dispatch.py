"""torchvision's functions on rocpycv.torch.Image, and ours of the same names, against its own."""

import copy
import pickle
import subprocess
import sys

import pytest
import torch
import torchvision.transforms.v2 as tv
import torchvision.transforms.v2.functional as F
from torchvision import tv_tensors
from torchvision_cases import MEAN, STD, levels_apart, noise, on_each_device, picture_of, smooth

import rocpycv.torch
import rocpycv.transforms as ours
from rocpycv._translate.functions import FUNCTIONS
from rocpycv.torch import _tensors

MODE = tv.InterpolationMode
CORNERS, MOVED = [[0, 0], [59, 0], [59, 44], [0, 44]], [[4, 3], [50, 6], [57, 40], [2, 35]]


@pytest.fixture
def runs(monkeypatch):
    """The pipelines that have been run, by which a test knows who did the work."""
    texts, run = [], _tensors.run

    def noted(job, *args, **keywords):
        result = run(job, *args, **keywords)
        texts.append(job.text)
        return result

    monkeypatch.setattr(_tensors, "run", noted)
    return texts


def marked(tensor):
    return rocpycv.torch.ToImage()(tensor)


# The function, its arguments, and the levels by which docs/accuracy.md lets it differ.
CALLS = [
    ("horizontal_flip", (), 0),
    ("vertical_flip", (), 0),
    ("resize", (20,), 0),
    ("resize", ([70, 9], MODE.BICUBIC), 0),
    ("resize", ([30], MODE.NEAREST_EXACT, 35), 0),
    ("resize", (None, MODE.BILINEAR, 33), 0),
    ("resize", ([19, 23], MODE.BILINEAR, None, False), 1),
    ("resize", ([19, 23], MODE.BICUBIC, None, None), 1),
    ("resized_crop", (2, 1, 20, 30, [16, 16]), 0),
    ("resized_crop", (0, 0, 1, 1, [5], MODE.BICUBIC), 0),
    ("pad", (2,), 0),
    ("pad", ([1, 2, 3, 4], [1, 0, 1]), 0),
    ("pad", ([3], None, "edge"), 0),
    ("pad", ([1, 2], None, "reflect"), 0),
    ("pad", ([1, 0], None, "symmetric"), 0),
    ("rotate", (90, MODE.NEAREST, True), 0),
    ("rotate", (-540,), 0),
    ("affine", (0, [3, -2], 1, 0), 0),
    ("rgb_to_grayscale", (), 1),
    ("rgb_to_grayscale", (3,), 1),
    ("grayscale_to_rgb", (), 0),
    ("permute_channels", ([2, 0, 1],), 0),
    ("permute_channels", (torch.tensor([3, 1, 0, 2]),), 0),
    *(("adjust_brightness", (factor,), 0) for factor in (0, 0.7, 3.0)),
    *(("adjust_contrast", (factor,), 1) for factor in (0, 1.6)),
    *(("adjust_saturation", (factor,), 1) for factor in (0, 1.6)),
    *(("adjust_sharpness", (factor,), 1) for factor in (0, 2.5)),
    *(("adjust_hue", (factor,), 1) for factor in (-0.5, 0, 0.2)),
    *(("adjust_gamma", pair, 1) for pair in [(0,), (0.5,), (2.2, 1.5)]),
    *(("posterize", (bits,), 0) for bits in (0, 3, 8)),
    *(("solarize", (threshold,), 0) for threshold in (0, 0.5, 127.5, 255)),
    ("autocontrast", (), 1),
    ("invert", (), 0),
    ("equalize", (), 0),
    *(("jpeg", (quality,), 0) for quality in (1, 60)),
    ("gaussian_blur", (3,), 1),
    ("gaussian_blur", ([7, 3],), 1),
    ("gaussian_blur", ([1, 5], [2.0, 2.0]), 1),
    ("gaussian_noise", (0.1, 0), 1),
    ("gaussian_noise", (0, 0), 0),
    *(("to_dtype", (dtype, True), 0) for dtype in (torch.uint8, torch.float32)),
    ("to_dtype", (torch.float32,), 0),
    ("to_dtype", (torch.float16, True), 0.2),
    ("to_dtype", (torch.bfloat16, True), 1),
    ("normalize", (MEAN, STD), 0),
    ("normalize", ([0.5], [2.0]), 0),
]
IMAGES = [
    noise(3, 45, 60),
    noise(45, 60, 3).permute(2, 0, 1),
    noise(3, 50, 120)[:, 3:, ::2],
    noise(1, 33, 31),
    noise(4, 24, 37),
    noise(2, 24, 37),
    noise(3, 1, 1),
    noise(3, 2, 9),
    noise(2, 3, 25, 32),
    noise(2, 1, 3, 24, 32),
    noise(0, 3, 24, 32),
]


def test_every_function_is_compared():
    assert {name for name, *_ in CALLS + WARPS} == set(FUNCTIONS)


@on_each_device
@pytest.mark.parametrize(("name", "arguments", "levels"), CALLS)
def test_a_function_gives_torchvisions_result(place, runs, name, arguments, levels):
    compared = 0
    for image in [*IMAGES, *(F.to_dtype(image, scale=True) for image in IMAGES)]:
        try:
            expected = getattr(F, name)(image, *arguments)
        except (TypeError, ValueError, RuntimeError):
            continue
        runs.clear()
        got = getattr(ours.functional, name)(image.to(place), *arguments)
        if not runs:  # then it is torchvision's, whose bytes on a GPU are not those of its CPU
            continue
        rounding = 0.015 * expected.is_floating_point()
        assert levels_apart(got, expected).max() <= levels + rounding, (image.shape, image.dtype)
        dispatched = getattr(F, name)(marked(image.to(place)), *arguments)
        assert (type(got), type(dispatched)) == (torch.Tensor, rocpycv.torch.Image)
        assert (len(runs), got.device.type) == (2, place)
        assert torch.equal(got, dispatched)
        compared += 1
    assert compared >= 2


@on_each_device
@pytest.mark.parametrize("dtype", [torch.uint16, torch.float16, torch.bfloat16])
def test_other_types_are_as_near_as_their_rounding(place, runs, dtype):
    """torchvision computes halves in halves, so the reference is its result for floats."""
    image = F.to_dtype(noise(3, 24, 37), dtype, scale=True)
    floats = F.to_dtype(image, scale=True)
    for name, *arguments in [
        ("horizontal_flip",),
        ("resize", 15),
        ("adjust_brightness", 1.2),
        ("adjust_contrast", 0.6),
        ("gaussian_blur", 3),
        ("invert",),
    ]:
        got = getattr(F, name)(marked(image.to(place)), *arguments)
        assert got.dtype == dtype
        expected = getattr(F, name)(floats, *arguments)
        assert levels_apart(F.to_dtype_image(got.cpu(), scale=True), expected).max() <= 1, name
    assert len(runs) == 6


WARPS = [
    ("rotate", {"angle": 30}),
    ("rotate", {"angle": -100.5, "expand": True}),
    ("rotate", {"angle": 7, "expand": True}),
    ("rotate", {"angle": 20, "center": [10, 30.5]}),
    ("affine", {"angle": 20, "translate": [3, -2.2], "scale": 1.2, "shear": [10, -15]}),
    ("affine", {"angle": -5, "translate": [0, 0], "scale": 0.7, "shear": 20, "center": [0, 0]}),
    ("perspective", {"startpoints": CORNERS, "endpoints": MOVED}),
    (
        "perspective",
        {"startpoints": None, "endpoints": None, "coefficients": [1, 0.1, -3, 0, 0.9, 2, 1e-3, 0]},
    ),
]


@on_each_device
@pytest.mark.parametrize(("name", "keywords"), WARPS)
def test_a_warp_differs_only_by_the_rounding_of_its_positions(place, runs, name, keywords):
    def difference(image, **more):
        got = getattr(F, name)(marked(image.to(place)), **keywords, **more)
        return levels_apart(got, getattr(F, name)(image, **keywords, **more))

    for image in smooth(3, 45, 60), smooth(1, 31, 30) / 255:
        # A 64th of a pixel on each axis, across the edge from black to white.
        blended = difference(image, interpolation=MODE.BILINEAR)
        assert (blended.max() <= 8, blended.mean() < 0.2) == (True, True)
        assert (difference(image, interpolation=MODE.NEAREST, fill=[1]) > 0).double().mean() < 0.01
    assert len(runs) == 4


@pytest.mark.parametrize(
    "call",
    [
        lambda F, x: F.resize(x, 20, MODE.NEAREST),
        lambda F, x: F.resized_crop(x, -2, 40, 30, 30, [9, 9]),
        lambda F, x: F.pad(x, [-1, 2]),
        lambda F, x: F.pad(x, 1, 1.7),
        lambda F, x: F.rotate(x, 30, expand=True, center=[3, 4]),
        lambda F, x: F.gaussian_blur(x, [3, 5], [0.5, 2.0]),
        lambda F, x: F.to_dtype(x, torch.float64, True),
        lambda F, x: F.invert(F.to_dtype(x, torch.int16, True)),
        lambda F, x: F.center_crop(x, 9),
        lambda F, x: F.five_crop(x, 9)[3],
        lambda F, x: F.erase(x, 1, 2, 3, 4, torch.tensor(7)),
        lambda F, x: F.elastic(x, torch.full((1, 45, 60, 2), 0.1)),
    ],
)
def test_what_has_no_stage_is_torchvisions(runs, call):
    expected, dispatched = call(F, IMAGES[0]), call(F, marked(IMAGES[0]))
    assert type(dispatched) is rocpycv.torch.Image
    assert torch.equal(dispatched, expected)
    assert torch.equal(call(ours.functional, IMAGES[0]), expected)
    assert not runs


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: F.adjust_brightness(x, -1), ValueError, "not non-negative"),
        (lambda x: F.normalize(x, MEAN, STD), TypeError, "float tensor"),
        (lambda x: F.gaussian_blur(x, 4), ValueError, "odd and positive"),
        (lambda x: F.permute_channels(x, [0, 1]), ValueError, "Length of permutation"),
    ],
)
def test_a_mistake_gets_torchvisions_message(call, error, words):
    with pytest.raises(error, match=words):
        call(marked(IMAGES[0]))


@on_each_device
def test_gradients_flow(place):
    gradients = []
    for mark, T in (tv.ToImage(), tv), (rocpycv.torch.ToImage(), tv), (tv.Identity(), ours):
        weight = torch.ones((), device=place, requires_grad=True)
        image = mark(IMAGES[0].to(place) / 255 * weight)
        T.Compose([T.Resize(20), T.Normalize(MEAN, STD)])(image).square().mean().backward()
        gradients.append(weight.grad)
    torch.testing.assert_close(gradients[1:], [gradients[0]] * 2)


@pytest.mark.filterwarnings("ignore")
def test_a_tracer_sees_torchvisions_operations():
    first, second = noise(2, 3, 9, 9)
    assert torch.equal(
        torch.jit.trace(lambda x: ours.functional.invert(x), first)(second), 255 - second
    )
    assert torch.equal(torch.vmap(ours.functional.invert)(second[None]), 255 - second[None])
    compiled = torch.compile(lambda image: F.invert(image), backend="eager")
    assert torch.equal(compiled(marked(second)), 255 - second)


def test_in_place_is_in_place():
    for normalize in tv.Normalize(MEAN, STD, True), ours.Normalize(MEAN, STD, True):
        image = marked(IMAGES[0] / 255)
        normalize(image)
        assert torch.equal(image, F.normalize(IMAGES[0] / 255, MEAN, STD))


@on_each_device
def test_noise_follows_the_seed_and_differs_between_images(place, runs):
    batch = marked(torch.full((2, 3, 40, 40), 0.5, device=place))
    torch.manual_seed(0)
    first, second = F.gaussian_noise(batch, 0.1, 0.05), F.gaussian_noise(batch, 0.1, 0.05)
    assert (first.mean().item(), first.std().item()) == pytest.approx((0.6, 0.05), abs=2e-3)
    assert not torch.equal(first[0], first[1])
    assert not torch.equal(first, second)
    torch.manual_seed(0)
    assert torch.equal(F.gaussian_noise(batch, 0.1, 0.05), first)
    assert len(runs) == 3


@on_each_device
@pytest.mark.parametrize("source", [picture_of, torch.clone, tv_tensors.Image])
def test_an_ordinary_compose_keeps_its_draws_and_runs_our_kernels(place, runs, source):
    def result(to_image, place):
        torch.manual_seed(3)
        steps = [to_image, lambda x: x.to(place), tv.RandomResizedCrop(32), tv.CenterCrop(30)]
        steps += [tv.RandomHorizontalFlip(1), tv.ColorJitter(0.2, 0.2), tv.RandomEqualize(1)]
        steps += [tv.ToDtype(torch.float32, True), tv.Normalize([0], [1]), tv.RandomErasing(1)]
        return tv.Compose([*steps, tv.ToPureTensor()])(source(IMAGES[0]))

    got = result(rocpycv.torch.ToImage(), place)
    assert (len(runs), type(got)) == (7, torch.Tensor)
    assert levels_apart(got, result(tv.ToImage(), "cpu")).max() < 0.01


def test_a_dict_by_type_finds_the_entry_for_images(runs):
    def result(to_image):
        fill = {tv_tensors.Image: (1, 2, 3), "others": 255}
        types = {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
        steps = [to_image, tv.Pad(2, fill), tv.ToDtype(types, scale=True), tv.ToPureTensor()]
        return tv.Compose(steps)(picture_of(IMAGES[0]), tv_tensors.Mask(IMAGES[0][0]))

    torch.testing.assert_close(result(rocpycv.torch.ToImage()), result(tv.ToImage()))
    assert len(runs) == 2


def test_other_images_are_left_to_torchvision(runs):
    assert type(F.invert(tv_tensors.Image(IMAGES[0]))) is tv_tensors.Image
    assert not runs


def test_an_image_can_be_copied_and_collated():
    image = marked(IMAGES[0])
    for other in copy.deepcopy(image), pickle.loads(pickle.dumps(image)):
        assert type(other) is rocpycv.torch.Image
        assert isinstance(other, tv_tensors.Image)
    assert torch.utils.data.default_collate([F.invert(image)] * 2).shape == (2, 3, 45, 60)


def test_only_the_backend_needs_torchvision():
    script = f"""
import sys
sys.modules["torchvision"], sys.path = None, {sys.path}
import rocpycv
assert "torch" not in sys.modules
import rocpycv.torch
"""
    subprocess.run([sys.executable, "-c", script], timeout=120, check=True)
