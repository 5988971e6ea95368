"""What one run has left, or is still writing, never passes for another's results."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM
from image_files import contents, encoded, files_under, make_classes, make_tar, noise, wait_until

sys.path.append(str(Path(__file__).parent.parent / "bench"))
from peers.storage import slow_environment

pytestmark = pytest.mark.usefixtures("in_tmp_path")

FOLDER = ["-o", "out"]
TARS = ["-o", "out/%02d.tar", "--shard-size", "2"]
either_output = pytest.mark.parametrize("output", [FOLDER, TARS], ids=["folder", "tars"])


def counts(roccv, *arguments, **options):
    report = json.loads(roccv(*arguments, "--resume", "--report=-", **options).stdout)
    return report["images"], report["resumed"]


def assert_as_afresh(roccv, *job):
    resumed = contents("out")
    shutil.rmtree("out")
    roccv(*job)
    assert resumed == contents("out")


def write_keeping_times(path, data):
    before = os.stat(path)
    Path(path).write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def make_bitmaps(folder, seed):
    Path(folder).mkdir()
    for i in range(4):
        Path(folder, f"{i}.bmp").write_bytes(encoded(noise(8, 8, 3, seed=seed + i), "bmp"))
        os.utime(Path(folder, f"{i}.bmp"), (0, 0))


@either_output
def test_no_clock_decides_what_is_finished(roccv, output):
    make_bitmaps("in", 0)
    make_bitmaps("other", 10)
    roccv("flip", "in", *output)
    write_keeping_times("in/1.bmp", Path("other/1.bmp").read_bytes())
    assert counts(roccv, "flip", "in", *output) == (1, 3)
    assert_as_afresh(roccv, "flip", "in", *output)
    assert counts(roccv, "flip", "other", *output)[0] >= 3
    assert_as_afresh(roccv, "flip", "other", *output)


@either_output
def test_a_zeroed_output_is_made_again(roccv, output):
    make_classes(a=4)
    roccv("flip", "in", *output)
    damaged = Path("out", files_under(Path("out"))[-1])
    write_keeping_times(damaged, bytes(damaged.stat().st_size))
    assert counts(roccv, "flip", "in", *output)[0] > 0
    assert_as_afresh(roccv, "flip", "in", *output)


@either_output
def test_a_copy_of_the_inputs_rewrites_nothing(roccv, output):
    make_classes(a=4)
    roccv("flip", "in", *output)
    shutil.copytree("in", "copy", copy_function=shutil.copy)
    before = {name: os.stat(f"out/{name}").st_ino for name in files_under(Path("out"))}
    assert counts(roccv, "flip", "copy", *output) == (0, 4)
    assert before == {name: os.stat(f"out/{name}").st_ino for name in before}


@either_output
def test_finished_work_is_not_decoded_again_by_other_shards(roccv, output):
    make_classes(a=6)
    roccv("flip", "in", *output)
    for index in range(2):
        job = ["flip", "in", *output, f"--shard={index}/2", "--resume", "--report=-"]
        assert "decode" not in {step["name"] for step in json.loads(roccv(*job).stdout)["steps"]}


def test_an_input_that_failed_once_joins_its_tar(roccv):
    paths = make_classes(a=4)
    Path("list").write_text("\n".join(map(str, paths)))
    job = ["flip", "--files-from=list", *TARS]
    paths[0].rename("away")
    roccv(*job, status=1)
    Path("away").rename(paths[0])
    assert counts(roccv, *job) == (1, 3)
    assert_as_afresh(roccv, *job)


@either_output
def test_shards_must_have_seen_the_same_inputs(roccv, output):
    make_classes(b=6)
    roccv("flip", "in", *output, "--shard=0/2")
    make_classes(a=1)
    assert "inputs have changed" in roccv("flip", "in", *output, "--shard=1/2", status=2).stderr
    for index in range(2):
        roccv("flip", "in", *output, f"--shard={index}/2")
    assert_as_afresh(roccv, "flip", "in", *output)


def test_runs_share_a_folder_only_under_the_same_settings(roccv):
    paths = make_classes(a=2)
    with subprocess.Popen([PROGRAM, "flip", paths[0], "-", *FOLDER], stdin=subprocess.PIPE) as run:
        wait_until(Path("out/0.png").exists)
        assert "another run" in roccv("invert", paths[1], *FOLDER, status=2).stderr
        roccv("flip", paths[1], *FOLDER)
        run.stdin.write(paths[0].read_bytes())
    assert run.returncode == 0
    assert counts(roccv, "flip", *paths, *FOLDER) == (0, 2)
    roccv("invert", *paths, *FOLDER)


def test_a_shorter_series_leaves_none_of_the_longer(roccv):
    paths = make_classes(a=6)
    roccv("flip", "in", *TARS)
    roccv("flip", *paths[:3], *TARS)
    assert files_under(Path("out")) == ["00.tar", "01.tar"]
    Path("out/05.tar").write_text("mine")
    assert "05.tar is already there" in roccv("flip", "in", *TARS, status=2).stderr


@pytest.mark.parametrize("name", ["x.npy", "x.tar"])
def test_no_results_never_pass_for_the_older_ones(roccv, name):
    paths = make_classes(a=2)
    job = ["flip", "in", "-o", f"out/{{shard}}{name}", "--manifest=out/m{shard}", "--shard=1/2"]
    roccv(*job)
    before = contents("out")
    paths[1].write_text("spoilt")
    assert "left as they were" in roccv(*job, "--max-failures=9", status=1).stderr
    assert all(contents("out")[file] == before[file] for file in files_under(Path("out")))
    paths[1].unlink()
    roccv(*job)
    assert files_under(Path("out")) == ["m1"]


def test_a_tar_that_is_replaced_during_the_run_fails(roccv):
    for name, seed in ("a.tar", 0), ("b.tar", 1):
        make_tar(name, {"0.bmp": encoded(noise(8, 8, 3, seed=seed), "bmp")})
    job = ["copy", "pipe:mv b.tar a.tar", "a.tar", "-o", "x.npy"]
    assert "changed or replaced" in roccv(*job, status=1).stderr
    assert not Path("x.npy").exists()


def test_killed_runs_leave_no_hidden_files_for_good(roccv):
    job = ["copy", "-", "-o", "out/x.npy", "--labels=out/y.npy", "--manifest=out/m.jsonl"]
    frame = encoded(noise(8, 8, 3), "png")
    for _ in range(3):
        with subprocess.Popen([PROGRAM, *job], stdin=subprocess.PIPE) as run:
            run.stdin.write(frame * 2000)
            run.kill()
    assert 0 < len(files_under(Path("out"))) <= 3
    Path("frame").write_bytes(frame)
    with open("frame", "rb") as file:
        roccv(*job, stdin=file)
    assert files_under(Path("out")) == ["m.jsonl", "x.npy", "y.npy"]


def test_slow_storage_changes_no_result(roccv, device, tmp_path):
    make_classes(a=150, b=150)[77].write_text("spoilt")
    slow = slow_environment(tmp_path / "in", tmp_path) | os.environ
    job = ["rcrop=8", tmp_path / "in", "--device", device, "--batch=16", "--repeat=9"]
    roccv(*job, "-o", "quick.npy", status=1)
    roccv(*job, "-o", "slow.npy", env=slow, status=1)
    np.testing.assert_array_equal(np.load("slow.npy"), np.load("quick.npy"))


@pytest.mark.parametrize("job", ["a.tar -o out/%d.tar --manifest m", "pipe:gzip<a.tar -o x.npy"])
def test_memory_does_not_grow_with_the_samples(roccv, job):
    make_tar("one.tar", {"000000.ppm": b"P6 1 1 255\nrgb"})
    member, peaks = Path("one.tar").read_bytes()[:1024], []
    for count in 20_000, 200_000:
        with open("a.tar", "wb") as tar:
            for i in range(count):
                name = b"%06d" % i
                checksum = b"%06o" % (int(member[148:154], 8) + sum(name) - sum(b"000000"))
                tar.write(name + member[6:148] + checksum + member[154:])
            tar.write(bytes(1024))
        shutil.rmtree("out", ignore_errors=True)
        report = json.loads(roccv("copy", *job.split(), "--device=cpu", "--report=-").stdout)
        assert report["images"] == count
        peaks.append(report["peak_memory_bytes"])
    assert peaks[1] - peaks[0] < 200_000 * 50
