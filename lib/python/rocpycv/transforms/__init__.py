"""torchvision's v2 transforms, which run as one fused pipeline where they can.

Each class derives from torchvision's of the same name, and so has its arguments and attributes.
"""

from typing import TYPE_CHECKING, Any

from torchvision.transforms import v2

from rocpycv.transforms import _transform
from rocpycv.transforms import functional as functional


def _ours(name: str, theirs: Any) -> Any:
    """What is no transform, such as InterpolationMode, is torchvision's own."""
    if not (isinstance(theirs, type) and issubclass(theirs, v2.Transform)):
        return theirs
    namespace = {"__module__": __name__, "__doc__": theirs.__doc__}
    return getattr(_transform, name, None) or type(name, (_transform.Transform, theirs), namespace)


__all__ = [name for name in vars(v2) if name[0] != "_"]
globals().update({name: _ours(name, getattr(v2, name)) for name in {*__all__} - {"functional"}})

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
