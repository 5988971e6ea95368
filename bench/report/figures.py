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


def load(paths: list[Path]) -> list[Machine]:
    """The machines with a GPU come first."""
    machines: list[Machine] = []
    records = list(map(read, paths))
    for record in (record for record in records if "roccv_peers" in record):
        cpu, cores, gpu = (record["machine"][key] for key in ("cpu", "cores", "gpu"))
        for machine in machines:
            same_gpu = not gpu or machine.gpu in (gpu, None)
            if (machine.cpu, machine.cores) == (cpu, cores) and same_gpu:
                break
        else:
            machines.append(machine := Machine(cpu, cores))
        machine.add(record)
    for kind, record in ((k, r) for k in KINDS[1:] for r in records if f"roccv_{k}" in r):
        setting = record["setting"]
        wanted = setting["device"], setting["cores"]
        alike = [each for each in machines if (each.gpu or "cpu", each.cores) == wanted]
        alike = [each for each in alike if setting.get("cpu", each.cpu) == each.cpu]
        if machines and not alike:
            raise ValueError(f"no results of compare_peers.py go with the {kind}' on {wanted}")
        for machine in alike:
            setattr(machine, kind, record)
    return sorted(machines, key=lambda machine: (not machine.gpu, -machine.cores))
