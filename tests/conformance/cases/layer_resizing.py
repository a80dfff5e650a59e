"""Padding, resizing and sampling."""

import numpy as np

from ..case import case, floats, given, ints, layer

SIGNAL, IMAGE, VOLUME = floats(1, 2, 4), floats(1, 1, 3, 4), floats(1, 1, 2, 3, 2)
GRID = floats(1, 2, 3, 2, low=-1.3, high=1.3)

CASES = [
    *(
        layer(f"nn.{code}", IMAGE)
        for code in [
            "Pad(((0, 0), (0, 0), (1, 0), (0, 2)))", "Pad(((1, 0), (0, 1), (1, 1), (1, 1)), 'CONSTANT')",
            "Pad(((0, 0), (0, 0), (2, 0), (1, 3)), 'REFLECT')",
            "Pad(((0, 1), (0, 0), (3, 0), (1, 2)), mode='SYMMETRIC')", "ConstantPad1d((1, -1), 0.5)",
            "ConstantPad2d(1, 0)", "ConstantPad2d((0, 2), 2.0)", "ConstantPad3d((1, 0, 0, 1, 1, 0), 2.5)",
            "ZeroPad2d((1, 0, 2, -1))", "ZeroPad2d(1)", "ReflectionPad2d(1)", "ReflectionPad2d((2, 0, 1, 2))",
            "ReplicationPad2d((2, 0, 1, 2))",
        ]
    ),
    *(layer(f"nn.{code}", SIGNAL) for code in ["ReflectionPad1d((3, 1))", "ReplicationPad1d(2)"]),
    *(layer(f"nn.{code}", VOLUME) for code in ["ReflectionPad3d(1)", "ReplicationPad3d((1, 0, 0, 1, 2, 0))"]),
    layer("nn.Pad(((1, 2), (2, 0)), 'REFLECT')", ints(3, 3, high=9)),
    layer("nn.Pad(((3, 0), (0, 0)), 'REFLECT')", floats(3, 3), raises=True),
    layer("ops.Pad(((1, 0), (0, 2)))", floats(2, 3)),
    layer("ops.Pad(paddings=((0, 0), (0, 0), (1, 2)))", SIGNAL),
    layer("ops.Pad(((0, 0), (0, 0), (1, 2), (0, 1)))", IMAGE),
    layer("ops.Pad(((1, 0),))", floats(2, 3), raises=True),
    layer("ops.MirrorPad('SYMMETRIC')", floats(2, 3), given([[1, 2], [0, 3]], "int64"), host=True),
    layer("ops.PadV3()", IMAGE, given([1, 0, 0, 2], "int64"), given(0.5), host=True, grad=False),
    *(
        case("self.op(x, (1, 0, 2, 1))", op=f"ops.PadV3({each})", x=IMAGE)
        for each in ["'edge'", "'reflect', False", "'circular'"]
    ),
    *(
        case(f"ops.pad(x, {each})", x=IMAGE)
        for each in [
            "(1, 2)", "[1, -1, 0, 2], value=0.5", "(1, 2, 2, 0), 'reflect'", "(1, 2, 2, 0), mode='replicate'",
            "(1, 2, 2, 0), 'circular'", "()",
        ]
    ),
    case("ops.pad(x, (2, -1), 'reflect'), ops.pad(x, (-1, 2), 'replicate')", x=SIGNAL),
    case("ops.pad(x, ((1, 0), (0, 2)))", x=floats(2, 2), numpy=lambda x: np.pad(x, ((1, 0), (0, 2)))),
    case("ops.pad(x, paddings=((1, 0), (0, 2)))", x=floats(2, 2), numpy=lambda x: np.pad(x, ((1, 0), (0, 2)))),
    *(
        case(f"ops.interpolate(x, {each})", x=IMAGE)
        for each in [
            "(5, 7)", "size=2", "(5, 3), mode='nearest-exact'", "size=(5, 3), mode='bilinear'",
            "[4, 6], mode='bilinear', align_corners=True", "(2, 3), mode='area'", "scale_factor=0.7, mode='area'",
            "scale_factor=1.7, recompute_scale_factor=True", "(5, 6), mode='bicubic'",
            "(5, 6), mode='bicubic', align_corners=True", "(1, 1), mode='bilinear', align_corners=True",
            "scale_factor=(1.5, 2.0), mode='bilinear', recompute_scale_factor=True",
        ]
    ),
    *(case(f"ops.interpolate(x, {each})", x=SIGNAL) for each in ["7", "7, mode='linear'", "2, mode='area'"]),
    *(
        case(f"ops.interpolate(x, {each})", x=VOLUME)
        for each in ["scale_factor=1.7", "(3, 2, 3), mode='trilinear'", "scale_factor=1.7, mode='trilinear'"]
    ),
    case("ops.upsample(x, (4, 5), mode='bilinear')", x=IMAGE),
    case(
        "ops.interpolate(x, sizes=(7,), mode='linear')", x=floats(1, 1, 4),
        numpy=lambda x: np.interp(np.linspace(0, 3, 7), range(4), x[0, 0]).astype(x.dtype)[None, None],
    ),
    case(
        "ops.interpolate(x, scales=(1.0, 1.0, 2.0), coordinate_transformation_mode='asymmetric', mode='linear')",
        x=floats(1, 1, 4), numpy=lambda x: np.interp(np.arange(8) / 2, range(4), x[0, 0]).astype(x.dtype)[None, None],
    ),
    layer("nn.Upsample((5, 6))", IMAGE),
    layer("nn.Upsample(None, 2.0, 'bilinear', True, True)", IMAGE),
    *(
        case("self.op(x, (5, 7)), self.op(x, (2, 1))", op=f"ops.{name}({each})", x=IMAGE)
        for name in ["ResizeBilinearV2", "ResizeNearestNeighborV2"]
        for each in ["", "True", "half_pixel_centers=True"]
    ),
    *(case("self.op(x, (5, 7))", op=f"ops.ResizeBicubic({each})", x=IMAGE) for each in ["", "True", "False, True"]),
    *(layer(f"ops.ResizeNearestNeighbor({each})", IMAGE) for each in ["(5, 7)", "(5, 7), True"]),
    layer("ops.ResizeNearestNeighbor((2, 3), False, True)", IMAGE, numpy=lambda x: x[:, :, [0, 2]][..., [0, 2, 3]]),
    layer("ops.ResizeNearestNeighbor((41, 1))", floats(1, 1, 14, 1), grad=False),
    layer("ops.ResizeNearestNeighbor((5, 7))", ints(1, 1, 3, 4, high=9)),
    *(
        layer(f"ops.ResizeBilinear({each})", IMAGE, dialect="2.0", grad="False, True" not in each)
        for each in ["(5, 7)", "(2, 6), align_corners=True", "(4, 3), False, True"]
    ),
    *(
        case(f"self.op(x, {each})", op=f"nn.ResizeBilinear({half})", x=IMAGE, dialect="2.0", grad=not half)
        for half, each in [("", "(4, 5)"), ("", "scale_factor=2, align_corners=True"), ("True", "size=[2, 5]")]
    ),
    *(
        case(f"ops.grid_sample(x, grid{each})", x=IMAGE, grid=GRID)
        for each in ["", ", 'nearest', 'border'", ", padding_mode='reflection', align_corners=True"]
    ),
    layer("ops.GridSampler2D(align_corners=True)", IMAGE, GRID),
    case("ops.affine_grid(x, (1, 1, 2, 3)), ops.affine_grid(x, (1, 1, 2, 3), True)", x=floats(1, 2, 3)),
]  # fmt: skip
