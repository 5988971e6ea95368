"""A run replaces only its own files and those that were named, and exposes none."""

import json
import os
import shutil
import struct
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM
from image_files import LEDGER, SETTINGS, contents, files_under, make_classes, make_tar, noise, save

pytestmark = pytest.mark.usefixtures("in_tmp_path")

MASKS = "--masks masks --masks-out moved"
# Every kind of file that a command writes, and a command that writes it.
OUTPUTS = {
    "out/a/0.png": "copy in -o out --overwrite",
    "x.png": "copy in/a/0.png -o x.png",
    "x.npy": "copy in -o x.npy",
    "x.safetensors": "copy in -o x.safetensors",
    "x.tar": "copy in -o x.tar",
    "x-0.tar": "copy in -o x-%d.tar --overwrite",
    "y.npy": "copy in -o x.npy --labels y.npy",
    "moved/a/0.png": f"copy in -o x.npy {MASKS} --overwrite",
    "boxes.json": "copy in -o x.npy --boxes coco.json --boxes-out boxes.json",
    "m.jsonl": "copy in --manifest m.jsonl",
    "report.json": "copy in --report report.json",
    "trace.json": "copy in --trace trace.json",
    "sheet.png": "preview copy in -o sheet.png",
    "heat.png": "compare in/a/0.png in/a/0.png --diff heat.png",
    "bench.json": "bench copy --size 8 --steps 1 --device cpu --json bench.json",
    "steps.json": "bench copy --size 8 --steps 1 --device cpu --trace steps.json",
}
NAMED = [name for name, command in OUTPUTS.items() if "--overwrite" not in command]


@pytest.fixture(autouse=True)
def inputs(in_tmp_path):
    paths = make_classes(a=2, b=2)
    names = [str(path.relative_to("in")) for path in paths]
    for name in names:
        save(Path("masks", name), noise(12, 16) % 3)
    images = [{"id": i + 1, "file_name": name} for i, name in enumerate(names)]
    Path("coco.json").write_text(json.dumps({"images": images, "annotations": []}))


