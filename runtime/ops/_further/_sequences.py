"""Decoding and comparing sequences, and the flat form of an LSTM."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from ..._base.unsupported import reject
from ._configured import configured

__all__ = ["LSTM", "CTCGreedyDecoder", "ComputeAccidentalHits", "EditDistance", "NoRepeatNGram", "ctc_greedy_decoder"]


def ctc_greedy_decoder(inputs: Tensor, sequence_length: Tensor, merge_repeated: bool = True) -> tuple[Tensor, ...]:
    """The last class is the blank. The labels come as the indices, values and shape of a sparse matrix."""
    best, labels = inputs.detach().transpose(0, 1).max(-1)
    is_inside = torch.arange(len(inputs), device=inputs.device) < sequence_length[:, None]
    is_kept = is_inside & (labels != inputs.shape[-1] - 1)
    if merge_repeated:
        is_kept &= labels != torch.nn.functional.pad(labels[:, :-1], (1, 0), value=-1)
    indices = torch.stack([is_kept.nonzero()[:, 0], is_kept.cumsum(1)[is_kept] - 1], 1)
    shape = torch.stack([indices.new_full((), len(labels)), is_kept.sum(1).max()])
    return indices, labels[is_kept], shape, -best.masked_fill(~is_inside, 0).sum(1, keepdim=True)


@configured
def CTCGreedyDecoder(inputs: Tensor, sequence_length: Tensor, *, merge_repeated: bool = True) -> tuple[Tensor, ...]:
    return ctc_greedy_decoder(inputs, sequence_length, merge_repeated)


def _levenshtein(first: Sequence[float], second: Sequence[float]) -> int:
    costs = list(range(len(second) + 1))
    for row, item in enumerate(first, 1):
        above, costs = costs, [row]
        for column, other in enumerate(second):
            costs.append(min(above[column] + (item != other), above[column + 1] + 1, costs[-1] + 1))
    return costs[-1]


def _by_place(indices: Tensor, values: Tensor) -> dict[tuple[int, ...], list[float]]:
    found = defaultdict(list)
    for index, value in zip(indices.tolist(), values.tolist(), strict=True):
        found[tuple(index[:-1])].append(value)
    return found


@configured
def EditDistance(
    hypothesis_indices: Tensor, hypothesis_values: Tensor, hypothesis_shape: Tensor, truth_indices: Tensor,
    truth_values: Tensor, truth_shape: Tensor, *, normalize: bool = True,
) -> Tensor:  # fmt: skip
    guesses, truths = _by_place(hypothesis_indices, hypothesis_values), _by_place(truth_indices, truth_values)
    distances = torch.zeros(torch.maximum(hypothesis_shape, truth_shape)[:-1].tolist(), device="cpu")
    for place in {*guesses, *truths}:
        length = len(truths[place]) if normalize else 1
        distances[place] = _levenshtein(guesses[place], truths[place]) / length if length else math.inf
    return distances.to(truth_values.device)


@configured
def NoRepeatNGram(state_seq: Tensor, log_probs: Tensor, *, ngram_size: int = 1) -> Tensor:
    """Rules out each word that would complete an n-gram for the second time."""
    grams = state_seq.long().unfold(-1, ngram_size, 1)
    repeats = (grams[..., :-1] == grams[..., -1:, 1:]).all(-1)
    counts = torch.zeros_like(log_probs).scatter_add(-1, grams[..., -1], repeats.to(log_probs.dtype))
    return log_probs.masked_fill(counts > 0, torch.finfo(log_probs.dtype).min)


@configured
def ComputeAccidentalHits(true_classes: Tensor, sampled_candidates: Tensor, *, num_true: int = 1) -> tuple[Tensor, ...]:
    rows, _, places = torch.where(true_classes.reshape(-1, num_true, 1) == sampled_candidates)
    return rows.int(), places, torch.full(rows.shape, torch.finfo(torch.float32).min, device=rows.device)


@configured
def LSTM(
    input: Tensor, h: Tensor, c: Tensor, w: Tensor, *, input_size: int, hidden_size: int, num_layers: int,
    has_bias: bool, bidirectional: bool, dropout: float, proj_size: int = 0,
) -> tuple[Tensor, ...]:  # fmt: skip
    """One layer in one direction, which is all that MindSpore's CPU runs. Its last two results are only workspace."""
    if num_layers != 1 or bidirectional or proj_size:
        reject("ops.LSTM with several layers, two directions or a projection")
    gates = w.reshape(-1, 4 * hidden_size)
    *matrices, biases = gates.tensor_split([input_size, input_size + hidden_size])
    bias = biases[0] if has_bias else gates.new_zeros(4 * hidden_size)
    weights = [*(each.reshape(4 * hidden_size, -1) for each in matrices), bias, torch.zeros_like(bias)]
    output, last_h, last_c = torch.lstm(input, (h, c), weights, True, 1, 0.0, True, False, False)
    return output, last_h, last_c, input.new_zeros(1, 1), input.new_zeros(1, 1)
