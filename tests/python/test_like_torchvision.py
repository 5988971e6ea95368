"""Samples, subclasses, PIL modes and files: transforms do what torchvision's do."""

import io
import itertools
import random
from collections import OrderedDict, defaultdict, deque, namedtuple

import numpy as np
import PIL.Image
import pytest
import torch
import torchvision.transforms.v2 as tv
from torch.utils._pytree import tree_flatten
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder

import rocpycv
import rocpycv.transforms as ours

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToTensor")

PIXELS = np.random.default_rng(0).integers(0, 256, (2, 24, 30, 4), dtype="u1")
ARRAY, OTHER_ARRAY = (np.ascontiguousarray(pixels[..., :3]) for pixels in PIXELS)
PICTURE, OTHER_PICTURE = map(PIL.Image.fromarray, (ARRAY, OTHER_ARRAY))
TENSOR, OTHER_TENSOR = map(tv.functional.pil_to_tensor, (PICTURE, OTHER_PICTURE))


def values(part):
    if isinstance(part, PIL.Image.Image):
        return np.asarray(part).astype(float)
    return np.asarray(part.double() if isinstance(part, torch.Tensor) else part)


def assert_same(got, expected, levels=0):
    """In structure, types, modes and values."""
    (got, structure), (expected, expected_structure) = tree_flatten(got), tree_flatten(expected)
    assert structure == expected_structure
    for part, wanted in zip(got, expected, strict=True):
        tolerance = levels
        if isinstance(wanted, PIL.Image.Image):
            assert (part.mode, part.getpalette()) == (wanted.mode, wanted.getpalette())
        elif isinstance(wanted, torch.Tensor):
            assert (type(part), part.dtype) == (type(wanted), wanted.dtype)
            tolerance = levels / 255 + 1e-5 if wanted.is_floating_point() else levels
        else:
            assert part is wanted
            continue
        assert values(part).shape == values(wanted).shape
        np.testing.assert_allclose(values(part), values(wanted), 0, tolerance)


