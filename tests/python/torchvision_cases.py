"""Images and devices that the tests against torchvision share."""

import numpy as np
import PIL.Image
import pytest
import torch

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
NO_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="this PyTorch has no GPU")
on_each_device = pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=NO_CUDA)])


def noise(*shape, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).integers(0, 256, shape, dtype="u1"))


def smooth(channels, height, width):
    """Waves that change by under 12 levels a pixel, for warps, which round their positions."""
    y, x = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    waves = [torch.sin((x * (c + 1) + y * (4 - c)) / 36 + c) for c in range(channels)]
    return (torch.stack(waves) * 100 + 128).to(torch.uint8)


def picture_of(tensor):
    return PIL.Image.fromarray(tensor.permute(1, 2, 0).squeeze(2).numpy())


def levels_apart(got, expected):
    """The differences in 8-bit levels, of two tensors of one type and shape."""
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    scale = (
        255 if expected.is_floating_point() else 1 / 257 if expected.dtype == torch.uint16 else 1
    )
    return (got.cpu().double() - expected.double()).abs() * scale
