"""Whatever goes wrong, it is named, the status tells whose fault it was, and nothing is lost."""

import json
import os
import resource
import shutil
import signal
import struct
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM
from image_files import (
    assert_same,
    contents,
    files_under,
    make_classes,
    make_tar,
    noise,
    pillow_pixels,
    save,
    with_size,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")

OUTPUTS = ["out", "out/x.npy", "out/x.safetensors", "out/x.tar", "out/%d.tar"]
LARGE = "synth:noise,size=200x200,count=12"


def limited(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


def through(wrapper, *arguments):
    """Runs roccv under another program; skips the test if that is not allowed here."""
    if not shutil.which(wrapper[0]):
        pytest.skip(f"{wrapper[0]} is not installed")
    trial = subprocess.run([*wrapper, "true"], capture_output=True, text=True, check=False)
    if trial.returncode:
        pytest.skip(trial.stderr.strip())
    command = [*wrapper, PROGRAM, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("options", "status"),
    [([], 1), (["--max-failures=1"], 1), (["--max-failures=2"], 0)],
)
def test_budget_counts_inputs_and_the_run_goes_on(roccv, options, status):
    for path in make_classes(a=5)[1:3]:
        path.write_text("spoilt")
    done = roccv("copy", "in", "-o", "x.npy", "--repeat", 9, *options, status=status)
    assert all(words in done.stderr for words in ("a/1.png", "a/2.png", "2 failed"))
    assert len(np.load("x.npy")) == 27


@pytest.mark.parametrize(("budget", "last"), [(0, 1), (1, 3)])
def test_fail_fast(roccv, budget, last):
    for path in make_classes(a=7)[1::2]:
        path.write_text("spoilt")
    options = ["--fail-fast", "--max-failures", budget, "--threads", 1]
    message = roccv("copy", "in", "-o", "out", *options, status=1).stderr
    assert f"{last}.png" in message
    assert f"{last + 2}.png" not in message
    assert files_under(Path("out")) == [f"a/{i}.png" for i in range(0, last, 2)]
    roccv("copy", "in", "-o", "stack/x.npy", "--labels", "stack/y.npy", *options, status=1)
    assert files_under(Path("stack")) == []


@pytest.mark.parametrize("output", OUTPUTS)
def test_write_that_fails_leaves_the_older_outputs(roccv, device, output):
    roccv("resize=4", LARGE, "-o", output)
    older = {name: contents("out")[name] for name in files_under(Path("out"))}
    limit = limited(resource.RLIMIT_FSIZE, 100_000)
    done = roccv("copy", LARGE, "-o", output, "--device", device, preexec_fn=limit, status=3)
    assert "cannot write" in done.stderr
    assert {name: contents("out")[name] for name in files_under(Path("out"))} == older


@pytest.mark.parametrize("output", OUTPUTS)
def test_full_disk(output):
    """A small disk of the test's own, which a mapped stack would meet as SIGBUS."""
    Path("out").mkdir()
    script = 'mount -t tmpfs -o size=500k none out || exit; "$@"; s=$?; ls -A out; exit $s'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    done = through(wrapper, "copy", LARGE, "-o", output, "--threads", "4")
    assert done.returncode == 3
    assert "No space left" in done.stderr
    assert ".tmp" not in done.stdout
    assert output == "out" or all(name.startswith(".") for name in done.stdout.split())


@pytest.mark.parametrize("output", [*OUTPUTS, "out/below"])
def test_unwritable_folder(output):
    Path("out").mkdir(0o555)
    wrapper = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else ["env"]
    done = through(wrapper, "copy", LARGE, "-o", output)
    assert done.returncode == 3
    assert done.stderr.count("Permission denied") == 1
    assert os.listdir("out") == []


@pytest.mark.parametrize("extension", ["png", "npy", "tar"])
@pytest.mark.parametrize(("ignores", "status"), [(False, -signal.SIGPIPE), (True, 3)])
def test_closed_pipe(extension, ignores, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [PROGRAM, "copy", "synth:noise,size=8", "-o-", "--format", extension, "--manifest=m.jsonl"],
        stdout=writer,
        stderr=subprocess.PIPE,
        restore_signals=not ignores,  # Python ignores SIGPIPE
        check=False,
    )
    os.close(writer)
    assert (done.returncode, b"Broken pipe" in done.stderr) == (status, ignores)
    assert os.listdir() == []


@pytest.mark.parametrize("lost", ["in/a/1.png", "b.tar"])
def test_file_that_vanishes_after_it_is_listed(lost):
    paths = make_classes(a=3)
    make_tar("b.tar", {"0.png": paths[1].read_bytes()})
    os.mkfifo("slow.png")
    command = [PROGRAM, "copy", "slow.png", lost, paths[2], "-o", "x.npy", "--threads", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        with open("slow.png", "wb") as slow:
            os.remove(lost)
            slow.write(paths[0].read_bytes())
        message = process.stderr.read()
    assert process.returncode == 1
    assert lost in message
    assert "No such file" in message
    assert_same(np.load("x.npy"), np.stack([pillow_pixels(paths[i]) for i in (0, 2)]))


def test_link_to_itself_fails_by_name(roccv):
    make_classes(a=1)
    Path("in/a/self.png").symlink_to("self.png")
    Path("in/a/up").symlink_to("..")
    assert "self.png" in roccv("copy", "in", "-o", "out", status=1).stderr
    assert files_under(Path("out")) == ["a/0.png"]


def test_tar_members_cannot_leave_the_output(roccv, tmp_path):
    picture = save(Path("a.png")).read_bytes()
    names = ["../x.png", "../../y.png", f"{tmp_path}/z.png", "b/../../../w.png"]
    make_tar("in.tar", dict.fromkeys(names, picture))
    roccv("copy", "in.tar", "-o", "deep/er/out")
    made = ["x.png", "y.png", f"{tmp_path}/z.png"[1:], "w.png"]
    assert files_under(Path()) == sorted(
        ["a.png", "in.tar", *(f"deep/er/out/in/{n}" for n in made)]
    )


def test_truncated_tar_gives_what_it_holds(roccv):
    picture = save(Path("a.png")).read_bytes()
    make_tar("in.tar", dict.fromkeys(["0.png", "1.png"], picture))
    os.truncate("in.tar", 2 * len(picture))
    assert "truncated" in roccv("copy", "in.tar", "-o", "out", status=1).stderr
    assert files_under(Path("out")) == ["in/0.png"]


def test_tar_member_of_negative_size_is_damage(roccv):
    picture = save(Path("a.png")).read_bytes()
    with open("in.tar", "wb") as tar:
        for name, data in ("0.png", picture), ("0.cls", b"1"):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            header = bytearray(member.tobuf(tarfile.GNU_FORMAT))
            if name.endswith("cls"):
                header[483:495] = b"\xff" * 11 + b"\0"  # the size of a sparse file, in base 256
                header[148:156] = b"%06o\0 " % (sum(header) - sum(header[148:156]) + 8 * 32)
            tar.write(header + data + bytes(-len(data) % 512))
        tar.write(bytes(1024))
    assert "damaged" in roccv("copy", "in.tar", "-o", "out.tar", status=1).stderr


def vast_header(extension, side):
    if extension == "ppm":
        return f"P6 {side} {side} 255 ".encode()
    data = save(Path(f"small.{extension}"), noise(24, 33, 3)).read_bytes()
    if extension == "tga":
        return data[:12] + struct.pack("<HH", side, side) + data[16:]
    if extension == "gif":
        return data[:6] + struct.pack("<HH", side, side) + data[10:]
    if extension == "tiff":
        for tag, length in (256, 33), (257, 24):
            field = struct.pack("<HHI", tag, 4, 1)
            data = data.replace(field + struct.pack("<I", length), field + struct.pack("<I", side))
        return data
    return with_size(data, extension, side, side)


@pytest.mark.parametrize("extension", ["jpg", "png", "bmp", "tga", "gif", "tiff", "ppm"])
def test_header_past_the_limits_takes_no_memory_and_no_time(roccv, extension):
    def confine():
        limited(resource.RLIMIT_AS, 500_000_000)()
        limited(resource.RLIMIT_CPU, 1)()

    Path(f"vast.{extension}").write_bytes(vast_header(extension, 60000))
    done = roccv("copy", f"vast.{extension}", "-o", "out", preexec_fn=confine, status=1)
    assert "limit is 268435456" in done.stderr


@pytest.mark.parametrize("name", ["vast.ppm", "vast.npy"])
def test_whole_file_past_the_limits_is_not_read(roccv, name):
    np.lib.format.open_memmap("vast.npy", "w+", np.uint8, (20000, 20000, 3))
    Path("vast.ppm").write_bytes(vast_header("ppm", 20000))
    os.truncate("vast.ppm", os.path.getsize("vast.npy"))
    limit = limited(resource.RLIMIT_DATA, 500_000_000)
    done = roccv("copy", name, "-o", "out", preexec_fn=limit, status=1)
    assert "limit is 268435456" in done.stderr


def test_large_files_take_turns_in_memory(roccv):
    """Eight threads would hold 2.4 GB of them at once."""
    Path("large.ppm").write_bytes(vast_header("ppm", 10000))
    os.truncate("large.ppm", 301_000_000)
    done = roccv("ccrop=8", *["large.ppm"] * 8, "--threads=8", "--device=cpu", "--report=-")
    assert json.loads(done.stdout)["peak_memory_bytes"] < 2 << 30


def test_out_of_memory(roccv):
    limit = limited(resource.RLIMIT_AS, 500_000_000)
    done = roccv("copy", "synth:noise,size=16000", "-o", "out/x.npy", preexec_fn=limit, status=3)
    assert "out of memory" in done.stderr
    assert files_under(Path("out")) == []


# The first inputs are slow and promise thousands more, so --device auto turns to a GPU.
WORTH_A_GPU = ["blur=63|resize=2x2", "synth:noise,size=24,count=8", "synth:noise,size=1,count=2000"]
WORTH_A_GPU += ["--threads=1", "--cpu=scalar"]


def with_small_gpu(most_bytes):
    shim = Path(PROGRAM).with_name("libroccv-shim.so")
    if not shim.exists():
        pytest.skip("the host shim is not built")
    return os.environ | {"ROCCV_GPU_MODULE": str(shim), "ROCCV_SHIM_ALLOCATION": str(most_bytes)}


@pytest.mark.parametrize("output", ["x.npy", "%d.tar", "folder"])
def test_gpu_short_of_memory_midway_takes_smaller_batches(roccv, output):
    """The thin images come last, and are large between the two stages."""
    inputs = ["synth:noise,size=16,count=24", "synth:noise,size=1x60,count=4"]
    job = [
        "resize=64,filter=nearest|resize=8x8,filter=nearest",
        *inputs,
        "--batch=4",
        "--threads=3",
    ]
    roccv(*job, "-o", f"cpu/{output}", "--manifest=cpu/m.jsonl", "--device=cpu")
    job += ["-o", f"gpu/{output}", "--manifest=gpu/m.jsonl", "--device=gpu"]
    assert "smaller batches" in roccv(*job, env=with_small_gpu(2 << 20)).stderr
    assert contents("gpu") == contents("cpu")


def test_gpu_without_memory_for_one_image(roccv):
    done = roccv("copy", LARGE, "-o", "x.npy", "--device=gpu", env=with_small_gpu(999), status=3)
    assert "out of memory" in done.stderr
    assert os.listdir() == []


def test_a_gpu_fault_is_not_taken_for_a_shortage(roccv):
    faulty = with_small_gpu(1 << 30) | {"ROCCV_SHIM_FAULTY": "1"}
    done = roccv(*WORTH_A_GPU, "-o", "x.npy", env=faulty, status=3)
    assert "illegal memory access" in done.stderr
    assert os.listdir() == []


def test_auto_leaves_a_gpu_that_is_full(roccv):
    roccv(*WORTH_A_GPU, "-o", "cpu.npy", "--device=cpu")
    assert "moved to the CPU" in roccv(*WORTH_A_GPU, "-o", "x.npy", env=with_small_gpu(1)).stderr
    assert_same(np.load("x.npy"), np.load("cpu.npy"))
