"""Networks without strategies under `auto_parallel` on four ranks: what the planner picks, and what that sends."""

import importlib.util
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
from checks import assert_close, assert_trains_alike, mine, momentum_step, parallel, report
from networks import HandWritten, Mlp, Odd, batch, with_loss

import mstorch.runtime as mst
from mstorch.runtime import nn, ops
from mstorch.runtime._sharded import storage
from mstorch.runtime._sharded.meter import Meter
from mstorch.runtime._sharded.program import Invocation
from mstorch.runtime._sharded.reporting.emit import as_source
from mstorch.runtime._sharded.reporting.report import report_on

AUTO = "auto_parallel"


def mlp(width):
    return nn.SequentialCell(nn.Dense(width, width), nn.ReLU(), nn.Dense(width, width))


def planned(step, inputs):
    mst._base.running.running.in_program = True
    try:
        return report_on(Invocation(step, inputs, {}))
    finally:
        mst._base.running.running.in_program = False


def predicted_and_sent(net, inputs, mode):
    inputs = tuple(map(mine, inputs))
    with parallel(mode):
        step = momentum_step(with_loss(net))
        expected = {each.kind: each.bytes for each in planned(step, inputs).collectives}
        for _ in range(2):
            step(*inputs)
        with Meter() as meter:
            step(*inputs)
    assert abs(sum(expected.values()) - meter.sent.total()) <= 0.1 * meter.sent.total(), (expected, meter.sent)
    return meter.sent.total()


def splits(net):
    return [storage.home_of(net[index].weight).spread for index in (0, 2)]


def a_wide_mlp_gets_tensor_parallelism():
    inputs, net = (torch.randn(8, 256), torch.randn(8, 256)), mlp(256)
    assert predicted_and_sent(net, inputs, AUTO) < predicted_and_sent(mlp(256), inputs, "data_parallel") / 2
    assert all(None not in spread for spread in splits(net)), splits(net)
    assert_trains_alike(with_loss(mlp(256)), inputs, mode=AUTO, full_batch=False)


def a_narrow_mlp_gets_data_parallelism():
    inputs = torch.randn(2048, 8), torch.randn(2048, 8)
    predicted_and_sent(mlp(8), inputs, AUTO)
    for full_batch in (False, True):
        net, rows = mlp(8), []
        net[2].register_forward_hook(lambda cell, args, y, rows=rows: rows.append(getattr(y, "_local_tensor", y).shape))
        assert_trains_alike(with_loss(net), inputs, mode=AUTO, full_batch=full_batch)
        assert splits(net) == [(None,), (None,)] and (512, 8) in rows


def given_strategies_are_kept():
    net = Mlp()
    net.down = ops.MatMul()
    assert_trains_alike(with_loss(net), batch(), mode=AUTO, search_mode="sharding_propagation")
    assert storage.home_of(net.w1).spread == (None, 1) and net.seen[0][0] == (4, 32)


class Star(mst.Module):
    """Two products that each feed two others, which then meet."""

    def __init__(self):
        super().__init__()
        self.first, self.second = (mst.parameter(torch.randn(16, 16) / 4) for _ in range(2))

    def forward(self, x, y):
        hub, other = x @ y.mT / 4, self.second @ self.first.mT
        return ((other @ hub.mT) @ (other.tanh() @ hub.mT).mT).mean() / 16


def odd_graphs():
    assert_trains_alike(
        Star(), (torch.randn(16, 16), torch.randn(16, 16)), mode=AUTO, search_mode="dynamic_programming"
    )
    assert_trains_alike(with_loss(Odd()), batch(16, 16), mode=AUTO, full_batch=False)
    recomputed = mlp(64)
    recomputed.recompute()
    assert_trains_alike(with_loss(recomputed), batch(64, 64), HandWritten, mode=AUTO, full_batch=False)


def emitted_tensor_parallelism_trains_alike():
    def losses(net, x, y):
        optimizer, found = torch.optim.SGD(net.parameters(), 0.1), []
        for _ in range(3):
            with torch.enable_grad():
                optimizer.zero_grad()
                (loss := torch.nn.functional.mse_loss(net(x), y)).backward()
            optimizer.step()
            found.append(loss.detach())
        return torch.stack(found)

    def model():
        torch.manual_seed(0)
        return mlp(16)

    net, (x, y) = model(), batch(16, 16)
    net[0].matmul.shard(((2, 1), (2, 1)))
    net[2].matmul.shard(((2, 2), (1, 2)))
    with parallel(full_batch=True), tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "parallelize.py")).write_text(as_source(planned(momentum_step(with_loss(net)), (x, y))))
        spec = importlib.util.spec_from_file_location("parallelize", path)
        spec.loader.exec_module(emitted := importlib.util.module_from_spec(spec))
    net = emitted.parallelize(model())
    assert net[0].weight.to_local().numel() == net[2].weight.to_local().numel() == 16 * 16 // 4
    found = losses(net, *(each.chunk(2)[dist.get_rank() // 2] for each in (x, y)))
    dist.all_reduce(found)
    assert_close(found / 4, losses(model(), x, y))


CHECKS = {
    check.__name__: check
    for check in (
        emitted_tensor_parallelism_trains_alike, a_wide_mlp_gets_tensor_parallelism, a_narrow_mlp_gets_data_parallelism,
        given_strategies_are_kept, odd_graphs,
    )
}  # fmt: skip

if __name__ == "__main__":
    report(CHECKS)
