"""Constant tensors, ranges and random tensors."""

import numpy as np

from ..case import case, floats, given, ints

X = floats(2, 3)
SUMMARY = """
def summary(x, unit=0.25):
    values = x.asnumpy().astype(float)
    return x.shape, x.dtype, round(values.mean() / unit), round(values.std() / unit)

def frequencies(x):
    return x.shape, x.dtype, [round(5 * share) for share in np.bincount(x.asnumpy().ravel().astype(int)) / x.numel()]

def same(a, b):
    return np.array_equal(a.asnumpy(), b.asnumpy())
"""


def sampled(code, **inputs):
    return case(code, prelude=SUMMARY, host=True, grad=False, **inputs)


CONSTANTS = [
    *(
        case(code, x=X)
        for code in [
            "ops.zeros(2), ops.zeros((2, 1), ms.int32), ops.zeros([1], dtype=ms.bool_), ops.Zeros()(x.shape, x.dtype)",
            "ops.ones(2), ops.ones((2, 1), ms.int32), ops.ones((), dtype=ms.float64), ops.Ones()((2,), ms.int8)",
            "ops.zeros_like(x), ops.zeros_like(x, dtype=ms.int32), ops.ZerosLike()(x.int())",
            "ops.ones_like(x), ops.ones_like(x, dtype=ms.int32), ops.OnesLike()(x.int())",
            "ops.fill(ms.float32, (2,), 3), ops.fill(ms.int32, (1, 2), 1.5), ops.Fill()(x.dtype, x.shape, -1.0)",
            "ops.fill(ms.float32, (2,), x[0, 0]), ops.FillV2()((2, 1), x[0, 1])",
            "ops.fill(ms.float16, (2,), -1e9)",
            "ops.full((2,), 1.5), ops.full([2], 1.5, dtype=ms.float32), ops.full_like(x, 2), "
            "ops.full_like(x.int(), 2.5)",
            "ops.eye(2), ops.eye(2, 3), ops.eye(2, dtype=ms.int32), ops.Eye()(3, 2, ms.bool_)",
            "ops.scalar_to_tensor(3), ops.scalar_to_tensor(2.7, ms.int32), ops.ScalarToTensor()(1.5)",
            "ops.tuple_to_array((1, 2)), ops.tuple_to_array((1.5, 2.0)), ops.TupleToArray()(x.shape)",
            "x.new_zeros((2,)), x.new_zeros(2, ms.int32), x.new_ones((1, 2), dtype=ms.bool_), x.int().new_ones(2)",
            "x.fill(2), x.int().fill(2.5), x",
        ]
    ),
    case("ops.zeros(shape), ops.ones(shape, ms.int32)", shape=given([2, 1], "int32"), host=True),
    case("ops.scalar_to_array(3), ops.ScalarToArray()(2.5)", dialect="2.0"),
    case("ms.zeros(2), ms.ones((1,), ms.int32)", numpy=lambda: (np.zeros(2, "float32"), np.ones(1, "int32"))),
    case("x.new_full((2,), 3), x.new_empty((2, 1)).shape", x=ints(2), numpy=lambda x: (np.full(2, 3, x.dtype), (2, 1))),
    case("y = x * 1\ny[0].fill_(2)\ny[1].zero_()\ny", x=X, numpy=lambda x: x * 0 + np.float32([[2], [0]])),
    case("y = x * 1\ny.copy_(v)\ny", x=X, v=floats(3), numpy=lambda x, v: x * 0 + v),
    case(
        "self.w.fill_(3)\nself.w * 1",
        w="Parameter(Tensor([1.0, 2.0]), name='w')", grad=False, numpy=lambda: np.float32([3, 3]),
    ),
]  # fmt: skip

RANGES = [
    case("ops.arange(3), ops.arange(2.5), ops.arange(1, 4), ops.arange(5, 0, -2), ops.arange(3, dtype=ms.float32)"),
    case("ops.arange(0, 2, 0.5, dtype=ms.int32), ops.arange(2.5, dtype=ms.int64), ops.arange(end=2)"),
    case("ops.arange(1, 1.3, 0.1), ops.arange(0, 0.09, 0.01), ops.arange(0, 2.1, 0.3)"),
    case("ops.range(0, 3, 1), ops.range(0.0, 1.0, 0.25), ops.Range()(4, 0, -2)"),
    *(
        case(
            "ops.range(a[0], a[1], a[2]), ops.Range()(a[0], a[1], a[2])",
            a=given([1, 6, 2], "int32"), host=True, dialect=dialect,
        )
        for dialect in ("2.10", "2.0")
    ),
    case("ops.arange(n)", n=given(3, "int32"), host=True),
    case("ops.linspace(0, 1, 3), ops.linspace(2.0, -1.0, 1)"),
    case("ops.LinSpace()(a, b, 4), ops.linspace(a, b, 2)", a=given(1.0), b=given(-2.0)),
    case("ops.logspace(a, b, 3), ops.logspace(a, b, 2, 2)", a=given(0.0), b=given(2.0), grad=False),
]  # fmt: skip

