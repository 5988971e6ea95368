"""Bar charts as SVG. They have a ground of their own, so they read on light and dark pages."""

from dataclasses import dataclass
from html import escape

from .figures import NAMES, Machine
from .tables import cpu_peer, lead_over_all, number, times

WIDTH, MARGIN, LABEL_WIDTH, VALUE_WIDTH, BAR_PITCH = 780, 20, 190, 180, 24
OURS, THEIRS, INK, FAINT_INK = "#c2410c", "#94a3b8", "#0f172a", "#475569"


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str
    is_ours: bool


def text(x: float, y: float, words: str, style: str = "", ink: str = INK) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{ink}" {style}>{escape(words)}</text>'


def bar_chart(title: str, subtitle: str, panels: dict[str, list[Bar]]) -> str:
    """Each panel has a linear scale of its own, from zero."""
    parts = [
        text(MARGIN, 32, title, 'font-size="17" font-weight="600"'),
        text(MARGIN, 53, subtitle, 'font-size="12"', FAINT_INK),
    ]
    y, left = 60, MARGIN + LABEL_WIDTH
    for heading, bars in panels.items():
        parts.append(text(MARGIN, y + 26, heading, 'font-weight="600"'))
        y += 36
        scale = (WIDTH - left - VALUE_WIDTH) / max(bar.value for bar in bars)
        for bar in bars:
            length, fill = max(bar.value * scale, 1), OURS if bar.is_ours else THEIRS
            parts += [
                text(left - 10, y + 14, bar.label, 'text-anchor="end"'),
                f'<rect x="{left}" y="{y}" width="{length:.1f}" height="18" fill="{fill}"/>',
                text(left + length + 8, y + 14, bar.text),
            ]
            y += BAR_PITCH
    height = y + MARGIN - 6
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img" '
            f'viewBox="0 0 {WIDTH} {height}" font-family="system-ui, sans-serif" font-size="13">',
            f"<title>{escape(title)}</title>",
            f'<rect width="{WIDTH}" height="{height}" rx="8" fill="#f8fafc"/>',
            *parts,
            "</svg>\n",
        ]
    )


def pipeline_bars(machine: Machine, source: str) -> list[Bar]:
    bars = []
    for row in machine.select(part="pipeline", source=source):
        rate, is_ours = row["images_per_s"], row["who"] == "roccv"
        base = cpu_peer(machine, row, "torchvision") if is_ours else None
        ratio = f" ({times(rate / base['images_per_s'])})" if base else ""
        name = "OpenCV by hand" if row["who"] == "opencv" else NAMES[row["who"]]
        bars.append(Bar(f"{name}, {row['device'].upper()}", rate, number(rate) + ratio, is_ours))
    return sorted(bars, key=lambda bar: -bar.value)


def pipeline_chart(machine: Machine) -> str | None:
    headings = {"files": "From JPEG files, sustained", "decoded": "Already decoded"}
    panels = {headings[key]: bars for key in headings if (bars := pipeline_bars(machine, key))}
    title = "ImageNet training pipeline, images/s (and over torchvision on the CPU)"
    return bar_chart(title, machine.title, panels) if panels else None


def operator_chart(machine: Machine) -> str | None:
    def rows(device: str) -> list[dict[str, float]]:
        return machine.select(shape="1080p-u8", device=device, who="roccv")

    shares = [(str(row["operator"]), row["fraction_of_copy"]) for row in rows("gpu")]
    leads = [(str(row["operator"]), lead_over_all(machine, row)) for row in rows("cpu")]
    panels = {
        "GPU: share of a plain copy's bandwidth": [
            Bar(name, share, f"{share:.0%}", True) for name, share in shares
        ],
        "CPU: speed over the fastest peer's (grey where roccv is behind)": [
            Bar(name, lead, times(lead), lead >= 1) for name, lead in leads if lead
        ],
    }
    panels = {heading: bars for heading, bars in panels.items() if bars}
    return bar_chart("Operators on 1080p u8", machine.title, panels) if panels else None
