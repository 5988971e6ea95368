"""The user's own transform, of torchvision or timm, as one pipeline."""

import pickle
import random

import numpy as np
import PIL.Image
import pytest
import torch
import torchvision.transforms as v1
import torchvision.transforms.v2 as v2
from conftest import need_gpu
from torchvision import models, tv_tensors
from torchvision_cases import MEAN, STD, levels_apart, noise, on_each_device, picture_of, smooth

import rocpycv

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToTensor")

MODE = v1.InterpolationMode
IMAGE = noise(3, 45, 60)
PICTURE = picture_of(IMAGE)
in_each_version = pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])


@pytest.fixture(scope="module")
def timm():
    return pytest.importorskip("timm")


def through_pipeline(transform, images, **options):
    return torch.from_dlpack(rocpycv.Pipeline(transform, **options)(images))


def as_tensor(result):
    return result if torch.is_tensor(result) else v2.functional.pil_to_tensor(result)


# Each leaves nothing to chance. With the levels by which it may differ on a PIL image.
CERTAIN = [
    (lambda T: T.Resize(20), 0),
    (lambda T: T.Resize((70, 31), MODE.BICUBIC), 0),
    (lambda T: T.Resize(30, max_size=35), 0),
    (lambda T: T.Resize(20, MODE.LANCZOS), 0),
    (lambda T: T.RandomResizedCrop((20, 30), (1, 1), (4 / 3, 4 / 3), MODE.BICUBIC), 0),
    (lambda T: T.CenterCrop((22, 71)), 0),
    (lambda T: T.RandomCrop((51, 64), (1, 2, 3, 4), fill=9), 0),
    (lambda T: T.RandomCrop((47, 62), 1, padding_mode="reflect"), 0),
    (lambda T: T.Pad((1, 2), (9, 8, 7)), 0),
    (lambda T: T.RandomRotation((90, 90), expand=True), 0),
    (lambda T: T.RandomAffine((180, 180)), 0),
    (lambda T: T.RandomHorizontalFlip(1), 0),
    (lambda T: T.RandomVerticalFlip(1), 0),
    (lambda T: T.ColorJitter((1.3, 1.3)), 1),
    (lambda T: T.Grayscale(3), 1),
    (lambda T: T.RandomGrayscale(1), 1),
    (lambda T: T.GaussianBlur((3, 7), 1.5), 1),
    (lambda T: T.RandomInvert(1), 0),
    (lambda T: T.RandomPosterize(3, 1), 0),
    (lambda T: T.RandomSolarize(100, 1), 0),
    (lambda T: T.RandomEqualize(1), 0),
    (lambda T: T.RandomAutocontrast(1), 1),
    (lambda T: T.RandomAdjustSharpness(2, 1), 2),
    (lambda T: T.RandomApply([T.Pad(1), T.Compose([T.RandomInvert(1)])], 1), 0),
    (lambda T: T.RandomApply([T.Pad(1), T.RandomInvert(1)], 0), 0),
    (lambda T: T.RandomChoice([T.Pad(1), T.CenterCrop(5)], [0, 3]), 0),
    (lambda T: T.RandomOrder([T.RandomVerticalFlip(1), T.RandomInvert(1)]), 0),
    (lambda T: torch.nn.Sequential(T.CenterCrop(9), torch.nn.Identity()), 0),
    (lambda T: T.Compose([T.ToTensor(), T.Normalize(MEAN, STD, inplace=True)]), 0),
    (lambda T: T.Compose([T.PILToTensor(), T.Resize(20), T.ConvertImageDtype(torch.float)]), 1),
    (lambda T: T.Compose([T.PILToTensor(), T.Resize(80, MODE.BICUBIC)]), 1),
    (lambda T: T.Compose([T.ToTensor(), T.ToPILImage(), T.Resize(9), T.ToTensor()]), 0),
]


@in_each_version
@pytest.mark.parametrize(("make", "levels"), CERTAIN)
def test_a_picture_becomes_what_torchvision_makes_of_it(T, make, levels):
    transform = make(T)
    expected = as_tensor(transform(PICTURE))
    assert levels_apart(through_pipeline(transform, PICTURE), expected).max() <= levels + 1e-3