def file_of(picture, format="PNG", **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


class Scan(tv_tensors.Image):
    pass


Pair = namedtuple("Pair", "image label")
PARTS = [
    PICTURE,
    OTHER_PICTURE.convert("L"),
    TENSOR,
    OTHER_TENSOR,
    OTHER_TENSOR.as_subclass(Scan),
    tv_tensors.Image(TENSOR),
    tv_tensors.Video(torch.stack([TENSOR, OTHER_TENSOR])),
    OTHER_ARRAY,
    b"an id",
    7,
    None,
]
HOLDERS = [
    tuple,
    list,
    deque,
    lambda parts: dict(enumerate(parts)),
    lambda parts: OrderedDict(enumerate(parts)),
    lambda parts: defaultdict(list, enumerate(parts)),
    lambda parts: Pair(parts[0], [parts[1:]]),
]
STEPS = [
    lambda T: T.ToImage(),
    lambda T: T.PILToTensor(),
    lambda T: T.ToTensor(),
    lambda T: T.ToPureTensor(),
    lambda T: T.RandomHorizontalFlip(1),
    lambda T: T.CenterCrop(20),
    lambda T: T.RandomInvert(1),
    lambda T: T.RGB(),
    lambda T: T.Identity(),
    lambda T: T.Lambda(lambda x: x),
    lambda T: T.Lambda(lambda x: x.flip(-2) * 1, torch.Tensor),
    lambda T: T.RandomApply([T.RandomVerticalFlip(1)], 1),
    lambda T: tv.Pad(1),
]


def test_any_sample_through_any_chain():
    compared = 0
    for seed in range(500):
        draw = random.Random(seed)
        parts = draw.choices(PARTS, k=draw.randint(1, 3))
        sample = draw.choice(HOLDERS)([*parts, "a name"])
        steps = draw.choices(STEPS, k=draw.randint(1, 5))
        expected = tv.Compose([make(tv) for make in steps])(sample)
        try:
            got = ours.Compose([make(ours) for make in steps])(sample)
        except (TypeError, rocpycv.InputError):
            # Where torchvision would hand back a sample with no image in it, we raise.
            assert not isinstance(parts[0], PIL.Image.Image | torch.Tensor), seed
            continue
        assert_same(got, expected)
        compared += 1
    assert compared > 400


@pytest.mark.parametrize("make", [lambda x: x, np.asarray, file_of], ids=["PIL", "NumPy", "file"])
def test_two_images_are_cropped_alike_after_a_lambda(make):
    transform = ours.Compose([ours.ToImage(), ours.Lambda(lambda x: x.clone()), ours.RandomCrop(9)])
    first, second = transform(make(PICTURE), make(PICTURE))
    assert first.shape == (3, 9, 9)
    assert torch.equal(first, second)


@pytest.mark.parametrize("mode", ["L", "P"])
def test_images_of_different_forms_share_their_draws(mode):
    other = PICTURE.convert("L").convert(mode)
    steps = [ours.RandomHorizontalFlip(), ours.RGB(), ours.RandomCrop(9), ours.ToImage()]
    for _ in range(5):
        assert torch.equal(*ours.Compose(steps)(PICTURE.convert("L").convert("RGB"), other))


@pytest.mark.parametrize("T", [ours, tv])
def test_one_place_cannot_be_drawn_for_images_of_two_sizes(T):
    images = PICTURE, PICTURE.resize((60, 48))
    for step in T.RandomCrop(9), T.RandomResizedCrop(9), T.RandomErasing(1):
        with pytest.raises(ValueError, match=r"\(24, 30\)|24, 30"):
            T.Compose([T.ToImage(), step])(*images)
        first, second = T.Compose([T.Resize(20), T.ToImage(), step])(*images)
        assert first.shape == second.shape


def test_an_array_beside_the_image_is_not_the_image():
    boxes = np.array([[1, 2, 3, 4], [5, 6, 7, 8]], "f4")
    sample = ours.RandomHorizontalFlip(1)({"boxes": boxes, "image": TENSOR})
    assert sample["boxes"] is boxes
    assert torch.equal(sample["image"], TENSOR.flip(-1))
    with pytest.raises(TypeError, match=r"needs ToImage\(\) first"):
        ours.RandomHorizontalFlip(1)(ARRAY)


def test_bytes_are_the_image_only_where_there_is_no_other():
    crop, file = ours.CenterCrop(4), file_of(PICTURE)
    for image in TENSOR, PICTURE:
        sample = {"id": b"7", "original": file, "image": image}
        assert_same(crop(sample), tv.CenterCrop(4)(sample))
    name, boxes, image = crop(b"7", torch.ones(9, 4), file)
    assert (name, boxes.shape, image.shape) == (b"7", (9, 4), (3, 4, 4))
    assert ours.Compose([bytes.decode, int])(b"7") == 7
    with pytest.raises(rocpycv.InputError, match="format"):
        crop(b"not found", torch.tensor(3))


@pytest.mark.parametrize("dtype", ["u1", "i4", "i8", "f4", "f8", "bool"])
@pytest.mark.parametrize("channels", [0, slice(1), slice(2), slice(3)])
def test_any_array_becomes_a_tensor(dtype, channels):
    array = ARRAY[..., channels].astype(dtype)
    for name in "ToImage", "ToTensor":
        assert_same(getattr(ours, name)()(array), getattr(tv, name)()(array))


class Instances(tv_tensors.Mask):
    pass


@pytest.mark.parametrize(
    "annotation",
    [
        TENSOR[0].as_subclass(Instances),
        tv_tensors.BoundingBoxes([[1, 2, 3, 4]], format="xyxy", canvas_size=(24, 30)),
        tv_tensors.KeyPoints([[1, 2]], canvas_size=(24, 30)),
    ],
)
def test_an_annotation_is_never_left_behind(annotation):
    class Flip(ours.RandomHorizontalFlip):
        def transform(self, inpt, params):
            return super().transform(inpt, params)

    expected = tv.RandomHorizontalFlip(1)(TENSOR, annotation)
    for transform in ours.RandomHorizontalFlip(1), Flip(1):
        assert_same(transform(TENSOR, annotation), expected)


def test_each_image_gets_its_own_noise():
    transform = ours.Compose([ours.RandomCrop(9), ours.GaussianNoise(sigma=0.01)])
    image = tv_tensors.Image(TENSOR)
    for first, second in transform(image, image), transform(torch.stack([TENSOR] * 2)):
        assert 0 < (first.int() - second.int()).abs().max() < 25


def subclasses(T):
    class Called(T.CenterCrop):
        def __call__(self, *inputs):
            return tv.RandomInvert(1)(super().__call__(*inputs))

    class Forward(T.CenterCrop):
        def forward(self, *inputs):
            return tv.RandomInvert(1)(super().forward(*inputs))

    class Inverting:
        def transform(self, inpt, params):
            return tv.functional.invert(super().transform(inpt, params))

    class Mixed(Inverting, T.CenterCrop):
        pass

    class Flip(Inverting, T.RandomHorizontalFlip):
        pass

    class Grandchild(Mixed):
        def __init__(self, side):
            super().__init__(side)
            self.side = side

    class Own(T.Transform):
        def make_params(self, flat_inputs):
            return {"pad": len(flat_inputs)}

        def transform(self, inpt, params):
            return tv.functional.pad(inpt, params["pad"])

    class Picky(T.CenterCrop):
        _transformed_types = (PIL.Image.Image,)

    class Chain(T.Compose):
        def forward(self, *inputs):
            return super().forward(super().forward(*inputs))

    class Twice(T.Lambda):
        def transform(self, inpt, params):
            return super().transform(super().transform(inpt, params), params)

    return [
        *(kind(9) for kind in (Called, Forward, Mixed, Grandchild, Picky)),
        Flip(1),
        Flip(0),
        Own(),
        Chain([T.Pad(1)]),
        Twice(tv.Pad(1)),
    ]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda T, t: t,
        lambda T, t: T.Compose([T.RandomVerticalFlip(1), T.Compose([t]), T.Pad(2)]),
        lambda T, t: T.Compose([T.RandomApply([t], 1)]),
        lambda T, t: T.RandomApply([t], 0),
    ],
)
def test_a_subclass_is_called(wrap):
    for got, expected in zip(subclasses(ours), subclasses(tv), strict=True):
        for sample in TENSOR, [PICTURE, tv_tensors.Image(OTHER_TENSOR), TENSOR]:
            assert_same(wrap(ours, got)(sample), wrap(tv, expected)(sample))
        with pytest.raises(rocpycv.UsageError, match="cannot be in a pipeline"):
            rocpycv.Loader(ours.Compose([wrap(ours, got)]), "synth:noise")


