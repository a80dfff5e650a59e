"""torch's functions on a 2 x 2 mesh, with their operands split in every way that fits, against whole tensors."""

import itertools
import random
import warnings

import torch
import torch.distributed as dist
import torch.nn.functional as F
from checks import assert_close, report

from mstorch.runtime import ops
from mstorch.runtime._sharded.execution import Execution
from mstorch.runtime._sharded.spreading import gathered, mesh_of_shape, moved
from mstorch.runtime._state.tensors import tensors_in

SPLITS_TRIED = 5


def ids(*shape, high=4):
    return lambda: torch.randint(high, shape)


def flash(q, k, v, shift, hidden):
    options = {"next_tokens": 0, "input_layout": "BNSD"}
    triangle = torch.ones((), dtype=torch.bool).expand(2048, 2048)
    return (
        ops.flash_attention_score(q, k, v, 4, shift, None, None, hidden > 2, pre_tokens=2, **options),
        ops.flash_attention_score(q, k, v, 4, attn_mask=triangle, sparse_mode=2, **options),
    )


def written(x, y):
    x = x * 2
    x[:, 1] = y[:, 0]
    x += y
    x.mul_(3).masked_fill_(y > 0, 1.0)
    return x


def written_through_view(x, y):
    x = x + 1
    x[1][2:] = y[0, :2]
    x.view(-1)[:3] += 1
    return x


def written_into_plain(x):
    out = torch.zeros(2, *x.shape)
    out[1] = x
    return out


def normalised(x, weight, bias, training):
    mean, variance = torch.zeros(4), torch.ones(4)
    return F.batch_norm(x, mean, variance, weight, bias, training, 0.3), mean, variance


# Each runs on parts wherever its operands are split along dimensions that it need not see whole.
LOCAL = {
    "arithmetic": (lambda x, y: (x * y - 2 / (y.abs() + 1), -x, x > y, x**2, 1 - x), (4, 4), (4, 4)),
    "broadcast": (lambda x, y, z: torch.where(x > 0, y, z).exp(), (4, 1, 4), (4, 4), (4,)),
    "activations": (lambda x: (F.gelu(x), F.silu(x), F.leaky_relu(x), x.sigmoid(), x.clamp(0, 1)), (4, 4)),
    "casts": (
        lambda x, y: (x.double().type_as(y), x.to(torch.int32), torch.ones_like(x), x.new_ones(2)),
        (4, 4),
        (4, 4),
    ),
    "prelu": (F.prelu, (4, 4, 2), (4,)),
    "matmul": (torch.matmul, (4, 4), (4, 8)),
    "batch matmul": (lambda x, y: x @ y.mT, (4, 2, 4, 4), (2, 4, 4)),
    "matrix by vector": (torch.matmul, (4, 4), (4,)),
    "self product": (lambda x: x @ x, (4, 4)),
    "linear": (F.linear, (4, 2, 4), (8, 4), (8,)),
    "einsum": (lambda x, y: torch.einsum("bij,bjk->bki", x, y), (4, 4, 4), (4, 4, 2)),
    "convolution": (lambda x, w, b: F.conv2d(x, w, b, padding=1), (4, 4, 4, 4), (4, 4, 3, 3), (4,)),
    "grouped convolution": (lambda x, w: F.conv1d(x, w, None, 1, 0, 1, 2), (4, 4, 4), (4, 2, 3)),
    "transposed convolution": (lambda x, w, b: F.conv_transpose2d(x, w, b, 2), (4, 4, 2, 2), (4, 2, 2, 2), (2,)),
    "attention": (F.scaled_dot_product_attention, (4, 2, 4, 4), (4, 2, 4, 4), (4, 2, 4, 4), (4, 4)),
    "sums": (lambda x: (x.sum(), x.sum(1), x.mean((0, 2), True), x.mean(), x.mean().item()), (4, 4, 4)),
    "extremes": (lambda x: (x.amax(1), x.round().amin((0, 1)), x.max(), x.detach().amax(0)), (4, 4)),
    "extremes with index": (lambda x: (*x.round().max(1), x.min(0, True).indices, x.argmax(1)), (4, 8)),
    "truth": (lambda x: ((x > 1).any(), (x > -1).all(1)), (4, 4)),
    "spread": (lambda x: (x.var(1), x.std(), *torch.var_mean(x, 0, correction=0, keepdim=True)), (4, 4)),
    "norms": (lambda x: (torch.linalg.vector_norm(x.detach()), F.normalize(x, dim=1), x.logsumexp(0)), (4, 4)),
    "along": (lambda x: (F.softmax(x, -1), x.log_softmax(0), x.cumsum(1), *x.topk(2), *x.sort(0)), (4, 4)),
    "reshape": (lambda x: (x.reshape(16, -1), x.view(4, 2, 2, 4), x.flatten(1), x.reshape(2, -1, 8)), (4, 4, 4)),
    "uneven reshape": (lambda x: x.reshape(3, 4), (12,)),
    "unit dims": (lambda x: (x.unsqueeze(1).expand(-1, 3, -1, 2), x.squeeze(), x[None, ..., 0]), (4, 4, 1)),
    "order": (lambda x: (x.permute(2, 0, 1), x.transpose(0, 1), x.movedim(0, -1), x[0].T, x.flip(1)), (4, 2, 8)),
    "joins": (lambda x, y: (torch.cat([x, y], 1), torch.stack([x, y], -1), *x.split(2), *y.unbind(1)), (4, 4), (4, 4)),
    "copies": (lambda x: (x.tile(2, 1, 3), x.repeat_interleave(2, 1), F.pad(x, (1, 1)), x.roll(1, 0)), (4, 4)),
    "slices": (lambda x: (x[:, 1:3], x[1], x[0:4, ::2], x.narrow(0, 0, 4), x.narrow(1, 1, 2), x.tril()), (4, 4, 4)),
    "embedding": (lambda w, i: (F.embedding(i, w), F.embedding(i, w, 1)), (8, 4), ids(4, 4, high=8)),
    "flash attention": (flash, (2, 4, 4, 2), (2, 2, 4, 2), (2, 2, 4, 2), (1, 4, 4, 4), ids(2, 1, 4, 4)),
    "lookup": (lambda x, i: (x[i - 2], x[:, i], x.index_select(1, i[0])), (4, 4), ids(4, 4)),
    "gather": (lambda x, i: x.gather(1, i), (4, 4), ids(4, 2)),
    "pooling": (lambda x: (F.max_pool2d(x, 2), F.avg_pool2d(x, 2), F.interpolate(x, scale_factor=2.0)), (4, 4, 4, 4)),
    "layer norm": (lambda x, w, b: (F.layer_norm(x, (4,), w, b), torch.group_norm(x, 2, w, b)), (4, 4, 4), (4,), (4,)),
    "batch norm": (lambda x, w, b: normalised(x, w, b, True), (4, 4, 4), (4,), (4,)),
    "frozen batch norm": (lambda x, w, b: normalised(x, w, b, False), (4, 4, 4), (4,), (4,)),
    "regression losses": (lambda x, y: (F.mse_loss(x, y), F.l1_loss(x, y, reduction="sum")), (4, 4), (4, 4)),
    "binary loss": (lambda x, y: F.binary_cross_entropy_with_logits(x, y.sigmoid(), y.detach().abs()), (4, 4), (4, 4)),
    "divergence": (lambda x, y: F.kl_div(x, y.exp(), reduction="batchmean"), (4, 4), (4, 4)),
    "cross entropy": (lambda x, i: F.cross_entropy(x, i, torch.arange(1.0, 5), ignore_index=1), (8, 4), ids(8)),
    "likelihood": (lambda x, i: (F.nll_loss(x, i), F.nll_loss(x, i, reduction="none")), (4, 4, 4), ids(4, 4)),
    "soft targets": (lambda x, y: F.cross_entropy(x, y.softmax(1), label_smoothing=0.1), (4, 4), (4, 4)),
    "writes": (written, (4, 4), (4, 4)),
    "writes through views": (written_through_view, (4, 4), (4, 4)),
}
GATHERED = {
    "mask": (lambda x: (x[x > 0], x.gt(0).nonzero()), (4, 4)),
    "two indices": (lambda x, i: x[i, i], (4, 4), ids(4)),
    "scatter": (lambda x, y, i: x.scatter_add(0, i, y), (4, 4), (4, 4), ids(4, 4)),
    "inverse": (lambda x: torch.linalg.inv(x + 5 * torch.eye(4)), (4, 4)),
    "write into plain": (written_into_plain, (4, 4)),
    "list": (lambda x: torch.tensor(x.tolist()), (4, 4)),
}


