"""From torchvision's and timm's transforms to stages, without importing either.

`functions` translates torchvision's functions, and the classes are translated through those.
"""

from rocpycv._translate import (  # noqa: F401
    boxes,
    colors,
    containers,
    conversions,
    geometry,
    hugging_face,
    timm_classes,
)
from rocpycv._translate.form import Form as Form
from rocpycv._translate.table import is_transform as is_transform
from rocpycv._translate.table import pipeline_of as pipeline_of
