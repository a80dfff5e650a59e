"""Dense layers, embeddings, and layers that only rearrange."""

from ..interface.mapping import alias, call, note, runtime, stock_class, variant
from ..questions.dtypes import no_integers

_DENSE = "in_channels, out_channels, weight_init=None, bias_init=None, has_bias=True, activation=None, dtype=ms.float32"

MAPPINGS = [
    runtime("nn", "BiDense Dense DenseBnAct Embedding EmbeddingLookup MatMul OneHot"),
    alias("nn.Linear", "mint.nn.Linear"),
    runtime("nn", "ChannelShuffle Flatten Identity PixelShuffle PixelUnshuffle Unflatten Unfold"),
    runtime("ops", "BiasAdd Dense EmbeddingLookup bias_add bidense dense"),
    runtime("ops", "channel_shuffle fold pixel_shuffle pixel_unshuffle unfold"),
    variant("nn.Dense", to="legacy.Dense", before="2.1"),
    variant("nn.DenseBnAct", to="legacy.DenseBnAct", before="2.5"),
    call(f"nn.Dense({_DENSE})", to="nn.Linear(in_channels, out_channels, bias=has_bias)", omit="bias=True"),
    stock_class("nn.Dense", "nn.Linear"),
    call("nn.Identity()", to="nn.Identity()"),
    call(
        "nn.Flatten(start_dim=1, end_dim=-1)",
        to="nn.Flatten(start_dim=start_dim, end_dim=end_dim)",
        omit="start_dim=1, end_dim=-1",
    ),
    call("nn.PixelShuffle(upscale_factor)", to="nn.PixelShuffle(upscale_factor)"),
    call("nn.PixelUnshuffle(downscale_factor)", to="nn.PixelUnshuffle(downscale_factor)"),
    *(stock_class(f"nn.{name}", f"nn.{name}") for name in ["Flatten", "Identity", "PixelShuffle", "PixelUnshuffle"]),
    call(
        "ops.dense(input, weight, bias=None)", to="F.linear(input, weight, bias=bias)", omit="bias=None", at=no_integers
    ),
    call("ops.Dense()(input, weight, bias=None)", to="F.linear(input, weight, bias=bias)", omit="bias=None"),
    call("ops.pixel_shuffle(input, upscale_factor)", to="F.pixel_shuffle(input, upscale_factor)"),
    call("ops.pixel_unshuffle(input, downscale_factor)", to="F.pixel_unshuffle(input, downscale_factor)"),
    call(
        "ops.unfold(input, kernel_size, dilation=1, padding=0, stride=1)",
        to="F.unfold(input, kernel_size, dilation=dilation, padding=padding, stride=stride)",
        omit="dilation=1, padding=0, stride=1",
    ),
    note(
        "nn.Embedding",
        "Without `use_one_hot`, a negative id is an error; MindSpore on a CPU counts it from the end. The row of "
        "`padding_idx` is zeroed in a copy of `embedding_table`, not in the caller's tensor.",
    ),
    note(
        "nn.EmbeddingLookup",
        "Gradients are dense whatever `sparse` says, and `slice_mode` and `manual_shapes` only matter to the parallel "
        "modes. `max_norm` clips each row by its own norm, as documented; MindSpore 2.10 on a CPU mixes up the rows.",
    ),
    note("ops.EmbeddingLookup", "The table's gradient is dense."),
]
