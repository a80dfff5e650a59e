"""Poolings. The inputs are negative, so that padding with zeros would show in a maximum."""

import numpy as np

from ..case import case, floats, given, layer

SIGNAL, IMAGE, VOLUME = (floats(1, 2, *shape, high=-0.1) for shape in [(7,), (4, 5), (3, 2, 4)])
TIES = given([[[[1, 1, 0], [1, 0, 2], [2, 2, 2]]]])

WINDOWS = [
    "2", "kernel_size=3, stride=2", "3, 2, 'same'", "2, 2, 'SAME'", "3, 1, 'same'", "2, 1, 'same'", "1, 3, 'same'",
    "3, 2, 'pad', 1", "2, 2, 'pad', ceil_mode=True",
]  # fmt: skip

CASES = [
    *(layer(f"nn.MaxPool2d({window})", IMAGE) for window in WINDOWS),
    *(layer(f"nn.AvgPool2d({window})", IMAGE) for window in WINDOWS),
    *(
        layer(f"nn.{code}", IMAGE)
        for code in [
            "MaxPool2d((2, 4), (1, 3), 'same')", "MaxPool2d(2, 1, 'pad', (1, 0), 2, True)", "AvgPool2d(7, 4, 'same')",
            "AvgPool2d((2, 4), (1, 3), 'same')", "AvgPool2d(3, 2, 'pad', 1, True, False)",
            "AvgPool2d(3, 2, 'pad', (1, 0), True)", "AvgPool2d(2, 2, divisor_override=3)",
            "AvgPool2d(3, 2, 'same', count_include_pad=False)",
            "AvgPool2d(3, 2, 'same', ceil_mode=True)", "AvgPool2d(2, 2, 'pad', 1, True)",
            "MaxPool2d(2, 2, 'pad', 1, ceil_mode=True)",
            "AdaptiveAvgPool2d(1)", "AdaptiveAvgPool2d((3, None))", "AdaptiveMaxPool2d((3, 2))",
            "AdaptiveMaxPool2d(2, True)", "LPPool2d(2, 2)",
        ]
    ),
    *(
        layer(f"nn.{code}", SIGNAL)
        for code in [
            "MaxPool1d(3)", "MaxPool1d(4, 2, 'same')", "MaxPool1d(3, 2, 'pad', 1, return_indices=True)",
            "AvgPool1d(3, 2)", "AvgPool1d(4, 2, 'same')", "AvgPool1d(3, 2, 'pad', 1)",
            "AvgPool1d(3, 2, 'pad', 1, count_include_pad=False)", "LPPool1d(2, 3, 2)",
        ]
    ),
    *(layer(f"nn.Adaptive{kind}Pool1d({size})", floats(1, 2, 6)) for kind in ("Avg", "Max") for size in (1, 3)),
    *(
        layer(f"nn.{code}", VOLUME)
        for code in [
            "MaxPool3d(2)", "MaxPool3d(3, 2, 'same')", "MaxPool3d(2, 2, 'pad', 1, return_indices=True)", "AvgPool3d(2)",
            "AvgPool3d((2, 2, 3), 2, 'same')", "AvgPool3d(2, 2, 'pad', 1, count_include_pad=False)",
            "AdaptiveAvgPool3d((2, 1, 3))", "AdaptiveMaxPool3d((2, 1, 3), True)",
        ]
    ),
    layer(
        "nn.AvgPool1d(3, 2, 'same')", floats(1, 1, 4),
        numpy=lambda x: np.stack([x[..., :3].mean(-1), x[..., 2:].mean(-1)], -1),
    ),
    layer("nn.MaxPool2d(2)", TIES),
    layer("nn.MaxPool2d(2, 1, 'pad', 1)", TIES),
    layer("nn.MaxPool2d(2, 2)", floats(2, 2, 4)),
    layer("nn.MaxPool2d(2, padding=1)", IMAGE, raises=True),
    *(
        layer(f"ops.{code}", IMAGE)
        for code in [
            "MaxPool(2)", "MaxPool(kernel_size=3, strides=2, pad_mode='SAME')", "MaxPool(1, 2, 'same')",
            "AvgPool(2, 2)", "AvgPool(3, 2, 'same')", "MaxPoolWithArgmaxV2(2)",
            "MaxPoolWithArgmaxV2(3, 2, 1, ceil_mode=True, argmax_type=ms.int32)", "AdaptiveAvgPool2D((3, 2))",
            "AdaptiveMaxPool2D((3, 2))",
        ]
    ),
    layer("ops.MaxPoolWithArgmax(3, 2, 'same')", floats(1, 2, 4, 6)),
    case(
        "self.op(x)[0]", op="ops.MaxPoolWithArgmax((1, 3), 2, 'same')", x=floats(1, 1, 1, 3),
        numpy=lambda x: np.stack([x[..., :2].max(-1), x[..., 1:].max(-1)], -1),
    ),
    layer("nn.AvgPool2d(2, 2, ceil_mode=True)", IMAGE, grad=False),
    layer("ops.MaxPoolWithArgmax(2, 2)", floats(2, 2, 2, 2)),
    *(
        layer(f"ops.{code}", VOLUME)
        for code in [
            "MaxPool3D(2)", "MaxPool3D((1, 2, 3), (1, 2, 2), 'same')", "MaxPool3D(2, 2, 'pad', (1, 0, 0, 1, 1, 0))",
            "MaxPool3D(2, 2, 'pad', 0, True)", "AvgPool3D((1, 2, 2), 2)", "AvgPool3D(2, 2, 'same')",
            "AvgPool3D(2, 2, 'same', count_include_pad=False)", "AvgPool3D(2, 2, 'pad', 1, True)",
            "AvgPool3D(2, 2, 'pad', (1, 0, 0, 1, 1, 0), True, divisor_override=5)", "AdaptiveAvgPool3D((2, None, 3))",
        ]
    ),
    *(
        case(f"ops.{code}", x=IMAGE)
        for code in [
            "max_pool2d(x, 2)", "max_pool2d(x, 3, 2, 1, 1, True, True)", "avg_pool2d(x, 2)", "avg_pool2d(x, 3, 2, 1)",
            "avg_pool2d(x, 2, 2, (1, 0, 0, 1), False, False)", "avg_pool2d(x, 2, 2, 0, True, True, 3)",
            "adaptive_avg_pool2d(x, (3, 2))", "adaptive_max_pool2d(x, 3)", "adaptive_max_pool2d(x, (2, 3), True)",
            "lp_pool2d(x, 2, 2, 1)",
        ]
    ),
    *(
        case(f"ops.{code}", x=SIGNAL)
        for code in [
            "avg_pool1d(x, 2)", "avg_pool1d(x, 3, 2, 1, True, False)", "lp_pool1d(x, 2, 2)",
            "adaptive_avg_pool1d(x, 1)", "adaptive_max_pool1d(x, 1)",
        ]
    ),
    *(
        case(f"ops.{code}", x=VOLUME)
        for code in [
            "max_pool3d(x, 2)", "max_pool3d(x, 2, 2, 0, 1, True, True)", "avg_pool3d(x, 2)", "avg_pool3d(x, 2, 2, 1)",
            "adaptive_avg_pool3d(x, (2, 1, 3))", "adaptive_max_pool3d(x, (2, 1, 3))",
        ]
    ),
    *(
        case(f"y, where = ops.max_pool2d(x, 2, return_indices=True)\n{code}", x=floats(1, 2, 2, 4))
        for code in ["ops.max_unpool2d(y, where, 2)", "nn.MaxUnpool2d(2)(y, where)"]
    ),
]  # fmt: skip
