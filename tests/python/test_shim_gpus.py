"""The package on two GPUs, and on an untried one that is wrong, as the host shim plays them.

A process keeps its GPU module and its contexts, so each test runs in one of its own."""

import functools
import io
import os
import subprocess
import sys
import threading
import warnings
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import DIFFERS
from PIL import Image
from shim_gpu import UNTRIED, shim

import rocpycv

SOURCE = "synth:noise,size=16x12,count=8"
IMAGE = np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8)


def on_shim(gpus, wrong=None):
    """The test is given the module that plays another library."""

    def decorate(body):
        def test(tmp_path):
            path = os.pathsep.join(sys.path)
            env = shim(gpus, wrong=wrong, PYTHONPATH=path, XDG_CACHE_HOME=tmp_path / "cache")
            code = f"import {__name__} as t, shim_neighbour as n; t.{body.__name__}.body(n)"
            subprocess.run([sys.executable, "-c", code], env=env, cwd=tmp_path, check=True)

        test.body = body
        return test

    return decorate


on_two_gpus = on_shim("sm_90,sm_90")
on_wrong_gpu = functools.partial(on_shim, f"{UNTRIED},{UNTRIED}")


def values(array):
    return np.asarray(array.cpu())


def all_images(loader):
    return np.concatenate([values(batch.images) for batch in loader])


def devices_taken(name):
    (batch,) = rocpycv.Loader("flip", SOURCE, device=name)
    return {batch.images.device, rocpycv.Pipeline("flip", device=name)(IMAGE).device}


@on_two_gpus
def test_gpu_means_the_runtimes_current_device(other):
    pipeline = rocpycv.Pipeline("flip", device="gpu")
    other.shim.shim_select_device(1)
    assert devices_taken("gpu") == devices_taken("cuda") == {pipeline(IMAGE).device} == {"gpu:1"}
    assert next(iter(rocpycv.Loader("flip", SOURCE, device="auto"))).images.device == "gpu:1"
    assert other.contexts() == [1]
    assert devices_taken("gpu:0") == {"gpu:0"}
    other.shim.shim_select_device(0)
    assert pipeline(IMAGE).device == "gpu:0"


@on_two_gpus
def test_gpu_means_pytorchs_current_device(other):
    torch = other.play_torch(device=1)
    assert devices_taken("gpu") == {"gpu:1"}
    assert other.contexts() == [1]
    loader = rocpycv.Loader("flip", SOURCE, device="gpu")
    loader.close()
    torch.device = 0
    assert next(iter(loader)).images.device == "gpu:1"


@on_shim("gfx1036,sm_90")
def test_gpu_passes_over_one_with_no_code(other):
    assert devices_taken("gpu") == {"gpu:1"}
    with pytest.raises(rocpycv.MachineError, match="ROCCV_HIP_ARCHITECTURES=gfx1036"):
        devices_taken("gpu:0")


@on_shim(f"sm_90,{UNTRIED}")
def test_the_second_gpu_makes_no_context_on_the_first(other):
    results = [rocpycv.Pipeline("flip", device="gpu:1")(IMAGE, stream=0)]
    with rocpycv.Loader("flip", SOURCE, batch=2, device="gpu:1") as loader:
        results += [batch.images for batch in loader]
    assert np.array_equal(values(results[0]), IMAGE[:, ::-1])
    results += [result.__dlpack__(stream=0) for result in results]
    elsewhere = threading.Thread(target=results.clear)
    elsewhere.start()
    elsewhere.join()
    assert other.contexts() == [1]
    assert other.shim.shim_selected_device() == other.NO_DEVICE


@on_two_gpus
def test_a_tensor_need_not_be_on_the_current_device(other):
    image, out = other.Tensor.of(IMAGE, 1), other.Tensor.of(0 * IMAGE, 1)
    result = rocpycv.flip(image)
    assert result.device == "gpu:1"
    assert np.array_equal(values(result), IMAGE[:, ::-1])
    torch = other.play_torch(device=0)
    rocpycv.flip(image, "v", out=out)
    assert np.array_equal(out.values, IMAGE[::-1])
    assert other.shim.shim_selected_device() == torch.device == 0


