"""Greedy non-maximum suppression. Boxes are two opposite corners, in any order."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .._arrays._arguments import as_number
from ._configured import configured

__all__ = ["CombinedNonMaxSuppression", "NonMaxSuppressionV3", "NonMaxSuppressionWithOverlaps"]


def _overlaps(boxes: Tensor) -> Tensor:
    low, high = boxes.detach().float().reshape(-1, 2, 2).aminmax(dim=1)
    areas = (high - low).prod(-1)
    shared = (torch.minimum(high[:, None], high) - torch.maximum(low[:, None], low)).clamp(min=0).prod(-1)
    return (shared / (areas[:, None] + areas - shared)).nan_to_num(0.0)


def _survivors(overlaps: Tensor, scores: Tensor, most: Any, overlap_threshold: Any, score_threshold: Any) -> Tensor:
    is_close, is_open = (overlaps > overlap_threshold).cpu(), (scores > score_threshold).cpu()
    kept: list[int] = []
    most = as_number(most)
    for box in scores.argsort(descending=True, stable=True).tolist():
        if len(kept) < most and is_open[box]:
            kept.append(box)
            is_open &= ~is_close[:, box]
    return torch.tensor(kept, dtype=torch.int32, device=scores.device)


@configured
def NonMaxSuppressionWithOverlaps(
    overlaps: Tensor, scores: Tensor, max_output_size: Any, overlap_threshold: Any, score_threshold: Any
) -> Tensor:
    return _survivors(overlaps, scores, max_output_size, overlap_threshold, score_threshold)


@configured
def NonMaxSuppressionV3(
    boxes: Tensor, scores: Tensor, max_output_size: Any, iou_threshold: Any, score_threshold: Any
) -> Tensor:
    return _survivors(_overlaps(boxes), scores, max_output_size, iou_threshold, score_threshold)


@configured
def CombinedNonMaxSuppression(
    boxes: Tensor, scores: Tensor, max_output_size_per_class: Any, max_total_size: Any, iou_threshold: Any,
    score_threshold: Any, *, pad_per_class: bool = False, clip_boxes: bool = True,
) -> tuple[Tensor, ...]:  # fmt: skip
    """For each image: the best boxes of all classes, their scores and classes, padded with zeros, and their count."""
    classes, size = scores.shape[-1], as_number(max_total_size)
    size = min(size, as_number(max_output_size_per_class) * classes) if pad_per_class else size
    limits = max_output_size_per_class, iou_threshold, score_threshold
    found, counts = scores.new_zeros(len(scores), size, 6), []
    for image, (its_boxes, its_scores) in enumerate(zip(boxes.detach(), scores.detach(), strict=True)):
        rows = []
        for label, corners in enumerate(its_boxes.expand(-1, classes, -1).unbind(1)):
            score = its_scores[:, label]
            row = torch.column_stack([corners, score, torch.full_like(score, label)])
            rows.append(row[_survivors(_overlaps(corners), score, *limits)])
        every = torch.cat(rows)
        best = every[every[:, 4].argsort(descending=True, stable=True)[:size]]
        found[image, : len(best)] = best
        counts.append(len(best))
    corners = found[..., :4].clamp(0, 1) if clip_boxes else found[..., :4]
    return corners, found[..., 4], found[..., 5], torch.tensor(counts, dtype=torch.int32, device=scores.device)
