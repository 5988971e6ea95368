"""From a scrape to a training set: require, --dedupe, bucket, --split and clashing names."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def save(name, seed, size=(96, 64), blur=0):
    noise = np.random.default_rng(seed).random((12, 16, 3))
    pixels = cv2.resize(255 * noise, size, interpolation=cv2.INTER_NEAREST).astype("u1")
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(cv2.blur(pixels, (blur, blur)) if blur else pixels).save(name)


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*.*") if not path.name.startswith("."))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}


def lines_of(roccv, *job, **options):
    lines = roccv(*job, "--manifest=-", **options).stdout.splitlines()[1:]
    return {line["input"]: line for line in map(json.loads, lines)}


def test_what_is_left_out_is_no_failure(roccv, device):
    save("in/good.png", 0)
    save("in/small.png", 1, (31, 40))
    save("in/narrow.png", 2, (40, 81))
    save("in/blurred.png", 3, blur=15)
    Path("in/small.png").write_bytes(Path("in/small.png").read_bytes()[:100])
    job = "require=min=32,aspect=0.5..2,sharpness=50|resize=8x8", "in", "--device", device
    roccv(*job, "-o", "x.npy", "--manifest=m.jsonl", "--report=r.json")
    report = json.loads(Path("r.json").read_text())
    assert report["left_out"] == {"size": 1, "aspect": 1, "sharpness": 1, "duplicate": 0}
    assert (report["failed"], len(np.load("x.npy"))) == (0, 1)
    reasons = {name: line.get("left_out") for name, line in lines_of(roccv, *job).items()}
    assert reasons == {
        "blurred.png": "sharpness",
        "good.png": None,
        "narrow.png": "aspect",
        "small.png": "size",
    }
    roccv("verify", "m.jsonl", "--outputs")
    roccv("preview", job[0], "in", "-o", "sheet.png")


def test_sharpness_is_the_laplacians_variance(roccv):
    save("a.png", 0, blur=3)
    gray = cv2.cvtColor(np.asarray(Image.open("a.png")), cv2.COLOR_RGB2GRAY)
    sharpness = cv2.Laplacian(gray, cv2.CV_64F).var()
    for factor in 0.999, 1.001:
        (line,) = lines_of(roccv, f"require=sharpness={sharpness * factor}", "a.png").values()
        assert ("left_out" in line) == (factor > 1)


def test_the_largest_duplicate_is_kept(roccv, device, test_data):
    Path("in").mkdir()
    for photo in (test_data / "photos").glob("*.jpg"):
        image = Image.open(shutil.copy(photo, f"in/{photo.stem}.jpg")).convert("RGB")
        shutil.copy(photo, f"in/{photo.stem}~same.jpg")
        for factor in 0.85, 1.15:
            changed = ImageEnhance.Brightness(image.reduce(2)).enhance(factor)
            changed.save(f"in/{photo.stem}+{factor}.jpg", quality=60)
    for how, marks in ("exact", "~"), ("near", "~+"):
        job = "crop=8x8", "in", "--dedupe", how, "--no-orient", "--device", device
        lines = lines_of(roccv, *job, "--threads=3")
        for name, line in lines.items():
            stems = [name.partition(mark)[0] for mark in marks if mark in name]
            assert line.get("duplicate_of") == (f"{stems[0]}.jpg" if stems else None)
        assert lines_of(roccv, *job, "--shard=0/2") | lines_of(roccv, *job, "--shard=1/2") == lines


def test_pictures_that_only_look_alike_are_kept(roccv):
    Path("in").mkdir()
    draw = np.random.default_rng(0)
    for number in range(20):
        page = Image.new("L", (300, 400), 255)
        words = ("".join(draw.choice(list("abcdefgh   "), 50)) for _ in range(24))
        ImageDraw.Draw(page).text((20, 20), "\n".join(words), 0)
        page.save(f"in/page{number}.png")
        Image.new("L", (50, 50), number).save(f"in/flat{number}.png")
    for color in "red", "green":
        shirt = Image.new("RGB", (64, 64), "white")
        ImageDraw.Draw(shirt).ellipse((9, 9, 50, 40), color)
        shirt.save(f"in/{color}.png")
    assert not any(
        "duplicate_of" in line for line in lines_of(roccv, "copy", "in", "--dedupe=near").values()
    )


def test_a_better_duplicate_takes_over_on_resuming(roccv):
    save("a/x.png", 0)
    save("a/y.png", 1)
    job = "copy", "a", "b", "-o", "out/", "--dedupe=near", "--resume"
    Path("b").mkdir()
    roccv(*job)
    save("b/z.png", 0, (192, 128))
    shutil.copy("a/y.png", "b")
    for _ in range(2):
        roccv(*job)
        assert set(files_in("out")) == {"y.png", "z.png"}


def test_buckets(roccv, device):
    sizes = {(90, 90): "64x64", (200, 100): "80x48", (30, 900): "32x128", (101, 100): "64x64"}
    for number, size in enumerate(sizes):
        save(f"in/{number}.png", number, size)
    roccv("bucket=64,multiple=16", "in", "-o", "out/{width}x{height}/", "--device", device)
    assert set(files_in("out")) == {f"{name}/{i}.png" for i, name in enumerate(sizes.values())}
    roccv("resize=96x48|ccrop=80x48", "in/1.png", "-o", "expected.png")
    assert files_in("out")["80x48/1.png"] == Path("expected.png").read_bytes()


def test_adding_files_moves_none_between_splits(roccv):
    def listed(count, *more):
        job = "copy", f"synth:flat,size=1,count={count}", "-o", "{split}/", "--dry-run"
        return set(roccv(*job, "--split=train=90,val=10", *more).stdout.splitlines())

    paths = listed(2000)
    assert listed(1000) < paths != listed(2000, "--seed=1")
    assert 160 < sum("/val/" in path for path in paths) < 240
    assert not list(Path().iterdir())


@pytest.mark.parametrize("change", [["--split=a=1,b=1", "--seed=1"], ["--split=a=1,b=3"]])
def test_splitting_again_puts_no_image_in_two_splits(roccv, change):
    job = "copy", "synth:flat,size=1,count=40", "-o", "set/{split}/", "--format=png"
    for _ in range(2):
        roccv(*job, "--split=a=1,b=1")
    first = files_in("set")
    for more in [], ["--overwrite"], ["--resume"]:
        assert "in two splits" in roccv(*job, *change, *more, status=2).stderr
    assert files_in("set") == first

    shutil.rmtree("set/a")
    shutil.rmtree("set/b")
    Path("set/.roccv-settings.json").unlink()
    roccv(*job, *change)
    assert len(files_in("set")) == 40
    assert set(files_in("set")) != set(first)


def test_the_whole_job_is_the_same_in_shards_and_resumed(roccv):
    for number, name in enumerate(["a/1.png", "a/1.jpg", "b/1.png", "b/{width}.png", "c/1.png"]):
        save(name, number)
        Path(name).with_suffix(".txt").write_text(name)
    save("c/tiny.png", 9, (4, 4))
    job = "require=min=8|bucket=32,multiple=8", "a", "b", "c", "--dedupe=near", "--sidecars=txt"
    job += "--split=train=1,val=1", "--format=png"
    assert "--on-collision rename" in roccv(*job, "-o", "x/{split}/", status=2).stderr
    job += ("--on-collision=rename",)
    one, many = (f"{name}/{{split}}/{{width}}x{{height}}/" for name in ("one", "many"))
    listed = roccv(*job, "-o", one, "--dry-run").stdout.splitlines()
    roccv(*job, "-o", one, "--manifest=m.jsonl")
    for shard in range(3):
        roccv(*job, "-o", many, f"--shard={shard}/3")
    assert "5 already done" in roccv(*job, "-o", many, "--resume").stderr
    files = files_in("one")
    assert files == files_in("many")
    assert sorted(listed) == sorted(str(Path("one", name).resolve()) for name in files)
    assert len(files) == 10
    assert any(name.endswith("/{width}.png") for name in files)
    assert {Path(name).with_suffix(".png") for name in files} == {
        Path(name) for name in files if "png" in name
    }
    roccv("verify", "m.jsonl", "--outputs")


def test_no_name_leads_out_of_the_folder(roccv):
    save("a.png", 0)
    Path("a.png").rename("...png")
    assert "lead out" in roccv("copy", "...png", "-o", "out/{stem}/a.png", status=2).stderr
    assert not Path("a.png").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "{split}/"], "go together"),
        (["-o", "out/", "--split=a=1"], "go together"),
        (["-o", "{split}/", "--split=90,10"], "train=90,val=10"),
        (["-o", "{split}/", "--split=../a=1"], "train=90,val=10"),
        (["-o", "{width}.npy"], "for files in a folder"),
        (["-o", "{split}-%d.tar", "--split=a=1"], "for files in a folder"),
    ],
)
def test_mistakes(roccv, words, message):
    assert message in roccv("copy", "synth:photo,size=9", *words, status=2).stderr
    assert not list(Path().iterdir())
