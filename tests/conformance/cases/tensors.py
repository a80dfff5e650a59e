"""Tensor construction and dtypes."""

from ..case import case, floats, ints

CASES = [
    *(
        case(f"Tensor({data})")
        for data in [
            "0.5", "3", "True", "[1, 2]", "(2, 3)", "[1, 2.5]", "[True, False]", "[[1, 2], [3, 4]]",
            "np.array([0.25, 1.5])", "np.arange(2, dtype=np.int32)", "np.float64(2.5)", "np.int32(2)",
            "np.arange(4.0)[::-1]", "[np.ones(2), np.zeros(2)]", "[np.float32(1), np.float32(2)]",
            "[np.float16(1), np.float16(2)]", "[np.int32(1), np.int32(2)]", "np.array([1.9, -1.9]), ms.int32",
            "1.9, ms.int32", "[1, 0], ms.bool_", "3, dtype=ms.float16", "np.array(3)",
            "[np.int8(1)]", "[np.uint8(1)]", "[np.ones(2, np.int16)]",
        ]
    ),
    case("Tensor(x)", x=floats(2)),
    case("Tensor(x, ms.float16)", x=floats(2)),
    case("Tensor(x, ms.float32)", x=ints(2)),
    case("Tensor([x[0], x[1]])", x=floats(2)),
    case("Tensor([x, x])", x=ints(2)),
    case("Tensor('a', ms.float32)", raises=True),
    case("ms.tensor([1, 2], ms.float32)"),
    case("self.w * x", w="Parameter(Tensor([1.0, 2.0]), name='scale')", x=floats(2)),
    case("[Parameter(data) * 1 for data in (3, 3.0, [1, 2])]", grad=False),
    case(
        "old = copy.copy(self.w)\nops.assign(self.w, x)\nold * 1, old.name",
        prelude="import copy", w="Parameter(ops.ones(2))", x=floats(2), grad=False,
    ),
]  # fmt: skip
