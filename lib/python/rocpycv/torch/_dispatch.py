"""A type of image for which torchvision's own classes and functions run our kernels."""

from collections.abc import Callable
from typing import Any, final

from torchvision import tv_tensors
from torchvision.transforms import v2

from rocpycv._translate.functions import FUNCTIONS
from rocpycv.torch._tensors import call_function, plain


class _Dispatched(tv_tensors.Image):  # type: ignore[misc]
    """The type that the kernels are registered for."""


class _StandsForImage(type(tv_tensors.Image)):  # type: ignore[misc]
    """Makes a class find the entry of tv_tensors.Image in a dict.

    torchvision looks up `fill={tv_tensors.Image: 114, "others": 0}`, and ToDtype's dict, by exact
    type, so a mere subclass would silently get the wrong entry. Its kernels are in such a dict too,
    but are searched for along `__mro__`, which therefore begins with the base that has ours.
    """

    def __hash__(cls) -> int:
        return hash(tv_tensors.Image)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is tv_tensors.Image

    def mro(cls) -> list[type]:
        own, base, *others = super().mro()
        return [base, own, *others]


@final
class Image(_Dispatched, metaclass=_StandsForImage):
    """A tv_tensors.Image that stays one through torchvision's transforms."""


class ToImage(v2.ToImage):  # type: ignore[misc]
    """torchvision's ToImage, after which its transforms run rocpycv's kernels."""

    _transformed_types = (*v2.ToImage._transformed_types, lambda x: type(x) is tv_tensors.Image)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return plain(super().transform(inpt, params)).as_subclass(Image)


def _kernel(name: str) -> Callable[..., Any]:
    theirs = getattr(v2.functional, name)

    def kernel(image: Any, *args: Any, **keywords: Any) -> Any:
        result = call_function(name, image, *args, **keywords)
        if result is None:
            return theirs(plain(image), *args, **keywords).as_subclass(Image)
        return result

    return kernel


for _name in FUNCTIONS:
    v2.functional.register_kernel(_name, _Dispatched)(_kernel(_name))
