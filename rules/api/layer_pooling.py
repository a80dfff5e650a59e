"""Poolings."""

from collections.abc import Mapping

from ..interface.mapping import Entry, call, note, runtime, stock_class
from ..questions.guards import NUMBER, Argument, Guard, equals, literal


def _mode(name: str) -> Guard:
    return literal(lambda found: isinstance(found, str) and found.lower() == name)


def _has_no_padding_before(arguments: Mapping[str, Argument]) -> bool:
    """With a kernel and a stride of 2, 'same' adds at most one pixel at the end, as `ceil_mode` does."""
    return equals(2, (2, 2))(arguments["kernel_size"]) and equals(2, (2, 2))(arguments["stride"])


_WINDOW = "kernel_size=1, stride=1, pad_mode='valid', padding=0"
_MAX = f"{_WINDOW}, dilation=1, return_indices=False, ceil_mode=False"
_AVG = f"{_WINDOW}, ceil_mode=False, count_include_pad=True"
_OMIT = "padding=0, dilation=1, return_indices=False, ceil_mode=False, count_include_pad=True"
_MAX_OPTIONS = "padding=padding, dilation=dilation, return_indices=return_indices, ceil_mode=ceil_mode"
_AVG_OPTIONS = "padding=padding, ceil_mode=ceil_mode, count_include_pad=count_include_pad"


def _layer(name: str, parameters: str, options: str) -> list[Entry]:
    signature, start = f"nn.{name}({parameters})", f"nn.{name}(kernel_size, stride=stride"
    return [
        call(signature, to=f"{start})", when={"pad_mode": _mode("valid")}),
        call(signature, to=f"{start}, {options})", when={"pad_mode": _mode("pad")}, omit=_OMIT),
        stock_class(f"nn.{name}", f"nn.{name}"),
    ]


def _same_layer(name: str, parameters: str, uncounted: str) -> list[Entry]:
    signature, start = f"nn.{name}({parameters})", f"nn.{name}(kernel_size, stride=stride"
    same = {"pad_mode": _mode("same")}
    three_by_one = {"kernel_size": equals(3, (3, 3)), "stride": equals(1, (1, 1))}
    return [
        call(signature, to=f"{start}, ceil_mode=True)", when=same, where=_has_no_padding_before),
        call(signature, to=f"{start}, padding=1{uncounted})", when=same | three_by_one),
    ]


_ADAPTIVE_LAYERS = "AdaptiveAvgPool1d AdaptiveAvgPool2d AdaptiveAvgPool3d AdaptiveMaxPool1d AdaptiveMaxPool2d"
_ADAPTIVE_FUNCTIONS = (
    "adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool1d adaptive_max_pool2d"
)

MAPPINGS = [
    runtime("nn", "AvgPool1d AvgPool2d AvgPool3d LPPool1d LPPool2d MaxPool1d MaxPool2d MaxPool3d MaxUnpool2d"),
    runtime("nn", f"{_ADAPTIVE_LAYERS} AdaptiveMaxPool3d"),
    runtime("ops", "AvgPool AvgPool3D MaxPool MaxPool3D MaxPoolWithArgmax MaxPoolWithArgmaxV2"),
    runtime("ops", "AdaptiveAvgPool2D AdaptiveAvgPool3D AdaptiveMaxPool2D"),
    runtime("ops", "avg_pool1d avg_pool2d avg_pool3d lp_pool1d lp_pool2d max_pool2d max_pool3d max_unpool2d"),
    runtime("ops", f"{_ADAPTIVE_FUNCTIONS} adaptive_max_pool3d"),
    *(entry for rank in (1, 2, 3) for entry in _layer(f"MaxPool{rank}d", _MAX, _MAX_OPTIONS)),
    *(entry for rank in (1, 2) for entry in _layer(f"AvgPool{rank}d", _AVG, _AVG_OPTIONS)),
    *_same_layer("MaxPool2d", _MAX, ""),
    *_same_layer("AvgPool2d", _AVG, ", count_include_pad=False"),
    *(call(f"nn.{name}(output_size)", to=f"nn.{name}(output_size)") for name in _ADAPTIVE_LAYERS.split()),
    *(stock_class(f"nn.{name}", f"nn.{name}") for name in _ADAPTIVE_LAYERS.split()),
    *(
        call(f"ops.{name}(input, output_size)", to=f"F.{name}(input, output_size)")
        for name in _ADAPTIVE_FUNCTIONS.split()
    ),
    call("ops.AdaptiveAvgPool2D(output_size)(input_x)", to="F.adaptive_avg_pool2d(input_x, output_size)"),
    *(
        call(
            f"ops.{name}(kernel_size=1, strides=1, pad_mode='valid')(x)",
            to=f"F.{function}(x, kernel_size, stride=strides)",
            when={"pad_mode": _mode("valid")},
        )
        for name, function in (("MaxPool", "max_pool2d"), ("AvgPool", "avg_pool2d"))
    ),
    call(
        "ops.max_pool2d(x, kernel_size, stride=None, padding=0, dilation=1, return_indices=False, ceil_mode=False)",
        to=f"F.max_pool2d(x, kernel_size, stride=stride, {_MAX_OPTIONS})",
        omit=f"stride=None, {_OMIT}",
    ),
    *(
        call(
            f"ops.{name}(input_x, kernel_size=1, stride=1, padding=0, ceil_mode=False, count_include_pad=True)",
            to=f"F.{name}(input_x, kernel_size, stride=stride, {_AVG_OPTIONS})",
            when={"padding": NUMBER},
            omit=_OMIT,
        )
        for name in ("avg_pool1d", "avg_pool2d")
    ),
    note(
        "nn.AvgPool1d",
        "'same' always gives the documented length. MindSpore returns one window if only one fits without padding.",
    ),
    note(
        "ops.MaxPoolWithArgmax",
        "'same' centres the windows, as `ops.MaxPool` does. MindSpore 2.10 on a CPU puts all the padding at the end.",
    ),
]
