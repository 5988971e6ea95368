"""The command's inputs, listed once: files, folders, lists, tars and arrays."""

from __future__ import annotations

import os
import warnings
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from rocpycv import _core
from rocpycv._job import Job, whole
from rocpycv.errors import InputWarning, UsageError

Path = str | os.PathLike[str]
Labels = Sequence[int] | Mapping[str, int] | Callable[[str], int]


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def encoded_paths(inputs: Any) -> tuple[bytes, ...]:
    return tuple(map(os.fsencode, [inputs] if is_path(inputs) else inputs))


def are_arrays(paths: Sequence[bytes]) -> bool:
    return bool(paths) and all(
        p.startswith(b"synth:") or p.lower().endswith(b".npy") for p in paths
    )


class Inputs:
    """A copy in another process lists them again."""

    def __init__(
        self,
        job: Job,
        paths: tuple[bytes, ...],
        files_from: Path | None = None,
        by_content: bool = False,
        classes: Path | Iterable[str] | None = None,
        labels: Labels | None = None,
    ) -> None:
        if isinstance(classes, Mapping):
            if sorted(classes.values()) != list(range(len(classes))):
                raise UsageError("classes must be numbered from 0, with no gaps")
            classes = sorted(classes, key=classes.__getitem__)
        class_file = encoded_paths(classes)[0] if is_path(classes) else b""
        names = () if class_file or classes is None else encoded_paths(classes)
        self._job = job
        self._settings = paths, os.fsencode(files_from or ""), by_content, names, class_file
        self._labels = b""
        if skipped := self._open():
            warnings.warn(f"some files were skipped ({skipped})", InputWarning, stacklevel=3)
        if labels is not None:
            self._labels = array("i", self._listed(labels)).tobytes()
            _core.relabel(self.handle, self._labels)

    def _open(self) -> str | None:
        self.handle, self.count, self.classes, skipped = _core.open_inputs(
            self._job.handle, *self._settings
        )
        return skipped

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"handle": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        self._open()
        if self._labels:
            self._check_count(len(array("i", self._labels)))
            _core.relabel(self.handle, self._labels)

    def _check_count(self, labels: int) -> None:
        if labels != self.count:
            raise UsageError(f"there are {labels} labels for {self.count} inputs")

    def _listed(self, labels: Labels) -> list[int]:
        found: list[Any]
        if isinstance(labels, Mapping):
            names = self.names()
            if len(set(names)) < len(names):
                raise UsageError("some inputs share a name; give labels as a list, in their order")
            for name in (name for name in names if name not in labels):
                raise UsageError(f"labels has none for {name}")
            found = [labels[name] for name in names]
        else:
            found = list(map(labels, self.names()) if callable(labels) else labels)
        self._check_count(len(found))
        return [whole("a label", label, -(2**31), 2**31 - 1) for label in found]

    def names(self) -> list[str]:
        return [_core.describe_input(self.handle, index, False) for index in range(self.count)]

    def label(self, index: int) -> int:
        label: int = _core.describe_input(self.handle, index, True)
        return label
