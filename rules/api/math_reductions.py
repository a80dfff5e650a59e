"""Reductions, scans, norms and sorting."""

import ast
from collections.abc import Mapping

from ..interface.mapping import Entry, call, note, runtime, unchanged, variant, warning
from ..questions.dtypes import no_bytes, no_integers, no_masks
from ..questions.guards import GIVEN, INT_LITERAL, Argument, either, equals, length

_FLOATS_ONLY = {"mean": no_integers}
_EVERY_AXIS = either(equals(None), length(0))
_AXIS_TUPLE = length(1, 2, 3, 4, 5)
_BOOL = equals(True, False)
_PLAIN = "dim=None, keepdim=False"


def _is_float32(argument: Argument) -> bool:
    return isinstance(argument.node, ast.Attribute) and argument.node.attr == "float32"


def _axis_may_be_a_bare_int(args: list[Argument], keywords: Mapping[str, Argument]) -> bool:
    return bool(args) and not keywords and args[0].length is None and args[0].literal is not None


def _reduction(signature: str, method: str, extra: str = "") -> list[Entry]:
    """In torch too, an empty tuple of axes means all of them, so `axis` needs no guard."""
    at = _FLOATS_ONLY.get(method)
    return [
        call(signature, to=f"x.{method}({extra})", when={"axis": _EVERY_AXIS}, at=at),
        call(signature, to=f"x.{method}(dim=axis, keepdim=keep_dims, {extra})", omit="keepdim=False", at=at),
    ]


def _both_forms(name: str, method: str, extra: str = "") -> list[Entry]:
    """A primitive, and the instance of it that `ops` exports."""
    instance = f"ops.reduce_{name.lower()}(x, axis=())"
    return [
        *_reduction(f"ops.Reduce{name}(keep_dims=False)(x, axis=())", method, extra),
        call(instance, to=f"x.{method}({extra})", when={"axis": _EVERY_AXIS}, at=_FLOATS_ONLY.get(method)),
        call(instance, to=f"x.{method}(dim=axis, {extra})", at=_FLOATS_ONLY.get(method)),
    ]


def _extreme(name: str) -> list[Entry]:
    by_axis = f"Tensor.{name}(self, axis=None, keepdims=False)"
    return [
        unchanged(f"Tensor.{name}(self)"),
        unchanged(f"Tensor.{name}(self, dim, keepdim=False)", when={"dim": INT_LITERAL}),
        call(
            by_axis,
            to=f"self.{name}(dim=axis, keepdim=keepdims).values",
            when={"axis": INT_LITERAL},
            omit="keepdim=False",
        ),
        call(by_axis, to=f"self.a{name}(dim=axis, keepdim=keepdims)", when={"axis": _AXIS_TUPLE}, omit="keepdim=False"),
        call(
            f"ops.{name}(input, axis=None, keepdims=False)",
            to=f"torch.{name}(input, dim=axis, keepdim=keepdims)",
            when={"axis": INT_LITERAL},
            omit="keepdim=False",
        ),
        *(
            call(
                f"{owner}.a{name}({x}, axis=None, keepdims=False)",
                to=f"{x}.a{name}(dim=axis, keepdim=keepdims)",
                when={"axis": either(INT_LITERAL, _AXIS_TUPLE)},
                omit="keepdim=False",
            )
            for owner, x in (("ops", "input"), ("Tensor", "self"))
        ),
        variant(
            f"Tensor.{name}",
            to=f"legacy.{name}",
            before="2.5",
            in_graph_mode=True,
            differs=_axis_may_be_a_bare_int,
            warning=f"`{name}(axis)` gives (values, indices) in MindSpore 2.10, but only the values in graph mode and "
            "in older versions",
        ),
        variant(f"ops.{name}", to=f"legacy.ops_{name}", before="2.5"),
        variant(f"ops.Arg{name.title()}WithValue", to=f"legacy.Arg{name.title()}WithValue", before="2.5"),
        call(
            f"ops.Arg{name}(axis=-1)(input_x)",
            to=f"input_x.arg{name}(dim=axis).int()",
            at=no_masks,
        ),
    ]


