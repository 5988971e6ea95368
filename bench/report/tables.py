"""The tables that a machine's figures make."""

import statistics
from dataclasses import dataclass
from typing import Any

from .figures import KEYS, NAMES, Machine, Row

SHAPES = {"1080p-u8": "1080p u8", "4k-u8": "4K u8", "1080p-f32": "1080p f32"}
LOADS = {
    "32-frames-u8": "32 frames of 1080p u8",
    "8-frames-f32": "8 frames of 1080p f32",
    "one-image": "one 640x480 image",
    "mixed-sizes": "64 images of mixed sizes",
}
SOURCES = {
    "process": "from files, whole process",
    "files": "from files, sustained",
    "decoded": "already decoded",
    "decoding alone": "decoding alone",
}
STEP_KEYS = "images_per_s", "p50_ms", "p95_ms"
STEP_HEADINGS = "Images/s", "p50, ms", "p95, ms"


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    labels: int = 1  # how many columns hold words, and are aligned to the left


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


def race_table(machine: Machine, title: str, **wanted: str) -> Table:
    rows = [
        [
            row["what"],
            number(row["roccv_images_per_s"]),
            row.get("against", NAMES[row["who"]]),
            cell(row, "images_per_s"),
            times(row["ratio"]),
        ]
        for row in machine.select(**wanted)
    ]
    notes = [
        f"`--dedupe near` found {row['found']:,} of {row['copies']:,} copies at half size, 15% "
        f"brighter or darker and at quality 60, and joined {row['wrongly_joined']} distinct photos."
        for row in machine.select(**wanted)
        if "copies" in row
    ]
    header = ["Images/s", "roccv", "Against", "Its rate", "Ratio"]
    return Table(title, header, rows, notes)


def race_tables(machine: Machine) -> list[Table]:
    frames = "Analysis and drawing, on 1080p frames and "
    return [
        race_table(machine, "Everyday jobs, as whole commands", part="everyday"),
        race_table(machine, "Reading and writing files", part="codecs"),
        race_table(machine, frames + "one core", part="analysis", device="cpu"),
        race_table(machine, frames + "the GPU", part="analysis", device="gpu"),
    ]


def scale_table(machine: Machine) -> Table:
    rows = [
        [row["what"], cell(row, "seconds"), f"{row['cores_busy']:.1f}", f"{row['peak_mb']:.0f} MB"]
        for row in machine.select(part="scale")
    ]
    return Table("Large jobs on the CPU", ["Job", "Seconds", "Cores busy", "Peak memory"], rows, [])


def storage_table(machine: Machine) -> Table:
    rows = [
        [
            row["what"],
            cell(row, "local"),
            cell(row, "seconds"),
            f"{row['local'] / row['seconds']:.0%}",
        ]
        for row in machine.select(part="storage")
    ]
    heads = ["Seconds", "Local", "Slow", "Rate kept"]
    return Table("With 5 ms added to each open, read and stat", heads, rows, [])


def device_choice_table(machine: Machine) -> Table:
    rows = []
    for auto in machine.select(part="auto", device="auto"):
        fixed = [row for row in machine.select(wanted=auto["wanted"], part="auto") if row != auto]
        excess = auto["seconds"] / min(row["seconds"] for row in fixed) - 1
        seconds = (cell(row, "seconds") for row in (*fixed, auto))
        rows.append([f"{auto['wanted']:,} photos", *seconds, f"{excess:+.0%}"])
    header = ["Seconds", "cpu", "gpu", "auto", "auto against the better"]
    return Table("The choice of device, for imagenet-train", header, rows, [])


def decoder_table(machine: Machine) -> Table:
    rows, notes = [], []
    for row in machine.select(part="decoder"):
        if "p50_ms" in row:
            rows.append([row["what"], *(cell(row, key) for key in STEP_KEYS)])
        else:
            notes.append(f"{row['wanted']:,} files, {row['what']}: {cell(row, 'seconds')} s.")
    header = ["100 steps of 256", *STEP_HEADINGS]
    return Table("imagenet-train from 50,000 files, left on the GPU", header, rows, notes)


def loader_table(machine: Machine) -> Table:
    runs = {name: row for name, row in machine.loaders.items() if isinstance(row, dict)}
    rows = [
        [name, *(cell(row, key) for key in STEP_KEYS)]
        for name, row in runs.items()
        if "images_per_s" in row
    ]
    notes = [
        f"{name}: {row['host_mib']:,} MiB on the host and {row['gpu_mib']:,} on the GPU."
        for name, row in runs.items()
        if "host_mib" in row
    ]
    return Table("Loaders in Python", ["Batches on the GPU", *STEP_HEADINGS], rows, notes)


