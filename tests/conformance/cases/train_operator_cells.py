"""Cells without weights that wrap a little arithmetic."""

import numpy as np

from ..case import case, floats, ints, layer

CUBE = floats(2, 3, 4)

CASES = [
    *(layer(f"nn.CentralCrop({fraction})", floats(1, 2, 8, 5)) for fraction in (0.5, 0.875, 1.0)),
    layer("nn.CentralCrop(0.3)", floats(1, 7, 10)),
    layer("nn.ImageGradients()", floats(1, 2, 3, 4)),
    layer("nn.ImageGradients()", ints(1, 2, 1, 3, high=9)),
    layer("nn.L1Regularizer(0.5)", CUBE),
    *(layer(f"nn.Moments({arguments})", CUBE) for arguments in ("", "1, True", "(0, 2)")),
    *(layer(f"nn.Norm({arguments})", CUBE) for arguments in ("", "-1, True", "(0, 2)")),
    *(layer(f"nn.ReduceLogSumExp({arguments})", CUBE) for arguments in ("1", "(0, 2), True")),
    *(layer(f"nn.Range({arguments})") for arguments in ("4", "start=1, limit=8, delta=3", "0.5, 2, 0.5")),
    layer("nn.Roll(1, -1)", CUBE, numpy=lambda x: np.roll(x, 1, -1)),
    layer("nn.Roll([1, -2], [0, 1])", CUBE, numpy=lambda x: np.roll(x, (1, -2), (0, 1))),
    *(case("self.op(x), self.op(x, 1)", op=f"nn.{name}()", x=CUBE) for name in ("Tril", "Triu")),
]
