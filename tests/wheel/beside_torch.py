"""beside_torch.py torch-first|rocpycv-first: the wheel shares a process with PyTorch's OpenMP and
libjpeg, and with its GPU if there is one. Every library's symbols are made global, which is the
worst case for a clash."""

import os
import sys
from importlib import import_module
from pathlib import Path

import numpy as np

sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
for name in ("torchvision", "rocpycv")[:: 1 if sys.argv[1] == "torch-first" else -1]:
    import_module(name)
rocpycv, torch, torchvision = map(import_module, ("rocpycv", "torch", "torchvision"))
assert (Path(rocpycv.__file__).parent / "libroccv-bundled.so").exists()

device = "cuda" if torch.cuda.is_available() else "cpu"
jpeg = Path("photos/jpg.jpg")
for _ in range(3):
    assert (torch.ones(512, 512, device=device) @ torch.ones(512, 512, device=device) == 512).all()
    theirs = torchvision.io.decode_image(torchvision.io.read_file(str(jpeg)))
    ours = rocpycv.Pipeline("layout=chw", device=device)(jpeg.read_bytes())
    assert torch.equal(torch.from_dlpack(ours).cpu(), theirs)

    (batch,) = rocpycv.Loader("@imagenet-train", "photos", device=device)
    assert np.array_equal(torch.from_dlpack(batch.images).cpu(), np.load("expected.npy"))
print(f"It works beside torch {torch.__version__} on {device}, {sys.argv[1]}")
