"""Tensors, parameters and dtypes."""

from ..interface.mapping import alias, call, note, runtime, value
from ..questions.guards import literal

_DTYPES = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 bfloat16 complex64 complex128"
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


MAPPINGS = [
    *(value(name, to=f"torch.{name}") for name in _DTYPES.split()),
    value("bool_", to="torch.bool"),
    *(alias(name, target) for name, target in _DTYPE_ALIASES.items()),
    runtime("", "dtype_to_nptype dtype_to_pytype pytype_to_dtype float_type int_type uint_type number_type"),
    runtime("", f"{_FAMILIES} float_ int_ type_size_in_bytes"),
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
    runtime("Tensor", "set_data set_dtype assign_value init_data"),
    call("Tensor.asnumpy(self)", to="mst.to_numpy(self)"),
    call("Tensor.init_data(self)", to="self"),
    note("Tensor tensor", "`const_arg` is a compiler hint. Tensors of strings or of symbolic shape are refused."),
    note("Parameter", "`parallel_optimizer` is a layout hint, and changes no value. Moving statistics are buffers."),
]
