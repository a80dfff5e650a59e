"""Check a strategy as MindSpore's compiler does, and turn it into cuts."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import torch

from .._base.layout import VIRTUAL_AXIS, Layout
from .._state.tensors import leaves
from .cuts import Cut, Label, Labels, Shape, parts, spread_of
from .forms import FORMS, MAY_SKIP, PLACES_RESULT, WRITTEN_INPUTS, Form, of_unknown, with_dims

Entry = tuple[int, ...] | Layout


class StrategyError(RuntimeError):
    """A strategy that MindSpore would refuse to compile."""


@dataclass
class Checker:
    subject: str
    strategy: Any
    shapes: Sequence[Shape]
    ranks: int

    def fail(self, rule: str) -> NoReturn:
        shapes = ", ".join(str(tuple(shape)) for shape in self.shapes)
        raise StrategyError(f"{self.subject} cannot use the strategy {self.strategy} on the shapes {shapes}: {rule}")

    def splits(self, entry: Entry, shape: Shape) -> Shape:
        """The count of parts in each dimension."""
        if isinstance(entry, Layout):
            cut = self.layout_cut(entry)
            counts = parts(cut.matrix, cut.dims)
            entry = tuple(counts.get(dim, 1) for dim in range(len(entry.to_dict()["tensor_map"])))
        if len(entry) != len(shape):
            self.fail(f"{entry} needs one entry for each dimension of {tuple(shape)}")
        for size, count in zip(shape, entry, strict=True):
            if count < 1 or size % count:
                self.fail(f"a dimension of size {size} cannot be split into {count} equal parts")
            if self.ranks.bit_count() == 1 and count.bit_count() != 1:
                self.fail(f"on {self.ranks} devices each entry must be a power of two, and {count} is not")
        return entry

    def layout_cut(self, layout: Layout) -> Cut:
        described = layout.to_dict()
        matrix = described["device_matrix"]
        dim_of = {axis: dim for dim, axes in enumerate(described["tensor_map"]) for axis in leaves(axes)}
        dims = tuple(dim_of.get(axis) for axis in reversed(range(len(matrix))))
        if described[VIRTUAL_AXIS]:  # it only overlaps communication with computing
            matrix, dims = matrix[:-1], dims[:-1]
        if math.prod(matrix) != self.ranks:
            self.fail(f"the device matrix {matrix} does not have the stage's {self.ranks} devices")
        return Cut(matrix, dims)

    def spare(self, counts: Sequence[int]) -> int:
        """How many ranks repeat each part of the work."""
        if self.ranks % math.prod(counts):
            self.fail(f"it needs {math.prod(counts)} devices, which does not divide the stage's {self.ranks}")
        return self.ranks // math.prod(counts)

    def cut(self, entry: Entry, shape: Shape) -> Cut:
        """For a tensor by itself."""
        counts = self.splits(entry, shape)
        if isinstance(entry, Layout):
            return self.layout_cut(entry)
        return Cut((*counts, self.spare(counts)), (*range(len(counts)), None))


def cut_of(subject: str, entry: Entry, shape: Shape, ranks: int) -> Cut:
    return Checker(subject, entry, [shape], ranks).cut(entry, shape)


@dataclass
class Demand:
    """What a primitive's strategy asks for in one call."""

    name: str
    inputs: list[Cut]
    written: slice  # the inputs that the primitive updates, which must not be replaced by moved copies
    form: Form
    cut_by_labels: Callable[[Labels], Cut]
    result_cuts: Callable[[Sequence[Shape]], list[Cut]]


def entries_of(strategy: Sequence[Any]) -> list[Entry]:
    """Flattened, and without those of 0-D tensors, which MindSpore wants for some scalars and not for others."""
    found: list[Entry] = []
    for entry in strategy:
        if isinstance(entry, Layout):
            found += [entry] if entry.to_dict()["tensor_map"] else []
        elif entry:
            found += [entry] if isinstance(entry[0], int) else entries_of(entry)
    return found


