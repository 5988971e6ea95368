"""rocpycv inside PyTorch's and torchvision's own classes."""

from typing import TYPE_CHECKING

from rocpycv.torch._batch import Padded as Padded
from rocpycv.torch._data_loader import DataLoader as DataLoader

if TYPE_CHECKING:
    from rocpycv.torch._dispatch import Image as Image
    from rocpycv.torch._dispatch import ToImage as ToImage
else:

    def __getattr__(name: str) -> type:
        """Only these need torchvision, which is imported when they are asked for."""
        if name not in ("Image", "ToImage"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from rocpycv.torch import _dispatch

        return getattr(_dispatch, name)
