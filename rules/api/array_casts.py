"""Casting, copying and inspecting tensors."""

from ..interface.mapping import alias, call, note, runtime, unchanged, variant
from ..interface.values import Kind
from ..questions.guards import ANY, DTYPE, NUMBER, TENSOR, Argument
from ..questions.steps import lacks_default_device


def _cannot_be_a_device(argument: Argument) -> bool:
    return argument.values.are(Kind.DTYPE, Kind.TENSOR, or_none=False)


_SHARED_METHODS = """
    bfloat16 bool byte contiguous dim double float half int is_complex is_contiguous is_floating_point item long
    ndimension nelement numel short tolist
"""

MAPPINGS = [
    runtime("ops", "Cast cast ScalarCast scalar_cast Identity identity deepcopy"),
    *(
        lowering
        for cast, x in [("ops.cast(input, dtype)", "input"), ("ops.Cast()(input_x, dtype)", "input_x")]
        for lowering in (
            call(cast, to=f"{x}.to(dtype)", when={x: TENSOR}),
            call(cast, to=f"torch.tensor({x}, dtype=dtype, device=device)", when={x: NUMBER}),
            call(cast, to=f"torch.as_tensor({x}, dtype=dtype)", at=lambda *site: not lacks_default_device(*site)),
        )
    ),
    call("ops.identity(input_x)", to="input_x"),
    call("ops.Identity()(input_x)", to="input_x.clone()"),
    call("ops.deepcopy(input_x)", to="input_x.clone()"),
    runtime("ops", "DType dtype Shape shape TensorShape dyn_shape Size size numel Rank rank"),
    runtime("ops", "is_tensor is_floating_point is_complex"),
    alias("ops.DynamicShape", "ops.TensorShape"),
    call("ops.dtype(x)", to="x.dtype"),
    call("ops.DType()(x)", to="x.dtype"),
    call("ops.shape(input_x)", to="input_x.shape"),
    call("ops.Shape()(x)", to="x.shape"),
    call("ops.size(input_x)", to="input_x.numel()"),
    call("ops.Size()(input_x)", to="input_x.numel()"),
    call("ops.numel(input)", to="input.numel()"),
    call("ops.rank(input_x)", to="input_x.ndim"),
    call("ops.Rank()(x)", to="x.ndim"),
    call("ops.is_tensor(obj)", to="torch.is_tensor(obj)"),
    call("ops.is_floating_point(input)", to="input.is_floating_point()"),
    call("ops.is_complex(input)", to="input.is_complex()"),
    note("ops.shape ops.Shape", "The result is a `torch.Size`: a tuple that prints with its class name."),
    runtime("Tensor", f"{_SHARED_METHODS} asnumpy astype clone copy move_to numpy stride to type type_as value"),
    *(unchanged(f"Tensor.{name}(self)") for name in _SHARED_METHODS.split()),
    unchanged("Tensor.type_as(self, other)"),
    unchanged("Tensor.to(self, dtype)", when={"dtype": _cannot_be_a_device}),
    unchanged("Tensor.stride(self, dim, /)", when={"dim": NUMBER}),
    call("Tensor.astype(self, dtype, copy=True)", to="self.to(dtype)", when={"dtype": DTYPE, "copy": ANY}),
    call("Tensor.type(self, dtype)", to="self.to(dtype)", when={"dtype": DTYPE}),
    variant("Tensor.item", to="legacy.item", before="2.2"),
    note("Tensor.astype", "As in MindSpore 2.10, a cast to the same dtype shares memory, whatever `copy` says."),
    note("Tensor.asnumpy Tensor.numpy", "bfloat16 comes back as float32. Every rank must read a sharded parameter."),
    note("Tensor.item", "Before 2.2 the result is a tensor. An index, which 2.10 no longer takes, is accepted."),
    note("Tensor.to Tensor.move_to", '"Ascend" and "GPU" mean the default device. `move_to` always blocks.'),
    note("Tensor.stride Tensor.is_contiguous", "These describe torch's memory layout, which may not be MindSpore's."),
]
