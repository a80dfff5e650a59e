"""The rarer operators on indices, images and sequences, and those that stand for Python's own."""

import numpy as np

from ..case import case, each, floats, given

KERNELS = ("lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic")
SIZE = "Tensor([3, 5], ms.int32)"
MOVE = f"{SIZE}, Tensor([0.7, 1.6]), Tensor([0.3, -0.6])"
BOXES = given([[0, 0, 0.5, 0.5], [0.55, 0.5, 0.05, 0], [0.4, 0.4, 1.2, 1], [0.45, 0.4, 1.1, 1], [0, 0.6, 0.2, 0.9]])
LIMITS = "Tensor(0.5), Tensor(0.1)"
COMBINED = "(x[None, :, None], y[None], Tensor(2, ms.int32), Tensor(5, ms.int32), Tensor(0.5), Tensor(0.1))"
WORDS = "Tensor([[0, 0], [0, 1], [0, 2], [1, 0]]), Tensor([1.0, 2, 3, 4]), Tensor([3, 3])"
TRUTHS = "Tensor([[0, 0], [0, 1], [2, 0]]), Tensor([1.0, 3, 5]), Tensor([3, 2])"
COMPARISONS = "add sub mul div floordiv mod pow eq ge gt le lt max min"

CASES = [
    case(
        each(
            "ops.inplace_add(x, y, (2, 0)), ops.inplace_sub(x, y[:1], 1), ops.inplace_update(x, y, (1, 0))",
            "ops.InplaceAdd((0, 1))(x, y), ops.InplaceSub((0, 2))(x, y), "
            "ops.InplaceUpdateV2()(x, Tensor([2, 1], ms.int32), y)",
            "ops.InplaceUpdate((0, 2))(x, y), ops.combinations(x[:, 0]), ops.combinations(y[0], 3, True)",
            "ops.padding(x[:, :1], 3), ops.Padding(2)(y[:, :1]), ops.expand_as(y[:1], x), ops.view_as(x, x.T)",
            "ops.IndexFill()(x, -1, Tensor([1], ms.int32), Tensor(7.0)), "
            "ops.IndexPut(1)(x, y[0], [Tensor([2, 2]), Tensor([1, 1])])",
            "ops.IndexPut()(x, y[0, :1], [Tensor([0, 2]), Tensor([1])])",
            "ops.ConjugateTranspose()(x, (1, 0)), ops.MaskedScatter()(y, y > 0, x)",
            "ops.tensor_slice(x, (1, 0), (2, 1)), x",
        ),
        x=floats(3, 2),
        y=floats(2, 2),
        host=True,
    ),
    case(
        "ops.inplace_index_add(self.p, Tensor([2, 0], ms.int32), x, 1) + 0, "
        "ops.InplaceIndexAdd(0)(self.q, Tensor([1, 1], ms.int32), x) + 0",
        x=floats(2, 2),
        p="Parameter(ops.ones((2, 3)), 'p')",
        q="Parameter(ops.ones((3, 2)), 'q')",
        grad=False,
    ),
    case(
        each(
            "ops.unique_with_pad(x, -1), ops.UniqueWithPad()(x.long(), 9), ops.ListDiff()(x, x[:1]), "
            "ops.SubAndFilter()(x, 3, 1)",
            "ops.UniqueConsecutive(True, True)(x), ops.UniqueConsecutive()(x)[0], "
            "ops.UnravelIndex()(x, Tensor([2, 3], ms.int32))",
            "ops.DataFormatDimMap()(x - 3), ops.DataFormatVecPermute('NCHW', 'NHWC')(x[1:]), "
            "ops.InvertPermutation()((2, 0, 1))",
            "ops.RaggedRange(ms.int64)(x[:3], x[2:] + 3, x[:3] * 0 + 2), ops.TensorToTuple()(x)",
            "ops.ScatterAddWithAxis(0)(x, x[2:] % 2, x[:3]), ops.ParallelConcat()((x[:1], x[2:3]))",
            "ops.ChannelShuffle(2)(ops.cat([x, x[:1]]).reshape(1, 6, 1, 1))",
        ),
        x=given([3, 3, 0, 5, 1], "int32"),
        host=True,
    ),
    case(
        "ops.BatchToSpaceNDV2()(x, Tensor([1, 2], ms.int32), Tensor([[0, 0], [1, 0]], ms.int32))",
        x=floats(2, 1, 1, 2),
        host=True,
        numpy=lambda x: x.transpose(1, 2, 3, 0).reshape(1, 1, 1, 4)[..., 1:],
    ),
    case(
        "pooled, at = ops.MaxPool3DWithArgmax(2, (1, 2, 2), (0, 1, 0))(x)\n"
        + each(
            "pooled, at, ops.AdaptiveMaxPool3D()(x, Tensor([1, 2, 3], ms.int32))",
            "ops.max_unpool3d(x[..., :1, :1, :2], Tensor([[[[[1, 6]]]]]), 2)",
            "ops.MaxUnpool3D(2, 1)(x[..., :1, :1, :2], Tensor([[[[[1, 5]]]]]))",
            "ops.MaxUnpool2D(2, output_shape=(1, 1, 3, 5))(x[0, :, :1, :1, :2], Tensor([[[[1, 7]]]]))",
            "ops.max_unpool1d(x[0, 0, :, 0, :2], Tensor([[1, 2], [0, 3]]), 2), ops.UpsampleNearest3D()(x, (3, 2, 5))",
            "ops.UpsampleNearest3D()(x, None, (1.0, 1.5, 0.7)), ops.UpsampleTrilinear3D(True)(x, (3, 2, 3))",
            "ops.UpsampleTrilinear3D()(x, None, (1.5, 1.0, 0.7)), "
            "ops.GridSampler3D(padding_mode='border')(x, x[..., :3])",
            "ops.auto_generate.UpsampleNearest2D()(x[0], (2, 5))",
            "ops.conv3d_transpose(x[..., :2, :2], x[..., 1:, 2:], stride=2)",
        ),
        x=floats(1, 1, 2, 3, 4),
        host=True,
    ),
    case(
        each(
            "ops.fractional_max_pool2d(x, 2, (3, 4), None, True, y[..., :2]), "
            "ops.fractional_max_pool2d(x, 2, None, 0.5, False, y[..., 1:])",
            "ops.FractionalMaxPoolWithFixedKsize(2, (4, 3))(x, y[..., :2])",
            "ops.fractional_max_pool3d(x.reshape(1, 2, 3, 4, 4), 1, (2, 3, 2), None, True, y)",
            "ops.FractionalMaxPool3DWithFixedKsize((1, 2, 1), (2, 2, 3))(x.reshape(1, 2, 3, 4, 4), y)",
        ),
        x=floats(1, 2, 6, 8),
        y=floats(1, 2, 3, low=0, high=1),
        grad=False,
    ),
    case(
        each(
            "ops.Im2Col(2, (1, 2), 1, 1)(x), ops.col2im(x, Tensor([2, 3], ms.int32), (1, 3), (1, 1), (0, 1), (1, 2))",
            "ops.Col2Im((3, 1))(x, Tensor([4, 2], ms.int32)), "
            "ops.mirror_pad(x[0, 0], Tensor([[1, 0], [0, 2]]), 'SYMMETRIC')",
            "ops.AffineGrid(True)(x[0, :, :2, :3], (2, 1, 2, 2)), ops.ResizeLinear1D()(x[0], (3,))",
            "ops.ResizeLinear1D('half_pixel')(x[0], (5,)), ops.GLU(1)(x)",
            "ops.MultiMarginLoss(2, 0.5, 'none')(x[0, 0], Tensor([3, 0, 1]))",
        ),
        x=floats(1, 2, 3, 4),
        host=True,
    ),
    case(
        "ops.TripletMarginLoss(1, eps=0.0, reduction='sum')(x, y, -y, Tensor(9.0)), ops.embedding(Tensor([1, 1]), x), "
        "ops.conv_transpose2d(x[None, None], y[None, None, :1, :1])",
        x=floats(2, 3),
        y=floats(2, 3),
        numpy=lambda x, y: ((abs(x - y) - abs(x + y) + 3).sum(), x[[1, 1]], x[None, None] * y[0, 0]),
    ),
    case(
        each(
            "ops.RGBToHSV()(x), ops.HSVToRGB()(x), ops.AdjustHue()(x * 9 - 1, Tensor(-0.3)), "
            "ops.AdjustSaturation()(x, Tensor(1.4))",
            f"ops.ResizeArea()(x[..., :1], {SIZE}), ops.ResizeArea(True)(x[..., :1], {SIZE})",
            *(f"ops.ScaleAndTranslate('{kernel}')(x[..., :1], {MOVE})" for kernel in KERNELS),
            f"ops.ScaleAndTranslate('triangle', False)(x[..., :1], {MOVE})",
        ),
        x=floats(1, 4, 3, 3, low=0, high=1),
        grad=False,
        host=True,
    ),
    case(
        each(
            f"ops.NonMaxSuppressionWithOverlaps()(x @ x.T, y[:, 0], Tensor(3, ms.int32), {LIMITS})",
            f"ops.CombinedNonMaxSuppression(){COMBINED}, ops.CombinedNonMaxSuppression(True, False){COMBINED}",
        ),
        x=BOXES,
        y=floats(5, 2, low=0, high=1),
        grad=False,
        host=True,
    ),
    case(
        "ops.NonMaxSuppressionV3()(x, y, 4, 0.5, 0.1)",
        x=BOXES,
        y=given([0.5, 0.6, 0.9, 0.8, 0.05]),
        host=True,
        numpy=lambda x, y: np.int32([2, 1]),
    ),
    case(
        each(
            "ops.ctc_greedy_decoder(x, Tensor([6, 4], ms.int32)), "
            "ops.CTCGreedyDecoder(False)(x, Tensor([3, 6], ms.int32))",
            f"ops.EditDistance()({WORDS}, {TRUTHS}), ops.EditDistance(False)({WORDS}, {TRUTHS})",
            "ops.exp(ops.CTCLossV2()(ops.log_softmax(x), Tensor([[1, 2], [2, 1]]), (6, 5), (1, 1))[1])",
            "ops.NoRepeatNGram(2)(y, x[:1]), ops.NoRepeatNGram(3)(y, x[:1]), ops.NoRepeatNGram()(y[..., :2], x[:1])",
        ),
        x=floats(6, 2, 3),
        y=given([[[0, 1, 2, 0, 1], [2, 2, 1, 0, 2]]], "int32"),
        grad=False,
        host=True,
    ),
    case(
        "ops.LSTM(3, 2, 1, True, False, 0.0)(x, h, -h, w)[:3], "
        "ops.LSTM(3, 2, 1, False, False, 0.0)(x, h, -h, w[:40])[:3]",
        x=floats(3, 2, 3),
        h=floats(1, 2, 2),
        w=floats(56, 1, 1),
        grad=False,
    ),
    case(
        each(
            *(f"ops.scalar_{name}(-7, 2)" for name in COMPARISONS.split()),
            "ops.scalar_uadd(2), ops.scalar_usub(2.5), ops.scalar_log(2.0), ops.shape_mul(x.shape), "
            "ops.hyper_add((x, x), (x, x))",
            "ops.ForiLoop()(1, 3, lambda i, y: y * x + i, x), "
            "ops.WhileLoop()(lambda y: y.abs().sum() < 9, lambda y: 2 * y, x)",
            "ops.Scan()(lambda total, y: (total * y, total + y), x, [x, -x])",
        ),
        x=floats(2),
        host=True,
    ),
    case(
        "ops.PyFunc(np.cumsum, [ms.float32], [(3,)], [ms.float32], [(3,)])(x)",
        x=floats(3),
        grad=False,
        host=True,
    ),
    case(
        "ops.type_as(x, x.double()), ops.move_to(x, 'CPU'), "
        "ops.ComputeAccidentalHits(2)(Tensor([[1, 2], [0, 4]]), Tensor([0, 2]))",
        x=floats(2),
        grad=False,
        host=True,
        numpy=lambda x: (
            x.astype("float64"),
            x,
            (np.int32([0, 1]), np.int64([1, 0]), np.float32([np.finfo("float32").min] * 2)),
        ),
    ),
    case(
        each(
            "ops.FractionalMaxPool([1.0, 1.0, 2.0, 1.0], overlapping=True)(x), "
            "ops.FractionalAvgPool([1.0, 2.0, 1.7, 1.0], True)(x)",
            "ops.FractionalAvgPool([1.0, 1.0, 2.0, 1.0], False, True, True)(x)",
            "ops.ExtractGlimpse(True, True, False, 'zero')(x, Tensor([2, 3], ms.int32), Tensor([[0.0, 0.7]]))",
            "ops.ExtractGlimpse(False, False, False, 'zero')(x, Tensor([2, 2], ms.int32), Tensor([[1.0, 2.5]]))",
            "ops.ExtractGlimpse(False, True, False, 'zero')(x, Tensor([1, 2], ms.int32), Tensor([[0.9, 0.1]]))",
            "ops.ExtractGlimpse(True, False, False, 'zero')(x, Tensor([2, 2], ms.int32), Tensor([[0.0, 1.0]]))",
        ),
        x=floats(1, 2, 4, 5),
        grad=False,
        host=True,
    ),
    case(
        "ops.ExtractImagePatches([1, 1, 1, 2], [1, 1, 1, 2], [1, 1, 1, 1])(x), ops.DepthwiseConv2dNative(2, 1)(x, w), "
        "ops.add_layer_norm(x, x, x[0, 0, 0], x[0, 1, 0], 0.0)[::3], "
        "ops.Dilation2D(1, (1, 2), 'VALID')(x, w.swapaxes(1, 3)[:, 0])",
        x=floats(1, 2, 1, 4),
        w=floats(2, 2, 1, 1),
        numpy=lambda x, w: (
            np.concatenate([x[..., ::2], x[..., 1::2]], 1),
            x.repeat(2, 1) * w.transpose(1, 0, 2, 3).reshape(4, 1, 1),
            ((x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True) * x[0, 0, 0] + x[0, 1, 0], x + x),
            np.maximum(x[..., :2] + w[:, 0], x[..., 2:] + w[:, 1]),
        ),
    ),
    case(
        "ops.prompt_flash_attention(x, y, y, num_heads=2, scale_value=0.5), "
        "ops.incre_flash_attention(x, [y], [y], num_heads=2, scale_value=0.5)",
        x=floats(1, 1, 2),
        y=floats(1, 3, 2),
        grad=False,
        numpy=lambda x, y: (
            [(np.exp(x * y / 2) * y).sum(1, keepdims=True) / np.exp(x * y / 2).sum(1, keepdims=True)] * 2
        ),
    ),
    case("ops.avg_pool3d(x, 2, 1)", x=floats(1, 1, 2, 2, 3, dtype="float16"), grad=False),
    case("ops.Assert()(x.sum() < 9, [x])\nx", x=floats(3), grad=False, host=True),
    case("ops.Assert()(x.sum() > 9, [x])\nx.asnumpy()", x=floats(3), grad=False, raises=True),
]