@on_two_gpus
def test_one_call_cannot_mix_devices(other):
    first, second = other.Tensor.of(IMAGE, 0), other.Tensor.of(IMAGE, 1)
    stream = SimpleNamespace(cuda_stream=other.shim.shim_create_stream(), device_index=0)
    for images, options in [
        ([first, second], {}),
        (first, {"out": second}),
        (second, {"stream": stream}),
    ]:
        with pytest.raises(rocpycv.UsageError, match="but the work is on gpu:1"):
            rocpycv.flip(images, **options)


def reuse_after_a_late_read(other, stream, before_release=lambda: None):
    """Returns how many waits for the whole device it took to keep the read right."""
    pipeline = rocpycv.Pipeline("copy", device="gpu")
    first = pipeline(IMAGE)
    address, read = first.data_ptr, other.read_late(first, stream)
    before_release()
    del first
    assert pipeline(255 - IMAGE).data_ptr == address
    waits = other.shim.shim_device_waits()
    other.shim.shim_wait_for_device()
    assert np.array_equal(read, IMAGE)
    return waits


@on_two_gpus
def test_a_consumers_stream_may_be_destroyed_before_the_array(other):
    other.shim.shim_select_device(1)
    stream = other.shim.shim_create_stream()
    reuse_after_a_late_read(other, stream, lambda: other.shim.shim_destroy_stream(stream))


@on_two_gpus
def test_a_stream_that_pytorch_has_borrowed_may_be_destroyed(other):
    stream = other.shim.shim_create_stream()
    other.play_torch(0, stream, stream_id=stream)
    reuse_after_a_late_read(other, stream, lambda: other.shim.shim_destroy_stream(stream))


@on_two_gpus
def test_the_default_stream_needs_no_wait_for_the_device(other):
    assert reuse_after_a_late_read(other, 0) == 0


@on_two_gpus
def test_pytorchs_own_streams_need_no_wait_for_the_device(other):
    stream = other.shim.shim_create_stream()
    other.play_torch(0, stream, stream_id=3)
    assert reuse_after_a_late_read(other, stream) == 0


@on_two_gpus
def test_a_loaders_batches_may_be_read_by_streams_that_are_destroyed(other):
    other.shim.shim_select_device(1)
    reads = []
    for batch in rocpycv.Loader("flip", SOURCE, batch=1, prefetch=1, device="gpu"):
        stream = other.shim.shim_create_stream()
        reads.append(other.read_late(batch.images, stream))
        other.shim.shim_destroy_stream(stream)
    other.shim.shim_wait_for_device()
    assert np.array_equal(np.concatenate(reads), all_images(rocpycv.Loader("flip", SOURCE)))


@on_two_gpus
def test_an_error_that_another_library_has_left_is_not_ours(other):
    pipeline = rocpycv.Pipeline("flip", device="gpu")
    other.shim.shim_leave_error()
    assert np.array_equal(values(pipeline(IMAGE)), IMAGE[:, ::-1])


def counts(other):
    """Of the host's waits, of copies and of launches."""
    return np.array(
        [other.shim.shim_host_waits(), other.shim.shim_copies(), other.shim.shim_launches()]
    )


@on_two_gpus
def test_a_repeated_small_call_is_one_launch_and_no_wait(other):
    pipeline, stream = rocpycv.Pipeline("resize=9x7|invert"), other.shim.shim_create_stream()
    pipeline(other.Tensor.of(IMAGE, 0), stream=stream)
    before = counts(other)
    results = [pipeline(other.Tensor.of(IMAGE + i, 0), stream=stream) for i in range(20)]
    assert list(counts(other) - before) == [0, 0, 20]
    for i, result in enumerate(results):
        assert np.array_equal(values(result), values(pipeline(IMAGE + i)))


@on_two_gpus
def test_queued_batches_keep_their_own_taps_and_tables(other):
    """There are more of those than a queue keeps, and more jobs than its two shelves hold."""
    batch, stream = (
        np.stack([IMAGE[:4, :4] + i for i in range(60)]),
        other.shim.shim_create_stream(),
    )
    pipelines = [rocpycv.Pipeline(f"resize={i % 5 + 2}x3|linear=1,{i % 23}") for i in range(70)]
    on_gpu = other.Tensor.of(batch, 0)
    results = [pipeline(on_gpu, stream=stream) for pipeline in pipelines]
    for pipeline, result in zip(pipelines, results, strict=True):
        assert np.array_equal(values(result), values(pipeline(batch)))


