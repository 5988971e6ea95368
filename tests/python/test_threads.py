"""The package takes its share of the cores, and outlives threads that cannot be made."""

import os
import subprocess
import sys

import pytest

WORK = """
import os
import numpy as np
import rocpycv

before = len(os.listdir("/proc/self/task"))
images = np.random.default_rng(0).integers(0, 256, (8, 64, 64, 3), np.uint8)
flipped = rocpycv.Pipeline("flip=h", device="cpu", **OPTIONS)(images)
assert (np.asarray(flipped) == images[:, :, ::-1]).all()
print(len(os.listdir("/proc/self/task")) - before)
try:
    print(len(list(rocpycv.Loader("copy", "synth:photo,size=8,count=4", batch=2, **OPTIONS))))
except rocpycv.MachineError:
    print("MachineError")
"""


def run(limits, options, **variables):
    command = ["bash", "-c", f'{limits} "$@"', "-", sys.executable, "-c"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    code = f"OPTIONS = {options}\n{WORK}"
    return subprocess.check_output([*command, code], env=env | variables, text=True).split()


@pytest.mark.parametrize(("options", "added"), [({}, "0"), ({"threads": 3}, "2")])
def test_omp_num_threads_is_the_default(options, added):
    assert run("", options, OMP_NUM_THREADS="1") == [added, "2"]


def test_no_thread_can_be_made():
    limits = "ulimit -v 8000000 && ulimit -s 9000000 &&"
    assert run(limits, {"threads": 8}) == ["0", "MachineError"]
