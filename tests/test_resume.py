"""--resume ends with what one run would have made, and does no more than it must."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import PROGRAM
from image_files import (
    LEDGER,
    SETTINGS,
    contents,
    files_under,
    make_classes,
    noise,
    save,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")

RANDOM = "rcrop=8|flip=h,p=0.5"
FOLDER = ["-o", "out"]
TARS = ["-o", "out/%02d.tar", "--shard-size", "2"]
MANIFEST = ["--manifest", "out/m.jsonl"]
either_output = pytest.mark.parametrize("output", [FOLDER, TARS], ids=["folder", "tars"])


def resume(roccv, *arguments, status=0):
    """How many results were computed, and how many were found done."""
    done = roccv(*arguments, "--resume", "--report", "-", status=status)
    report = json.loads(done.stdout)
    return report["images"], report["resumed"]


def stamps():
    return {name: Path("out", name).stat().st_mtime_ns for name in files_under(Path("out"))}


def afresh(roccv, *arguments, status=0):
    """What one run makes in an empty folder, which is then removed."""
    shutil.rmtree("out", ignore_errors=True)
    roccv(*arguments, status=status)
    made = contents("out")
    shutil.rmtree("out")
    return made


def rewrite(path):
    """Changes an image, later than anything so far even by a file system's coarse clock."""
    time.sleep(0.02)
    save(path, noise(12, 16, 3, seed=99))
    time.sleep(0.02)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "interrupt"])
@either_output
def test_stopped_at_random_moments(roccv, output, stop):
    make_classes(a=30, b=30)[7].write_text("spoilt")
    job = ["resize=300|gauss=15|rrc=32", "in", *output, *MANIFEST, "--repeat=8", "--threads=3"]
    job.append("--device=cpu")
    began = time.monotonic()
    whole = afresh(roccv, *job, status=1)
    seconds, chance, statuses = time.monotonic() - began, random.Random(int(stop)), set()
    for attempt in range(8):
        command = ["env", "--default-signal=INT", PROGRAM, *job, *["--resume"][:attempt]]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            time.sleep(chance.uniform(0, seconds / 5))
            process.send_signal(stop)
        statuses.add(process.returncode)
        visible = {name: data for name, data in contents("out").items() if ".roccv-" not in name}
        assert visible.items() <= whole.items()
    assert -stop in statuses
    roccv(*job, "--resume", status=1)
    assert contents("out") == whole


@pytest.mark.parametrize(
    ("output", "lost", "counts"), [(FOLDER, "a/2.png", (1, 5)), (TARS, "01.tar", (2, 4))]
)
@pytest.mark.parametrize("spoil", [os.remove, lambda path: os.truncate(path, 0)])
def test_only_what_is_missing_is_made(roccv, device, output, lost, counts, spoil):
    make_classes(a=6)
    job = [RANDOM, "in", *output, *MANIFEST, "--device", device]
    roccv(*job)
    whole, before = contents("out"), stamps()
    spoil(f"out/{lost}")
    assert resume(roccv, *job) == counts
    assert contents("out") == whole
    assert {name for name, _ in stamps().items() - before.items()} <= {lost, "m.jsonl"}
    assert resume(roccv, *job) == (0, 6)
    assert contents("out") == whole


@either_output
def test_newer_input_is_done_again(roccv, output):
    paths = make_classes(a=4)
    job = [RANDOM, "in", *output, *MANIFEST]
    roccv(*job)
    rewrite(paths[2])
    assert resume(roccv, *job) == (1, 3)
    assert contents("out") == afresh(roccv, *job)


def test_newer_file_of_a_stage_is_noticed(roccv):
    make_classes(a=2)
    job = [f"composite={save(Path('mark.png'), noise(4, 4, 3))}", "in", *FOLDER]
    roccv(*job)
    rewrite(Path("mark.png"))
    assert resume(roccv, *job) == (2, 0)


@either_output
def test_lost_manifest_is_computed_without_writing_the_outputs(roccv, output):
    make_classes(a=4)
    job = [RANDOM, "in", *output, *MANIFEST]
    roccv(*job)
    whole = contents("out")
    os.remove("out/m.jsonl")
    before = stamps()
    resume(roccv, *job)
    assert contents("out") == whole
    assert before.items() <= stamps().items()


