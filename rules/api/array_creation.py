"""Constant tensors, ranges and random tensors."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from ..interface.mapping import Lowering, alias, call, note, runtime, unchanged, variant
from ..questions.guards import DTYPE, INT_LITERAL, NUMBER, Argument, Guard
from .array_indexing import fits_any_float
from .array_shapes import not_tensor


def integer(argument: Argument) -> bool:
    """An int literal, `len(x)` or `x.shape[0]`."""
    match argument.node:
        case ast.Call(func=ast.Name(id="len")) | ast.Subscript(value=ast.Attribute(attr="shape")):
            return True
    return INT_LITERAL(argument)


def constant(signature: str, function: str, size: str, **when: Guard) -> Lowering:
    """`zeros` or `ones`."""
    to = f"torch.{function}({size}, dtype=dtype, device=device)"
    return call(signature, to=to, when={size: not_tensor, **when}, omit="dtype=None")


def _whole_steps(arguments: Mapping[str, Argument]) -> bool:
    """torch counts fractional steps in float64, and cuts off fractional bounds if the dtype is int64."""
    bounds = [arguments[name] for name in ("start", "end") if name in arguments]
    return all(map(integer if arguments["dtype"].given else not_tensor, bounds))


_SEEDED = """
    ops.StandardNormal ops.standard_normal ops.normal ops.UniformReal ops.UniformInt ops.uniform ops.TruncatedNormal
    ops.rand ops.randn ops.randint ops.rand_like ops.randn_like ops.randint_like ops.randperm ops.shuffle ops.bernoulli
    ops.Multinomial ops.multinomial ops.RandomCategorical ops.random_categorical ops.RandomChoiceWithMask
    ops.choice_with_mask ops.UniformCandidateSampler
"""

MAPPINGS = [
    runtime("ops", "Zeros zeros Ones ones ZerosLike zeros_like OnesLike ones_like Fill FillV2 fill full full_like"),
    runtime("ops", "Eye eye ScalarToTensor scalar_to_tensor ScalarToArray scalar_to_array TupleToArray tuple_to_array"),
    alias("zeros", "ops.zeros"),
    alias("ones", "ops.ones"),
    constant("ops.zeros(size, dtype=None)", "zeros", "size"),
    constant("ops.Zeros()(size, dtype=None)", "zeros", "size"),
    constant("ops.ones(shape, dtype=None)", "ones", "shape"),
    constant("ops.Ones()(shape, dtype=None)", "ones", "shape"),
    *(
        lowering
        for name in ("zeros", "ones")
        for lowering in (
            call(
                f"ops.{name}_like(input, *, dtype=None)", to=f"torch.{name}_like(input, dtype=dtype)", omit="dtype=None"
            ),
            call(f"ops.{name.title()}Like()(x)", to=f"torch.{name}_like(x)"),
            unchanged(f"Tensor.new_{name}(self, size, /, *, dtype=None)", when={"size": not_tensor}),
        )
    ),
    *(
        call(
            f"{api}(type, shape, value)",
            to="torch.full(shape, value, dtype=type, device=device)",
            when={"shape": not_tensor, "value": fits_any_float},
        )
        for api in ("ops.fill", "ops.Fill()")
    ),
    call(
        "ops.full(size, fill_value, *, dtype)",
        to="torch.full(size, fill_value, dtype=dtype, device=device)",
        when={"fill_value": fits_any_float, "dtype": DTYPE},
    ),
    call(
        "ops.full_like(input, fill_value, *, dtype=None)",
        to="torch.full_like(input, fill_value, dtype=dtype)",
        when={"fill_value": fits_any_float},
        omit="dtype=None",
    ),
    call(
        "ops.eye(n, m=None, dtype=None)",
        to="torch.eye(n, dtype=dtype, device=device)",
        omit="dtype=None",
    ),
    call(
        "ops.eye(n, m, dtype=None)",
        to="torch.eye(n, m, dtype=dtype, device=device)",
        when={"m": NUMBER},
        omit="dtype=None",
    ),
    call("ops.Eye()(n, m, dtype)", to="torch.eye(n, m, dtype=dtype, device=device)"),
    *(
        call(f"{api}({x}, dtype=ms.float32)", to=f"torch.tensor({x}, dtype=dtype, device=device)")
        for api, x in [("ops.scalar_to_tensor", "input_x"), ("ops.ScalarToTensor()", "x")]
    ),
    runtime("Tensor", "new_zeros new_ones new_full new_empty fill fill_ zero_ copy_"),
    note("Tensor.copy_", "The copy always blocks."),
    runtime("ops", "arange Range range LinSpace linspace logspace"),
    call(
        "ops.arange(end, /, *, dtype=None)",
        to="torch.arange(end, dtype=dtype, device=device)",
        where=_whole_steps,
        omit="dtype=None",
    ),
    call(
        "ops.arange(start, end, step=1, *, dtype=None)",
        to="torch.arange(start, end, step=step, dtype=dtype, device=device)",
        when={"end": NUMBER, "step": INT_LITERAL},
        where=_whole_steps,
        omit="step=1, dtype=None",
    ),
    variant("ops.range", to="legacy.range", before="2.5"),
    variant("ops.Range", to="legacy.Range", before="2.5"),
    note("ops.range ops.Range", "`maxlen` only reserves memory. Older dialects keep the dtype of tensor bounds."),
    note(
        "ops.arange", "As in 2.10, the default dtype is int64 or float32, even if all three bounds are int32 tensors."
    ),
    runtime("ops", _SEEDED.replace("ops.", "")),
    runtime("Tensor", "multinomial uniform uniform_ normal_"),
    *(
        call(signature, to=f"torch.{function}(shape, device=device)", when={"shape": not_tensor})
        for signature, function in {
            "ops.StandardNormal(seed=0, seed2=0)(shape)": "randn",
            "ops.standard_normal(shape, seed=None)": "randn",
            "ops.UniformReal(seed=0, seed2=0)(shape)": "rand",
        }.items()
    ),
    *(
        call(
            f"ops.{name}(size, /, *others, dtype=None, seed=None)",
            to=f"torch.{name}(size, *others, dtype=dtype, device=device)",
            omit="dtype=None",
        )
        for name in ("rand", "randn")
    ),
    call("ops.rand_like(input, seed=None, *, dtype=None)", to="torch.rand_like(input, dtype=dtype)", omit="dtype=None"),
    call(
        "ops.randint(low, high, size, seed=None, *, dtype=None)",
        to="torch.randint(low, high, size, dtype=dtype, device=device)",
        omit="dtype=None",
    ),
    note(
        _SEEDED,
        "The distribution is MindSpore's, but the numbers are not. A seed gives a repeatable stream of its own, "
        "which `set_seed` does not change; without one the numbers come from torch's generator.",
    ),
    note(
        "Tensor.uniform Tensor.uniform_ Tensor.normal_",
        "The numbers come from torch's generator; `generator` is refused.",
    ),
]
