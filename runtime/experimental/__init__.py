"""The parts of `mindspore.experimental`."""

from .._base.lazy import submodules as _submodules

__getattr__ = _submodules(__name__, "mindspore.experimental", "optim")
