"""JPEGs of every plain kind, sound and damaged, for the tests of our own decoders."""

import cv2
import numpy as np
from image_files import noise

SAMPLINGS = ["grey", "444", "422", "420", "440"]
SCAN, END = b"\xff\xda", b"\xff\xd9"


def picture(width, height):
    """Noise, edges and flat parts, which make long codes, runs and empty blocks."""
    y, x = np.mgrid[:height, :width]
    squares = np.dstack([(x // 5 + y // 7) % 2 * 255, x * 3 % 256, y * 5 % 256]).astype(np.uint8)
    pixels = np.where(((x + y) // 24 % 2 == 0)[..., None], noise(height, width, 3), squares)
    return np.where((y % 96 < 64)[..., None], pixels, 200).astype(np.uint8)


def encode(pixels, sampling="420", quality=90, optimise=0, restart=0, progressive=0):
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, optimise]
    options += [cv2.IMWRITE_JPEG_RST_INTERVAL, restart, cv2.IMWRITE_JPEG_PROGRESSIVE, progressive]
    if sampling == "grey":
        pixels = pixels[..., 0]
    else:
        factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor]
    return cv2.imencode(".jpg", pixels, options)[1].tobytes()


def write_all(tmp_path, files):
    folder = tmp_path / "in"
    folder.mkdir()
    for number, file in enumerate(files):
        (folder / f"{number:04}.jpg").write_bytes(file)
    return folder


def damaged(file, draw):
    scan = file.index(SCAN) + 14
    at, in_header = draw.randrange(scan, len(file) - 2), draw.randrange(20, scan)
    marker = bytes([0xFF, draw.choice([0, 0xFF, 0xD0, 0xD1, 0xD7, 0xD9, 0xDA, 0xC4, 0x01])])
    return [
        file[:at],
        file[:at] + END,
        file[:at] + END + b"trailer",
        file[:at] + marker + file[at:],
        file[:at] + file[at + draw.randrange(1, 40) :],
        file[:at] + bytes([file[at] ^ 1 << draw.randrange(8)]) + file[at + 1 :],
        file[:at] + draw.randbytes(300).replace(b"\xff", b"\xff\0") + END,
        file[:at] + draw.choice([b"\0", b"\xff", b"\xff\0"]) * 300 + END,
        file[:in_header] + bytes([draw.randrange(40)]) + file[in_header + 1 :],
        file + file,
        file[:-2] + bytes(9) + END,
    ]
