"""Test images that are hard in several ways at once."""

from functools import cache
from tempfile import TemporaryDirectory

import numpy as np

SIDE_FILES = TemporaryDirectory(prefix="roccv-")


@cache
def picture(width, height, channels=3, dtype="u1", seed=0):
    """Smooth waves on the left and noise on the right, with black, white and grey patches."""
    random = np.random.default_rng([width, height, channels, seed])
    y, x, c = np.ogrid[:height, :width, :channels]
    image = 0.5 + 0.45 * np.sin(x / (31 + 9 * c) + seed) * np.cos(y / (23 + 5 * c))
    image += random.normal(0, 0.01, image.shape)
    image[:, width // 2 :] = random.random((height, width - width // 2, channels))
    for i, level in enumerate((0, 1, 0.5)):
        image[height // 8 * i : height // 8 * (i + 1), width // 4 : width // 4 * 3] = level
    image = image.clip(0, 1)
    return np.rint(image * 255).astype("u1") if dtype == "u1" else image.astype(dtype)


def side_file(name, array):
    """Saves an array for a stage's file argument, and returns its path in quotes."""
    path = f"{SIDE_FILES.name}/{name}.npy"
    np.save(path, array)
    return f"'{path}'"
