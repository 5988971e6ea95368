"""Storage types, regions of interest, alpha, presets, and images at the limits."""

import json

import cv2
import numpy as np
import pytest
import references as ref
from cases import CASES, MORPHOLOGY
from pictures import picture
from PIL import Image

WINDOWED = [
    *MORPHOLOGY,
    *(case for case in CASES if case.pipeline in ("jpeg=75", "gauss=3", "blur=3", "median=5")),
]
each_windowed = pytest.mark.parametrize("case", WINDOWED, ids=lambda case: case.pipeline)


def only(results):
    [(result, _)] = results
    return result


def assert_within(result, expected, tolerance):
    assert result.dtype == expected.dtype
    np.testing.assert_allclose(result.astype("f8"), expected, rtol=0, atol=tolerance)


@each_windowed
def test_i8_is_u8_less_128(process, case):
    def signed(image):
        return (image.astype(int) - 128).astype("i1")

    image = picture(97, 61)
    result = only(process(case.pipeline.replace("value=0", "value=-128"), [signed(image)]))
    assert_within(result, signed(case.reference(image)), case.levels)


@each_windowed
def test_f16_computes_in_f32_and_rounds_back(process, case):
    image = picture(97, 61, dtype="f2")
    expected = case.reference(image.astype("f4")).astype("f2")
    assert_within(only(process(case.pipeline, [image])), expected, case.levels * 2**-11)


@each_windowed
def test_a_crop_hides_what_lies_outside_it(process, case):
    image = picture(97, 61)
    result = only(process(f"crop=43x21,x=30,y=9|{case.pipeline}", [image]))
    assert_within(result, case.reference(image[9:30, 30:73]), case.levels)


@pytest.mark.parametrize(
    ("pipeline", "reference"),
    [
        ("resize=40", ref.resize([40])),
        ("gauss=5", ref.gauss(5, 5)),
        ("brightness=1.5", lambda x: np.minimum(x * 1.5, 65535)),
    ],
)
def test_u16_keeps_its_own_units(process, pipeline, reference):
    image = np.rint(picture(97, 61, dtype="f4") * 65535).astype("u2")
    assert_within(
        only(process(pipeline, [image])), ref.like(image, reference(image.astype("f4"))), 1
    )


def test_bf16_rounds_to_nearest_even(process):
    values = np.array([[[1 + 2**-8], [1 + 3 * 2**-8], [1 + 2**-8 + 2**-20], [-3.14159]]], "f4")
    result = only(process("convert=bf16|convert=f32", [values]))
    assert result.ravel().tolist() == [1, 1 + 2**-6, 1 + 2**-7, -3.140625]


def test_every_f16_survives_f32_and_ties_go_to_even(process):
    halves = np.arange(0x7C00, dtype="u2").view("f2").reshape(248, 128, 1)
    assert np.array_equal(only(process("convert=f32", [halves])), halves.astype("f4"))
    ties = (halves[:, :-1].astype("f4") + halves[:, 1:]) / -2
    assert np.array_equal(only(process("convert=f16", [ties])), ties.astype("f2"))


@pytest.mark.parametrize("dtype", ["u8", "i8", "u16"])
def test_nan_converts_to_zero(process, dtype):
    for pipeline in (f"convert={dtype}", f"convert={dtype},alpha=2"):
        assert not only(process(pipeline, [np.full((2, 70, 3), np.nan, "f4")])).any()


def test_no_stage_crashes_on_nan_or_infinity(roccv, device, tmp_path):
    values = np.random.default_rng(0).choice([np.nan, np.inf, -np.inf, 0.5], (240, 260, 3))
    np.save(tmp_path / "x.npy", values.astype("f4"))
    for stage in json.loads(roccv("ops", "--json").stdout):
        done = roccv(
            stage["example"], tmp_path / "x.npy", "--manifest", "-", "--device", device, status=None
        )
        refused = "it takes u8" in done.stderr or "needs --boxes" in done.stderr
        assert done.returncode == 0 or refused, stage["name"]


