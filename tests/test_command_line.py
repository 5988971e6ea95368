"""What is typed is done as meant or refused, and what is printed can be read."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM
from image_files import assert_same, contents, files_under, make_tar, noise, pillow_pixels, save
from PIL import Image

pytestmark = pytest.mark.usefixtures("in_tmp_path")

TINY = "synth:photo,size=8"


@pytest.fixture(autouse=True)
def inputs(in_tmp_path):
    save(Path("in/a.png"))
    save(Path("in/sub/b.c.png"), noise(24, 32, 3, seed=1))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("copy in/a.png -o a.jpg -o b.webp", "--output is given twice, as 'a.jpg' and 'b.webp'"),
        ("copy in -o out --format png --form=jpg", "--format is given twice"),
        ("copy in -o out --seed 1 --seed 2", "--seed is given twice"),
        ("copy -o out --files-from a --files-from b", "--files-from is given twice"),
        ("copy in --report a --report b", "--report is given twice"),
        ("preview copy in -o a.png -o b.png", "twice"),
        ("compare in in --tolerance 1 --tolerance 2", "twice"),
        ("bench copy --json a --json b", "twice"),
        ("stats in --color rgb --color gray", "twice"),
        *[(f"copy in -o x.{kind}", "end it with /") for kind in ("bin", "h5", "MP4", "parquet")],
        ("copy in -o out --masks in --masks-out m.bin", "end it with /"),
        ("copy in -o {stem}.bin", "the format must be"),
        ("copy in -o {stem}.tar", "the format must be"),
        ("copy in -o {stem}.png --format jpg", "contradicts"),
        ("copy in -o q-{000..003}.tar", "x-%03d.tar"),
        ("copy in -o %d/q.tar", "one counter"),
        ("copy in -o q-%d-%d.tar", "one counter"),
        *[
            (f"copy in/a.png -o {name}", "{stem}")
            for name in ("{}.png", "{index}.png", "f%03d.png", "tn_%s.jpg", "*.png", "o/{class}/")
        ],
        ("copy in -o ~/out", "$HOME"),
        ("copy in -o=out", "after a space"),
        ("copy in -o s3://bucket/x.npy", "this machine"),
        ("copy in --manifest {stem}.jsonl", "one file"),
        ("copy in -o x.npy --labels y-%d.npy", "one file"),
        ("preview copy in -o {stem}.png", "one file"),
        ("bench copy --json {device}.json", "one file"),
        *[
            (f"copy in {output} --quality 50", "--quality")
            for output in ("-o out", "-o out --format png", "-o x.npy", "-o x.tar", "--report -")
        ],
        ("copy in/a.png -o x.png --quality 50", "--quality"),
        ("copy in --manifest m --format png", "--format needs -o"),
        ("copy in -o out -0", "--files-from"),
        ("stats in -0", "--files-from"),
        ("bench copy --patience 1", "--baseline"),
        ("bench copy --decode cpu", "--from-files"),
    ],
)
def test_refused_with_the_way_out(roccv, line, words):
    before = sorted(Path().rglob("*"))
    assert words in roccv(*line.split(), status=2).stderr
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize(
    "name",
    [
        "x.bin/",
        "out.v2",
        "out.256",
        "2026.01.02",
        "photos.small",
        "zoom1.5x",
        "100%done",
        "my%20dog",
    ],
)
def test_ordinary_folder_names(roccv, name):
    for _ in range(2):
        roccv("copy", "in", "-o", name, "-o", name)
    assert files_under(Path(name)) == ["a.png", "sub/b.c.png"]


@pytest.mark.parametrize("name", ["x.bin", "{braces}", "%d"])
def test_folder_that_exists_may_have_any_name(roccv, name):
    Path(name).mkdir()
    roccv("copy", "in", "-o", name, "--report", f"{name}/report.json")
    assert files_under(Path(name)) == ["a.png", "report.json", "sub/b.c.png"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-o out/{stem}_s.bmp", ["a_s.bmp", "sub/b.c_s.bmp"]),
        ("-o out/{stem}_s", ["a_s.png", "sub/b.c_s.png"]),
        ("-o out/{name}", ["a.png", "sub/b.c.png"]),
        ("-o out/{name} --format bmp", ["a.bmp", "sub/b.c.bmp"]),
        ("-o out/{name}.bmp", ["a.png.bmp", "sub/b.c.png.bmp"]),
        ("-o out/{stem}/rgb.png", ["a/rgb.png", "sub/b.c/rgb.png"]),
        ("-o out/{stem}.png --repeat 2", ["a-0.png", "a-1.png", "sub/b.c-0.png", "sub/b.c-1.png"]),
    ],
)
def test_pattern_names_each_result(roccv, options, expected):
    job = ["copy", "in", *options.split(), "--manifest", "m.jsonl"]
    roccv(*job)
    assert files_under(Path("out")) == expected
    assert_same(pillow_pixels(f"out/{expected[0]}"), pillow_pixels("in/a.png"))
    assert json.loads(roccv(*job, "--resume", "--report", "-").stdout)["resumed"] == len(expected)
    roccv("verify", "--outputs", "m.jsonl")


def test_patterns_inside_the_input_folder_are_not_read_back(roccv):
    for name in "a", "sub/b.c":
        save(Path(f"masks/{name}.png"), noise(24, 32) % 3)
    job = "copy in -o in/o/{stem}.npy --masks masks --masks-out in/m/{stem}_m.png --manifest m"
    for _ in range(2):
        roccv(*job.split())
    assert_same(np.load("in/o/a.npy"), pillow_pixels("in/a.png"))
    assert files_under(Path("in/m")) == ["a_m.png", "sub/b.c_m.png"]
    roccv("verify", "--outputs", "m")


@pytest.mark.parametrize("options", ["in/{stem}_s.png", "in/s_{name}", "in/{stem}_s --repeat 2"])
def test_results_beside_their_inputs_are_not_read_back(roccv, options):
    save(Path("in/s_own_s.png"))
    job = ["flip=h", "in", "--manifest", "m.jsonl", "-o", *options.split()]
    roccv(*job)
    once = contents(".")
    assert once["m.jsonl"].count(b'"input":"s_own_s.png"') > 0
    roccv(*job)
    assert contents(".") == once
    roccv("verify", "--outputs", "m.jsonl")


def test_earlier_runs_results_are_inputs_to_a_pattern(roccv):
    roccv("copy", "in", "-o", "mid/{stem}_small.jpg")
    for output in ["mid/{stem}_s", "mid/{stem}.png"]:
        counts = [roccv("copy", "mid", "-o", output).stderr.split()[0] for _ in range(2)]
        assert counts == (["2", "2"] if output.endswith("_s") else ["4", "4"])


def test_quality_needs_only_one_lossy_result(roccv):
    save(Path("in/z.jpg"))
    for shard in "0/2", "1/2":
        roccv("copy", "in", "-o", "out", "--quality", 10, "--shard", shard)
    assert Path("out/z.jpg").stat().st_size < Path("in/z.jpg").stat().st_size
    make_tar("a.tar", {"a.png": Path("in/a.png").read_bytes()})
    make_tar("z.tar", {"z.jpg": Path("in/z.jpg").read_bytes()})
    roccv("copy", "a.tar", "z.tar", "-o", "out", "--quality", 10, "--shard", "0/2")


@pytest.mark.parametrize(
    ("option", "stage"), [("--color=gray", "gray"), ("--dtype=f32", "convert")]
)
def test_option_that_arrays_are_deaf_to_is_named(roccv, option, stage):
    np.save("a.npy", noise(4, 4, 3))
    message = roccv("copy", "a.npy", option, "-o", "x.npy").stderr
    assert option.split("=")[0] in message
    assert stage in message
    assert "warning" not in roccv("copy", "a.npy", "--color=rgb", "-o", "x.npy").stderr
    assert "warning" not in roccv("stats", f"{TINY},channels=1").stderr


def test_lists_add_up_and_a_later_limit_counts(roccv):
    line = "bench -p copy -p flip=h --size 8 --size 9 --steps 9 --steps 1 --device cpu --json -"
    assert [row["steps"] for row in json.loads(roccv(*line.split()).stdout)["results"]] == [1] * 4


def test_a_script_may_override_its_own_device_and_limits(roccv):
    own = "--device gpu --decode gpu --cpu avx2 --batch 4 --max-pixels 1 --max-failures 9"
    passed = "--device cpu --decode cpu --cpu scalar --batch 2 --max-pixels 99999 --max-failures 0"
    report = json.loads(roccv(*f"copy in --report - {own} {passed}".split()).stdout)
    assert (report["batch"], report["failed"]) == (2, 0)


@pytest.mark.parametrize(
    ("pipeline", "meant"),
    [
        ("smartcrop=8", None),
        ("liquidrescale", None),
        ("resize=8,filter=mitchell", None),
        ("resize=8,width=3", None),
        ("@mnist", None),
        ("resize=8,filter=area", "box"),
        ("resize=8,filter=BILINEAR", "linear"),
        ("gaussian=3", "gauss"),
        ("crpo=3", "crop"),
        ("normalise", "normalize"),
        ("grey", "gray"),
    ],
)
def test_only_what_was_meant_is_suggested(roccv, pipeline, meant):
    message = roccv("explain", pipeline, status=2).stderr
    assert f"did you mean '{meant}'" in message if meant else "did you mean" not in message


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u200b", "\u3000"])
def test_pasted_spaces_in_a_pipeline(roccv, space):
    text = " resize = 8 x 6 , filter = box | flip=h | @thumbnail "
    Path("my.pipe").write_text(f"{text}# so\n".replace(" ", space))
    expected = roccv("explain", text).stdout
    assert roccv("explain", text.replace(" ", space)).stdout == expected
    assert roccv("explain", "@my.pipe").stdout == expected


@pytest.mark.parametrize(
    ("pipeline", "words"),
    [
        ("rotate=\u22125", "U+2212"),
        ("resize=8\u00d76", "U+00D7"),
        ("\u2018flip=h\u2019", "U+2018"),
        (os.fsdecode(b"flip=h\xa0"), "0xA0"),
    ],
)
def test_lookalike_in_a_pipeline_is_named(roccv, pipeline, words):
    assert words in roccv("explain", pipeline, status=2).stderr


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("x y.png", '"in/x y.png"'),
        ("x y.png", "'in/x y.png'"),
        ("x y.png", "in\\x y.png"),
        ("x y.png", ' \t".\\in\\x y.png" '),
        ("x y.png", "in/x\\ y.png"),
        ("x y.png", "\u00a0in/x y.png\u00a0"),
        ("x y.png", "\u202ain/x y.png"),
        ('x"y.png', '"in/x""y.png"'),
        ("x'y.png", "'in/x'\\''y.png'"),
        ("x\\y.png", "in/x\\y.png"),
    ],
)
def test_list_line_as_it_is_pasted(roccv, name, line):
    save(Path("in", name))
    Path("list").write_text(f"{line}\r\n")
    roccv("copy", "--files-from", "list", "-o", "out", "--manifest", "m.jsonl")
    assert files_under(Path("out")) == [f"in/{name}"]
    roccv("verify", "m.jsonl")


def test_list_line_that_names_a_file_is_taken_as_it_stands(roccv):
    save(Path(" x.png"))
    save(Path("x.png"))
    roccv("copy", "--files-from", "-", "-o", "out", input=" x.png\n")
    assert files_under(Path("out")) == [" x.png"]


def test_list_from_a_windows_drive_is_refused(roccv):
    done = roccv("copy", "--files-from", "-", "-o", "out", input="C:\\in\\a.png\n", status=2)
    assert "Windows drive" in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        "composite=NAME in --report -",
        "composite=NAME in --trace -",
        "bench composite=NAME --size 64 --steps 1 --device cpu --json -",
        "bench composite=NAME --size 64 --steps 1 --device cpu --trace -",
    ],
)
def test_json_that_names_a_latin_1_file_is_valid(roccv, line):
    name = save(Path(os.fsdecode(b"caf\xe9.png")))
    text = roccv(*line.replace("NAME", str(name)).split()).stdout
    assert "caf\\\\xe9.png" in json.dumps(json.loads(os.fsencode(text).decode()))


def test_baseline_that_names_a_latin_1_file_is_matched(roccv):
    name = save(Path(os.fsdecode(b"caf\xe9.png")))
    job = ["bench", f"composite={name}", "--size=64", "--steps=3", "--device=cpu"]
    roccv(*job, "--json", "base.json")
    roccv(*job, "--baseline", "base.json", "--max-regression", 1e6)


@pytest.mark.parametrize(
    ("variables", "images"),
    [
        ("SLURM_PROCID=0 SLURM_NTASKS=2", None),
        ("SLURM_PROCID=0 SLURM_NTASKS=2 SLURM_STEP_ID=4294967290", None),
        ("SLURM_PROCID=0 SLURM_NTASKS=2 SLURM_STEP_ID=0", 1),
        ("SLURM_PROCID=0 SLURM_NTASKS=1", 2),
    ],
)
def test_shard_auto_needs_srun(roccv, variables, images):
    env = dict(pair.split("=") for pair in variables.split())
    done = roccv("copy", "in", "--shard=auto", "--report=-", env=env, status=0 if images else 2)
    assert json.loads(done.stdout)["images"] == images if images else "srun" in done.stderr


@pytest.mark.parametrize("command", ["copy many -o out", "stats many"])
def test_warning_that_many_share_is_one_line(roccv, command):
    frames = [Image.fromarray(noise(8, 8, 3, seed=seed)) for seed in range(2)]
    for i in range(20):
        save(Path(f"many/{i:02}.gif"), frames[0], save_all=True, append_images=frames[1:])
    lines = roccv(*command.split(), status=None).stderr.splitlines()
    (line,) = [line for line in lines if "several frames" in line]
    assert "00.gif" in line
    assert "20 inputs" in line


def add_odd_files():
    save(Path("x.jpg"))
    for name in "photo", "img.jpg?w=800", "img.jpg?w=90":
        shutil.copy("x.jpg", f"in/{name}")
    for name in "a.txt", "b.TXT", "c.txt", "d.json":
        Path("in", name).write_text("BMW, parked")


def test_skipped_files_are_counted_by_extension(roccv):
    add_odd_files()
    done = roccv("copy", "in", "--report", "-")
    assert "(3 .txt, 2 .jpg*, 1 with no extension, 1 .json; --by-content" in done.stderr
    counts = {".txt": 3, ".jpg*": 2, "": 1, ".json": 1}
    assert json.loads(done.stdout)["skipped_by_extension"] == counts
    assert json.loads(roccv("stats", "in", "--json").stdout)["skipped_by_extension"] == counts
    shutil.rmtree("in/sub")
    os.remove("in/a.png")
    assert "--by-content" in roccv("copy", "in", "-o", "out", status=2).stderr


def test_files_are_taken_by_their_bytes(roccv):
    add_odd_files()
    done = roccv("copy", "in", "--by-content", "-o", "out", "--manifest", "m.jsonl")
    assert "(3 .txt, 1 .json)" in done.stderr
    taken = ["img.jpg?w=800.jpg", "img.jpg?w=90.jpg", "photo.jpg"]
    assert files_under(Path("out")) == ["a.png", *taken, "sub/b.c.png"]
    roccv("copy", "x.jpg", "-o", "named.jpg")
    assert {contents("out")[name] for name in taken} == {Path("named.jpg").read_bytes()}
    assert "5" in roccv("verify", "--outputs", "m.jsonl").stderr
    roccv("copy", "in/photo", "--by-content", "-o", "one")
    assert files_under(Path("one")) == ["photo.jpg"]


CORES = int(subprocess.check_output([PROGRAM, "devices"]).split(b" core")[0].split()[-1])
REPORT = f"{shlex.quote(PROGRAM)} resize=4 {TINY},count=300 --device cpu --report -"


def threads_under(script):
    done = subprocess.run(["bash", "-c", script], env={}, capture_output=True, check=True)
    report = json.loads(done.stdout)
    assert report["images"] == 300
    return report["threads"]


@pytest.mark.skipif(CORES < 2, reason="there is one core")
@pytest.mark.parametrize(
    ("variables", "threads"),
    [
        ("", CORES),
        ("OMP_NUM_THREADS=1", 1),
        ("OMP_NUM_THREADS=1,4", 1),
        ("OMP_NUM_THREADS=", CORES),
        ("OMP_NUM_THREADS=4000", CORES),
        ("OMP_NUM_THREADS=1 LOCAL_WORLD_SIZE=2", CORES // 2),
        ("LOCAL_WORLD_SIZE=4000", 1),
        ("OMP_NUM_THREADS=2 LOCAL_WORLD_SIZE=4000", 2),
    ],
)
def test_default_threads(variables, threads):
    assert threads_under(f"{variables} {REPORT}") == threads
    assert threads_under(f"{variables} {REPORT} --threads 5 --threads 3") == 3


@pytest.mark.skipif(CORES < 2, reason="there is one core")
@pytest.mark.parametrize(
    ("group", "files", "threads"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000"}, 1),
        ("0::/outside", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, CORES),
        ("3:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": 9000, "cpu/a/cpu.cfs_period_us": 9000}, 1),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 9000}, CORES),
    ],
)
def test_control_groups_quota(group, files, threads):
    """The groups are played by ordinary files, in a mount namespace of the test's own."""
    for name, text in files.items():
        Path("groups", name).parent.mkdir(parents=True, exist_ok=True)
        Path("groups", name).write_text(f"{text}\n")
    Path("group").write_text(f"{group}\n")
    mounts = "mount --bind groups /sys/fs/cgroup && mount --bind group /proc/$$/cgroup"
    if subprocess.run(["unshare", "-rm", "sh", "-c", mounts], check=False).returncode:
        pytest.skip("a mount namespace cannot be made")
    assert (
        threads_under(f"unshare -rm sh -c {shlex.quote(f'{mounts} && exec {REPORT}')}") == threads
    )


def test_little_address_space_means_fewer_threads():
    assert threads_under(f"ulimit -v 400000; {REPORT} --threads 500") < 500


def test_job_ends_though_no_thread_can_be_made(roccv):
    """A new thread's stack is as large as the limit, and no machine has room for this one."""
    job = ["gauss=3", "synth:photo,size=1500,count=2", "--device=cpu", "--threads=8", "-o"]
    roccv(*job, "expected.npy")
    script = f"ulimit -v 8000000 && ulimit -s 9000000 && {shlex.join([PROGRAM, *job])} x.npy"
    subprocess.run(["bash", "-c", script], check=True)
    assert Path("x.npy").read_bytes() == Path("expected.npy").read_bytes()


@pytest.mark.parametrize("command", ["stats", "preview copy -o sheet.png", "copy -o out"])
def test_every_command_tells_of_an_array_that_color_left_alone(roccv, command):
    line = [*command.split(), "synth:noise,size=8x8,channels=1"]
    assert "left 1 array unchanged" in roccv(*line, "--color=rgb").stderr
    assert "warning" not in roccv(*line).stderr
