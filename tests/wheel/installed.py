"""Any installation by pip runs the main job. scripts/check-wheel runs this among its samples."""

import ctypes
import math
import subprocess
import sys
from pathlib import Path

import rocpycv

COMMAND = Path(sys.prefix, "bin", "roccv")
PACKAGE = Path(rocpycv.__file__).parent

if __name__ == "__main__":
    assert PACKAGE.is_relative_to(sys.prefix), PACKAGE
    assert (PACKAGE / "py.typed").exists()
    assert "def median" in (PACKAGE / "stages.pyi").read_text()

    expected = Path("expected.npy").read_bytes()
    (batch,) = rocpycv.Loader("@imagenet-train", "photos")
    assert len(batch) == 8
    size = math.prod(batch.images.shape) * 4
    assert expected.endswith(ctypes.string_at(batch.images.data_ptr, size))

    job = [COMMAND, "@imagenet-train", "photos", "-o", "-", "--format", "npy", "--quiet"]
    assert subprocess.check_output(job) == expected
    subprocess.run([COMMAND, "verify", "--quiet", *sorted(Path().glob("*.jsonl"))], check=True)
    print(f"rocpycv {rocpycv.__version__} works in {sys.prefix}")
