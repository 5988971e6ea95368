"""Colours and levels at their edges: NV12, awkward histograms, masks, storage types and alpha."""

import color_references as color
import cv2
import numpy as np
import pytest
import references as ref
from cases import LEVELS, SPACES
from pictures import picture
from PIL import Image

EVEN_SIZES = [(2, 2), (6, 4), (70, 2), (2, 30), (640, 480), (2050, 6)]
BY_PIPELINE = {case.pipeline: case for case in SPACES + LEVELS}


def assert_all_within(results, expected, levels):
    for (result, _), wanted in zip(results, expected, strict=True):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
        assert np.abs(result.astype("f8") - wanted).max() <= levels


@pytest.mark.parametrize(
    ("form", "spec", "limited"),
    [("nv12", "bt601", True), ("nv21", "bt709", False), ("nv12", "bt2020", True)],
)
def test_nv12_and_nv21_both_ways(process, form, spec, limited):
    code = f"spec={spec},range={'limited' if limited else 'full'}"
    order = [0, 1] if form == "nv12" else [1, 0]
    images = [picture(*size) for size in EVEN_SIZES]
    expected = [color.to_nv12(color.to_444(spec, limited)(image), order) for image in images]
    assert_all_within(process(f"ycbcr={form},{code}", images), expected, 1)

    frames = [picture(width, height // 2 * 3, 1) for width, height in EVEN_SIZES]
    expected = [color.from_444(spec, limited)(color.from_nv12(frame, order)) for frame in frames]
    assert_all_within(process(f"ycbcr=rgb,from={form},{code}", frames), expected, 1)


def test_nv12_becomes_nv21_without_loss(process):
    frame = picture(70, 45, 1)
    swapped = np.vstack([frame[:30], frame[30:].reshape(15, 35, 2)[..., ::-1].reshape(15, 70, 1)])
    assert_all_within(process("ycbcr=nv21,from=nv12", [frame]), [swapped], 0)


@pytest.mark.parametrize(
    "case", [case for case in SPACES if 3 in case.channels], ids=lambda case: case.pipeline
)
def test_the_whole_color_cube(process, case):
    levels = np.uint8([0, 1, 2, *range(3, 253, 5), 253, 254, 255])
    cube = np.stack(np.meshgrid(levels, levels, levels), -1).reshape(len(levels), -1, 3)
    assert_all_within(process(case.pipeline, [cube]), [case.reference(cube)], case.levels)


@pytest.mark.parametrize("method", ["otsu", "triangle"])
def test_levels_are_found_in_awkward_histograms(process, method):
    random = np.random.default_rng(0)
    few = [[0], [77], [255], [0, 255], [254, 255], [0, 0, 1], [10, 100, 101, 250]]
    images = [random.choice(levels, (20, 31, 1)).astype("u1") for levels in few]
    shapes = random.uniform(0.2, 9, (40, 2))
    images += [
        (256 * random.beta(*shape, (20, 31, 1))).clip(0, 255).astype("u1") for shape in shapes
    ]
    reference = color.found_threshold(getattr(cv2, f"THRESH_{method.upper()}") | cv2.THRESH_TRUNC)
    assert_all_within(process(f"threshold={method},type=trunc", images), map(reference, images), 0)


@pytest.mark.parametrize("dtype", ["u1", "b1", "u2", "f4"])
def test_histogram_counts_where_the_mask_is_not_zero(process, tmp_path, dtype):
    mask = np.random.default_rng(0).choice([0, 0, 1, 200], (61, 1700, 1))
    np.save(tmp_path / "mask.npy", (mask / -1e9 if dtype == "f4" else mask).astype(dtype))
    images = [picture(1700, 61, channels) for channels in (1, 3, 4)]
    results = process(f"histogram=mask='{tmp_path}/mask.npy'", images)
    assert_all_within(results, map(color.histogram(mask), images), 0)


def test_each_input_may_have_its_own_mask(process, tmp_path):
    masks = [np.zeros((9, 30, 1), "u1"), picture(17, 23, 1) // 128]
    for i, mask in enumerate(masks):
        Image.fromarray(mask[..., 0]).save(tmp_path / f"{i:05}.png")
    images = [picture(30, 9), picture(17, 23)]
    expected = [color.histogram(mask)(image) for mask, image in zip(masks, images, strict=True)]
    assert_all_within(process(f"histogram=mask='{tmp_path}/{{stem}}.png'", images), expected, 0)


def test_counts_are_exact_beyond_what_a_float_holds(process):
    [(counts, _)] = process("histogram", [np.full((4097, 4097, 1), 9, "u1")])
    assert counts[0, 9, 0] == counts.sum() == 4097 * 4097


def test_autocontrast_stretches_each_channel_and_leaves_a_flat_one(process):
    narrow = picture(97, 61) // np.uint8([3, 255, 100]) + np.uint8([40, 7, 9])
    narrow[..., 1] = 77
    images = [narrow, narrow / np.float32(50) - 1]
    expected = [BY_PIPELINE["autocontrast"].reference(image) for image in images]
    assert_all_within(process("autocontrast", images), expected, 1e-6)


@pytest.mark.parametrize(
    "pipeline", ["gamma=2.2", "invert", "posterize=3", "autocontrast", "color=yuv", "gray"]
)
def test_storage_types_keep_their_own_units(process, pipeline):
    def signed(image):
        return (image.astype(int) - 128).astype("i1")

    case, image = BY_PIPELINE[pipeline], picture(97, 61)
    assert_all_within(process(pipeline, [signed(image)]), [signed(case.reference(image))], 1)
    halves = picture(97, 61, dtype="f2")
    expected = case.reference(halves.astype("f4")).astype("f2")
    assert_all_within(process(pipeline, [halves]), [expected], 2**-10)
    words = image.astype("u2") * 257
    floats = case.reference(words / np.float32(65535)).astype("f8")
    assert_all_within(process(pipeline, [words]), [ref.like(words, floats * 65535)], 1)


def test_five_point_stages_are_one_step_with_every_rounding(roccv, process):
    stages = ["gamma=2.2", "invert", "posterize=3", "solarize=128", "threshold=90,type=tozero"]
    image = expected = picture(97, 61)
    for stage in stages[:-1]:
        expected = BY_PIPELINE[stage].reference(expected)
    expected = color.threshold(90, cv2.THRESH_TOZERO)(expected)
    assert_all_within(process("|".join(stages), [image]), [expected], 0)
    assert roccv("explain", "|".join(stages), "synth:noise,size=97x61").stdout.count("point") == 1


def test_alpha_is_no_color(roccv, device, tmp_path):
    image = Image.fromarray(picture(97, 61, 4))
    image.save(tmp_path / "in.png")
    pipeline = (
        "gamma=2|invert|posterize=5|solarize=99|autocontrast|noise=9|color=lab|ycbcr=444|"
        "color=hsv|gray=channels=3|threshold=99"
    )
    roccv(pipeline, tmp_path / "in.png", "-o", tmp_path / "out.png", "--device", device)
    assert np.array_equal(Image.open(tmp_path / "out.png").getchannel("A"), image.getchannel("A"))


@pytest.mark.parametrize(
    ("pipeline", "cause"),
    [
        ("histogram|flip", "no stage can follow histogram"),
        ("channels=0:1", "1, 3 or 4 channels"),
        ("threshold=otsy", "otsu"),
        ("erase=box=1:2:3", "X:Y:WIDTH:HEIGHT"),
        ("gray=p=0.5", "channel"),
    ],
)
def test_a_mistake_is_explained(roccv, pipeline, cause):
    assert cause in roccv(pipeline, "synth:noise,size=8", "--manifest=-", status=2).stderr
