"""An input gets its own class, or none; never another's."""

import io
import json
import os
import subprocess
import tarfile
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM
from image_files import assert_same, encoded, make_classes, make_tar, noise, read_manifest, save

pytestmark = pytest.mark.usefixtures("in_tmp_path")

PNG = encoded(noise(12, 16, 3), "png")


def labels(roccv, *arguments, **options):
    roccv("copy", *arguments, "-o", "out/x.npy", "--labels", "out/y.npy", **options)
    return np.load("out/y.npy").tolist()


def test_a_list_counts_the_classes_that_it_leaves_out(roccv):
    make_classes(ant=1, bee=1, cat=1)
    for root, lines in (".", "in/ant/0.png\nin/cat/0.png"), ("in", "ant/0.png\ncat/0.png"):
        Path(root, "list").write_text(lines)
        for _ in range(2):  # the output's folder is no class
            roccv("copy", "--files-from=list", "-o", "b/x.npy", "--labels=b/y.npy", cwd=root)
            assert np.load(f"{root}/b/y.npy").tolist() == [0, 2]


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("# made by tools/list.sh", None),
        ("{}/in/dog/0.png", 1),
        ("in//dog/0.png", 1),
        ("./in/dog/../dog/0.png", 1),
        ("in/stray.png", -1),
        ("in/.ipynb_checkpoints/0.png", -1),
    ],
)
def test_one_odd_line_moves_no_label(roccv, line, label):
    make_classes(cat=1, dog=2, **{".ipynb_checkpoints": 1})
    save(Path("in/stray.png"), noise(12, 16, 3))
    Path("list").write_text(f"in/cat/0.png\nin/dog/1.png\n{line.format(os.getcwd())}\n")
    found = labels(roccv, "--files-from=list", status=int(label is None))
    assert found == [0, 1, label][: 3 - (label is None)]


@pytest.mark.parametrize("junk", ["__MACOSX", "@eaDir", "#recycle", "$RECYCLE.BIN", "__pycache__"])
def test_a_systems_folder_is_no_class(roccv, junk):
    make_classes(Ant=1, cat=1, **{junk: 1})
    save(Path("in/cat", junk, "thumbnail.png"), noise(12, 16, 3))
    assert labels(roccv, "in") == [0, 1]


@pytest.mark.parametrize(
    "text",
    ["zèbre\nbee\nant\n", "\ufeffzèbre\r\nbee \r\n ant\r\n\r\n", '"zèbre"\nbee/\nant'],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_classes_pin_the_numbers(roccv, text, form):
    paths = make_classes(ant=1, **{unicodedata.normalize(form, "zèbre"): 1})
    Path("classes.txt").write_bytes(text.encode())
    assert labels(roccv, "in", "--classes=classes.txt", "--manifest=m.jsonl") == [2, 0]
    assert read_manifest(Path("m.jsonl"))[0]["classes"] == ["zèbre", "bee", "ant"]
    listed = "\n".join(map(str, paths))
    assert labels(roccv, "--files-from=-", "--classes=classes.txt", input=listed) == [2, 0]
    os.remove("classes.txt")
    roccv("verify", "m.jsonl")


@pytest.mark.parametrize(
    ("data", "status", "words"),
    [
        (b"a\n", 1, "none of the classes"),
        (b"a\nb\na\n", 2, "twice"),
        (b"\n", 2, "no class"),
        ("a\nb".encode("utf-16"), 2, "UTF-8"),
    ],
)
def test_classes_that_do_not_fit(roccv, data, status, words):
    make_classes(a=1, b=1)
    Path("names").write_bytes(data)
    job = ["copy", "in", "-o", "x.npy", "--labels=y.npy", "--classes=names"]
    assert words in roccv(*job, status=status).stderr


def test_classes_are_recorded_and_counted(roccv):
    make_classes(b=1, a=1)
    done = roccv("copy", "in", "--manifest=m.jsonl", "--report=-")
    assert "2 classes" in done.stderr
    assert json.loads(done.stdout)["classes"] == 2
    assert read_manifest(Path("m.jsonl"))[0]["classes"] == ["a", "b"]


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ({"a.png": PNG, "b.png": PNG, "a.cls": b"7", "b.cls": b"3"}, [7, 3]),
        ({"b.cls": b"3", "a.cls": b"7", "a.png": PNG, "b.png": PNG}, [3, 7]),
        ({"a.png": PNG, "a.class": b"7\n", "b.png": PNG, "b.cls2": b"\xef\xbb\xbf3\r\n"}, [7, 3]),
        ({"a.png": PNG, "a.txt": b"a cat", "b.png": PNG, "b.txt": b"a dog"}, [-1, -1]),
        ({"a.png": PNG, "b.png": PNG, "b.cls": b"3"}, [-1, 3]),
        ({"a.png": PNG, "a.cls": b"cat"}, [-1]),
        ({"a.png": PNG, "b.png": PNG, "README": b"words"}, [0, 0]),
    ],
)
def test_a_tars_labels(roccv, members, expected):
    make_tar("a.tar", members)
    assert labels(roccv, "a.tar") == expected


