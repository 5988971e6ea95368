"""rocpycv.torch.DataLoader under the frameworks that people train with."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image
from torchvision.transforms import v2

import rocpycv
from rocpycv.torch import DataLoader

COUNT, SIDE = 24, 8
TRAIN = v2.Compose([v2.RandomResizedCrop(SIDE), v2.ToImage(), v2.ToDtype(torch.float32, True)])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Each picture is a class of its own, and is bright if that is odd."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for i in range(COUNT):
        Path(f"set/{i:02}").mkdir(parents=True)
        pixels = rng.integers(0, 100, (30, 40, 3), "u1") + 150 * (i % 2)
        Image.fromarray(pixels).save(f"set/{i:02}/a.jpg")
    return torchvision.datasets.ImageFolder("set")


class Brightness(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.zeros(())), []

    def forward(self, pixel_values, labels):
        self.seen.append((labels.tolist(), pixel_values.sum().item()))
        logits = self.weight * (pixel_values.mean((1, 2, 3)) - 0.5)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels % 2.0)
        return {"loss": loss}


def labels_of(steps):
    return [label for labels, _ in steps for label in labels]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("stop", [8, 12], ids=["in mid-epoch", "after an epoch"])
def test_a_lightning_fit_that_is_stopped_and_resumed(folder, stop, torch_device):
    lightning = pytest.importorskip("lightning")

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = Brightness()

        def training_step(self, batch, _):
            loss = self.net(*batch)["loss"]
            self.log("loss", loss, on_epoch=True)
            return loss

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 1, momentum=0.9)

    def fit(seed, max_steps=-1, checkpoint=None):
        saver = lightning.pytorch.callbacks.ModelCheckpoint(
            f"{max_steps}", "saved", every_n_train_steps=stop
        )
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer = lightning.Trainer(
            accelerator=torch_device, max_epochs=3, max_steps=max_steps, callbacks=[saver], **quiet
        )
        loader = DataLoader(
            folder, TRAIN, batch_size=4, shuffle=True, seed=seed, device=torch_device
        )
        trainer.fit(model := Model(), loader, ckpt_path=checkpoint)
        return model.net

    whole, first = fit(1), fit(1, stop)
    rest = fit(2, checkpoint=f"{stop}/saved.ckpt")
    assert first.seen + rest.seen == whole.seen
    assert rest.weight == whole.weight > 1
    assert len({tuple(labels) for labels, _ in whole.seen}) == 18


@pytest.mark.filterwarnings("ignore")
def test_accelerate(folder):
    accelerate = pytest.importorskip("accelerate")
    accelerator = accelerate.Accelerator()
    loader = DataLoader(
        folder, TRAIN, batch_size=4, shuffle=True, num_workers=2, device=accelerator.device
    )
    model, loader = accelerator.prepare(Brightness(), loader)
    for batches in loader, loader, accelerator.skip_first_batches(loader, 4):
        for x, y in batches:
            assert (x.shape, x.device.type) == ((4, 3, SIDE, SIDE), accelerator.device.type)
            model(x, y)
    first, second, rest = model.seen[:6], model.seen[6:12], model.seen[12:]
    assert sorted(labels_of(first)) == sorted(labels_of(second)) == list(range(COUNT))
    assert (labels_of(first) != labels_of(second), len(rest)) == (True, 2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("workers", [0, 1])
def test_hugging_faces_trainer(folder, workers):
    transformers, datasets = pytest.importorskip("transformers"), pytest.importorskip("datasets")
    paths, labels = zip(*folder.samples, strict=True)
    dataset = datasets.Dataset.from_dict({"pixel_values": paths, "labels": labels})
    loader = DataLoader(dataset.cast_column("pixel_values", datasets.Image()), TRAIN, device="auto")
    settings = transformers.TrainingArguments(
        "out",
        per_device_train_batch_size=4,
        num_train_epochs=2,
        learning_rate=0.5,
        dataloader_pin_memory=False,
        dataloader_num_workers=workers,
        disable_tqdm=True,
        save_strategy="no",
        report_to="none",
    )
    model = Brightness()
    transformers.Trainer(model, settings, loader.collate_fn, loader.dataset).train()
    assert sorted(labels_of(model.seen)) == sorted(2 * labels)
    assert len({total for _, total in model.seen}) == 12
    assert model.weight > 1


RANK = """
import json, pathlib, torch, rocpycv.torch
torch.distributed.init_process_group("gloo")
rank = torch.distributed.get_rank()
torch.manual_seed(rank)
loader = rocpycv.torch.DataLoader("set", "rrc=8|convert=f32", batch_size=5, shuffle=True)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
epochs = [[], []]
for seen in epochs:
    for x, y in loader:
        model(x).sum().backward()
        seen += y.tolist()
pathlib.Path(f"{rank}.json").write_text(json.dumps([len(loader), *epochs]))
torch.distributed.destroy_process_group()
"""


def test_two_ranks_under_torchrun(folder):
    Path("rank.py").write_text(RANK)
    path = os.pathsep.join([str(Path(rocpycv.__file__).parent.parent), *sys.path])
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    settings = {"PYTHONPATH": path, "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(
        [*torchrun, "--nproc-per-node=2", "rank.py"],
        check=True,
        env=os.environ | settings,
        timeout=300,
    )
    lengths, first, second = zip(
        *(json.loads(Path(f"{r}.json").read_text()) for r in (0, 1)), strict=True
    )
    assert lengths == (3, 3)
    for own, others in first, second:
        assert sorted(own + others) == sorted(folder.targets)
    assert first != second
