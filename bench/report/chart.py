"""The races of a machine as results of `roccv bench`, which draws them."""

import json
import os
import subprocess
from pathlib import Path

from .figures import NAMES, Machine, Row

BUILT = Path(__file__).resolve().parents[2] / "build" / "roccv"
SOURCES = {"files": "from JPEG files", "decoded": "already decoded"}


def plot(machine: Machine, rows: list[Row]) -> str:
    setting = {"cpu": machine.cpu, "cores": machine.cores, "gpu": machine.gpu}
    results = {"roccv_bench": 1, "build": NAMES["roccv"], "machine": setting, "results": rows}
    command = [os.environ.get("ROCCV", BUILT), "bench", "--show", "-", "--plot", "-"]
    given = json.dumps(results)
    return subprocess.check_output(command, input=given, encoding="utf-8", stderr=subprocess.PIPE)


def bar(row: Row, label: str) -> Row:
    figures = {key: row[key] for key in ("device", "images_per_s")}
    return figures | {"label": label, "build": NAMES[row["who"]]}


def pipeline_charts(machine: Machine) -> list[str]:
    races = (
        [
            bar(row, f"@imagenet-train, {name}")
            for row in machine.select(part="pipeline", source=key)
        ]
        for key, name in SOURCES.items()
    )
    fastest_first = (sorted(bars, key=lambda bar: -bar["images_per_s"]) for bars in races if bars)
    return [plot(machine, bars) for bars in fastest_first]


def operator_charts(machine: Machine) -> list[str]:
    shape = {"size": "1920x1080", "dtype": "u8"}
    races = (machine.select(shape="1080p-u8", device=each, who="roccv") for each in ("gpu", "cpu"))
    return [plot(machine, [bar(r, r["operator"]) | shape for r in rows]) for rows in races if rows]
