"""The figures of each machine, and the tables that they make."""

import json
import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Row = dict[str, Any]

NAMES = {
    "roccv": "roccv",
    "opencv": "OpenCV",
    "torchvision": "torchvision",
    "pillow": "Pillow",
    "libvips": "libvips",
    "graphicsmagick": "GraphicsMagick",
    "npp": "NPP",
    "nvjpeg": "nvJPEG",
}
SHAPES = {"1080p-u8": "1080p u8", "4k-u8": "4K u8", "1080p-f32": "1080p f32"}
SOURCES = {
    "process": "from files, whole process",
    "files": "from files, sustained",
    "decoded": "already decoded",
    "decoding alone": "decoding alone",
}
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


def load(paths: list[Path]) -> list[Machine]:
    """The machines with a GPU come first."""
    machines: list[Machine] = []
    for path in paths:
        record = json.loads(path.read_text())
        if not isinstance(record, dict) or record.get("roccv_peers") != 1:
            raise ValueError(f"{path} was not written by compare_peers.py")
        cpu, cores, gpu = (record["machine"][key] for key in ("cpu", "cores", "gpu"))
        for machine in machines:
            same_gpu = not gpu or machine.gpu in (gpu, None)
            if (machine.cpu, machine.cores) == (cpu, cores) and same_gpu:
                break
        else:
            machines.append(machine := Machine(cpu, cores))
        machine.add(record)
    return sorted(machines, key=lambda machine: (not machine.gpu, -machine.cores))


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def number(value: float) -> str:
    """To three figures, which is more than a benchmark repeats to."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 99.95 else f"{value:#.3g}"


def times(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 20 else 1 if ratio >= 2 else 2}f}\N{MULTIPLICATION SIGN}"


def cell(row: Row | None, key: str) -> str:
    if not row:
        return ""
    return number(row[key]) + ("*" if row.get("agreement") == "close" else "")


def pipeline_label(row: Row) -> str:
    return f"{row['device'].upper()}, {SOURCES[row['source']]}"


def cpu_peer(machine: Machine, row: Row, who: str) -> Row | None:
    """What a peer does on the CPU from the same starting point."""
    source = "decoded" if row["source"] == "decoded" else "files"
    return machine.find(part="pipeline", device="cpu", source=source, who=who)


def pipeline_table(machine: Machine) -> Table:
    rows, notes = [], []
    for row in machine.select(part="pipeline", who="roccv"):
        label = pipeline_label(row) + (f" ({row['images']:,} photos)" if "images" in row else "")
        rows.append([label, cell(row, "images_per_s")])
        for peer in (cpu_peer(machine, row, who) for who in ("torchvision", "opencv")):
            ratio = times(row["images_per_s"] / peer["images_per_s"]) if peer else ""
            rows[-1] += [cell(peer, "images_per_s"), ratio]
    for row in machine.select(part="pipeline", device="gpu"):
        if row["who"] != "roccv":
            notes.append(
                f"{NAMES[row['who']]} on the GPU, {SOURCES[row['source']]} "
                f"({row['arrangement']}): {number(row['images_per_s'])} images/s."
            )
    header = ["Images/s", "roccv", "torchvision, CPU", "Ratio", "OpenCV by hand, CPU", "Ratio"]
    return Table("The imagenet-train pipeline", header, rows, notes)


def footprint_table(machine: Machine) -> Table:
    rows = [
        [f"Peak memory, {row['images']:,} photos on the CPU", f"{row['peak_mb']:.0f} MB"]
        if row["what"] == "memory"
        else [f"One photo of {row['file_bytes'] // 1000} kB, whole process", f"{row['ms']:.1f} ms"]
        for row in machine.select(part="footprint")
    ]
    return Table("Memory and start-up", ["Job", "roccv"], rows, [])


def commands_table(machine: Machine) -> Table:
    rows = []
    for peer in machine.select(part="commands"):
        ours = machine.find(part="commands", what=peer["what"], who="roccv")
        if ours and peer is not ours:
            seconds = cell(ours, "seconds"), NAMES[peer["who"]], number(peer["seconds"])
            lead = times(peer["seconds"] / ours["seconds"])
            size = f"{ours['output_mb'] / peer['output_mb']:.0%}"
            rows.append([peer["what"], *seconds, lead, size])
    header = ["Seconds", "roccv", "Peer", "Its time", "Ratio", "roccv's files, of the peer's size"]
    return Table("Whole commands, from files to files", header, rows, [])


def scale_table(machine: Machine) -> Table:
    rows = [
        [row["what"], cell(row, "seconds"), f"{row['cores_busy']:.1f}", f"{row['peak_mb']:.0f} MB"]
        for row in machine.select(part="scale")
    ]
    return Table("Large jobs on the CPU", ["Job", "Seconds", "Cores busy", "Peak memory"], rows, [])


def device_choice_table(machine: Machine) -> Table:
    rows = []
    for auto in machine.select(part="auto", device="auto"):
        fixed = [row for row in machine.select(wanted=auto["wanted"], part="auto") if row != auto]
        excess = auto["seconds"] / min(row["seconds"] for row in fixed) - 1
        seconds = (cell(row, "seconds") for row in (*fixed, auto))
        rows.append([f"{auto['wanted']:,} photos", *seconds, f"{excess:+.0%}"])
    header = ["Seconds", "cpu", "gpu", "auto", "auto against the better"]
    return Table("The choice of device, for imagenet-train", header, rows, [])


def lead(machine: Machine, ours: Row, peers: tuple[str, ...], **wanted: Any) -> float | None:
    """roccv's rate over that of the fastest of these peers."""
    place = {key: ours[key] for key in ("shape", "device", "operator")}
    rates = [row["mpix_per_s"] for row in machine.select(**place, **wanted) if row["who"] in peers]
    return float(ours["mpix_per_s"] / max(rates)) if rates else None


