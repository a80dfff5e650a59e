"""What MindSpore allows of each primitive's strategy, and how that lies on the device matrix."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from .._base.layout import Layout
from .._base.unsupported import reject
from .._state.tensors import as_tensor, leaves
from .cuts import Label, Labels, Shape
from .signatures import dims_of

Place = Callable[[torch.Tensor, Labels], torch.Tensor]


@dataclass
class Form:
    """The labels of a primitive's leading tensors, as in a signature. 0-D tensors are left out."""

    inputs: Sequence[Labels]
    order: Sequence[Label] = ()  # of the device matrix; by default, that in which the labels first appear
    repeats_outside: bool = False
    result: Labels | None = None
    # For a strategy that describes the result: the sizes that it must divide.
    described: Shape | None = None
    compute: Callable[..., Any] | None = None  # in place of the primitive: it takes a `Place`, and the inputs
    # A fault that depends on the counts of parts, in words.
    objection: Callable[[dict[Label, int]], str | None] | None = None
    uses_all_ranks: bool = False
    result_parts: Shape = ()  # what an output strategy's counts of parts must divide


_Describe = TypeVar("_Describe", bound=Callable[..., Form])
FORMS: dict[str, Callable[..., Form]] = {}
# These ignore a split along their axis when they are told to `skip_redistribution`.
MAY_SKIP = frozenset({"Concat", "Split", "SplitWithSize", "StridedSlice"})
# Only these take an output strategy of tuples.
PLACES_RESULT = ("BatchMatMul", "Embedding", "Gather", "MatMul")
# By the start of a primitive's name: the inputs that it updates in place.
WRITTEN_INPUTS = {
    **dict.fromkeys(("Assign", "IndexAdd", "Inplace", "Scatter"), slice(1)),
    **dict.fromkeys(("DecoderKVCache", "GroupTopk", "PromptKVCache"), slice(1)),
    **dict.fromkeys(
        ("ApplyRotaryPosEmb", "FusedAddTopKDiv", "FusedInferAttentionScore"), slice(0)
    ),  # unlike those below
    **dict.fromkeys(("Adam", "Apply", "Fused", "SGD", "SparseApply"), slice(None)),
    "BatchNorm": slice(3, 5),
    "ReshapeAndCache": slice(2, 4),
}


def form(names: str) -> Callable[[_Describe], _Describe]:
    """The function takes the primitive and its inputs."""

    def register(function: _Describe) -> _Describe:
        FORMS.update(dict.fromkeys(names.split(), function))
        return function

    return register


def _all_but(x: torch.Tensor, dims: Iterable[int] = ()) -> Labels:
    whole = {dim % max(x.ndim, 1) for dim in dims}
    return tuple(None if dim in whole else dim for dim in range(x.ndim))


def _trailing(x: torch.Tensor, labels: Labels) -> Labels:
    padded = (None,) * x.ndim + labels
    return tuple(None if size == 1 else label for size, label in zip(x.shape, padded[len(labels) :], strict=True))


def with_dims(values: Iterable[Any]) -> list[torch.Tensor]:
    return [x for x in leaves(list(values)) if isinstance(x, torch.Tensor) and x.ndim]


@form("""Add AddExt AddcmulExt AssignAdd AssignSub Assign Atan2 BitwiseAnd BitwiseOr BitwiseXor Div DivNoNan Equal
    FloorDiv FloorMod Greater GreaterEqual Less LessEqual LogicalAnd LogicalOr MaskedFill Maximum Minimum Mod Mul
    MulNoNan NotEqual Pow RealDiv Select SigmoidCrossEntropyWithLogits SquaredDifference Sub SubExt TruncateDiv
    TruncateMod Xdivy Xlogy""")
def broadcast(op: Any, *inputs: Any) -> Form:
    tensors = with_dims(inputs)
    labels = tuple(range(max((x.ndim for x in tensors), default=0)))
    return Form([_trailing(x, labels) for x in tensors], labels)