def test_manifest_older_than_an_input_is_not_believed(roccv):
    paths = make_classes(a=2)
    job = [RANDOM, "in", *FOLDER, *MANIFEST]
    roccv(*job)
    rewrite(paths[0])
    resume(roccv, RANDOM, "in", *FOLDER)
    resume(roccv, *job)
    assert contents("out") == afresh(roccv, *job)


def test_tar_with_a_failure_stays_as_it_is_until_that_is_mended(roccv):
    paths = make_classes(a=4)
    paths[1].write_text("spoilt")
    job = [RANDOM, "in", *TARS, *MANIFEST]
    roccv(*job, status=1)
    whole = contents("out")
    assert resume(roccv, *job, status=1) == (0, 3)
    assert contents("out") == whole
    rewrite(paths[1])
    assert resume(roccv, *job) == (1, 3)


def test_added_input_joins_a_folder_but_would_shift_tars(roccv):
    make_classes(b=3)
    roccv(RANDOM, "in", *FOLDER, *MANIFEST)
    roccv(RANDOM, "in", "-o", "x-%d.tar")
    make_classes(a=1)
    assert "inputs: was 3" in roccv(RANDOM, "in", "-o", "x-%d.tar", "--resume", status=2).stderr
    assert resume(roccv, RANDOM, "in", *FOLDER, *MANIFEST) == (1, 3)
    assert contents("out") == afresh(roccv, RANDOM, "in", *FOLDER, *MANIFEST)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (["rcrop=9"], "is now rcrop=9"),
        ([RANDOM, "--seed", 2**63 + 1], f"seed: was 0, is now {2**63 + 1}"),
        ([RANDOM, "--format", "jpg"], "format: was auto, is now jpg"),
        ([RANDOM, "--no-orient"], "orient: was true, is now false"),
    ],
)
@either_output
def test_other_settings_are_refused_and_named(roccv, output, change, words):
    make_classes(a=2)
    roccv(RANDOM, "in", *output)
    before = contents("out")
    assert words in roccv(*change, "in", *output, *MANIFEST, "--resume", status=2).stderr
    assert contents("out") == before


@pytest.mark.parametrize(("text", "words"), [("{", "damaged"), ('{"roccv_settings": 2}', "newer")])
def test_unusable_record(roccv, text, words):
    make_classes(a=1)
    Path("out").mkdir()
    Path("out", SETTINGS).write_text(text)
    assert words in roccv(RANDOM, "in", *FOLDER, "--resume", status=2).stderr
    roccv(RANDOM, "in", *FOLDER)
    assert resume(roccv, RANDOM, "in", *FOLDER) == (0, 1)


@pytest.mark.parametrize("keeps_record", [True, False])
def test_outputs_of_former_settings_do_not_pass_for_finished(roccv, keeps_record):
    make_classes(a=4)
    roccv("copy", "in", *FOLDER)
    if not keeps_record:
        Path("out", SETTINGS).unlink()
        Path("out", LEDGER).unlink()
    roccv(RANDOM, "in", *FOLDER, "--shard", "0/2", "--overwrite")
    if not keeps_record:
        roccv(RANDOM, "in", *FOLDER, "--resume", status=2)
    assert resume(roccv, RANDOM, "in", *FOLDER, "--overwrite") == (2, 2)


def is_tar(path):
    try:
        return b"ustar" in path.read_bytes()
    except FileNotFoundError:
        return False


def test_shard_clears_its_own_temporaries_and_no_others(roccv):
    paths = make_classes(a=4)
    os.mkfifo("slow.png")
    job = ["copy", *paths[:3], "slow.png", *TARS, "--threads", "1", "--device", "cpu"]
    with subprocess.Popen([PROGRAM, *job, "--shard", "1/2"]) as other:
        try:
            wait_until(lambda: [path for path in Path().glob("out/.roccv-*.tmp") if is_tar(path)])
        finally:
            other.kill()
    (temporary,) = Path("out").glob(".roccv-*.tmp")
    roccv(*job, "--shard", "0/2", "--resume")
    assert temporary.exists()
    paths[3].replace("slow.png")
    roccv(*job, "--shard", "1/2", "--resume")
    assert files_under(Path("out")) == ["00.tar", "01.tar"]
