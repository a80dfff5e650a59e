"""A model under one framework. Everything that does not depend on which one is here, so both sides do it alike."""

from __future__ import annotations

import abc
import contextlib
import inspect
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from .dropout import is_dropout
from .models import model_builder, working_folder
from .recording import Array, Module
from .request import FLOATS, Request

_CREATED_AT = "_mstorch_created_at"
_EPSILONS = ("eps", "epsilon", "variance_epsilon")
MOMENTUM = 0.9


class Gradients(NamedTuple):
    outputs: list[Any]
    of_inputs: dict[str, Any]  # by position
    of_weights: dict[str, Any]


def leaves(value: Any) -> list[Any]:
    if isinstance(value, (tuple, list, dict)):
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)]
    return [value]


def cotangent(index: int, shape: Sequence[int]) -> Array:
    """The weights of an output in the loss. Under a plain sum, a softmax or a normalisation has no gradient."""
    return np.asarray(np.random.RandomState(index).normal(size=tuple(shape)), np.float32)


def joined(path: str, name: object) -> str:
    return f"{path}.{name}" if path else str(name)


class Side(abc.ABC):
    module_class: Any
    tensor_class: Any
    body: str  # the name of the method that a call runs

    def __init__(self, root: Path, request: Request) -> None:
        self.root, self.request = root, request
        self._folder = root if root.is_dir() else root.parent
        random.seed(request.seed)
        np.random.seed(request.seed)  # for constants that the model draws itself
        with working_folder(root), self._noting_creation():
            self.model = model_builder(root, request.model)()
        if not isinstance(self.model, self.module_class):
            raise TypeError(f"it gives {type(self.model).__name__}, which is not a {self.module_class.__name__}")
        self.modules: dict[str, Any] = {}
        self.weights: dict[str, Any] = {}
        self._collect("", self.model)
        self.descriptions = {path: self._describe(module) for path, module in self.modules.items()}
        self.names = {key: self.name_of(weight) for key, weight in self.weights.items()}

    @abc.abstractmethod
    def named_modules(self, module: Any) -> Iterable[tuple[str, Any]]: ...

    @abc.abstractmethod
    def named_weights(self, module: Any) -> Iterable[tuple[str, Any]]: ...

    @abc.abstractmethod
    def name_of(self, weight: Any) -> str: ...

    @abc.abstractmethod
    def dtype_of(self, tensor: Any) -> str: ...

    @abc.abstractmethod
    def array(self, tensor: Any) -> Array: ...

    @abc.abstractmethod
    def tensor(self, array: Array, dtype: str) -> Any: ...

    @abc.abstractmethod
    def assign(self, weight: Any, array: Array) -> None: ...

    @abc.abstractmethod
    def set_training(self, module: Any, mode: bool) -> None: ...

    @abc.abstractmethod
    def gradients(self, inputs: Sequence[Any]) -> Gradients: ...

    @abc.abstractmethod
    def default_optimizer(self, weights: list[Any], learning_rate: float) -> Any: ...

    @abc.abstractmethod
    def update(self, optimizer: Any, gradients: dict[int, Any]) -> None:
        """Take one step. The gradients are listed under their weights' ids."""

    def _collect(self, prefix: str, top: Any) -> None:
        """Modules in plain lists count too: no checkpoint has them, but both sides need the same weights there."""
        known = {id(item) for item in (*self.modules.values(), *self.weights.values())}
        found = {
            joined(prefix, path).rstrip("."): item for path, item in self.named_modules(top) if id(item) not in known
        }
        self.modules.update(found)
        self.weights.update(
            {joined(prefix, key): item for key, item in self.named_weights(top) if id(item) not in known}
        )
        for path, module in found.items():
            for attribute, value in list(vars(module).items()):
                for index, item in enumerate(leaves(value) if type(value) in (list, tuple, dict) else ()):
                    if isinstance(item, self.module_class) and not any(item is old for old in self.modules.values()):
                        self._collect(joined(path, f"{attribute}.{index}"), item)

    def owner(self, key: str) -> str:
        while (key := key.rpartition(".")[0]) not in self.modules:
            pass
        return key

    def tensors(self, value: Any) -> list[Any]:
        return [leaf for leaf in leaves(value) if isinstance(leaf, self.tensor_class)]

    def is_float(self, tensor: Any) -> bool:
        return self.dtype_of(tensor) in FLOATS

    def trainable(self) -> dict[str, Any]:
        return {key: weight for key, weight in self.weights.items() if weight.requires_grad and self.is_float(weight)}

    def place(self, file: str, line: int) -> str | None:
        """`file:line` from the root, if it is in the user's own code."""
        path = Path(file)
        if not path.is_relative_to(self._folder) or "site-packages" in path.relative_to(self._folder).parts:
            return None
        return f"{path.relative_to(self._folder).as_posix()}:{line}"

    def user_line(self, frame: FrameType | None, outside: object = None) -> str | None:
        while frame:
            is_inside = (
                outside is not None and frame.f_code.co_name == "__init__" and frame.f_locals.get("self") is outside
            )
            if not is_inside and (place := self.place(frame.f_code.co_filename, frame.f_lineno)):
                return place
            frame = frame.f_back
        return None

    def _noting_creation(self) -> contextlib.AbstractContextManager[Any]:
        original = self.module_class.__init__

        def init(module: Any, *args: Any, **kwargs: Any) -> None:
            original(module, *args, **kwargs)
            vars(module)[_CREATED_AT] = self.user_line(sys._getframe(1), outside=module)

        return mock.patch.object(self.module_class, "__init__", init)

    def _describe(self, module: Any) -> Module:
        """A module is located at its own code. A library's layer has none, so at the line that made it."""
        code = getattr(inspect.unwrap(getattr(type(module), self.body)), "__code__", None)
        location = (code and self.place(code.co_filename, code.co_firstlineno)) or vars(module).get(_CREATED_AT)
        return Module(type(module).__name__, location, _settings(module))

    def set_mode(self) -> None:
        self.set_training(self.model, self.request.train)
        for module in self.modules.values():
            if is_dropout(module) and not list(self.named_weights(module)):
                self.set_training(module, False)
            elif type(vars(module).get("dropout")) is float:  # attention and recurrent layers
                vars(module)["dropout"] = 0.0

    def train(self, inputs: Callable[[], list[Any]], learning_rate: float) -> Iterator[list[Any]]:
        """Take the requested steps on one batch, and yield the outputs before each."""
        weights = self.trainable()
        if self.request.optimizer:
            with working_folder(self.root):
                names = {"model": self.model, "params": list(weights.values())}
                optimizer = model_builder(self.root, self.request.optimizer, names)()
        else:
            optimizer = self.default_optimizer(list(weights.values()), learning_rate)
        for _ in range(self.request.steps):
            result = self.gradients(inputs())
            yield result.outputs
            self.update(optimizer, {id(weights[key]): gradient for key, gradient in result.of_weights.items()})


def _settings(module: Any) -> dict[str, float]:
    """The numbers that a run would hardly show."""
    numbers = {name: value for name, value in vars(module).items() if type(value) in (int, float)}
    settings = {}
    if name := next((name for name in _EPSILONS if name in numbers), None):
        settings["epsilon"] = numbers[name]
    if any(cls.__name__ == "Dropout" for cls in type(module).__mro__) and numbers.keys() & {"p", "keep_prob"}:
        kept = numbers.get("keep_prob")
        settings["dropout rate"] = 1 - kept if kept is not None and (kept == 1 or "p" not in numbers) else numbers["p"]
    return settings