def test_a_scattered_stream_fails_and_gives_no_wrong_label(roccv):
    make_tar("a.tar", {"a.png": PNG, "b.png": PNG, "a.cls": b"7", "b.cls": b"3"})
    job = ["copy", "pipe:cat a.tar", "-o", "x.npy", "--labels=y.npy"]
    assert "--sort=name" in roccv(*job, status=1).stderr
    assert np.load("y.npy").tolist() == [-1, -1]


def test_a_tar_of_a_folder_with_a_dot_and_a_sparse_member(roccv):
    pixels = np.zeros((600, 600, 3), np.uint8)
    pixels[-1] = 9
    save(Path("dense.ppm"), pixels)
    Path("in/cat").mkdir(parents=True)
    subprocess.run(["cp", "--sparse=always", "dense.ppm", "in/cat/a.ppm"], check=True)
    subprocess.run(["tar", "-cSf", "a.tar", "in/cat/."], check=True)
    with tarfile.open("a.tar") as tar:
        if not tar.getmembers()[-1].issparse():
            pytest.skip("this file system has no holes")
    for source in "a.tar", "pipe:cat a.tar":
        roccv("copy", source, "-o", "x.npy")
        assert_same(np.load("x.npy"), pixels[None])


def test_many_links_in_a_tar(roccv):
    images = noise(5000, 1, 1, 3)
    with tarfile.open("a.tar", "w") as tar:
        for i, image in enumerate(images):
            member = tarfile.TarInfo(f"{i}.ppm")
            member.size = 14
            tar.addfile(member, io.BytesIO(b"P6 1 1 255\n" + image.tobytes()))
        for i in range(len(images)):
            link = tarfile.TarInfo(f"again-{i}.ppm")
            link.type, link.linkname = tarfile.LNKTYPE, f"{i}.ppm"
            tar.addfile(link)
    roccv("copy", "a.tar", "-o", "x.npy")
    assert_same(np.load("x.npy"), np.concatenate([images, images]))


def test_an_unknown_number_of_inputs_is_not_one(roccv):
    make_tar("a.tar", {f"{i}.png": PNG for i in range(30)})
    os.truncate("a.tar", 4000)
    done = roccv("copy", "a.tar", "-o", "x.npy", "--max-failures=1", status=1)
    assert "unknown number" in done.stderr

    make_classes(a=1, b=1)
    Path("in/b").chmod(0)
    as_user = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    job = [*as_user, PROGRAM, "copy", "in", "-o", "y.npy", "--max-failures=1"]
    done = subprocess.run(job, capture_output=True, text=True, check=False)
    Path("in/b").chmod(0o755)
    assert (done.returncode, "in/b: cannot be read" in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize("stray", ["README.txt", ".DS_Store", "a.png", "__MACOSX/in/a/._0.png"])
def test_a_stray_file_above_the_classes_moves_no_label(roccv, stray):
    paths = make_classes(a=1, b=1)
    Path(stray).parent.mkdir(parents=True, exist_ok=True)
    Path(stray).write_text("no image")
    Path("list").write_text("\n".join(str(Path(path).absolute()) for path in [stray, *paths]))
    assert labels(roccv, "--files-from=list", "--max-failures=1") == [0, 1]


@pytest.mark.parametrize("source", ["in/a in/b", "in/a/0.png in/b/0.png", "in.tar"])
def test_given_classes_are_found_among_any_folders(roccv, source):
    make_classes(a=1, b=1)
    subprocess.run(["tar", "--sort=name", "-cf", "in.tar", "in"], check=True)
    Path("names").write_text("b\na\n")
    assert labels(roccv, *source.split(), "--classes=names") == [1, 0]


def test_shards_must_agree_on_the_classes(roccv):
    make_classes(b=4)
    job = ["copy", "in", "-o", "out/%d.tar", "--labels=cls", "--shard-size=2"]
    roccv(*job, "--shard=0/2")
    Path("in/a").mkdir()
    assert "classes" in roccv(*job, "--shard=1/2", status=2).stderr
