"""Run on two ranks: without split weights nothing is wrapped, and the reducer works in buckets."""

import copy
from unittest import mock

import torch
import torch.distributed as dist
from checks import report
from training import Run

import mstorch.runtime as mst
from mstorch.runtime._grad import buckets
from mstorch.runtime.communication import _transfers, comm_func, get_rank

WHOLE = {"parallel_mode": "data_parallel"}


def nothing_is_wrapped():
    run = Run(**WHOLE)
    classes, weights = [type(each) for each in run.net.modules()], list(run.net.parameters())
    run.train()
    assert classes == [type(each) for each in run.net.modules()]
    assert all(a is b and type(a) is torch.nn.Parameter for a, b in zip(weights, run.net.parameters(), strict=True))
    assert not torch.overrides._get_current_function_mode_stack()
    torch.testing.assert_close(copy.deepcopy(run.net).state_dict(), run.net.state_dict())


def sent_during(step, run):
    """The order of the all-reduces and of the first layer's gradient."""
    events, all_reduce = [], dist.all_reduce
    handle = run.weights[0].register_hook(lambda grad: events.append("first layer"))

    def noting(*args, **kwargs):
        events.append("sent")
        return all_reduce(*args, **kwargs)

    with mock.patch.object(dist, "all_reduce", noting):
        step(*run.batches()[0])
    handle.remove()
    return events


def buckets_leave_during_the_backward_pass():
    run = Run(**WHOLE)
    reducer, gradient_function = run.cell.grad_reducer, mst.grad(run.loss, None, run.weights)
    assert sent_during(run.cell, run)[:2] == ["sent", "sent"]
    assert sent_during(mst.reducing(gradient_function, reducer), run)[:2] == ["sent", "sent"]
    in_graph_mode = mst.legacy.GradOperation(get_by_list=True)(run.loss, run.weights)
    assert sent_during(mst.reducing(in_graph_mode, reducer), run)[:2] == ["sent", "sent"]
    assert sent_during(gradient_function, run) == ["first layer"]
    reducer.register_forward_pre_hook(lambda *_: None)  # it must see this rank's own
    assert sent_during(run.cell, run)[:3] == ["first layer", "sent", "sent"]


def ranks_may_reduce_in_different_ways():
    run = Run(**WHOLE)
    reducer, plain = run.cell.grad_reducer, mst.grad(run.loss, None, run.weights)
    batch = run.batches()[0]
    expected = [mst.ops.AllReduce()(grad) / 2 for grad in plain(*batch)]
    torch.testing.assert_close(reducer((mst.reducing(plain, reducer) if get_rank() else plain)(*batch)), expected)


def a_reducer_of_other_weights_is_left_to_itself():
    run = Run(**WHOLE)
    plain, batch = mst.grad(run.loss, None, run.weights), run.batches()[0]
    for other in (mst.nn.DistributedGradReducer(run.weights[::-1]), torch.nn.Identity(), None):
        torch.testing.assert_close(mst.reducing(plain, other)(*batch), plain(*batch))


def gradients_keep_their_dtypes():
    grads = [torch.full((3,), get_rank() + 1, dtype=dtype) for dtype in (torch.float16, torch.int32, torch.float32) * 2]
    reducer = mst.nn.DistributedGradReducer([mst.parameter(grad) for grad in grads], mean=False)
    torch.testing.assert_close(reducer(grads), [torch.full_like(grad, 3) for grad in grads])


def tagged_transfers_from_a_device_may_arrive_in_any_order():
    """gloo would keep the tags anyway, so this shows only that the way through the host works."""
    with mock.patch.object(_transfers, "_needs_host", lambda x, tag: tag != 0):
        sent = [comm_func.isend(torch.full((2,), float(tag)), 1 - get_rank(), tag=tag) for tag in (1, 2)]
        assert [comm_func.recv(torch.empty(2), 1 - get_rank(), tag=tag).tolist() for tag in (2, 1)] == [[2, 2], [1, 1]]
    for handle in sent:
        handle.wait()


CHECKS = {
    each.__name__: each
    for each in (
        nothing_is_wrapped,
        buckets_leave_during_the_backward_pass,
        ranks_may_reduce_in_different_ways,
        a_reducer_of_other_weights_is_left_to_itself,
        gradients_keep_their_dtypes,
        tagged_transfers_from_a_device_may_arrive_in_any_order,
    )
}

if __name__ == "__main__":
    with mock.patch.multiple(buckets, BUCKET_BYTES=100, _FIRST_BUCKET_BYTES=100):
        report(CHECKS, ranks=2)
