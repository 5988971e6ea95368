"""roccv's image preprocessing from Python, sharing arrays with other libraries through DLPack."""

from rocpycv import _core
from rocpycv._array import Array as Array
from rocpycv._loader import Batch as Batch
from rocpycv._loader import Loader as Loader
from rocpycv._mixing import cutmix as cutmix
from rocpycv._mixing import mixup as mixup
from rocpycv._pipeline import Pipeline as Pipeline
from rocpycv.errors import Error as Error
from rocpycv.errors import InputError as InputError
from rocpycv.errors import InputWarning as InputWarning
from rocpycv.errors import MachineError as MachineError
from rocpycv.errors import UsageError as UsageError
from rocpycv.stages import *  # noqa: F403

__version__ = _core.VERSION
