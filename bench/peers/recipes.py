"""The data sets of torchvision, timm and Ultralytics, each with its own training recipe."""

import random
import shutil
from pathlib import Path
from typing import Any

from .imagenet import torchvision_decode
from .libraries import Lazy, torch, torchvision

v2 = Lazy("torchvision.transforms.v2")
timm_data = Lazy("timm.data")
yolo_config = Lazy("ultralytics.cfg")
yolo_data = Lazy("ultralytics.data")

BOXES_EACH, CLASSES = 7, 80  # as in COCO


def resnet_v2(folder: Path, *, on_tensors: bool) -> Any:
    steps = [
        v2.RandomResizedCrop(176),
        v2.RandomHorizontalFlip(),
        v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR),
        *([] if on_tensors else [v2.PILToTensor()]),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        v2.RandomErasing(0.1),
    ]
    reading = {"loader": torchvision_decode} if on_tensors else {}
    return torchvision.datasets.ImageFolder(folder, v2.Compose(steps), **reading)


def deit(folder: Path) -> Any:
    transform = timm_data.create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="random",
        re_prob=0.25,
        re_mode="pixel",
    )
    return torchvision.datasets.ImageFolder(folder, transform)


def make_detection_set(photos: list[Path], folder: Path) -> None:
    generator = random.Random(0)
    for part in "images", "labels":
        (folder / part).mkdir(parents=True)

    def line() -> str:
        sides = [generator.uniform(0.05, 0.6) for _ in range(2)]
        centre = [generator.uniform(side / 2, 1 - side / 2) for side in sides]
        return " ".join([str(generator.randrange(CLASSES)), *(f"{x:.5f}" for x in centre + sides)])

    for number, photo in enumerate(photos):
        shutil.copyfile(photo, folder / f"images/{number}.jpg")
        lines = (line() + "\n" for _ in range(BOXES_EACH))
        (folder / f"labels/{number}.txt").write_text("".join(lines))


def yolo(folder: Path, batch: int) -> Any:
    data = {"names": {number: str(number) for number in range(CLASSES)}, "channels": 3}
    return yolo_data.build_yolo_dataset(yolo_config.get_cfg(), str(folder / "images"), batch, data)


def image_folder(folder: Path) -> Any:
    return torchvision.datasets.ImageFolder(folder)


class InMemory:
    """A data set as a user would write it, which gives each file's bytes and its label."""

    def __init__(self, samples: list[tuple[str, int]]) -> None:
        self.files = [Path(path).read_bytes() for path, _ in samples]
        self.labels = [label for _, label in samples]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[bytes, int]:
        return self.files[index], self.labels[index]
