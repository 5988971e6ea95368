"""Arguments that name files, with `composite` as the stage that reads them."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from image_files import assert_same, files_under, noise, pillow_pixels, read_manifest, save
from PIL import Image


@pytest.fixture(autouse=True)
def _in_a_folder_of_photos(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    for seed, name in enumerate(["a", "deep/b.v2", "c"]):
        save(Path(f"in/{name}.png"), noise(24, 32, 3, seed=seed))
        save(Path(f"tops/{name}.png"), noise(24, 32, 3, seed=10 + seed))
    save(Path("logo.png"), noise(24, 32, 3, seed=20))


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("My Logo.PNG", " My Logo.PNG "),
        ("split=train/1..2x3:4#.png", "split=train/1..2x3:4#.png"),
        ("x=1.png", "'x=1.png'"),
        ("a,b|c.png", 'image="a,b|c.png"'),
        ("it's.png", "it's.png"),
        ('it\'s "ours".png', "'it''s \"ours\".png'"),
        ("{other}é\\x41.png", "{other}é\\x41.png"),
        (os.fsdecode(b"caf\xe9.png"), os.fsdecode(b"caf\xe9.png")),
    ],
    ids=ascii,
)
def test_a_path_is_taken_as_typed_and_recorded_so(roccv, name, typed):
    save(Path(name), noise(24, 32, 3, seed=30))
    roccv(f"composite={typed},x=0", "in/a.png", "-o", "out.png", "--manifest", "m.jsonl")
    assert_same(pillow_pixels("out.png"), noise(24, 32, 3, seed=30))
    roccv("verify", "m.jsonl")


@pytest.mark.parametrize("pattern", ["tops/{name}", "tops/{stem}.png"])
def test_each_input_finds_its_own_file(roccv, pattern, device):
    pipeline = f"composite=logo.png|composite={pattern}|padstack"
    roccv(pipeline, "in", "-o", "out.npy", "--repeat=9", "--batch=5", "--device", device)
    tops = [pillow_pixels(f"tops/{name}") for name in files_under(Path("in"))]
    assert_same(np.load("out.npy"), np.repeat(tops, 9, axis=0))


def test_a_constant_file_is_read_once(roccv):
    reader, writer = os.pipe()
    os.write(writer, Path("logo.png").read_bytes())
    os.close(writer)
    roccv("composite=/dev/stdin", "in", "-o", "out.npy", stdin=reader)
    os.close(reader)
    assert_same(np.load("out.npy"), np.stack([pillow_pixels("logo.png")] * 3))


def test_a_manifest_and_its_replays_lead_from_its_own_folder(roccv, tmp_path):
    pipeline = f"composite=tops/{{name}},x=1..9|composite={Path('logo.png').resolve()},y=12"
    roccv(pipeline, "in", "-o", "out", "--manifest", "records/m.jsonl")
    moved = Path(shutil.move(tmp_path / "project", tmp_path / "moved"))
    roccv("verify", "moved/records/m.jsonl", "--outputs", cwd=tmp_path)

    header, lines = read_manifest(moved / "records/m.jsonl")
    assert header["pipeline"] == "composite=../tops/{name},x=1..9|composite=../logo.png,y=12"
    line = lines[-1]
    roccv(line["replay"], f"../in/{line['input']}", "-o", "again.png", cwd=moved / "records")
    assert_same(
        pillow_pixels(moved / "records/again.png"), pillow_pixels(moved / "out/deep/b.v2.png")
    )


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("lgo.png", "lgo.png: cannot be read: No such file"),
        ("tops", "tops: cannot be read: Is a directory"),
        ("short.png", "short.png: "),
        ("synth:noise,size=9", "unknown argument 'size'"),
        ("'synth:nose'", "the kind must be"),
        ("one,two.png", "a path with a comma goes in quotes"),
    ],
)
def test_a_bad_constant_file_is_a_mistake(roccv, path, cause):
    Path("short.png").write_bytes(Path("logo.png").read_bytes()[:200])
    assert cause in roccv(f"composite={path}", "in", "-o", "out", status=2).stderr
    assert not Path("out").exists()


def test_a_bad_file_of_one_input_fails_that_input(roccv):
    Path("tops/a.png").unlink()
    save(Path("tops/c.png"), noise(5, 7, 3))
    message = roccv("composite=logo.png,mask=tops/{name}", "in", "-o", "out", status=1).stderr
    assert "in/a.png: composite: tops/a.png: cannot be read: No such file" in message
    assert "the mask tops/c.png is 7x5, but logo.png is 32x24" in message
    assert files_under(Path("out")) == ["deep/b.v2.png"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["composite=logo.png", "in/a.png", "-o", "./logo.png"],
        ["composite=logo.png", "in", "--manifest", "logo.png"],
        ["composite=tops/{stem}.png", "in", "-o", "tops"],
        ["preview", "composite=logo.png", "in", "-o", "logo.png"],
    ],
    ids=" ".join,
)
def test_no_output_replaces_a_side_file(roccv, arguments):
    before = {path: path.read_bytes() for path in Path().rglob("*.png")}
    assert "would overwrite" in roccv(*arguments, status=2).stderr
    assert {path: path.read_bytes() for path in Path().rglob("*.png")} == before


def test_over_an_image_with_alpha_it_is_pillows_alpha_composite(roccv):
    under, top = noise(24, 32, 4, seed=1), noise(24, 32, 4, seed=2)
    roccv(
        f"composite={save(Path('top.png'), top)}", save(Path("under.png"), under), "-o", "out.png"
    )
    expected = np.array(Image.alpha_composite(Image.fromarray(under), Image.fromarray(top)))
    assert np.abs(pillow_pixels("out.png").astype(int) - expected).max() <= 1


def test_the_file_is_read_upright_and_at_its_own_depth(roccv):
    exif = Image.Exif()
    exif[0x0112] = 6
    top = noise(32, 24, dtype=np.uint16)
    save(Path("top.png"), top, exif=exif)
    roccv("convert=u16|composite=top.png", "in/a.png", "-o", "out.npy")
    assert_same(np.load("out.npy")[0], np.dstack([np.rot90(top, -1)] * 3))
