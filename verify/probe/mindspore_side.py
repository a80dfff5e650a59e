"""A model under MindSpore, 2.0 or later, in PyNative mode."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

import mindspore as ms
import numpy as np

from .recording import Array
from .request import Request
from .side import MOMENTUM, Gradients, Side, cotangent, joined


class MindSporeSide(Side):
    module_class, tensor_class, body = ms.nn.Cell, ms.Tensor, "construct"

    def __init__(self, root: Path, request: Request) -> None:
        super().__init__(root, request)
        # Without waiting for each operator, an error would show at some later line.
        ms.context.set_context(mode=ms.PYNATIVE_MODE, pynative_synchronize=True)
        uses = Counter(self.names.values())
        for key, weight in self.weights.items():
            if uses[weight.name] > 1:  # MindSpore takes no gradients of weights that share a name
                weight.name = key

    @staticmethod
    def dropout_namespaces() -> list[Any]:
        mint = getattr(ms, "mint", None)
        return [ms.ops, ms.ops.functional, *([mint.nn.functional] if mint else [])]

    @staticmethod
    def describe() -> str:
        return f"MindSpore {ms.__version__} on {ms.context.get_context('device_target')}"

    def named_modules(self, module: Any) -> Iterable[tuple[str, Any]]:
        """`cells_and_names` would leave out empty sequences, which are called all the same."""
        found: dict[int, tuple[str, Any]] = {}

        def visit(path: str, cell: Any) -> None:
            if cell is not None and id(cell) not in found:
                found[id(cell)] = path, cell
                for name, child in cell._cells.items():
                    visit(joined(path, name), child)

        visit("", module)
        return found.values()

    def named_weights(self, module: Any) -> Iterable[tuple[str, Any]]:
        return list(module.parameters_and_names())

    def name_of(self, weight: Any) -> str:
        return str(weight.name)

    def dtype_of(self, tensor: Any) -> str:
        return str(tensor.dtype).lower()

    def array(self, tensor: Any) -> Array:
        return np.array((tensor.astype(ms.float32) if self.dtype_of(tensor) == "bfloat16" else tensor).asnumpy())

    def tensor(self, array: Array, dtype: str) -> Any:
        if dtype == "bfloat16":
            return ms.Tensor(np.array(array, np.float32)).astype(ms.bfloat16)
        return ms.Tensor(np.array(array, dtype))

    def assign(self, weight: Any, array: Array) -> None:
        weight.set_data(self.tensor(array, self.dtype_of(weight)))

    def set_training(self, module: Any, mode: bool) -> None:
        module.set_train(mode)

    def gradients(self, inputs: Sequence[Any]) -> Gradients:
        weights = self.trainable()
        positions = [index for index, x in enumerate(inputs) if self.is_float(x)]
        outputs: list[Any] = []

        def loss(anchor: Any, *floats: Any) -> Any:
            given = dict(zip(positions, floats))
            outputs[:] = self.tensors(self.model(*(given.get(index, x) for index, x in enumerate(inputs))))
            for index, y in enumerate(outputs):
                if self.is_float(y):
                    anchor = anchor + (y.astype(ms.float32) * ms.Tensor(cotangent(index, y.shape))).sum()
            return anchor

        # With the anchor there is always an input to differentiate, so the result has one form.
        differentiate = ms.ops.GradOperation(get_all=True, get_by_list=bool(weights))
        function = differentiate(loss, ms.ParameterTuple(weights.values())) if weights else differentiate(loss)
        result = function(ms.Tensor(0.0, ms.float32), *(inputs[index] for index in positions))
        of_inputs, of_weights = result if weights else (result, ())
        return Gradients(outputs, dict(zip(map(str, positions), of_inputs[1:])), dict(zip(weights, of_weights)))

    def default_optimizer(self, weights: list[Any], learning_rate: float) -> Any:
        return ms.nn.Momentum(weights, learning_rate, MOMENTUM)

    def update(self, optimizer: Any, gradients: dict[int, Any]) -> None:
        optimizer(tuple(gradients[id(weight)] for weight in optimizer.parameters))

    def tap(self, tensor: Any, receive: Callable[[Any], None]) -> Any:
        """A stand-in for `tensor` that hands its gradient to `receive`."""
        # In the backward pass 2.0 can take one `bprop` cell's output for another's, so no layer may read it directly.
        return tensor if isinstance(tensor, ms.Parameter) else _Tap(receive)(tensor) * 1

    @staticmethod
    def hides_gradients(cell: Any) -> bool:
        """Whether the cell's inside runs without being differentiated."""
        return hasattr(cell, "bprop") or getattr(cell, "_recompute_cell", None) is not None

    @staticmethod
    def is_watched(cell: Any, caller: FrameType) -> bool:
        """How one of MindSpore's layers uses another is its own affair, and torch's may do otherwise."""
        calling_module = caller.f_globals.get("__name__", "")
        is_internal = calling_module.startswith("mindspore.nn.layer") and not calling_module.endswith("container")
        return not (is_internal and type(cell).__module__.startswith("mindspore."))

    def load(self, path: str) -> dict[str, str]:
        """Load a checkpoint, and say why any weight did not load. MindSpore's loader would take optimizer slots."""
        stored = ms.load_checkpoint(path, **({"format": "safetensors"} if path.endswith(".safetensors") else {}))
        names = set(self.names.values())
        splits = [(key, index) for key in stored for index in range(len(key)) if not index or key[index - 1] == "."]
        matches = Counter(key[:index] for key, index in splits if key[index:] in names)
        prefix = min(
            (text for text, count in matches.items() if 2 * count >= max(matches.values())), key=len, default=""
        )
        faults = {}
        for key, weight in self.weights.items():
            value = stored.get(prefix + self.names[key], stored.get(key))
            if not isinstance(value, ms.Tensor):
                faults[key] = f"is not in {Path(path).name}"
            elif tuple(value.shape)[: weight.ndim] != tuple(weight.shape) or value.size != weight.size:
                faults[key] = f"has the shape {tuple(weight.shape)}, but {tuple(value.shape)} in {Path(path).name}"
            else:
                self.assign(weight, self.array(value).reshape(weight.shape))
        return faults


class _Tap(ms.nn.Cell):  # type: ignore[misc]
    def __init__(self, receive: Callable[[Any], None]) -> None:
        super().__init__()
        self.receive = receive

    def construct(self, x: Any) -> Any:
        return x * 1

    def bprop(self, x: Any, out: Any, dout: Any) -> tuple[Any]:
        self.receive(dout)
        return (dout,)
