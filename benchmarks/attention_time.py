"""`FlashAttentionScore`, forward and backward, against the plain call of torch that does the same."""

import argparse

import torch
import torch.nn.functional as F
import turns

from mstorch.runtime import ops

HEADS, HEAD_SIZE, TOKENS = 8, 64, 2048


def compare(length, layout, mode, options):
    batch = max(TOKENS // length, 1)
    shape = (batch, HEADS, length, HEAD_SIZE) if layout == "BNSD" else (batch, length, HEADS * HEAD_SIZE)
    inputs = [torch.randn(shape, requires_grad=True) for _ in range(3)]
    hidden = torch.ones((2048, 2048) if mode else (batch, 1, length, length), dtype=torch.uint8).triu(1)
    attend = ops.FlashAttentionScore(HEADS, 1.0, HEAD_SIZE**-0.5, next_tokens=0, input_layout=layout, sparse_mode=mode)

    def ours():
        torch.autograd.grad(attend(*inputs, None, None, None, hidden)[3].sum(), inputs)

    def plain():
        split = inputs if layout == "BNSD" else [x.unflatten(2, (HEADS, -1)).transpose(1, 2) for x in inputs]
        mask = None if mode or options.causal else hidden == 0
        output = F.scaled_dot_product_attention(*split, mask, is_causal=mask is None)
        torch.autograd.grad((output if layout == "BNSD" else output.transpose(1, 2).flatten(2)).sum(), inputs)

    print(turns.row(f"{layout}, mode {mode}, {length} long", turns.in_turns(ours, plain, options.seconds, 5), 1.1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--seconds", type=float, default=1, help="for each comparison")
    parser.add_argument("--causal", action="store_true", help="torch gets `is_causal` in place of mode 0's mask")
    options = parser.parse_args()
    turns.keep_freed_memory()
    with torch.device(options.device):
        for length in (256, 2048):
            for layout, mode in (("BNSD", 0), ("BSH", 0), ("BNSD", 2), ("BSH", 2)):
                compare(length, layout, mode, options)


if __name__ == "__main__":
    main()
