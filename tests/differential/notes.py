"""What a generated program observes. Both frameworks import this file, so it imports neither."""

import numpy as np

taken = []


def note(step, *values):
    taken.append([step, _described(values)])


def _described(value):
    if isinstance(value, np.ndarray | np.generic):
        return {"is": "array", "dtype": str(value.dtype), "shape": value.shape, "values": value.ravel().tolist()}
    if hasattr(value, "dtype"):
        array = value.asnumpy() if hasattr(value, "asnumpy") else value.numpy(force=True)
        return {**_described(np.asarray(array)), "is": "tensor"}
    if isinstance(value, dict):
        return {"is": "dict", "items": [[key, _described(item)] for key, item in value.items()]}
    if isinstance(value, tuple | list):
        return [_described(item) for item in value]
    return value if value is None or isinstance(value, int | float | str) else repr(type(value))
