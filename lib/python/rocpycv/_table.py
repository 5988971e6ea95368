"""The stage table, and how Python's values are written in a pipeline."""

import keyword
import numbers
import os
from typing import Any, NamedTuple

from rocpycv import _core


class Argument(NamedTuple):
    name: str
    help: str
    values: str
    default: str
    joint: str | None
    required: bool
    positional: bool

    @property
    def identifier(self) -> str:
        return self.name + "_" * keyword.iskeyword(self.name)


class Stage(NamedTuple):
    name: str
    summary: str
    arguments: list[Argument]


PROBABILITY = Argument(
    "p",
    "the probability that the stage is applied",
    "a number from 0 to 1",
    "1",
    "..",
    False,
    False,
)
STAGES = {
    name: Stage(name, summary, [*map(Argument._make, arguments), PROBABILITY])
    for name, summary, arguments in _core.stages()
}


def listed(value: Any) -> list[float]:
    """A number, or all those in nested sequences or an array."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [number for item in value for number in listed(item)]
    if not isinstance(value, numbers.Real):
        raise TypeError(f"expected a number, not {type(value).__name__}")
    return [int(value) if isinstance(value, int) else float(value)]


def _value_text(argument: Argument, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        if argument.joint is None and not isinstance(value, int):
            raise TypeError(f"{argument.name} takes {argument.values}, not {type(value).__name__}")
        return (argument.joint or "").join(map(repr, listed(value)))
    # In quotes, a bar or a comma stays part of the value.
    return "'" + os.fsdecode(value).replace("'", "''") + "'"


def stage_text(stage: str, /, **values: Any) -> str:
    """A stage as it would be typed. Values that are None are left out."""
    arguments = {argument.identifier: argument for argument in STAGES[stage].arguments}
    written = [
        f"{arguments[key].name}={_value_text(arguments[key], value)}"
        for key, value in values.items()
        if value is not None
    ]
    return f"{stage}={','.join(written)}" if written else stage
