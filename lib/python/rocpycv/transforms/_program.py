"""A transform's steps, and what they have been fused into for each kind of sample."""

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from torch.nn import ModuleList

from rocpycv._translate.form import Form
from rocpycv._translate.table import TRANSLATIONS, name_of
from rocpycv.torch._tensors import new_seed
from rocpycv.transforms._fusion import Fusion, fuse, open_file
from rocpycv.transforms._sample import FILE, Sample, form_of, forms_of

_MOST_FUSIONS = 256


class Ours:
    """Marks the classes of rocpycv.transforms. Any others are called, and make their own draws."""

    __slots__ = ()


def _is_compose(transform: object) -> bool:
    return isinstance(transform, Ours) and name_of(transform) == "Compose"


def _walk(transform: Any) -> Iterator[Any]:
    yield transform
    if isinstance(transform, Ours):
        for inner in getattr(transform, "transforms", ()):
            yield from _walk(inner)


def _flattened(transforms: Sequence[Any]) -> Iterator[Any]:
    for inner in transforms:
        yield from _flattened(inner.transforms) if _is_compose(inner) else [inner]


def _can_fuse(step: object) -> bool:
    """A pipeline never writes to its input, so a step that is to work in place is called."""
    return all(
        isinstance(inner, Ours)
        and (name_of(inner) in TRANSLATIONS or _is_compose(inner))
        and not getattr(inner, "inplace", False)
        for inner in _walk(step)
    )


def _snapshot(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _snapshot(item) for key, item in value.items()}
    return [*map(_snapshot, value)] if isinstance(value, list) else value


def _size_of(image: Any, form: Form) -> tuple[int, ...]:
    if form.kind == "picture":
        return tuple(image.size)
    return tuple(image.shape[:2] if form.kind == "array" else image.shape[-2:])


def _open_files(parts: list[Any], forms: list[Form]) -> None:
    parts[:] = [open_file(p) if form is FILE else p for p, form in zip(parts, forms, strict=True)]


def with_files_open(transform: object, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Puts the PIL image in place of each file, unless the transform asks for bytes by name."""
    if bytes in getattr(transform, "types", getattr(transform, "_transformed_types", ())):
        return inputs
    sample = Sample(inputs)
    if FILE not in (forms := forms_of(sample.parts)):
        return inputs
    _open_files(sample.parts, forms)
    return sample.rebuilt()


class Program:
    def __init__(self, owner: object, transforms: Sequence[Any]) -> None:
        self.steps = list(_flattened(transforms))
        self._fuses = [*map(_can_fuse, self.steps)]
        self._fusions: dict[tuple[object, ...], Fusion | None] = {}
        inners = [t for inner in transforms for t in _walk(inner) if t is not owner]
        watched = [owner, *(t for t in inners if isinstance(t, Ours) and name_of(t))]
        lists = [getattr(transform, "transforms", None) for transform in watched]
        watched += [held for held in lists if isinstance(held, ModuleList)]
        self._attributes = [vars(transform) for transform in watched]
        self._remembered = _snapshot(self._attributes)

    def is_current(self) -> bool:
        """Whether no attribute has been changed since, even in place."""
        try:
            return bool(self._attributes == self._remembered)
        except (RuntimeError, ValueError):  # an array has come, which does not compare so simply
            return False

    def _fusion(self, first: int, *forms: Form) -> Fusion | None:
        key = first, forms
        if key not in self._fusions:
            if len(self._fusions) >= _MOST_FUSIONS:
                self._fusions.clear()
            count = sum(takewhile(bool, self._fuses[first:]))
            steps = self.steps[first : first + count]
            self._fusions[key] = fuse(steps, forms, is_all=count == len(self.steps))
        return self._fusions[key]

    def _seed(self, fusion: Fusion, first: int) -> int:
        return new_seed() if fusion.has_stages or first + fusion.length == len(self.steps) else 0

    def advance(self, first: int, inputs: tuple[Any, ...]) -> tuple[int, tuple[Any, ...]]:
        """Runs as many steps from `first` as fuse, and returns their number with the results."""
        if not self._fuses[first]:
            return 0, inputs
        if len(inputs) == 1 and (form := form_of(inputs[0])).dtype:  # a lone image
            fusion = self._fusion(first, form)
            if fusion is None:
                return 0, inputs
            return fusion.length, (fusion(inputs[0], self._seed(fusion, first)),)
        return self._advance_sample(first, Sample(inputs)) or (0, inputs)

    def _advance_sample(self, first: int, sample: Sample) -> tuple[int, tuple[Any, ...]] | None:
        parts = sample.parts
        forms = forms_of(parts, needs_image=True)
        if forms.count(FILE) > 1:  # whose sizes are not known until they are opened
            _open_files(parts, forms)
            forms = forms_of(parts)
        fusion = self._fusion(first, *forms)
        if fusion is None:
            return None
        places = fusion.places
        if len(places) > 1 and len({_size_of(parts[i], forms[i]) for i in places}) > 1:
            return None
        seed = self._seed(fusion, first)
        for place in places:
            parts[place] = fusion(parts[place], seed)
        return fusion.length, sample.rebuilt()

    def run(self, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        """Every step in turn, as Compose runs them."""
        first = 0
        while first < len(self.steps):
            length, inputs = self.advance(first, inputs)
            if not length:
                inputs = _call(self.steps[first], inputs)
            first += length or 1
        return inputs


def _call(step: Callable[..., Any], inputs: tuple[Any, ...]) -> Any:
    result = step(*(inputs if isinstance(step, Ours) else with_files_open(step, inputs)))
    return result if len(inputs) > 1 else (result,)
