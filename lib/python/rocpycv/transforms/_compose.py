"""Transforms that hold others."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from rocpycv._job import Job
from rocpycv.errors import UsageError
from rocpycv.transforms._sample import Form
from rocpycv.transforms._transform import Transform

__all__ = ["Compose", "Identity", "RandomApply", "Transform"]


def _is_fusible(transform: object) -> bool:
    return isinstance(transform, Transform) and not (
        isinstance(transform, Compose) and not all(map(_is_fusible, transform.transforms))
    )


class Identity(Transform):
    def __init__(self) -> None:
        super().__init__()


class Compose(Transform):
    """Any other callable may be among the transforms. Those between two such are fused."""

    def __init__(self, transforms: Iterable[Callable[..., Any]]) -> None:
        super().__init__()
        self.transforms = tuple(transforms)
        if not self.transforms or not all(map(callable, self.transforms)):
            raise UsageError("Compose needs a list of one or more transforms")
        self._parts: list[Callable[..., Any]] = []
        if not _is_fusible(self):
            for is_fusible, group in groupby(self.transforms, _is_fusible):
                run = list(group)
                self._parts += [Compose(run)] if is_fusible else run

    def stages(self, form: Form) -> list[str]:
        stages = []
        for transform in self.transforms:
            if not isinstance(transform, Transform):
                raise UsageError(f"{transform!r} is not rocpycv's, and cannot be in a pipeline")
            stages += transform.stages(form)
        return stages

    def __repr__(self) -> str:
        return f"Compose({list(self.transforms)})"

    def __call__(self, *inputs: Any) -> Any:
        if not self._parts:
            return super().__call__(*inputs)
        for part in self._parts:
            result = part(*inputs)
            inputs = result if len(inputs) > 1 else (result,)
        return result


class RandomApply(Transform):
    """It holds one transform, since each stage has a probability of its own."""

    def __init__(self, transforms: Iterable[Transform], p: float = 0.5) -> None:
        super().__init__()
        self._inner, self._p = Compose(transforms), float(p)
        Job(self.stages(Form())[0], {})

    def stages(self, form: Form) -> list[str]:
        stages = self._inner.stages(form) or ["copy"]
        if len(stages) > 1:
            self.refuse("several stages together", "give each a RandomApply of its own")
        stage, _, p = stages[0].replace("=p=", ",p=").partition(",p=")
        return [f"{stage}{',' if '=' in stage else '='}p={self._p * float(p or 1)!r}"]

    def __repr__(self) -> str:
        return f"RandomApply({list(self._inner.transforms)}, p={self._p})"
