"""write_python_stubs.py FILE: writes the stage functions' type stubs, from the stage table."""

import inspect
import sys
import textwrap
from pathlib import Path

from rocpycv import stages
from rocpycv._table import STAGES_WITH_FUNCTIONS, Stage

HEAD = '''"""Made from the stage table when the package is built."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, TypeVar, overload

from rocpycv._array import Array

_Out = TypeVar("_Out")
_Number: TypeAlias = float | tuple[float, float] | str
_Size: TypeAlias = int | tuple[int, int] | str
_List: TypeAlias = float | Sequence[float] | Sequence[Sequence[float]] | str
_Word: TypeAlias = int | str | PathLike[str]
'''
BY_JOINT = {"..": "_Number", "x": "_Size", ":": "_List", None: "_Word"}
COMMON = {
    "images": "Any",
    "stream": "Any",
    "device": "object",
    "seed": "int | None",
    "input_layout": 'Literal["hwc", "chw"]',
}


def definition(stage: Stage, out: str, result: str) -> str:
    function = getattr(stages, stage.name)
    types = COMMON | {
        argument.identifier: BY_JOINT[argument.joint] + ("" if argument.required else " | None")
        for argument in stage.arguments
    }
    parts = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind == parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        parts.append(out if name == "out" else f"{name}: {types[name]}{default}")
    parts.insert(1, "/")
    documentation = textwrap.indent(f'"""{function.__doc__}\n"""', "    ")
    return f"@overload\ndef {stage.name}({', '.join(parts)}) -> {result}:\n{documentation}\n"


def main() -> None:
    parts = [HEAD, f"__all__ = {stages.__all__}\n"]
    for stage in STAGES_WITH_FUNCTIONS:
        parts.append(definition(stage, "out: None = None", "Array | Any"))
        parts.append(definition(stage, "out: _Out", "_Out"))
    Path(sys.argv[1]).write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
