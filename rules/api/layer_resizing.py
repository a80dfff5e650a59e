"""Padding, resizing and sampling."""

import ast

from ..interface.mapping import alias, call, note, runtime, stock_class
from ..questions.guards import NUMBER, SEQUENCE, Argument, either, equals


def _is_flat(padding: Argument) -> bool:
    """MindSpore 1.x took a pair for each axis instead."""
    items: list[ast.expr] = getattr(padding.node, "elts", [])
    return bool(padding.length) and not any(isinstance(item, ast.Tuple | ast.List) for item in items)


_CONSTANT_PADS = ["ConstantPad1d", "ConstantPad2d", "ConstantPad3d"]
_OTHER_PADS = ["ZeroPad2d", *(f"{kind}Pad{rank}d" for kind in ("Reflection", "Replication") for rank in (1, 2, 3))]

# 'bicubic' has another kernel in torch.
_SHARED_MODES = {"mode": equals("nearest", "nearest-exact", "linear", "bilinear", "trilinear", "area")}
_DEFAULTS = "size=None, scale_factor=None, mode='nearest', align_corners=None, recompute_scale_factor=None"
_SETTINGS = (
    "size=size, scale_factor=scale_factor, mode=mode, align_corners=align_corners, "
    "recompute_scale_factor=recompute_scale_factor"
)
_ALIGNMENT = "align_corners=False, half_pixel_centers=False"
_BILINEAR_FORMS = {"align_corners": ", align_corners=True", "half_pixel_centers": ""}

MAPPINGS = [
    runtime("nn", " ".join(["Pad", "ResizeBilinear", "Upsample", *_CONSTANT_PADS, *_OTHER_PADS])),
    runtime("ops", "MirrorPad Pad PadV3 pad interpolate"),
    runtime("ops", "ResizeBicubic ResizeBilinear ResizeBilinearV2 ResizeNearestNeighbor ResizeNearestNeighborV2"),
    runtime("ops", "GridSampler2D affine_grid grid_sample"),
    alias("ops.upsample", "ops.interpolate"),
    *(call(f"nn.{name}(padding, value)", to=f"nn.{name}(padding, value)") for name in _CONSTANT_PADS),
    *(call(f"nn.{name}(padding)", to=f"nn.{name}(padding)") for name in _OTHER_PADS),
    call(f"nn.Upsample({_DEFAULTS})", to=f"nn.Upsample({_SETTINGS})", when=_SHARED_MODES, omit=_DEFAULTS),
    *(stock_class(f"nn.{name}", f"nn.{name}") for name in ("Upsample", *_CONSTANT_PADS, *_OTHER_PADS)),
    call(
        "ops.pad(input_x, padding, mode='constant', value=None)",
        to="F.pad(input_x, padding, mode=mode, value=value)",
        when={
            "padding": _is_flat,
            "mode": equals("constant", "reflect", "replicate", "circular"),
            "value": either(equals(None), NUMBER),
        },
        omit="mode='constant', value=None",
    ),
    call(
        f"ops.interpolate(input, {_DEFAULTS})",
        to=f"F.interpolate(input, {_SETTINGS})",
        when=_SHARED_MODES,
        omit=_DEFAULTS,
    ),
    *(
        call(
            signature,
            to=f'F.interpolate(x, size, mode="bilinear"{option})',
            when={flag: equals(True), "size": SEQUENCE},
        )
        for signature in (f"ops.ResizeBilinear(size, {_ALIGNMENT})(x)", f"ops.ResizeBilinearV2({_ALIGNMENT})(x, size)")
        for flag, option in _BILINEAR_FORMS.items()
    ),
    *(
        call(
            "ops.grid_sample(input, grid, mode='bilinear', padding_mode='zeros', align_corners=None)",
            to=f"F.grid_sample(input, grid, mode=mode, padding_mode=padding_mode, align_corners={aligned})",
            when={"align_corners": equals(*given)},
            omit="mode='bilinear', padding_mode='zeros'",
        )
        for aligned, given in ((False, (None, False)), (True, (True,)))
    ),
    note("ops.pad", "Also takes the form of MindSpore 1.x: `paddings`, a pair for every axis from the first."),
    note(
        "ops.interpolate",
        "Also takes `sizes`, `scales` and `coordinate_transformation_mode`, the keywords of MindSpore 1.x, "
        "in the 'linear' and 'bilinear' modes.",
    ),
    note("ops.ResizeNearestNeighbor", "`half_pixel_centers` works as documented. MindSpore 2.10 on a CPU ignores it."),
]
