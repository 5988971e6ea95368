"""Transforms that choose among others."""

from dataclasses import astuple, replace
from typing import Any

from rocpycv._table import nest
from rocpycv._translate.arguments import sometimes
from rocpycv._translate.form import IMAGES, Form, Stages, UnsupportedError
from rocpycv._translate.table import name_of, stages_of, steps_of, translates, translation_of


def _branch(transforms: Any, form: Form) -> Stages:
    """Which branch runs is not known until it is drawn, so none may change the form."""
    stages, after = [], replace(form)
    for step in (step for transform in transforms for step in steps_of(transform)):
        if translation_of(step).takes != IMAGES:
            raise UnsupportedError(f"{name_of(step)} inside it")
        stages += stages_of(step, after)
    if astuple(after) != astuple(form):
        raise UnsupportedError("a change of type or channels inside it")
    return stages


@translates("RandomApply")
def _random_apply(t: Any, form: Form) -> Stages:
    return sometimes(_branch(t.transforms, form), t.p)


@translates("RandomChoice")
def _random_choice(t: Any, form: Form) -> Stages:
    return [nest("oneof", [_branch([inner], form) for inner in t.transforms], weights=t.p)]


@translates("RandomOrder")
def _random_order(t: Any, form: Form) -> Stages:
    return [nest("someof", [_branch([inner], form) for inner in t.transforms])]
