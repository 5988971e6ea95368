"""Colour profiles for the tests, built from their published numbers, and what they should give."""

import io
import struct
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

D50 = np.array([0.9642, 1, 0.8249])
# The XYZ of red, green and blue, adapted to D50.
SRGB = [(0.43604, 0.22249, 0.01392), (0.38511, 0.71690, 0.09708), (0.14305, 0.06061, 0.71391)]
ADOBE = [(0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)]
P3 = [(0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407)]
SRGB_FORMULA = 2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045


def fixed(*numbers):
    return struct.pack(f">{len(numbers)}i", *(round(number * 65536) for number in numbers))


def words(fractions):
    return np.rint(np.clip(fractions, 0, 1) * 65535).astype(">u2").tobytes()


def gamma_curve(gamma):
    return b"curv" + struct.pack(">4xIH", 1, round(gamma * 256))


def point_curve(values):
    return b"curv" + struct.pack(">4xI", len(values)) + words(values)


def formula_curve(*numbers):
    return b"para" + struct.pack(">4xH2x", [1, 3, 4, 5, 7].index(len(numbers))) + fixed(*numbers)


def build(space, tags, connection=b"XYZ ", kind=b"mntr"):
    tags = {b"wtpt": b"XYZ " + bytes(4) + fixed(*D50), **tags}
    table, data, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, tag in tags.items():
        table += name + struct.pack(">II", start + len(data), len(tag))
        data += tag + bytes(-len(tag) % 4)
    header = struct.pack(">I4xI", start + len(data), 0x02100000) + kind + space + connection
    header = header.ljust(36, b"\0") + b"acsp".ljust(32, b"\0") + fixed(*D50)
    return header.ljust(128, b"\0") + table + data


def matrix_profile(colorants, *curves):
    tags = {}
    for i, letter in enumerate([b"r", b"g", b"b"]):
        tags[letter + b"XYZ"] = b"XYZ " + bytes(4) + fixed(*colorants[i])
        tags[letter + b"TRC"] = curves[i % len(curves)]
    return build(b"RGB ", tags)


def gray_profile(curve, connection=b"XYZ "):
    return build(b"GRAY", {b"kTRC": curve}, connection)


def table_profile(space, inputs, points, lab_of):
    """A grid of the Lab that `lab_of` gives for samples in 0..1."""
    grid = np.array([lab_of(*at) for at in product(np.linspace(0, 1, points), repeat=inputs)])
    line = words([0, 1])
    tag = b"mft2" + struct.pack(">4x3Bx", inputs, 3, points) + fixed(*np.eye(3).ravel())
    tag += struct.pack(">HH", 2, 2) + line * inputs
    tag += words((grid + np.array([0, 128, 128])) * (652.8, 256, 256) / 65535) + line * 3
    return build(space, {b"A2B0": tag}, b"Lab ", b"scnr")


def lab_of_inks(cyan, magenta, yellow, black):
    """Magenta alone is (52, 70, -3)."""
    lightness = 100 * (1 - 0.45 * cyan) * (1 - 0.48 * magenta) * (1 - 0.1 * yellow)
    a, b = 70 * magenta - 35 * cyan - 5 * yellow, 80 * yellow - 45 * cyan - 3 * magenta
    return np.array([lightness, a, b]) * (1 - black)


def lab_of_scanner(red, green, blue):
    return 30 * red + 60 * green + 10 * blue, 50 * (red - green), 40 * (green - blue)


ADOBE_RGB = matrix_profile(ADOBE, gamma_curve(563 / 256))
DISPLAY_P3 = matrix_profile(P3, formula_curve(*SRGB_FORMULA))
LINEAR_GRAY = gray_profile(gamma_curve(1))
PRESS = table_profile(b"CMYK", 4, 5, lab_of_inks)
SCANNER = table_profile(b"RGB ", 3, 9, lab_of_scanner)


def write_all(folder):
    for number, profile in enumerate([ADOBE_RGB, DISPLAY_P3, LINEAR_GRAY, PRESS, SCANNER]):
        Path(folder, f"{number}.icc").write_bytes(profile)


def srgb_levels(light):
    """Unrounded, in 0..1."""
    light = np.clip(light, 0, 1)
    return np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)


def adobe_to_srgb(levels):
    return srgb_levels(levels ** (563 / 256) @ np.array(ADOBE) @ np.linalg.inv(SRGB))


def look(path):
    """A file's colours in sRGB, as lcms2 shows them through Pillow, without its shortcuts."""
    with Image.open(path) as image:
        image.load()
    profile = image.info.get("icc_profile")
    if not profile:
        return np.asarray(image.convert("RGB")).astype(int)
    image = image.convert({"P": "RGB", "RGBA": "RGB", "LA": "L"}.get(image.mode, image.mode))
    srgb, exact = ImageCms.createProfile("sRGB"), ImageCms.Flags.NOOPTIMIZE
    shown = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, 0, "RGB", flags=exact)
    return np.asarray(shown).astype(int)
