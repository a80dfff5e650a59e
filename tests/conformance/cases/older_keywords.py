"""Keywords that 2.10 has renamed."""

import numpy as np

from ..case import case, floats, given

MATRIX = floats(2, 3)

CASES = [
    *(
        case(code, x=MATRIX, dialect="2.0")
        for code in [
            "ops.logsumexp(x, axis=1), ops.logsumexp(x, axis=0, keep_dims=True), x.logsumexp(axis=1, keepdims=True)",
            "ops.where(x > 0, x=x, y=-2 * x), ops.select(cond=x > 0, x=x, y=x * x), ops.maximum(x=x, y=-x)",
            "ops.softmax(x=x, axis=0), ops.gelu(input_x=x), x.mul(value=x), x.tile(multiples=(2, 1))",
        ]
    ),
    case(
        "ops.unique_consecutive(x, return_idx=True, axis=0)",
        x=given([1, 1, 2, 1], "int64"),
        host=True,
        numpy=lambda x: (x[1:], np.array([0, 0, 1, 2])),
    ),
    # These are version 1's.
    case(
        "ops.linspace(x[0, 0], stop=x[0, 1], num=3), ops.ones((2,), type=ms.int32)",
        x=MATRIX,
        grad=False,
        numpy=lambda x: (np.linspace(x[0, 0], x[0, 1], 3, dtype="float32"), np.ones(2, "int32")),
    ),
]
