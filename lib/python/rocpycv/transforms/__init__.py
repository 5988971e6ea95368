"""torchvision's v2 transforms, with the same arguments, compiled into one fused pipeline.

An argument that no stage can honour raises `UsageError`.
"""

from rocpycv.transforms._color import *  # noqa: F403
from rocpycv.transforms._compose import *  # noqa: F403
from rocpycv.transforms._convert import *  # noqa: F403
from rocpycv.transforms._geometry import *  # noqa: F403
