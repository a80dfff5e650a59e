"""Transforms that erase parts of an image, mix images, or choose among other transforms."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._rows import Array
from ..transforms._base import Engine, Transform, rng
from ..transforms._compound import Compound, Steps
from ._base import ArrayTransform

__all__ = ["CutOut", "MixUpBatch", "RandomErasing", "RandomSelectSubpolicy", "UniformAugment"]


class CutOut(ArrayTransform):
    """Zeroes squares, which may lie partly or wholly outside the image."""

    _is_random = True

    def __init__(self, length: int, num_patches: int = 1, is_hwc: bool = True) -> None:
        self.length, self.num_patches, self.is_hwc = length, num_patches, is_hwc

    def _span(self, side: int) -> slice:
        start = rng().randint(-self.length, side)
        return slice(max(start, 0), start + self.length)

    def _apply(self, image: Array) -> Array:
        result = image.copy()
        planes = result.transpose(2, 0, 1) if self.is_hwc else result
        if self.length > min(planes.shape[1:]):
            raise RuntimeError(f"A square of {self.length} does not fit an image of shape {image.shape}")
        for _ in range(self.num_patches):
            planes[:, self._span(planes.shape[1]), self._span(planes.shape[2])] = 0
        return result


class RandomErasing(ArrayTransform):
    """For channels first. A string as `value` asks for Gaussian noise."""

    _is_random = True

    def __init__(
        self,
        prob: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | str | Sequence[float] = 0,
        inplace: bool = False,
        max_attempts: int = 10,
    ) -> None:
        self.prob, self.scale, self.ratio, self.value = prob, scale, ratio, value
        self.inplace, self.max_attempts = inplace, max_attempts

    def _apply(self, image: Array) -> Array:
        (_, rows, columns), draw = image.shape, rng()
        for _ in range(self.max_attempts if draw.random() < self.prob else 0):
            area, aspect = rows * columns * draw.uniform(*self.scale), draw.uniform(*self.ratio)
            width = round(math.sqrt(area * aspect))
            height = round(width / aspect)
            if height < rows and width < columns:
                result = image if self.inplace else image.copy()
                top, left = draw.randint(0, rows - height), draw.randint(0, columns - width)
                patch = result[:, top : top + height, left : left + width]
                if isinstance(self.value, str):
                    patch[:] = np.random.default_rng(draw.getrandbits(64)).normal(size=patch.shape)
                else:
                    patch[:] = np.reshape(self.value, (-1, 1, 1))
                return result
        return image


class MixUpBatch(Transform):
    """Blends each image and one-hot label of a batch with those of a random partner."""

    _is_random = True

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def _on_arrays(self, images: Array, labels: Array) -> tuple[Array, Array]:
        if images.ndim != 4 or labels.ndim not in (2, 3) or len(images) != len(labels):
            raise RuntimeError(
                f"MixUpBatch needs batches of images and one-hot labels, not {images.shape, labels.shape}"
            )
        share, partners = rng().betavariate(self.alpha, self.alpha), rng().sample(range(len(images)), len(images))
        mixed, targets = (share * each + (1 - share) * each[partners] for each in (images, labels))
        return (mixed if images.dtype.kind == "f" else mixed.round()).astype(images.dtype), targets.astype(np.float32)


class UniformAugment(Compound):
    """Chooses `num_ops` of the transforms, and applies each with probability one half."""

    _is_random = True

    def __init__(self, transforms: Steps, num_ops: int = 2) -> None:
        super().__init__(transforms)
        self.num_ops = num_ops

    def _chosen(self, steps: Steps, engine: Engine) -> Steps:
        indices = [index for index in rng().sample(range(len(steps)), self.num_ops) if rng().random() < 0.5]
        return [steps[index] for index in (sorted(indices) if engine is Engine.ARRAYS else indices)]


class RandomSelectSubpolicy(Compound):
    """Chooses one list of `policy`, and applies each of its transforms with that transform's probability."""

    _is_random = True
    _takes_pillow = False

    def __init__(self, policy: Sequence[Sequence[tuple[Callable[..., Any], float]]]) -> None:
        super().__init__([transform for choices in policy for transform, _ in choices])
        self.policy, self._engine = policy, Engine.ARRAYS

    def _chosen(self, steps: Steps, engine: Engine) -> Steps:
        index = rng().randrange(len(self.policy))
        own = zip(steps[sum(map(len, self.policy[:index])) :], self.policy[index], strict=False)
        return [step for step, (_, probability) in own if rng().random() < probability]
