"""A GPU takes short cuts through some colour arithmetic, which must give the CPU's bytes for all
16 million colours."""

import numpy as np
import pytest
import torch

import rocpycv

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")


@pytest.mark.parametrize(
    "text",
    [
        "hue=0.1",
        "hue=-0.37",
        "saturation=1.7",
        "color=hsv",
        "color=rgb,from=hsv",
        "color=lab",
        "color=rgb,from=lab",
        "contrast=1.3",
        "jpeg=100",
    ],
)
def test_every_color_comes_out_as_on_the_cpu(text):
    colors = np.arange(1 << 24, dtype="<u4").view("u1").reshape(4096, 4096, 4)[..., :3].copy()
    on_gpu = rocpycv.Pipeline(text, device="gpu")(colors).cpu()
    assert np.array_equal(on_gpu, rocpycv.Pipeline(text, device="cpu")(colors))
