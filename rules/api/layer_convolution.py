"""Convolutions and transposed convolutions."""

import ast

from ..interface.mapping import Entry, alias, call, note, runtime, stock_class, variant
from ..questions.guards import ANY, NUMBER, Argument, Guard, either, equals

_ONE = equals(1, (1, 1), (1, 1, 1))
_OMIT = "stride=1, padding=0, output_padding=0, dilation=1, groups=1, bias=True"
_WINDOW = "in_channels, out_channels, kernel_size, stride=1, pad_mode='same', padding=0"
_WEIGHTS = "has_bias=False, weight_init=None, bias_init=None"
_SIZES = "in_channels, out_channels, kernel_size, stride=stride"
_REST = "dilation=dilation, groups=group, bias=has_bias"


def _is_quotient(argument: Argument) -> bool:
    """Such as `kernel_size // 2`, which is no tuple whatever its operands are."""
    return isinstance(argument.node, ast.BinOp) and isinstance(argument.node.op, ast.FloorDiv)


def _paddings(name: str) -> dict[str, tuple[str, dict[str, Guard]]]:
    """torch's `padding` for each pad_mode, and when it is exact. `name` is MindSpore's parameter."""
    return {
        "valid": ("", {"pad_mode": equals("valid")}),
        "pad": (f"padding={name}, ", {"pad_mode": equals("pad"), name: either(NUMBER, _is_quotient)}),
        "same": ('padding="same", ', {"pad_mode": equals("same"), "stride": _ONE}),
    }


def _layer(rank: int) -> list[Entry]:
    api, stock = f"nn.Conv{rank}d", f"nn.Conv{rank}d"
    signature = f"{api}({_WINDOW}, dilation=1, group=1, {_WEIGHTS})"
    pointwise = "", {"pad_mode": equals("same"), "kernel_size": _ONE}
    return [
        *(
            call(signature, to=f"{stock}({_SIZES}, {padding}{_REST})", when=when, omit=_OMIT)
            for padding, when in (pointwise, *_paddings("padding").values())
        ),
        stock_class(api, stock),
        variant(api, to=f"legacy.Conv{rank}d", before="2.1"),
    ]


def _transposed_layer(rank: int, parameters: str, extra: str = "") -> list[Entry]:
    api, stock = f"nn.Conv{rank}dTranspose", f"nn.ConvTranspose{rank}d"
    padding, when = _paddings("padding")["pad"]
    return [
        call(
            f"{api}({_WINDOW}, {parameters})", to=f"{stock}({_SIZES}, {padding}{extra}{_REST})", when=when, omit=_OMIT
        ),
        stock_class(api, stock),
        variant(api, to=f"legacy.Conv{rank}dTranspose", before="2.1"),
    ]


def _function(rank: int) -> list[Entry]:
    return [
        call(
            f"ops.conv{rank}d(input, weight, bias=None, stride=1, pad_mode='valid', padding=0, dilation=1, groups=1)",
            to=f"F.conv{rank}d(input, weight, bias=bias, stride=stride, {padding}dilation=dilation, groups=groups)",
            when=when,
            omit="bias=None, stride=1, padding=0, dilation=1, groups=1",
        )
        for padding, when in _paddings("padding").values()
    ]


MAPPINGS = [
    runtime("nn", "Conv1d Conv2d Conv3d Conv1dTranspose Conv2dTranspose Conv3dTranspose Conv2dBnAct"),
    runtime("ops", "Conv2D Conv2DTranspose Conv3D Conv3DTranspose conv1d conv2d conv3d"),
    alias("ops.Conv2DBackpropInput", "ops.Conv2DTranspose"),
    variant("nn.Conv2dBnAct", to="legacy.Conv2dBnAct", before="2.5"),
    *(entry for rank in (1, 2, 3) for entry in (*_layer(rank), *_function(rank))),
    *_transposed_layer(1, f"dilation=1, group=1, {_WEIGHTS}"),
    *_transposed_layer(2, f"output_padding=0, dilation=1, group=1, {_WEIGHTS}"),
    *_transposed_layer(3, f"dilation=1, group=1, output_padding=0, {_WEIGHTS}", "output_padding=output_padding, "),
    *(
        call(
            "ops.Conv2D(out_channel, kernel_size, mode=1, pad_mode='valid', pad=0, stride=1, dilation=1, group=1)"
            "(x, weight)",
            to=f"F.conv2d(x, weight, stride=stride, {padding}dilation=dilation, groups=group)",
            when={"out_channel": ANY, "kernel_size": ANY, "stride": NUMBER, "dilation": NUMBER, **when},
            omit="stride=1, padding=0, dilation=1, groups=1",
        )
        for padding, when in _paddings("pad").values()
    ),
    note(
        "nn.Conv1d nn.Conv1dTranspose",
        "The weight has torch's three axes, without MindSpore's unit height. Checkpoints and initialisers take both.",
    ),
    note("nn.Conv2dTranspose", "As in MindSpore, `output_padding` appends zeros, which do not get the bias."),
    note("nn.Conv2d nn.Conv3d ops.Conv2D ops.Conv2DTranspose ops.BiasAdd", "Channels-last formats are refused."),
    note("nn.Conv2dBnAct nn.DenseBnAct", "`after_fake` only matters to MindSpore's quantisation tools."),
]
