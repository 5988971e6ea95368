"""rocpycv.Pipeline and the stage functions, against the command."""

import gc
import io
import json
import pickle
import re
import sys
import threading
import typing
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import PIL.Image
import pytest

import rocpycv

RANDOM = "rrc=12|flip=h,p=0.5|bc=0.4,0.4|gauss=3"


def noise(*shape, dtype="u1"):
    values = np.random.default_rng(shape).random(shape)
    return (values * 256 if dtype == "u1" else values).astype(dtype)


def host(array):
    return np.asarray(array.cpu())


def assert_same(got, expected):
    np.testing.assert_array_equal(host(got), expected, strict=True)


@pytest.fixture
def command(roccv, tmp_path):
    """What the command makes of one array, whose name is a.npy."""

    def run(pipeline, image, *flags):
        np.save(tmp_path / "a.npy", image)
        roccv(pipeline, "a.npy", "-o", "out", "--device", "cpu", *flags, cwd=tmp_path)
        return np.load(tmp_path / "out" / "a.npy")

    return run


def test_every_stage_has_a_function_and_gives_the_commands_bytes(roccv, command, device):
    image = noise(240, 242, 3)
    for stage in json.loads(roccv("ops", "--json").stdout):
        if stage["name"] in ("nms", "boxes", "group", "oneof", "someof", "views", "tile"):
            continue
        if stage["summary"].endswith("no pixel changes"):
            assert not hasattr(rocpycv, stage["name"])
        else:
            assert stage["summary"][1:] in getattr(rocpycv, stage["name"]).__doc__
        if device == "gpu" and stage["name"] in ("deskew", "trim", "require"):
            continue  # they look at the pixels on the host
        pipeline = rocpycv.Pipeline(stage["example"], device=device, seed=3)
        expected = command(stage["example"], image, "--seed", 3)
        got = host(pipeline(image, names="a.npy"))
        np.testing.assert_array_equal(got, expected.reshape(got.shape), stage["name"], strict=True)


@pytest.mark.parametrize(
    ("stage", "arguments", "keywords", "text"),
    [
        ("median", [5], {}, "median=5"),
        ("resize", [(20, 9)], {"filter": "cubic"}, "resize=20x9,filter=cubic"),
        ("gauss", [np.int64(3)], {"sigma": np.float32(0.5)}, "gauss=3,sigma=0.5"),
        ("normalize", [np.array([0.1, 0.2, 0.3]), 1e-05], {}, "normalize=0.1:0.2:0.3,0.00001"),
        ("affine", [[[1, 0.2, 0], [0, 1, 2]]], {"inverse": True}, "affine=1:.2:0:0:1:2,inverse=1"),
        ("flip", [], {"p": 0}, "copy"),
        ("erode", [], {}, "erode"),
        ("jpeg", [30], {"chroma": 444}, "jpeg=30,chroma=444"),
        ("color", ["hsv"], {"from_": "bgr"}, "color=hsv,from=bgr"),
        ("noise", [9], {"seed": 2}, "noise=9,seed=2"),
    ],
)
def test_a_function_takes_pythons_values(command, stage, arguments, keywords, text):
    image = noise(17, 23, 3)
    assert_same(getattr(rocpycv, stage)(image, *arguments, **keywords), command(text, image))


def test_a_path_stays_a_path(tmp_path):
    path = tmp_path / """it's "a|b",c.npy"""
    np.save(path, noise(4, 5, 3))
    assert_same(rocpycv.composite(np.zeros((4, 5, 3), "u1"), path), noise(4, 5, 3))