def spreads_of(x):
    pairs = itertools.product([None, *range(x.ndim)], repeat=2)
    return [pair for pair in pairs if all(dim is None or x.shape[dim] % 2 ** pair.count(dim) == 0 for dim in pair)]


def results_and_gradients(function, inputs, before=lambda index, x: x):
    sources = [x.clone().requires_grad_(x.is_floating_point()) for x in inputs]
    with torch.enable_grad():
        outputs = function(*itertools.starmap(before, enumerate(sources)))
        wholes = [gathered(y) for y in tensors_in(outputs)]
        weigh = torch.Generator(torch.get_default_device()).manual_seed(1)
        total = sum((y * torch.rand(y.shape, generator=weigh)).sum() for y in wholes if y.requires_grad)
    floats = [x for x in sources if x.requires_grad]
    return outputs, torch.autograd.grad(total, floats, materialize_grads=True) if torch.is_tensor(total) else ()


def check(function, *shapes, may_gather):
    mesh, choose = mesh_of_shape(torch.get_default_device().type, (2, 2)), random.Random(0)
    inputs = [shape() if callable(shape) else torch.randn(shape) for shape in shapes]
    expected = results_and_gradients(function, inputs)

    def guarded(*parts):
        with Execution(mesh).in_force():
            return function(*parts)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(SPLITS_TRIED):
            spreads = [choose.choice(spreads_of(x)) for x in inputs]
            actual = results_and_gradients(guarded, inputs, lambda index, x, by=spreads: moved(x, mesh, by[index]))
            assert_close(actual, expected, msg=lambda text, spreads=spreads: f"{spreads}: {text}")
    reports = [each for each in caught if "gathers" in str(each.message)]
    if dist.get_rank() == 0:
        assert bool(reports) == may_gather, [str(each.message) for each in reports]
        assert all(each.filename == __file__ for each in reports)


CHECKS = {
    name: lambda case=case, name=name: check(*case, may_gather=name in GATHERED)
    for name, case in (LOCAL | GATHERED).items()
}

if __name__ == "__main__":
    report(CHECKS)
