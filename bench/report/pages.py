"""The tables as Markdown, and as one HTML page that needs no other file."""

from html import escape

from .chart import operator_charts, pipeline_charts
from .figures import Machine
from .tables import Table, tables

LEGEND = (
    "A ratio above 1 means that roccv is faster. An operator's ratio is to its fastest peer on the "
    "same device. A starred peer does the same job with another filter or rounding. The results of "
    "all others are within one level of roccv's."
)

STYLE = """
:root { color-scheme: light dark; --line: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 3rem; border-bottom: 1px solid var(--line); }
svg { display: block; max-width: 100%; height: auto; margin: 1rem 0; }
div { overflow-x: auto; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .6rem; border-bottom: 1px solid var(--line); text-align: right; }
th { vertical-align: bottom; }
tr > :first-child { text-align: left; white-space: nowrap; }
tbody tr:hover { background: #8882; }
.ours { background: #ea580c22; font-weight: 600; }
"""


def markdown_table(table: Table) -> str:
    def line(cells: list[str]) -> str:
        escaped = (escape(cell, False).replace("|", r"\|").replace("*", r"\*") for cell in cells)
        return f"| {' | '.join(escaped)} |"

    rule = "|" + "---|" * table.labels + "--:|" * (len(table.header) - table.labels)
    grid = "\n".join([line(table.header), rule, *map(line, table.rows)])
    notes = "\n".join(f"- {note}" for note in table.notes)
    return "\n\n".join(filter(None, [table.title and f"### {table.title}", grid, notes]))


def markdown(machines: list[Machine]) -> str:
    blocks = [LEGEND]
    for machine in machines:
        blocks += [f"## {machine.title}", machine.provenance, *map(markdown_table, tables(machine))]
    return "\n\n".join(blocks)


def html_table(table: Table) -> str:
    def line(tag: str, cells: list[str]) -> str:
        marks = (' class="ours"' if name.startswith("roccv") else "" for name in table.header)
        pairs = zip(marks, cells, strict=True)
        return f"<tr>{''.join(f'<{tag}{mark}>{escape(cell)}</{tag}>' for mark, cell in pairs)}</tr>"

    body = "\n".join(line("td", row) for row in table.rows)
    notes = "".join(f"<p>{escape(note)}</p>" for note in table.notes)
    return (
        f"<h3>{escape(table.title)}</h3>\n<div><table><thead>{line('th', table.header)}</thead>\n"
        f"<tbody>\n{body}\n</tbody></table></div>{notes}"
    )


def dashboard(machines: list[Machine]) -> str:
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>roccv beside its peers</title>\n<style>{STYLE}</style>",
        f"<h1>roccv beside its peers</h1>\n<p>{LEGEND}</p>",
    ]
    for machine in machines:
        parts.append(f"<h2>{escape(machine.title)}</h2>\n<p>{escape(machine.provenance)}</p>")
        parts += pipeline_charts(machine) + operator_charts(machine)
        parts += map(html_table, tables(machine))
    return "\n".join([*parts, "</html>\n"])
