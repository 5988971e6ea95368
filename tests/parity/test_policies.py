"""The policies: their draws against the libraries' own, and their pixels given the draws."""

import random
import re

import numpy as np
import pytest
import torch
from drawing import (
    DRAWS,
    assert_same_columns,
    assert_same_operations,
    assert_same_shares,
    numbers,
    stages_of,
)
from pictures import picture
from PIL import Image
from torchvision.transforms import AutoAugmentPolicy, InterpolationMode, v2

WIDTH, HEIGHT = 67, 45
NAMES = {"saturation": "Color", "autocontrast": "AutoContrast"}
ENHANCEMENTS = "Brightness", "Color", "Contrast", "Sharpness"


def operations(replay):
    """By torchvision's names, with the amounts that the stages have."""
    found = []
    for name, arguments in stages_of(replay):
        if name == "convert":  # floats are equalised as bytes
            continue
        axis = "" if name not in ("shear", "translate") else "Y" if "y" in arguments else "X"
        axis = "Add" if "add" in arguments else axis
        amount = arguments.get("add") or arguments.get("y") or arguments.get(0, 0)
        found.append((NAMES.get(name, name.title()) + axis, float(amount)))
    return found


def amount_of(name, magnitude):
    if name in ENHANCEMENTS:
        return 1 + magnitude
    return (
        255 * magnitude
        if name == "Solarize"
        else int(magnitude)
        if "Translate" in name
        else magnitude
    )


def torchvision_draws(transform, count=DRAWS):
    draws = []

    def note(image, name, magnitude, **_):
        draws[-1] += [(name, amount_of(name, magnitude))] * (name != "Identity")
        return image

    torch.manual_seed(0)
    transform._apply_image_or_video_transform = note
    image = torch.zeros(1, HEIGHT, WIDTH, dtype=torch.uint8)
    for _ in range(count):
        draws.append([])
        transform(image)
    return draws


@pytest.mark.parametrize(
    ("pipeline", "transform"),
    [
        ("randaugment=2,9", v2.RandAugment()),
        ("randaugment=3,7,bins=9", v2.RandAugment(3, 7, 9)),
        ("trivialaugment", v2.TrivialAugmentWide()),
        *((f"autoaugment={policy.value}", v2.AutoAugment(policy)) for policy in AutoAugmentPolicy),
    ],
)
def test_draws_are_torchvisions(replays, pipeline, transform):
    ours = [operations(replay) for replay in replays(pipeline, f"{WIDTH}x{HEIGHT}")]
    theirs = torchvision_draws(transform)
    assert_same_operations(ours, theirs)
    # A magnitude has so few values that a wrong one shows, however rare.
    amounts = [
        {(name, round(amount, 3)) for draw in draws for name, amount in draw}
        for draws in (ours, theirs)
    ]
    assert len(amounts[0] ^ amounts[1]) <= len(amounts[1]) // 20


@pytest.mark.parametrize(
    "changed", ["randaugment=2,10", "randaugment=3,9", "randaugment=2,9,p=0.9"]
)
def test_a_changed_rule_is_noticed(replays, changed):
    ours = [operations(replay) for replay in replays(changed, f"{WIDTH}x{HEIGHT}", count=1000)]
    theirs = torchvision_draws(v2.RandAugment(), 1000)
    with pytest.raises(AssertionError):
        assert_same_operations(ours, theirs)


def chains_and_weights(replay):
    chains = [operations(chain) for chain in re.findall(r"\((.*?)\)", replay)]
    return chains, numbers(replay.rpartition("blend=")[2])


@pytest.mark.parametrize(
    ("pipeline", "transform"),
    [
        ("augmix", v2.AugMix()),
        ("augmix=9,width=2,depth=2,alpha=0.3,all_ops=0", v2.AugMix(9, 2, 2, 0.3, False)),
    ],
)
def test_augmix_draws_as_torchvision_does(replays, pipeline, transform):
    ours = [
        chains_and_weights(replay) for replay in replays(pipeline, f"{WIDTH}x{HEIGHT}", count=1500)
    ]
    joined = [[operation for chain in chains for operation in chain] for chains, _ in ours]
    assert_same_operations(joined, torchvision_draws(transform, 1500))

    def dirichlet(count):
        return transform._sample_dirichlet(torch.full((DRAWS, count), transform.alpha))

    own, mixed = dirichlet(2).split(1, 1)
    theirs = torch.cat([own, mixed * dirichlet(transform.mixture_width)], 1)
    assert_same_columns([weights for _, weights in ours], theirs.numpy())


def torchvision_pixels(image, drawn, interpolation):
    tensor = torch.from_numpy(image).permute(2, 0, 1)
    for name, amount in drawn:
        magnitude = (
            amount - 1 if name in ENHANCEMENTS else amount / 255 if name == "Solarize" else amount
        )
        tensor = v2.RandAugment()._apply_image_or_video_transform(
            tensor, name, magnitude, interpolation, {"others": None}
        )
    return tensor.permute(1, 2, 0).numpy().astype("f8")


