#!/usr/bin/env python3
"""train.py FOLDER [EPOCHS]: trains a small classifier on a folder of a folder for each class."""

import sys
from pathlib import Path

import torch
from torch import nn
from torch.utils.dlpack import from_dlpack

import rocpycv

PIPELINE = "rrc=64,scale=0.5..1|flip=h,p=0.5|bc=0.2,0.2|normalize|layout=chw"


def main(folder: Path, epochs: int) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    loader = rocpycv.Loader(PIPELINE, folder, batch=32, seed=4, device=device, shuffle=True)

    torch.manual_seed(4)
    classes = sum(path.is_dir() for path in folder.iterdir())
    model = nn.Sequential(
        nn.Conv2d(3, 16, 5, stride=4),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, classes),
    ).to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)

    for epoch in range(epochs):
        loader.set_epoch(epoch)
        total = torch.zeros((), device=device)
        for batch in loader:
            images, labels = from_dlpack(batch.images), from_dlpack(batch.labels)
            loss = nn.functional.cross_entropy(model(images), labels)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            total += loss.detach()
        print(f"epoch {epoch}: loss {total.item() / len(loader):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 10)
