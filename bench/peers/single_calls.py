"""One call from Python on one small image and one core, where the overhead of a call shows."""

import os
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from peers import timing
from peers.libraries import Image, Lazy, torch, torchvision, tv
from peers.timing import Row

A = Lazy("albumentations")
v2 = Lazy("torchvision.transforms.v2")
rocpycv = Lazy("rocpycv")
ours = Lazy("rocpycv.transforms")

SIZE = "500x375"
SIDE, LEFT, TOP = 224, 138, 76  # the central crop
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
ROUNDS = 9
MODULES = "rocpycv", "torchvision", "PIL", "albumentations"

Call = Callable[[], Any]
Field = dict[str, dict[str, Call]]  # for each entrant, its ways to make the result


class Photo:
    """One image, as each library would hold it."""

    def __init__(self, array: Any) -> None:
        self.array, self.picture = array, Image.fromarray(array)
        interleaved = torch.from_numpy(array).permute(2, 0, 1)
        self.tensors = {"CHW": interleaved.contiguous(), "channels last": interleaved}

    def each_tensor(self, call: Callable[[Any], Any]) -> dict[str, Call]:
        return {name: partial(call, tensor) for name, tensor in self.tensors.items()}


def _pipeline(text: str, photo: Photo) -> Call:
    return partial(rocpycv.Pipeline(text), photo.array)


def flip(photo: Photo) -> Field:
    array, mirror = photo.array, Image.Transpose.FLIP_LEFT_RIGHT
    return {
        "roccv": {"function": partial(rocpycv.flip, array)},
        "roccv-pipeline": {"text": _pipeline("flip", photo)},
        "torchvision": photo.each_tensor(tv.horizontal_flip),
        "pillow": {"transpose": partial(photo.picture.transpose, mirror)},
        "albumentations": {"apply": partial(A.HorizontalFlip().apply, array)},
    }


def crop(photo: Photo) -> Field:
    array, right, bottom = photo.array, LEFT + SIDE, TOP + SIDE
    cut = A.augmentations.crops.functional.crop
    return {
        "roccv": {"function": partial(rocpycv.crop, array, SIDE, LEFT, TOP)},
        "roccv-pipeline": {"text": _pipeline(f"crop={SIDE},{LEFT},{TOP}", photo)},
        "torchvision": photo.each_tensor(lambda x: tv.crop(x, TOP, LEFT, SIDE, SIDE).clone()),
        "pillow": {"crop": partial(photo.picture.crop, (LEFT, TOP, right, bottom))},
        "albumentations": {"crop": lambda: cut(array, LEFT, TOP, right, bottom).copy()},
    }


def resize(photo: Photo) -> Field:
    """Albumentations antialiases only with its area filter, which is no match and is left out."""
    size, linear = (SIDE, SIDE), Image.Resampling.BILINEAR
    return {
        "roccv": {"function": partial(rocpycv.resize, photo.array, size)},
        "roccv-pipeline": {"text": _pipeline(f"resize={SIDE}x{SIDE}", photo)},
        "torchvision": photo.each_tensor(lambda x: tv.resize(x, size)),
        "pillow": {"resize": partial(photo.picture.resize, size, linear)},
    }


def _classes(photo: Photo, make: Callable[[Any], Any], theirs: Any, *, gives_view: bool) -> Field:
    """A peer that would give a view is made to copy it."""
    transform = make(v2)
    clone, copy = (torch.clone, np.copy) if gives_view else (lambda x: x, lambda x: x)
    return {
        "roccv": photo.each_tensor(make(ours)),
        "torchvision": photo.each_tensor(lambda x: clone(transform(x))),
        "pillow": {"torchvision": partial(transform, photo.picture)},
        "albumentations": {"class": lambda: copy(theirs(image=photo.array)["image"])},
    }


def flip_class(photo: Photo) -> Field:
    return _classes(
        photo, lambda T: T.RandomHorizontalFlip(1), A.HorizontalFlip(p=1), gives_view=False
    )


def crop_class(photo: Photo) -> Field:
    """Albumentations' own CenterCrop would begin a row higher."""
    theirs = A.Crop(LEFT, TOP, LEFT + SIDE, TOP + SIDE)
    return _classes(photo, lambda T: T.CenterCrop(SIDE), theirs, gives_view=True)


def chain(photo: Photo) -> Field:
    def make(T: Any) -> Any:
        moves = [T.Resize(256), T.CenterCrop(SIDE), T.RandomHorizontalFlip(1), T.ToImage()]
        return T.Compose([*moves, T.ToDtype(torch.float32, True), T.Normalize(MEAN, STD)])

    moves = [A.SmallestMaxSize(256), A.CenterCrop(SIDE, SIDE), A.HorizontalFlip(p=1)]
    return _classes(photo, make, A.Compose([*moves, A.Normalize(MEAN, STD)]), gives_view=False)


CALLS = {
    "flip": flip,
    "crop": crop,
    "resize": resize,
    "RandomHorizontalFlip": flip_class,
    "CenterCrop": crop_class,
    "Compose": chain,
}


def _pixels(result: Any) -> Any:
    return result.permute(1, 2, 0).numpy() if torch.is_tensor(result) else np.asarray(result)


def _best_rates(field: Field, seconds: float) -> dict[str, tuple[float, str]]:
    """All take turns, so that a disturbance hits them alike. Each has its best round and way."""
    entries = [(who, way, call) for who, ways in field.items() for way, call in ways.items()]
    best = dict.fromkeys(field, (0.0, ""))
    for _ in range(ROUNDS):
        for who, way, call in random.sample(entries, len(entries)):
            best[who] = max(best[who], (timing.rate(call, seconds / ROUNDS), way))
    return best


def measure(name: str, image: Path, seconds: float) -> Row:
    """The figures of each entrant. `ratio` is roccv's calls a second over the entrant's."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    Lazy("cv2").setNumThreads(1)
    field = CALLS[name](Photo(np.squeeze(np.load(image))))
    best = _best_rates(field, seconds)
    results = {who: _pixels(field[who][way]()) for who, (_, way) in best.items()}
    level = 1 / (255 * min(STD)) if name == "Compose" else 1
    libraries = {"torchvision": torchvision, "pillow": Image, "albumentations": A}
    return {
        who: {"way": way, "us": 1e6 / rate, "ratio": best["roccv"][0] / rate}
        | ({"version": libraries[who].__version__} if who in libraries else {})
        # Albumentations' resize does not antialias.
        | timing.agreement(
            results[who], results["roccv"], (name, who) == ("Compose", "albumentations"), level
        )
        for who, (rate, way) in best.items()
    }
