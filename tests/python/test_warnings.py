"""Python gives the command's warnings, each once and with a count."""

import warnings
from contextlib import contextmanager

import numpy as np
import PIL.Image
import pytest

import rocpycv
import rocpycv.transforms as T

WORDS = np.arange(64, dtype="u2").reshape(8, 8) * 1000
GREY = PIL.Image.fromarray((WORDS >> 8).astype("u1"))


@contextmanager
def heard():
    said = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield said
    said += [str(warning.message) for warning in caught if warning.category is rocpycv.InputWarning]


@pytest.fixture
def folder(tmp_path):
    """Five 16-bit files, three with several frames, and a plain one."""
    folder = tmp_path / "in"
    folder.mkdir()
    for i in range(5):
        PIL.Image.fromarray(WORDS).save(folder / f"deep{i}.png")
    for i in range(3):
        GREY.save(folder / f"film{i}.gif", save_all=True, append_images=[GREY.rotate(90)])
    GREY.save(folder / "plain.png")
    return folder


def test_16_bits_as_bytes_warn_as_the_command_does(roccv, folder, tmp_path):
    file = (folder / "deep0.png").read_bytes()
    said = roccv("copy", folder / "deep0.png", "-o", tmp_path / "out.npy").stderr
    for call in rocpycv.Pipeline("copy"), rocpycv.copy, T.PILToTensor():
        with heard() as messages:
            result = np.asarray(call(file))
        assert len(messages) == 1
        assert "high byte" in messages[0]
        assert messages[0] in said
        np.testing.assert_array_equal(np.unique(result), np.unique(WORDS >> 8))
    with heard() as messages:
        rocpycv.Pipeline("copy", dtype="keep")(file)
    assert messages == []


def test_a_call_counts_the_images_that_share_a_warning(folder):
    with heard() as messages:
        rocpycv.Pipeline("copy")([path.read_bytes() for path in sorted(folder.iterdir())])
    depth, frames = messages
    assert "high byte" in depth
    assert depth.endswith("(5 inputs in all)")
    assert "several frames" in frames
    assert frames.endswith("(3 inputs in all)")


def test_a_loader_counts_the_inputs_that_share_a_warning_once(folder, device):
    loader = rocpycv.Loader("copy", folder, batch=2, repeat=20, device=device)
    with heard() as messages:
        for _ in range(2):
            list(loader)
    depth, frames = messages
    assert depth.startswith(f"{folder}/deep0.png: images of over 8 bits")
    assert depth.endswith("(5 inputs in all)")
    assert frames.startswith(f"{folder}/film0.gif: it has several frames")
    assert frames.endswith("(3 inputs in all)")


def test_a_pass_that_is_left_early_still_warns(folder):
    with pytest.warns(rocpycv.InputWarning, match=r"high byte.*\(2 inputs"):
        next(iter(rocpycv.Loader("copy", folder, batch=2)))


def test_an_option_that_leaves_an_array_alone_says_so():
    grey = "synth:noise,size=4x4,channels=1"
    with heard() as messages:
        rocpycv.Pipeline("copy", color="rgb")(WORDS)
        list(rocpycv.Loader("copy", grey, dtype="f32"))
    assert ["leave an array unchanged" in message for message in messages] == [True, True]
    with heard() as messages:
        rocpycv.Pipeline("copy", color="gray")(WORDS)
        list(rocpycv.Loader("copy", grey))
        T.RandomHorizontalFlip()(GREY)
    assert messages == []


def test_a_loader_tells_of_images_that_it_skips(tmp_path):
    GREY.save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("a caption")
    with heard() as messages:
        rocpycv.Loader("copy", tmp_path)
    assert messages == []
    GREY.save(tmp_path / "photo", "JPEG")
    with pytest.warns(rocpycv.InputWarning, match="1 with no extension"):
        assert rocpycv.Loader("copy", tmp_path).input_count == 1
    assert rocpycv.Loader("copy", tmp_path, by_content=True).input_count == 2
