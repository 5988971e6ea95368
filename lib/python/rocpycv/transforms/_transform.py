"""torchvision's way to write a transform, and the transforms that are lists of stages."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any, NoReturn

from rocpycv._picture import is_picture
from rocpycv._table import LAYOUTS, BoundStage, bind
from rocpycv.errors import InputError, UsageError
from rocpycv.transforms import _chain
from rocpycv.transforms._form import TYPES, Form, compiled, form_of
from rocpycv.transforms._sample import IMAGES, Sample, choose, is_tensor, kind_of, kinds_of, whole

Numbers = float | Sequence[float]
Params = dict[str, Any]
TypeTest = type | Callable[[Any], bool]

_INNER_HOOKS = frozenset(
    {"transform", "make_params", "check_inputs", "_needs_transform_list", "_transformed_types"}
)
_HOOKS = _INNER_HOOKS | {"__call__", "forward"}
_SEED = "rocpycv_seed"


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("rocpycv.")


@cache
def _names_added_by(kind: type) -> frozenset[str]:
    return frozenset(name for base in kind.__mro__ if not _is_ours(base) for name in vars(base))


def overrides(transform: object, hooks: frozenset[str] = _HOOKS) -> frozenset[str]:
    """The hooks that the user's subclass has replaced, and that no fused pipeline would call."""
    kind: type = type(transform)
    return hooks & _names_added_by(kind) | hooks.intersection(vars(transform))


def happens(p: float) -> bool:
    return bool(importlib.import_module("torch").rand(1, device="cpu") < p)


class Transform:
    """As in torchvision, a subclass overrides `transform` and `make_params`, or else `forward`."""

    _transformed_types: tuple[TypeTest, ...] = (is_tensor, is_picture)

    def __call__(self, *inputs: Any, **keywords: Any) -> Any:
        return self.forward(*inputs, **keywords)

    def forward(self, *inputs: Any) -> Any:
        sample = Sample(inputs)
        if not takes_bytes(self):
            _chain.open_files(sample.parts)
        self.check_inputs(sample.parts)
        places = [i for i, needs in enumerate(self._needs_transform_list(sample.parts)) if needs]
        params = self.make_params([sample.parts[place] for place in places])
        for place in places:
            sample.parts[place] = self.transform(sample.parts[place], params)
        return sample.rebuilt()

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        pass

    def make_params(self, flat_inputs: list[Any]) -> Params:
        return {}

    def transform(self, inpt: Any, params: Params) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define transform() or forward()")

    def _needs_transform_list(self, flat_inputs: list[Any]) -> list[bool]:
        def is_taken(part: Any) -> bool:
            tests = self._transformed_types
            return any(isinstance(part, t) if isinstance(t, type) else t(part) for t in tests)

        places = set(choose(kinds_of(flat_inputs), map(is_taken, flat_inputs)))
        return [place in places for place in range(len(flat_inputs))]


def takes_bytes(transform: object) -> bool:
    """Whether it has asked for a file's bytes by name, and so not for the PIL image."""
    return bytes in getattr(transform, "types", getattr(transform, "_transformed_types", ()))


