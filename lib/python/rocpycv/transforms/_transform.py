"""The base of every class, and those classes that add something to torchvision's."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

import PIL.Image
import torch
from torchvision.transforms import v2

from rocpycv._mixing import cutmix, mixup
from rocpycv._translate import pipeline_of
from rocpycv._translate.form import IMAGES
from rocpycv._translate.functions import FUNCTIONS
from rocpycv.torch._tensors import call_function, compiled, new_seed, plain
from rocpycv.transforms._program import Ours, Program, with_files_open
from rocpycv.transforms._sample import FILE, form_of, is_image_tensor, whole

Params = dict[str, Any]


class Transform(Ours, v2.Transform):  # type: ignore[misc]
    """Runs as a pipeline if it can. Otherwise it is torchvision's class, with our kernels."""

    __slots__ = ("_program",)  # and so neither among its attributes, nor pickled
    _program: Program

    def _steps(self) -> list[Any]:
        return [self]

    def _current_program(self) -> Program:
        program = getattr(self, "_program", None)
        if program is None or not program.is_current():
            program = self._program = Program(self, self._steps())
        return program

    def forward(self, *inputs: Any) -> Any:
        length, results = self._current_program().advance(0, inputs)
        return whole(results) if length else super().forward(*with_files_open(self, inputs))

    def _call_kernel(self, functional: Any, inpt: Any, *args: Any, **keywords: Any) -> Any:
        name = functional.__name__
        if (
            name in FUNCTIONS
            and functional is getattr(v2.functional, name)
            and is_image_tensor(inpt)
        ):
            result = call_function(name, inpt, *args, **keywords)
            if result is not None:
                return result
        return super()._call_kernel(functional, inpt, *args, **keywords)

    @property
    def text(self) -> str:
        """The pipeline for files and PIL images."""
        return compiled(*pipeline_of(self, FILE)).text


class Compose(Transform, v2.Compose):  # type: ignore[misc]
    """Any other callable may be among the transforms. Those between two such are fused."""

    def _steps(self) -> list[Any]:
        return list(self.transforms)

    def forward(self, *inputs: Any) -> Any:
        results = self._current_program().run(inputs)
        return results if len(inputs) > 1 else results[0]


class ToTensor(Transform, v2.ToTensor):  # type: ignore[misc]
    """Unlike torchvision's, it is not deprecated."""

    def __init__(self) -> None:
        v2.Transform.__init__(self)


class _TakesPictures(Transform):
    """A PIL image becomes an Image, where torchvision would pass it by."""

    _transformed_types = (torch.Tensor, PIL.Image.Image)

    def transform(self, inpt: Any, params: Params) -> Any:
        image = v2.functional.to_image(inpt) if isinstance(inpt, PIL.Image.Image) else inpt
        return super().transform(image, params)


class ToDtype(_TakesPictures, v2.ToDtype):  # type: ignore[misc]
    pass


class ConvertImageDtype(_TakesPictures, v2.ConvertImageDtype):  # type: ignore[misc]
    pass


class _Mixing(Transform):
    """torchvision finds the labels and checks the sample, and our function mixes them."""

    _mix: Callable[..., tuple[Any, Any]]

    def make_params(self, flat_inputs: list[Any]) -> Params:
        return {"seed": new_seed(), "batches": flat_inputs, "mixed": {}}

    def transform(self, inpt: Any, params: Params) -> Any:
        labels, mixed = params["labels"], params["mixed"]
        images = params["batches"][0] if inpt is labels else inpt
        if form_of(images).kind not in IMAGES:
            return inpt
        if id(images) not in mixed:
            drawing = {"alpha": self.alpha, "rng": random.Random(params["seed"])}
            mixed[id(images)] = self._mix(plain(images), labels, self.num_classes, **drawing)
        batch, shares = mixed[id(images)]
        return shares if inpt is labels else batch.as_subclass(type(inpt))


class MixUp(_Mixing, v2.MixUp):  # type: ignore[misc]
    _mix = staticmethod(mixup)


class CutMix(_Mixing, v2.CutMix):  # type: ignore[misc]
    _mix = staticmethod(partial(cutmix, input_layout="chw"))
