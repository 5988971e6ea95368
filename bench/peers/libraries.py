"""The peers' libraries. Each is imported on first use, so that any may be missing."""

import ctypes
import importlib
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any


class Lazy:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        value = getattr(importlib.import_module(self._module), name)
        setattr(self, name, value)
        return value


cv2 = Lazy("cv2")
torch = Lazy("torch")
torchvision = Lazy("torchvision")
tv = Lazy("torchvision.transforms.v2.functional")
Image = Lazy("PIL.Image")
ImageEnhance = Lazy("PIL.ImageEnhance")
ImageFilter = Lazy("PIL.ImageFilter")
ImageOps = Lazy("PIL.ImageOps")
pyvips = Lazy("pyvips")


@cache
def cuda_library(name: str) -> ctypes.CDLL:
    """From the CUDA toolkit, NVIDIA's wheels, torchvision's wheel or the loader's own path."""
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    found = sorted(toolkit.glob(f"lib64/lib{name}.so*"))
    for folder in map(Path, sys.path):
        found += folder.glob(f"nvidia/*/lib/lib{name}.so*")
        found += folder.glob(f"torchvision.libs/lib{name}[.-]*")
    for path in [*map(str, found), f"lib{name}.so", f"lib{name}.so.13"]:
        try:
            return ctypes.CDLL(path)
        except OSError:
            continue
    raise ImportError(f"lib{name} was not found; set CUDA_HOME")
