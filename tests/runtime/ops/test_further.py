"""The operators that load on first use behave like the others."""

import copy
import inspect
import pickle
import subprocess
import sys

import pytest
import torch

import mstorch.runtime as mst


@pytest.mark.parametrize("make", [lambda: mst.ops.Logit(0.3), lambda: mst.ops.BesselJ0(), lambda: mst.ops.Poisson(1)])
def test_a_primitive_is_stored_under_its_public_name(make):
    stored = pickle.dumps(make())
    assert b"_further" not in stored
    assert repr(pickle.loads(stored)) == repr(copy.deepcopy(make())) == repr(make())


def test_a_primitive_has_its_constructors_signature():
    assert list(inspect.signature(mst.ops.Col2Im).parameters) == ["kernel_size", "dilation", "padding", "stride"]
    assert mst.ops.Col2Im(3, stride=2).stride == 2
    with pytest.raises(TypeError, match="kernel_size"):
        mst.ops.Col2Im()


def test_the_first_use_may_be_in_compiled_code():
    vars(mst.methods).pop("msort", None)
    logit = mst.ops.Logit(0.3)
    compiled = torch.compile(lambda x: mst.methods.msort(logit(x)), backend="eager", fullgraph=True)
    torch.testing.assert_close(compiled(torch.tensor([0.9, 0.5])), torch.tensor([0.5, 0.7]).logit())


def test_a_bessel_function_has_a_second_derivative():
    x = torch.tensor([0.4, 3.0], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(mst.ops.bessel_k1e, x)


def test_the_tensor_class_finds_them_too():
    assert mst.Tensor.positive(torch.ones(1)) == 1
    assert not hasattr(mst.Tensor, "data_sync")


def test_importing_the_runtime_leaves_the_large_parts_for_later():
    late = "_checkpoint _further _zero dataset legacy mint ops._further ops._fused train".split()  # noqa: SIM905
    code = f"import sys, mstorch.runtime; print([x for x in {late} if 'mstorch.runtime.' + x in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
    assert mst.train.Model.__module__ == "mstorch.runtime.train"
