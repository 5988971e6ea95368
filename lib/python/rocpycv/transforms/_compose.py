"""Transforms that hold others."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from typing import Any

from rocpycv._table import BoundStage
from rocpycv.errors import UsageError
from rocpycv.transforms import _chain
from rocpycv.transforms._form import MOVABLE_MODES, Form, compiled
from rocpycv.transforms._sample import Sample, kinds_of, whole
from rocpycv.transforms._transform import (
    Params,
    Staged,
    Transform,
    happens,
    is_fusible,
    overrides,
    takes_bytes,
)

__all__ = ["Compose", "Identity", "Lambda", "RandomApply", "Transform"]


class Identity(Staged):
    rare_modes = MOVABLE_MODES

    def __init__(self) -> None:
        super().__init__()

    def convert(self, image: Any, form: Form) -> Any:
        return image


class Lambda(Transform):
    """Calls `lambd` on each input that is of one of `types`, or on all if none is given."""

    _transformed_types = (object,)

    def __init__(self, lambd: Callable[[Any], Any], *types: type) -> None:
        self.lambd, self.types = lambd, types or (object,)

    def transform(self, inpt: Any, params: Params) -> Any:
        return self.lambd(inpt) if isinstance(inpt, self.types) else inpt


def _call(transform: Callable[..., Any], inputs: tuple[Any, ...]) -> Any:
    """Calls what is not fused, with a PIL image in place of each file."""
    sample = Sample(inputs)
    if "file" not in kinds_of(sample.parts) or takes_bytes(transform):
        return transform(*inputs)
    _chain.open_files(sample.parts)
    return transform(*sample.rebuilt()) if len(inputs) > 1 else transform(sample.rebuilt())


class _Container(Staged):
    def __init__(self, transforms: Iterable[Callable[..., Any]]) -> None:
        self.transforms = list(transforms)
        super().__init__()
        if not self.transforms or not all(map(callable, self.transforms)):
            raise UsageError(f"{type(self).__name__} needs a list of one or more transforms")

    def _inner_steps(self) -> list[Any]:
        return [
            step
            for inner in self.transforms
            for step in (
                inner.steps() if isinstance(inner, Staged) and not overrides(inner) else [inner]
            )
        ]

    def _run_inner(self, inputs: tuple[Any, ...]) -> Any:
        groups = [(fuses, list(run)) for fuses, run in groupby(self._inner_steps(), is_fusible)]
        calls: list[Callable[[tuple[Any, ...]], Any]] = []
        for fuses, steps in groups:
            if fuses:
                calls.append(partial(_chain.run, steps, is_last=len(groups) == 1))
            else:
                calls += [partial(_call, step) for step in steps]
        has_several = len(inputs) > 1
        for call in calls:
            result = call(inputs)
            inputs = result if has_several else (result,)
        return result


class Compose(_Container):
    """Any other callable may be among the transforms. Those between two such are fused."""

    def steps(self) -> list[Any]:
        return self._inner_steps()

    def forward(self, *inputs: Any) -> Any:
        return self._run_inner(inputs)

    def __repr__(self) -> str:
        return f"Compose({self.transforms})"


class RandomApply(_Container):
    """It fuses one transform, since each stage has a probability of its own."""

    def __init__(self, transforms: Iterable[Callable[..., Any]], p: float = 0.5) -> None:
        self.p = p
        super().__init__(transforms)
        fuses = self.is_fusible()
        compiled(self.stages(Form("other"))[0] if fuses else BoundStage("copy").sometimes(p))

    def is_fusible(self) -> bool:
        return super().is_fusible() and all(map(is_fusible, self._inner_steps()))

    @property
    def needs_one_size(self) -> bool:  # type: ignore[override]
        return any(step.needs_one_size for step in self._inner_steps())

    def has_stages_for(self, form: Form) -> bool:
        return all(step.has_stages_for(form) for step in self._inner_steps())

    def stages(self, form: Form) -> list[BoundStage]:
        kind = form.kind
        stages = [stage for step in self._inner_steps() for stage in step.stages(form)] or [
            BoundStage("copy")
        ]
        if len(stages) > 1:
            self.refuse("several stages together", "give each a RandomApply of its own")
        if form.kind != kind:
            self.refuse("a change of type")
        return [stages[0].sometimes(self.p)]

    def forward(self, *inputs: Any) -> Any:
        if all(map(is_fusible, self._inner_steps())):
            return _chain.run([self], inputs)
        return self._run_inner(inputs) if happens(self.p) else whole(inputs)

    def __repr__(self) -> str:
        return f"RandomApply({self.transforms}, p={self.p})"
