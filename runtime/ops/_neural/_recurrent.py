"""The single-layer recurrent primitives of Ascend devices. Each returns its gates at every step."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from ..._base.unsupported import reject
from .._primitive import Primitive

__all__ = ["DynamicGRUV2", "DynamicRNN"]

# The only values that MindSpore's kernels implement.
_FIXED = {
    "cell_type": "LSTM", "direction": "UNIDIRECTIONAL", "cell_depth": 1, "use_peephole": False, "keep_prob": 1.0,
    "cell_clip": -1.0, "num_proj": 0, "time_major": True, "activation": "tanh", "reset_after": True,
}  # fmt: skip


class _Dynamic(Primitive):
    def _keep(self, **settings: object) -> None:
        for name, value in settings.items():
            if value != _FIXED.get(name, value):
                reject(f"ops.{self.name}({name}={value!r})")
        vars(self).update(settings)

    def _require_no_lengths(self, seq_length: torch.Tensor | None) -> None:
        if seq_length is not None:
            reject(f"ops.{self.name} with a seq_length")


def _stacked(steps: Sequence[Sequence[torch.Tensor]], dtype: torch.dtype) -> tuple[torch.Tensor, ...]:
    return tuple(torch.stack(series).to(dtype) for series in zip(*steps, strict=True))


class DynamicRNN(_Dynamic):
    def __init__(
        self,
        cell_type: str = "LSTM",
        direction: str = "UNIDIRECTIONAL",
        cell_depth: int = 1,
        use_peephole: bool = False,
        keep_prob: float = 1.0,
        cell_clip: float = -1.0,
        num_proj: int = 0,
        time_major: bool = True,
        activation: str = "tanh",
        forget_bias: float = 0.0,
        is_training: bool = True,
    ) -> None:
        self._keep(cell_type=cell_type, direction=direction, cell_depth=cell_depth, use_peephole=use_peephole)
        self._keep(keep_prob=keep_prob, cell_clip=cell_clip, num_proj=num_proj, time_major=time_major)
        self._keep(activation=activation, is_training=is_training)
        self.forget_bias = forget_bias

    def forward(
        self,
        x: torch.Tensor,
        w: torch.Tensor,
        b: torch.Tensor,
        seq_length: None,
        init_h: torch.Tensor,
        init_c: torch.Tensor,
    ) -> tuple[torch.Tensor, ...]:
        self._require_no_lengths(seq_length)
        w_input, w_hidden = w.float().tensor_split([x.shape[-1]])
        h, c = init_h[0].float(), init_c[0].float()
        steps = []
        for from_input in x.float() @ w_input + b:
            i, j, f, o = (from_input + h @ w_hidden).chunk(4, dim=-1)
            i, j, f, o = i.sigmoid(), j.tanh(), (f + self.forget_bias).sigmoid(), o.sigmoid()
            c = f * c + i * j
            squashed = c.tanh()
            h = o * squashed
            steps.append((h, h, c, i, j, f, o, squashed))
        return _stacked(steps, b.dtype)


class DynamicGRUV2(_Dynamic):
    def __init__(
        self,
        direction: str = "UNIDIRECTIONAL",
        cell_depth: int = 1,
        keep_prob: float = 1.0,
        cell_clip: float = -1.0,
        num_proj: int = 0,
        time_major: bool = True,
        activation: str = "tanh",
        gate_order: str = "rzh",
        reset_after: bool = True,
        is_training: bool = True,
    ) -> None:
        if gate_order not in ("rzh", "zrh"):
            raise ValueError(f"gate_order is 'rzh' or 'zrh', not {gate_order!r}")
        self._keep(direction=direction, cell_depth=cell_depth, keep_prob=keep_prob, cell_clip=cell_clip)
        self._keep(num_proj=num_proj, time_major=time_major, activation=activation, reset_after=reset_after)
        self.gate_order, self.is_training = gate_order, is_training

    def forward(
        self,
        x: torch.Tensor,
        weight_input: torch.Tensor,
        weight_hidden: torch.Tensor,
        bias_input: torch.Tensor | None,
        bias_hidden: torch.Tensor | None,
        seq_length: None,
        init_h: torch.Tensor,
    ) -> tuple[torch.Tensor, ...]:
        self._require_no_lengths(seq_length)
        h, weight_hidden = init_h.float(), weight_hidden.float()
        steps = []
        for from_input in x.float() @ weight_input.float() + (0 if bias_input is None else bias_input):
            from_hidden = h @ weight_hidden + (0 if bias_hidden is None else bias_hidden)
            gates = dict(zip(self.gate_order, (from_input + from_hidden).sigmoid().chunk(3, dim=-1), strict=True))
            hidden_new = from_hidden.chunk(3, dim=-1)[2]
            new = torch.tanh(from_input.chunk(3, dim=-1)[2] + gates["r"] * hidden_new)
            h = torch.lerp(new, h, gates["z"])
            steps.append((h, h, gates["z"], gates["r"], new, hidden_new))
        return _stacked(steps, next(each.dtype for each in (bias_input, bias_hidden, init_h) if each is not None))
