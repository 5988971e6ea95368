"""Tensors have a file's stored values, with a warning, until `profile` says which are wanted."""

import io
import struct
import warnings

import numpy as np
import PIL.Image
import pytest
from icc_profiles import ADOBE_RGB, LINEAR_GRAY, PRESS, SCANNER
from PIL.PngImagePlugin import PngInfo

import rocpycv
import rocpycv.transforms as T

pytestmark = pytest.mark.filterwarnings("error::rocpycv.InputWarning")

STORED, IN_SRGB = (110, 160, 60), (78, 161, 47)
NOISE = PIL.Image.fromarray(np.random.default_rng(0).integers(0, 256, (16, 24, 3), dtype="u1"))


def file_of(picture, format="PNG", **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def with_chunks(**numbers):
    chunks = PngInfo()
    for name, values in numbers.items():
        chunks.add(name.encode(), struct.pack(f">{len(values)}I", *values))
    return file_of(NOISE, pnginfo=chunks)


GREEN = PIL.Image.new("RGB", (16, 16), STORED)
ADOBE_JPEG = file_of(GREEN, "JPEG", icc_profile=ADOBE_RGB, quality=95)
ADOBE_PLACES = 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000
TAGGED = {
    "JPEG": ADOBE_JPEG,
    "table": file_of(NOISE, "TIFF", icc_profile=SCANNER),
    "grey": file_of(NOISE.convert("L"), icc_profile=LINEAR_GRAY),
    "palette": file_of(NOISE.quantize(9), icc_profile=ADOBE_RGB),
    "CMYK": file_of(NOISE.convert("CMYK"), "JPEG", icc_profile=PRESS),
    "gAMA": with_chunks(gAMA=[100000]),
    "cHRM": with_chunks(gAMA=[45455], cHRM=ADOBE_PLACES),
}


def test_a_loader_counts_tagged_files_until_it_is_told(tmp_path, device):
    for i in range(5):
        (tmp_path / f"{i}.jpg").write_bytes(ADOBE_JPEG)
    GREEN.save(tmp_path / "plain.png")

    def colors(**options):
        loader = rocpycv.Loader("copy", tmp_path, batch=2, device=device, **options)
        return np.concatenate([np.asarray(batch.images.cpu())[:, 0, 0] for batch in loader])

    with pytest.warns(rocpycv.InputWarning, match=r"--profile srgb.*\(5 inputs in all\)") as said:
        np.testing.assert_allclose(colors(), [STORED] * 6, atol=1)
    assert len(said) == 1
    np.testing.assert_allclose(colors(profile="keep"), [STORED] * 6, atol=1)
    np.testing.assert_allclose(colors(profile="srgb"), [IN_SRGB] * 5 + [STORED], atol=2)


@pytest.mark.parametrize("name", TAGGED)
def test_a_file_and_its_pil_image_are_read_as_the_command_reads_it(roccv, tmp_path, device, name):
    (tmp_path / "a.png").write_bytes(TAGGED[name])
    results = {}
    for profile in "auto", "keep", "srgb":
        done = roccv("copy", "a.png", "-o", f"{profile}.npy", "--profile", profile, cwd=tmp_path)
        results[profile] = np.load(tmp_path / f"{profile}.npy")
        pipeline = rocpycv.Pipeline("copy", profile=profile, device=device)
        for image in TAGGED[name], PIL.Image.open(io.BytesIO(TAGGED[name])):
            with warnings.catch_warnings(record=True) as said:
                warnings.simplefilter("always")
                np.testing.assert_array_equal(pipeline([image]).cpu(), results[profile])
            assert [str(one.message) in done.stderr for one in said] == [True] * (profile == "auto")
    assert not np.array_equal(results["keep"], results["srgb"])


def test_a_transform_leaves_the_values_as_image_folder_does():
    np.testing.assert_allclose(T.PILToTensor()(ADOBE_JPEG)[:, 0, 0], STORED, atol=1)