def test_a_subclass_shares_draws_and_keeps_its_probability():
    class Flip(ours.RandomHorizontalFlip):
        def transform(self, inpt, params):
            return super().transform(inpt, params)

    class Crop(ours.RandomCrop):
        def transform(self, inpt, params):
            return super().transform(inpt, params)

    torch.manual_seed(0)
    flipped = sum(not torch.equal(Flip(0.5)(TENSOR), TENSOR) for _ in range(200))
    assert 75 < flipped < 125
    assert_same(*Crop(9)(PICTURE, PICTURE))


def test_a_subclass_may_change_draws_and_arguments():
    class Level(ours.RandomRotation):
        def make_params(self, flat_inputs):
            return super().make_params(flat_inputs) | {"angle": 0}

    class Larger(ours.Resize):
        def __init__(self, size):
            super().__init__(size)
            self.size = [2 * size]

    assert_same(ours.Compose([Level(30), Larger(9)])(TENSOR), tv.Resize(18)(TENSOR))


def test_a_subclass_may_raise():
    class Checked(ours.Resize):
        def check_inputs(self, flat_inputs):
            raise LookupError

    class Outdated(ours.Transform):
        def _transform(self, inpt, params):
            return -inpt

    for call, error in [
        (lambda: Checked(9), LookupError),
        (Outdated, NotImplementedError),
    ]:
        with pytest.raises(error):
            ours.Compose([call()])(TENSOR)


def picture_in(mode):
    if mode.startswith("I") or mode == "F":
        words = PIXELS[0, ..., :2].copy().view("<u2")[..., 0] // 2 + 16000  # with room to overshoot
        stored = {"I": words.astype("i4"), "F": (words / 65535).astype("f4")}.get(mode, words)
        return PIL.Image.frombytes(mode, PICTURE.size, stored.tobytes())
    if mode in ("1", "P", "PA"):
        return PICTURE.quantize(50).convert(mode)
    data = PIXELS[0, ..., : PIL.Image.getmodebands(mode)].tobytes()
    return PIL.Image.frombytes(mode, PICTURE.size, data)


