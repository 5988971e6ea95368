"""What every transform is: a list of stages, which may depend on the form of its input."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

from rocpycv._job import Job
from rocpycv._pipeline import apply
from rocpycv.errors import UsageError
from rocpycv.transforms._sample import (
    Form,
    as_picture,
    as_tensor,
    form_of,
    is_tensor,
    map_images,
    new_seed,
)

Numbers = float | Sequence[float]


class Transform:
    """Takes what torchvision's would, or an image file's bytes."""

    def __init__(self, *stages: str) -> None:
        self._fixed_stages = list(stages)
        self._jobs: dict[tuple[bool, str, bool], tuple[Job, Form]] = {}
        Job("|".join(stages) or "copy", {})  # so that a bad argument is raised where it was given

    def stages(self, form: Form) -> list[str]:
        """The stages for an image of this form, which is changed to that of the result."""
        return self._fixed_stages

    def refuse(self, argument: str, advice: str = "") -> NoReturn:
        raise UsageError(
            f"{type(self).__name__} does not support {argument}{advice and '; '}{advice}"
        )

    @property
    def text(self) -> str:
        """The pipeline for files and uint8 tensors, which a `Loader` or `Pipeline` will take."""
        return self._compiled(Form())[0].text

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'|'.join(self._fixed_stages)})"

    def _compiled(self, form: Form) -> tuple[Job, Form]:
        key = form.is_picture, form.dtype, form.is_gray
        if key not in self._jobs:
            result = replace(form)
            stages = self.stages(result)
            layout = "layout=hwc" if result.is_picture else "layout=chw"
            job = Job("|".join([*stages, layout]), {"input_layout": "chw", "color": "rgb"})
            self._jobs[key] = job, result
        return self._jobs[key]

    def __call__(self, *inputs: Any) -> Any:
        seed = new_seed()
        return map_images(inputs if len(inputs) > 1 else inputs[0], lambda x: self._run(x, seed))

    def _run(self, image: Any, seed: int) -> Any:
        stream, leading = None, None
        if is_tensor(image):
            if image.is_cuda:
                stream = importlib.import_module("torch").cuda.current_stream(image.device)
            if image.ndim > 4:
                leading, image = image.shape[:-3], image.flatten(0, -4)
        elif hasattr(image, "transpose") and getattr(image, "ndim", 0) == 3:
            image = image.transpose(2, 0, 1)  # torchvision takes NumPy's arrays to be HWC
        job, result = self._compiled(form_of(image))
        # As in torchvision, the images of a batch or a video share their draws.
        array = apply(job, image, lambda count: [""] * count, seed=seed, stream=stream)
        if result.is_picture:
            return as_picture(array)
        return as_tensor(array) if leading is None else as_tensor(array).unflatten(0, leading)
