"""Casting, copying and inspecting tensors."""

import numpy as np

from ..case import case, floats, given, ints, layer

X = floats(2, 3)
W = "Parameter(Tensor([1.0, 2.0]), name='scale')"

CASES = [
    *(
        case(code, x=X)
        for code in [
            "ops.cast(x, ms.int32), ops.cast(x, ms.float64), ops.cast(input=x, dtype=ms.bool_)",
            "ops.cast(2.7, ms.int32), ops.cast(3, ms.float32), ops.cast(True, ms.float32)",
            "ops.Cast()(x, ms.float16)", "ops.Cast()(3, ms.float32)", "ops.Cast()(1e9, ms.float16)",
            "ops.identity(x), ops.Identity()(x), ops.deepcopy(x)",
            "y = ops.Identity()(x)\ny[0] = 7.0\nx, y",
            "ops.dtype(x), ops.DType()(x), ops.shape(x), ops.Shape()(x), ops.shape(x)[:1] + (1,)",
            "ops.size(x), ops.Size()(x), ops.numel(x), ops.rank(x), ops.Rank()(x)",
            "ops.TensorShape()(x), ops.dyn_shape(x)",
            "ops.is_tensor(x), ops.is_tensor(1), ops.is_floating_point(x), ops.is_complex(x)",
            "ops.scalar_cast(2.7, ms.int64), ops.ScalarCast()(2, ms.float64)",
            "x.astype(ms.int32), x.astype(ms.float64, copy=False), x.astype(dtype=ms.bool_)",
            "x.astype(int), x.astype(float), x.astype(bool), x.astype('int32'), x.astype(np.float64)",
            "x.to(ms.float64), x.to(dtype=ms.int32), x.to(x.int()), x.to(other=x.int())",
            "x.type(), x.byte().type(), x.type(ms.int32), x.type_as(x.long())",
            "x.bool(), x.short(), x.int(), x.long(), x.float(), x.double()",
            "x.to(ms.float16).half()", "x.bfloat16().dtype == ms.bfloat16",
            "x.numel(), x.nelement(), x.dim(), x.ndimension(), x.is_floating_point(), x.is_complex()",
            "x.is_contiguous(), x.t().is_contiguous(), x.t().contiguous(), x.stride(), x.stride(0)",
            "x.copy(), x.value()",
        ]
    ),
    *(
        case(f"either = x if {is_tensor} else 2\nops.cast(either, ms.float64), ops.Cast()(either, ms.int32)", x=X)
        for is_tensor in ("x.ndim == 2", "x.ndim == 1")
    ),
    layer("ops.DynamicShape()", X, dialect="2.0"),
    case("x.clone()", x=X, numpy=lambda x: x),
    case("y = x.copy()\ny[0] = 5\nx, y", x=ints(2)),
    *(
        case(code, x=X, host=True, grad=False)
        for code in ["x.asnumpy(), x.numpy(), x.tolist()", "x[0, 1].item(), x[:1, :1].long().item()", "x.to('CPU')"]
    ),
    case("x.move_to('CPU')", x=X, host=True, numpy=lambda x: x),
    case("x.item()", x=X, raises=True),
    case("x.item(4), x.item((0, 1)), x[0, :1].item()", x=X, dialect="2.0", grad=False),
    case("x.item(1)", x=given([3, 4], "int32"), host=True, numpy=lambda x: np.asarray(x).item(1)),
    case("self.w.value() * x", w=W, x=floats(2)),
    case("before = self.w.value()\nself.w[0] = 7\nbefore", w=W, grad=False),
    case("self.w.copy() * x, self.w.copy().name, isinstance(self.w.clone(), Parameter)", w=W, x=floats(2)),
    case("self.w.clone(init='ones'), self.w.clone(init='zeros').name", w=W, grad=False),
    case("self.w.asnumpy(), self.w.tolist()", w=W, host=True),
    case("y = x * 2\nnp.exp(y).std(), np.stack([y, y]), np.array(y), np.maximum(0, y)", x=X, grad=False, host=True),
]  # fmt: skip
