"""Every case gives MindSpore's answer through both tiers, and keeps its tensors on one device."""

import itertools
import multiprocessing
import types
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import pytest
import torch

from mstorch.runtime._base import steps

from ..support import NoStrayTensors
from .case import family, family_names
from .expected import assert_same, from_formula, recorded, tolerance_for
from .load import converted_cell
from .observe import flatten, observe
from .torch_side import TorchSide

CASES = [pytest.param(name, case, id=f"{name}: {case.key}") for name in family_names() for case in family(name)]


def check(name, case, lower):
    cell_class = converted_cell(case, lower)
    torch.manual_seed(0)
    if case.raises:
        assert "raises" in recorded(name, case)
        with pytest.raises((ValueError, TypeError, RuntimeError, IndexError, KeyError)) as caught:
            observe(case, cell_class, TorchSide())
        assert not isinstance(caught.value, NotImplementedError)
        return
    expected = from_formula(case, cell_class, TorchSide()) if case.numpy else recorded(name, case)
    assert_same(observe(case, cell_class, TorchSide()), expected, tolerance_for(case))


@pytest.mark.parametrize("tier", ["runtime", "lowered"])
@pytest.mark.parametrize(("name", "case"), CASES)
def test_matches_mindspore(name, case, tier):
    check(name, case, lower=tier == "lowered")


def step_on_meta(function, *args):
    """As in a training step, torch has no default device, and the runtime must name one for each new tensor."""
    defaults = itertools.chain([types.SimpleNamespace(device=torch.device("meta"))], itertools.repeat(None))
    with (
        mock.patch.object(steps, "take_default_device", defaults.__next__),
        mock.patch.object(steps._Step, "are_devices_explicit", True),
    ):
        return steps.as_step(function, *args)


@pytest.mark.parametrize(
    ("name", "case"), [each for each in CASES if not (each.values[1].host or each.values[1].raises)]
)
def test_stays_on_the_device(name, case):
    cell_class = converted_cell(case, lower=False)
    with NoStrayTensors():
        with torch.device("meta"):
            cell, inputs = cell_class().train(case.train), list(map(TorchSide.tensor, case.arrays()))
        output = step_on_meta(cell, *inputs)
    assert all(y.is_meta for y in flatten(output) if isinstance(y, torch.Tensor))


def is_refused_for_its_values(case):
    """Such as an index out of range. CUDA answers with an assert, after which the process cannot use the device."""
    if not case.raises:
        return False
    try:
        with torch.device("meta"):
            converted_cell(case, lower=False)().train(case.train)(*map(TorchSide.tensor, case.arrays()))
    except Exception as error:
        return "meta" in str(error).lower()
    return True


def check_on_cuda(name, index, lower):
    with torch.device("cuda"):
        check(name, family(name)[index], lower)


def check_on_cuda_apart(name, index, lower):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(check_on_cuda, name, index, lower).result(timeout=120)


@pytest.mark.gpu
@pytest.mark.parametrize("name", family_names())
def test_matches_mindspore_on_cuda(name, cuda):
    failures = []
    for (index, case), lower in itertools.product(enumerate(family(name)), (False, True)):
        try:
            (check_on_cuda_apart if is_refused_for_its_values(case) else check_on_cuda)(name, index, lower)
        except (Exception, pytest.fail.Exception) as error:
            failures.append(f"{case.key} ({'lowered' if lower else 'runtime'}): {error!r:.600}")
    assert not failures, "\n".join(failures)
