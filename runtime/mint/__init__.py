"""Functions with the signatures of `mindspore.mint`."""

from .._unsupported import missing_names as _missing_names

__getattr__ = _missing_names("mindspore.mint")
