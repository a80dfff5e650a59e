"""A training step of mindformers' Llama, converted, over that of transformers' Llama. CPU time, side by side.

    python benchmarks/language_model_time.py FOLDER

FOLDER is the one that `scripts/language_models.py` was given. Both sides clip their gradients and use their
own library's AdamW, from the same weights, and their losses are compared first.
"""

import sys
import time
from pathlib import Path

import torch
from turns import in_turns, keep_freed_memory, row

import mstorch.runtime as mst

AIM = 1.1
BATCH, LENGTH, HIDDEN, LAYERS, HEADS, KV_HEADS, FFN, VOCAB = 6, 256, 256, 4, 4, 2, 768, 1024
RATE, EPSILON = 1e-3, 1e-6


def reference_step():
    import transformers

    config = transformers.LlamaConfig(
        VOCAB, HIDDEN, FFN, LAYERS, HEADS, KV_HEADS, rms_norm_eps=1e-5, use_cache=False, attn_implementation="sdpa"
    )
    model = transformers.LlamaForCausalLM(config).train()
    optimizer = torch.optim.AdamW(model.parameters(), RATE, eps=EPSILON, weight_decay=0)

    def step(ids):
        with torch.enable_grad():
            logits = model(ids[:, :-1]).logits
            loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten())
            loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return loss

    return step, model.state_dict()


def converted_step(weights):
    from mindformers import LlamaConfig, LlamaForCausalLM
    from mindformers.core.optim import AdamW
    from mindformers.models.llama.convert_weight import name_replace
    from mindformers.wrapper import MFTrainOneStepCell

    mst.set_context(mode=mst.GRAPH_MODE)
    sizes = {"hidden_size": HIDDEN, "num_layers": LAYERS, "num_heads": HEADS, "n_kv_heads": KV_HEADS}
    sizes |= {"batch_size": BATCH, "seq_length": LENGTH, "intermediate_size": FFN, "vocab_size": VOCAB}
    types = {"compute_dtype": "float32", "param_init_type": "float32"}
    net = LlamaForCausalLM(LlamaConfig(**sizes, **types, use_flash_attention=True))
    mst.load_param_into_net(net, {name_replace(name): value for name, value in weights.items()})
    step = MFTrainOneStepCell(net, AdamW(net.trainable_params(), RATE, eps=EPSILON), use_clip_grad=True).train()
    return lambda ids: step(ids.int())[0]


def main(folder):
    sys.path[:0] = [str(Path(folder, "mindformers", name)) for name in ("out", "site")]
    keep_freed_memory()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)  # as in a converted script
    theirs, weights = reference_step()
    ours, ids = converted_step(weights), torch.randint(1, VOCAB, (BATCH, LENGTH + 1))
    for _ in range(3):
        torch.testing.assert_close(ours(ids).reshape(()), theirs(ids), rtol=1e-4, atol=0)
    print(row("Llama training step", in_turns(lambda: ours(ids), lambda: theirs(ids), clock=time.process_time), AIM))


if __name__ == "__main__":
    main(sys.argv[1])
