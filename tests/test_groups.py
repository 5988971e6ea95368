"""Groups, choices and ranges in lists: what they draw, what they refuse, and their replays."""

import json
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.usefixtures("in_tmp_path")
PHOTO = "synth:photo,size=61x47"


def assert_shares(drawn, expected):
    counts = Counter(drawn)
    assert counts.keys() == expected.keys()
    for key, share in expected.items():
        assert abs(counts[key] / len(drawn) - share) < 4.5 * np.sqrt(
            share * (1 - share) / len(drawn)
        )


def evenly(*replays):
    return dict.fromkeys(replays, 1 / len(replays))


@pytest.mark.parametrize(
    ("pipeline", "expected"),
    [
        ("group=(invert|flip),p=0.25", {"invert|flip": 0.25, "copy": 0.75}),
        ("oneof=(invert),(flip),(rot90),weights=2:1:0", {"invert": 2 / 3, "flip": 1 / 3}),
        (
            "oneof=(invert),(oneof=(flip),(rot90),p=0.5)",
            {"invert": 0.5, "flip": 0.125, "rot90": 0.125, "copy": 0.25},
        ),
        (
            "someof=(invert),(flip),(rot90)",
            evenly(*map("|".join, permutations(["invert", "flip", "rot90"]))),
        ),
        ("someof=(invert),(flip),n=0..1", {"copy": 0.5, "invert": 0.25, "flip": 0.25}),
        ("someof=(invert),(flip),n=2,weights=3:1", {"invert|flip": 0.75, "flip|invert": 0.25}),
        (
            "someof=(invert),(flip),n=2,replace=1",
            evenly("invert|invert", "invert|flip", "flip|invert", "flip|flip"),
        ),
        (
            "someof=(pad=1..2),n=2,replace=1",
            evenly("pad=1|pad=1", "pad=1|pad=2", "pad=2|pad=1", "pad=2|pad=2"),
        ),
        ("flip=p=0.5|group=(invert=p=0.5)", evenly("copy", "flip", "invert", "flip|invert")),
        ("resize=4..20 by 8", evenly("resize=4", "resize=12", "resize=20")),
        ("resize=3x5 or 6..7", {"resize=3x5": 0.5, "resize=6": 0.25, "resize=7": 0.25}),
        (
            "flip=h or v|pad=0..1:2:3..4:5",
            evenly(*(f"flip={f}|pad={a}:2:{b}:5" for f in "hv" for a in (0, 1) for b in (3, 4))),
        ),
    ],
)
def test_draws(replays, pipeline, expected):
    assert_shares(replays(pipeline), expected)


def test_a_branch_leaves_the_draws_of_other_stages_alone(replays):
    def others(group):
        return [
            text.split("|")[::2] for text in replays(f"gamma=0..1|{group}|hue=-0.5..0.5", count=20)
        ]

    assert others("invert") == others("oneof=(brightness=0..1),(group=(gamma=1..2))")


@pytest.mark.parametrize(
    "pipeline",
    [
        "someof=(noise=5..9),(elastic),(erase=value=random),(oneof=(rrc=20),(zoomout|ioucrop)),n=3",
        "rrc=9 or 30,filter=nearest or lanczos|linear=0..1:1:0..2,3",
        "shear=-9..9|raffine=degrees=90,perspective=0.001",
        "randaugment=3,9,style=timm,mstd=3|trivialaugment|autoaugment|randaugment",
        "convert=f32|randaugment=6,20|augmix",
        "convert=i8|randaugment=6,9,style=timm",
        "group=(oneof=(augmix),(copy)),(invert=p=0.5),blend=0..1:0.5",
        "scalejitter=30|rcrop=20,style=lsj",
        *(f"@{name}" for name in ("resnet-v2", "deit", "dino", "ssd", "detr", "lsj")),
    ],
)
def test_a_replay_has_nothing_left_to_draw(roccv, device, pipeline):
    def results(text, *options):
        done = roccv(text, PHOTO, "--manifest=-", *options)
        return [json.loads(line) for line in done.stdout.splitlines()[1:]]

    for line in results(pipeline, "--repeat", 2 if "@" in pipeline else 8, "--device", device):
        assert not any(
            mark in line["replay"] for mark in ("..", " or ", "p=0", "oneof", "someof", "aug")
        )
        again = results(line["replay"], "--repeat=2", "--device=cpu")
        assert [other["hash"] for other in again] == [line["hash"]] * 2