def recipe_table(machine: Machine) -> Table:
    runs = {name: row for name, row in machine.recipes.items() if isinstance(row, dict)}
    versions = runs.pop("setting", {}).get("versions", {})
    rows = [
        [
            name,
            cell(row, "roccv"),
            row.get("peer", ""),
            cell(row if "theirs" in row else None, "theirs"),
            times(row["ratio"]) if "ratio" in row else "",
        ]
        for name, row in runs.items()
    ]
    notes = [", ".join(f"{peer} {number}" for peer, number in versions.items()) + "."]
    return Table(
        "Training recipes, in images a second",
        ["Recipe", "roccv", "Peer", "Its rate", "Ratio"],
        rows,
        notes,
    )


def training_table(machine: Machine) -> Table:
    runs = {name: row for name, row in machine.training.items() if isinstance(row, list)}
    rows = [
        [name, ", ".join(f"{each:.2f}" for each in row), f"{sum(row) / len(row):.2f}"]
        for name, row in runs.items()
    ]
    epochs = machine.training.get("setting", {}).get("epochs")
    return Table(
        "Accuracy on Fashion-MNIST, in per cent",
        ["Augmented by", "For each seed", "Mean"],
        rows,
        [f"A network of three convolutions, after {epochs} epochs with one transform."],
    )


def call_table(machine: Machine) -> Table:
    peers = "torchvision", "pillow", "albumentations"

    def line(ours: Row) -> list[str]:
        rows = [machine.find(part="calls", what=ours["what"], who=who) for who in peers]
        pipeline = machine.find(part="calls", what=ours["what"], who="roccv-pipeline")
        ratios = [row["ratio"] for row in rows if row]
        cells = [cell(row, "us") for row in (ours, pipeline, *rows)]
        return [ours["what"], *cells, times(min(ratios)) if ratios else ""]

    return Table(
        "One call from Python, on a 500x375 image and one core",
        ["Microseconds", "roccv", "roccv's Pipeline", *(NAMES[who] for who in peers), "Ratio"],
        [line(ours) for ours in machine.select(part="calls", who="roccv")],
        [
            "The first three are functions, and the others transforms, for which Pillow's column "
            "is torchvision's class on a PIL image. The ratio is to the fastest peer."
        ],
    )


def call_leads(machine: Machine, who: str, load: str) -> dict[str, float]:
    rows = machine.select(part="gpu-calls", shape=load, who=who)
    return {row["operator"]: row["ratio"] for row in rows}


def gpu_call_table(machine: Machine, load: str) -> Table:
    """roccv is timed beside each peer, and its column is from the race with the first."""
    peers = "cvcuda", "dali"
    raced = machine.select(part="gpu-calls", shape=load)
    rows, notes = [], []
    for operator in dict.fromkeys(row["operator"] for row in raced):
        theirs = [machine.find(shape=load, operator=operator, who=who) for who in peers]
        rows.append([operator, number(next(filter(None, theirs))["roccv_us"])])
        for row in theirs:
            rows[-1] += [cell(row, "us"), times(row["ratio"]) if row else ""]
    for who in peers:
        notes += summarise(f"Against {NAMES[who]}", call_leads(machine, who, load))
    header = ["Microseconds", "roccv", *(text for who in peers for text in (NAMES[who], "Ratio"))]
    return Table(f"Calls from Python on the GPU, {LOADS[load]}", header, rows, notes)


def summarise(title: str, leads: dict[str, float]) -> list[str]:
    if not leads:
        return []
    least = min(leads, key=lambda operator: leads[operator])
    return [
        f"{title}: {times(statistics.geometric_mean(leads.values()))} as a geometric mean of "
        f"{len(leads)}; the least is {times(leads[least])}, on {least}."
    ]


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


def operator_leads(machine: Machine, shape: str, device: str) -> dict[str, float]:
    ours = machine.select(shape=shape, device=device, who="roccv")
    return {row["operator"]: x for row in ours if (x := lead_over_reference(machine, row))}


def summary(machine: Machine, shape: str, device: str) -> list[str]:
    leads = operator_leads(machine, shape, device)
    against = "NPP" if device == "gpu" else "OpenCV (else the faster of Pillow and torchvision)"
    return summarise(f"{device.upper()} against {against}", leads)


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
    return Table("Not compared", ["Who", "On", "Why"], lines, [], labels=3)


def tables(machine: Machine) -> list[Table]:
    operators = [operator_table(machine, shape) for shape in SHAPES]
    jobs = [pipeline_table, decoder_table, device_choice_table, loader_table, recipe_table]
    jobs += [
        training_table,
        call_table,
        commands_table,
        footprint_table,
        scale_table,
        storage_table,
    ]
    calls = [gpu_call_table(machine, load) for load in LOADS]
    every = [
        *(table(machine) for table in jobs),
        *race_tables(machine),
        *calls,
        *operators,
        failure_table(machine),
    ]
    return [table for table in every if table.rows]
