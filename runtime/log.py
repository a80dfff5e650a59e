"""`mindspore.log`, on the standard logger named "mstorch"."""

import logging as _logging

logging = _logging  # MindSpore leaks its import, and published scripts log through it
_logger = _logging.getLogger("mstorch")

debug, info, warning, error, critical = _logger.debug, _logger.info, _logger.warning, _logger.error, _logger.critical


def _get_logger() -> _logging.Logger:
    return _logger
