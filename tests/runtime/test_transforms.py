"""`vmap` where MindSpore's CPU build cannot say what it gives."""

import pytest
import torch

import mstorch.runtime as mst

ROWS = torch.tensor([[1.0, -2.0], [3.0, 4.0], [-5.0, 6.0]])


def doubled_by_tensor_hook(row):
    row = row * 1
    mst.register_hook(row, lambda grad: grad * 2)
    return row


@pytest.mark.parametrize("function", [mst.ops.InsertGradientOf(lambda grad: grad * 2), doubled_by_tensor_hook])
def test_hooks_are_called(function):
    assert torch.equal(mst.grad(mst.vmap(function))(ROWS), torch.full((3, 2), 2.0))


def test_a_branch_on_a_value_is_taken_for_each_sample():
    assert mst.vmap(lambda row: row if row[0] > 0 else -row)(ROWS).tolist() == [[1, -2], [3, 4], [5, -6]]


@pytest.mark.parametrize("wrap", [lambda function: function, mst.jacrev, mst.jacfwd])
def test_plain_code_runs_once(wrap):
    calls = []
    mst.vmap(wrap(lambda row: calls.append(1) or row.square().sum()))(ROWS)
    assert calls == [1]


def test_a_fault_in_the_function_is_raised_as_it_is():
    with pytest.raises(RuntimeError, match="must match the size"):
        mst.vmap(lambda row: row + torch.ones(3))(ROWS)
