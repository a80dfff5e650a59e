"""The PyTorch half of `observe`, which takes gradients with plain autograd."""

import torch

import mstorch.runtime as mst

from .observe import cotangent, describe_array, flatten


def dtype_name(dtype):
    return str(dtype).removeprefix("torch.")


class TorchSide:
    tensor = staticmethod(mst.tensor)

    def describe(self, value):
        if isinstance(value, torch.dtype):
            return {"type": dtype_name(value)}
        assert type(value) in (torch.Tensor, torch.nn.Parameter), f"not a plain tensor: {type(value)}"
        return describe_array(mst.to_numpy(value), dtype_name(value.dtype))

    def is_float(self, value):
        return isinstance(value, torch.Tensor) and value.is_floating_point()

    def parameters(self, net):
        return [(mst.name_of(param), param) for param in mst.get_parameters(net)]

    def assign(self, param, array):
        mst.set_data(param, mst.tensor(array))

    def set_train(self, net, mode):
        net.train(mode)

    def gradients(self, net, inputs, positions, weights):
        targets = [inputs[index].requires_grad_() for index in positions] + weights
        outputs = [y for y in flatten(net(*(x.clone() for x in inputs))) if self.is_float(y)]
        total = sum(
            (y.float() * mst.tensor(cotangent(i, y.shape), device=y.device)).sum() for i, y in enumerate(outputs)
        )
        if total.requires_grad:
            grads = torch.autograd.grad(total, targets, materialize_grads=True)
        else:
            grads = [torch.zeros_like(target) for target in targets]
        return list(grads[: len(positions)]), list(grads[len(positions) :])
