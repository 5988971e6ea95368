"""The figures of each machine, read from the files of results."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Row = dict[str, Any]

NAMES = {
    "roccv": "roccv",
    "opencv": "OpenCV",
    "torchvision": "torchvision",
    "pillow": "Pillow",
    "albumentations": "Albumentations",
    "libvips": "libvips",
    "graphicsmagick": "GraphicsMagick",
    "imagemagick": "ImageMagick",
    "scikit-image": "scikit-image",
    "imagehash": "OpenCV and imagehash",
    "npp": "NPP",
    "cvcuda": "CV-CUDA",
    "dali": "DALI",
    "nvjpeg": "nvJPEG",
}
KINDS = "peers", "loaders", "recipes", "training"
KEYS = ("part", "device", "source", "shape", "operator", "what", "wanted", "who")


@dataclass
class Machine:
    cpu: str
    cores: int
    gpu: str | None = None
    dates: set[str] = field(default_factory=set)
    versions: dict[str, str] = field(default_factory=dict)
    rows: dict[tuple[Any, ...], Row] = field(default_factory=dict)
    failures: list[Row] = field(default_factory=list)
    loaders: Row = field(default_factory=dict)
    recipes: Row = field(default_factory=dict)
    training: Row = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.cores} cores of {self.cpu}" + (f", and {self.gpu}" if self.gpu else "")

    @property
    def provenance(self) -> str:
        versions = ", ".join(f"{NAMES[who]} {version}" for who, version in self.versions.items())
        return f"Measured on {', '.join(sorted(self.dates))} with {versions}."

    def select(self, **wanted: Any) -> list[Row]:
        return [row for row in self.rows.values() if wanted.items() <= row.items()]

    def find(self, **wanted: Any) -> Row | None:
        return next(iter(self.select(**wanted)), None)

    def add(self, record: Row) -> None:
        """A file's figures replace those of earlier files. Within a file, a peer's best counts."""
        self.gpu = self.gpu or record["machine"]["gpu"]
        self.dates.add(record["date"])
        self.versions["roccv"] = record["version"]
        self.failures += record["failures"]
        for row in record["failures"] + record["results"]:
            if "failure" in row or row.get("agreement") == "differs":
                self.rows.pop(tuple(map(row.get, KEYS)), None)
        best: dict[tuple[Any, ...], Row] = {}
        for row in record["results"]:
            key = tuple(map(row.get, KEYS))
            if row.get("agreement") == "differs":
                cause = f"not the same result: {row['mean_difference']} levels apart on average"
                self.failures.append(row | {"failure": cause})
            elif key not in best or row.get("images_per_s", 0) > best[key].get("images_per_s", 0):
                best[key] = row
            if "version" in row:
                self.versions[row["who"]] = row["version"]
        self.rows |= best


def read(path: Path) -> Row:
    record = json.loads(path.read_text())
    if isinstance(record, dict) and any(record.get(f"roccv_{kind}") == 1 for kind in KINDS):
        return record
    raise ValueError(f"{path} was written by none of the compare_ scripts")


def load_machine(paths: list[Path]) -> Machine:
    records = list(map(read, paths))
    peers = [record for record in records if "roccv_peers" in record]
    kinds = {(record["machine"]["cpu"], record["machine"]["cores"]) for record in peers}
    if len(kinds) != 1:
        raise ValueError(f"{paths[0].parent} must hold results of compare_peers.py on one machine")
    machine = Machine(*kinds.pop())
    for record in peers:
        machine.add(record)
    for kind, record in ((k, r) for k in KINDS[1:] for r in records if f"roccv_{k}" in r):
        setattr(machine, kind, record)
    return machine


def load(paths: list[Path]) -> list[Machine]:
    """Each folder is a machine. Those with a GPU come first."""
    folders = dict.fromkeys(path.parent for path in paths)
    machines = (load_machine([p for p in paths if p.parent == folder]) for folder in folders)
    return sorted(machines, key=lambda machine: (not machine.gpu, -machine.cores))