MOVES = [
    lambda T: T.RandomHorizontalFlip(1),
    lambda T: T.Compose([T.CenterCrop(20), T.RandomVerticalFlip(1), T.ToTensor()]),
    lambda T: T.CenterCrop(40),
    lambda T: T.RandomCrop((26, 32), padding=1),
    lambda T: T.Pad(2),
    lambda T: T.Identity(),
    lambda T: T.ToPILImage(),
    lambda T: T.ToImage(),
    lambda T: T.PILToTensor(),
    lambda T: T.Compose([T.RGB(), T.Resize(11)]),
]
# Each with the levels by which torchvision's code for PIL images differs from that for tensors.
CHANGES = [
    (lambda T: T.Resize(11), 0),
    (lambda T: T.Resize(50, T.InterpolationMode.BICUBIC), 0),
    (lambda T: T.Compose([T.Resize(11), T.RGB()]), 0),
    (lambda T: T.RandomResizedCrop(11, (1, 1), (1.25, 1.25)), 2),
    (lambda T: T.Pad(2, 9), 0),
    (lambda T: T.Pad(2, padding_mode="reflect"), 0),
    (lambda T: T.RandomRotation((90, 90), fill=7), 0),
    (lambda T: T.RandomRotation((90, 90)), 0),
    (lambda T: T.ColorJitter(brightness=(1.3, 1.3)), 1),
    (lambda T: T.ColorJitter(contrast=(0.5, 0.5)), 1),
    (lambda T: T.ColorJitter(saturation=(0.5, 0.5)), 1),
    (lambda T: T.GaussianBlur(3, 1.0), 1),
    (lambda T: T.Grayscale(), 1),
    (lambda T: T.Grayscale(3), 1),
    (lambda T: T.RandomGrayscale(1), 1),
    (lambda T: T.RandomInvert(1), 0),
    (lambda T: T.RandomPosterize(3, 1), 0),
    (lambda T: T.RandomSolarize(100, 1), 0),
    (lambda T: T.RandomAutocontrast(1), 1),
    (lambda T: T.RandomAdjustSharpness(2, 1), 2),
    (lambda T: T.JPEG(50), 0),
    (lambda T: T.Compose([T.ToImage(), T.ToDtype(torch.float32, True)]), 0),
    (lambda T: T.Compose([T.ToImage(), T.RandomInvert(1), T.ToPILImage()]), 1),
]


@pytest.mark.parametrize("mode", PIL.Image.MODES)
def test_every_pil_mode(mode):
    picture, faults = picture_in(mode), []
    for place, (make, levels) in enumerate([*zip(MOVES, itertools.repeat(0)), *CHANGES]):
        try:
            expected = make(tv)(picture)
        except (ValueError, TypeError, OSError, RuntimeError):
            continue
        rounding = {"F": 1e-5, "I;16": 1}.get(mode, 0) * (place >= len(MOVES))
        try:
            assert_same(make(ours)(picture), expected, levels or rounding)
        except AssertionError as error:
            faults.append(f"{make(ours)}: {error}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("T", [ours, tv])
@pytest.mark.parametrize(
    "make", [lambda T: T.RandomErasing(1), lambda T: T.RandomCrop(40, pad_if_needed=True)]
)
def test_a_fill_of_zero_is_transparent(T, make):
    torch.manual_seed(0)
    result = make(T)(PIL.Image.new("RGBA", (20, 20), "white"))
    assert {color for _, color in result.getcolors()} == {(0,) * 4, (255,) * 4}


def sideways():
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    return file_of(PICTURE, "JPEG", exif=exif)


FILES = {
    "plain.jpg": file_of(PICTURE, "JPEG"),
    "grey.jpg": file_of(PICTURE.convert("L"), "JPEG"),
    "cmyk.jpg": file_of(picture_in("CMYK"), "JPEG"),
    "sideways.jpg": sideways(),
    "alpha.png": file_of(picture_in("RGBA")),
    "palette.png": file_of(picture_in("P"), transparency=3),
}


def evaluation(T, *extra):
    steps = [T.Resize(17), *extra, T.CenterCrop(16), T.ToTensor(), T.Normalize([0.5], [0.2])]
    return T.Compose(steps)


@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize("name", FILES)
def test_a_file_stands_for_the_picture_that_image_folder_gives(name, tmp_path):
    (tmp_path / "class").mkdir()
    (tmp_path / "class" / name).write_bytes(FILES[name])
    (picture, _) = ImageFolder(tmp_path)[0]
    expected = evaluation(tv)(picture)
    assert_same(evaluation(ours)(FILES[name]), expected)
    assert_same(torch.from_dlpack(rocpycv.Pipeline(evaluation(ours))(FILES[name])), expected)
    (batch,) = rocpycv.Loader(evaluation(ours), tmp_path)
    assert_same(torch.from_dlpack(batch.images[0]), expected)

    foreign = tv.RandomInvert(1)
    assert_same(evaluation(ours, foreign)(FILES[name]), evaluation(tv, foreign)(picture))
    assert_same(ours.Compose([foreign])(FILES[name]), foreign(picture))


def test_a_file_gets_its_pictures_draws():
    steps = [ours.Resize(20), ours.RandomCrop(9), ours.ColorJitter(0.4, 0.4), ours.ToTensor()]
    results = []
    for image in PICTURE, file_of(PICTURE):
        torch.manual_seed(0)
        results.append(ours.Compose(steps)(image))
    assert torch.equal(*results)


def test_a_pipeline_takes_an_array_as_a_tensor():
    got = rocpycv.Pipeline(ours.Resize(11), input_layout="chw")(TENSOR)
    assert torch.equal(torch.from_dlpack(got), tv.Resize(11)(TENSOR))
