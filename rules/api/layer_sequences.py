"""Recurrent, attention and Transformer layers."""

from ..interface.mapping import call, note, runtime, stock_class

MAPPINGS = [
    runtime("nn", "GRU GRUCell LSTM LSTMCell RNN RNNCell MultiheadAttention"),
    runtime("nn", "Transformer TransformerDecoder TransformerDecoderLayer TransformerEncoder TransformerEncoderLayer"),
    runtime("ops", "DynamicGRUV2 DynamicRNN multi_head_attention_forward"),
    *(
        call(
            f"nn.{name}(input_size, hidden_size, has_bias=True)",
            to=f"nn.{name}(input_size, hidden_size, bias=has_bias)",
            omit="bias=True",
        )
        for name in ("GRUCell", "LSTMCell", "RNNCell")
    ),
    *(stock_class(f"nn.{name}", f"nn.{name}") for name in ("GRUCell", "LSTMCell", "RNNCell")),
    note("nn.GRU nn.LSTM nn.RNN", "`seq_length` is read on the host, as torch's packed sequences need."),
    note(
        "nn.MultiheadAttention ops.multi_head_attention_forward",
        "A boolean mask hides its positions even beside a float mask, where MindSpore would add it as ones.",
    ),
    note("ops.multi_head_attention_forward", "`dtype` is taken from the query, and `is_causal=True` is refused."),
    note("ops.DynamicGRUV2 ops.DynamicRNN", "Computes in float32, not float16. `is_training` cannot change a value."),
]