def put(path, text="the user's own"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def shell(line, status=0):
    script = f'roccv() {{ "$0" "$@"; }}; {line}'
    done = subprocess.run(["bash", "-c", script, PROGRAM], capture_output=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def refused(line, *words):
    before = contents(".")
    message = shell(f"roccv {line}", status=2).stderr.decode()
    assert all(word in message for word in words), message
    assert contents(".") == before


@pytest.mark.parametrize(
    ("own", "options"),
    [
        ("orig/b/1.png", "-o orig"),
        ("orig/b/1.png", "-o orig --resume"),
        ("orig/b/1.png", "-o orig --shard 1/2"),
        ("orig/b/1-2.jpg", "-o orig --repeat 3 --format jpg"),
        ("orig/b/1_s.png", "-o 'orig/{stem}_s.png'"),
        ("x-1.tar", "-o x-%d.tar --shard-size 2"),
        ("moved/b/1.png", f"-o out {MASKS}"),
        ("moved/b/1.png", f"-o x.npy {MASKS}"),
    ],
)
def test_users_file_is_replaced_only_when_asked(own, options):
    path = put(own)
    refused(f"resize=8 in {options}", own, "--overwrite")
    shell(f"roccv resize=8 in {options} --overwrite")
    assert path.read_bytes() != b"the user's own"
    shell(f"roccv resize=8 in {options}")
    shell(f"roccv resize=9 in {options.replace('--resume', '')}")


def test_record_claims_only_what_was_written():
    shell("roccv copy in/a -o out")
    own = put("out/mine.png")
    shell("roccv copy in/a -o out")
    save(Path("in/a/mine.png"))
    refused("copy in/a -o out", "out/mine.png")
    refused("copy in/a -o out --resume", "out/mine.png")
    shell("roccv copy in/a -o out --resume --overwrite")
    assert own.read_bytes().startswith(b"\x89PNG")


def test_shard_claims_no_others_files():
    put("out/b/1.png")
    shell("roccv copy in -o out --shard 0/2")
    refused("copy in -o out --shard 1/2", "out/b/1.png")


def test_claims_of_shards_that_run_together_add_up():
    make_classes(c=12)
    shell("for i in {0..15}; do roccv copy in -o out --shard $i/16 & done; wait")
    shell("roccv copy in -o whole")
    assert contents("out") == contents("whole")


@pytest.mark.parametrize("order", [1, -1])
def test_own_files_are_known_from_a_folder_above_or_below(order):
    for job in ["in -o out", "in/a -o out/a"][::order]:
        shell(f"roccv copy {job}")


def test_own_files_are_known_in_a_copy():
    shell("roccv copy in -o out")
    shutil.copytree("out", "copied", copy_function=shutil.copyfile)
    shell("roccv flip=h in -o copied")


@pytest.mark.parametrize("target", ["../../kept.png", "nowhere"])
def test_users_link_is_not_replaced(target):
    put("kept.png")
    Path("out/a").mkdir(parents=True)
    Path("out/a/0.png").symlink_to(target)
    refused("copy in -o out", "out/a/0.png")
    assert Path("out/a/0.png").is_symlink()


def test_damaged_record_claims_nothing():
    shell("roccv copy in -o out")
    put(f"out/{SETTINGS}", "{")
    put(f"out/{LEDGER}", "{")
    refused("copy in -o out", "--overwrite")


# As 0.1.0 wrote it for `resize=8 in -o out --masks masks --masks-out moved`.
FIRST_RECORD = """{
\t"roccv_settings":\t1,
\t"settings":\t{
\t\t"pipeline":\t"resize=8",
\t\t"seed":\t"0",
\t\t"color":\t"keep",
\t\t"background":\t"white",
\t\t"dtype":\t"u8",
\t\t"input_layout":\t"hwc",
\t\t"orient":\t"true",
\t\t"fast_decode":\t"false",
\t\t"repeat":\t"1",
\t\t"masks":\t"masks",
\t\t"mask_fill":\t"255",
\t\t"format":\t"auto",
\t\t"quality":\t"90"
\t}
}
"""


def test_folder_of_0_1_0_is_roccvs_own(roccv):
    job = ["resize=8", "in", "-o", "out", *MASKS.split()]
    put(f"out/{SETTINGS}", FIRST_RECORD)
    for folder in "out", "moved":
        for name in files_under(Path("in")):
            put(f"{folder}/{name}", "made by 0.1.0")
    for shard in "0/2", "1/2":
        roccv(*job, "--shard", shard)
    assert b"made by 0.1.0" not in [*contents("out").values(), *contents("moved").values()]
    # Its claim does not reach into the runs below it.
    put("out/deep/er/a/0.png")
    refused("copy in -o out/deep/er", "--overwrite")


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_replaced_file_keeps_its_mode(name, mode):
    put(name).chmod(mode)
    shell(f"umask 022; roccv {OUTPUTS[name]}")
    assert Path(name).read_bytes() != b"the user's own"
    assert Path(name).stat().st_mode & 0o777 == mode


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_replaced_file_keeps_its_owner_and_group():
    os.chown(put("x.npy"), 1234, 5678)
    shell("roccv copy in -o x.npy")
    assert (Path("x.npy").stat().st_uid, Path("x.npy").stat().st_gid) == (1234, 5678)


def test_replaced_file_keeps_its_access_list():
    """Without the list, the mode's group bits would open the file to its group."""
    nobody = 2**32 - 1
    entries = [(1, 6, nobody), (2, 4, 1234), (4, 0, nobody), (16, 4, nobody), (32, 0, nobody)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    plain = put("y.npy")
    try:
        os.setxattr(put("x.npy"), "system.posix_acl_access", access)
    except OSError:
        pytest.skip("this file system has no access lists")
    os.setxattr(".", "system.posix_acl_default", access)
    shell("roccv copy in -o x.npy --labels y.npy")
    assert os.getxattr("x.npy", "system.posix_acl_access") == access
    assert "system.posix_acl_access" not in os.listxattr(plain)


def test_temporary_of_a_private_file_is_private():
    put("x.npy").chmod(0o600)
    os.mkfifo("slow.png")
    with subprocess.Popen([PROGRAM, "copy", "slow.png", "-o", "x.npy"]) as run:
        with open("slow.png", "wb") as pipe:
            modes = [path.stat().st_mode & 0o777 for path in Path().glob(".roccv-*.tmp")]
            pipe.write(Path("in/a/0.png").read_bytes())
        assert (modes, run.wait()) == ([0o600], 0)


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize("descriptor", [1, 7])
def test_link_to_a_descriptor_is_written_through(name, descriptor):
    Path(name).symlink_to(f"/proc/self/fd/{descriptor}")
    log, sizes = put("log", "earlier\n"), []
    for _ in range(2):
        shell(f"roccv {OUTPUTS[name]} {descriptor}>>log")
        sizes.append(log.stat().st_size)
    assert Path(name).is_symlink()
    assert log.read_bytes().startswith(b"earlier\n")
    assert sizes[1] - sizes[0] > sizes[0] / 2 > 30


def test_stack_through_a_descriptor_is_the_files():
    Path("stream").symlink_to("/dev/fd/1")
    shell("roccv copy in -o x.npy; roccv copy in -o stream --format npy >y.npy")
    assert Path("x.npy").read_bytes() == Path("y.npy").read_bytes()


def test_log_that_is_being_appended_to_is_not_replaced():
    log = put("log", "earlier\n")
    shell("roccv copy in --report log >>log")
    assert json.loads(log.read_text().removeprefix("earlier\n"))["images"] == 4


def test_benchs_table_makes_way_for_json_through_a_link():
    Path("bench.json").symlink_to("/dev/fd/1")
    assert json.loads(shell(f"roccv {OUTPUTS['bench.json']}").stdout)["roccv_bench"]


def test_named_link_that_leads_nowhere_yet_is_followed():
    Path("latest.npy").symlink_to("runs/1.npy")
    shell("roccv copy in -o latest.npy")
    assert Path("latest.npy").is_symlink()
    assert len(np.load("runs/1.npy")) == 4


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("copy --files-from list --manifest list", "overwrite"),
        ("copy --files-from - --report list <list", "overwrite"),
        ("@./my.pipe in --report my.pipe", "overwrite"),
        ("copy - -o in/a/0.png <in/a/0.png", "overwrite"),
        ("copy in/a/0.png -o - >>in/a/0.png", "overwrite"),
        ("copy in -o in --overwrite", "overwrite the input"),
        ("copy in/a/0.png none.tar -o none.tar", "overwrite"),
        ("copy one.tar 0.tar -o {shard}.tar --shard 0/2", "overwrite"),
        ("copy in -o - --format npy --manifest /dev/fd/1", "both"),
        ("copy in -o - --format npy --manifest list 1<>list", "both"),
        ("copy in -o out --report out/.roccv-settings.json", "record"),
        ("bench composite=in/a/0.png --json in/a/0.png", "overwrite"),
        ("bench @./my.pipe --trace my.pipe", "overwrite"),
        ("bench copy --baseline list --json list", "overwrite"),
        ("bench copy --baseline list --trace list", "overwrite"),
    ],
)
def test_no_kind_of_input_is_replaced(line, words):
    put("list", "in/a/0.png\n")
    put("my.pipe", "flip=h\n")
    make_tar("none.tar", {"a.txt": b"no image"})
    for name in "one.tar", "0.tar":
        make_tar(name, {"a.png": Path("in/a/0.png").read_bytes()})
    refused(line, words)


@pytest.mark.parametrize("closed", ["2>&-", ">&-", "<&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize("output", ["x.npy", "x.tar", "out"])
def test_closed_standard_descriptors_leave_sound_outputs(closed, output):
    put("in/a/bad.png")
    job = f"roccv copy ../in -o {output} --manifest m.jsonl"
    shell(f"mkdir open closed; cd open; {job}; cd ../closed; {job} {closed}", status=1)
    assert contents("closed") == contents("open")
    if output == "x.tar":
        with tarfile.open("closed/x.tar") as tar:
            assert len(tar.getnames()) == 4


@pytest.mark.parametrize(
    "options",
    [
        "--report - >&-",
        "--manifest /dev/fd/1 >&-",
        "--report /dev/fd/3 3>&-",
        "--manifest /dev/fd/3 3>&-",
    ],
)
def test_data_for_a_closed_descriptor_is_a_failure(options):
    assert b"cannot write" in shell(f"roccv copy in -o x.npy {options}", status=3).stderr
    assert not Path("x.npy").exists()


def test_report_to_closed_standard_error_is_a_failure():
    shell("roccv copy in --report /dev/fd/2 2>&-", status=3)


@pytest.mark.parametrize("command", ["stats in", "stats in --json", "explain copy", "ops"])
def test_printing_to_closed_standard_output_is_a_failure(command):
    shell(f"roccv {command} >&-", status=3)


@pytest.mark.parametrize("source", ["-", "--files-from -"])
def test_closed_standard_input_is_refused(source):
    refused(f"copy in {source} -o x.npy <&-", "standard input is closed")


@pytest.mark.parametrize("resumes", [[], ["--resume"]])
@pytest.mark.parametrize(
    ("output", "name"),
    [
        ("out", "out/a/0.png"),
        ("x-%d.tar --shard-size 2", "x-1.tar"),
        (f"out {MASKS}", "moved/b/1.png"),
    ],
)
def test_file_put_in_place_of_a_result_is_the_users(roccv, output, name, resumes):
    line = ["copy", "in", "-o", *output.split(), *resumes]
    for _ in range(2):
        roccv(*line)
    result = Path(name).read_bytes()
    Path(name).write_bytes(b"retouched")
    assert "--overwrite" in roccv(*line, status=2).stderr
    assert Path(name).read_bytes() == b"retouched"
    roccv(*line, "--overwrite")
    roccv(*line)
    assert Path(name).read_bytes() == result


def test_file_under_the_name_of_a_failed_result_is_the_users(roccv):
    Path("in/a/bad.png").write_text("no image")
    roccv("copy", "in", "-o", "out", status=1)
    shutil.copy("in/a/0.png", "in/a/bad.png")
    Path("out/a/bad.png").write_text("made by hand")
    roccv("copy", "in", "-o", "out", status=2)
    assert Path("out/a/bad.png").read_text() == "made by hand"
