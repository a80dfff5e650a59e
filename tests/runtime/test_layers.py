"""What the arrangement of the runtime must not change for its users."""

import collections
import inspect
import pickle

import pytest
import torch

import mstorch.runtime as mst
from mstorch.runtime._state.tensors import leaves, map_tensors

from ..support import FIXTURES


def test_a_model_that_the_last_release_stored_loads_and_trains_on():
    stored = torch.load(FIXTURES / "released" / "model.pt", weights_only=False)
    step = stored["step"]
    assert list(step.parameters_dict()) == stored["names"]
    assert step.network._backbone[0].held[:3] == [mst.tensor, mst.Tensor, mst.Parameter]
    with torch.no_grad():  # one of its layers computes in bfloat16
        torch.testing.assert_close([step(*stored["batch"]) for _ in range(2)], stored["losses"], rtol=1e-2, atol=0)


@pytest.mark.parametrize("cls", [mst.Module, mst.ParameterTuple, mst.nn.Dense, mst.nn.Adam, mst.ops.MatMul])
def test_public_classes_pickle_under_their_public_names(cls):
    assert b"._" not in pickle.dumps(cls, 0) and pickle.loads(pickle.dumps(cls)) is cls


class Derived(mst.Module):
    def __init__(self, size, factor=2):
        super().__init__()
        self.weight = mst.parameter(torch.ones(size))
        self.derive(factor)

    def derive(self, factor):
        self.scaled = self.weight * factor


def test_what_a_constructor_computes_from_a_weight_is_a_constant():
    with torch.enable_grad():
        cell = Derived(2)
        assert not cell.scaled.requires_grad
        cell.derive(3)
    assert cell.scaled.requires_grad
    assert inspect.getfullargspec(Derived.__init__).args == ["self", "size", "factor"]


class Pair(tuple): ...


@pytest.mark.parametrize("kind", [collections.OrderedDict, collections.Counter, type("Items", (list,), {}), Pair])
def test_both_walkers_go_into_the_same_containers(kind):
    x = torch.ones(1)
    value = kind({"a": x} if issubclass(kind, dict) else [x])
    doubled = map_tensors(lambda each: each * 2, value)
    assert (type(doubled), leaves(doubled), leaves(value)) == (kind, [2], [1])