@form("MatMul BatchMatMul MatMulExt BatchMatMulExt")
def product(op: Any, a: torch.Tensor, b: torch.Tensor) -> Form:
    batch = tuple(range(max(a.ndim, b.ndim) - 2))
    left = ("rows", "inner")[:: -1 if getattr(op, "transpose_a", False) else 1]
    right = ("inner", "columns")[:: -1 if getattr(op, "transpose_b", False) else 1]
    inputs = [_trailing(a, batch + left), _trailing(b, batch + right) if b.ndim > 1 else ("inner",)]
    return Form(inputs, (*batch, "rows", "inner", "columns"), result=(*batch, "rows", "columns"))


@form("BiasAdd PReLU")
def along_channels(op: Any, x: torch.Tensor, vector: torch.Tensor) -> Form:
    return Form([_all_but(x), _trailing(vector, (1,))])


@form("BatchNorm")
def batch_norm(op: Any, x: torch.Tensor, *vectors: torch.Tensor) -> Form:
    if getattr(op, "group_size", 0):
        reject("BatchNorm with statistics over groups of ranks, by `group_size`,")
    return Form([_all_but(x), *[(1,)] * len(vectors)])


@form("LayerNorm")
def layer_norm(op: Any, x: torch.Tensor, *weights: torch.Tensor) -> Form:
    labels = _all_but(x, range(x.ndim)[op.begin_norm_axis :])
    return Form([labels, *(_trailing(weight, labels) for weight in weights)])


form("AddRmsNorm RmsNorm RotaryPositionEmbedding")(broadcast)


@form("Conv2D Conv3D")
def convolution(op: Any, x: torch.Tensor, kernel: torch.Tensor) -> Form:
    inner = 1 if x.shape[1] == kernel.shape[1] else "group"
    return Form([_all_but(x), ("columns", inner, *[None] * (kernel.ndim - 2))])