def test_layout_is_a_transposition(process):
    image = picture(97, 61)
    planes = only(process("layout=chw", [image]))
    assert np.array_equal(planes, image.transpose(2, 0, 1))
    assert np.array_equal(only(process("layout=hwc", [planes], "--input-layout", "chw")), image)


def test_shrinking_averages_every_pixel(process):
    stripes = np.zeros((64, 64, 1), "u1")
    stripes[:, ::8] = 255
    assert np.array_equal(only(process("resize=8x8", [stripes])), ref.resize([8, 8])(stripes))


def test_nearest_samples_centres(process):
    row = np.arange(5, dtype="u1").reshape(1, 5, 1)
    assert only(process("resize=3x1,filter=nearest", [row])).ravel().tolist() == [0, 2, 4]


def test_a_very_tall_image_is_resized_as_pillow_does(process):
    image = picture(5, 900)
    expected = ref.pillow_resize((3, 70), Image.LANCZOS)(image)
    assert np.array_equal(only(process("resize=3x70,filter=lanczos", [image])), expected)


@pytest.mark.parametrize(
    ("stage", "level"),
    [("equalize", np.uint8(77)), ("autocontrast", np.uint8(77)), ("autocontrast", np.float32(0.3))],
)
def test_a_flat_image_is_not_stretched(process, stage, level):
    flat = np.full((9, 9, 3), level)
    assert np.array_equal(only(process(stage, [flat])), flat)


@pytest.mark.parametrize(
    "pipeline",
    ["resize=4x4", "resize=24x24,filter=cubic", "hqresize=4x4", "rrc=4,scale=1"],
)
def test_transparent_pixels_lend_no_color(roccv, device, tmp_path, pipeline):
    image = np.zeros((16, 16, 4), "u1")
    image[:, :7] = 255
    Image.fromarray(image).save(tmp_path / "in.png")
    roccv(pipeline, tmp_path / "in.png", "-o", tmp_path / "out.png", "--device", device)
    result = np.array(Image.open(tmp_path / "out.png"))
    assert ((result[..., 3] > 0) & (result[..., 3] < 255)).any()
    assert (result[result[..., 3] > 0][:, :3] == 255).all()


def test_alpha_is_resized_as_pillow_does_and_not_recolored(roccv, device, tmp_path):
    image = Image.fromarray(picture(97, 61, 4))
    image.save(tmp_path / "in.png")
    roccv(
        "resize=40x30,filter=lanczos",
        tmp_path / "in.png",
        "-o",
        tmp_path / "small.png",
        "--device",
        device,
    )
    assert np.array_equal(Image.open(tmp_path / "small.png"), image.resize((40, 30), Image.LANCZOS))
    roccv(
        "bc=0.5,0.5,0.5,0.2|linear=2,9|equalize|clahe=on=channels|jpeg=20",
        tmp_path / "in.png",
        "-o",
        tmp_path / "out.png",
        "--device",
        device,
    )
    assert np.array_equal(Image.open(tmp_path / "out.png").getchannel("A"), image.getchannel("A"))


@pytest.mark.parametrize(
    ("arguments", "size"),
    [
        ("100,mode=fit", (100, 57)),
        ("150,mode=cover", (264, 150)),
        ("100x20,mode=fit", (35, 20)),
        ("100x20,mode=cover", (100, 57)),
        ("150", (263, 150)),
        ("900,mode=fit,enlarge=0", (501, 285)),
        ("1,mode=fit", (1, 1)),
    ],
)
def test_modes_keep_the_shape(process, arguments, size):
    assert only(process(f"resize={arguments}", [picture(501, 285)])).shape[1::-1] == size


def test_pad_to_a_size_and_a_multiple(process):
    image = picture(17, 23)
    assert np.array_equal(
        only(process("pad=to=20x10,value=9", [image])), ref.pad(1, 0, 2, 0, value=9)(image)
    )
    assert np.array_equal(
        only(process("pad=1,multiple=8,align=topleft", [image])), ref.pad(1, 1, 6, 8)(image)
    )


