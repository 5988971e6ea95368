"""Tars, frames and lists that arrive through pipes give what files do, and while they arrive."""

import functools
import gzip
import http.server
import io
import json
import os
import shlex
import shutil
import signal
import subprocess
import tarfile
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM
from image_files import (
    assert_same,
    contents,
    encoded,
    files_under,
    make_classes,
    make_tar,
    noise,
    pillow_pixels,
    read_manifest,
    save,
    wait_until,
)
from PIL import Image

pytestmark = pytest.mark.usefixtures("in_tmp_path")

RANDOM = "rcrop=8|flip=h,p=0.5"


def shell(script, status=0):
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", f'roccv() {{ "$0" "$@"; }}; {script}', PROGRAM],
        capture_output=True,
        check=False,
        timeout=120,
    )
    assert done.returncode == status, done.stderr
    return done


def make_shard(name, count=3, first=0):
    members = {}
    for i in range(first, first + count):
        members[f"{i:03}.png"] = encoded(noise(12, 16, 3, seed=i), "png")
        members[f"{i:03}.cls"] = b"%d" % i
    make_tar(name, members)
    return Path(name).read_bytes()


def started(*arguments):
    return subprocess.Popen(
        ["env", "--default-signal=INT", PROGRAM, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
    )


@pytest.fixture
def server():
    """Serves the working folder on loopback."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=os.getcwd())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.mark.parametrize(
    "script",
    [
        "cat stdin.tar | JOB -",
        "JOB - <stdin.tar",
        "gzip <stdin.tar | JOB -",
        "gzip -k stdin.tar; JOB stdin.tar.gz",
        "gzip <stdin.tar >stdin.tgz; JOB stdin.tgz",
        "xz -k stdin.tar; JOB stdin.tar.xz",
        "zstd -q stdin.tar; JOB stdin.tar.zst",
        "mkdir z; gzip <stdin.tar >z/stdin.tar; JOB z/stdin.tar",
        "mkdir f; mkfifo f/stdin.tar; cat stdin.tar >f/stdin.tar & JOB f/stdin.tar",
        "JOB 'pipe:cat stdin.tar'",
        "echo stdin.tar | JOB --files-from -",
        "gzip -k stdin.tar; echo stdin.tar.gz | JOB --files-from -",
    ],
)
def test_a_streamed_tar_gives_the_files_bytes(roccv, device, script):
    make_shard("stdin.tar", 5)
    roccv(RANDOM, "stdin.tar", "-o", "file/%d.tar", "--shard-size=2", "--repeat=2")
    job = f"roccv '{RANDOM}' -o piped/%d.tar --shard-size=2 --repeat=2 --device={device} --batch=2"
    shell(script.replace("JOB", job))
    assert files_under(Path("piped")) == ["0.tar", "1.tar", "2.tar"]
    for name in files_under(Path("file")):
        assert Path("piped", name).read_bytes() == Path("file", name).read_bytes()


def test_a_long_stream_keeps_its_order_and_labels(roccv, device):
    images = noise(3000, 2, 2, 3)
    members = {}
    for i, image in enumerate(images):
        members |= {f"{i}.ppm": b"P6 2 2 255\n" + image.tobytes(), f"{i}.cls": b"%d" % i}
    make_tar("a.tar", members)
    shell(f"cat a.tar | roccv copy - -o x.npy --labels y.npy --manifest m.jsonl --device {device}")
    assert_same(np.load("x.npy"), images)
    assert np.load("y.npy").tolist() == list(range(3000))
    assert read_manifest(Path("m.jsonl"))[0]["results"] == 3000
    assert b"3000 results as recorded" in shell("roccv verify m.jsonl --outputs <a.tar").stderr


def test_curl_to_standard_output(server):
    make_shard("a.tar")
    shell(f"curl -s {server}/a.tar | roccv resize=6 - -o - --format tar >small.tar")
    with tarfile.open("small.tar") as tar:
        assert tar.getnames()[:2] == ["stdin/000.png", "stdin/000.cls"]
        assert Image.open(tar.extractfile("stdin/002.png")).size == (8, 6)


def test_commands_are_expanded_and_draw_as_their_files_do(roccv, server):
    for number in range(3):
        make_shard(f"shard-{number + 9:03}.tar", first=10 * number)
    command = f"pipe:curl -sf '{server}/shard-{{009..011}}.tar?token=secret'"
    roccv(RANDOM, "shard-{009..011}.tar", "-o", "file.npy")
    roccv(RANDOM, command, "-o", "piped.npy", "--manifest", "m.jsonl")
    assert len(np.load("file.npy")) == 9
    assert_same(np.load("piped.npy"), np.load("file.npy"))
    assert "secret" not in Path("m.jsonl").read_text()
    assert "give them again" in roccv("verify", "m.jsonl", status=2).stderr
    assert "9 results as recorded" in roccv("verify", "m.jsonl", command).stderr


@pytest.mark.parametrize(
    ("command", "rows", "words"),
    [
        ("curl -sf {}/missing.tar", 3, "status 22"),
        ("cat a.tar; exit 3", 5, "status 3"),
        ("head -c 5120 a.tar", 4, "truncated"),
        ("head -c 6500 a.tar", 5, "Truncated"),
        ("true", 3, "empty"),
    ],
)
def test_a_command_that_fails_or_ends_early_fails_its_input(roccv, server, command, rows, words):
    make_shard("a.tar")
    make_shard("b.tar")
    job = ["copy", f"pipe:{command.format(server)}", "b.tar", "-o", "x.npy", "--max-failures=5"]
    assert words in roccv(*job, status=1).stderr
    assert len(np.load("x.npy")) == rows


def test_only_an_argument_is_ever_run_or_expanded(roccv):
    command = "pipe:touch ran"
    make_shard("a-1.tar")
    Path("list").write_text(f"{command}\na-{{1..1}}.tar\n")
    assert "2 failed" in roccv("copy", "--files-from", "list", "-o", "x.npy", status=1).stderr
    roccv("copy", "a-1.tar", "--manifest", "m.jsonl")
    Path("m.jsonl").write_text(Path("m.jsonl").read_text().replace("a-1.tar", command))
    roccv("verify", "m.jsonl", status=1)
    for name in command, "b{1..2}.png":
        Path(name).write_bytes(encoded(noise(4, 4, 3), "png"))
        roccv("copy", name, "-o", "y.npy", "--manifest", "m.jsonl")
        roccv("verify", "m.jsonl")
    assert not Path("ran").exists()


@pytest.mark.parametrize("kind", ["png", "jpeg", "ppm"])
def test_frames_in_and_out(roccv, device, kind):
    frames = [encoded(noise(12, 16, 3, seed=i), kind) for i in range(12)]
    Path("frames").write_bytes(b"".join(frames))
    flipped = np.stack([pillow_pixels(io.BytesIO(frame))[:, ::-1] for frame in frames])
    job = f"cat frames | roccv flip=h - --device {device}"
    shell(f"{job} -o - --format ppm | roccv copy - -o x.npy; {job} -o out --format png")
    assert_same(np.load("x.npy"), flipped)
    assert_same(np.stack([pillow_pixels(f"out/{n}") for n in files_under(Path("out"))]), flipped)


def test_a_thumbnail_and_a_trailer_are_no_frames(roccv):
    inner = encoded(noise(8, 8, 3), "jpeg")
    outer = encoded(noise(12, 16, 3), "jpeg")
    photo = outer[:2] + b"\xff\xe5" + (len(inner) + 2).to_bytes(2, "big") + inner + outer[2:]
    for data, rows in (photo * 2, 2), (photo + b"a camera's own notes", 1):
        Path("frames").write_bytes(data)
        shell("roccv copy - -o x.npy <frames")
        assert np.load("x.npy").shape == (rows, 12, 16, 3)
    Path("frames").write_bytes(photo + b"notes" + outer)
    assert b"no image" in shell("roccv copy - -o x.npy <frames", status=1).stderr


def test_a_stream_of_frames_that_is_cut_fails(roccv):
    Path("frames").write_bytes((encoded(noise(12, 16, 3), "ppm") * 3)[:-9])
    done = shell("roccv copy - -o x.npy --max-failures 1 <frames", status=1)
    assert b"truncated" in done.stderr
    assert len(np.load("x.npy")) == 2


def test_a_video_through_ffmpeg():
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    ffmpeg = "ffmpeg -v error -nostdin"
    shell(
        f"{ffmpeg} -f lavfi -i testsrc=size=64x48:rate=10:duration=2 v.mp4;"
        f"{ffmpeg} -i v.mp4 -f image2pipe -c:v ppm - | roccv flip - -o - --format ppm |"
        f"{ffmpeg} -f image2pipe -i - -c:v ffv1 -pix_fmt bgr0 out.mkv"
    )
    before, after = (
        np.frombuffer(shell(f"{ffmpeg} -i {name} -f rawvideo -pix_fmt rgb24 -").stdout, np.uint8)
        for name in ("v.mp4", "out.mkv")
    )
    assert_same(after.reshape(20, 48, 64, 3), before.reshape(20, 48, 64, 3)[:, :, ::-1])


def test_a_frame_is_answered_before_the_next_is_sent(device):
    with started("copy", "-", "-o", "-", "--format", "ppm", "--device", device) as process:
        for seed in range(3):
            frame = b"P6\n2 2\n255\n" + noise(2, 2, 3, seed=seed).tobytes()
            process.stdin.write(frame)
            assert process.stdout.read(len(frame)) == frame
    assert process.returncode == 0


@pytest.mark.parametrize("source", ["tar", "list"])
def test_the_first_result_comes_before_the_input_ends(source):
    paths = make_classes(a=2)
    data = make_shard("a.tar")[:5120] if source == "tar" else f"{paths[0]}\n".encode()
    with started("copy", *["--files-from"] * (source == "list"), "-", "-o", "out") as process:
        process.stdin.write(data)
        wait_until(lambda: list(Path().glob("out/**/*.png")))
        assert process.poll() is None


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ("padstack - -o x.npy <a.tar", "padstack needs the whole list"),
        ("padstack - -o x.npy <frames", "padstack needs the whole list"),
        ("copy - --boxes b.json --boxes-out c.json <a.tar", "--boxes needs the whole list"),
        ("copy - -o x.png <frames", "holds one image"),
    ],
)
def test_what_a_stream_cannot_do_is_refused_by_name(job, words):
    make_shard("a.tar")
    Path("frames").write_bytes(encoded(noise(4, 4, 3), "png") * 2)
    before = contents(".")
    assert words.encode() in shell(f"roccv {job}", status=2).stderr
    assert contents(".") == before


def test_a_piped_list_is_read_to_its_end_where_the_job_needs_that():
    make_classes(a=1, b=2)
    shell("find in -name '*.png' | sort -r | roccv padstack --files-from - -o x.npy --labels y.npy")
    assert np.load("y.npy").tolist() == [1, 1, 0]


def test_a_stream_harms_no_file():
    paths = make_classes(a=2)
    shutil.copy(paths[0], paths[0].with_suffix(".bmp"))
    mine = Path("out", paths[1])
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    names = shlex.join(map(str, [paths[0], paths[0].with_suffix(".bmp"), paths[1]]))
    job = f"printf '%s\\n' {names} | roccv flip --files-from - --format png -o"
    message = shell(f"{job} out", status=1).stderr
    assert b"would both be written" in message
    assert b"no record of writing it" in message
    assert mine.read_text() == "mine"
    before = contents("in")
    assert b"would overwrite the input" in shell(f"{job} .", status=2).stderr
    assert contents("in") == before


@pytest.mark.parametrize("output", ["{}", "{}/%d.tar --shard-size 2"])
def test_shards_over_commands_resume_to_the_bytes_of_one_run(roccv, output):
    for number in range(3):
        make_shard(f"{number}.tar", first=10 * number)
    roccv(RANDOM, "{0..2}.tar", "-o", *output.format("whole").split())
    job = [RANDOM, "pipe:head -c $MOST {0..2}.tar", "-o", *output.format("parts").split()]
    for most, status in ("5000", 1), ("99999", 0):
        for index in range(2):
            options = ["--shard", f"{index}/2", "--resume", "--report=-"]
            done = roccv(*job, *options, env=os.environ | {"MOST": most}, status=status)
    assert json.loads(done.stdout)["resumed"] > 0 or "tar" in output
    made = {name: Path("parts", name).read_bytes() for name in files_under(Path("parts"))}
    assert made == {name: Path("whole", name).read_bytes() for name in files_under(Path("whole"))}


def test_preview_and_explain_take_only_the_start_of_a_stream():
    Path("frame").write_bytes(encoded(noise(12, 16, 3), "png"))
    endless = "'pipe:while cat frame; do :; done'"
    assert b"pipe-0: png" in shell(f"roccv explain flip {endless}").stdout
    shell(f"roccv preview flip {endless} -o sheet.png")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "source", ["-", "fifo.png", "--files-from=list", "pipe:touch up; sleep 99"]
)
def test_a_signal_ends_a_run_that_waits(source, stop):
    os.mkfifo("fifo.png")
    Path("list").write_text("fifo.png")
    with started("copy", source, "-o", "out/x.npy") as process:
        wait_until(lambda: list(Path().glob("out/.roccv-*")))
        time.sleep(0.05)
        process.send_signal(stop)
        assert process.wait(timeout=20) == -stop
    assert not list(Path("out").iterdir())


def test_a_failure_ends_a_run_whose_stream_is_idle():
    with started("copy", "-", "-o", "x.npy", "--fail-fast") as process:
        process.stdin.write(b"\xff\xd8\xff\xe0\x00\x02\xff\xd9")
        assert process.wait(timeout=20) == 1


@pytest.mark.parametrize(
    "job",
    [
        "echo a.tar | roccv flip --files-from - -o a.tar",
        "echo a.tar | roccv flip --files-from - --manifest a.tar",
        "echo in/0.png | roccv flip --files-from - -o x.tar --manifest in/0.txt",
        "gzip <a.tar | roccv flip - -o x.npy --masks masks --masks-out masks --overwrite",
    ],
)
def test_no_output_replaces_what_a_stream_names(job):
    make_shard("a.tar", 1)
    save(Path("in/0.png"))
    Path("in/0.txt").write_text("a caption")
    save(Path("masks/stdin/000.png"), noise(12, 16) % 3)
    before = contents(".")
    assert b"would overwrite" in shell(job, status=2).stderr
    assert before.items() <= contents(".").items()


def test_damage_that_only_a_checksum_or_a_hole_shows(roccv):
    data = make_shard("a.tar")
    packed = bytearray(gzip.compress(data, 0))
    packed[packed.index(b"002.cls") + 512] ^= 1
    Path("a.tar.gz").write_bytes(packed)
    assert "damaged" in roccv("copy", "a.tar.gz", "-o", "x.npy", status=1).stderr
    Path("joined.tar.gz").write_bytes(gzip.compress(data) * 2 + bytes(99))
    roccv("copy", "joined.tar.gz", "-o", "x.npy")
    assert len(np.load("x.npy")) == 6
    for holed in data + bytes(2 << 20), data + bytes(2 << 20) + data:
        Path("a.tar").write_bytes(holed)
        for source in "a.tar", "pipe:cat a.tar":
            assert "zeros" in roccv("copy", source, "-o", "x.npy", status=1).stderr


def test_a_passing_fault_undoes_no_finished_tar(roccv):
    make_shard("a.tar", 4)
    make_shard("b.tar", 4, first=4)
    job = ["flip", "pipe:cat a.tar", "b.tar", "-o", "out/%d.tar", "--shard-size=3", "--resume"]
    job.append("--manifest=out/m.jsonl")
    os.rename("a.tar", "away")
    for _ in range(2):
        assert "4 " in roccv(*job, status=1).stderr.splitlines()[-1]
    os.rename("away", "a.tar")
    roccv(*job)
    roccv("verify", "out/m.jsonl", "pipe:cat a.tar", "--outputs")
    whole = {name: Path("out", name).read_bytes() for name in ("0.tar", "1.tar", "2.tar")}
    os.rename("a.tar", "away")
    assert "finished tars" in roccv(*job, status=1).stderr
    assert whole.items() <= contents("out").items()
