"""roccv's lead over each peer, as a range over the machines, for the top of the page."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .figures import Machine
from .tables import Table, call_leads, cpu_peer, number, operator_leads, times

Leads = dict[str, float]


@dataclass
class Comparison:
    peer: str
    work: str
    leads: Callable[[Machine], Leads]


def span(values: list[float], show: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys(map(show, (min(values), max(values))))) if values else ""


def loader_leads(machine: Machine) -> Leads:
    runs = {name: row for name, row in machine.recipes.items() if isinstance(row, dict)}
    return {name: row["ratio"] for name, row in runs.items() if row.get("peer") == "DALI"}


def pipeline_leads(machine: Machine, who: str, device: str, source: str = "files") -> Leads:
    ours = machine.find(part="pipeline", who="roccv", device=device, source=source)
    theirs = ours and cpu_peer(machine, ours, who)
    return {source: ours["images_per_s"] / theirs["images_per_s"]} if ours and theirs else {}


def command_leads(machine: Machine, who: str) -> Leads:
    leads = {row["what"]: row["ratio"] for row in machine.select(part="everyday", who=who)}
    for theirs in machine.select(part="commands", who=who):
        if ours := machine.find(part="commands", what=theirs["what"], who="roccv"):
            leads[theirs["what"]] = theirs["seconds"] / ours["seconds"]
    return leads


def calls(who: str, load: str) -> Callable[[Machine], Leads]:
    return partial(call_leads, who=who, load=load)


def pipeline(who: str, device: str) -> Callable[[Machine], Leads]:
    return partial(pipeline_leads, who=who, device=device)


def operators(device: str) -> Callable[[Machine], Leads]:
    return partial(operator_leads, shape="1080p-u8", device=device)


COMPARISONS = [
    Comparison("DALI", "training loaders, GPU", loader_leads),
    Comparison("DALI", "operators, u8 batches, GPU", calls("dali", "32-frames-u8")),
    Comparison("CV-CUDA", "operators, u8 batches, GPU", calls("cvcuda", "32-frames-u8")),
    Comparison("CV-CUDA", "operators, f32 batches, GPU", calls("cvcuda", "8-frames-f32")),
    Comparison("CV-CUDA", "operators, one image, GPU", calls("cvcuda", "one-image")),
    Comparison("CV-CUDA", "operators, mixed sizes, GPU", calls("cvcuda", "mixed-sizes")),
    Comparison("NPP", "operators, u8 batches, GPU", operators("gpu")),
    Comparison("torchvision", "@imagenet-train, GPU against CPU", pipeline("torchvision", "gpu")),
    Comparison("torchvision", "@imagenet-train, CPU", pipeline("torchvision", "cpu")),
    Comparison("OpenCV", "@imagenet-train, CPU", pipeline("opencv", "cpu")),
    Comparison("OpenCV", "operators, u8 batches, CPU", operators("cpu")),
    Comparison("libvips", "whole commands, CPU", partial(command_leads, who="libvips")),
]


def summary_table(machines: list[Machine]) -> Table:
    rows = []
    for comparison in COMPARISONS:
        if measured := list(filter(None, map(comparison.leads, machines))):
            means = [statistics.geometric_mean(leads.values()) for leads in measured]
            least, case = min((lead, case) for leads in measured for case, lead in leads.items())
            worst = f"{times(least)}, {case}" if any(len(leads) > 1 for leads in measured) else ""
            rows.append([comparison.peer, comparison.work, span(means, times), worst])
    return Table("", ["Against", "Work", "Speed-up", "Worst case"], rows, [], labels=4)


def headline_table(machines: list[Machine]) -> Table:
    """For the README. Machines of different sizes are compared by their rates for each core."""

    def lead(who: str, device: str) -> str:
        leads = (pipeline_leads(machine, who, device) for machine in machines)
        return span([lead for each in leads for lead in each.values()], times)

    rows = []
    for device, unit in ("gpu", ""), ("cpu", " on each core"):
        rates = [
            row["images_per_s"] / (machine.cores if unit else 1)
            for machine in machines
            for row in machine.select(part="pipeline", who="roccv", device=device, source="files")
        ]
        if rates:
            cells = span(rates, number) + unit, lead("torchvision", device), lead("opencv", device)
            rows.append([device.upper(), *cells])
    header = ["roccv on the", "Images a second", "Against torchvision", "Against OpenCV"]
    hardware = "; ".join(dict.fromkeys(machine.title for machine in machines))
    return Table("", header, rows, [f"The ranges are over these machines: {hardware}."])
