"""verify, compare, the bench gate and the scripts never pass over what they did not check."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
import xxhash
from annotated import BOXES, MASKS, PALETTE, make_data_set, read_mask, save_mask, write_coco
from conftest import PROGRAM
from image_files import noise, read_manifest, save
from PIL import Image
from safetensors.numpy import save_file

pytestmark = pytest.mark.usefixtures("in_tmp_path")

ROOT = Path(__file__).parent.parent


def make_classes():
    for seed, name in enumerate(["cat/a.png", "dog/b.png"]):
        save(Path("in", name), noise(24, 32, 3, seed=seed))


def write_tar(path, members):
    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as tar:
        for name, data in members:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))


def members_of(path):
    with tarfile.open(path) as tar:
        return [(member.name, tar.extractfile(member).read()) for member in tar]


def png_bytes(pixels):
    return save(Path("member.png"), pixels).read_bytes()


def change_byte(path, offset):
    data = bytearray(Path(path).read_bytes())
    data[offset] ^= 1
    Path(path).write_bytes(data)


DAMAGE = {
    "zeroed": lambda data: bytes(len(data)),
    "cut": lambda data: data[: len(data) // 2],
    "short": lambda data: data[:-1],
    "longer": lambda data: data + b"\0",
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("options", "file"),
    [
        *(
            (f"-o out --format {kind}", f"out/dog/b.{kind}")
            for kind in ["jpg", "webp", "png", "npy"]
        ),
        ("-o out --format png --dtype f32", "out/dog/b.png"),
        ("-o out.tar --format jpg", "out.tar"),
        ("-o out.npy", "out.npy"),
        ("-o out.safetensors", "out.safetensors"),
        ("-o out.npy --labels labels.npy", "labels.npy"),
    ],
)
def test_verify_finds_damage_in_every_kind_of_output(roccv, options, file, damage):
    make_classes()
    roccv("flip", "in", *options.split(), "--manifest=m.jsonl")
    roccv("verify", "m.jsonl", "--outputs")
    Path(file).write_bytes(DAMAGE[damage](Path(file).read_bytes()))
    assert f"changed output: {file}" in roccv("verify", "m.jsonl", "--outputs", status=1).stdout


def test_a_manifest_has_the_hash_of_the_bytes_written(roccv, device):
    make_classes()
    for output in ["out", "out.tar"]:
        roccv("flip", "in", "-o", output, "--format=jpg", "--manifest=m.jsonl", "--device", device)
        line = read_manifest(Path("m.jsonl"))[1][0]
        assert line["output_hash"] == xxhash.xxh3_128_hexdigest(Path("out/cat/a.jpg").read_bytes())


@pytest.mark.parametrize("member", range(4))
def test_verify_finds_a_changed_picture_or_class_in_a_tar(roccv, member):
    make_classes()
    roccv("flip", "in", "-o", "out.tar", "--format=jpg", "--labels=cls", "--manifest=m.jsonl")
    with tarfile.open("out.tar") as tar:
        info = tar.getmembers()[member]
    change_byte("out.tar", info.offset_data + info.size // 2)
    found = roccv("verify", "m.jsonl", "--outputs", status=1).stdout
    assert found == f"changed output: out.tar:{info.name[:-4]}.jpg\n"


@pytest.mark.parametrize(
    "rearrange",
    [
        lambda members: members[1:],
        lambda members: members[:-1],
        lambda members: members[2:] + members[:2],
        lambda members: [("z.txt", b"z"), *members],
        lambda members: [*members[:2], ("cat/a.txt", b"z"), *members[2:]],
        lambda members: [*members, ("z.txt", b"z")],
    ],
    ids=["no picture", "no class", "order", "first", "companion", "last"],
)
def test_verify_finds_members_that_are_missing_moved_or_added(roccv, rearrange):
    def repack(members):
        write_tar("out.tar", members)
        os.truncate("out.tar", sum(512 + -(-len(data) // 512) * 512 for _, data in members) + 1024)

    make_classes()
    roccv("flip", "in", "-o", "out.tar", "--labels=cls", "--manifest=m.jsonl")
    members = members_of("out.tar")
    repack(members)
    roccv("verify", "m.jsonl", "--outputs")
    repack(rearrange(members))
    assert "changed output" in roccv("verify", "m.jsonl", "--outputs", status=1).stdout


def test_a_sample_of_two_pictures_verifies(roccv):
    picture = png_bytes(noise(8, 8, 3))
    write_tar("in.tar", [("k.a.png", picture), ("k.txt", b"text"), ("k.b.png", picture)])
    roccv("flip", "in.tar", "-o", "out.tar", "--manifest=m.jsonl")
    assert "2 outputs as recorded" in roccv("verify", "m.jsonl", "--outputs").stderr


def test_verify_finds_a_label_that_has_moved(roccv):
    make_classes()
    roccv("flip", "in", "-o", "out.npy", "--labels=labels.npy", "--manifest=m.jsonl")
    Path("in/cow").mkdir()
    found = roccv("verify", "m.jsonl", status=1).stdout
    assert found == "changed result: dog/b.png: its label, 1, is now 2\n"


@pytest.mark.parametrize("options", [[], ["-o", "-", "--format=npy"]])
def test_outputs_that_were_never_stored_cannot_be_verified(roccv, options):
    roccv("flip", "synth:noise,size=4", "--manifest=m.jsonl", *options)
    assert "leave out --outputs" in roccv("verify", "m.jsonl", "--outputs", status=2).stderr


def test_resuming_does_not_record_a_damaged_file_as_sound(roccv):
    make_classes()
    roccv("flip", "in", "-o", "out", "--format=jpg")
    sound = Path("out/cat/a.jpg").read_bytes()
    change_byte("out/cat/a.jpg", -9)
    roccv("flip", "in", "-o", "out", "--format=jpg", "--resume", "--manifest=m.jsonl")
    assert Path("out/cat/a.jpg").read_bytes() == sound


@pytest.mark.parametrize(
    "edit",
    [
        lambda coco: coco["images"][0].update(file_name="c.png"),
        lambda coco: coco["images"][0].update(width=5),
        lambda coco: coco["annotations"][0].update(area=1),
        lambda coco: coco["annotations"][0].update(iscrowd=1),
        lambda coco: coco["annotations"].append(coco["annotations"][0] | {"image_id": 9}),
        lambda coco: coco["images"].append({"id": 9, "file_name": "z.png"}),
        lambda coco: coco["categories"][0].update(name="other"),
    ],
    ids=["name", "width", "area", "crowd", "orphan", "image", "category"],
)
def test_verify_covers_all_of_a_coco_file(roccv, edit):
    make_data_set()
    roccv("flip", "in", *BOXES, "--manifest=m.jsonl")
    coco = json.loads(Path("out.json").read_text())
    write_coco(coco, "out.json")
    roccv("verify", "m.jsonl", "--outputs")
    edit(coco)
    write_coco(coco, "out.json")
    assert "changed output: out.json" in roccv("verify", "m.jsonl", "--outputs", status=1).stdout


def test_verify_covers_a_masks_palette(roccv):
    make_data_set()
    roccv("flip", "in", *MASKS, "--manifest=m.jsonl")
    save_mask("out-masks/c.png", read_mask("out-masks/c.png"), PALETTE[::-1])
    assert "out-masks/c.png" in roccv("verify", "m.jsonl", "--outputs", status=1).stdout


def test_a_later_copy_that_is_not_on_record_is_found(roccv):
    roccv("flip", "synth:noise,size=4", "--repeat=2", "--manifest=m.jsonl")
    Path("m.jsonl").write_text(Path("m.jsonl").read_text().replace('"copy":1', '"copy":5'))
    found = roccv("verify", "m.jsonl", status=1).stdout
    assert [line.split(":")[0] for line in found.splitlines()] == ["added input", "missing input"]


def save_pages(path, value):
    pages = [Image.fromarray(np.full((4, 4), level, "u1")) for level in (0, value)]
    pages[0].save(path, save_all=True, append_images=pages[1:])


WRITERS = {
    "x.safetensors": lambda path, n: save_file({"images": np.full((2, 5, 6, 3), n, "u1")}, path),
    "two.safetensors": lambda path, n: save_file(
        {"images": np.zeros((2, 5, 6, 3), "u1"), "labels": np.int64([0, n])}, path
    ),
    "shape.safetensors": lambda path, n: save_file({"a": np.zeros((n, 2 // n), "i8")}, path),
    "x.tar": lambda path, n: write_tar(path, [("a.png", png_bytes(np.full((4, 4), n, "u1")))]),
    "cls.tar": lambda path, n: write_tar(
        path, [("a.png", png_bytes(noise(4, 4))), ("a.cls", b"%d" % n)]
    ),
    "name.tar": lambda path, n: write_tar(path, [(f"{n}.png", png_bytes(noise(4, 4)))]),
    "order.tar": lambda path, n: write_tar(path, [("a.txt", b""), ("b.txt", b"")][:: 3 - 2 * n]),
    "twice.tar": lambda path, n: write_tar(path, [("a.txt", b""), ("a.txt", b"%d" % n)]),
    "x.bin": lambda path, n: path.write_bytes(bytes(3 << 20) + bytes([n])),
    "labels.npy": lambda path, n: np.save(path, np.int64([0, n])),
    "double.npy": lambda path, n: np.save(path, np.full((2, 3, 3, 1), 1 + n * 1e-12)),
    "pages.tif": save_pages,
}


@pytest.mark.parametrize("name", WRITERS)
def test_compare_sees_a_difference_in_any_file(roccv, name):
    for folder, number in [("a", 1), ("same", 1), ("other", 2)]:
        save(Path(folder, "picture.png"))
        WRITERS[name](Path(folder, name), number)
    for inner in ["", name]:
        assert roccv("compare", Path("a", inner), Path("same", inner)).stdout.endswith(
            "identical\n"
        )
        roccv("compare", Path("a", inner), Path("other", inner), status=1)
    assert roccv("compare", "a", "other", status=1).stdout.startswith(name)
    patterns = [f"--exclude=*{Path(name).suffix}", "--exclude=*.jsonl"]
    assert "left out" in roccv("compare", "a", "other", *patterns).stdout


@pytest.mark.parametrize("stack", ["x.npy", "x.safetensors"])
@pytest.mark.parametrize("pipeline", ["copy", "convert=f16|layout=chw"])
def test_equal_runs_are_identical_with_all_that_they_write(roccv, stack, pipeline):
    make_classes()
    for side in "ab":
        files = f"-o {side}/{stack} --labels {side}/labels.npy --manifest {side}/m.jsonl"
        roccv(pipeline, "in", *files.split())
    found = json.loads(roccv("compare", "a", "b", "--json").stdout)
    assert (found["files"], found["values"]) == (3, 2 * 24 * 32 * 3 + len(["cat", "dog"]))


def test_safetensors_and_tars_are_compared_by_their_values(roccv):
    a = noise(5, 6, 3)[None].repeat(2, axis=0) // 2
    b = a.copy()
    b[1, 2, 3, 0] += 2
    np.save("a.npy", a)
    save_file({"pixels": b}, "b.safetensors")
    write_tar("a.tar", [("k.png", png_bytes(a[1]))])
    write_tar("b.tar", [("k.png", png_bytes(b[1]))])
    for pair, place in [(["a.npy", "b.safetensors"], "row 1"), (["a.tar", "b.tar"], "k.png")]:
        assert "within" in roccv("compare", *pair, "--tolerance=2").stdout
        assert f"{place}, x=3, y=2" in roccv("compare", *pair, "--tolerance=1", status=1).stdout


def test_compare_counts_hidden_files_and_opens_no_pipe(roccv):
    save(Path("a/x.png"))
    shutil.copytree("a", "b")
    Path("a/.DS_Store").write_text("x")
    assert json.loads(roccv("compare", "a", "b", "--json").stdout)["left_out"] == 1
    for side in "ab":
        os.mkfifo(f"{side}/pipe.png")
        os.symlink("nowhere", f"{side}/link.txt")
    assert "of which 2 differ" in roccv("compare", "a", "b", status=1, timeout=60).stdout


@pytest.mark.parametrize(
    ("values", "dtype", "tolerance", "status"),
    [
        ([0, 0.25, 0.5, 1], "f4", 1, 2),
        ([0, 0.25, 0.5, 1], "f2", 2, 2),
        ([-0.03, 0.25, 0.5, 0.99], "f4", 1, 2),
        ([0, 0, 0, 0], "f4", 1, 2),
        ([0, 0.25, 0.5, 1], "f4", 0.004, 1),
        ([0, 0.25, 0.5, 2], "f4", 2, 0),
        ([0, 1, 2, 255], "u1", 255, 2),
        ([0, 1, 1, 0], "u1", 1, 0),
        ([0, 1, 2, 255], "u2", 255, 0),
    ],
)
def test_a_tolerance_from_black_to_white_is_refused(roccv, values, dtype, tolerance, status):
    np.save("a.npy", np.zeros((2, 2), dtype))
    np.save("b.npy", np.array(values, dtype).reshape(2, 2))
    done = roccv("compare", "a.npy", "b.npy", "--tolerance", tolerance, status=status)
    assert ("spans black to white" in done.stderr) == (status == 2)


def test_files_of_bytes_do_not_excuse_a_blind_tolerance_for_floats(roccv):
    for side, level in [("a", 0), ("b", 1)]:
        save(Path(side, "x.png"))
        np.save(f"{side}/y.npy", np.full((2, 2), level, "f4"))
    assert "a/y.npy" in roccv("compare", "a", "b", "--tolerance=1", status=2).stderr


QUICK = ["--size=16", "--steps=2", "--threads=1"]


@pytest.fixture(scope="module")
def baseline(roccv):
    """Of one row, which any run beats."""
    made = json.loads(roccv("bench", "--stages=flip", *QUICK, "--device=cpu", "--json=-").stdout)
    return made | {"results": [made["results"][0] | {"images_per_s": 1e-3}]}


@pytest.mark.parametrize(
    ("others", "options", "status"),
    [
        ([{"dtype": "f32"}, {"layout": "chw"}], [], 1),
        ([{"dtype": "f32"}, {"layout": "chw"}], ["--dtype=u8"], 1),
        ([{"dtype": "f32"}, {"layout": "chw"}], ["--dtype=u8", "--layout=hwc"], 0),
        ([{"device": "gpu:7"}, {"batch": 3}], ["--batch=8"], 1),
        ([{"device": "gpu:7"}, {"batch": 3}], ["--batch=8", "--device=cpu"], 0),
        ([{"pipeline": "gauss=3"}, {"size": "8x8"}], [], 0),
        ([{"pipeline": "flip=v,p=0.25"}, {"pipeline": "flip=sideways"}], [], 1),
    ],
)
def test_the_gate_names_rows_that_it_has_not_measured(roccv, baseline, others, options, status):
    (row,) = baseline["results"]
    rows = [row, *(row | other for other in others)]
    Path("b.json").write_text(json.dumps(baseline | {"results": rows}))
    done = roccv("bench", "--stages=flip", *QUICK, *options, "--baseline=b.json", status=status)
    named = [line for line in done.stderr.splitlines() if "not measured" in line]
    for line, other in zip(named, others, strict=True):
        assert str(*other.values()) in line


def test_the_gate_fails_a_stage_that_is_left_out(roccv, baseline):
    row = baseline["results"][0] | {"dtype": "f32"}
    Path("b.json").write_text(
        json.dumps(baseline | {"results": [row, row | {"pipeline": "equalize"}]})
    )
    arguments = ["--stages=flip,equalize", "--dtype=f32", *QUICK, "--baseline=b.json"]
    assert "not measured: equalize" in roccv("bench", *arguments, status=1).stderr


@pytest.mark.parametrize(
    ("encode", "status", "message"),
    [
        (lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), 0, "0 of 1 rows"),
        *((lambda t, e=e: t.encode(e), 2, "UTF-16") for e in ["utf-16", "utf-16-le", "utf-16-be"]),
        (lambda text: f"{text}\n{text}".encode(), 2, "more than one"),
        (lambda text: b"", 2, "not JSON"),
    ],
)
def test_a_baseline_is_read_whole_or_its_fault_is_named(roccv, baseline, encode, status, message):
    Path("b.json").write_bytes(encode(json.dumps(baseline, indent=1)))
    done = roccv("bench", "--stages=flip", *QUICK, "--baseline=b.json", status=status)
    assert message in done.stderr


@pytest.mark.parametrize(("ci", "status"), [("true", 1), ("", 0)])
def test_a_slurm_that_does_not_start_fails_in_ci(ci, status):
    """Its packages seem to be installed, and its first daemon fails."""
    Path("bin").mkdir()
    for name, body in [("dpkg-query", "echo installed"), ("mungekey", ":"), ("munged", "exit 1")]:
        Path("bin", name).write_text(f"#!/bin/sh\n{body}\n")
        Path("bin", name).chmod(0o755)
    path = f"{Path('bin').resolve()}:{os.environ['PATH']}"
    environment = os.environ | {"CI": ci, "PATH": path, "ROCCV": PROGRAM}
    done = subprocess.run(
        [ROOT / "scripts/check-slurm"], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == status
    assert "Slurm" in (done.stderr if status else done.stdout.partition("Skipped")[2])


def script(name, *arguments):
    command = [sys.executable, ROOT / "bench" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in --parts=gpu-jobs", "nothing was measured"),
        ("--parts=pipeline,operators", "need a folder of photos"),
        ("--peers=npp --stages=flip --shapes=1080p-u8", "no figure of npp"),
    ],
)
def test_a_comparison_with_peers_fails_for_what_it_left_out(arguments, cause):
    save(Path("in/a.jpg"))
    common = ["-o", "r.json", "--roccv", PROGRAM, "--seconds=0", "--devices=cpu"]
    done = script("compare_peers.py", *arguments.split(), *common)
    assert done.returncode != 0
    assert cause in done.stderr


def test_a_peer_that_has_ceased_to_agree_loses_its_earlier_figure():
    row = {"part": "operators", "device": "cpu", "shape": "1080p-u8", "operator": "flip=h"}
    ours = row | {"who": "roccv", "mpix_per_s": 300, "images_per_s": 145}
    theirs = row | {"who": "opencv"}
    verdicts = {"1.json": "same", "2.json": "differs"}
    for name, verdict in verdicts.items():
        record = {"roccv_peers": 1, "date": "", "version": "", "failures": []}
        record["machine"] = {"cpu": "", "cores": 1, "gpu": None}
        figures = {"mpix_per_s": 123, "agreement": verdict, "mean_difference": 9}
        Path(name).write_text(json.dumps(record | {"results": [ours, theirs | figures]}))
    shutil.copy(ROOT / "docs/performance.md", ".")
    for names, is_shown in [(["1.json"], True), (list(verdicts), False)]:
        assert script("analyze_results.py", *names, "--docs=.").returncode == 0
        assert ("| flip=h | 300 | 123 |" in Path("performance.md").read_text()) == is_shown
