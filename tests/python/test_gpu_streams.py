"""Calls on a real GPU's streams: they queue without waiting, and a graph can capture them."""

import numpy as np
import pytest
import torch

import rocpycv

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")

PIXELS = torch.from_numpy(np.random.default_rng(0).integers(256, size=(9, 48, 64, 3), dtype="u1"))
PIPELINES = ["flip", "resize=40x30|equalize|gauss=5,sigma=1|jpeg=50|normalize|layout=chw"]
A_SECOND = 2 * 10**9  # in cycles


def on_cpu(text, images):
    return torch.from_dlpack(rocpycv.Pipeline(text)(images))


@pytest.mark.parametrize("count", [1, 9])
@pytest.mark.parametrize("text", PIPELINES)
def test_calls_do_not_wait_for_their_stream(text, count):
    pipeline, stream = rocpycv.Pipeline(text), torch.cuda.Stream()
    inputs = [(PIXELS[:count] + i).cuda() for i in range(12)]
    outs = [torch.from_dlpack(pipeline(images, stream=stream)).zero_() for images in inputs]
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(A_SECOND)
    for images, out in zip(inputs, outs, strict=True):
        pipeline(images, out=out, stream=stream)
    assert not stream.query()
    stream.synchronize()
    for images, out in zip(inputs, outs, strict=True):
        assert torch.equal(out.cpu(), on_cpu(text, images.cpu()))


@pytest.mark.parametrize("names", [None, [*"012345678"]], ids=["short", "long"])
def test_inputs_may_be_dropped_and_streams_changed_while_calls_wait(names):
    text, streams = PIPELINES[1], [torch.cuda.Stream() for _ in range(3)]
    pipeline, results = rocpycv.Pipeline(text), []
    pipeline(PIXELS.cuda())
    with torch.cuda.stream(streams[0]):
        torch.cuda._sleep(A_SECOND // 4)
    for i in range(200):
        results.append(pipeline(PIXELS.cuda() + i, stream=streams[i % 3], names=names))
    for i, result in enumerate(results):
        assert torch.equal(torch.from_dlpack(result).cpu(), on_cpu(text, PIXELS + i))


@pytest.mark.parametrize("count", [1, 9])
@pytest.mark.parametrize("text", PIPELINES)
@pytest.mark.parametrize("way", ["plain", "stream", "out", "long"])
def test_a_graph_replays_a_call_on_new_pixels(text, count, way):
    images, graph = PIXELS[:count].cuda(), torch.cuda.CUDAGraph()
    out = torch.from_dlpack(rocpycv.Pipeline(text)(images)).clone()
    with torch.cuda.graph(graph):
        options = {
            "plain": {},
            "stream": {"stream": torch.cuda.current_stream()},
            "out": {"out": out},
            "long": {"names": ["x"] * count},
        }
        result = torch.from_dlpack(rocpycv.Pipeline(text)(images, **options[way])) + 0
    for shift in 1, 2:
        images.copy_(PIXELS[:count] + shift)
        rocpycv.Pipeline("resize=31|invert|contrast=2")(images)
        graph.replay()
        assert torch.equal(result.cpu(), on_cpu(text, PIXELS[:count] + shift))


def test_a_graph_refuses_draws_and_the_hosts_images():
    images, graph = PIXELS.cuda(), torch.cuda.CUDAGraph()
    rocpycv.flip(images)
    with torch.cuda.graph(graph):
        with pytest.raises(rocpycv.UsageError, match="random parameters"):
            rocpycv.flip(images, p=0.5)
        with pytest.raises(rocpycv.UsageError, match="a GPU's arrays"):
            rocpycv.flip(PIXELS, device="gpu", stream=torch.cuda.current_stream())
        result = rocpycv.flip(images)
    graph.replay()
    np.testing.assert_array_equal(result.cpu(), PIXELS.flip(2))


def test_a_graph_takes_chained_calls_and_a_second_stream():
    images, graph, side = PIXELS.cuda(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    earlier = [rocpycv.resize(images, size) for size in range(20, 200, 20)]
    with torch.cuda.graph(graph):
        earlier.clear()
        flipped = rocpycv.flip(images, p=1, stream=side)
        torch.cuda.current_stream().wait_stream(side)
        result = rocpycv.invert(flipped)
    images.copy_(PIXELS + 1)
    graph.replay()
    np.testing.assert_array_equal(result.cpu(), 255 - (PIXELS + 1).flip(2))
