"""Sharing memory, streams and worker processes with PyTorch."""

import gc
import multiprocessing
import os
import subprocess
import sys

import pytest
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

import rocpycv
import rocpycv.transforms as T

SOURCE = "synth:noise,size=64x48,count=40"


@pytest.fixture
def place(device):
    if device == "gpu" and not torch.cuda.is_available():
        pytest.skip("this PyTorch has no GPU")
    return torch.device("cuda" if device == "gpu" else "cpu")


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="this PyTorch has no GPU")


def noise(*shape, device="cpu"):
    return torch.randint(256, shape, dtype=torch.uint8, device=device)


def keep_busy():
    """Holds up the current stream, so that work which fails to wait for it comes first."""
    torch.cuda._sleep(20_000_000)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.bfloat16, torch.float32])
def test_tensors_go_in_and_out_with_no_copy(place, dtype):
    batch = noise(2, 9, 14, 3, device=place).to(dtype)
    result = rocpycv.flip(batch)
    for tensor in torch.from_dlpack(result), torch.from_dlpack(result.__dlpack__()):
        assert (tensor.data_ptr(), tensor.device) == (result.data_ptr, batch.device)
        assert torch.equal(tensor, batch.flip(2))
    out = torch.empty_like(batch)
    rocpycv.flip(torch.utils.dlpack.to_dlpack(batch), "v", out=out)
    assert torch.equal(out, batch.flip(1))


def test_a_loaders_tensors_outlive_it(place):
    kept = []
    for batch in rocpycv.Loader("flip", SOURCE, batch=4, device=place):
        kept.append(torch.from_dlpack(batch.images))
        assert kept[-1].data_ptr() == batch.images.data_ptr
        with pytest.warns(rocpycv.InputWarning, match="label -1"):
            assert torch.from_dlpack(batch.labels).tolist() == [-1] * 4
    del batch
    gc.collect()
    (whole,) = rocpycv.Loader("copy", SOURCE)
    assert torch.equal(torch.cat(kept).cpu(), torch.from_dlpack(whole.images).flip(2))


@needs_gpu
@pytest.mark.parametrize("names_stream", [False, True])
def test_work_follows_the_producer_and_the_consumer_follows_it(names_stream):
    source, side = noise(4, 500, 500, 3, device="cuda"), torch.cuda.Stream()
    image, out = torch.zeros_like(source), torch.zeros_like(source)
    rocpycv.flip(image, out=out)  # allocating and loading kernels would wait for every stream
    rocpycv.flip(image)
    torch.cuda.synchronize()
    stream = side if names_stream else None
    with torch.cuda.stream(side):
        keep_busy()
        image.copy_(source)
        result = rocpycv.flip(image, stream=stream)
        assert side.query() != names_stream
    assert torch.equal(torch.from_dlpack(result), source.flip(2))
    with torch.cuda.stream(side):
        keep_busy()
        image.copy_(255 - source)
        rocpycv.flip(image, out=out, stream=stream)
        assert torch.equal(out, 255 - source.flip(2))


@needs_gpu
def test_a_batch_is_not_overwritten_while_a_stream_has_yet_to_read_it():
    (whole,) = rocpycv.Loader("copy", SOURCE)
    copies = torch.zeros(20, 2, 48, 64, 3, dtype=torch.uint8, device="cuda")
    loader = rocpycv.Loader("copy", SOURCE, batch=2, device="gpu")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for copy, batch in zip(copies, loader, strict=True):
            keep_busy()
            copy.copy_(torch.from_dlpack(batch.images))
        assert torch.equal(copies.flatten(0, 1).cpu(), torch.from_dlpack(whole.images))


@needs_gpu
def test_transforms_give_the_same_bytes_on_a_gpu():
    transform = T.Compose([T.RandomResizedCrop(32), T.ColorJitter(0.4, 0.4), T.ConvertImageDtype()])
    image, results = noise(3, 50, 70), []
    for one in image, image.cuda():
        torch.manual_seed(0)
        results.append(transform(one))
    assert results[1].is_cuda
    assert torch.equal(results[1].cpu(), results[0])