@in_each_version
@pytest.mark.parametrize("mode", [MODE.NEAREST, MODE.BILINEAR, MODE.BICUBIC])
def test_a_picture_is_warped_as_pillow_warps_it(T, mode):
    picture = picture_of(smooth(3, 45, 60))
    for transform in [
        *(T.RandomRotation((a, a), mode, True, fill=(9, 200, 30)) for a in (7, 33, -100)),
        T.RandomRotation((20, 20), mode, center=(10, 30)),
        T.RandomAffine((20, 20), None, (0.8, 0.8), (10, 10, -5, -5), mode, 77, (25, 12)),
    ]:
        apart = levels_apart(through_pipeline(transform, picture), as_tensor(transform(picture)))
        assert (apart > 1).double().mean() < 0.01, transform


@on_each_device
def test_a_loader_takes_the_usual_evaluation(place, tmp_path):
    if place == "cuda":
        need_gpu()
    PICTURE.save(tmp_path / "a.jpg")
    for transform in [
        v1.Compose([v1.Resize(32), v1.CenterCrop(28), v1.ToTensor(), v1.Normalize(MEAN, STD)]),
        models.ResNet50_Weights.IMAGENET1K_V2.transforms(),
        models.Swin_T_Weights.IMAGENET1K_V1.transforms(),
    ]:
        (batch,) = rocpycv.Loader(transform, tmp_path, device=place)
        expected = transform(PIL.Image.open(tmp_path / "a.jpg"))
        got = torch.from_dlpack(batch.images)[0].cpu()
        torch.testing.assert_close(got, expected, atol=1e-5, rtol=0)


def test_an_array_is_a_picture_where_the_transform_takes_nothing_else():
    transform = v1.Compose([v1.Resize(20, MODE.BICUBIC), v1.ToTensor()])
    torch.testing.assert_close(through_pipeline(transform, np.array(PICTURE)), transform(PICTURE))


def test_an_arrays_own_type_and_channels_decide_its_stages():
    transform = v2.Compose([v2.ToDtype(torch.uint8, True), v2.RGB()])
    pipeline = pickle.loads(pickle.dumps(rocpycv.Pipeline(transform, input_layout="chw")))
    for image in IMAGE, IMAGE / 255, IMAGE[:1]:
        assert torch.equal(torch.from_dlpack(pipeline(image)), transform(image))
    with pytest.raises(rocpycv.UsageError, match="one type"):
        pipeline([IMAGE, IMAGE / 255])


def test_a_dict_by_type_gives_the_images_entry():
    fill = {tv_tensors.Image: 9, PIL.Image.Image: 7, "others": 0}
    types = {tv_tensors.Image: torch.float32, "others": None}
    transform = v2.Compose([v2.ToImage(), v2.Pad(1, fill), v2.ToDtype(types, True)])
    torch.testing.assert_close(through_pipeline(transform, PICTURE), transform(PICTURE).data)


def features(image):
    """Its size, and its mean and detail in each of nine parts."""
    levels = as_tensor(image).float() * (255 if as_tensor(image).is_floating_point() else 1)
    parts = torch.cat([levels, (levels - levels.roll(1, -1)).abs()])
    pooled = torch.nn.functional.adaptive_avg_pool2d(parts, 3).flatten()
    return torch.cat([pooled, torch.tensor(levels.shape[1:]) * 10.0])


def assert_drawn_alike(transform, image, count=300):
    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    expected = torch.stack([features(transform(image)) for _ in range(count)])
    results = rocpycv.Pipeline(transform, seed=0, input_layout="chw")([image] * count)
    got = torch.stack([features(torch.from_dlpack(result)) for result in results])
    centre = expected.mean(0)
    # The mean and the spread of each feature, within what chance and a level's rounding allow.
    for ours, theirs in (got, expected), ((got - centre).abs(), (expected - centre).abs()):
        error = ((ours.var(0) + theirs.var(0)) / count).sqrt()
        assert ((ours.mean(0) - theirs.mean(0)).abs() <= 4 * error + 1).all()