def smooth_picture(dtype="u1"):
    """A warp's positions are rounded to a 32nd of a pixel, which on noise is several levels."""
    image = np.array(Image.fromarray(picture(40, 30)).resize((200, 150), Image.BICUBIC))
    return image if dtype == "u1" else image.astype(dtype) / 255


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize("interpolation", [InterpolationMode.NEAREST, InterpolationMode.BILINEAR])
def test_each_operation_has_torchvisions_pixels(process, interpolation, dtype):
    image, level = smooth_picture(dtype), 1 if dtype == "u1" else 1 / 255
    results = process(
        f"trivialaugment=filter={interpolation.value.removeprefix('bi')}", [image], "--repeat", 150
    )
    seen = set()
    for result, line in results:
        drawn = operations(line["replay"])
        drawn = [(name, amount / level if name == "Solarize" else amount) for name, amount in drawn]
        levels = np.abs(result - torchvision_pixels(image, drawn, interpolation)) / level
        is_warp = any(name[:5] in ("Shear", "Rotat") for name, _ in drawn)
        assert np.mean(levels > 1.001) <= (0.015 if is_warp else 0), line["replay"]
        seen.update(name for name, _ in drawn)
    assert len(seen) == 13


def test_augmix_has_torchvisions_pixels(process):
    image = smooth_picture()
    for result, line in process("augmix=depth=1", [image], "--repeat", 20):
        chains, weights = chains_and_weights(line["replay"])
        parts = [torchvision_pixels(image, chain, InterpolationMode.BILINEAR) for chain in chains]
        assert np.mean(np.abs(result - np.tensordot(weights, parts, 1)) > 1.5) < 0.005


@pytest.fixture(scope="module")
def timm_ops():
    return pytest.importorskip("timm.data.auto_augment")


def timm_amount(name, arguments):
    amount = arguments[0] if arguments else 0
    return -amount * (WIDTH if name == "TranslateX" else HEIGHT) if "Translate" in name else amount


def plain_name(name):
    return name.removesuffix("Increasing").removesuffix("Rel")


@pytest.mark.parametrize(
    ("options", "config"),
    [
        ("2,9,mstd=0.5,inc=1", "rand-m9-mstd0.5-inc1"),
        ("3,6,prob=0.8", "rand-n3-m6-p0.8"),
        ("2,14,mstd=uniform,mmax=12,inc=1", "rand-m14-mstd101-mmax12-inc1"),
    ],
)
def test_draws_are_timms(replays, timm_ops, options, config):
    transform, theirs = timm_ops.rand_augment_transform(config, {}), []
    for op in transform.ops:

        def note(_, *arguments, name=plain_name(op.name), **__):  # noqa: B008
            amount = timm_amount(name, arguments)
            theirs[-1].append(
                (name, max(amount, 0) if name in ("Posterize", "Solarize") else amount)
            )

        op.aug_fn = note
    random.seed(0)
    np.random.seed(0)
    for _ in range(2 * DRAWS):
        theirs.append([])
        transform(None)
    drawn = replays(f"randaugment={options},style=timm", f"{WIDTH}x{HEIGHT}", count=2 * DRAWS)
    assert_same_operations([operations(replay) for replay in drawn], theirs)
    assert_same_shares(re.findall(r"filter=(\w+)", " ".join(drawn)), ["linear", "cubic"] * DRAWS)


def test_each_operation_has_timms_pixels(process, timm_ops):
    image, seen = smooth_picture(), set()
    functions = {plain_name(name): timm_ops.NAME_TO_OP[name] for name in timm_ops._RAND_TRANSFORMS}
    for result, line in process(
        "randaugment=1,9,style=timm,mstd=2,inc=1,prob=1", [image], "--repeat", 150
    ):
        [(name, amount)] = operations(line["replay"])
        amount = -amount / image.shape[name == "TranslateX"] if "Translate" in name else amount
        amount = int(amount) if name[:3] in ("Pos", "Sol") else amount
        arguments = [] if name in ("AutoContrast", "Equalize", "Invert") else [amount]
        resample = Image.BICUBIC if "cubic" in line["replay"] else Image.BILINEAR
        expected = functions[name](
            Image.fromarray(image), *arguments, resample=resample, fillcolor=(124, 116, 104)
        )
        levels = np.abs(result - np.array(expected, "f8"))
        assert np.mean(levels > 2) <= (0.002 if "filter" in line["replay"] else 0), line["replay"]
        seen.add(name)
    assert len(seen) == 15


def test_erasing_is_timms(roccv, replays, process):
    erasing = pytest.importorskip("timm.data.random_erasing").RandomErasing(
        0.25, mode="pixel", device="cpu"
    )
    stage = roccv("explain", "@deit").stdout.split("|")[4]
    random.seed(0)
    theirs = []
    for _ in range(DRAWS):
        rows, columns = erasing(torch.zeros(1, HEIGHT, WIDTH))[0].nonzero().T.numpy()
        theirs.append(
            [columns[0], rows[0], np.ptp(columns) + 1, np.ptp(rows) + 1] if len(rows) else [0] * 4
        )
    boxes = [
        re.findall(r"box=([\d:]+)", replay) or ["0:0:0:0"]
        for replay in replays(stage, f"{WIDTH}x{HEIGHT}")
    ]
    assert_same_columns([numbers(box) for [box] in boxes], theirs)

    image = picture(200, 150, dtype="f4")
    [(result, _)] = process("erase=box=20:10:150:100,value=random", [image])
    assert_same_columns(result[10:110, 20:170].reshape(-1, 3), torch.randn(DRAWS, 3).numpy())
    result[10:110, 20:170] = image[10:110, 20:170]
    assert np.array_equal(result, image)
