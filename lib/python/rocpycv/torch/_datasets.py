"""Users' data sets, made to give their images unread and untransformed."""

from __future__ import annotations

import copy
import importlib
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch.utils.data import ConcatDataset, Dataset, Subset

from rocpycv._inputs import Inputs, are_arrays, encoded_paths, is_path
from rocpycv._job import Job, Options
from rocpycv.errors import UsageError

_PLAIN_READERS = {"default_loader", "pil_loader", "decode_image", "read_image"}


class File(str):
    """A path that is known to be an image's, whatever its extension."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"this data set's images are left unread, and so have no {name!r}; "
            "do that work in the transform, or on each batch"
        )


class Listed(NamedTuple):
    inputs: Inputs
    number: int


class Found(NamedTuple):
    """What a data set says of how its images are to be read."""

    dataset: Any
    transform: object = None
    options: Options | None = None
    is_quick: bool = False  # it only looks its samples up, and so needs no workers
    has_arrays: bool = False
    flip_idx: list[int] | None = None


def is_of(value: object, package: str, name: str) -> bool:
    """Without importing the package."""
    return any(
        kind.__name__ == name and kind.__module__.partition(".")[0] == package
        for kind in type(value).__mro__
    )


def _unchanged(value: Any) -> Any:
    return value


def _without_image(target_transform: Callable[[Any], Any] | None, image: Any, target: Any) -> Any:
    return image, target_transform(target) if target_transform else target


class _OurInputs(Dataset[Any]):
    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.classes = inputs, inputs.classes

    def __len__(self) -> int:
        return self.inputs.count

    def __getitem__(self, index: int) -> tuple[Listed, int]:
        index = range(len(self))[index]
        return Listed(self.inputs, index), self.inputs.label(index)


class _Frame(Dataset[Any]):
    def __init__(self, frame: Any) -> None:
        self.columns = {name: frame[name].to_list() for name in frame.columns}

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {name: column[index] for name, column in self.columns.items()}


def _folder_samples(folder: Any, indices: Sequence[int]) -> list[tuple[str, int]]:
    return [(File(path), label) for path, label in map(folder.samples.__getitem__, indices)]


def _open_coco_image(coco: Any, image_id: int) -> Any:
    """Only its header is read, for the size that the boxes and masks need."""
    path = os.path.join(coco.root, coco.coco.loadImgs(image_id)[0]["file_name"])
    with importlib.import_module("PIL.Image").open(path) as image:
        image.info["objects"] = coco.coco.imgToAnns.get(image_id, ())
        return image


def _name_coco_image(then: Callable[[Any, Any], Any], image: Any, target: Any) -> Any:
    return then(File(image.filename), target)


def _add_coco_keypoints(
    count: int, then: Callable[[Any, Any], Any], image: Any, target: dict[str, Any]
) -> Any:
    """torchvision's wrapper leaves them out."""
    rows = [one.get("keypoints") or [0] * 3 * count for one in image.info["objects"]]
    points = torch.tensor(rows, dtype=torch.float32).reshape(-1, count, 3)
    return then(image, target | {"keypoints": points})


def _twins(names: list[str]) -> list[int] | None:
    known = [name.lower() for name in names]
    mirrored = [
        name.replace("left", "right") if "left" in name else name.replace("right", "left")
        for name in known
    ]
    is_paired = mirrored != known and sorted(mirrored) == sorted(set(known))
    return [known.index(name) for name in mirrored] if is_paired else None


def _own_transform(dataset: Any) -> object:
    both = dataset.transforms
    return (
        dataset.transform
        if both is None or is_of(both, "torchvision", "StandardTransform")
        else both
    )


def _of_torchvision(dataset: Any) -> Found:
    bare, is_quick = copy.copy(dataset), False
    bare.transform = _unchanged
    bare.transforms = partial(_without_image, dataset.target_transform)
    reader = getattr(dataset, "loader", None)
    if getattr(reader, "__name__", "") in _PLAIN_READERS and reader.__module__.startswith(
        "torchvision"
    ):
        bare.loader, is_quick = File, True
    is_usual = type(dataset).__getitem__.__module__ == "torchvision.datasets.folder"
    if is_quick and is_usual and not dataset.target_transform:
        bare.__getitems__ = partial(_folder_samples, dataset)
    if is_of(dataset, "torchvision", "CocoDetection"):
        bare._load_image = partial(_open_coco_image, dataset)
    if is_of(dataset, "torchvision", "CocoCaptions"):
        bare.transforms = partial(_name_coco_image, bare.transforms)
    return Found(bare, _own_transform(dataset), is_quick=is_quick)


