"""Transforms that hold others."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from rocpycv.errors import UsageError
from rocpycv.transforms._sample import Form, map_leaves
from rocpycv.transforms._transform import Reading, Transform, compiled

__all__ = ["Compose", "Identity", "Lambda", "RandomApply", "Transform"]


def _is_fusible(transform: object) -> bool:
    return isinstance(transform, Transform) and not (
        isinstance(transform, Compose) and not all(map(_is_fusible, transform.transforms))
    )


class Identity(Transform):
    def __init__(self) -> None:
        super().__init__()


class Lambda:
    """Calls `lambd` on each input that is of one of `types`, or on all if none is given."""

    def __init__(self, lambd: Callable[[Any], Any], *types: type) -> None:
        self.lambd, self.types = lambd, types or (object,)

    def __call__(self, *inputs: Any) -> Any:
        def change(leaf: Any) -> Any:
            return self.lambd(leaf) if isinstance(leaf, self.types) else leaf

        return map_leaves(inputs if len(inputs) > 1 else inputs[0], change)


class Compose(Transform):
    """Any other callable may be among the transforms. Those between two such are fused."""

    def __init__(self, transforms: Iterable[Callable[..., Any]]) -> None:
        super().__init__()
        self.transforms = list(transforms)
        if not self.transforms or not all(map(callable, self.transforms)):
            raise UsageError("Compose needs a list of one or more transforms")

    def reading(self) -> Reading:
        readings = [t.reading() for t in self.transforms if isinstance(t, Transform)]
        first: Reading = next((reading for reading in readings if reading), None)
        return first if first == "colors" or first in readings[:1] else None

    def stages(self, form: Form) -> list[str]:
        stages = []
        for transform in self.transforms:
            if not isinstance(transform, Transform):
                raise UsageError(f"{transform!r} is not rocpycv's, and cannot be in a pipeline")
            stages += transform.stages(form)
        return stages

    def __repr__(self) -> str:
        return f"Compose({self.transforms})"

    def __call__(self, *inputs: Any) -> Any:
        if _is_fusible(self):
            return super().__call__(*inputs)
        parts: list[Callable[..., Any]] = []
        for is_fusible, group in groupby(self.transforms, _is_fusible):
            run = list(group)
            parts += [Compose(run)] if is_fusible else run
        for part in parts:
            result = part(*inputs)
            inputs = result if len(inputs) > 1 else (result,)
        return result


class RandomApply(Transform):
    """It holds one transform, since each stage has a probability of its own."""

    def __init__(self, transforms: Iterable[Transform], p: float = 0.5) -> None:
        super().__init__()
        self._inner, self._p = Compose(transforms), float(p)
        compiled(self.stages(Form())[0])

    def stages(self, form: Form) -> list[str]:
        stages = self._inner.stages(form) or ["copy"]
        if len(stages) > 1:
            self.refuse("several stages together", "give each a RandomApply of its own")
        stage, _, p = stages[0].replace("=p=", ",p=").partition(",p=")
        return [f"{stage}{',' if '=' in stage else '='}p={self._p * float(p or 1)!r}"]

    def __repr__(self) -> str:
        return f"RandomApply({self._inner.transforms}, p={self._p})"
