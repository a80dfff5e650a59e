"""Reshaping, transposing, joining, splitting and repeating."""

import numpy as np

from ..case import case, floats, given, ints, layer

VECTOR, MATRIX, CUBE, COLUMN = floats(3), floats(2, 3), floats(2, 3, 2), floats(1, 3, 1)


def each(x, *codes, **options):
    return [case(code, x=x, **options) for code in codes]


CASES = [
    *each(
        MATRIX,
        "ops.reshape(x, (3, -1)), ops.Reshape()(x, (-1,)), ops.reshape(x[:1, :1], ())",
        "shape = x.shape[::-1]\nops.reshape(x, shape), ops.Reshape()(x, shape)",
        "x.reshape(3, 2), x.reshape((6,)), x.reshape([1, -1]), x.reshape(-1), x.reshape(*x.shape, 1)",
        "x.t().view(2, 3), x.t().view((3, 2)), x.t().view(-1), x.t().view_as(x), x.t().reshape_as(x)",
        "ops.ravel(x), x.ravel(), x.resize(2, 2), x.resize((2, 4))",
        "ops.expand_dims(x, -1), ops.ExpandDims()(x, 0), ops.unsqueeze(x, 1), x.expand_dims(axis=1), x.unsqueeze(-2)",
        "ops.atleast_1d(x[0, 0]), ops.atleast_2d([x[0], x]), ops.atleast_3d(x)",
        "ops.t(x), x.t(), x.transpose(1, 0), x.transpose((0, 1)), x.transpose()",
        "ops.concat((x, x * 2)), ops.cat([x, x[:, :1]], axis=-1), ops.Concat(1)((x, x)), ops.Concat()([x])",
        "ops.stack((x, x * 2)), ops.stack([x, -x], -1), ops.Stack(axis=1)((x, -x))",
        "ops.hstack((x, -x)), ops.vstack((x, x[0])), ops.dstack((x, -x))",
        "ops.column_stack((x, x[:, 0])), ops.row_stack((x, -x))",
        "ops.unstack(x), ops.unstack(x, axis=-1), ops.Unstack(1)(x), ops.Unstack(num=2)(x), ops.unbind(x, 1), "
        "x.unbind(1)",
        "ops.split(x, 1), ops.split(x, 2, axis=1), ops.split(x, split_size_or_sections=[1, 2], axis=-1)",
        "ops.Split(1, 3)(x), ops.Split(output_num=2)(x), ops.Split()(x)",
        "x.split(2, 1), x.split(1), x.split([2, 1], axis=1), x.split(split_size_or_sections=2, axis=1)",
        "ops.chunk(x, 2, 1), ops.chunk(x, 5), x.chunk(2, 1), x.chunk(2, axis=1)",
        "ops.tensor_split(x, 2, 1), x.tensor_split((1,), 1), ops.hsplit(x, 3), ops.vsplit(x, 2)",
        "ops.tile(x, (2, 1)), ops.tile(x, (2,)), ops.Tile()(x, (2, 1, 2)), x.tile((1, 2)), x.tile(2, 1)",
        "counts = (1,) * 2 + (2,)\nops.tile(x, counts), ops.Tile()(x, counts), x.tile(reps=counts)",
        "ops.repeat_elements(x, 2), ops.repeat_elements(x, rep=2, axis=-1)",
        "ops.repeat_interleave(x, 2), ops.repeat_interleave(x, 2, 1), ops.repeat_interleave(x, [1, 2], axis=0)",
        "x.repeat_interleave(2), x.repeat_interleave(2, dim=1), x.repeat_interleave([2, 0, 1], 1)",
        "ops.flip(x, (1,)), ops.reverse(x, [0, -1]), ops.ReverseV2(axis=[1])(x), x.flip((0,)), x.reverse([1])",
        "ops.fliplr(x), ops.flipud(x), x.fliplr(), x.flipud(), ops.rot90(x, 1, (0, 1)), x.rot90(-1, (0, 1))",
        "ops.tril(x), ops.triu(x, 1), ops.Tril(-1)(x), ops.Triu()(x), x.tril(diagonal=1), x.triu()",
        "ops.diagonal(x, 1), x.diagonal(), x.diagonal(offset=-1, axis1=1, axis2=0)",
        "x.narrow(1, 1, 2), x.narrow(axis=0, start=1, length=1)",
    ),
    *each(
        CUBE,
        "ops.flatten(x), ops.Flatten()(x), ops.flatten(x, start_dim=0, end_dim=1), ops.flatten(x, 'F')",
        "x.flatten(), x.flatten(start_dim=1), x.flatten(0, 1), x.flatten('F'), x.flatten(order='C', end_dim=1)",
        "ops.transpose(x, (2, 0, 1)), ops.Transpose()(x, (0, -1, 1)), ops.permute(x, (1, 2, 0))",
        "order = (2, 0, 1)\nops.transpose(x, order), ops.Transpose()(x, order), ops.permute(x, order), "
        "x.transpose(order)",
        "x.transpose(2, 0, 1), x.transpose((1, 0, 2)), x.transpose([0, 2, 1]), x.transpose(), x.transpose(0, 2)",
        "order = (2, 0, 1)\nx.transpose(*order), x.permute(*order), x.permute(order), x.permute(1, 0, 2)",
        "ops.swapaxes(x, 0, 1), ops.swapdims(x, -1, 1), x.swapaxes(1, 2), x.swapdims(0, 1)",
        "ops.movedim(x, 0, 2), ops.moveaxis(x, (0, 1), (2, 0)), x.movedim(2, 0), x.moveaxis(0, 1)",
        "ops.dsplit(x, 2), x.dsplit(2), x.hsplit((1,)), x.vsplit(2)",
    ),
    *each(
        COLUMN,
        "ops.squeeze(x), ops.squeeze(x, ()), ops.squeeze(x, 0), ops.squeeze(x, axis=(0, -1)), ops.squeeze(x, 1)",
        "ops.Squeeze()(x), ops.Squeeze(-1)(x), ops.Squeeze(axis=(0, 2))(x)",
        "x.squeeze(), x.squeeze(0), x.squeeze(axis=-1), x.squeeze((0, 1)), x.squeeze(None), x.squeeze(())",
        "ops.broadcast_to(x, (2, -1, 2)), ops.BroadcastTo((2, 1, 3, 1))(x), x.broadcast_to((1, 3, 2))",
        "shape = (2,) + x.shape\nops.broadcast_to(x, shape), x.broadcast_to(shape=shape)",
        "x.expand(2, 3, 1), x.expand((1, 3, 2)), x.broadcast_to(2, 3, 1), x.expand_as(x.tile((2, 1, 1)))",
    ),
    *each(
        VECTOR,
        "ops.flatten(x), ops.Flatten()(x), ops.flatten(x[0])",
        "ops.meshgrid(x, x[:2]), ops.meshgrid(x, x[:2], indexing='ij'), ops.Meshgrid()((x, x[:2]))",
        "ops.diag(x), ops.Diag()(x), x.diag()",
        "ops.diag_embed(x, 1), ops.diagflat(x, -1), x.diagflat()",
    ),
    *each(floats(2, 2), "ops.diag(x), ops.DiagPart()(x)"),
    case("shape = x.shape[:1] + (2,)\nops.BroadcastTo(shape)(x)", x=floats(3, 1)),
    case("ops.reshape(x, shape), x.reshape(shape)", x=MATRIX, shape=given([3, 2], "int32"), host=True),
    case("ops.expand(x, shape), x.expand(shape)", x=VECTOR, shape=given([2, 3], "int32"), host=True, dialect="2.0"),
    case("x.repeat_interleave(counts, 0)", x=MATRIX, counts=given([2, 1], "int32"), host=True),
    case("x.view(ms.int32)", x=given([1.0, -2.0])),
    case("x.diag(1)", x=MATRIX, numpy=lambda x: np.diag(x, 1)),
    case("ops.Pack(1)((x, -x)), ops.Unpack(1)(x)", x=MATRIX, numpy=lambda x: (np.stack((x, -x), 1), tuple(x.T))),
    case("ops.SplitV([1, -1], 1, 2)(x)", x=MATRIX, numpy=lambda x: np.split(x, [1], 1)),
    case("ops.Split(1, 2)(x)[0].reshape(2, 1)", x=MATRIX, raises=True),
    case("ops.transpose(x, input_perm=(1, 0)), ops.tile(x, multiples=(1, 2))", x=MATRIX, dialect="2.0"),
    layer("ops.DepthToSpace(2)", floats(1, 8, 1, 2)),
    layer("ops.SpaceToDepth(2)", floats(1, 2, 2, 4)),
    layer("ops.ReverseSequence(seq_dim=1)", CUBE, given([2, 3], "int32")),
    case("ops.reverse_sequence(x, n, 0, 2), x.reverse_sequence(n, 0, 2)", x=floats(3, 1, 2), n=given([3, 1], "int32")),
    case(
        "ops.roll(x, 1), ops.roll(x, (1, -1), (0, 1)), x.roll(1, 1), ops.Roll(2, 1)(x), ops.Roll(shift=1, axis=0)(x)",
        x=MATRIX,
        numpy=lambda x: [np.roll(x, *how) for how in [(1,), ((1, -1), (0, 1)), (1, 1), (2, 1), (1, 0)]],
    ),
    # What these mean depends on the dialect.
    *(
        case(code, x=MATRIX, dialect=dialect)
        for dialect in ("2.10", "2.10 graph", "2.0")
        for code in ["x.transpose(0, 1), x.transpose(-2, -1), x.transpose(1, 0)", "x[None].squeeze(())"]
    ),
    case("x.transpose(0, 2, 1), x.transpose(), x.transpose((1, 0, 2))", x=CUBE, dialect="2.0"),
    case("x.repeat(2, 1), x.repeat(2), x.repeat([1, 2], 0), x.repeat(2, axis=-1)", x=MATRIX, dialect="2.0"),
    case("x.repeat(2, 1), x.repeat((2, 1, 2))", x=MATRIX, numpy=lambda x: (np.tile(x, (2, 1)), np.tile(x, (2, 1, 2)))),
    case("ops.split(x, 1, 3)", x=MATRIX, dialect="1.10", numpy=lambda x: np.split(x, 3, 1)),
    case(
        "ops.split(x, 1, output_num=3), ops.split(x, axis=0, output_num=2)",
        x=MATRIX, numpy=lambda x: (np.split(x, 3, 1), np.split(x, 2)),
    ),
    case("x.repeat(2, axis=1)", x=ints(2, 2), numpy=lambda x: x.repeat(2, axis=1)),
    # The first call of each shows which meaning the second has.
    case("x.repeat(2, 0), x.repeat(2, 1)", x=MATRIX, numpy=lambda x: (x.repeat(2, 0), x.repeat(2, 1))),
    case("x.repeat(2, axis=0), x.repeat(3)", x=MATRIX, numpy=lambda x: (x.repeat(2, 0), x.repeat(3))),
    case(
        "x.repeat(2, -1), x.repeat(2, 1), ms.mint.abs(x)",
        x=MATRIX, numpy=lambda x: (x.repeat(2, -1), np.tile(x, (2, 1)), abs(x)),
    ),
]  # fmt: skip