RANDOM = [
    sampled("summary(ops.StandardNormal()((50, 80))), summary(ops.standard_normal((4000,)))"),
    sampled("summary(ops.StandardNormal(seed=3)((4000,))), summary(ops.standard_normal((4000,), seed=3))"),
    sampled("summary(ops.UniformReal()((4000,))), summary(ops.UniformReal(1, 2)((4000,)))"),
    sampled(
        "summary(ops.normal((4000,), 1.0, 0.5)), summary(ops.normal((4000, 1), mean=m, stddev=0.25))",
        m=given([2, 2]),
    ),
    sampled("summary(ops.uniform((4000,), a, b))", a=given(1.0), b=given(2.0)),
    sampled(
        "frequencies(ops.uniform((4000,), a, b, dtype=ms.int32)), frequencies(ops.UniformInt()((4000,), a, b))",
        a=given(1, "int32"), b=given(6, "int32"),
    ),
    sampled("summary(ops.rand(50, 80)), summary(ops.rand((4000,), seed=1)), ops.rand().shape"),
    sampled("summary(ops.randn(50, 80)), summary(ops.randn((4000,), dtype=ms.float64)), ops.randn(2, seed=1).shape"),
    sampled("frequencies(ops.randint(2, 7, (4000,))), frequencies(ops.randint(0, 5, (4000,), 1, dtype=ms.int32))"),
    sampled("x = ops.ones(4000, ms.float64)\nsummary(ops.rand_like(x)), summary(ops.randn_like(x))"),
    sampled("x = ops.ones(4000, ms.int32)\nfrequencies(ops.randint_like(x, 0, 5)), frequencies(ops.bernoulli(x, 0.2))"),
    sampled(
        "y = ops.TruncatedNormal()(shape)\nsummary(y, 0.1), bool(abs(y.asnumpy()).max() <= 2)",
        shape=given([50, 160], "int32"),
    ),
    sampled("y = ops.randperm(9)\ny.dtype, sorted(y.tolist()), same(y, ops.randperm(9)), same(y, ops.randperm(9, 5))"),
    sampled("y = ops.shuffle(x)\nsorted(y.tolist()) == sorted(x.tolist()), same(x, y)", x=floats(12, 2)),
    sampled(
        "frequencies(ops.Multinomial()(p, 4000)), frequencies(ops.multinomial(p[0], 4000)), "
        "frequencies(p.multinomial(4000))",
        p=given([[1, 0, 4]]),
    ),
    sampled("sorted(ops.multinomial(p, 3, replacement=False).tolist())", p=given([1, 2, 4])),
    sampled(
        "frequencies(ops.random_categorical(logits, 4000)), "
        "frequencies(ops.RandomCategorical(ms.int32)(logits, 4000, 0))",
        logits=given([[0, 1.386]]),
    ),
    sampled(
        "first, second = ops.UniformReal(seed=3), ops.UniformReal(seed=3)\n"
        "y = first((4,))\n"
        "same(y, second((4,))), same(y, first((4,))), same(ops.randn(4, seed=3), ops.randn(4, seed=3))"
    ),
    sampled(
        "found, valid = ops.RandomChoiceWithMask(count=8)(m)\n"
        "found.dtype, sorted(found[:3].tolist()), found[3:], valid",
        m=given([[True, False, True], [False, True, False]], "bool"),
    ),
    sampled(
        "found, valid = ops.choice_with_mask(m, 2, seed=1)\n"
        "found.shape, len(set(found[:, 0].tolist()) & {0, 2, 3}), valid",
        m=given([True, False, True, True], "bool"),
    ),
    sampled(
        "x = ops.zeros(4000)\n"
        "summary(x.uniform(1.0, 2.0))[2:], summary(x.uniform_(2, 3))[2:], summary(x.normal_(1, 0.5))[2:]",
        numpy=lambda: ((6, 1), (10, 1), (4, 2)),
    ),
    case("ops.StandardNormal(seed=1)((2,)) * 0, ops.randperm(3) * 0, ops.shuffle(x) * 0", x=ints(3)),
]  # fmt: skip

CANDIDATES = case(
    """
    drawn, of_true, of_drawn = ops.UniformCandidateSampler(2, 3, False, 5)(classes)
    others = ops.UniformCandidateSampler(2, 3, True, 6, 0, True)(classes)[0]
    drawn < 5, of_true, of_drawn, ops.sort(others.astype(ms.float32))[0]
    """,
    classes=given([[0, 3], [1, 0]], "int32"),
    grad=False,
)

CASES = [*CONSTANTS, *RANGES, *RANDOM, CANDIDATES]
