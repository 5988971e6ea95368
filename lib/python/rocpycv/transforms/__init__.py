"""torchvision's v2 transforms, with the same arguments, compiled into one fused pipeline.

An argument that no stage can honour raises `UsageError`.
"""

import typing

from rocpycv.transforms._color import *  # noqa: F403
from rocpycv.transforms._compose import *  # noqa: F403
from rocpycv.transforms._convert import *  # noqa: F403
from rocpycv.transforms._geometry import *  # noqa: F403

if not typing.TYPE_CHECKING:

    def __getattr__(name: str) -> typing.NoReturn:
        raise AttributeError(
            f"rocpycv.transforms has no {name}; torchvision's own can go in this module's Compose"
        )
