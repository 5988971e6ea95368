"""Which HIP runtime the AMD module takes. Those here find no device, and say who they are."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROGRAM

MODULE = Path(PROGRAM).with_name("libroccv-hip.so")

pytestmark = pytest.mark.skipif(not MODULE.exists(), reason="the AMD module is not built")


def make_runtime(path, major, *needs):
    """Like AMD's, it has versions on its symbols. It aborts if it is given our kernels."""
    path.parent.mkdir(parents=True, exist_ok=True)
    source = f"""
        void __hipRegisterFatBinary(void *code) {{ __builtin_trap(); }}
        int hipGetDeviceCount(int *count) {{ return 100; }}
        const char *hipGetErrorString(int error) {{ return "this is {path}."; }}
    """
    options = f"-Wl,-soname,libamdhip64.so.{major},--default-symver,--no-as-needed"
    compiler = ["cc", "-shared", "-fPIC", options, *needs, "-x", "c", "-", "-o", path]
    subprocess.run(compiler, input=source, text=True, check=True)
    return f"this is {path}."


def environment(**variables):
    kept = {name: os.environ[name] for name in os.environ.keys() - {"ROCM_PATH", "LD_PRELOAD"}}
    return kept | {"ROCCV_GPU_MODULE": str(MODULE)} | {k: str(v) for k, v in variables.items()}


@pytest.mark.parametrize("majors", [[6], [7], [5, 6, 7]])
def test_the_newest_runtime_of_an_installation_is_taken(roccv, tmp_path, majors):
    *_, newest = (make_runtime(tmp_path / f"lib/libamdhip64.so.{n}", n) for n in majors)
    make_runtime(tmp_path / "other/libamdhip64.so.7", 7)
    env = environment(ROCM_PATH=tmp_path, LD_LIBRARY_PATH=tmp_path / "other")
    assert newest in roccv("devices", env=env).stdout


def test_a_runtime_on_the_library_path_is_taken(roccv, tmp_path):
    words = make_runtime(tmp_path / "libamdhip64.so.7", 7)
    assert words in roccv("devices", env=environment(LD_LIBRARY_PATH=tmp_path)).stdout


def test_a_runtime_that_cannot_be_loaded_is_named_with_the_cause(roccv, tmp_path):
    make_runtime(tmp_path / "gone.so", 99)
    make_runtime(tmp_path / "lib/libamdhip64.so.7", 7, tmp_path / "gone.so")
    listed = roccv("devices", env=environment(ROCM_PATH=tmp_path)).stdout
    assert "libamdhip64.so.7 cannot be loaded: libamdhip64.so.99" in listed


def test_the_runtime_that_pytorch_has_loaded_is_the_only_one(tmp_path):
    brought = tmp_path / "torch/lib/libamdhip64.so"
    words = make_runtime(brought, 6)
    make_runtime(tmp_path / "lib/libamdhip64.so.7", 7)
    code = f"""if True:
        import ctypes, rocpycv
        ctypes.CDLL({str(brought)!r})
        try:
            rocpycv.Loader("copy", "synth:noise", device="gpu")
        except rocpycv.MachineError as error:
            print(error, open("/proc/self/maps").read())
    """
    env = environment(ROCM_PATH=tmp_path, PYTHONPATH=os.pathsep.join(sys.path))
    printed = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert words in printed
    assert "libamdhip64.so." not in printed.replace(words, "")
