"""The translation of each class, and the chain that joins them into one pipeline."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from rocpycv import _core
from rocpycv._table import LAYOUTS
from rocpycv._translate.form import IMAGES, Form, Stages, UnsupportedError
from rocpycv.errors import UsageError

Translate = Callable[[Any, Form], Stages]

# torchvision's v1 and v2 share their names and attributes, and our classes derive from v2's.
_PREFIXES = {
    "torchvision": "",
    "rocpycv": "",
    "timm": "timm.",
    "torch": "torch.",
    "transformers": "transformers.",
}
_SEQUENCES = ("Compose", "torch.Sequential")

_FOR_BATCHES = "it mixes a whole batch; leave it out, and apply it to each batch of the loader"
_ADVICE = {
    "MixUp": _FOR_BATCHES,
    "CutMix": _FOR_BATCHES,
    "FiveCrop": "for several results of each image, see the stage views",
    "TenCrop": "for several results of each image, see the stage views",
    "ConvertBoundingBoxFormat": "boxes keep their format; convert those of each batch",
}


class Translation(NamedTuple):
    translate: Translate
    takes: Collection[str]  # the kinds that it changes


TRANSLATIONS: dict[str, Translation] = {}


def translates(*names: str, takes: Collection[str] = IMAGES) -> Callable[[Translate], Translate]:
    def enter(translate: Translate) -> Translate:
        TRANSLATIONS.update(dict.fromkeys(names, Translation(translate, takes)))
        return translate

    return enter


def _package_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


@cache
def _library_class(kind: type) -> tuple[type, frozenset[str]]:
    """The nearest class of a library's, with the names that it has and a subclass must not set."""
    base = next((base for base in kind.__mro__ if _package_of(base) in _PREFIXES), object)
    dunders = {name for name in dir(base) if name.startswith("__") and name != "__call__"}
    return base, frozenset(dir(base)) - dunders - {"extra_repr"}


def name_of(transform: object) -> str | None:
    """Its name in the table; or None, if calling it would run code that is no library's."""
    kind: type = type(transform)
    base, names = _library_class(kind)
    if base is object:
        return None
    methods = [name for name, own in getattr(transform, "__dict__", {}).items() if callable(own)]
    additions = [methods, *(vars(own) for own in kind.__mro__ if own not in base.__mro__)]
    if not all(map(names.isdisjoint, additions)):
        return None
    if getattr(transform, "_forward_hooks", ()) or getattr(transform, "_forward_pre_hooks", ()):
        return None
    return _PREFIXES[_package_of(base)] + base.__name__


def is_transform(value: object) -> bool:
    kind: type = type(value)
    return any(_package_of(base) in _PREFIXES.keys() - {"rocpycv"} for base in kind.__mro__)


def is_v1(transform: object) -> bool:
    kind: type = type(transform)
    return not any(base.__module__.startswith("torchvision.transforms.v2") for base in kind.__mro__)


def steps_of(transform: Any) -> Iterator[Any]:
    """The transform, or all those in a Compose, however deep."""
    if name_of(transform) not in _SEQUENCES:
        yield transform
        return
    for inner in getattr(transform, "transforms", transform):
        yield from steps_of(inner)


def translation_of(step: object) -> Translation:
    name, title = name_of(step), getattr(step, "__name__", type(step).__name__)
    if name is None or name == "Lambda":
        raise UsageError(f"{title} runs Python code of its own, and cannot be in a pipeline")
    if name not in TRANSLATIONS:
        advice = _ADVICE.get(name, "no stage does what it does")
        raise UsageError(f"{name} cannot be in a pipeline: {advice}")
    return TRANSLATIONS[name]


def stages_of(step: object, form: Form) -> Stages:
    translation = translation_of(step)
    try:
        return translation.translate(step, form) if form.kind in translation.takes else []
    except UnsupportedError as error:
        raise UsageError(f"{name_of(step)} does not support {error}") from None


class Chain:
    """The stages of some transforms, and the form that they leave an image in."""

    def __init__(self, form: Form) -> None:
        self.form = replace(form)
        self.stages: Stages = []

    def add(self, step: object) -> None:
        """If the step is refused, the chain stays as it was."""
        form = replace(self.form)
        stages = self.stages + stages_of(step, form)
        try:
            _core.open_job((*stages, b"copy"), {}, False)
        except UsageError as error:
            raise UsageError(f"{name_of(step)} cannot be in a pipeline: {error}") from None
        self.form, self.stages = form, stages

    def finished(self) -> Stages:
        return [*self.stages, LAYOUTS[self.form.kind != "picture"]]


def _wants_pictures(steps: list[Any]) -> bool:
    """v1's ToTensor takes no tensor, so the steps before it were written for PIL images."""
    return any(is_v1(step) and (name_of(step) or "").endswith("ToTensor") for step in steps)


def pipeline_of(transform: object, form: Form) -> Stages:
    """What a `Loader` or `Pipeline` runs."""
    steps = list(steps_of(transform))
    as_file = form.kind == "pixels" and form.channels < 4 and _wants_pictures(steps)
    chain = Chain(replace(form, kind="file") if as_file else form)
    for step in steps:
        chain.add(step)
    return chain.finished()