@pytest.mark.parametrize("batch", [1, 8])
def test_padstack_pads_to_the_largest_that_reaches_it(process, batch):
    images = [picture(17, 23), picture(40, 5), picture(3, 31)]
    results = process("pad=1:0|padstack=multiple=4,value=7", images, "--batch", batch)
    for image, (result, line) in zip(images, results, strict=True):
        height, width = image.shape[:2]
        expected = ref.pad(0, 0, 42 - width, 32 - height, value=7)(ref.pad(1, 0, 1, 0)(image))
        assert np.array_equal(result, expected)
        assert np.array_equal(only(process(line["replay"], [image])), expected)


def test_presets_are_their_references(process):
    image = picture(500, 375)
    mean, std = [0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]
    clip = ref.normalize(mean, std)(ref.pillow_resize((298, 224), Image.BICUBIC)(image)[:, 37:261])
    assert_within(only(process("@clip", [image])), clip.transpose(2, 0, 1), 1e-5)
    assert_within(
        only(process("@letterbox", [image])),
        ref.pad(0, 80, 0, 80, value=114)(cv2.resize(image, (640, 480))),
        1,
    )
    assert_within(
        only(process("@thumbnail", [image])), ref.pillow_resize((256, 192), Image.LANCZOS)(image), 0
    )
    assert_within(
        only(process("@document", [image])), ref.median(3)(ref.adaptive(31, 10)(image)), 0
    )


@pytest.mark.parametrize(
    "pipeline",
    [
        "resize=960x540",
        "blur=3",
        "dilate=9",
        "median=3",
        "adaptive=7,5",
        "equalize",
        "clahe",
        "jpeg=75",
    ],
)
def test_8192_pixels_a_side(process, pipeline):
    case = next(case for case in CASES if case.pipeline == pipeline)
    image = np.tile(picture(1000, 1000, 1), (9, 9, 1))[:8192, :8192].copy()
    assert (
        cv2.norm(only(process(pipeline, [image])), case.reference(image), cv2.NORM_INF)
        <= case.levels
    )


@pytest.mark.parametrize(
    ("pipeline", "image", "cause"),
    [
        ("median=3", np.zeros((0, 5, 3), "u1"), "empty"),
        ("equalize", picture(5, 4, dtype="f4"), "equalize: it takes u8, not f32"),
        ("adaptive=3,1", picture(5, 4, dtype="f2"), "adaptive: it takes u8, not f16"),
        ("linear=1:2:3", picture(5, 4, 4), "alpha has 3 values, but the image has 4 channels"),
        (
            "normalize",
            picture(5, 4, 1),
            "the default mean has 3 values, but the image has 1 channel",
        ),
        ("blur=3", np.zeros((4, 5, 2), "u1"), "stages take 1, 3 or 4 channels, not 2"),
        ("crop=3,x=3", picture(5, 4), "reaches outside the 5x4 image"),
        ("hqresize=3,roi=0:0:5.5:4", picture(5, 4), "outside the 5x4 image"),
        ("resize=30000", picture(5, 4), "the limit is 268435456 pixels"),
        ("resize=60000", picture(5, 4), "the limit is 65500 pixels a side"),
        ("ycbcr=nv12", picture(5, 4), "need even sides, not 5x4"),
        ("ycbcr=rgb,from=nv12", picture(6, 4, 1), "a height that 3 divides"),
        ("ycbcr=444", picture(6, 4, dtype="f4"), "it takes u8, not f32"),
        ("threshold=otsu", picture(6, 4, dtype="f4"), "take u8, not f32"),
        ("channels=3:1:0", picture(6, 4), "there is no channel 3"),
        ("color=rgb,from=gray", picture(6, 4), "from=gray needs 1 channel"),
        ("histogram=mask='synth:noise,size=4x6,channels=1'", picture(6, 4), "but the image is 6x4"),
        ("histogram=mask='synth:noise,size=6x4'", picture(6, 4), "has 3 channels, not 1"),
    ],
)
def test_an_image_that_a_stage_cannot_take_is_named(roccv, tmp_path, pipeline, image, cause):
    np.save(tmp_path / "x.npy", image)
    done = roccv(pipeline, tmp_path / "x.npy", "-o", tmp_path / "out", status=1)
    assert "x.npy" in done.stderr
    assert cause in done.stderr
    assert not list(tmp_path.glob("out/[!.]*"))