@on_two_gpus
def test_a_queued_call_holds_its_input_until_it_is_done(other):
    image, stream = other.Tensor.of(IMAGE, 0), other.shim.shim_create_stream()
    memory = weakref.ref(image.values)
    rocpycv.flip(image, stream=stream)
    del image
    assert memory() is not None
    rocpycv.flip(other.Tensor.of(IMAGE, 0), stream=stream)
    assert memory() is None


@on_wrong_gpu("median_of_bytes")
def test_a_wrong_kernel_raises_before_it_writes(other):
    out = other.Tensor.of(0 * IMAGE, 1)
    for options in {"out": out}, {"stream": 0}, {}:
        with pytest.raises(rocpycv.MachineError, match=f"{DIFFERS} for median"):
            rocpycv.Pipeline("median=11", device="gpu:1")(IMAGE, **options)
    assert not out.values.any()
    with pytest.raises(rocpycv.MachineError, match=DIFFERS):
        next(iter(rocpycv.Loader("median=11", SOURCE, device="gpu")))
    assert np.array_equal(values(rocpycv.Pipeline("flip", device="gpu")(IMAGE)), IMAGE[:, ::-1])


@on_wrong_gpu("median_of_bytes")
def test_with_no_device_named_the_cpu_stands_in(other):
    pipeline = rocpycv.Pipeline("median=11|equalize")
    expected = values(pipeline(IMAGE))
    image = other.Tensor.of(IMAGE[::-1].copy(), 1)[::-1]
    canvas = other.Tensor.of(np.zeros((14, 20, 3), np.uint8), 1)
    with pytest.warns(RuntimeWarning, match=DIFFERS):
        result = pipeline(image)
    with pytest.warns(RuntimeWarning, match=DIFFERS):
        pipeline(image, out=canvas[1:13, 2:18])
    assert result.device == "gpu:1"
    assert np.array_equal(values(result), expected)
    assert np.array_equal(canvas.values, np.pad(expected, [(1, 1), (2, 2), (0, 0)]))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.array_equal(values(rocpycv.flip(image)), IMAGE[:, ::-1])


def check_loader_on_auto():
    os.mkdir("in")
    for number in range(6):
        Image.fromarray(IMAGE + number).save(f"in/{number}.jpg")
    loaders = [rocpycv.Loader("median=11", "in", batch=2, device=name) for name in ("cpu", "auto")]
    with pytest.warns(RuntimeWarning, match=DIFFERS) as caught:
        assert np.array_equal(*map(all_images, loaders))
    assert len(caught) == 1


@on_wrong_gpu("median_of_bytes")
def test_a_loader_on_auto_goes_on_without_a_wrong_kernel(other):
    check_loader_on_auto()


@on_wrong_gpu("paint")
def test_a_loader_on_auto_goes_on_without_a_wrong_decoder(other):
    check_loader_on_auto()
    with pytest.raises(rocpycv.MachineError, match="JPEG decoding"):
        next(iter(rocpycv.Loader("copy", "in", device="gpu")))


def jpeg_of(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", **options)
    return file.getvalue()


@on_shim("sm_90", wrong="paint")
def test_a_call_decodes_baseline_files_on_the_gpu(other):
    """This GPU is trusted, so its wrong decoder shows in whatever it has decoded."""
    files = [jpeg_of(IMAGE), jpeg_of(IMAGE, progressive=True)]
    on_cpu, on_gpu = (values(rocpycv.Pipeline("copy", device=d)(files)) for d in ("cpu", "gpu"))
    assert [np.array_equal(*pair) for pair in zip(on_cpu, on_gpu, strict=True)] == [False, True]


@on_wrong_gpu("paint")
def test_a_call_does_not_use_an_untried_decoder_that_is_wrong(other):
    with pytest.raises(rocpycv.MachineError, match="JPEG decoding"):
        rocpycv.Pipeline("copy", device="gpu")(jpeg_of(IMAGE))
