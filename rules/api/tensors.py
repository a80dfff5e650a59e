"""Tensors, parameters and dtypes."""

import ast

from ..interface.facts import Facts
from ..interface.mapping import alias, call, note, runtime, value
from ..interface.values import Kind
from ..questions.guards import literal

_DTYPES = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 bfloat16 complex64 complex128"
_FLOATS = ("bfloat16", "float16", "float32", "float64")
_FAMILIES = "BFloat Bool Complex Float Int Number Type UInt"
_DTYPE_ALIASES = {
    "half": "float16", "single": "float32", "double": "float64", "byte": "int8", "short": "int16", "intc": "int32",
    "intp": "int64", "ubyte": "uint8", "int": "int32", "long": "int64", "float": "float32", "bool": "bool_",
    "cfloat": "complex64", "cdouble": "complex128", "ushort": "uint16", "uintc": "uint32", "uintp": "uint64",
}  # fmt: skip


def _is_numeric(data: object) -> bool:
    return (
        all(map(_is_numeric, data)) and len(data) > 0
        if isinstance(data, list | tuple)
        else isinstance(data, int | float)
    )


def _is_new_float(node: ast.expr, facts: Facts) -> bool:
    """Whether this is a floating-point tensor that nothing else refers to."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Add | ast.Sub | ast.Div):
        return _is_new_float(node.left, facts) or _is_new_float(node.right, facts)
    if not isinstance(node, ast.Call):
        return False
    api, given = facts.api(node.func), [*node.args, *(keyword.value for keyword in node.keywords)]
    if api == "common.initializer.initializer":  # which hands back a tensor that it is given
        is_made = bool(node.args) and facts.values(node.args[0]).are(Kind.OBJECT, Kind.STRING, Kind.NUMBER)
        return is_made and (len(given) == 2 or facts.api(given[-1]) in _FLOATS)
    api = api or (facts.api(node.func.func) if isinstance(node.func, ast.Call) else None)
    is_maker = (api or "").rpartition(".")[2].lower() in ("ones", "tensor", "zeros")
    is_default = api in ("ops.ones", "ops.zeros") and len(given) == 1
    return is_default or (is_maker and any(facts.api(each) in _FLOATS for each in given[1:]))


def _is_named_after_attribute(site: ast.Call, facts: Facts) -> bool:
    """Whether a new tensor goes straight to an attribute of a cell, which no earlier parameter has had."""
    holder = facts.parent(site)
    match facts.parent(holder) if isinstance(holder, ast.IfExp) and holder.test is not site else holder:
        case ast.Assign(targets=[ast.Attribute(value=owner, attr=name)]) if cls := facts.self_class(owner):
            is_first = [each for each in facts.definers(name) if each in facts.relatives(cls)] == [cls]
            is_first &= getattr(facts.enclosing_function(site), "name", None) == "__init__"
            is_new = bool(site.args) and _is_new_float(site.args[0], facts)
            return is_first and is_new and set(facts.outside_bases(cls)) == {"nn.Cell"}
    return False


MAPPINGS = [
    *(value(name, to=f"torch.{name}") for name in _DTYPES.split()),
    value("bool_", to="torch.bool"),
    *(alias(name, target) for name, target in _DTYPE_ALIASES.items()),
    runtime("", "dtype_to_nptype dtype_to_pytype pytype_to_dtype float_type int_type uint_type number_type"),
    runtime("", f"{_FAMILIES} float_ int_ string type_size_in_bytes"),
    *(alias(f"_c_expression.typing.{name}", name) for name in _FAMILIES.split()),
    runtime("", "Tensor tensor from_numpy Parameter ParameterTuple"),
    *(
        call(
            f"{name}(input_data, dtype=None)",
            to="torch.tensor(input_data, dtype=dtype, device=device)",
            when={"input_data": literal(_is_numeric)},
            omit="dtype=None",
        )
        for name in ("Tensor", "tensor")
    ),
    call(
        "Parameter(default_input, name=None, requires_grad=True)",
        to="nn.Parameter(default_input, requires_grad=requires_grad)",
        when={"requires_grad": literal(lambda found: isinstance(found, bool))},
        omit="requires_grad=True",
        at=_is_named_after_attribute,
    ),
    runtime("Tensor", "set_data set_dtype assign_value init_data"),
    call("Tensor.asnumpy(self)", to="mst.to_numpy(self)"),
    call("Tensor.init_data(self)", to="self"),
    note("Tensor tensor", "`const_arg` is a compiler hint. Tensors of strings or of symbolic shape are refused."),
    note("string", "For a dataset's columns. It is not an instance of `Type`."),
    note("Parameter", "`parallel_optimizer` is a layout hint, and changes no value. Moving statistics are buffers."),
]
