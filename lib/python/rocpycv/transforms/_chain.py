"""Running transforms on a sample, fusing as many at a time as give what each in turn would."""

from __future__ import annotations

import importlib
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rocpycv.errors import InputError
from rocpycv.transforms._form import Form, compute, form_of
from rocpycv.transforms._sample import IMAGES, Kind, Sample, choose, kinds_of

if TYPE_CHECKING:
    from rocpycv._table import BoundStage
    from rocpycv.transforms._transform import Staged


def new_seed() -> int:
    """From torch's generator, so that `manual_seed` and a DataLoader's seeding apply."""
    return int(importlib.import_module("torch").randint(2**63 - 1, (), device="cpu"))


def open_files(parts: list[Any]) -> None:
    """Puts the PIL image in place of each file, for code that is not ours."""
    for place, kind in enumerate(kinds_of(parts)):
        if kind == "file":
            parts[place] = compute(parts[place], kind, [], Form("picture"), 0)


def check_sizes(step: Staged, forms: Iterable[Form]) -> None:
    sizes = sorted({form.size for form in forms})
    if step.needs_one_size and len(sizes) > 1:
        raise InputError(f"{type(step).__name__} needs the images of a sample in one size: {sizes}")


def run_one(step: Staged, image: Any, kind: Kind, seed: int, *, is_certain: bool = False) -> Any:
    form = form_of(image, kind)
    if not step.has_stages_for(form):
        return step.convert(image, form)
    stages = step.certain_stages(form) if is_certain else step.stages(form)
    seed = new_seed() if step.draws_apart else seed
    return compute(image, kind, stages, form, seed, apart=step.draws_apart)


def _places(step: Staged, kinds: list[Kind]) -> list[int]:
    places = choose(kinds, (kind in step.takes for kind in kinds))
    if not places and IMAGES.isdisjoint(kinds):
        raise TypeError(
            "the sample holds no tensor, PIL image or file's bytes"
            + "; a NumPy array needs ToImage() first" * ("array" in kinds)
        )
    return places


def _fuse(
    steps: deque[Staged], kinds: list[Kind], places: list[int], form: Form
) -> list[BoundStage] | None:
    """Takes the first steps, so long as they change just the images at `places`, all of `form`."""
    stages, before = [], len(steps)
    has_several = len(places) > 1 or form.count > 1
    was_picture = form.is_picture
    # A picture's fourth channel is alpha and a tensor's is not, but one pipeline cannot say both.
    while steps and (form.is_picture == was_picture or form.channels != 4):
        step = steps[0]
        if chosen := _places(step, kinds):
            if chosen != places or not step.has_stages_for(form):
                break
            if step.draws_apart and has_several:
                break
            stages += step.stages(form)
            for place in places:
                kinds[place] = form.kind
        steps.popleft()
    return stages if len(steps) < before else None


def _advance(steps: deque[Staged], parts: list[Any], is_last: bool) -> None:
    kinds = kinds_of(parts, needs_image=True)
    places = _places(steps[0], kinds)
    if len(places) > 1 and "file" in kinds:  # whose size is not known until it is opened
        open_files(parts)
        kinds = kinds_of(parts)
    forms = [form_of(parts[place], kinds[place]) for place in places]
    check_sizes(steps[0], forms)

    # A draw depends on its stage's position, which is the same only for images of one form.
    is_alike = bool(forms) and all(form == forms[0] for form in forms)
    stages = _fuse(steps, list(kinds), places, forms[0]) if is_alike else None
    if stages is None:
        step = steps.popleft()
        seed = new_seed() if any(map(step.has_stages_for, forms)) else 0
        for place in places:
            parts[place] = run_one(step, parts[place], kinds[place], seed)
        return
    if forms[0].kind == "file" and (steps or not is_last):
        forms[0].kind = "picture"
    seed = new_seed() if stages or not steps else 0
    for place in places:
        parts[place] = compute(parts[place], kinds[place], stages, forms[0], seed)


def refuse_annotations(parts: list[Any]) -> None:
    for part, kind in zip(parts, kinds_of(parts), strict=True):
        if kind == "annotation":
            name = type(part).__name__
            raise InputError(f"these transforms take images alone, and cannot move a {name} too")


def run(steps: Iterable[Staged], inputs: tuple[Any, ...], *, is_last: bool = True) -> Any:
    """A file that is still a picture comes out as a tensor, if nothing is to follow."""
    sample, pending = Sample(inputs), deque(steps)
    refuse_annotations(sample.parts)
    while pending:
        _advance(pending, sample.parts, is_last)
    return sample.rebuilt()
