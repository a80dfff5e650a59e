"""`mindspore.dataset`, on `torch.utils.data`."""

from typing import TYPE_CHECKING

from .._base.lazy import further as _further_names
from .._base.lazy import submodules as _submodules
from . import config, transforms
from ._batching import *
from ._custom_samplers import *
from ._dataset import *
from ._files import *
from ._generated import *
from ._images import *
from ._joining import *
from ._kinds import *
from ._mapping import *
from ._mindrecord import *
from ._ordering import *
from ._samplers import *
from ._schema import *
from ._sources import *
from ._tfrecord import *
from .config import get_seed, set_seed

if TYPE_CHECKING:
    from ._further import *

__getattr__ = _further_names(__name__, _submodules(__name__, "mindspore.dataset", "audio", "legacy", "text", "vision"))