SMALL = smooth(3, 24, 32) // 2 + noise(3, 24, 32) // 4
RANDOM = [
    v1.RandomResizedCrop(12, (0.2, 0.6), (1, 3)),
    v2.RandomCrop((30, 20), pad_if_needed=True, fill=255),
    v1.RandomCrop(30, 2, True, padding_mode="edge"),
    v2.RandomResize(10, 13),
    v2.RandomShortestSize([9, 20, 30], 32),
    v2.ScaleJitter((40, 20), (0.5, 1.5)),
    v2.RandomZoomOut(200, (1, 2), 0.8),
    v2.RandomRotation((0, 60), expand=True),
    v2.RandomAffine((0, 20), (0.3, 0.1), (0.6, 1.1), (0, 30), fill=255),
    v1.RandomAffine(0, shear=(0, 0, -40, 10), center=(0, 0)),
    v2.RandomPerspective(0.8, 0.7, MODE.NEAREST, 255),
    v2.ElasticTransform(60.0, 2.0, MODE.NEAREST),
    v2.ColorJitter((0.9, 2), (0.2, 1), hue=(0, 0.3)),
    v1.ColorJitter(0.5, 0.3, 0.8, 0.1),
    v2.RandomPhotometricDistort(p=0.7),
    v2.RandomChannelPermutation(),
    v2.JPEG((5, 40)),
    v1.Compose([v1.ConvertImageDtype(torch.float), v1.RandomErasing(0.8, value="random")]),
    v2.Compose([v2.ToDtype(torch.float, True), v2.GaussianNoise(0.2, 0.3)]),
    v1.RandomChoice([v1.RandomInvert(1), v1.Pad(3), v1.RandomEqualize(1)], [3, 1, 1]),
    v2.RandomOrder([v2.Pad(4), v2.RandomInvert(1)]),
    v2.RandomApply([v2.RandomInvert(1), v2.RandomChannelPermutation()], 0.3),
    v2.AutoAugment(v2.AutoAugmentPolicy.SVHN, fill=128),
    v1.RandAugment(3, 10, 12),
    v2.TrivialAugmentWide(),
    v2.AugMix(8, 2, 1, 0.5, False, MODE.NEAREST),
]


@pytest.mark.parametrize("transform", RANDOM, ids=lambda t: type(t).__name__)
def test_draws_are_distributed_as_torchvisions(transform):
    # Before 0.26, ElasticTransform mistook the height for the width.
    is_square = isinstance(transform, v2.ElasticTransform)
    assert_drawn_alike(transform, SMALL[..., :24] if is_square else SMALL)


def test_corners_that_fall_in_a_line_fail_no_image():
    for size in (1, 9), (2, 2), (4, 6):
        images = [noise(*size, 1)] * 500
        assert len(through_pipeline(v2.RandomPerspective(1, 1), images, seed=0)) == 500


class Larger(v1.Resize):
    def __init__(self, side):
        super().__init__(2 * side)
        self.side = side


class Level(v1.RandomRotation):
    @staticmethod
    def get_params(degrees):
        return 0


def hooked(transform):
    transform.register_forward_hook(lambda module, inputs, result: -result)
    return transform


def test_a_subclass_that_only_chooses_arguments_is_its_base():
    assert torch.equal(through_pipeline(Larger(9), PICTURE), as_tensor(Larger(9)(PICTURE)))


