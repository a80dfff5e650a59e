"""The constants of `mindspore.numpy`, and its functions that make, rearrange and index tensors."""

from ..interface.mapping import call, note, runtime, value
from ..questions.guards import DTYPE, NUMBER, SEQUENCE, TENSOR, either, equals, literal
from .array_creation import constant, integer
from .array_shapes import ALL_AXES, SOME_AXES, with_sizes

_DTYPES = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
_VALUES = {name: f"torch.{name}" for name in f"{_DTYPES} pi inf nan".split()} | {
    "bool_": "torch.bool", "int_": "torch.int32", "uint": "torch.uint32", "float_": "torch.float32",
    "PINF": "torch.inf", "NINF": 'float("-inf")',
}  # fmt: skip

MAPPINGS = [
    *(value(f"numpy.{name}", to=template) for name, template in _VALUES.items()),
    runtime("numpy", "array asarray copy zeros ones empty full zeros_like ones_like empty_like full_like"),
    runtime("numpy", "arange linspace logspace eye identity tri meshgrid rand randn randint"),
    *(
        lowering
        for name in ("zeros", "ones")
        for lowering in (
            call(f"numpy.{name}(shape)", to=f"torch.{name}(shape, device=device)"),
            constant(f"numpy.{name}(shape, dtype)", name, "shape", dtype=DTYPE),
            call(
                f"numpy.{name}_like(a, dtype=None)",
                to=f"torch.{name}_like(a, dtype=dtype)",
                when={"a": TENSOR, "dtype": either(DTYPE, equals(None))},
                omit="dtype=None",
            ),
        )
    ),
    call(
        "numpy.arange(stop, /, *, dtype=ms.int32)",
        to="torch.arange(stop, dtype=dtype, device=device)",
        when={"stop": integer, "dtype": DTYPE},
    ),
    call(
        "numpy.arange(start, stop, step=None, dtype=ms.int32)",
        to="torch.arange(start, stop, step=step, dtype=dtype, device=device)",
        when={
            "start": equals(0),
            "stop": integer,
            "step": literal(lambda step: step is None or (type(step) is int and step > 0)),
            "dtype": DTYPE,
        },
        omit="step=None",
    ),
    note("numpy.arange", "Whole numbers stay exact above 2**24, where MindSpore rounds them to float32."),
    note("numpy.full", "`dtype` also applies to a tensor or list of values, where MindSpore 2.10 overlooks it."),
    note("numpy.rand numpy.randn numpy.randint", "The numbers come from torch's generator."),
    runtime("numpy", "size reshape ravel transpose swapaxes moveaxis expand_dims squeeze broadcast_to"),
    runtime("numpy", "atleast_1d atleast_2d atleast_3d concatenate append stack hstack vstack dstack column_stack"),
    runtime("numpy", "split array_split tile repeat flip flipud fliplr rot90 roll pad"),
    runtime("numpy", "in1d isin where take take_along_axis tril triu diag diagonal"),
    *with_sizes("numpy.reshape(x, new_shape)", "x.reshape(*new_shape)", "new_shape"),
    *with_sizes("numpy.broadcast_to(array, shape)", "array.expand(*shape)", "shape"),
    *with_sizes("numpy.tile(a, reps)", "a.tile(*reps)", "reps"),
    call("numpy.ravel(x)", to="x.flatten()"),
    call("numpy.transpose(a, axes)", to="a.permute(*axes)", when={"axes": SEQUENCE}),
    call("numpy.swapaxes(x, axis1, axis2)", to="x.transpose(axis1, axis2)"),
    call("numpy.expand_dims(a, axis)", to="a.unsqueeze(axis)", when={"axis": NUMBER}),
    call("numpy.squeeze(a, axis=None)", to="a.squeeze()", when={"axis": ALL_AXES}),
    call("numpy.squeeze(a, axis)", to="a.squeeze(axis)", when={"axis": SOME_AXES}),
    call(
        "numpy.concatenate(arrays, axis=0)",
        to="torch.cat(arrays, dim=axis)",
        when={"arrays": SEQUENCE, "axis": NUMBER},
        omit="dim=0",
    ),
    call("numpy.stack(arrays, axis=0)", to="torch.stack(arrays, dim=axis)", when={"arrays": SEQUENCE}, omit="dim=0"),
    call("numpy.flip(m, axis)", to="m.flip(axis)", when={"axis": SOME_AXES}),
    call(
        "numpy.repeat(a, repeats, axis=None)",
        to="a.repeat_interleave(repeats, dim=axis)",
        when={"a": TENSOR, "repeats": NUMBER},
        omit="dim=None",
    ),
    call("numpy.roll(a, shift, axis)", to="torch.roll(a, shift, dims=axis)", when={"shift": NUMBER, "axis": NUMBER}),
    call(
        "numpy.roll(a, shift, axis)",
        to="torch.roll(a, shift, dims=axis)",
        where=lambda arguments: arguments["shift"].length == (arguments["axis"].length or -1),
    ),
    call("numpy.diag(v, k=0)", to="torch.diag(v, diagonal=k)", omit="diagonal=0"),
    note("numpy.pad", '`mode="median"` is refused, as in MindSpore.'),
    note("numpy.tril numpy.triu", "The other triangle is always zero. MindSpore leaves NaN where it was infinite."),
]
