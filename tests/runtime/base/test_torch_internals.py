"""The private torch names in runtime/_base/autograd.py. A failure here means that torch has changed one of them."""

import pytest
import torch

from mstorch.runtime._base import autograd as _autograd


def test_the_innermost_saved_tensor_hooks_can_be_read():
    pack, unpack = (lambda x: x), (lambda x: x)
    assert _autograd.saved_tensor_hooks() is None
    with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
        assert tuple(_autograd.saved_tensor_hooks()) == (pack, unpack)
    assert not _autograd.is_checkpoint_hook(pack)


def test_torchs_checkpoint_is_recognised_by_its_hook():
    def is_recognised():
        return _autograd.is_checkpoint_hook(_autograd.saved_tensor_hooks()[0])

    assert torch.utils.checkpoint.checkpoint(is_recognised, use_reentrant=False)


def test_a_version_is_shared_with_detached_tensors_and_can_be_kept():
    x = torch.zeros(2)
    x.detach().add_(1)
    with _autograd.version_kept(x):
        x.add_(1)
    assert _autograd.version_of(x) == 1


def test_saved_tensors_can_be_listed_in_the_order_of_their_nodes_and_replaced():
    x, factor = torch.ones(2, requires_grad=True), torch.full((2,), 3.0)
    first = _autograd.next_node_number()
    y = x * factor
    ((node, saved),) = _autograd.saved_tensors([y])
    assert first <= node < _autograd.next_node_number()
    assert saved.data is factor
    factor.zero_()
    saved.register_hooks(lambda _: torch.full((2,), 5.0), lambda x: x)
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == [5.0, 5.0]


def test_the_default_device_is_the_outermost_function_mode():
    assert _autograd.function_modes() == []
    with torch.overrides.BaseTorchFunctionMode():
        torch.set_default_device("meta")
        modes = _autograd.function_modes()
        torch.set_default_device(None)
    assert len(modes) == 2 and modes[0].device == torch.device("meta")


def test_global_module_hooks_are_noticed():
    assert not _autograd.has_global_module_hooks()
    with torch.nn.modules.module.register_module_forward_pre_hook(lambda module, args: None):
        assert _autograd.has_global_module_hooks()


def test_the_compiler_can_be_kept_out_of_a_function():
    is_compiling = _autograd.never_compiled(lambda x: x + torch.compiler.is_compiling())
    assert torch.compile(lambda x: is_compiling(x + 1), backend="eager")(torch.zeros(1)).item() == pytest.approx(1)


def test_a_compiled_checkpoint_accepts_a_passing_change():
    stack = []

    def scaled(x):
        _autograd.passing_change(stack.append, 3)
        y = x * stack[-1]
        _autograd.passing_change(stack.pop)
        return y

    @torch.compile(backend="eager", fullgraph=True)
    def checkpointed(x):
        return torch.utils.checkpoint.checkpoint(scaled, x, use_reentrant=False)

    assert checkpointed(torch.ones(1, requires_grad=True)).item() == 3
    assert stack == []


def test_the_compiler_can_be_told_that_a_result_is_constant():
    is_traced = _autograd.constant_when_compiled(lambda: torch.compiler.is_dynamo_compiling())
    assert torch.compile(lambda x: x + is_traced(), backend="eager", fullgraph=True)(torch.zeros(1)).item() == 0


def test_an_assertion_on_the_device_fails_with_its_message():
    _autograd.assert_on_device(torch.tensor(True), "holds")
    with pytest.raises(RuntimeError, match="does not hold"):
        _autograd.assert_on_device(torch.tensor(False), "does not hold")


def test_a_modules_next_call_can_be_replaced_with_its_hooks_inside():
    module = torch.nn.Identity()
    module.register_forward_hook(lambda module, args, output: output + 1)
    _autograd.replace_next_call(module, lambda call, x: call(x) * 10)
    assert (module(1), module(1)) == (20, 2)
