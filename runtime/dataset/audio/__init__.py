"""`mindspore.dataset.audio`. Time is the last axis, and a complex number is a last axis of two."""

from ..._base.unsupported import missing_names as _missing_names
from ._effects import *
from ._filters import *
from ._levels import *
from ._mel import *
from ._options import *
from ._resampling import *
from ._spectra import *
from ._spectral_edits import *

__getattr__ = _missing_names("mindspore.dataset.audio")