def positional(op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Sequence[Any]:
    if not kwargs:
        return args
    bound = inspect.signature(op.forward).bind(*args, **kwargs)
    bound.apply_defaults()
    return bound.args


def demand_of(op: Any, args: Sequence[Any], ranks: int) -> Demand:
    name, entries = type(op).__name__, entries_of(op._in_strategy)
    tensors = with_dims(args)
    checker = Checker(name, op._in_strategy, [x.shape for x in tensors], ranks)
    known = next((FORMS[cls.__name__] for cls in type(op).__mro__ if cls.__name__ in FORMS), None)
    form = known(op, *args) if known and tensors else None
    shapes: list[Shape] = [form.described] if form and form.described else [x.shape for x in tensors]
    # Trailing integer vectors may be axes or sizes, which have no entry.
    needed = len(shapes) if form and form.described else len(form.inputs) if form else _count_data(tensors)
    if form is None and (not tensors or any(arg is None for arg in args)):
        # It makes a tensor out of sizes, or its strategy may have entries for optional inputs that were left out.
        needed = _count_data(with_dims(itertools.takewhile(lambda arg: arg is not None, args)))
        entries = entries[:needed]
    if not needed <= len(entries) <= len(shapes):
        checker.fail(f"it needs one tuple for each of its {needed} tensor inputs")
    wanted = entries_of(op._out_strategy or ())
    if form and not name.startswith(PLACES_RESULT) and any(isinstance(entry, tuple) for entry in wanted):
        checker.fail("it takes no `out_strategy` of tuples")
    splits = [checker.splits(entry, shape) for entry, shape in zip(entries, shapes, strict=False)]
    skips = name in MAY_SKIP and getattr(op, "skip_redistribution", False)
    if form is None or skips or getattr(op, "enable_nd_tp", False):
        form = of_unknown(tensors, splits)
        if ranks % math.prod(_counts(checker, form.inputs, splits).values()):
            form.inputs = form.inputs[:1]
    counts = _counts(checker, [form.result or ()] if form.described else form.inputs, splits)
    if form.objection and (rule := form.objection(counts)):
        checker.fail(rule)
    if form.uses_all_ranks and checker.spare(list(counts.values())) > 1:
        checker.fail("no device may repeat the work of another")
    matrix, axes = _matrix(checker, op, form, counts)
    described = []
    if entries and isinstance(entries[0], Layout):
        described = [checker.cut(entry, shape) for entry, shape in zip(entries, shapes, strict=False)]
        matrix, axes = _matrix_of_layouts(checker, [form.result or ()] if form.described else form.inputs, described)

    def by_labels(labels: Labels) -> Cut:
        return Cut(matrix, spread_of(labels, axes))

    def result_cuts(result_shapes: Sequence[Shape]) -> list[Cut]:
        out_checker = Checker(f"The output of {name}", op._out_strategy, result_shapes, ranks)
        cuts = [
            _result_cut(out_checker, entry, shape, form, matrix, axes)
            for entry, shape in zip(wanted, result_shapes, strict=False)
        ]
        return cuts or ([by_labels(form.result)] if form.described and form.result else [])

    written = next((where for prefix, where in WRITTEN_INPUTS.items() if name.startswith(prefix)), slice(0))
    inputs = described if described and not form.described else [by_labels(labels) for labels in form.inputs]
    return Demand(name, inputs, written, form, by_labels, result_cuts)


def _count_data(tensors: Sequence[torch.Tensor]) -> int:
    is_data = [index == 0 or x.is_floating_point() or x.ndim > 1 for index, x in enumerate(tensors)]
    return max((index + 1 for index, flag in enumerate(is_data) if flag), default=0)


def _counts(checker: Checker, inputs: Sequence[Labels], splits: Sequence[Shape]) -> dict[Label, int]:
    counts: dict[Label, int] = {}
    for index, (labels, entry) in enumerate(zip(inputs, splits, strict=False)):
        for dim, (label, count) in enumerate(zip(labels, entry, strict=True)):
            if label is None and count > 1:
                checker.fail(f"it needs all of dimension {dim} of input {index}, which therefore cannot be split")
            if label is not None and counts.setdefault(label, count) != count:
                what = "contracted dimensions" if label == "inner" else "dimensions that line up"
                checker.fail(f"{what} must be split alike, not into {counts[label]} and {count} parts")
    return counts


def _matrix(checker: Checker, op: Any, form: Form, counts: dict[Label, int]) -> tuple[Shape, Labels]:
    axes = tuple(label for label in dict.fromkeys([*form.order, *counts]) if label in counts)
    sizes = tuple(counts[label] for label in axes)
    side = getattr(op, "repeat_dim_direct", "left" if form.repeats_outside else "right")
    if side == "left":
        return (checker.spare(sizes), *sizes), (None, *axes)
    return (*sizes, checker.spare(sizes)), (*axes, None)


def _matrix_of_layouts(checker: Checker, inputs: Sequence[Labels], cuts: Sequence[Cut]) -> tuple[Shape, Labels]:
    matrix = cuts[0].matrix
    if any(cut.matrix != matrix for cut in cuts):
        checker.fail("its layouts must share one device matrix")
    axes = []
    for axis in range(len(matrix)):
        found = (labels[dim] for labels, cut in zip(inputs, cuts, strict=False) if (dim := cut.dims[axis]) is not None)
        axes.append(next(found, None))
    return matrix, tuple(axes)


def _result_cut(checker: Checker, entry: Entry, shape: Shape, form: Form, matrix: Shape, axes: Labels) -> Cut:
    """A product may scatter its sum over its rows. Any other result is simply moved."""
    if form.result_parts:
        checker.splits(entry, tuple(count or size for count, size in zip(form.result_parts, shape, strict=True)))
    if "inner" not in axes or form.result is None or isinstance(entry, Layout):
        return checker.cut(entry, shape)
    counts = {dim: count for dim, count in enumerate(checker.splits(entry, shape)) if count > 1}
    onto = (tuple(dim if label == "inner" else label for label in axes) for dim in (None, "rows", form.result[0]))
    cuts = (Cut(matrix, spread_of(form.result, each)) for each in onto)
    rule = "it must follow from the inputs' strategy, with the rows split further by the contraction at most"
    return next((cut for cut in cuts if parts(cut.matrix, cut.dims) == counts), None) or checker.fail(rule)
