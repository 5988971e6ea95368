"""The Markdown of docs/ as man(7) source. A table's rows become tagged paragraphs."""

import re
import textwrap
from collections.abc import Iterator

LINE_WIDTH = 77  # with room for a join, since mandoc -Tlint frowns on lines over 80 bytes


def escaped(text: str) -> str:
    for plain, roff in ("\\", r"\e"), ("'", r"\(aq"), ('"', r"\(dq"), ("~", r"\(ti"):
        text = text.replace(plain, roff)
    return re.sub(r"[^\0-\x7f]", lambda match: rf"\[u{ord(match[0]):04X}]", text)


def inline(text: str) -> str:
    text = re.sub(r"\[([^\]]+)\]\([^)]+\)", r"\1", text)
    pieces = re.split(r"`([^`]*)`", escaped(text))
    pieces[1::2] = [r"\fB" + code.replace("-", r"\-") + r"\fR" for code in pieces[1::2]]
    pieces[::2] = [re.sub(r"\*\*?([^*]+)\*\*?", r"\\fI\1\\fR", prose) for prose in pieces[::2]]
    return "".join(pieces)


def as_text(line: str) -> str:
    return rf"\&{line}" if line.startswith(".") else line


def filled(text: str) -> list[str]:
    lines = textwrap.wrap(inline(text), LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
    return [as_text(line) for line in lines]


def cells(row: str) -> list[str]:
    return [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]]


def table(rows: list[str]) -> Iterator[str]:
    headings = cells(rows[0])
    for tag, meaning, *others in map(cells, rows[2:]):
        # A tag is one line, unless each of its lines is joined to the next.
        yield from (".TP", " \\c\n".join(filled(tag)))
        yield from filled(meaning if len(headings) == 2 else f"{headings[1]}: {meaning}")
        for heading, cell in zip(headings[2:], others, strict=True):
            if cell:
                yield from (".br", *filled(f"{heading}: {cell}"))


def block(text: str, follows_heading: bool) -> Iterator[str]:
    lines = text.splitlines()
    paragraph = [] if follows_heading else [".PP"]
    if text.startswith("# "):
        yield f".SH {inline(text[2:].upper())}"
    elif text.startswith("##"):
        yield f".SS {inline(text.lstrip('# '))}"
    elif text.startswith("|"):
        yield from table(lines)
    elif text.startswith("    "):
        code = (as_text(escaped(line[4:]).replace("-", r"\-")) for line in lines)
        yield from (*paragraph, ".RS 4", ".nf", *code, ".fi", ".RE")
    elif re.match(r"(-|\d+\.) ", text):
        for marker, item in re.findall(r"(?m)^(-|\d+\.) (.*(?:\n  .*)*)", text):
            yield r".IP \(bu 2" if marker == "-" else f".IP {marker} 3"
            yield from filled(" ".join(item.split()))
    else:
        yield from (*paragraph, *filled(text))


def convert(markdown: str) -> Iterator[str]:
    previous = ""
    for text in re.split(r"\n{2,}", markdown.strip()):
        if text and not text.startswith("<!--"):
            yield from block(text, previous.startswith("#"))
            previous = text
