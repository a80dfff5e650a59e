"""Transforms that apply other transforms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ._base import Chain, Engine, Transform, rng, run

__all__ = ["Compose", "RandomApply", "RandomChoice", "RandomOrder"]

Steps = Sequence[Callable[..., Any]]


class Compound(Transform):
    _engine: Engine | None = None
    _takes_pillow = True

    def __init__(self, transforms: Steps) -> None:
        if not isinstance(transforms, list | tuple) or not transforms:
            raise ValueError(f"{type(self).__name__} needs a list of transforms")
        self.transforms = list(transforms)
        whole = Chain(transforms, eager=False)
        self._is_costly, self._has_user_code = whole.is_costly, whole.has_user_code
        self._is_random = self._is_random or whole.is_random
        engines = {getattr(each, "_engine", Engine.ARRAYS) for each in whole.operations} - {None}
        if self._engine is None:
            self._engine = engines.pop() if len(engines) == 1 else None
        self._chains = [Chain([each], eager=False) for each in transforms]

    def _chosen(self, steps: Steps, engine: Engine) -> Steps:
        return steps

    def _on_arrays(self, *inputs: Any) -> Any:
        return _unwrapped(run(self._chosen(self._chains, Engine.ARRAYS), inputs))

    def _on_pillow(self, *inputs: Any) -> Any:
        return _unwrapped(run(self._chosen(self.transforms, Engine.PILLOW), inputs))


def _unwrapped(values: tuple[Any, ...]) -> Any:
    return values[0] if len(values) == 1 else values


class Compose(Compound):
    def __init__(self, transforms: Steps) -> None:
        super().__init__(transforms)
        self._flattened = Chain(transforms, eager=False).operations
        if any(getattr(each, "_engine", None) is Engine.PILLOW for each in self._flattened):
            self._engine = Engine.PILLOW

    def _on_pillow(self, *inputs: Any) -> Any:
        """Here MindSpore returns a tuple even of one result, and callers index it."""
        return run(self._flattened, inputs)


class RandomApply(Compound):
    _is_random = True

    def __init__(self, transforms: Steps, prob: float = 0.5) -> None:
        super().__init__(transforms)
        self.prob = prob

    def _chosen(self, steps: Steps, engine: Engine) -> Steps:
        return steps if rng().random() < self.prob else ()


class RandomChoice(Compound):
    _is_random = True

    def _chosen(self, steps: Steps, engine: Engine) -> Steps:
        return [rng().choice(steps)]


class RandomOrder(Compound):
    _engine = Engine.PILLOW
    _is_random = True

    def _chosen(self, steps: Steps, engine: Engine) -> Steps:
        return rng().sample(steps, len(steps))