def test_a_function_draws_afresh_unless_it_has_a_seed():
    image = noise(40, 40, 3)
    assert len({host(rocpycv.rrc(image, 8)).tobytes() for _ in range(4)}) > 1
    assert len({host(rocpycv.rrc(image, 8, seed=1)).tobytes() for _ in range(4)}) == 1


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4"])
@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[1::2, 3:-2],
        lambda x: x[::-1],
        lambda x: x[:, ::-1],
        lambda x: x[..., ::-1],
        lambda x: x[..., 1:2],
        lambda x: x.transpose(1, 0, 2),
        lambda x: np.ascontiguousarray(x.transpose(2, 0, 1)).transpose(1, 2, 0),
        lambda x: np.broadcast_to(x[:1], x.shape),
    ],
)
def test_the_order_in_memory_does_not_matter(command, device, view, dtype):
    image = view(noise(21, 70, 3, dtype=dtype))
    for text in "gauss=3", "resize=11x9", "flip=v":
        expected = command(text, np.ascontiguousarray(image))
        got = rocpycv.Pipeline(text, device=device)(image)
        assert_same(got, expected.reshape(*expected.shape[:2], -1))


def test_axes_follow_the_input(device):
    batch = noise(2, 5, 7, 3)
    assert_same(rocpycv.flip(batch, device=device), batch[:, :, ::-1])
    assert_same(rocpycv.flip(batch[0, ..., 0], device=device), batch[0, :, ::-1, 0])
    planes = batch.transpose(0, 3, 1, 2)
    assert_same(rocpycv.layout(batch, "chw", device=device), planes)
    assert_same(rocpycv.flip(planes, input_layout="chw", device=device), planes[..., ::-1])
    assert host(rocpycv.flip(planes, input_layout="chw", device=device)).flags.c_contiguous


def test_a_list_is_stacked_if_its_results_have_one_shape(device):
    images = [noise(9, 12, 3), noise(14, 6, 3)]
    assert_same(rocpycv.crop(images, 5, device=device), np.stack([x[:5, :5] for x in images]))
    for got, image in zip(rocpycv.flip(images, "v", device=device), images, strict=True):
        assert_same(got, image[::-1])
    padded = [np.pad(x, ((0, 14 - len(x)), (0, 12 - x.shape[1]), (0, 0))) for x in images]
    assert_same(rocpycv.padstack(images, device=device), np.stack(padded))


def test_files_in_memory_are_read_as_the_command_reads_them(roccv, device, tmp_path):
    folder = tmp_path / "files"
    for channels, extension in (1, "jpg"), (3, "jpg"), (4, "png"):
        synth = f"synth:photo,size=61x47,channels={channels}"
        roccv("copy", synth, "-o", folder / f"{channels}.{extension}")
    roccv(RANDOM, folder, "-o", tmp_path / "batch.npy", "--repeat", 2, "--seed", 9)
    files = sorted(folder.glob("[!.]*"))
    pipeline = rocpycv.Pipeline(RANDOM, seed=9, device=device)
    got = pipeline([f.read_bytes() for f in files], names=[f.name for f in files], copy=1)
    assert_same(got, np.load(tmp_path / "batch.npy")[1::2])


def test_draws_follow_the_seed_and_not_the_batching():
    batch = np.stack([noise(30, 30, 3)] * 4)
    together = host(rocpycv.Pipeline(RANDOM, seed=5)(batch))
    assert len({image.tobytes() for image in together}) == 4
    pipeline = rocpycv.Pipeline(RANDOM, seed=5)
    assert_same(pipeline(batch[0]), together[0])
    assert_same(pickle.loads(pickle.dumps(pipeline))(batch[1:]), together[1:])


def test_out_is_written_and_nothing_around_it():
    batch, canvas = noise(2, 5, 7, 3), np.zeros((2, 3, 9, 11), "u1")
    expected = canvas.copy()
    expected[..., 2:7, 1:8] = batch[:, ::-1].transpose(0, 3, 1, 2)
    out = canvas[..., 2:7, 1:8].transpose(0, 2, 3, 1)
    assert rocpycv.flip(batch, "v", out=out) is out
    np.testing.assert_array_equal(canvas, expected)


def test_results_are_inputs_and_destinations_where_they_lie(device):
    image = noise(6, 9, 3)
    first, second = (rocpycv.copy(image, device=device) for _ in range(2))
    assert rocpycv.flip(first).device == first.device
    rocpycv.flip(first, "hv", out=second)
    assert_same(second, image[::-1, ::-1])


