"""rocpycv.transforms, against the torchvision classes of the same names."""

import hashlib
import inspect
import pickle

import numpy as np
import PIL.Image
import pytest
import torch
import torchvision.transforms.v2 as tv
from torchvision import tv_tensors
from torchvision_cases import MEAN, STD, levels_apart, on_each_device, smooth

import rocpycv
import rocpycv.transforms as ours

PIXELS = np.random.default_rng(0).integers(20, 230, (45, 60, 3), dtype="u1")
IMAGE = torch.from_numpy(PIXELS).permute(2, 0, 1).contiguous()
PICTURE = PIL.Image.fromarray(PIXELS)


def assert_close(got, expected, levels=0):
    assert isinstance(got, type(expected)) or isinstance(expected, type(got))
    if isinstance(got, PIL.Image.Image):
        got, expected = (tv.functional.pil_to_tensor(image) for image in (got, expected))
    tolerance = levels / 255 + 1e-5 if expected.is_floating_point() else levels
    torch.testing.assert_close(got, expected.as_subclass(torch.Tensor), atol=tolerance, rtol=0)


def test_signatures_are_torchvisions():
    def signature(transform):
        parameters = inspect.signature(transform).parameters.values()
        return [(p.name, str(p.default).removeprefix("torch.")) for p in parameters]

    classes = {name: kind for name, kind in vars(tv).items() if isinstance(kind, type)}
    assert len(classes) > 55
    for name, theirs in classes.items():
        assert signature(getattr(ours, name)) == signature(theirs), name
        assert issubclass(getattr(ours, name), ours.Transform) == issubclass(theirs, tv.Transform)
    for name, theirs in inspect.getmembers(tv.functional, inspect.isfunction):
        assert name[0] == "_" or signature(getattr(ours.functional, name)) == signature(theirs)


