"""hog, inpaint and measure against scikit-image, OpenCV and imagehash."""

import zlib

import cv2
import imagehash
import numpy as np
import pytest
from patterns import blobs
from pictures import picture, side_file
from PIL import Image
from skimage import feature


@pytest.mark.parametrize(("cell", "block", "bins"), [(8, 2, 9), (5, 3, 4), (16, 1, 12), (1, 2, 36)])
def test_hog(process, cell, block, bins):
    shapes = [(64, 128, 3), (131, 49, 1), (48, 48, 3, "f4"), (cell * block, cell * block, 1)]
    images = [picture(*shape) for shape in shapes]
    made = process(f"hog=cell={cell},block={block},bins={bins}", images)
    for image, (result, _) in zip(images, made, strict=True):
        expected = feature.hog(
            image, bins, (cell, cell), (block, block), channel_axis=-1, feature_vector=False
        )
        assert (result.dtype, len(result)) == ("f4", len(expected))
        np.testing.assert_allclose(result.ravel(), expected.ravel(), atol=1e-4)


def test_hog_cells_alone(process):
    """A slope of 3 across and 4 down has a gradient of 10, at 53 degrees."""
    y, x = np.indices((32, 32))
    ((cells, _),) = process("hog=of=cells", [(3 * x + 4 * y).astype("u1")])
    assert cells.shape == (4, 4 * 9, 1)
    assert cells.reshape(4, 4, 9)[1:3, 1:3].reshape(4, 9).tolist() == [[0, 0, 10, *[0] * 6]] * 4


def masks(width, height):
    scratches = np.zeros((height, width), "u1")
    cv2.line(scratches, (0, 0), (width, height), 255, 3)
    cv2.circle(scratches, (width // 3, height // 2), 14, 1, -1)
    nothing = np.zeros_like(scratches)
    return [
        scratches,
        blobs(width, height, 2, 0.3),
        blobs(width, height, 0, 0.4),
        nothing,
        ~nothing,
    ]


@pytest.mark.parametrize("radius", [1, 3, 8])
@pytest.mark.parametrize(("method", "flag"), [("telea", cv2.INPAINT_TELEA), ("ns", cv2.INPAINT_NS)])
def test_inpaint(process, method, flag, radius):
    # Builds of OpenCV round one of Telea's weights differently, and a small radius spreads that.
    tolerance = 0 if method == "ns" else 3 if radius == 1 else 1
    images = [picture(120, 90, channels) for channels in (1, 3, 4)]
    for mask in masks(120, 90):
        path = side_file(f"hole-{method}-{radius}", mask)
        made = process(f"inpaint={path},radius={radius},method={method}", images)
        for image, (result, _) in zip(images, made, strict=True):
            parts = [image[..., :3], image[..., 3:]] if image.shape[2] == 4 else [image]
            expected = np.dstack([cv2.inpaint(part.copy(), mask, radius, flag) for part in parts])
            difference = np.abs(result.astype(int) - expected)
            assert difference.max() <= tolerance
            assert (difference > 0).mean() < 0.01
            assert np.array_equal(result[mask == 0], image[mask == 0])


def test_inpaint_rounds_as_pypis_opencv(process):
    """The checksum is of cv2.inpaint's result with opencv-python-headless 4.13.0.92."""
    y, x = np.indices((90, 120))
    image, mask = (x * x + 7 * x * y).astype("u1"), ((x * x + y * y) % 997 < 600).astype("u1")
    ((result, _),) = process(f"inpaint={side_file('rings', mask)},radius=1", [image])
    assert zlib.crc32(result.tobytes()) == 0x94BBEF9A


def test_measure(process):
    sizes = [(640, 480), (2500, 40), (33, 32), (32, 32), (9, 20), (1, 7), (1, 1)]
    images = [picture(*size, channels) for size in sizes for channels in (1, 3)]
    images.append(np.full((50, 60, 3), 77, "u1"))
    for image, (result, ours) in zip(
        images, process("measure", images, measures=True), strict=True
    ):
        assert np.array_equal(result, image)
        is_gray = image.shape[2] == 1
        gray = image[..., 0] if is_gray else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        assert (ours["height"], ours["width"]) == gray.shape
        assert [ours["mean"], ours["contrast"]] == pytest.approx(np.ravel(cv2.meanStdDev(gray)))
        assert ours["sharpness"] == pytest.approx(cv2.Laplacian(gray, cv2.CV_64F).var())
        assert ours["clipped"] == pytest.approx(np.isin(gray, (0, 255)).mean())
        assert ours["phash"] == str(imagehash.phash(Image.fromarray(gray if is_gray else image)))


def test_measures_are_in_levels_of_8_bits_whatever_the_type(process):
    image = picture(70, 50)
    signed = (image.astype(int) - 128).astype("i1")
    kinds = [image, image.astype("u2") * 257, image.astype("f4") / 255, signed]
    first, *others = (row | {"input": ""} for _, row in process("measure", kinds, measures=True))
    assert others == [first] * 3
