"""torchvision's v2 functions. Those that have stages run them on images and videos in tensors."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from torchvision.transforms.v2 import functional as _torchvision

from rocpycv._translate.functions import FUNCTIONS
from rocpycv.torch._tensors import call_function
from rocpycv.transforms._sample import is_image_tensor


def _ours(theirs: Any) -> Callable[..., Any]:
    @wraps(theirs)
    def function(inpt: Any, *args: Any, **keywords: Any) -> Any:
        if is_image_tensor(inpt):
            result = call_function(theirs.__name__, inpt, *args, **keywords)
            if result is not None:
                return result
        return theirs(inpt, *args, **keywords)

    function.__module__ = __name__
    return function


__all__ = [name for name in vars(_torchvision) if name[0] != "_"]
for _name in __all__:
    _value = getattr(_torchvision, _name)
    # An alias such as hflip goes by the name of the function that it stands for.
    globals()[_name] = _ours(_value) if getattr(_value, "__name__", "") in FUNCTIONS else _value

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
