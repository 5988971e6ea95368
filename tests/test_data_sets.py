"""Lists, streams, labels, safetensors, tars and shards, as the real readers see them."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
import webdataset
from conftest import PROGRAM
from image_files import (
    assert_same,
    contents,
    files_under,
    make_classes,
    make_tar,
    noise,
    pillow_pixels,
    read_manifest,
    save,
)
from safetensors.torch import load, load_file
from torchvision.datasets import ImageFolder

pytestmark = pytest.mark.usefixtures("in_tmp_path")

RANDOM = "rcrop=8|flip=h,p=0.5"


def piped(*arguments, data=b"", status=0):
    done = subprocess.run([PROGRAM, *arguments], input=data, capture_output=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout


def samples(*tars):
    return list(webdataset.WebDataset(list(map(str, tars)), shardshuffle=False).decode("rgb8"))


def lines_of(manifest):
    return read_manifest(Path(manifest))[1]


def test_stack_and_labels_are_image_folders(roccv, device):
    make_classes(cat=3, Dog=2, zebra=1, **{"10": 1, "9": 2})
    roccv("copy", "in", "-o", "x.npy", "--labels", "y.npy", "--device", device, "--batch", 4)
    images, labels = zip(*ImageFolder("in"), strict=True)
    assert_same(np.load("x.npy"), np.stack(images))
    assert_same(np.load("y.npy"), np.array(labels, np.int64))


def test_classes_are_numbered_before_failures_shards_and_copies(roccv):
    make_classes(a=1, b=1, d=2)
    Path("in/c").mkdir()
    Path("in/a/0.png").write_text("spoilt")
    roccv("copy", "in", "-o", "x.npy", "--labels", "y.npy", "--repeat", 2, status=1)
    assert np.load("y.npy").tolist() == [1, 1, 3, 3, 3, 3]
    roccv("copy", "in", "-o", "x{shard}.npy", "--labels", "y{shard}.npy", "--shard", "1/2")
    assert np.load("y1.npy").tolist() == [1, 3]


def test_labels_stay_aligned_past_files_that_are_no_images(roccv):
    paths = make_classes(a=4, b=6)
    Path("in/a/e.jpg").touch()
    Path("in/a/h.jpg").write_text("<html>Not found</html>")
    message = roccv("copy", "in", "-o", "x.npy", "--labels", "y.npy", status=1).stderr
    assert all(name in message for name in ("e.jpg", "h.jpg"))
    assert_same(np.load("x.npy"), np.stack([pillow_pixels(path) for path in paths]))
    assert np.load("y.npy").tolist() == [0] * 4 + [1] * 6


def test_input_in_no_class_is_labelled_minus_one_with_a_warning(roccv):
    make_classes(a=1)
    save(Path("in/stray.png"), noise(12, 16, 3))
    assert "label -1" in roccv("copy", "in", "-o", "x.npy", "--labels", "y.npy").stderr
    assert np.load("y.npy").tolist() == [0, -1]


def test_list_has_the_classes_of_its_folder(roccv):
    paths = make_classes(a=1, b=2)
    Path("list").write_text("\n".join(str(path.absolute()) for path in reversed(paths)))
    roccv("copy", "--files-from", "list", "-o", "x.npy", "--labels", "y.npy")
    assert np.load("y.npy").tolist() == [1, 1, 0]


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_large_rows_close_up_round_failures(roccv, threads):
    images = [noise(160, 150, 3, seed=i) for i in range(24)]
    for i, image in enumerate(images):
        save(Path(f"in/{i:02}.bmp"), image if i % 5 != 3 else image[1:])
    roccv("copy", "in", "-o", "x.npy", "--threads", threads, status=1)
    expected = io.BytesIO()
    np.save(expected, np.stack([image for i, image in enumerate(images) if i % 5 != 3]))
    assert Path("x.npy").read_bytes() == expected.getvalue()


@pytest.mark.parametrize("dtype", ["u8", "i8", "f16", "f32", "bf16"])
@pytest.mark.parametrize("layout", ["hwc", "chw"])
def test_safetensors(roccv, dtype, layout):
    make_classes(a=3)
    pipeline = f"convert={dtype}|layout={layout}"
    roccv(pipeline, "in", "-o", "x.safetensors", "--manifest", "m.jsonl")
    roccv(pipeline.replace("bf16", "f32"), "in", "-o", "x.npy")
    expected = torch.from_numpy(np.load("x.npy"))
    torch.testing.assert_close(
        load_file("x.safetensors"),
        {"images": expected.bfloat16() if dtype == "bf16" else expected},
        rtol=0,
        atol=0,
    )
    assert "3 outputs as recorded" in roccv("verify", "m.jsonl", "--outputs").stderr


@pytest.mark.parametrize(("output", "offset"), [("x.safetensors", -1), ("x.tar", 700)])
def test_verify_sees_a_changed_byte(roccv, output, offset):
    make_classes(a=2)
    roccv("copy", "in", "-o", output, "--format", "npy", "--manifest", "m.jsonl")
    data = bytearray(Path(output).read_bytes())
    data[offset] ^= 1
    Path(output).write_bytes(data)
    assert roccv("verify", "m.jsonl", "--outputs", status=1).stdout.count("changed output") == 1


@pytest.mark.parametrize("extension", ["png", "jpg", "tiff"])
def test_standard_input_to_output_keeps_the_format(roccv, extension):
    source = save(Path(f"in.{extension}"))
    roccv("flip=h", source, "-o", f"out.{extension}")
    sent = piped("flip=h", "-", "-o", "-", data=source.read_bytes())
    assert sent == Path(f"out.{extension}").read_bytes()


@pytest.mark.parametrize("extension", ["npy", "safetensors", "tar"])
def test_standard_output_gets_what_a_file_would_despite_failures(roccv, extension):
    make_classes(a=3)
    Path("in/a/1.png").write_text("spoilt")
    roccv("copy", "in", "-o", f"x.{extension}", status=1)
    sent = piped("copy", "in", "-o", "-", "--format", extension, status=1)
    assert sent == Path(f"x.{extension}").read_bytes()
    assert extension != "safetensors" or len(load(sent)["images"]) == 2


def test_list_gives_order_and_names_that_stay_inside_the_output(roccv):
    paths = make_classes(a=2, b=1)
    Path("here").mkdir()
    listed = f"../{paths[2]}\n{paths[0].absolute()}\n"
    roccv("copy", "--files-from", "-", "-o", "out", input=listed, cwd="here")
    expected = [str(paths[2]), str(paths[0].absolute())[1:]]
    assert files_under(Path("here/out")) == sorted(expected)


@pytest.mark.parametrize("form", ["\ufeff{}\r\n{}\r\n\r\n", "{}\r{}", "\n{} \n \t\n{}\t"])
def test_list_reads_the_same_however_it_was_saved(roccv, form):
    paths = make_classes(**{"l'été 1": 2})
    made = []
    for text in "{}\n{}\n", form:
        Path("list.txt").write_bytes(text.format(*paths).encode())
        roccv(RANDOM, "--files-from", "list.txt", "-o", "out/x.npy", "--manifest", "out/m.jsonl")
        made.append(contents("out"))
    assert made[0] == made[1]


@pytest.mark.parametrize(("data", "advice"), [("a".encode("utf-16"), "UTF-8"), (b"a\0b\0", "-0")])
def test_list_that_cannot_be_read_as_lines(roccv, data, advice):
    Path("list.txt").write_bytes(data)
    assert advice in roccv("copy", "--files-from", "list.txt", "-o", "out", status=2).stderr


def test_list_with_nuls_and_its_manifest(roccv):
    names = ["new\nline.png", " a.png", os.fsdecode(b"caf\xe9.png")]
    for name in names:
        save(Path(name))
    roccv(RANDOM, "--files-from", "-", "-0", "--manifest", "m/m.jsonl", input="\0".join(names))
    assert [line["input"] for line in lines_of("m/m.jsonl")] == [*names[:2], "caf\\xe9.png"]
    assert "3 results as recorded" in roccv("verify", "m.jsonl", cwd="m").stderr


def test_folder_to_tars_with_classes(roccv, device):
    paths = make_classes(cat=3, dog=2)
    options = ["--shard-size", 2, "--labels", "cls", "--manifest", "m.jsonl", "--device", device]
    roccv("copy", "in", "-o", "out/x-%05d.tar", *options)
    tars = [f"out/x-0000{i}.tar" for i in range(3)]
    assert [len(samples(tar)) for tar in tars] == [2, 2, 1]
    for sample, path, label in zip(samples(*tars), paths, [0, 0, 0, 1, 1], strict=True):
        assert (sample["__key__"], sample["cls"]) == (f"{path.parent.name}/{path.stem}", label)
        assert_same(sample["png"], pillow_pixels(path))
    assert (lines_of("m.jsonl")[3]["output"], lines_of("m.jsonl")[3]["member"]) == (
        tars[1],
        "dog/0.png",
    )
    assert "5 outputs as recorded" in roccv("verify", "m.jsonl", "--outputs").stderr


def write_shard(name, count, first=0):
    images = [noise(12, 16, 3, seed=first + i) for i in range(count)]
    with webdataset.TarWriter(name) as tar:
        for i, image in enumerate(images):
            tar.write({"__key__": f"{i:03}", "png": image, "cls": i + 5, "json": {"n": first + i}})
    return images


def test_tars_to_tar_carries_the_other_members(roccv):
    images = write_shard("a.tar", 2) + write_shard("b.tar", 1, first=2)
    roccv("flip=h|layout=chw", "a.tar", "b.tar", "-o", "out.tar", "--repeat", 2)
    found = samples("out.tar")
    assert [sample["__key__"] for sample in found] == [
        f"{key}-{copy}" for key in ("a/000", "a/001", "b/000") for copy in (0, 1)
    ]
    for i, sample in enumerate(found):
        assert (sample["cls"], sample["json"]) == ([5, 6, 5][i // 2], {"n": i // 2})
        assert_same(sample["npy"], images[i // 2][:, ::-1].transpose(2, 0, 1))


def test_tar_to_stack_takes_its_classes(roccv):
    images = write_shard("a.tar", 3)
    roccv("copy", "a.tar", "-o", "x.npy", "--labels", "y.npy")
    assert_same(np.load("x.npy"), np.stack(images))
    assert np.load("y.npy").tolist() == [5, 6, 7]


def test_sample_with_two_pictures_stays_one(roccv):
    picture = save(Path("a.png")).read_bytes()
    make_tar("in.tar", {"k.left.png": picture, "k.right.png": picture, "k.txt": b"a pair"})
    roccv("copy", "in.tar", "-o", "out.tar")
    (sample,) = samples("out.tar")
    assert sample.keys() >= {"left.png", "right.png", "txt"}


def test_dotted_and_long_names_are_samples_of_their_own(roccv):
    stems = ["a.1", "a.2", "é" * 100]
    for stem in stems:
        save(Path(f"in/v1.0/{stem}.png"))
    roccv("copy", "in", "-o", "out.tar")
    found = samples("out.tar")
    assert [sample["__key__"] for sample in found] == ["v1.0/a_1", "v1.0/a_2", f"v1.0/{stems[2]}"]
    assert all("png" in sample for sample in found)


def test_failures_move_nothing_between_tars(roccv):
    paths = make_classes(a=6)
    for path in paths[1:4]:
        path.write_text("spoilt")
    roccv("copy", "in", "-o", "%d.tar", "--shard-size", 2, status=1)
    names = []
    for number in range(3):
        with tarfile.open(f"{number}.tar") as tar:
            names.append(tar.getnames())
    assert names == [["a/0.png"], [], ["a/4.png", "a/5.png"]]


@pytest.mark.parametrize("source", ["in", "a.tar b.tar"])
@pytest.mark.parametrize("output", ["{}", "{}/%02d.tar --shard-size 2"])
def test_shards_together_write_what_one_run_does(roccv, source, output):
    make_classes(a=4, b=3)
    write_shard("a.tar", 3)
    write_shard("b.tar", 4, first=3)
    roccv(RANDOM, *source.split(), "-o", *output.format("whole").split())
    for index in range(5):
        options = ["--shard", f"{index}/5", "--manifest", "m{shard}.jsonl"]
        roccv(RANDOM, *source.split(), "-o", *output.format("parts").split(), *options)
        roccv("verify", f"m{index}.jsonl", "--outputs")
    assert contents("parts") == contents("whole")


def test_shard_takes_every_nth_input_or_tar(roccv):
    make_classes(a=5)
    roccv("copy", "in", "--shard", "1/3", "--manifest", "{shard}.jsonl")
    assert [line["input"] for line in lines_of("1.jsonl")] == ["a/1.png", "a/4.png"]
    for name in "abc":
        write_shard(f"{name}.tar", 2)
    roccv("copy", "a.tar", "b.tar", "c.tar", "--shard", "0/2", "-o", "out-{shard}-%d.tar")
    keys = [sample["__key__"] for sample in samples("out-0-0.tar")]
    assert keys == ["a/000", "a/001", "c/000", "c/001"]


def test_shards_pad_to_the_largest_image_of_them_all(roccv):
    for name, side in ("a", 4), ("b", 9):
        make_tar(f"{name}.tar", {"0.png": save(Path("x.png"), noise(side, side, 3)).read_bytes()})
    roccv("padstack", "a.tar", "b.tar", "--shard", "0/2", "-o", "{shard}.npy")
    assert np.load("0.npy").shape == (1, 9, 9, 3)


@pytest.mark.parametrize(
    ("environment", "outcome"),
    [
        ({"RANK": "1", "WORLD_SIZE": "2", "SLURM_PROCID": "0", "SLURM_NTASKS": "1"}, "1.npy"),
        ({"SLURM_PROCID": "2", "SLURM_NTASKS": "3", "SLURM_STEP_ID": "0"}, "2.npy"),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "1", "SLURM_ARRAY_TASK_ID": "4"}, "_TASK_ID/N"),
        ({"RANK": "2", "WORLD_SIZE": "2"}, "RANK=2"),
        ({}, "WORLD_SIZE"),
    ],
)
def test_shard_auto(roccv, environment, outcome):
    make_classes(a=3)
    done = roccv("copy", "in", "-o", "{shard}.npy", "--shard=auto", env=environment, status=None)
    if outcome.endswith(".npy"):
        assert_same(np.load(outcome)[0], pillow_pixels(f"in/a/{outcome[0]}.png"))
    else:
        assert done.returncode == 2
        assert outcome in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("in -o x.npy --shard 0/2", "{shard}"),
        ("in -o x.tar --shard 0/2", "{shard}"),
        ("in -o out --manifest m.jsonl --shard 0/2", "{shard}"),
        ("in -o x{shard}.npy --labels y.npy --shard 0/2", "{shard}"),
        ("in -o in/out{shard} --shard 0/2", "outside"),
        ("in -o out --shard 2/2", "from 0"),
        ("in -o out --format bmp --shard 0/2", "both"),
        ("in -o x.tar", "both"),
        ("in -o out --labels y.npy", "stack"),
        ("in -o x.npy --labels y.txt", ".npy"),
        ("in -o x.npy --labels x.npy", "labels"),
        ("in -o x.npy --resume", "folder or tars"),
        ("in -o x.npy --shard-size 5", "%05d"),
        ("in -o x.safetensors --format png", "contradicts"),
        ("in -o x.tar.gz", "cannot write"),
        ("in -o -", "--format npy"),
        ("0.tar 1.tar -o 1.tar", "overwrite"),
        ("1.tar -o %d.tar --shard-size 1", "overwrite"),
        ("--files-from nowhere -o out", "nowhere"),
        ("- --files-from - -o out", "only once"),
    ],
)
def test_refused_before_anything_is_written(roccv, arguments, words):
    save(Path("in/a.jpg"))
    save(Path("in/a.png"))
    write_shard("0.tar", 2)
    write_shard("1.tar", 2)
    before = contents(".")
    assert words in roccv("copy", *arguments.split(), input="", status=2).stderr
    assert contents(".") == before
