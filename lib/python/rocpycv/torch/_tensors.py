"""Running stages on tensors, whose axes end in CHW."""

import warnings
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import torch
from torch._C import _has_storage, _is_tracing
from torch.compiler import is_compiling
from torch.utils.dlpack import from_dlpack

from rocpycv import _core
from rocpycv._array import Array, exportable
from rocpycv._device import open_gpu
from rocpycv._job import AS_IMAGE_FOLDER, Job, Options
from rocpycv._pipeline import apply
from rocpycv._runners import this_thread
from rocpycv._short_way import ANY_DEVICE, UNNUMBERED
from rocpycv._table import LAYOUTS, BoundStage
from rocpycv._translate.form import Form, Kind, type_name
from rocpycv._translate.functions import FUNCTIONS
from rocpycv.errors import InputError, MachineError, UsageError

Shape = tuple[int, ...]

_HOST = torch.device("cpu")


def new_seed() -> int:
    """From torch's generator, so that `manual_seed` and a DataLoader's seeding apply."""
    return int(torch.randint(2**63 - 1, (), device=_HOST))


@lru_cache(maxsize=256)
def compiled(*stages: BoundStage, is_for_files: bool = False) -> Job:
    # A transform has no `profile` for a warning to point to.
    decoding: Options = {**AS_IMAGE_FOLDER, "profile": "keep"} if is_for_files else {}
    return Job(stages, {"input_layout": "chw", **decoding})


def plain(tensor: torch.Tensor) -> torch.Tensor:
    return tensor if type(tensor) is torch.Tensor else tensor.as_subclass(torch.Tensor)


@cache
def _has_gpu(index: int) -> bool:
    try:
        open_gpu(index)
    except MachineError as error:
        warnings.warn(f"torchvision does the work on this GPU: {error}", RuntimeWarning, 2)
        return False
    return True


def _is_within_reach(tensor: torch.Tensor) -> bool:
    """Autograd, a tracer, vmap and a CUDA graph must see the operations, and cannot see ours."""
    if tensor.requires_grad or is_compiling() or _is_tracing() or not _has_storage(tensor):
        return False
    if tensor.is_cpu:
        return True
    return (
        tensor.is_cuda
        and not torch.cuda.is_current_stream_capturing()
        and _has_gpu(tensor.device.index)
    )


@cache
def _shared_form(type_id: int, *fields: Any) -> Form:
    return Form(*fields)


@lru_cache(maxsize=1024)
def _form_for(type_id: int, python_type: type, kind: Kind, dtype: object, shape: Shape) -> Form:
    channels = shape[-3] if len(shape) > 2 else 1
    is_image = len(shape) >= 2 and channels in (1, 3, 4) and min(shape) > 0
    name = type_name(dtype) if is_image and max(shape[-2:]) <= _core.MAX_SIDE else None
    if name is None:
        return _shared_form(0, kind, None)
    return _shared_form(type_id, kind, name, channels, len(shape) == 2, len(shape) > 3, python_type)


def form_for(image: object, kind: Kind, dtype: object, shape: Shape) -> Form:
    """Images that differ only in size get the very same form, so change only a copy."""
    # The type's id is in the key because rocpycv.torch.Image equals torchvision's.
    python_type: type = type(image)
    return _form_for(id(python_type), python_type, kind, dtype, shape)


def form_of_tensor(tensor: torch.Tensor, kind: Kind) -> Form:
    inner = plain(tensor)
    dtype = inner.dtype if _is_within_reach(inner) else None
    return form_for(tensor, kind, dtype, inner.shape)


def tensor_of(array: Array) -> torch.Tensor:
    return from_dlpack(exportable(array))


def run(job: Job, tensor: torch.Tensor, seed: int, *, draws_apart: bool = False) -> Array:
    """The images of a batch share their draws, unless told. All but CHW become one axis."""
    images = tensor.flatten(0, -4) if tensor.ndim > 4 else tensor
    stream = torch.cuda.current_stream(tensor.device) if tensor.is_cuda else None
    result: Array | None = None
    if images.ndim == 3 or not draws_apart:
        result = _core.call_on_arrays(
            this_thread.runners,
            job.short_way,
            images,
            None,
            stream,
            ANY_DEVICE,
            seed,
            "",
            UNNUMBERED,
        )
    if result is None:
        result = apply(
            job,
            images,
            lambda count: [str(i) if draws_apart and i else "" for i in range(count)],
            seed=seed,
            stream=stream,
        )
    return result


def with_axes_of(source: torch.Tensor, result: Array) -> torch.Tensor:
    tensor = tensor_of(result)
    return tensor.unflatten(0, source.shape[:-3]) if source.ndim > 4 else tensor  # type: ignore[no-untyped-call]


def call_function(name: str, image: torch.Tensor, /, *args: Any, **keywords: Any) -> Any:
    """What torchvision's function of this name gives; or None, to leave the call to torchvision.

    That includes every mistake in the arguments, for which its own message is the one to give.
    """
    tensor = plain(image)
    form = form_of_tensor(tensor, "tensor")
    if form.dtype is None or form.is_flat:
        return None
    try:
        form = replace(form, size=(tensor.shape[-2], tensor.shape[-1]))
        stages = FUNCTIONS[name](form, *args, **keywords)
        if not stages:
            return None
        is_random = name == "gaussian_noise"
        seed = new_seed() if is_random else 0
        array = run(compiled(*stages, LAYOUTS[True]), tensor, seed, draws_apart=is_random)
    except (InputError, UsageError, TypeError):
        return None
    result = with_axes_of(tensor, array)
    return result if tensor is image else result.as_subclass(type(image))
