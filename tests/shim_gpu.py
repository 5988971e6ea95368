"""Environments in which the host shim plays several GPUs, untried ones, or one that is wrong."""

import functools
import os
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM

SHIM = Path(PROGRAM).with_name("libroccv-shim.so")
UNTRIED = "sm_86"

# The first inputs are slow and promise hundreds more, so --device auto turns to a GPU.
SLOW_START = ["synth:noise,size=32,count=8", "synth:noise,size=1,count=400"]
SLOW_START += ["--threads=1", "--cpu=scalar"]
SLOW_STAGES = "blur=63|resize=2x2"


@functools.cache
def kernel_address(name):
    symbols = subprocess.check_output(["nm", "--demangle", SHIM], text=True).splitlines()
    takes_list = (s for s in symbols if s.endswith(("list)", "_job>)")))
    (address,) = (s.split()[0] for s in takes_list if f" {name}(" in s)
    return address


def shim(gpus="sm_90", *, wrong=None, **variables):
    """`gpus` lists their architectures, and `wrong` names a kernel."""
    if not SHIM.exists():
        pytest.skip("the host shim is not built")
    chosen = {"ROCCV_GPU_MODULE": SHIM, "ROCCV_SHIM_GPUS": gpus}
    if wrong:
        chosen["ROCCV_SHIM_WRONG"] = kernel_address(wrong)
    merged = os.environ | chosen | variables
    return {name: str(value) for name, value in merged.items() if value is not None}
