"""Run on two ranks: what FSDP2 holds after training, and what one rank may do alone."""

import json
import sys

import torch
from torch.distributed.fsdp import FSDPModule

import mstorch.runtime as mst
from mstorch.runtime._state.shards import local


class Block(mst.Module):
    @mst.lazy_inline
    def __init__(self):
        super().__init__()
        self.dense = torch.nn.Linear(4, 4)

    def forward(self, x):
        return self.dense(x).tanh()


def trained(optimizer_class, **settings):
    mst.reset_auto_parallel_context()
    mst.set_auto_parallel_context(gradients_mean=True, **settings)
    torch.manual_seed(0)
    net = mst.nn.SequentialCell([Block(), Block(), torch.nn.Linear(4, 2)])
    optimizer = optimizer_class(net.trainable_params(), 0.1, 0.9)
    step = mst.nn.TrainOneStepCell(mst.nn.WithLossCell(net, mst.nn.MSELoss()), optimizer)
    for batch in torch.randn(3, 2, 3, 6):
        mine = batch[rank] if settings else batch.flatten(0, 1)
        step(mine[:, :4], mine[:, 4:])
    return net, optimizer


def layout(net, optimizer):
    return {
        "units": [name for name, module in net.named_modules() if isinstance(module, FSDPModule)],
        "weight": list(local(next(net.parameters())).shape),
        "slot": list(local(optimizer.moments[0]).shape),
        "names": [mst.name_of(param) for param in optimizer.parameters][:2],
    }


mst.communication.init()
rank, path, probe = mst.communication.get_rank(), sys.argv[1], torch.ones(1, 4)
SHARDED = {"parallel_mode": "data_parallel", "enable_parallel_optimizer": True}
with torch.no_grad():
    for optimizer_class in (mst.nn.AdamWeightDecay, mst.nn.Lamb):  # Lamb needs norms of whole weights
        torch.testing.assert_close(trained(optimizer_class, **SHARDED)[0](probe), trained(optimizer_class)[0](probe))
    alone = trained(mst.nn.Momentum)[0]
    replicated, sharded = trained(mst.nn.Momentum, parallel_mode="data_parallel"), trained(mst.nn.Momentum, **SHARDED)
    if rank == 0:
        torch.testing.assert_close(replicated[0](probe), alone(probe))
        torch.testing.assert_close(replicated[0][0].dense(probe), alone[0].dense(probe))
        assert torch.allclose(replicated[1].parameters[0] + probe, alone[0].dense.weight + probe)  # as an average does
        mst.save_checkpoint(replicated[0], f"{path}/replicated")
        mst.save_checkpoint(sharded[0], f"{path}/sharded")  # the other rank helps, though its program has ended
        for name in ("replicated", "sharded"):
            torch.testing.assert_close(mst.load_checkpoint(f"{path}/{name}.ckpt"), dict(alone.parameters_dict()))
        print(json.dumps({"replicated": layout(*replicated), "sharded": layout(*sharded)}), flush=True)
        torch.testing.assert_close(sharded[0](probe), alone(probe))
        mst.grad(sharded[0])(probe)  # needs both ranks, and must say so
