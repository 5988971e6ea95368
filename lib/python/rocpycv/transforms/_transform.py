"""What every transform is: a list of stages, which may depend on the form of its input."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, NoReturn

from rocpycv._job import Job
from rocpycv._picture import PLAIN_MODES, is_picture, stored_values
from rocpycv._pipeline import apply
from rocpycv.errors import InputError, UsageError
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
Reading = Literal["colors", "stored values"] | None


@lru_cache(maxsize=256)
def compiled(text: str, *, is_for_files: bool = False) -> Job:
    return Job(text, {"input_layout": "chw", "color": "rgb" if is_for_files else "auto"})


class Transform:
    """Takes what torchvision's would, or an image file's bytes."""

    def __init__(self, *stages: str) -> None:
        self._fixed_stages = list(stages)
        compiled("|".join(stages) or "copy")  # so that a bad argument is raised where it was given

    def __setattr__(self, name: str, value: object) -> None:
        is_ours = type(self).__module__.startswith("rocpycv.")
        if is_ours and not name.startswith("_") and name != "transforms":
            self.refuse(f"setting {name} afterwards", "make a new one")
        super().__setattr__(name, value)

    def reading(self) -> Reading:
        """What is taken from a PIL image that has a palette or the like, if this decides it."""
        return None

    def stages(self, form: Form) -> list[str]:
        """The stages for an image of this form, which is changed to that of the result."""
        return self._fixed_stages

    def refuse(self, argument: str, advice: str = "") -> NoReturn:
        raise UsageError(
            f"{type(self).__name__} does not support {argument}{advice and '; '}{advice}"
        )

    @property
    def text(self) -> str:
        """The pipeline for files, which a `Loader` or `Pipeline` will take."""
        return self._job(Form(), is_for_files=True).text

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'|'.join(self._fixed_stages)})"

    def _job(self, form: Form, *, is_for_files: bool) -> Job:
        stages = self.stages(form)
        layout = "layout=hwc" if form.kind == "picture" else "layout=chw"
        return compiled("|".join([*stages, layout]), is_for_files=is_for_files)

    def _read(self, picture: Any) -> Any:
        """Pillow works on a palette's indices, not its colours, until it is told to convert."""
        if picture.mode == "1":
            picture = picture.convert("L")
        reading = self.reading()
        if reading == "stored values":
            return stored_values(picture)
        if picture.mode in PLAIN_MODES:
            return picture
        if reading == "colors":
            return picture.convert("RGB")
        raise InputError(
            f"a PIL image of mode {picture.mode} needs RGB() first for its colours, "
            "or PILToTensor() for the values that it stores"
        )

    def __call__(self, *inputs: Any) -> Any:
        seed = new_seed()
        return map_images(inputs if len(inputs) > 1 else inputs[0], lambda x: self._run(x, seed))

    def _run(self, image: Any, seed: int) -> Any:
        stream, leading = None, None
        image = self._read(image) if is_picture(image) else image
        if is_tensor(image):
            if image.is_cuda:
                stream = importlib.import_module("torch").cuda.current_stream(image.device)
            if image.ndim > 4:
                leading, image = image.shape[:-3], image.flatten(0, -4)
        elif not is_picture(image) and getattr(image, "ndim", 0) == 3:
            image = image.transpose(2, 0, 1)  # torchvision takes NumPy's arrays to be HWC
        form = form_of(image)
        job = self._job(form, is_for_files=isinstance(image, bytes))
        # As in torchvision, the images of a batch or a video share their draws.
        array = apply(job, image, lambda count: [""] * count, seed=seed, stream=stream)
        if form.kind == "picture":
            return as_picture(array)
        tensor = as_tensor(array[0] if form.is_flat and form.channels == 1 else array)
        return tensor if leading is None else tensor.unflatten(0, leading)