def _of_wrapper(wrapper: Any) -> Found:
    """torchvision's wrapper makes boxes and masks of a data set's own targets."""
    bare = object.__new__(type(wrapper))
    vars(bare).update(vars(wrapper), transform=None)
    bare.transforms = partial(_without_image, wrapper.target_transform)
    found = Found(bare, _own_transform(wrapper))
    if not is_of(wrapper, "torchvision", "CocoDetection"):
        return found
    bare._dataset = _of_torchvision(wrapper._dataset).dataset
    bare._dataset.transforms, bare.transforms = None, partial(_name_coco_image, bare.transforms)
    skeletons = {tuple(kind.get("keypoints", ())) for kind in wrapper.coco.cats.values()} - {()}
    if len(skeletons) != 1:
        return found
    names = list(skeletons.pop())
    bare.transforms = partial(_add_coco_keypoints, len(names), bare.transforms)
    return found._replace(flip_idx=_twins(names))


def _of_coco(dataset: Any) -> Found:
    if (
        dataset.target_transform
        or type(dataset).__getitem__.__module__ != "torchvision.datasets.coco"
    ):
        raise UsageError(
            "this CocoDetection changes its targets itself, so they cannot follow their images; "
            "give a plain one, or wrap_dataset_for_transforms_v2 of it"
        )
    datasets = importlib.import_module("torchvision.datasets")
    return _of_wrapper(datasets.wrap_dataset_for_transforms_v2(copy.copy(dataset)))


def _of_hugging_face(dataset: Any) -> Found:
    """Its own decoding applies EXIF orientation."""
    if getattr(dataset, "format", {}).get("type") == "custom":
        raise UsageError("leave with_transform out, and give the loader the transform itself")
    images = {
        name: kind
        for name, kind in (dataset.features or {}).items()
        if is_of(kind, "datasets", "Image")
    }
    for name, kind in images.items():
        dataset = dataset.cast_column(name, type(kind)(decode=False))
    is_gray = {kind.mode for kind in images.values()} == {"L"}
    return Found(
        dataset, options={"orient": True, "color": "gray"} if is_gray else {"orient": True}
    )


def _of_parts(whole: Any) -> Found:
    bare = copy.copy(whole)
    parts = [
        _find(part) for part in ([whole.dataset] if isinstance(whole, Subset) else whole.datasets)
    ]
    if any(repr(part.transform) != repr(parts[0].transform) for part in parts):
        raise UsageError("the parts of the ConcatDataset have different transforms")
    if isinstance(whole, Subset):
        bare.dataset = parts[0].dataset
    else:
        bare.datasets = [part.dataset for part in parts]
    return parts[0]._replace(dataset=bare, is_quick=all(part.is_quick for part in parts))


def _find(dataset: Any) -> Found:
    if isinstance(dataset, Subset | ConcatDataset):
        return _of_parts(dataset)
    if is_of(dataset, "torchvision", "VisionDatasetTVTensorWrapper"):
        return _of_wrapper(dataset)
    if is_of(dataset, "torchvision", "CocoDetection") and not is_of(
        dataset, "torchvision", "CocoCaptions"
    ):
        return _of_coco(dataset)
    if is_of(dataset, "torchvision", "VisionDataset"):
        return _of_torchvision(dataset)
    if is_of(dataset, "datasets", "Dataset") or is_of(dataset, "datasets", "IterableDataset"):
        return _of_hugging_face(dataset)
    if is_of(dataset, "pandas", "DataFrame") or is_of(dataset, "polars", "DataFrame"):
        return Found(_Frame(dataset), is_quick=True)
    return Found(dataset, is_quick=isinstance(dataset, list | tuple))


def _is_input(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def unread(dataset: Any, transform: object, listing: dict[str, Any]) -> Found:
    """A path, or a list of them, is the command's own inputs, and `listing` is for those."""
    is_list = isinstance(dataset, list | tuple) and all(map(_is_input, dataset))
    if not (is_path(dataset) or is_list):
        for name in (name for name, value in listing.items() if value is not None):
            raise UsageError(f"{name} is for paths, and a data set has labels of its own")
        if (
            transform is not None
            and getattr(dataset, "transform", None) is transform
            and not is_of(dataset, "torchvision", "VisionDataset")
        ):
            dataset = copy.copy(dataset)
            dataset.transform = _unchanged
        return _find(dataset)
    paths = encoded_paths(dataset)
    inputs = Inputs(Job(["copy"], {}), paths, **listing)
    return Found(_OurInputs(inputs), is_quick=True, has_arrays=are_arrays(paths))


def is_iterable(dataset: object) -> bool:
    return isinstance(dataset, torch.utils.data.IterableDataset) or (
        isinstance(dataset, Iterable) and not hasattr(dataset, "__getitem__")
    )


class Stream(torch.utils.data.IterableDataset[Any]):
    """Any iterable, as one that PyTorch knows for one."""

    def __init__(self, samples: Iterable[Any]) -> None:
        self.samples = samples

    def __iter__(self) -> Any:
        return iter(self.samples)
