"""What the manylinux wheel does on a machine that has none of roccv's libraries."""

import ctypes
import subprocess
from importlib.metadata import files

from installed import COMMAND, PACKAGE


def roccv(*arguments):
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, check=False)


refused = roccv("copy", "phone.avif", "-o", "/tmp/phone.png")
assert refused.returncode == 1
assert "libheif1" in refused.stderr, refused.stderr

for extension in "jpg", "png", "webp", "tiff", "jxl", "bmp", "tga", "tar":
    assert roccv("copy", "photos/png.png", "-o", f"/tmp/made.{extension}").returncode == 0
    assert "500x375: 1" in roccv("stats", f"/tmp/made.{extension}").stdout

reasons = roccv("devices").stdout
for module in "libroccv-cuda.so", "libroccv-hip.so":
    ctypes.CDLL(str(PACKAGE / module))
    assert f"{module}: " in reasons, reasons

licensed = {path.parts[2] for path in files("rocpycv") if path.parts[1:2] == ("licenses",)}
assert {"LICENSE", "libjpeg-turbo", "libarchive", "cuda-runtime", "rocm-device-libs"} <= licensed
print("It needs nothing but libheif")