@pytest.mark.parametrize(
    ("pipeline", "cause", "place"),
    [
        (
            "oneof=(invert),(normalize)",
            "gives 3 channels of f32 in hwc, but the first gives",
            "(normalize)",
        ),
        (
            "oneof=(layout=chw),(copy)",
            "in hwc, but the first gives 3 channels of u8 in chw",
            "(copy)",
        ),
        ("oneof=(flip),(group=(gray))", "1 channel", "(group=(gray))"),
        ("group=(convert=f32),p=0.5", "when it is not applied", "(convert=f32)"),
        ("someof=(flip),(sobel)", "when it is not applied", "(sobel)"),
        ("views=(copy),(normalize)", "must agree in type", "(normalize)"),
        ("convert=u8 or f32", "would differ", "u8 or f32"),
        ("oneof=(flip),(invert),weights=1", "a number for each", "weights=1"),
        ("oneof=(flip),(invert),weights=0:0", "above 0", "weights=0:0"),
        ("someof=(flip),(invert),n=3", "replace=1", "n=3"),
        ("group=(flip),(invert)", "use oneof", "(flip),(invert)"),
        ("group=flip", "in parentheses", "flip"),
        ("oneof=(flip),p=0.5,(invert)", "in parentheses first", "("),
        ("group=(flip|invert", "never closed", "("),
        ("group=()", "a stage is missing", ")"),
        ("(flip|invert)", "as in group=", "(flip"),
        ("gauss=(3)", "only group, oneof, someof and views", "(3)"),
        ("group=(gaus=3)", "did you mean 'gauss'", "gaus"),
        ("group=(padstack)", "cannot stand inside group", "padstack"),
        ("group=(histogram)|flip", "no stage can follow histogram", "flip"),
        ("resize=9,antialias=0,filter=linear or lanczos", "always antialias", "antialias=0"),
        ("gauss=3..9 by 3", "step must be even", "3..9 by 3"),
        ("pad=1:3..2", "runs upwards", "3..2"),
        ("resize=9x9,max=5", "WxH is exact", "max=5"),
        ("randaugment=2,31", "less than bins", "31"),
        ("randaugment=mstd=1", "needs style=timm", "mstd=1"),
        ("rrc=224|mixup=0.2", "rocpycv.mixup", "mixup"),
        ("cutmix", "rocpycv.cutmix", "cutmix"),
        ("flip|mosaic=64", "before any other stage", "mosaic"),
    ],
)
def test_mistakes_are_refused_at_their_place(roccv, pipeline, cause, place):
    message, line, marker = roccv("explain", pipeline, status=2).stderr.splitlines()
    assert cause in message
    assert line[marker.index("^") : len(marker)] == place


def test_branches_that_disagree_only_for_this_input_fail_it(roccv):
    pipeline = "oneof=(convert=u8),(copy)"
    roccv(pipeline, PHOTO, "--manifest=-")
    assert (
        "must agree in type"
        in roccv(pipeline, f"{PHOTO},dtype=f32", "--manifest=-", status=1).stderr
    )


def test_limits(roccv):
    assert "nested at most" in roccv("explain", "group=(" * 99 + "flip" + ")" * 99, status=2).stderr
    vast = "someof=(" * 9 + "flip=p=0" + "),n=256,replace=1" * 9
    assert "more than 4096" in roccv(vast, PHOTO, "--manifest=-", status=1, timeout=20).stderr


def test_a_file_of_groups_as_people_type_it(roccv, tmp_path):
    Image.new("RGB", (2, 2)).save("logo (1).png")
    Image.new("RGB", (2, 2)).save("a).png")
    (tmp_path / "inner.pipe").write_text("flip\ninvert\n")
    typed = "\ufeffoneof = (  # first\r\n  composite=logo (1).png\r\n  @inner.pipe\r\n"
    typed += "),\r\n ( composite='a).png' | @thumbnail ) , p=0.5\r\ncopy\r\n"
    (tmp_path / "x.pipe").write_text(typed, newline="")
    thumbnail = roccv("explain", "@thumbnail").stdout.splitlines()[0]
    text = roccv("explain", "@x.pipe").stdout.splitlines()[0]
    assert (
        text == "oneof=(composite='logo (1).png'|flip|invert),"
        f"(composite='a).png'|{thumbnail}),p=0.5|copy"
    )
    assert roccv("explain", text).stdout.splitlines()[0] == text


def test_explain_shows_what_was_drawn_and_from_what(roccv):
    text = roccv("explain", "oneof=(gauss=3|noise=5,seed=1),(median=3),weights=1:0", PHOTO).stdout
    rows = [line.split() for line in text.partition("this input:\n")[2].splitlines()[:3]]
    assert [row[-1] for row in rows] == [
        "gauss=3|noise=5,seed=1",
        "(gauss=3|noise=5,seed=1)",
        "(median=3)",
    ]


def test_masks_and_a_larger_picture_follow_groups_and_policies(roccv, device, tmp_path):
    (tmp_path / "in").mkdir()
    classes = np.kron(np.random.default_rng(0).integers(1, 200, (5, 6)), np.ones((8, 8))).astype(
        "u1"
    )
    for suffix, scale in ("png", 1), ("seg.png", 1), ("hr.png", 2):
        Image.fromarray(classes.repeat(scale, 0).repeat(scale, 1)).save(f"in/a.{suffix}")
    inner = "oneof=(zoomout=1..2),(elastic=99,filter=nearest)"
    pipeline = f"someof=(flip),(rot90),(translate=3,-2),({inner}),n=5,replace=1"
    parts = "--parts", "seg.png=mask,hr.png=picture", "--mask-fill=0"
    roccv(pipeline, "in", "-o", "out", *parts, "--repeat=12", "--device", device)
    for copy in range(12):
        picture, mask, large = (
            np.array(Image.open(f"out/a-{copy}.{suffix}"))
            for suffix in ("png", "seg.png", "hr.png")
        )
        assert np.array_equal(picture, mask)
        assert np.mean(large[::2, ::2] == picture) > 0.85
    assert "cannot follow" in roccv("augmix", "in", "-o", "mixed", *parts, status=1).stderr
