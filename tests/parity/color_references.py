"""References for the stages that change colours and levels. No roccv code is involved."""

import cv2
import numpy as np
import references as ref
import torchvision.transforms.v2.functional as tv

LUMA_WEIGHTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}


def cvt(*codes):
    """One cvtColor after another."""

    def apply(image):
        for code in codes:
            image = ref.opencv(cv2.cvtColor, getattr(cv2, f"COLOR_{code}"))(image)
        return image

    return apply


def unless_gray(function):
    return lambda image: image if image.shape[2] == 1 else function(image)


def recolor(*codes):
    return unless_gray(ref.on_color(cvt(*codes)))


opencv_gray = unless_gray(lambda image: cvt("RGB2GRAY")(image[..., :3]))


@unless_gray
@ref.on_color
def to_lab(image):
    """The formula in OpenCV's manual, in doubles."""
    rgb = image / (255.0 if image.dtype == "u1" else np.float64(1))
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    primaries = [[0.412453, 0.212671, 0.019334], [0.35758, 0.71516, 0.119193]]
    xyz = linear @ [*primaries, [0.180423, 0.072169, 0.950227]] / [0.950456, 1, 1.088754]
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    lab = np.dstack([116 * y - 16, 500 * (x - y), 200 * (y - z)])
    return ref.like(image, lab * [2.55, 1, 1] + [0, 128, 128] if image.dtype == "u1" else lab)


def torchvision_gray(channels):
    function = ref.torchvision(tv.rgb_to_grayscale, channels)
    return unless_gray(ref.on_color(function) if channels == 3 else lambda x: function(x[..., :3]))


def each_level(function, *arguments):
    """torchvision refuses four channels, so it is given them one at a time."""
    return ref.each_channel(ref.torchvision(function, *arguments))


def threshold(level, kind, top=None):
    def apply(image):
        white = 255 if image.dtype == "u1" else 1
        return np.atleast_3d(cv2.threshold(image, level, white if top is None else top, kind)[1])

    return apply


def found_threshold(kind, top=None):
    return lambda image: threshold(0, kind, top)(opencv_gray(image))


def histogram(mask=None):
    def apply(image):
        counted = image.reshape(-1, image.shape[2]) if mask is None else image[mask[..., 0] != 0]
        return np.dstack([np.bincount(levels, minlength=256) for levels in counted.T]).astype("u4")

    return apply


def ycbcr_code(spec, limited):
    """The matrix from RGB, and what is added to its product."""
    red, blue = LUMA_WEIGHTS[spec]
    luma = np.array([red, 1 - red - blue, blue])
    rows = [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    gains = np.array([[219], [224], [224]]) / 255 if limited else 1
    return gains * np.array(rows), np.array([16 * limited, 128, 128])


def to_444(spec="bt601", limited=False):
    matrix, offset = ycbcr_code(spec, limited)
    return unless_gray(ref.on_color(lambda image: ref.like(image, image @ matrix.T + offset)))


def from_444(spec="bt601", limited=False):
    matrix, offset = ycbcr_code(spec, limited)
    inverse = np.linalg.inv(matrix)
    return unless_gray(ref.on_color(lambda image: ref.like(image, (image - offset) @ inverse.T)))


def to_nv12(image, chroma_order):
    """From 4:4:4."""
    height, width = image.shape[:2]
    squares = image[..., 1:].reshape(height // 2, 2, width // 2, 2, 2)
    chroma = squares.mean(axis=(1, 3))[..., chroma_order]
    return np.vstack([image[..., :1], ref.like(image, chroma).reshape(height // 2, width, 1)])


def from_nv12(image, chroma_order):
    """To 4:4:4."""
    height = len(image) // 3 * 2
    chroma = image[height:].reshape(height // 2, -1, 2)[..., chroma_order]
    return np.dstack([image[:height], chroma.repeat(2, axis=0).repeat(2, axis=1)])


def erase(x, y, width, height, value):
    return ref.torchvision(tv.erase, y, x, height, width, value)
