"""TIFFs that Pillow cannot write."""

import struct

import numpy as np

SHORT, LONG, BYTE = (3, "H"), (4, "I"), (1, "B")
WIDE_TAGS = {254: LONG, 273: LONG, 279: LONG, 330: LONG, 34675: (7, "B"), 50706: BYTE}
WIDE_TAGS |= {324: LONG, 325: LONG}
SUBFILE, BITS, COMPRESSION, PHOTOMETRIC, SAMPLES, PLANAR = 254, 258, 259, 262, 277, 284
FILL_ORDER, ROWS_PER_STRIP, TILE_WIDTH, TILE_LENGTH = 266, 278, 322, 323
PALETTE, SUBDIRECTORIES, EXTRAS, PROFILE, DNG = 320, 330, 338, 34675, 50706


def page(samples, tags=(), strips=None):
    """The tags and strips of an array of (height, width, bands): grey, unless `tags` differ."""
    samples = np.atleast_3d(samples)
    height, width, bands = samples.shape
    kind = {"u": 1, "i": 2, "f": 3}[samples.dtype.kind]
    all_tags = {256: [width], 257: [height], BITS: [8 * samples.itemsize] * bands}
    all_tags |= {PHOTOMETRIC: [1], SAMPLES: [bands], 339: [kind] * bands, **dict(tags)}
    planes = np.moveaxis(samples, 2, 0) if all_tags.get(PLANAR) == [2] else [samples]
    return all_tags, strips or [plane.tobytes() for plane in planes]


def write_tiff(path, *pages):
    file, link = bytearray(b"II*\0" + bytes(4)), 4

    def append(data):
        file.extend(bytes(len(file) % 2) + data)
        return len(file) - len(data)

    for tags, strips in pages:
        offsets, counts = (324, 325) if TILE_WIDTH in tags else (273, 279)
        places = {offsets: [append(strip) for strip in strips], counts: list(map(len, strips))}
        directory = struct.pack("<H", len(tags) + len(places))
        for tag, values in sorted((tags | places).items()):
            kind, code = WIDE_TAGS.get(tag, SHORT)
            data = struct.pack(f"<{len(values)}{code}", *values)
            data = data if len(data) <= 4 else struct.pack("<I", append(data))
            directory += struct.pack("<HHI4s", tag, kind, len(values), data)
        struct.pack_into("<I", file, link, append(directory + bytes(4)))
        link = len(file) - 4
    path.write_bytes(file)
    return path