class Legacy:
    """A library from before DLPack's version 1."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def test_dlpack_shares_memory_in_both_versions():
    image = noise(6, 9, 3)
    result = rocpycv.flip(Legacy(image))
    assert '"dltensor"' in repr(result.__dlpack__())
    assert '"dltensor_versioned"' in repr(result.__dlpack__(max_version=(1, 2)))
    arrays = [np.from_dlpack(result), np.from_dlpack(Legacy(result)), np.asarray(result)]
    assert {array.ctypes.data for array in arrays} == {result.data_ptr}
    assert np.from_dlpack(result, copy=True).ctypes.data != result.data_ptr

    kept = arrays[0]
    del result, arrays
    for _ in range(8):
        rocpycv.copy(np.zeros_like(image))
    np.testing.assert_array_equal(kept, image[:, ::-1])


def test_an_input_is_let_go(device):
    image = noise(6, 9, 3).copy()
    watcher = weakref.ref(image)
    rocpycv.flip(image, device=device)
    del image
    gc.collect()
    assert watcher() is None


def test_other_threads_run_during_a_call():
    pipeline, image = rocpycv.Pipeline("median=9", cpu="scalar", threads=1), noise(200, 200, 3)
    result = np.zeros_like(image)
    worker = threading.Thread(target=pipeline, args=[image], kwargs={"out": result})
    interval = sys.getswitchinterval()
    sys.setswitchinterval(60)  # so that only a call that gives the GIL up is seen half done
    try:
        worker.start()
        finished_at_once = result[-1].tobytes() != bytes(600)
    finally:
        sys.setswitchinterval(interval)
        worker.join()
    assert not finished_at_once
    assert result[-1].any()


def test_threads_share_a_pipeline(device):
    pipeline = rocpycv.Pipeline("flip=v", device=device)
    images = [noise(20 + i, 30, 3) for i in range(16)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(pipeline, images))
    for got, image in zip(results, images, strict=True):
        assert_same(got, image[::-1])


IMAGE = noise(8, 8, 3)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: rocpycv.median(IMAGE, 4), rocpycv.UsageError, "size must be an odd number"),
        (lambda: rocpycv.median(IMAGE), TypeError, "size"),
        (lambda: rocpycv.median(IMAGE, 3, sigma=1), TypeError, "sigma"),
        (lambda: rocpycv.median(IMAGE, "3|flip"), rocpycv.UsageError, "size must be"),
        (lambda: rocpycv.composite(IMAGE, IMAGE), TypeError, "image takes a file"),
        (lambda: rocpycv.Pipeline("nms")(IMAGE), rocpycv.UsageError, "nms needs boxes"),
        (lambda: rocpycv.crop(IMAGE, 9), rocpycv.InputError, "outside the 8x8 image"),
        (lambda: rocpycv.crop([IMAGE, IMAGE[:2]], 4), rocpycv.InputError, "image 1: "),
        (lambda: rocpycv.flip(b"no image"), rocpycv.InputError, "format"),
        (lambda: rocpycv.flip(b""), rocpycv.InputError, "empty"),
        (lambda: rocpycv.flip("photo.jpg"), TypeError, "a file's bytes, not str"),
        (lambda: rocpycv.flip([]), rocpycv.UsageError, "the list is empty"),
        (lambda: rocpycv.flip(IMAGE / 255), rocpycv.InputError, "not float64"),
        (lambda: rocpycv.flip(IMAGE[0, 0]), rocpycv.InputError, "not an image"),
        (lambda: rocpycv.flip(IMAGE[:0]), rocpycv.InputError, "not an image"),
        (lambda: rocpycv.flip(noise(8, 8, 2)), rocpycv.InputError, "2 channels"),
        (lambda: rocpycv.flip(noise(3, 8, 8)), rocpycv.InputError, "input_layout='chw'"),
        (lambda: rocpycv.flip(IMAGE, out=IMAGE), rocpycv.UsageError, "overlaps"),
        (lambda: rocpycv.flip(IMAGE, out=noise(8, 7, 3)), rocpycv.UsageError, "is 7x8x3 u8"),
        (lambda: rocpycv.flip(IMAGE, out=noise(2, 8, 8, 3)), rocpycv.UsageError, "room for 2"),
        (lambda: rocpycv.flip(IMAGE, stream=1), rocpycv.UsageError, "stream is for a GPU"),
    ],
)
def test_a_mistake_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_read_only_array_is_read_but_not_written():
    frozen = np.frombuffer(IMAGE.tobytes(), "u1").reshape(IMAGE.shape)
    assert_same(rocpycv.flip(frozen), IMAGE[:, ::-1])
    with pytest.raises(rocpycv.UsageError, match="read-only"):
        rocpycv.flip(IMAGE, out=frozen)


@pytest.mark.parametrize("color", ["auto", "rgb", "gray", "rgba"])
@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA"])
def test_a_pil_image_is_read_as_its_file_is(roccv, tmp_path, mode, color):
    picture = PIL.Image.fromarray(noise(20, 30, 4 if mode == "RGBA" else 3)).convert(mode)
    picture.save(tmp_path / "a.png")
    roccv("resize=9", "a.png", "-o", "out", "--format=npy", "--color", color, cwd=tmp_path)
    got = host(rocpycv.Pipeline("resize=9", color=color)(picture))
    np.testing.assert_array_equal(got.squeeze(), np.load(tmp_path / "out" / "a.npy").squeeze())


@pytest.mark.parametrize("index", [-1, slice(1, 4), slice(None, None, 2), slice(9, None)])
def test_an_array_is_indexed_as_numpys_is(device, index):
    images = noise(5, 4, 6, 3)
    assert_same(rocpycv.copy(images, device=device)[index], images[index])


def file_of(pixels, kind="JPEG", **options):
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("on_a_stream", [False, True])
def test_a_list_that_fills_several_queues_gives_each_images_own_result(device, on_a_stream):
    small, large = noise(40, 56, 3), noise(700, 600, 3)
    images = [file_of(small), large, file_of(small, "PNG"), large[::-1], file_of(small[::-1])]
    images += [file_of(small, progressive=True), large[:, 7:], file_of(small, subsampling=0)]
    names = [str(number) for number in range(len(images))]
    alone = rocpycv.Pipeline("ccrop=32|" + RANDOM)
    expected = np.stack([host(alone(i, names=n)) for i, n in zip(images, names, strict=True)])
    stream = 0 if on_a_stream and device == "gpu" else None
    together = rocpycv.Pipeline(alone.text, device=device)
    assert_same(together(images, names=names, stream=stream), expected)
    whole = rocpycv.Pipeline("flip=h", device=device)(images, stream=stream)
    for image, got in zip(images, whole, strict=True):
        assert_same(got, host(rocpycv.Pipeline("copy")(image))[:, ::-1])


def test_a_damaged_file_in_a_list_is_named(device):
    sound = file_of(noise(40, 56, 3))
    damaged = sound[:-400] + sound[-2:]
    with pytest.raises(rocpycv.InputError, match=r"image 1: .*(damaged|truncated)"):
        rocpycv.Pipeline("copy", device=device)([sound, damaged, sound])


def test_a_path_stays_one_argument(tmp_path):
    path = tmp_path / 'it\'s "a"|flip,x=3 #.png'
    PIL.Image.fromarray(noise(4, 5, 3)).save(path)
    assert_same(rocpycv.composite(np.zeros((4, 5, 3), "u1"), path), noise(4, 5, 3))


def test_the_typed_options_are_the_librarys():
    hints = typing.get_type_hints(rocpycv._job.Options)
    for name, hint in hints.items():
        words = typing.get_args(hint) if typing.get_origin(hint) is typing.Literal else ()
        for value in words or ["black" if name == "background" else 1]:
            rocpycv.Pipeline("copy", **{name: value})
        if words:
            with pytest.raises(rocpycv.UsageError) as refusal:
                rocpycv.Pipeline("copy", **{name: "other"})
            listed = re.fullmatch(rf"{name} must be (.*), not 'other'", str(refusal.value))
            assert set(re.split(", | or ", listed[1])) == set(words)
