"""A converted model, which may have been edited by hand since."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from .. import runtime as mst
from ..runtime._state.parameters import is_parameter, name_of
from ..runtime._state.tensors import to_numpy
from .probe.recording import Array
from .probe.side import MOMENTUM, Gradients, Side, cotangent


class TorchSide(Side):
    module_class, tensor_class, body = torch.nn.Module, torch.Tensor, "forward"

    @staticmethod
    def dropout_namespaces() -> list[Any]:
        return [mst.ops, mst.mint.nn.functional, torch.nn.functional]

    def named_modules(self, module: Any) -> Iterable[tuple[str, Any]]:
        return mst.cells_and_names(module)

    def named_weights(self, module: Any) -> Iterator[tuple[str, Any]]:
        return mst.parameters_and_names(module)

    def name_of(self, weight: Any) -> str:
        return str(name_of(weight)) if is_parameter(weight) else "nothing"

    def dtype_of(self, tensor: Any) -> str:
        return str(tensor.dtype).removeprefix("torch.")

    def array(self, tensor: Any) -> Array:
        return to_numpy(tensor)

    def tensor(self, array: Array, dtype: str) -> Any:
        return torch.as_tensor(np.array(array)).to(getattr(torch, dtype))

    def assign(self, weight: Any, array: Array) -> None:
        weight.data.copy_(torch.as_tensor(array).reshape(weight.shape))

    def set_training(self, module: Any, mode: bool) -> None:
        mst.set_train(module, mode)

    def forward(self, inputs: Sequence[Any]) -> list[Any]:
        """Call the model with a graph behind it. It gets copies, since it may write to its inputs."""
        for x in filter(self.is_float, inputs):
            x.requires_grad_(self.request.gradients)
        with torch.set_grad_enabled(self.request.gradients):
            return self.tensors(self.model(*(x.clone() for x in inputs)))

    def backward(self, inputs: Sequence[Any], outputs: list[Any], more: Iterable[tuple[Any, Any]] = ()) -> Gradients:
        """`more` gives the gradients of other tensors to start from."""
        weights = self.trainable()
        for weight in weights.values():
            weight.grad = None
        pairs = [(y, torch.as_tensor(cotangent(index, y.shape)).to(y)) for index, y in enumerate(outputs)]
        pairs = [pair for pair in (*pairs, *more) if pair[0].requires_grad]
        torch.autograd.backward([y for y, _ in pairs], [gradient for _, gradient in pairs])
        of_inputs = {str(index): gradient_of(x) for index, x in enumerate(inputs) if self.is_float(x)}
        return Gradients(outputs, of_inputs, {key: gradient_of(weight) for key, weight in weights.items()})

    def gradients(self, inputs: Sequence[Any]) -> Gradients:
        return self.backward(inputs, self.forward(inputs))

    def default_optimizer(self, weights: list[Any], learning_rate: float) -> Any:
        return mst.nn.Momentum(weights, learning_rate, MOMENTUM)

    def update(self, optimizer: Any, gradients: dict[int, Any]) -> None:
        if isinstance(optimizer, torch.optim.Optimizer):
            optimizer.step()
        else:
            optimizer(tuple(gradients[id(weight)] for weight in optimizer.parameters))


def gradient_of(leaf: torch.Tensor) -> torch.Tensor:
    return torch.zeros_like(leaf) if leaf.grad is None else leaf.grad
