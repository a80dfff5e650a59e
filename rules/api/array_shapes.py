"""Reshaping, transposing, joining, splitting and repeating."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..interface.mapping import Lowering, alias, call, note, runtime, unchanged, variant
from ..interface.values import Kind
from ..questions.guards import ANY, NOT_LITERAL, NUMBER, SEQUENCE, Argument, either, equals, literal


def not_tensor(argument: Argument) -> bool:
    """MindSpore takes a shape or an axis as a tensor too, which torch refuses."""
    return not argument.values.include(Kind.TENSOR)


def written_out(argument: Argument) -> bool:
    return bool(argument.length)


def with_sizes(signature: str, to: str, sizes: str) -> Iterator[Lowering]:
    """`to` holds `*sizes`. A tuple that is written out is spliced; any other is passed whole, as it may be empty."""
    yield call(signature, to=to, when={sizes: written_out})
    yield call(signature, to=to.replace(f"*{sizes}", sizes), when={sizes: not_tensor})


# torch squeezes nothing for an empty tuple, and refuses None.
SOME_AXES = either(NUMBER, written_out)
ALL_AXES = equals(None, ())


def _not_one(rest: Argument) -> bool:
    return rest.length != 1


def _no_tensor_or_dtype(argument: Argument) -> bool:
    return not argument.values.include(Kind.TENSOR, Kind.DTYPE)


def _may_be_identity(args: list[Argument], _: Mapping[str, Argument]) -> bool:
    """Whether two axes may list those of a matrix in their own order."""
    if len(args) != 2:
        return False
    return args[0].literal in (0, -2, NOT_LITERAL) and args[1].literal in (1, -1, NOT_LITERAL)


def _may_tile(args: list[Argument], keywords: Mapping[str, Argument]) -> bool:
    return len(args) <= 2 and "axis" not in keywords


def _cannot_tile(args: list[Argument], keywords: Mapping[str, Argument]) -> bool:
    """An axis of 0 or less would be no count of copies."""
    last = args[1].literal if len(args) == 2 else None
    return "axis" in keywords or (isinstance(last, int) and last <= 0)


def _names_no_axis(args: list[Argument], keywords: Mapping[str, Argument]) -> bool:
    return any(argument.length == 0 for argument in (*args, *keywords.values()))


_SHARED_METHODS = {
    "reshape_as": "other", "ravel": "", "unsqueeze": "dim", "swapaxes": "axis0, axis1", "swapdims": "dim0, dim1",
    "t": "", "movedim": "source, destination", "moveaxis": "source, destination", "unbind": "dim=0",
    "expand_as": "other", "narrow": "dim, start, length", "flip": "dims", "fliplr": "", "flipud": "",
    "rot90": "k, dims", "tril": "diagonal=0", "triu": "diagonal=0", "diagflat": "offset=0",
    "diagonal": "offset=0, axis1=0, axis2=1, /", "chunk": "chunks, dim=0", "tensor_split": "sections, axis=0, /",
}  # fmt: skip

_RESHAPING = [
    runtime("ops", "Reshape reshape ravel Flatten flatten ExpandDims expand_dims unsqueeze Squeeze squeeze"),
    runtime("ops", "BroadcastTo broadcast_to expand atleast_1d atleast_2d atleast_3d DepthToSpace SpaceToDepth"),
    *with_sizes("ops.reshape(input, shape)", "input.reshape(*shape)", "shape"),
    *with_sizes("ops.Reshape()(input, shape)", "input.reshape(*shape)", "shape"),
    *with_sizes("ops.broadcast_to(input, shape)", "input.expand(*shape)", "shape"),
    *with_sizes("ops.BroadcastTo(shape)(input)", "input.expand(*shape)", "shape"),
    call("ops.ravel(input)", to="input.flatten()"),
    call(
        "ops.flatten(input, order='C', *, start_dim=1, end_dim=-1)",
        to="torch.flatten(input, start_dim, end_dim=end_dim)",
        when={"start_dim": literal(lambda start: start != 1)},  # from axis 1, a vector is flat already
        omit="end_dim=-1",
    ),
    call("ops.Flatten()(input_x)", to="input_x.reshape(input_x.shape[0], -1)"),
    note("ops.Flatten", "Once inlined as a `reshape`, it raises an error for an empty batch."),
    call("ops.expand_dims(input_x, axis)", to="input_x.unsqueeze(axis)"),
    call("ops.ExpandDims()(input_x, axis)", to="input_x.unsqueeze(axis)"),
    call("ops.unsqueeze(input, dim)", to="input.unsqueeze(dim)"),
    *(
        lowering
        for signature in ("ops.squeeze(input, axis=None)", "ops.Squeeze(axis=())(input)")
        for lowering in (
            call(signature, to="input.squeeze()", when={"axis": ALL_AXES}),
            call(signature, to="input.squeeze(axis)", when={"axis": SOME_AXES}),
        )
    ),
    runtime("Tensor", "reshape view view_as resize flatten expand_dims squeeze broadcast_to expand"),
    *(
        lowering
        for name in ("reshape", "expand")
        for lowering in (
            unchanged(f"Tensor.{name}(self, shape, /)", when={"shape": not_tensor}),
            unchanged(f"Tensor.{name}(self, /, *shape)", when={"shape": _not_one}),
        )
    ),
    call("Tensor.view(self, shape, /)", to="self.reshape(shape)", when={"shape": _no_tensor_or_dtype}),
    call("Tensor.view(self, /, *shape)", to="self.reshape(*shape)", when={"shape": _not_one}),
    call("Tensor.view_as(self, other)", to="self.reshape_as(other)"),
    unchanged("Tensor.broadcast_to(self, shape, /)", when={"shape": SEQUENCE}),
    call("Tensor.broadcast_to(self, shape)", to="self.expand(shape)", when={"shape": not_tensor}),
    unchanged("Tensor.flatten(self, *, start_dim=0, end_dim=-1)"),
    unchanged("Tensor.flatten(self, start_dim, end_dim=-1)", when={"start_dim": NUMBER}),
    call("Tensor.expand_dims(self, axis)", to="self.unsqueeze(axis)"),
    unchanged("Tensor.squeeze(self)"),
    unchanged("Tensor.squeeze(self, axis, /)", when={"axis": SOME_AXES}),
    call("Tensor.squeeze(self, axis)", to="self.squeeze(axis)", when={"axis": SOME_AXES}),
    variant("Tensor.squeeze", to="legacy.squeeze", before="2.5", differs=_names_no_axis),
    note("ops.squeeze ops.Squeeze Tensor.squeeze", "As in 2.10, an axis longer than 1 stays; 2.0 raises an error."),
    note(
        "ops.reshape ops.Reshape ops.transpose ops.Transpose ops.broadcast_to ops.BroadcastTo ops.split ops.Split "
        "ops.slice ops.Slice Tensor.reshape Tensor.view Tensor.transpose",
        "As in MindSpore 2.10, the result may share memory with the input, so a write to one can show in the other. "
        "MindSpore 2.0 always copies.",
    ),
]

_TRANSPOSING = [
    runtime("ops", "Transpose transpose permute swapaxes swapdims movedim moveaxis t"),
    *with_sizes("ops.transpose(input, dims)", "input.permute(*dims)", "dims"),
    *with_sizes("ops.Transpose()(input, dims)", "input.permute(*dims)", "dims"),
    *with_sizes("ops.permute(input, axis)", "input.permute(*axis)", "axis"),
    call("ops.swapaxes(input, axis0, axis1)", to="input.transpose(axis0, axis1)"),
    call("ops.swapdims(input, dim0, dim1)", to="input.transpose(dim0, dim1)"),
    call("ops.movedim(x, source, destination)", to="x.movedim(source, destination)"),
    call("ops.moveaxis(x, source, destination)", to="x.movedim(source, destination)"),
    call("ops.t(input)", to="input.t()"),
    runtime("Tensor", "transpose permute"),
    unchanged("Tensor.permute(self, /, *dims)"),
    unchanged("Tensor.transpose(self, dim0, dim1)"),
    call("Tensor.transpose(self, a, b, c, /, *others)", to="self.permute(a, b, c, *others)"),
    call("Tensor.transpose(self, axes, /)", to="self.permute(*axes)", when={"axes": written_out}),
    call("Tensor.transpose(self, axes, /)", to="self.permute(axes)", when={"axes": SEQUENCE}),
    variant(
        "Tensor.transpose",
        to="legacy.transpose",
        before="2.5",
        in_graph_mode=True,
        differs=_may_be_identity,
        warning="`transpose(0, 1)` swaps the axes of a matrix in recent PyNative mode, but leaves them in place "
        "in graph mode and in older versions",
    ),
]

_JOINING = [
    runtime("ops", "Concat concat cat Stack stack hstack vstack dstack column_stack row_stack"),
    runtime("ops", "Unstack unstack unbind Split SplitV split chunk tensor_split hsplit vsplit dsplit"),
    alias("ops.Pack", "ops.Stack"),
    alias("ops.Unpack", "ops.Unstack"),
    call("ops.concat(tensors, axis=0)", to="torch.cat(tensors, dim=axis)", omit="dim=0"),
    call("ops.cat(tensors, axis=0)", to="torch.cat(tensors, dim=axis)", omit="dim=0"),
    call("ops.Concat(axis=0)(tensors)", to="torch.cat(tensors, dim=axis)", omit="dim=0"),
    call("ops.stack(tensors, axis=0)", to="torch.stack(tensors, dim=axis)", omit="dim=0"),
    call("ops.Stack(axis=0)(input_x)", to="torch.stack(input_x, dim=axis)", omit="dim=0"),
    *(call(f"ops.{name}(tensors, /)", to=f"torch.{name}(tensors)") for name in ("hstack", "vstack", "dstack")),
    call("ops.unstack(input_x, axis=0)", to="input_x.unbind(axis)"),
    call("ops.Unstack(axis=0, num=None)(input_x)", to="input_x.unbind(axis)", when={"num": ANY}),
    call("ops.unbind(input, dim=0)", to="input.unbind(dim)"),
    call(
        "ops.split(tensor, split_size_or_sections, axis=0)",
        to="tensor.split(split_size_or_sections, dim=axis)",
        omit="dim=0",
    ),
    call("ops.split(x, /, axis=0, *, output_num)", to="x.chunk(output_num, dim=axis)", omit="dim=0"),
    variant("ops.split", to="legacy.split", before="2.0"),
    note(
        "ops.split", "Version 1 takes `(x, axis, output_num)`. A call with `output_num=` means that in every dialect."
    ),
    call("ops.Split(axis=0, output_num=1)(input_x)", to="input_x.chunk(output_num, dim=axis)", omit="dim=0"),
    call("ops.chunk(input, chunks, axis=0)", to="input.chunk(chunks, dim=axis)", omit="dim=0"),
    runtime("Tensor", "split hsplit vsplit dsplit"),
    unchanged("Tensor.split(self, split_size, dim=0)"),
    call(
        "Tensor.split(self, split_size_or_sections, axis=0)",
        to="self.split(split_size_or_sections, dim=axis)",
        omit="dim=0",
    ),
    call("Tensor.chunk(self, chunks, axis)", to="self.chunk(chunks, dim=axis)"),
]

_REPEATING = [
    runtime("ops", "Tile tile repeat_elements repeat_interleave Meshgrid meshgrid"),
    *with_sizes("ops.tile(input, dims)", "input.tile(*dims)", "dims"),
    *with_sizes("ops.Tile()(input, dims)", "input.tile(*dims)", "dims"),
    call("ops.repeat_elements(x, rep, axis=0)", to="x.repeat_interleave(rep, dim=axis)"),
    call(
        "ops.repeat_interleave(input, repeats, axis=None)",
        to="input.repeat_interleave(repeats, dim=axis)",
        when={"repeats": NUMBER},
        omit="dim=None",
    ),
    runtime("Tensor", "tile repeat repeat_interleave"),
    unchanged("Tensor.tile(self, /, *dims)"),
    unchanged("Tensor.repeat(self, /, *repeats)"),
    call(
        "Tensor.repeat(self, repeats, *, axis)",
        to="self.repeat_interleave(repeats, dim=axis)",
        when={"repeats": NUMBER},
    ),
    unchanged("Tensor.repeat_interleave(self, repeats, dim=None)", when={"repeats": NUMBER}),
    variant(
        "Tensor.repeat",
        to="legacy.repeat",
        before="2.5",
        differs=_may_tile,
        warning="`repeat` tiles the tensor in recent versions, but repeats each element in older ones",
        shown_by=_cannot_tile,
    ),
    note(
        "Tensor.repeat",
        "A call with `axis=`, or with 0 or less as its second argument, repeats each element in every dialect, as "
        "older versions do. So do the other calls in its file, unless the project uses `mint`.",
    ),
]

_REORDERING = [
    runtime("ops", "ReverseV2 reverse flip fliplr flipud rot90 Roll roll ReverseSequence reverse_sequence"),
    runtime("ops", "Tril tril Triu triu Diag diag DiagPart diagonal diag_embed diagflat"),
    call("ops.flip(input, dims)", to="input.flip(dims)"),
    call("ops.reverse(x, axis)", to="x.flip(axis)"),
    call("ops.ReverseV2(axis)(input)", to="input.flip(axis)"),
    call(
        "ops.roll(input, shifts, dims=None)",
        to="torch.roll(input, shifts, dims=dims)",
        when={"dims": either(NUMBER, SEQUENCE, equals(None))},
        omit="dims=None",
    ),
    *(
        call(signature, to=f"torch.{name}(input, diagonal=diagonal)", omit="diagonal=0")
        for name in ("tril", "triu")
        for signature in (f"ops.{name}(input, diagonal=0)", f"ops.{name.title()}(diagonal=0)(input)")
    ),
    runtime("Tensor", "reverse reverse_sequence roll diag"),
    call("Tensor.reverse(self, axis)", to="self.flip(axis)"),
    unchanged("Tensor.roll(self, shifts, dims)", when={"dims": either(NUMBER, SEQUENCE)}),
]

MAPPINGS = [
    runtime("Tensor", " ".join(_SHARED_METHODS)),
    *(unchanged(f"Tensor.{name}(self, {parameters})") for name, parameters in _SHARED_METHODS.items()),
    *_RESHAPING,
    *_TRANSPOSING,
    *_JOINING,
    *_REPEATING,
    *_REORDERING,
]