class Staged(Transform):
    """Takes what torchvision's would, or an image file's bytes."""

    takes: Collection[str] = IMAGES
    rare_modes: Collection[str] = ()  # that its stages take
    needs_one_size = False  # since it draws a place
    draws_apart = False  # for each image of a sample or batch
    _drawn: tuple[str, ...] = ()  # torchvision's names for its draws
    _is_made = False

    def __init__(self, *stages: BoundStage) -> None:
        self._fixed_stages = list(stages)
        self._is_made = True
        compiled(*stages)  # so that a bad argument is raised where it was given

    def __setattr__(self, name: str, value: object) -> None:
        if self._is_made and name[0] != "_" and name not in vars(self):
            ours = next(filter(_is_ours, type(self).__mro__))
            if ours is type(self) or name in inspect.signature(ours).parameters:
                self.refuse(f"setting {name} afterwards", "make a new one")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        text = compiled(*self._fixed_stages).text if self._fixed_stages else ""
        return f"{type(self).__name__}({text})"

    def refuse(self, argument: str, advice: str = "") -> NoReturn:
        raise UsageError(
            f"{type(self).__name__} does not support {argument}{advice and '; '}{advice}"
        )

    def steps(self) -> list[Any]:
        """What is to be run in its place."""
        return [self]

    def is_fusible(self) -> bool:
        return not overrides(self)

    def has_stages_for(self, form: Form) -> bool:
        if form.is_picture:
            return not form.rare_mode or form.rare_mode in self.rare_modes
        return form.dtype in TYPES.values() and form.channels in (1, 3, 4)

    def stages(self, form: Form) -> list[BoundStage]:
        """The stages for an image of this form, which is changed to that of the result."""
        return self._fixed_stages

    def certain_stages(self, form: Form) -> list[BoundStage]:
        """The same, once it is settled that the transform applies."""
        return self.stages(form)

    def convert(self, image: Any, form: Form) -> Any:
        """The result for an image that it has no stages for."""
        if form.is_picture:
            raise InputError(
                f"a PIL image of mode {form.rare_mode} needs RGB() first for its colours, "
                f"or PILToTensor() for the values that it stores, to go through {self!r}"
            )
        if form.dtype not in TYPES.values():
            raise InputError(f"images must be {', '.join(TYPES)}, not {form.dtype}")
        raise InputError(
            f"the image has {form.channels} channels, not 1, 3 or 4; "
            "as in torchvision, a tensor is CHW and a NumPy array is HWC"
        )

    @property
    def text(self) -> str:
        """The pipeline for files and PIL images."""
        return compiled(*self.stages_for(files=True)).text

    def stages_for(self, *, files: bool) -> list[BoundStage]:
        """What a `Loader` or `Pipeline` runs. It takes an array as a tensor."""
        form = Form("file" if files else "other")
        stages: list[BoundStage] = []
        for step in [self] if overrides(self) else self.steps():
            if not is_fusible(step):
                raise UsageError(
                    f"{step!r} runs Python code that is not rocpycv's, and cannot be in a pipeline"
                )
            stages += step.stages(form)
        return [*stages, LAYOUTS[form.kind != "picture"]]

    def forward(self, *inputs: Any) -> Any:
        if overrides(self, _INNER_HOOKS):
            return self._forward_through_hooks(inputs)
        return _chain.run([self], inputs)

    def _forward_through_hooks(self, inputs: tuple[Any, ...]) -> Any:
        return Transform.forward(self, *inputs)

    @property
    def _transformed_types(self) -> tuple[TypeTest, ...]:  # type: ignore[override]
        takes = {*self.takes, "annotation"} if "tensor" in self.takes else self.takes
        return (lambda part: kind_of(part) in takes,)

    def make_params(self, flat_inputs: list[Any]) -> Params:
        _chain.check_sizes(self, map(form_of, flat_inputs, kinds_of(flat_inputs)))
        return {_SEED: _chain.new_seed()}

    def transform(self, inpt: Any, params: Params) -> Any:
        if self._drawn and (_SEED not in params or not params.keys().isdisjoint(self._drawn)):
            self.refuse("draws that a subclass has made", "derive it from torchvision's class")
        _chain.refuse_annotations([inpt])
        (kind,) = kinds_of([inpt], needs_image=True)
        if kind not in self.takes:
            return inpt
        return _chain.run_one(self, inpt, kind, params.get(_SEED, 0), is_certain=True)


def is_fusible(transform: object) -> bool:
    return isinstance(transform, Staged) and transform.is_fusible()


class Sometimes(Staged):
    """One stage, with the probability `p`. As in torchvision, `transform` always applies it."""

    def __init__(self, p: float, stage: str, **values: Any) -> None:
        self.p, self._stage = p, bind(stage, **values)
        super().__init__(self._stage.sometimes(p))

    def certain_stages(self, form: Form) -> list[BoundStage]:
        return [self._stage]

    def stages(self, form: Form) -> list[BoundStage]:
        return [stage.sometimes(self.p) for stage in self.certain_stages(form)]

    def _forward_through_hooks(self, inputs: tuple[Any, ...]) -> Any:
        return super()._forward_through_hooks(inputs) if happens(self.p) else whole(inputs)