# Each with arguments that leave nothing to chance, and the levels by which it may differ.
CASES = [
    (lambda T: T.Resize(20), 0),
    (lambda T: T.Resize([30]), 0),
    (lambda T: T.Resize((20, 90), tv.InterpolationMode.BICUBIC), 0),
    (lambda T: T.Resize((20, 31), T.InterpolationMode.NEAREST_EXACT), 0),
    (lambda T: T.Resize(20, PIL.Image.BILINEAR, antialias=False), 1),
    (lambda T: T.RandomResizedCrop((20, 30), (1, 1), (4 / 3, 4 / 3)), 0),
    (lambda T: T.CenterCrop((21, 70)), 0),
    (lambda T: T.RandomCrop((49, 62), padding=(1, 2), padding_mode="reflect"), 0),
    (lambda T: T.Pad((1, 2, 3, 4), (9, 8, 7)), 0),
    (lambda T: T.Pad(3, padding_mode="edge"), 0),
    (lambda T: T.Pad([3, 5], padding_mode="symmetric"), 0),
    (lambda T: T.RandomHorizontalFlip(1), 0),
    (lambda T: T.RandomVerticalFlip(1), 0),
    (lambda T: T.RandomVerticalFlip(0), 0),
    (lambda T: T.RandomRotation((90, 90), center=(20, 22), fill=7), 0),
    (lambda T: T.ColorJitter(), 0),
    (lambda T: T.ColorJitter(brightness=(1.3, 1.3)), 0),
    (lambda T: T.ColorJitter(hue=(-0.2, -0.2)), 1),
    (lambda T: T.GaussianBlur((3, 7), 1.5), 1),
    (lambda T: T.Grayscale(), 1),
    (lambda T: T.Grayscale(3), 1),
    (lambda T: T.Compose([T.Grayscale(), T.RGB()]), 1),
    (lambda T: T.RGB(), 0),
    (lambda T: T.RandomGrayscale(1), 1),
    (lambda T: T.RandomInvert(1), 0),
    (lambda T: T.RandomPosterize(3, 1), 0),
    (lambda T: T.RandomSolarize(100, 1), 0),
    (lambda T: T.RandomAutocontrast(1), 1),
    (lambda T: T.RandomAdjustSharpness(2, 1), 1),
    (lambda T: T.JPEG(50), 0),
    (lambda T: T.RandomApply([T.RandomInvert(1)], 1), 0),
    (lambda T: T.RandomApply([T.RandomInvert(0)], 1), 0),
    (lambda T: T.RandomApply([T.CenterCrop(5)], 0), 0),
    (lambda T: T.RandomApply([T.RandomInvert(1), T.JPEG(50)], 1), 0),
    (lambda T: T.RandomApply([T.Grayscale()], 1), 1),
    (lambda T: T.RandomChoice([T.Pad(1), T.RandomEqualize(1)], [0, 1]), 0),
    (lambda T: T.Resize(30, max_size=35), 0),
    (lambda T: T.Resize(None, max_size=35), 0),
    (lambda T: T.Resize(20, T.InterpolationMode.NEAREST), 0),
    (lambda T: T.Compose([T.Resize(20), T.Pad(-2), T.RandomInvert(1)]), 0),
    (lambda T: T.Pad(1, {torch.Tensor: 9, "others": 1}), 0),
    (lambda T: T.RandomRotation((-90, -90), expand=True), 0),
    (lambda T: T.Compose([T.TenCrop(9), torch.stack, T.RandomInvert(1)]), 0),
    (lambda T: T.Compose([T.CenterCrop(2), T.ToDtype(torch.float64, True)]), 0),
    (lambda T: T.Compose([T.ConvertImageDtype(), T.RandomEqualize(1)]), 0),
    (lambda T: T.ToDtype(torch.float32), 0),
    (lambda T: T.ToDtype(torch.float16, scale=True), 0.2),
    (lambda T: T.Compose([T.ConvertImageDtype(), T.ToDtype(torch.uint8, True)]), 0),
    (lambda T: T.Compose([T.ToDtype(torch.float32, True), T.Normalize(MEAN, STD)]), 0),
    (lambda T: T.Compose([T.ToDtype(torch.bfloat16, True), T.Normalize([0.5], [1])]), 1),
    (lambda T: T.Compose([T.ConvertImageDtype(), T.ToPILImage()]), 0),
    (lambda T: T.Compose([T.Resize(20), lambda x: x // 2, T.Compose([T.Identity(), abs])]), 0),
    (lambda T: T.Compose([T.Lambda(lambda x: x // 2), T.Lambda(lambda x: 0, str)]), 0),
]


@pytest.mark.parametrize(("make", "levels"), CASES)
def test_a_tensor_becomes_what_torchvision_makes_of_it(make, levels):
    assert_close(make(ours)(IMAGE), make(tv)(IMAGE), levels)


@pytest.mark.filterwarnings("ignore:The transform `ToTensor")
@pytest.mark.parametrize("picture", [PICTURE, PICTURE.convert("L")], ids=["RGB", "L"])
@pytest.mark.parametrize(
    "make",
    [
        lambda T: T.Compose([T.Resize(21), T.RandomHorizontalFlip(1)]),
        lambda T: T.Compose(
            [T.Resize(21), T.CenterCrop(16), T.ToTensor(), T.Normalize([0.5], [2])]
        ),
        lambda T: T.Compose([T.ToImage(), T.Resize(21), T.ToPureTensor()]),
        lambda T: T.PILToTensor(),
    ],
)
def test_a_pil_image_becomes_what_torchvision_makes_of_it(make, picture):
    assert_close(make(ours)(picture), make(tv)(picture))


@pytest.mark.filterwarnings("ignore:The transform `ToTensor")
@pytest.mark.parametrize(
    ("modes", "make", "levels"),
    [
        ("1 L LA P RGBA CMYK", lambda T: T.Compose([T.RGB(), T.Resize(21), T.PILToTensor()]), 0),
        ("L LA P RGBA CMYK", lambda T: T.Grayscale(3), 1),
        ("P RGBA CMYK", lambda T: T.Compose([T.PILToTensor(), T.Resize(21)]), 0),
        ("RGBA", lambda T: T.Resize(21), 0),
        ("1 L", lambda T: T.Compose([T.ToTensor(), T.Normalize(MEAN, STD)]), 0),
    ],
)
def test_pil_modes_are_treated_as_torchvision_treats_them(modes, make, levels):
    for mode in modes.split():
        picture = PICTURE.convert(mode)
        if mode.endswith("A"):
            picture.putalpha(PICTURE.getchannel("G").rotate(180))
        assert_close(make(ours)(picture), make(tv)(picture), levels)


def test_a_palette_is_left_to_pillow():
    def result(T):
        return T.Compose([T.Resize(9), T.PILToTensor()])(PICTURE.convert("P"))

    assert_close(result(ours), result(tv))


@pytest.mark.filterwarnings("ignore:The transform `ToTensor")
@pytest.mark.parametrize("tensor", [IMAGE, IMAGE[0]], ids=["CHW", "HW"])
def test_a_tensor_keeps_its_type_and_axes_as_in_torchvision(tensor):
    for make in lambda T: T.ToTensor(), lambda T: T.ToImage(), lambda T: T.RandomVerticalFlip(1):
        assert_close(make(ours)(tensor), make(tv)(tensor))


def test_a_compose_follows_changes_to_its_list():
    def changed(T):
        inner = T.Compose([T.Resize(30)])
        outer = T.Compose([inner])
        outer(IMAGE)
        inner.transforms.insert(0, tv.CenterCrop(20))
        outer.transforms += [T.RandomInvert(1)]
        return outer(IMAGE)

    assert_close(changed(ours), changed(tv))


def test_a_module_follows_changes_to_its_attributes_and_hooks():
    def results(T):
        resize, invert = T.Resize((30, 20)), T.RandomInvert(1)
        inner = T.RandomApply(torch.nn.ModuleList([invert]), 1)
        transform = T.Compose([resize, inner])
        for change in [
            lambda: None,
            lambda: setattr(resize, "interpolation", T.InterpolationMode.BICUBIC),
            resize.size.reverse,
            lambda: setattr(invert, "p", 0),
            lambda: inner.transforms.append(T.Pad(1)),
            lambda: resize.register_forward_hook(lambda module, inputs, result: result // 2),
        ]:
            change()
            yield transform(IMAGE)

    for got, expected in zip(results(ours), results(tv), strict=True):
        assert_close(got, expected)
    assert repr(ours.Compose([ours.Resize(9)])) == repr(tv.Compose([tv.Resize(9)]))


def test_a_numpy_array_is_hwc():
    assert_close(ours.ToImage()(PIXELS), IMAGE)


def training(T):
    return T.Compose(
        [
            T.Resize(256),
            T.RandomResizedCrop(224),
            T.RandomHorizontalFlip(),
            T.ColorJitter(brightness=0.2, contrast=0.2),
            T.GaussianBlur(kernel_size=3),
            T.ToDtype(torch.float32, scale=True),
            T.Normalize(mean=MEAN, std=STD),
        ]
    )


def test_the_usual_recipe_is_the_preset():
    source = "synth:photo,size=300x280,count=4"
    got, expected = (
        torch.from_dlpack(next(iter(rocpycv.Loader(pipeline, source))).images)
        for pipeline in (training(ours), "@imagenet-train")
    )
    assert torch.equal(got, expected)


def assorted(T):
    steps = [T.Resize(40), T.RandomCrop(32, 4), T.RandomRotation(20), T.ColorJitter((0.9, 2))]
    steps += [T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8), T.RandomGrayscale(0.3)]
    steps += [T.RandomSolarize(128), T.JPEG((20, 90)), tv.RandomInvert(), T.ToTensor()]
    return T.Compose([*steps, T.GaussianNoise(), T.RandomErasing()])


@pytest.mark.parametrize(
    ("make", "image", "digest"),
    [
        (training, IMAGE, "e6d19a9cb17dfeed"),
        (assorted, IMAGE, "b10d4a188abd23f5"),
        (assorted, PICTURE, "da4c2a5742cef7b6"),
    ],
)
def test_a_seed_gives_the_pixels_that_it_always_has(make, image, digest):
    torch.manual_seed(5)
    transform = make(ours)
    pixels = b"".join(transform(image).numpy().tobytes() for _ in range(8))
    assert hashlib.sha256(pixels).hexdigest()[:16] == digest


def test_draws_follow_torchs_seed_whatever_holds_the_pixels():
    transform = pickle.loads(pickle.dumps(training(ours)))
    torch.manual_seed(1)
    first, second = transform(IMAGE), transform(IMAGE)
    assert (first.shape, first.is_contiguous()) == ((3, 224, 224), True)
    assert not torch.equal(first, second)
    torch.manual_seed(1)
    assert (transform(IMAGE.expand(2, 2, -1, -1, -1)) == first).all()


@pytest.mark.parametrize(
    "make",
    [
        lambda T: T.RandomErasing(0.7, (0.1, 0.4), (2, 3), 255),
        lambda T: T.ColorJitter((0.5, 1.5), 0.3, hue=(-0.1, 0.1)),
        lambda T: T.RandomRotation(30),
        lambda T: T.RandomApply([T.RandomInvert(0.5)], 0.5),
        lambda T: T.GaussianNoise(sigma=0.2),
        lambda T: T.Compose([T.ConvertImageDtype(), T.GaussianNoise(sigma=0.5)]),
        lambda T: T.Compose([T.ConvertImageDtype(), T.GaussianNoise(sigma=0.5, clip=False)]),
    ],
)
def test_random_changes_are_as_large_as_torchvisions(make):
    def changes(transform):
        results = torch.stack([transform(IMAGE) for _ in range(300)])
        return (
            (results * (255.0 if results.is_floating_point() else 1.0) - IMAGE)
            .abs()
            .mean((1, 2, 3))
        )

    torch.manual_seed(0)
    got, expected = changes(make(ours)), changes(make(tv))
    assert abs(got.mean() - expected.mean()) <= 0.3 * expected.std() + 0.5


def test_a_sample_keeps_its_structure():
    label = torch.tensor([1, 2])
    image, same = ours.RandomInvert(1)(IMAGE, label)
    assert torch.equal(image, 255 - IMAGE)
    assert same is label
    assert ours.RandomInvert(1)(IMAGE, IMAGE)[1] is IMAGE
    views = [tv_tensors.Image(IMAGE), tv_tensors.Image(IMAGE.clone())]
    sample = ours.RandomCrop(9)({"label": label, "views": views, "id": "a"})
    assert sample["label"] is label
    assert sample["views"][0].shape == (3, 9, 9)
    assert torch.equal(*sample["views"])


def annotated(image, place):
    canvas = {"canvas_size": (45, 60), "device": place}
    boxes = [[5.0, 5, 30, 25], [20, 10, 58, 44], [1, 1, 4, 3]]
    return image, {
        "boxes": tv_tensors.BoundingBoxes(boxes, format="xyxy", **canvas),
        "masks": tv_tensors.Mask(IMAGE // 100, device=place),
        "labels": torch.arange(3, device=place),
        "points": tv_tensors.KeyPoints([[9.0, 9], [40, 30], [2, 2]], **canvas),
    }


@on_each_device
@pytest.mark.parametrize(
    "make",
    [
        lambda T: [
            T.RandomPhotometricDistort(),
            T.RandomZoomOut({tv_tensors.Image: 9, "others": 0}),
        ],
        lambda T: [T.RandomIoUCrop(), T.RandomHorizontalFlip(), T.SanitizeBoundingBoxes()],
        lambda T: [T.ScaleJitter((64, 64), (0.5, 2)), T.RandomCrop(40, pad_if_needed=True)],
        lambda T: [T.RandomShortestSize([30, 50], 60), T.ConvertBoundingBoxFormat("cxcywh")],
        lambda T: [T.RandomResizedCrop(20), T.ClampBoundingBoxes(), T.ClampKeyPoints()],
        lambda T: [T.RandomAffine(30, (0.1, 0.1), shear=9), T.RandomRotation(40, expand=True)],
        lambda T: [T.RandomPerspective(interpolation=T.InterpolationMode.NEAREST)],
        lambda T: [T.ElasticTransform(sigma=2.0), T.RandomResize(20, 30)],
        lambda T: [T.ToDtype({tv_tensors.Image: torch.float32, "others": None}, True)],
    ],
)
def test_a_sample_with_annotations_gets_torchvisions_own_draws(place, make):
    def result(T, seed):
        torch.manual_seed(seed)
        steps = [T.ToImage(), *make(T), T.ToPureTensor()]
        return T.Compose(steps)(*annotated(smooth(3, 45, 60).to(place), place))

    for seed in range(4):
        (got, got_target), (expected, target) = result(ours, seed), result(tv, seed)
        torch.testing.assert_close(got_target, target, atol=1e-3, rtol=0)
        assert (levels_apart(got, expected.cpu()) > 2).double().mean() < 0.01


@on_each_device
@pytest.mark.parametrize("name", ["MixUp", "CutMix"])
def test_mixed_labels_are_the_shares_of_their_images(place, name):
    labels = torch.tensor([0, 3, 1], device=place)
    images = tv_tensors.Image(labels.view(3, 1, 1, 1).expand(3, 3, 16, 20).float())
    mix, results = getattr(ours, name)(alpha=2, num_classes=4), []
    for seed in 1, 1, 2:
        torch.manual_seed(seed)
        sample = mix({"labels": labels, "images": images, "again": images.clone(), "id": "a"})
        assert type(sample["images"]) is tv_tensors.Image
        assert torch.equal(sample["images"], sample["again"])
        expected = sample["labels"] @ torch.arange(4.0, device=place)
        torch.testing.assert_close(sample["images"].mean((1, 2, 3)), expected)
        results.append(sample["labels"].tolist())
    assert results[0] == results[1] != results[2]


def test_a_video_is_thinned_and_each_frame_gets_one_policy():
    video = tv_tensors.Video(IMAGE.expand(5, -1, -1, -1))
    torch.manual_seed(0)
    result = ours.Compose([ours.UniformTemporalSubsample(3), ours.RandAugment(4)])(video)
    assert (type(result), len(result)) == (tv_tensors.Video, 3)
    assert torch.equal(result[0], result[2])
    assert not torch.equal(result[0], IMAGE)
