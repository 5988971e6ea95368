"""Which GPU the command takes, among several of which the build has code for only some."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM
from shim_gpu import SHIM, SLOW_STAGES, SLOW_START, shim

pytestmark = pytest.mark.usefixtures("in_tmp_path")

SMALL = ["flip", "synth:noise,size=8,count=8"]
TORCHRUN = {"RANK": 3, "WORLD_SIZE": 4}
SRUN = {"SLURM_PROCID": 3, "SLURM_NTASKS": 4, "SLURM_STEP_ID": 0}


def gpu_taken(roccv, *arguments, env):
    report = json.loads(roccv(*arguments, "--report", "-", env=env).stdout)
    return int(report["machine"]["gpu"].split()[2].strip(","))


@pytest.mark.parametrize(
    ("gpus", "device", "variables", "expected"),
    [
        ("sm_90,sm_90", "gpu", TORCHRUN | {"LOCAL_RANK": 1}, 1),
        ("sm_90,sm_90", "gpu", SRUN | {"SLURM_LOCALID": 1}, 1),
        ("sm_90,sm_90", "gpu", TORCHRUN, 0),
        ("sm_90,sm_90", "gpu", TORCHRUN | {"LOCAL_RANK": 2}, 0),
        ("sm_90", "gpu", TORCHRUN | {"LOCAL_RANK": 3}, 0),
        ("sm_90,sm_90", "gpu:0", TORCHRUN | {"LOCAL_RANK": 1}, 0),
        ("gfx1036,sm_90,sm_90", "gpu", TORCHRUN | {"LOCAL_RANK": 1}, 2),
    ],
)
def test_a_rank_takes_its_own_gpu(roccv, gpus, device, variables, expected):
    options = "--shard", "auto", "--device", device
    assert gpu_taken(roccv, *SMALL, *options, env=shim(gpus, **variables)) == expected


def test_a_rank_takes_its_own_gpu_when_none_is_named(roccv):
    env = shim("sm_90,sm_90", RANK=0, WORLD_SIZE=1, LOCAL_RANK=1)
    assert gpu_taken(roccv, SLOW_STAGES, *SLOW_START, "--shard=auto", env=env) == 1
    assert gpu_taken(roccv, *SMALL, "--shard=auto", "--decode=gpu", env=env) == 1
    assert gpu_taken(roccv, *SMALL, "--device=gpu", env=env) == 0


def test_a_local_rank_that_is_no_number_is_refused(roccv):
    env = shim(**TORCHRUN, LOCAL_RANK="first")
    done = roccv(*SMALL, "-o", "out", "--shard=auto", env=env, status=2)
    assert "LOCAL_RANK=first" in done.stderr


def test_the_second_gpu_does_all_of_a_job(roccv):
    """The shim aborts if anything of one device is used on another."""
    roccv("copy", "synth:photo,size=64x48,count=5", "-o", "in", "--format=jpg")
    job = "rrc=32|equalize|normalize", "in", "--batch=2"
    roccv(*job, "--manifest=m.jsonl", "--device=cpu")
    assert "shim 1" in roccv("verify", "m.jsonl", "--device=gpu:1", env=shim("sm_90,gfx942")).stderr


@pytest.mark.parametrize(
    ("targets", "gpu", "needs"),
    [
        ("sm_90,compute_90", "sm_86", "-DROCCV_CUDA_ARCHITECTURES=86"),
        ("sm_86", "sm_80", "-DROCCV_CUDA_ARCHITECTURES=80"),
        ("sm_100", "sm_120", "-DROCCV_CUDA_ARCHITECTURES=120"),
        ("compute_75", "sm_70", "sm_75 or later"),
        ("gfx1100,gfx942", "gfx1101", "-DROCCV_HIP_ARCHITECTURES=gfx1101"),
        ("gfx942,compute_75", "gfx90a:sramecc+:xnack-", "-DROCCV_HIP_ARCHITECTURES=gfx90a\n"),
    ],
)
def test_a_gpu_with_no_code_is_named_with_what_it_needs(roccv, targets, gpu, needs):
    env = shim(gpu, ROCCV_SHIM_TARGETS=targets)
    listed = roccv("devices", env=env).stdout
    assert "Host shim 0" in listed
    assert needs in listed
    assert "gpu:0" not in listed
    assert needs in roccv(*SMALL, "-o", "out", "--device=gpu", env=env, status=3).stderr


@pytest.mark.parametrize(
    ("targets", "gpu", "is_tried"),
    [
        ("sm_80,sm_90,compute_90", "sm_90", True),
        ("compute_75", "sm_90", False),
        ("sm_80", "sm_89", False),
        ("sm_90,compute_90", "sm_120", False),
        ("gfx90a,gfx942", "gfx942:sramecc+:xnack-", False),
    ],
)
def test_devices_says_which_gpus_are_untried(roccv, targets, gpu, is_tried):
    line = roccv("devices", env=shim(gpu, ROCCV_SHIM_TARGETS=targets)).stdout.splitlines()[1]
    assert line.startswith("gpu:0")
    assert ("untried" not in line) == is_tried


def test_auto_passes_over_a_gpu_with_no_code(roccv):
    env = shim("gfx1036,sm_90")
    assert gpu_taken(roccv, SLOW_STAGES, *SLOW_START, env=env) == 1
    assert gpu_taken(roccv, *SMALL, "--device=gpu", env=env) == 1
    assert "gfx1036" in roccv(*SMALL, "-o", "out", "--device=gpu:0", env=env, status=3).stderr
    _, first, second = roccv("devices", env=env).stdout.splitlines()
    assert "-DROCCV_HIP_ARCHITECTURES=gfx1036" in first
    assert second.startswith("gpu:1 ")

    alone = roccv(SLOW_STAGES, *SLOW_START, "--report", "-", env=shim("gfx1036"))
    assert json.loads(alone.stdout)["device"] == "cpu"


def test_auto_passes_over_a_module_with_no_code_for_its_gpus(roccv, tmp_path):
    """The first is a copy of the shim, whose code for the GPU has been given another name."""
    env = shim("gfx942", ROCCV_GPU_MODULE=f"{tmp_path}/other.so:{SHIM}")
    (tmp_path / "other.so").write_bytes(SHIM.read_bytes().replace(b",gfx942\0", b",gfx950\0"))
    assert gpu_taken(roccv, SLOW_STAGES, *SLOW_START, env=env) == 0
    listed = roccv("devices", env=env).stdout
    assert "gpu:0" in listed
    assert "other.so: Host shim 0" in listed
    assert "-DROCCV_HIP_ARCHITECTURES=gfx942" in listed


def test_the_recipe_for_gnu_parallel_takes_the_usable_gpus(tmp_path):
    if not shutil.which("parallel"):
        pytest.skip("GNU parallel is not installed")
    recipe = Path(__file__).parent.parent / "examples/cluster/each-gpu"
    env = shim("sm_90,gfx1036,sm_90", ROCCV=PROGRAM, HOME=tmp_path)
    job = [recipe, *SMALL, "-o", "out"]
    done = subprocess.run(job, env=env, capture_output=True, text=True, check=True)
    assert sorted(re.findall(r"Host shim (\d)", done.stderr)) == ["0", "2"]
    assert len(list(Path("out").glob("[!.]*"))) == 8


def test_bench_outgrows_the_last_cache(roccv):
    """An MI300X has 256 MiB behind the L2 that its runtime reports, and bench takes eight times."""
    env = shim("gfx942", ROCCV_SHIM_ALLOCATION=1 << 30)
    done = roccv("bench", "flip", "--size=64x64", "--device=gpu", env=env, status=3)
    assert int(done.stderr.split("cannot get ")[1].split()[0]) >= 8 * 256
