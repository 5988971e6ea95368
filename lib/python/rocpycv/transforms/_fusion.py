"""As many transforms in one pipeline as give what each in turn would, and running that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import PIL.Image
from torchvision import tv_tensors

from rocpycv._array import Array
from rocpycv._borrow import Borrowed
from rocpycv._picture import stored_values
from rocpycv._pipeline import apply
from rocpycv._translate.form import IMAGES, Form
from rocpycv._translate.table import Chain, translation_of
from rocpycv.errors import UsageError
from rocpycv.torch import _tensors
from rocpycv.transforms._sample import FILE, choose


def _picture_of(array: Array, source: Any) -> Any:
    """From HWC."""
    height, width, channels = (*array.shape, 1)[:3]
    mode = {1: "L", 3: "RGB", 4: "RGBA"}[channels]
    picture = PIL.Image.frombytes(mode, (width, height), array.tobytes())
    picture.info = dict(getattr(source, "info", {}))
    return picture


class Fusion:
    """Some steps, for the images at `places` of a sample, which are all of one form."""

    def __init__(self, chain: Chain, source: Form, places: list[int], length: int) -> None:
        self.places, self.length, self.has_stages = places, length, bool(chain.stages)
        self._kind, self._result = source.kind, chain.form
        self._job = _tensors.compiled(*chain.finished(), is_for_files=source.kind == "file")

    def __call__(self, source: Any, seed: int) -> Any:
        result = self._result
        if result.kind == "picture":
            is_done = self._kind == "picture" and not self.has_stages
            return source if is_done else _picture_of(self._compute(source, seed), source)
        if self._kind in ("file", "picture", "array"):
            tensor = _tensors.tensor_of(self._compute(source, seed))
        elif self.has_stages:
            tensor = _tensors.with_axes_of(source, self._compute(source, seed))
            tensor = tensor[0] if result.is_flat and result.channels == 1 else tensor
        else:
            tensor = _tensors.plain(source)
            tensor = tensor[None] if tensor.ndim == 2 and not result.is_flat else tensor
        if result.kind in ("image", "video"):
            return tensor.as_subclass(result.python_type or tv_tensors.Image)
        return tensor

    def _compute(self, source: Any, seed: int) -> Array:
        if self._kind == "picture":
            source = Borrowed(stored_values(source), False, None, has_alpha=source.mode == "RGBA")
        elif self._kind == "array":
            source = source.transpose(2, 0, 1) if source.ndim == 3 else source
        elif self._kind != "file":
            return _tensors.run(self._job, _tensors.plain(source), seed)
        array: Array = apply(self._job, source, lambda count: [""], seed=seed)
        return array


def open_file(file: Any) -> Any:
    """The PIL image that a file's bytes stand for."""
    return Fusion(Chain(replace(FILE, kind="picture")), FILE, [], 0)(file, 0)


def _begin(forms: Sequence[Form], places: list[int]) -> Chain | None:
    """A draw depends on its stage's position, which is the same only for images of one form."""
    form = forms[places[0]]
    if form.dtype is None or any(forms[place] is not form for place in places):
        return None
    return Chain(replace(form, has_several=form.has_several or len(places) > 1))


def _extend(chain: Chain, step: object, source: Form) -> bool:
    # A picture's fourth channel is alpha and a tensor's is not, but one pipeline cannot say both.
    if chain.form.channels == 4 and chain.form.is_picture != source.is_picture:
        return False
    try:
        chain.add(step)
    except UsageError:
        return False
    return True


def fuse(steps: Sequence[Any], forms: Sequence[Form], *, is_all: bool) -> Fusion | None:
    """Takes the first of the steps, so long as they change the same images of the sample.

    A file that is still a picture comes out as a tensor, if these are all the steps and all fuse.
    """
    kinds = [form.kind for form in forms]
    if "annotation" in kinds:
        return None
    places = choose(kinds, translation_of(steps[0]).takes)
    if not places and IMAGES.isdisjoint(kinds):
        raise TypeError(
            "the sample holds no tensor, PIL image or file's bytes"
            + "; a NumPy array needs ToImage() first" * ("array" in kinds)
        )
    if not places or not (chain := _begin(forms, places)):
        return None
    source, length = forms[places[0]], 0
    for step in steps:
        chosen = choose(kinds, translation_of(step).takes)
        if chosen and (chosen != places or not _extend(chain, step, source)):
            break
        kinds = [chain.form.kind if place in places else kind for place, kind in enumerate(kinds)]
        length += 1
    if chain.form.kind == "file" and not (is_all and length == len(steps)):
        chain.form.kind = "picture"
    return Fusion(chain, source, places, length) if length else None