class Augmented:
    def __init__(self, transform):
        self.transform, self.images = transform, noise(8, 3, 40, 40)

    def __len__(self):
        return 4

    def __getitem__(self, _):
        result = self.transform(self.images)
        # Given a tensor, from_dlpack would call CUDA, which a forked worker cannot.
        return result if torch.is_tensor(result) else torch.from_dlpack(result)


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
@pytest.mark.parametrize(
    "transform", [rocpycv.Pipeline("rrc=16", input_layout="chw"), T.RandomResizedCrop(16)]
)
def test_forked_workers_draw_differently_and_repeatably(transform):
    dataset = Augmented(transform)
    dataset[0]  # starts the pool's threads, which a child lacks
    loader = DataLoader(dataset, num_workers=2, multiprocessing_context="fork", timeout=60)
    torch.manual_seed(0)
    epochs = [*loader, *loader]
    assert len({batch.numpy().tobytes() for batch in epochs}) == 8
    torch.manual_seed(0)
    assert torch.equal(torch.cat(list(loader)), torch.cat(epochs[:4]))


def in_forked_child(function):
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()

    def child():
        try:
            theirs.send(function())
        except rocpycv.Error as error:
            theirs.send(str(error))

    context.Process(target=child, daemon=True).start()
    assert ours.poll(60), "the child hangs"
    return ours.recv()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_loader_works_in_a_forked_child_or_says_why_not(device):
    loader = rocpycv.Loader("padstack", SOURCE, batch=16, device=device, threads=2)
    under_way = iter(loader)
    next(under_way)
    answer = in_forked_child(lambda: [len(batch) for batch in loader])
    assert answer == [16, 16, 8] if device == "cpu" else "start it with 'spawn'" in answer
    assert "begin a new one" in in_forked_child(lambda: next(under_way))
    assert [len(batch) for batch in under_way] == [16, 8]


def test_a_program_may_end_in_the_middle_of_an_epoch_without_torch(device):
    script = f"""
import sys, rocpycv
batches = iter(rocpycv.Loader("flip", "{SOURCE}", batch=2, device="{device}"))
kept = next(batches).images.__dlpack__()
assert not {{"torch", "numpy", "PIL"}} & set(sys.modules)
"""
    environment = os.environ | {"PYTHONPATH": os.path.dirname(rocpycv.__path__[0])}
    subprocess.run([sys.executable, "-c", script], env=environment, timeout=60, check=True)


def test_autograd_hears_that_out_was_written():
    weight, saved = torch.ones((), requires_grad=True), torch.rand(4, 5, 3)
    loss = (weight * saved).sum()
    rocpycv.flip(torch.rand(2, 5, 3), out=saved[:2])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        out = torch.empty(4, 5, 3)
        assert torch.equal(rocpycv.flip(saved, out=out), saved.flip(1))


class Names(IterableDataset):
    def __init__(self, make_loader):
        self.make_loader = make_loader

    def __iter__(self):
        for batch in self.make_loader(get_worker_info()):
            yield from batch.names


def loaded_by_two_workers(make_loader):
    options = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": 60}
    return list(DataLoader(Names(make_loader), batch_size=None, **options))


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_workers_never_load_an_image_twice():
    parents = rocpycv.Loader("copy", SOURCE)
    for make_loader in [
        lambda _: parents,
        lambda _: rocpycv.Loader("copy", SOURCE),
        lambda _: rocpycv.Loader("copy", SOURCE, shard=(0, 2)),
    ]:
        with pytest.raises(rocpycv.UsageError, match="2 workers would load the same images"):
            loaded_by_two_workers(make_loader)

    names = loaded_by_two_workers(lambda w: rocpycv.Loader("copy", SOURCE, shard=(w.id, 2)))
    assert sorted(names) == next(iter(parents)).names
    sources = ["synth:noise,size=4x4", "synth:photo,size=4x4"]
    names = loaded_by_two_workers(lambda w: rocpycv.Loader("copy", sources[w.id], shard=None))
    assert len(set(names)) == len(names) == 2
