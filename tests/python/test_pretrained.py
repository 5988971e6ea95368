"""The preprocessing of pretrained models, whose settings come from Hugging Face's hub."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from rocpycv.torch import DataLoader

hub = pytest.importorskip("huggingface_hub")
SIZES = [(375, 500), (500, 333), (227, 300), (97, 131), (640, 481)]


def download(model, file):
    try:
        return Path(hub.hf_hub_download(model, file))
    except OSError as error:
        pytest.skip(f"{model} cannot be had: {error}")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(1)
    for height, width in SIZES:
        small = Image.fromarray(rng.integers(0, 256, (height // 3, width // 3, 3), "u1"))
        small.resize((width, height)).save(folder / f"{width}.jpg")
    return sorted(folder.iterdir())


def assert_matches(transform, reference, photos, device):
    [(ours, _)] = DataLoader(photos, transform, batch_size=len(photos), device=device)
    theirs = torch.stack([reference(Image.open(path)) for path in photos])
    torch.testing.assert_close(ours.cpu(), theirs, rtol=0, atol=1e-5)


@pytest.mark.parametrize("model", ["timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k"])
def test_timm(model, photos, torch_device):
    timm = pytest.importorskip("timm")
    settings = json.loads(download(model, "config.json").read_text())["pretrained_cfg"]
    transform = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=settings))
    assert_matches(transform, transform, photos, torch_device)


def assert_processor_matches(processor, photos, device):
    def reference(image):
        return processor(image, return_tensors="pt")["pixel_values"][0]

    assert_matches(processor, reference, photos, device)


@pytest.mark.parametrize("backend", ["torchvision", "pil"])
@pytest.mark.parametrize(
    "model", ["microsoft/resnet-50", "google/vit-base-patch16-224", "facebook/dinov2-small"]
)
def test_transformers(model, backend, photos, torch_device):
    processors = pytest.importorskip("transformers").AutoImageProcessor
    download(model, "config.json")
    settings = download(model, "preprocessor_config.json")
    assert_processor_matches(
        processors.from_pretrained(settings.parent, backend=backend), photos, torch_device
    )


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("CLIP", {}),
        ("DeiT", {"do_normalize": False}),
        ("Siglip", {"size": {"height": 40, "width": 60}}),
        ("ConvNext", {"size": {"shortest_edge": 384}}),
    ],
)
def test_other_processors(model, settings, photos):
    kind = getattr(pytest.importorskip("transformers"), f"{model}ImageProcessor")
    assert_processor_matches(kind(**settings), photos, "cpu")
