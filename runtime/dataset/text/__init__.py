"""`mindspore.dataset.text`. Strings are NumPy arrays."""

from ..._base.unsupported import missing_names as _missing_names
from ._pieces import *
from ._sequences import *
from ._tokenizers import *
from ._vectors import *
from ._vocab import *

__getattr__ = _missing_names("mindspore.dataset.text")
