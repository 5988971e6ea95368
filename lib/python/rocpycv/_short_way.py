"""What `_core.call_on_arrays` needs to make a call by itself, on NumPy's arrays or on tensors.

It gives what `apply` would give, or None to leave the call to that. Even one more Python function
on its way would show in the time of a small call.
"""

import sys
from typing import Any

from rocpycv._array import PIXEL_TYPES, Array
from rocpycv._borrow import note_written

ANY_DEVICE = -2
UNNUMBERED = -1  # in place of the first image's number, for all to have one name


def _exporter_of(kind: type) -> Any:
    """DLPack's C functions, which PyTorch has since 2.10; or what makes a capsule; or None."""
    if exchange := vars(kind).get("__dlpack_c_exchange_api__"):
        return exchange
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    if torch and kind is torch.Tensor:
        return lambda x: torch.to_dlpack(x) if x.is_cpu and not x.requires_grad else None
    return getattr(kind, "__dlpack__", None) if numpy and issubclass(kind, numpy.ndarray) else None


def short_way(job: object, takes_chw: bool, gives_chw: bool) -> tuple[object, ...]:
    return job, takes_chw, gives_chw, _exporter_of, note_written, Array, tuple(PIXEL_TYPES)
