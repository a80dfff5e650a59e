"""Bounding boxes for object detection. A box is (x1, y1, x2, y2), and none of these operators has a gradient."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from ..._base.unsupported import reject
from ..._state.constants import constant
from .._primitive import Primitive, primitive

__all__ = [
    "IOU", "BoundingBoxDecode", "BoundingBoxEncode", "CheckValid", "NMSWithMask", "bounding_box_decode",
    "bounding_box_encode", "check_valid", "iou",
]  # fmt: skip

_NO_SHIFT = (0.0, 0.0, 0.0, 0.0)
_NO_SCALE = (1.0, 1.0, 1.0, 1.0)


def _like(x: torch.Tensor, numbers: Sequence[float]) -> torch.Tensor:
    return constant(numbers, x.dtype, x.device)


def _widened(boxes: torch.Tensor) -> torch.Tensor:
    """The area of a box of 256 by 256 pixels is already too large for float16."""
    return boxes.detach().to(torch.promote_types(boxes.dtype, torch.float32))


def _areas(boxes: torch.Tensor, border: int) -> torch.Tensor:
    """`border` is 1 where both corners are pixels of the box."""
    return (boxes[:, 2:4] - boxes[:, :2] + border).prod(-1)


def _intersections(rows: torch.Tensor, columns: torch.Tensor, border: int) -> torch.Tensor:
    sides = torch.minimum(rows[:, None, 2:4], columns[:, 2:4]) - torch.maximum(rows[:, None, :2], columns[:, :2])
    return (sides + border).clamp(min=0).prod(-1)


def iou(anchor_boxes: torch.Tensor, gt_boxes: torch.Tensor, mode: str = "iou") -> torch.Tensor:
    """One row for each of `gt_boxes`."""
    if mode not in ("iou", "iof"):
        raise ValueError(f"mode must be 'iou' or 'iof', not {mode!r}")
    anchors, truths = _widened(anchor_boxes), _widened(gt_boxes)
    shared = _intersections(truths, anchors, 1)
    total = _areas(truths, 1)[:, None]
    if mode == "iou":
        total = total + _areas(anchors, 1) - shared
    return (shared / (total + 1e-10)).to(anchor_boxes.dtype)


def _centres_and_sizes(boxes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    near, far = _widened(boxes).chunk(2, -1)
    return (near + far) / 2, far - near + 1


def bounding_box_encode(
    anchor_box: torch.Tensor,
    groundtruth_box: torch.Tensor,
    means: Sequence[float] = _NO_SHIFT,
    stds: Sequence[float] = _NO_SCALE,
) -> torch.Tensor:
    centres, sizes = _centres_and_sizes(anchor_box)
    true_centres, true_sizes = _centres_and_sizes(groundtruth_box)
    deltas = torch.cat([(true_centres - centres) / sizes, (true_sizes / sizes).log()], -1)
    return ((deltas - _like(deltas, means)) / _like(deltas, stds)).to(anchor_box.dtype)


def bounding_box_decode(
    anchor_box: torch.Tensor,
    deltas: torch.Tensor,
    max_shape: Sequence[int],
    means: Sequence[float] = _NO_SHIFT,
    stds: Sequence[float] = _NO_SCALE,
    wh_ratio_clip: float = 0.016,
) -> torch.Tensor:
    centres, sizes = _centres_and_sizes(anchor_box)
    shifts, log_scales = (_widened(deltas) * _like(sizes, stds) + _like(sizes, means)).chunk(2, -1)
    limit = abs(math.log(wh_ratio_clip))
    centres = centres + sizes * shifts
    reach = (sizes * log_scales.clamp(-limit, limit).exp() - 1) / 2
    boxes = torch.cat([centres - reach, centres + reach], -1)
    height, width = max_shape
    return boxes.clamp(min=0).minimum(_like(boxes, [width, height, width, height])).to(anchor_box.dtype)


def check_valid(bboxes: torch.Tensor, img_metas: torch.Tensor) -> torch.Tensor:
    """`img_metas` is the image's height, width and scale."""
    last_pixel = img_metas[:2].flip(0) * img_metas[2] - 1
    return ((bboxes[:, :2] >= 0) & (bboxes[:, 2:] <= last_pixel)).all(-1)


CheckValid = primitive("CheckValid", check_valid)


class IOU(Primitive):
    def __init__(self, mode: str = "iou") -> None:
        self.mode = mode

    def forward(self, anchor_boxes: torch.Tensor, gt_boxes: torch.Tensor) -> torch.Tensor:
        return iou(anchor_boxes, gt_boxes, self.mode)


class BoundingBoxEncode(Primitive):
    def __init__(self, means: Sequence[float] = _NO_SHIFT, stds: Sequence[float] = _NO_SCALE) -> None:
        self.means, self.stds = means, stds

    def forward(self, anchor_box: torch.Tensor, groundtruth_box: torch.Tensor) -> torch.Tensor:
        return bounding_box_encode(anchor_box, groundtruth_box, self.means, self.stds)


class BoundingBoxDecode(Primitive):
    def __init__(
        self,
        max_shape: Sequence[int],
        means: Sequence[float] = _NO_SHIFT,
        stds: Sequence[float] = _NO_SCALE,
        wh_ratio_clip: float = 0.016,
    ) -> None:
        self.max_shape, self.means, self.stds, self.wh_ratio_clip = max_shape, means, stds, wh_ratio_clip

    def forward(self, anchor_box: torch.Tensor, deltas: torch.Tensor) -> torch.Tensor:
        return bounding_box_decode(anchor_box, deltas, self.max_shape, self.means, self.stds, self.wh_ratio_clip)


class NMSWithMask(Primitive):
    """Sorts rows of (x1, y1, x2, y2, score) by falling score. Returns them, their new positions, and which survive."""

    def __init__(self, iou_threshold: float = 0.5) -> None:
        self.iou_threshold = iou_threshold

    def forward(self, bboxes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        if bboxes.shape[1] != 5:
            reject("ops.NMSWithMask on rows that are not (x1, y1, x2, y2, score)")
        ranked = bboxes.detach()[bboxes[:, 4].argsort(descending=True, stable=True)]
        boxes = _widened(ranked)
        shared, areas = _intersections(boxes, boxes, 0), _areas(boxes, 0)
        suppresses = (shared / (areas[:, None] + areas - shared) > self.iou_threshold).triu(1)
        return ranked, torch.arange(len(ranked), dtype=torch.int32, device=ranked.device), _survivors(suppresses)


def _survivors(suppresses: torch.Tensor) -> torch.Tensor:
    """The greedy choice. Each round settles one more link of every chain of boxes, so a few rounds are the rule."""
    kept = suppresses.new_ones(len(suppresses))
    while True:
        still_kept = ~(suppresses & kept[:, None]).any(0)
        if still_kept.equal(kept):
            return kept
        kept = still_kept
