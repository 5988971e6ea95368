"""Images of black and white that are hard to label and to trace."""

import cv2
import numpy as np


def checkerboard(width, height):
    return (np.indices((height, width)).sum(axis=0) % 2 == 0).astype("u1") * 255


def spiral(side):
    """One line of one pixel, which winds from the corner to the middle."""
    image = np.zeros((side, side), "u1")
    for low in range(0, side // 2, 2):
        high = side - 1 - low
        corners = [(max(low - 2, 0), low), (high, low), (high, high), (low, high), (low, low + 2)]
        cv2.polylines(image, [np.array(corners)], False, 255)
    return image


def rings(side):
    y, x = np.abs(np.indices((side, side)) - side // 2)
    return (np.maximum(x, y) % 2).astype("u1") * 255


def blobs(width, height, sigma, share=0.5, seed=0):
    noise = np.random.default_rng([width, height, seed]).random((height, width))
    smooth = cv2.GaussianBlur(noise, (0, 0), sigma) if sigma else noise
    return (smooth < np.quantile(smooth, share)).astype("u1") * 255


def hard_patterns():
    plain = [np.full(shape, level, "u1") for shape in [(1, 1), (40, 130)] for level in (0, 255)]
    thin = [blobs(200, 1, 0), blobs(1, 70, 0), blobs(64, 2, 0), blobs(33, 3, 0)]
    noisy = [blobs(97, 61, 0, share) for share in (0.1, 0.4, 0.6, 0.9)]
    smooth = [blobs(331, 200, 2), blobs(640, 480, 6, 0.4)]
    return [*plain, *thin, *noisy, *smooth, checkerboard(67, 36), spiral(129), rings(71)]
