"""The stage table, and stages with Python's values for their arguments."""

import keyword
import numbers
import os
from collections.abc import Iterable, Sequence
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

    @property
    def is_file(self) -> bool:
        return self.joint is None and "file" in self.values


class Stage(NamedTuple):
    name: str
    summary: str
    arguments: list[Argument]
    makes_one_image: bool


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
    name: Stage(name, summary, [*map(Argument._make, arguments), PROBABILITY], makes_one_image)
    for name, summary, arguments, makes_one_image in _core.stages()
}
# A function returns one image for each that it is given, which the others have no use for.
STAGES_WITH_FUNCTIONS = [stage for stage in STAGES.values() if stage.makes_one_image]


def listed(value: Any) -> list[float]:
    """A number, or all those in nested sequences or an array."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [number for item in value for number in listed(item)]
    if not isinstance(value, numbers.Real):
        raise TypeError(f"expected a number, not {type(value).__name__}")
    return [int(value) if isinstance(value, int) else float(value)]


class Choice(tuple[Any, ...]):
    """Values of which one is drawn for each image."""


class BoundStage(NamedTuple):
    """A stage and its arguments, as the library's builder takes them."""

    name: str
    arguments: tuple[tuple[str | None, bytes | tuple[Any, ...]], ...] = ()

    def sometimes(self, p: float) -> "BoundStage":
        """The stage, applied `p` times as often."""
        own = dict(self.arguments).get("p", (1.0,))[0]
        others = (argument for argument in self.arguments if argument[0] != "p")
        return BoundStage(self.name, (*others, ("p", (own * float(p),))))


def _value(argument: Argument, value: Any) -> bytes | tuple[float, ...]:
    if isinstance(value, str | os.PathLike):
        return os.fsencode(value)
    if argument.joint is None and not isinstance(value, int):
        raise TypeError(f"{argument.name} takes {argument.values}, not {type(value).__name__}")
    return tuple(listed(value))


def bind(stage: str, first: Any = None, /, **values: Any) -> BoundStage:
    """Values that are None are left out."""
    arguments = {argument.identifier: argument for argument in STAGES[stage].arguments}
    unkeyed = [] if first is None else [(None, _value(STAGES[stage].arguments[0], first))]
    keyed = [
        (arguments[key].name, _value(arguments[key], option))
        for key, value in values.items()
        if value is not None
        for option in (value if isinstance(value, Choice) else [value])
    ]
    return BoundStage(stage, (*unkeyed, *keyed))


def nest(stage: str, pipelines: Iterable[Sequence[BoundStage]], **numbers: Any) -> BoundStage:
    """A stage whose arguments are pipelines, such as `oneof`."""
    branches = [(None, tuple(pipeline) or (BoundStage("copy"),)) for pipeline in pipelines]
    keyed = [(key, tuple(listed(value))) for key, value in numbers.items() if value is not None]
    return BoundStage(stage, (*branches, *keyed))


LAYOUTS = {False: bind("layout", "hwc"), True: bind("layout", "chw")}