@form("MaxPool AvgPool MaxPool3D AvgPool3D")
def pool(op: Any, x: torch.Tensor) -> Form:
    shape = x.shape

    def objection(counts: dict[Label, int]) -> str | None:
        for dim, (kernel, stride) in enumerate(zip(op._pooling.kernel, op._pooling.stride, strict=True), 2):
            if counts[dim] > 1 and (kernel > stride or shape[dim] // counts[dim] % stride):
                return f"windows of {kernel} at steps of {stride} would cross the parts of dimension {dim}"
        return None

    return Form([_all_but(x)], objection=objection)


@form("Gather EmbeddingLookup")
def gather(op: Any, table: torch.Tensor, indices: torch.Tensor, axis: Any = 0) -> Form:
    offset, axis = axis, int(axis) % table.ndim if type(op).__name__ == "Gather" else 0
    if hasattr(op, "manual_split") or hasattr(op, "manual_split_with_offset"):
        return _by_fields(op, table, indices, int(offset))
    shared = getattr(op, "batch_dims", 0) % (indices.ndim + 1)
    picks = tuple(dim if dim < shared else ("index", dim) for dim in range(indices.ndim))
    rows = _all_but(table, [axis] if shared else [])
    # With the picked axis split, the ranks that share a sum are neighbours.
    return Form([rows, picks][: 1 + bool(picks)], (*rows[:axis], *picks, *rows[axis:]), repeats_outside=True)


def _by_fields(op: Any, table: torch.Tensor, indices: torch.Tensor, axis: int) -> Form:
    """With `manual_split`, each rank has the table's rows for its own columns of the indices."""
    pairs = getattr(op, "manual_split_with_offset", None)
    sizes = [size for size, _ in pairs] if pairs else list(op.manual_split)
    rows, picks = len(table), (*[None] * (indices.ndim - 1), "fields")

    def objection(counts: dict[Label, int]) -> str | None:
        if (
            axis
            or not all(isinstance(size, int) for size in sizes)
            or sum(sizes) != rows
            or counts["fields"] != len(sizes)
        ):
            return f"a manual split needs axis 0, and one count of rows for each part that add up to {rows}: {sizes}"
        if pairs and [start for _, start in pairs] != [0, *itertools.accumulate(sizes[:-1])]:
            reject("A manual split whose offsets are not the sums of the earlier counts of rows")
        return None

    return Form([("fields", *range(1, table.ndim)), picks], objection=objection, uses_all_ranks=True)


@form("Embedding")
def embedding(op: Any, indices: torch.Tensor, table: torch.Tensor, *settings: Any) -> Form:
    picks = tuple(("index", dim) for dim in range(indices.ndim))
    return Form([picks, (0, 1)][not picks :], (*picks, 0, 1))


@form("PromptFlashAttention IncreFlashAttention FusedInferAttentionScore")
def attention(op: Any, query: torch.Tensor, key: Any, value: Any, *others: Any) -> Form:
    names = op.input_layout.replace("H", "N").replace("D", " ")
    of_query, of_key = (
        tuple({"S": length, " ": None}.get(name, name) for name in names) for length in ("rows", "keys")
    )
    inputs: list[Labels] = [of_query, *[of_key] * len(with_dims([key, value]))]
    masks = with_dims(others[:1]) if op.name == "IncreFlashAttention" else []
    by_batch = (x for x in masks if x.ndim > 2 and len(x) == len(query))
    return Form([*inputs, *(("B", *_trailing(x, ("N", None, "keys"))[1:]) for x in by_batch)])


def _by_heads(x: torch.Tensor, head_size: int) -> Labels:
    """For tokens whose heads may be joined into the last dimension."""
    is_apart = x.ndim == 4 or (x.ndim == 3 and x.shape[-1] == head_size)
    leading = ("batch", "tokens")[: x.ndim - 1 - is_apart]
    return (*leading, "heads", None) if is_apart else (*leading, "heads")


def _of_pages(cache: torch.Tensor) -> Labels:
    return (None, None, "heads", None)[: cache.ndim]


@form("ApplyRotaryPosEmb")
def rotary(op: Any, query: torch.Tensor, key: torch.Tensor, cos: torch.Tensor, *others: Any) -> Form:
    labels = _by_heads(query, cos.shape[-1])
    has_one_head = key.ndim == query.ndim and labels[-1] and key.shape[-1] == cos.shape[-1]
    return Form([labels, (*labels[:-1], None) if has_one_head else _trailing(key, labels)])


@form("PagedAttention PagedAttentionMask")
def paged_attention(op: Any, query: torch.Tensor, keys: torch.Tensor, values: Any = None, *others: Any) -> Form:
    head_size = keys.shape[-1] if keys.ndim == 4 else 0
    return Form([_by_heads(query, head_size), *(_trailing(x, _of_pages(x)) for x in with_dims([keys, values]))])


@form("ReshapeAndCache")
def reshape_and_cache(op: Any, key: torch.Tensor, value: Any = None, *others: Any) -> Form:
    caches = with_dims(others[:2])
    pairs = zip(with_dims([key, value]), caches, strict=False)
    return Form([*(_by_heads(x, cache.shape[-1] * (cache.ndim == 4)) for x, cache in pairs), *map(_of_pages, caches)])


@form("GroupedMatmul GroupedMatmulV4")
def grouped_product(op: Any, x: Sequence[torch.Tensor], weight: Sequence[torch.Tensor], *others: Any) -> Form:
    products = [product(op, *pair).inputs for pair in zip(x, weight, strict=False)]
    return Form([pair[side] for side in (0, 1) for pair in products], ("rows", "inner", "columns"))


@form("OneHot")
def one_hot(op: Any, indices: torch.Tensor, depth: Any, on: Any, off: Any) -> Form:
    axis = op.axis % (indices.ndim + 1)
    labels = (*range(axis), "class", *range(axis, indices.ndim))

    def compute(place: Place, indices: torch.Tensor, depth: Any, on: Any, off: Any) -> torch.Tensor:
        classes = place(torch.arange(int(depth), device=indices.device), ("class",))
        is_hot = (place(indices, _all_but(indices)).unsqueeze(-1) == classes).movedim(-1, axis)
        return torch.where(is_hot, as_tensor(on, indices).detach(), as_tensor(off, indices).detach())

    return Form(
        [], result=labels, described=(*indices.shape[:axis], int(depth), *indices.shape[axis:]), compute=compute
    )


@form("Tile")
def tile(op: Any, x: torch.Tensor, multiples: Sequence[int]) -> Form:
    """A dimension that repeats is split between its copies."""
    counts = (1,) * (x.ndim - len(multiples)) + tuple(multiples)
    sizes = (1,) * (len(counts) - x.ndim) + tuple(x.shape)
    kept = tuple(dim if count == 1 else None for dim, count in enumerate(counts))
    described = tuple(size if count == 1 else count for size, count in zip(sizes, counts, strict=True))
    if isinstance(op._in_strategy[0], Layout):  # which describes the input
        free = tuple(dim if 1 in pair else None for dim, pair in enumerate(zip(sizes, counts, strict=True)))
        return Form([free[len(counts) - x.ndim :]], result_parts=tuple(count if count > 1 else 0 for count in counts))
    return Form([kept[len(counts) - x.ndim :]], result=tuple(range(len(counts))), described=described)


@form("Concat")
def concat(op: Any, tensors: Sequence[torch.Tensor]) -> Form:
    return Form([_all_but(x, [op.axis]) for x in tensors])


@form("Stack StackExt AddN")
def alike(op: Any, tensors: Sequence[torch.Tensor]) -> Form:
    return Form([_all_but(x) for x in with_dims(tensors)])


@form("Split Softmax LogSoftmax L2Normalize")
def whole_along_axis(op: Any, x: torch.Tensor) -> Form:
    return Form([_all_but(x, dims_of(op.axis, x.ndim))])


@form("SplitWithSize SplitTensor")
def split(op: Any, x: torch.Tensor, sizes: Any, dim: int = 0) -> Form:
    return Form([_all_but(x, [dim])])


@form("Swiglu")
def halves(op: Any, x: torch.Tensor, dim: int = -1) -> Form:
    return Form([_all_but(x, [dim])])


@form("CumSum CumProd")
def scan(op: Any, x: torch.Tensor, axis: Any) -> Form:
    return Form([_all_but(x, [int(axis)])])


@form("DropoutDoMask TopKRouter")
def first_alone(op: Any, x: torch.Tensor, *others: Any) -> Form:
    return Form([_all_but(x)])


@form("TopK")
def whole_rows(op: Any, x: torch.Tensor, *others: Any) -> Form:
    return Form([_all_but(x, [-1])])


@form("BoundingBoxEncode IOU")
def boxes(op: Any, first: torch.Tensor, second: torch.Tensor) -> Form:
    return Form([_all_but(first, [-1]), ("others" if type(op).__name__ == "IOU" else 0, None)])


@form("CheckValid")
def valid_boxes(op: Any, boxes: torch.Tensor, image_metas: torch.Tensor) -> Form:
    return Form([_all_but(boxes, [-1]), (None,)])


@form("CropAndResize")
def crops(op: Any, x: torch.Tensor, boxes: torch.Tensor, box_index: torch.Tensor, size: Any) -> Form:
    return Form([_all_but(x, [1, 2]), ("box", None), ("box",)])


@form("UniformCandidateSampler")
def candidates(op: Any, classes: torch.Tensor) -> Form:
    return Form([_all_but(classes, [0, 1] if op.remove_accidental_hits else [])])


@form("RandomChoiceWithMask")
def all_whole(op: Any, x: torch.Tensor) -> Form:
    return Form([(None,) * x.ndim])


@form("SoftmaxCrossEntropyWithLogits")
def cross_entropy(op: Any, logits: torch.Tensor, labels: torch.Tensor) -> Form:
    return Form([_all_but(logits, [-1])] * 2)


@form("Slice")
def block(op: Any, x: torch.Tensor, begin: Any, size: Any) -> Form:
    cut = [dim for dim in range(x.ndim) if int(begin[dim]) or int(size[dim]) not in (-1, x.shape[dim])]
    return Form([_all_but(x, cut)])


@form("SliceExt")
def slice_along(op: Any, x: torch.Tensor, dim: int, *bounds: Any) -> Form:
    return Form([_all_but(x, [dim])])


@form("LstsqV2 SolveTriangular")
def solve(op: Any, a: torch.Tensor, b: torch.Tensor, *settings: Any) -> Form:
    return Form([_all_but(x, range(a.ndim - 2, x.ndim)) for x in (a, b)])


@form("TraceV2")
def diagonal(op: Any, x: torch.Tensor, offset: int = 0, axis1: int = 1, axis2: int = 0, dtype: Any = None) -> Form:
    return Form([_all_but(x, [axis1, axis2])])


@form("DCT DCTN IDCT IDCTN")
def cosine(op: Any, x: torch.Tensor, kind: int = 2, size: Any = None, dim: Any = None, norm: Any = None) -> Form:
    return fourier(op, x, size, dim)


@form("ResizeNearestNeighbor")
def resize(op: Any, x: torch.Tensor) -> Form:
    return Form([_all_but(x, [2, 3] if op.align_corners else [])])


@form("StridedSlice")
def strided_slice(op: Any, x: torch.Tensor, begin: Any, end: Any, strides: Any) -> Form:
    if op.ellipsis_mask or any(isinstance(each, torch.Tensor) for each in (begin, end, strides)):
        return Form([_all_but(x)])
    positions = [position for position in range(len(begin)) if not op.new_axis_mask >> position & 1]

    def is_whole(size: int, at: int) -> bool:
        start, stop = None if op.begin_mask >> at & 1 else begin[at], None if op.end_mask >> at & 1 else end[at]
        return slice(start, stop, strides[at]).indices(size) == (0, size, 1) and not op.shrink_axis_mask >> at & 1

    return Form([_all_but(x, [dim for dim, at in enumerate(positions) if not is_whole(x.shape[dim], at)])])


@form("ScatterUpdate ScatterMax ScatterMin")
def scatter_rows(op: Any, x: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor) -> Form:
    labels, picks = _all_but(x, [0]), (None,) * indices.ndim
    return Form([each for each in (labels, picks, picks + labels[1:]) if each])


@form("UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd")
def segments(op: Any, x: torch.Tensor, ids: torch.Tensor, count: Any) -> Form:
    return Form([_all_but(x), _all_but(ids)])


@form(
    " ".join(f"{inverse}{kind}FFT{rank}" for inverse in ("", "I") for kind in ("", "R", "H") for rank in ("", "2", "N"))
)
def fourier(op: Any, x: torch.Tensor, size: Any = None, dim: Any = None, norm: Any = None) -> Form:
    default = {"2": (-2, -1), "N": None}.get(type(op).__name__[-1], -1)
    return Form([_all_but(x, dims_of(default if dim is None else dim, x.ndim))])


@form("FFTShift IFFTShift")
def shift(op: Any, x: torch.Tensor, dim: Any = None) -> Form:
    return Form([_all_but(x, dims_of(dim, x.ndim))])


def of_unknown(tensors: Sequence[torch.Tensor], splits: Sequence[Shape]) -> Form:
    """For a primitive without a form: dimensions share a label if they have the same size and count of parts."""
    inputs = []
    for x, counts in zip(tensors, splits, strict=False):
        seen: list[tuple[int, int]] = []
        labels = []
        for pair in zip(x.shape, counts, strict=False):
            labels.append((*pair, seen.count(pair)))
            seen.append(pair)
        inputs.append(tuple(labels))
    return Form(inputs)
