"""Convolutions and transposed convolutions."""

from ..case import case, floats, layer

SIGNAL, IMAGE, VOLUME = floats(1, 2, 6), floats(1, 2, 4, 5), floats(1, 2, 3, 2, 4)
SMALL = floats(1, 2, 2, 3)

OWN_FORWARD = """
class Centred(nn.Conv2d):
    def construct(self, x):
        y = self.conv2d(x, self.weight - 0.5)
        return self.bias_add(y, self.bias) if self.has_bias else y


class Doubled(nn.Conv1d):
    def construct(self, x):
        return self.squeeze(self.conv2d(self.expand_dims(x, 2), self.weight * self.kernel_size[1]))
"""

CASES = [
    *(
        layer(f"nn.Conv2d(2, 2, {arguments})", IMAGE)
        for arguments in [
            "3", "1, 2", "1, has_bias=True", "3, 2", "(2, 4)", "3, (2, 1), dilation=(1, 2)", "1, 3", "5, 2, group=2",
            "2, 2, 'valid'", "3, 1, 'pad', 1, has_bias=True", "3, 2, 'pad', (1, 0, 0, 2)", "3, 1, 'pad', (1, 1, 2, 2)",
            "2, pad_mode='pad', padding=2, dilation=2, group=2", "3, weight_init='ones'",
        ]
    ),
    *(
        layer(f"nn.Conv1d(2, 2, {arguments})", SIGNAL)
        for arguments in [
            "3", "1, 2", "2, dilation=3", "3, 2, has_bias=True", "2, 2, 'valid'", "3, 2, 'pad', 2, group=2",
        ]
    ),
    *(
        layer(f"nn.Conv3d(2, 2, {arguments})", VOLUME)
        for arguments in [
            "2", "1, 2", "(3, 1, 2), 2, has_bias=True", "2, 1, 'valid', group=2", "2, 2, 'pad', 1",
            "2, 2, 'pad', (1, 0, 0, 1, 1, 1)",
        ]
    ),
    *(
        layer(f"nn.Conv2dTranspose(2, 2, {arguments})", SMALL)
        for arguments in [
            "3", "3, 2, has_bias=True", "4, 2", "1, 2, has_bias=True", "2, 2, dilation=2", "2, 1, 'valid'",
            "(1, 3), 2, 'valid', has_bias=True", "3, 2, 'pad', 1", "3, 2, 'pad', (2, 0, 0, 1), has_bias=True",
            "3, 2, 'pad', 1, 1, has_bias=True", "2, 2, 'pad', output_padding=(0, 1)", "4, 2, 'pad', 1, group=2",
        ]
    ),
    *(
        layer(f"nn.Conv1dTranspose(2, 2, {arguments})", SIGNAL)
        for arguments in ["3, 2", "1, 3, 'valid', has_bias=True", "4, 2, 'pad', 1, has_bias=True"]
    ),
    *(
        layer(f"nn.Conv3dTranspose(2, 1, {arguments})", floats(1, 2, 2, 1, 2))
        for arguments in [
            "3, 2", "(1, 2, 4), 2", "(1, 2, 3), 2, 'valid'", "3, 2, 'pad', 1, output_padding=1, has_bias=True",
            "2, 1, 'pad', (1, 0, 0, 0, 0, 1)",
        ]
    ),
    layer("nn.Conv2d(2, 2, 3, padding=1)", IMAGE, raises=True),
    layer("nn.Conv2d(2, 3, 3, group=2)", IMAGE, raises=True),
    case("nn.Conv1d(2, 1, 3, weight_init=w)(x)", x=SIGNAL, w=floats(1, 2, 3), grad=False),
    case("self.op.kernel_size, self.op.stride, self.op.padding, self.op.group", op="nn.Conv2d(2, 2, 3, 2, 'pad', 1)"),
    case("self.op.kernel_size, self.op.stride, self.op.padding", op="nn.Conv1d(2, 2, 3, 2, 'pad', 1)"),
    case("self.op.has_bias, self.op.in_channels, self.op.pad_mode", op="nn.Conv2d(2, 2, 3)"),
    layer("Centred(2, 1, 3, 2, has_bias=True)", IMAGE, prelude=OWN_FORWARD),
    layer("Doubled(2, 1, 3, 2, 'pad', 1)", SIGNAL, prelude=OWN_FORWARD),
    layer("nn.Conv2dBnAct(2, 2, 3)", IMAGE),
    *(
        layer("nn.Conv2dBnAct(2, 2, 3, 2, has_bn=True, momentum=0.5, activation='relu')", IMAGE, train=True, dialect=v)
        for v in ("2.10", "2.0")
    ),
    *(
        layer(f"ops.Conv2D(2, 3, {arguments})", IMAGE, floats(2, 2, 3, 3))
        for arguments in [
            "mode=1", "pad_mode='same'", "pad_mode='same', stride=2", "1, 'pad', 1, 2",
            "1, 'pad', (0, 1, 2, 0), (1, 1, 2, 1), (1, 1, 1, 2)",
        ]
    ),
    layer("ops.Conv2D(2, 2, group=2)", IMAGE, floats(2, 1, 2, 2)),
    layer("ops.Conv3D(1, 2, pad_mode='same', stride=2)", VOLUME, floats(1, 2, 2, 2, 2)),
    layer("ops.Conv3DTranspose(2, 1, 2, stride=2)", floats(1, 2, 1, 1, 2), floats(2, 1, 2, 2, 2)),
    *(
        case("self.op(x, w, (1, 1, 4, 5))", op=f"ops.{code}", x=SMALL, w=floats(2, 1, 3, 3))
        for code in [
            "Conv2DTranspose(2, 3)", "Conv2DTranspose(2, 3, 'pad', 1, stride=2)",
            "Conv2DBackpropInput(2, 3, 'same', stride=2)",
        ]
    ),
    *(
        case(f"ops.conv2d(x, w{arguments})", x=IMAGE, w=floats(2, 2, 2, 3), b=floats(2))
        for arguments in ["", ", b, 2, 'same'", ", pad_mode='same'", ", b, 2, 'pad', 1", ", None, 1, 'pad', (1, 2), 2"]
    ),
    *(
        case(f"ops.conv1d(x, w{arguments})", x=SIGNAL, w=floats(2, 2, 3), b=floats(2))
        for arguments in ["", ", b, 2, 'same'", ", pad_mode='same'", ", b, 2, 'pad', 1"]
    ),
    *(
        case(f"ops.conv3d(x, w{arguments})", x=VOLUME, w=floats(1, 2, 1, 1, 3), b=floats(1))
        for arguments in ["", ", b, 2, 'same'", ", pad_mode='same'", ", b, 2, 'pad', 1", ", b, 2, 'pad', (1, 0, 2)"]
    ),
]  # fmt: skip