@pytest.mark.parametrize(
    ("transform", "words"),
    [
        (v1.Lambda(abs), "Lambda runs Python code"),
        (abs, "abs runs Python code"),
        (Level(30), "Level runs Python code"),
        (hooked(v2.RandomInvert()), "RandomInvert runs Python code"),
        (v2.MixUp(num_classes=3), "MixUp .* each batch"),
        (v1.TenCrop(9), "TenCrop .* views"),
        (v2.SanitizeBoundingBoxes(), "SanitizeBoundingBoxes does not support images without"),
        (v1.Resize(9, MODE.NEAREST), "Resize .* NEAREST_EXACT"),
        (v2.Resize(None, max_size=9), "Resize .* size=None"),
        (v2.Resize(70000), "(?s)Resize .* size must be"),
        (v2.Pad(-1), "Pad .* negative"),
        (v2.Pad(1, 300), "Pad .* fill of 300"),
        (v2.Pad(1, {tv_tensors.Image: 9, "others": 0}), "Pad .* ToImage"),
        (v2.RandomRotation(9, expand=True, center=(0, 0)), "RandomRotation .* center"),
        (v2.ElasticTransform((1, 2)), "ElasticTransform .* each axis"),
        (v2.RandomErasing(value="random"), "RandomErasing .* noise on integers"),
        (v2.GaussianNoise(mean=1), "GaussianNoise .* mean=1"),
        (v2.ToDtype(torch.float64), "ToDtype .*float64"),
        (v1.Normalize(MEAN, STD), "Normalize .* ToDtype"),
        (v2.RandomApply([v2.Grayscale()]), "RandomApply .* channels"),
        (v1.RandomChoice([v1.ToTensor()]), "RandomChoice .* ToTensor"),
    ],
)
def test_what_has_no_stage_is_refused_by_name(transform, words):
    with pytest.raises(rocpycv.UsageError, match=words):
        rocpycv.Loader(v1.Compose([v1.CenterCrop(9), transform]), "synth:noise")


def test_the_evaluation_of_every_timm_model(timm):
    """Models differ in few settings, so each combination is tried once."""
    keys = "input_size", "interpolation", "crop_mode", "crop_pct", "mean", "std"
    configurations = map(timm.get_pretrained_cfg, timm.list_pretrained())
    settings = {tuple(getattr(each, key) for key in keys) for each in configurations}
    assert len(settings) > 100
    pictures = [picture_of(noise(3, *size)) for size in [(75, 100), (101, 67), (64, 64)]]
    for place, values in enumerate(sorted(settings, key=str)):
        transform = timm.data.create_transform(**dict(zip(keys, values, strict=True)))
        color = "gray" if values[0][0] == 1 else "rgb"
        picture = pictures[place % 3].convert("L" if color == "gray" else "RGB")
        got = through_pipeline(transform, picture, color=color)
        assert (got - transform(picture)).abs().max() <= 1e-5, values


@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
@pytest.mark.parametrize("size", [16, (3, 16, 24)])
def test_timms_crop_modes_round_as_it_does(timm, crop_mode, size):
    transform = timm.data.create_transform(size, crop_mode=crop_mode, crop_pct=1)
    pipeline = rocpycv.Pipeline(transform)
    for side in range(9, 70):
        for picture in picture_of(noise(3, 32, side)), picture_of(noise(3, side, 48)):
            got = torch.from_dlpack(pipeline(picture))
            assert (got - transform(picture)).abs().max() <= 1e-5, picture.size


@pytest.mark.parametrize(
    "options",
    [
        {"color_jitter_prob": 0.5, "grayscale_prob": 0.3, "vflip": 0.2, "interpolation": "random"},
        {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"},
        {"auto_augment": "rand-m14-n3-mmax15-mstd101-p0.8", "interpolation": "random"},
        {"re_prob": 0.9, "re_count": 3, "color_jitter": None, "scale": (1, 1)},
        {"no_aug": True, "normalize": False},
    ],
)
def test_timms_training_is_distributed_as_its_own(timm, options):
    transform = timm.data.create_transform(16, True, mean=(0.3,) * 3, std=(1,) * 3, **options)
    assert_drawn_alike(transform, picture_of(SMALL))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"auto_augment": "original"}, "timm.AutoAugment"),
        ({"auto_augment": "augmix-m5"}, "timm.AugMixAugment"),
        ({"auto_augment": "rand-m9-tweights"}, "timm.RandAugment .* weights"),
        ({"train_crop_mode": "rkrc"}, "timm.ResizeKeepRatio"),
        ({"re_prob": 1, "re_mode": "rand"}, "timm.RandomErasing .* mode"),
    ],
)
def test_the_rest_of_timm_is_refused_by_name(timm, options, words):
    with pytest.raises(rocpycv.UsageError, match=words):
        rocpycv.Pipeline(timm.data.create_transform(16, True, **options))