def lead_over_all(machine: Machine, ours: Row) -> float | None:
    return lead(machine, ours, tuple(NAMES)[1:])


def lead_over_reference(machine: Machine, ours: Row) -> float | None:
    if ours["device"] == "gpu":
        return lead(machine, ours, ("npp",))
    return lead(machine, ours, ("opencv",), agreement="same") or lead(
        machine, ours, ("pillow", "torchvision")
    )


def summary(machine: Machine, shape: str, device: str) -> list[str]:
    ours = machine.select(shape=shape, device=device, who="roccv")
    leads = {row["operator"]: x for row in ours if (x := lead_over_reference(machine, row))}
    if not leads:
        return []
    least = min(leads, key=lambda operator: leads[operator])
    against = "NPP" if device == "gpu" else "OpenCV (else the faster of Pillow and torchvision)"
    return [
        f"{device.upper()} against {against}: {times(statistics.geometric_mean(leads.values()))} "
        f"as a geometric mean of {len(leads)}; the least is {times(leads[least])}, on {least}."
    ]


def device_columns(machine: Machine, shape: str, device: str, operator: str) -> dict[str, str]:
    def row_of(who: str) -> Row | None:
        return machine.find(shape=shape, device=device, operator=operator, who=who)

    present = {row["who"] for row in machine.select(shape=shape, device=device)}
    ours, side = row_of("roccv"), device.upper()
    columns = {f"roccv {side}": cell(ours, "mpix_per_s")}
    if device == "gpu":
        columns["Of copy"] = f"{ours['fraction_of_copy']:.0%}" if ours else ""
    for who in list(NAMES)[1:]:
        if who in present:
            name = f"{NAMES[who]} {side}" if who == "torchvision" else NAMES[who]
            columns[name] = cell(row_of(who), "mpix_per_s")
    ratio = lead_over_all(machine, ours) if ours else None
    columns[f"{side} ratio"] = times(ratio) if ratio else ""
    return columns if present else {}


def operator_table(machine: Machine, shape: str) -> Table:
    order = machine.select(shape=shape, device="cpu") + machine.select(shape=shape, device="gpu")
    lines = [
        {"Mpix/s": operator}
        | device_columns(machine, shape, "gpu", operator)
        | device_columns(machine, shape, "cpu", operator)
        for operator in dict.fromkeys(row["operator"] for row in order)
    ]
    notes = summary(machine, shape, "gpu") + summary(machine, shape, "cpu")
    if copy := machine.find(shape=shape, device="gpu", who="roccv"):
        notes.append(f"The GPU copies {number(copy['copy_gb_per_s'])} GB/s, read plus written.")
    rows = [list(line.values()) for line in lines]
    return Table(f"Operators, {SHAPES[shape]}", list(lines[0]) if lines else [], rows, notes)


def failure_table(machine: Machine) -> Table:
    rows = {
        (NAMES[row["who"]], " ".join(str(row[key]) for key in KEYS[1:-1] if key in row)): row
        for row in machine.failures
        if tuple(map(row.get, KEYS)) not in machine.rows
    }
    lines = [[*key, " ".join(row["failure"].split())[:120]] for key, row in rows.items()]
    return Table("Not compared", ["Who", "On", "Why"], lines, [])


def tables(machine: Machine) -> list[Table]:
    operators = [operator_table(machine, shape) for shape in SHAPES]
    jobs = pipeline_table, device_choice_table, commands_table, footprint_table, scale_table
    every = [*(table(machine) for table in jobs), *operators, failure_table(machine)]
    return [table for table in every if table.rows]
