#!/usr/bin/env python3
"""hugging_face.py FOLDER: preprocesses a Hugging Face image-folder dataset as it is read."""

import sys
from pathlib import Path
from typing import Any

import datasets
from torch.utils.data import DataLoader
from torch.utils.dlpack import from_dlpack

import rocpycv

preprocess = rocpycv.Pipeline("@imagenet-val")


def transform(rows: dict[str, Any]) -> dict[str, Any]:
    files = [image["bytes"] or Path(image["path"]).read_bytes() for image in rows["image"]]
    return {"pixel_values": from_dlpack(preprocess(files)), "label": rows["label"]}


def load(folder: str) -> Any:
    dataset = datasets.load_dataset("imagefolder", data_dir=folder, split="train")
    # Given the files themselves, rocpycv decodes only the part of each that the pipeline needs.
    return dataset.cast_column("image", datasets.Image(decode=False)).with_transform(transform)


if __name__ == "__main__":
    for batch in DataLoader(load(sys.argv[1]), batch_size=32):
        pixels = batch["pixel_values"]
        print(f"{tuple(pixels.shape)}, mean {pixels.mean():.4f}, labels {batch['label'].tolist()}")