def _moment(name: str) -> list[Entry]:
    return [
        call(
            f"{owner}.{name}({x}, axis=None, ddof=0, keepdims=False)",
            to=f"{x}.{name}(dim=axis, correction=ddof, keepdim=keepdims)",
            when={"ddof": INT_LITERAL},
            omit=_PLAIN,
        )
        for owner, x in (("ops", "input"), ("Tensor", "self"))
    ]


MAPPINGS = [
    runtime(
        "ops",
        """all amax amin aminmax any argmax argmin count_nonzero logsumexp max mean median min nanmean nansum prod
        reduce_max reduce_mean reduce_min reduce_sum std std_mean sum var var_mean ArgMaxWithValue ArgMinWithValue
        Argmax Argmin ReduceAll ReduceAny ReduceMax ReduceMean ReduceMin ReduceProd ReduceStd ReduceSum MeanExt SumExt
        cummax cummin cumprod cumsum diff logcumsumexp CumProd CumSum
        cdist cosine_similarity matrix_norm norm vector_norm LpNorm
        unsorted_segment_max unsorted_segment_min unsorted_segment_prod unsorted_segment_sum
        UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum
        argsort bincount intopk searchsorted sort top_k topk unique unique_consecutive
        InTopK Sort TopK TopkExt Unique""",
    ),
    runtime(
        "Tensor",
        """all amax amin aminmax any argmax argmax_with_value argmin argmin_with_value argsort count_nonzero cummax
        cummin cumprod cumsum diff logsumexp max mean median min nanmean nansum norm prod ptp sort std sum top_k topk
        unique var""",
    ),
    *_both_forms("Sum", "sum", "dtype=x.dtype"),
    *_both_forms("Mean", "mean"),
    *_both_forms("Max", "amax"),
    *_both_forms("Min", "amin"),
    *_reduction("ops.mean(x, axis=None, keep_dims=False)", "mean"),
    call("ops.ReduceAny()(x)", to="x.any()"),
    call("ops.ReduceAll()(x)", to="x.all()"),
    call(
        "ops.sum(input, dim=None, keepdim=False, *, dtype=None)",
        to="input.sum(dim=dim, keepdim=keepdim, dtype=dtype)",
        when={"dim": GIVEN},
        omit="keepdim=False, dtype=None",
    ),
    call("ops.sum(input)", to="input.sum()"),
    unchanged("Tensor.sum(self, *, dtype=None)"),
    unchanged("Tensor.sum(self, dim, *, keepdim=False, dtype=None)"),
    unchanged("Tensor.sum(self, dim, keepdim)", when={"keepdim": _BOOL}),
    call(
        "Tensor.sum(self, axis=None, dtype=None, keepdims=False)",
        to="self.sum(dim=axis, keepdim=keepdims, dtype=dtype)",
        when={"dtype": either(equals(None), _is_float32)},
        omit="keepdim=False, dtype=None",
    ),
    variant("Tensor.sum", to="legacy.sum", before="2.5"),
    variant("ops.sum", to="legacy.ops_sum", before="2.5"),
    variant("Tensor.prod", to="legacy.prod", before="2.5"),
    variant("ops.prod", to="legacy.ops_prod", before="2.5"),
    unchanged("Tensor.mean(self, *, dtype=None)", at=no_integers),
    unchanged("Tensor.mean(self, dim, keepdim=False, *, dtype=None)", at=no_integers),
    call(
        "Tensor.mean(self, axis=None, keep_dims=False)",
        to="self.mean(dim=axis, keepdim=keep_dims)",
        omit="keepdim=False",
        at=no_integers,
    ),
    unchanged("Tensor.prod(self)"),
    unchanged("Tensor.prod(self, dim, keepdim=False)", when={"dim": INT_LITERAL}),
    *(
        entry
        for name in ("any", "all")
        for entry in (
            unchanged(f"Tensor.{name}(self)", at=no_bytes),
            unchanged(f"Tensor.{name}(self, dim, keepdim=False)", when={"dim": INT_LITERAL}, at=no_bytes),
            call(f"ops.{name}(input)", to=f"input.{name}()", at=no_bytes),
        )
    ),
    *_extreme("max"),
    *_extreme("min"),
    unchanged("Tensor.argmax(self, dim=None)", at=no_masks),
    call(
        "Tensor.argmax(self, axis, keepdims=False)",
        to="self.argmax(dim=axis, keepdim=keepdims)",
        when={"axis": INT_LITERAL},
        at=no_masks,
        omit="keepdim=False",
    ),
    call("ops.argmax(input, dim=None)", to="input.argmax(dim=dim)", at=no_masks, omit="dim=None"),
    *_moment("std"),
    *_moment("var"),
    call(
        "ops.logsumexp(input, dim, keepdim=False)",
        to="torch.logsumexp(input, dim=dim, keepdim=keepdim)",
        when={"dim": either(INT_LITERAL, _AXIS_TUPLE)},
        omit="keepdim=False",
    ),
    unchanged("Tensor.logsumexp(self, dim, keepdim=False)", when={"dim": either(INT_LITERAL, _AXIS_TUPLE)}),
    call("ops.cumsum(x, axis)", to="x.cumsum(dim=axis, dtype=x.dtype)"),
    call("ops.CumSum()(x, axis)", to="x.cumsum(dim=axis, dtype=x.dtype)"),
    call(
        "Tensor.cumsum(self, axis, dtype)",
        to="self.cumsum(dim=axis, dtype=dtype)",
        when={"axis": INT_LITERAL, "dtype": _is_float32},
    ),
    *(
        call(
            f"{owner}.norm({x}, ord=None, dim=None, keepdim=False)",
            to=f"torch.linalg.norm({x}, dim=dim, keepdim=keepdim)",
            omit=_PLAIN,
            at=no_integers,
        )
        for owner, x in (("ops", "A"), ("Tensor", "self"))
    ),
    call("ops.TopkExt()(input, k, dim=-1)", to="torch.topk(input, k, dim=dim)", omit="dim=-1"),
    note(
        "ops.mean ops.ReduceMean ops.reduce_mean Tensor.mean ops.std ops.var Tensor.std Tensor.var",
        "Where this is written as plain torch, an integer tensor is an error. The runtime's function accepts one.",
    ),
    note(
        "ops.argmax ops.Argmax ops.Argmin Tensor.argmax",
        "Where this is written as plain torch, a bool tensor is an error. The runtime's function accepts one.",
    ),
    warning(
        "Tensor.argmax",
        "`argmax()` gives the flat index here, but reduces the last axis in MindSpore 2.10's graph mode",
        differs=lambda args, keywords: not args and not keywords.keys() & {"axis", "dim"},
    ),
    note(
        "Tensor.argmax",
        "Without an axis this gives the flat index, as documented. Graph mode in MindSpore 2.10 reduces the last axis.",
    ),
    note(
        "Tensor.max Tensor.min Tensor.argmax_with_value Tensor.argmin_with_value",
        "Indices are int64 in every dialect. They are int32 in MindSpore 2.0.",
    ),
    note(
        "Tensor.std Tensor.var",
        "With `dim`, `correction` or `keepdim` the divisor is n - 1 by default, as documented. "
        "MindSpore's CPU build divides `std` by n.",
    ),
    note("ops.ReduceMax ops.ReduceMin ops.Argmax ops.Argmin", "A NaN wins. MindSpore's CPU kernels may skip it."),
    note("ops.any Tensor.any", "Every non-zero element counts. MindSpore 2.10 misreads some float tensors on a CPU."),
    note("ops.ReduceProd", "With no axes the gradient is that of the product. MindSpore's is all ones."),
    note("ops.ReduceSum", "With `skip_mode` and no axes the input comes back unchanged, as documented."),
    note("ops.norm Tensor.norm", "The gradient at zero is zero. For the default order, MindSpore's is NaN."),
    note(
        "ops.topk ops.top_k ops.TopK Tensor.topk Tensor.top_k",
        "The result is sorted whatever `sorted` says. Among equal elements the first wins, on every device; "
        "MindSpore leaves that choice unspecified.",
    ),
    note("Tensor.sort Tensor.argsort", "Every sort is stable, so `stable` has no effect."),
]
