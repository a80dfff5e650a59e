"""Why the remaining public names of the top level, `nn`, `Cell` and `dataset` are not supported."""

from ..interface.mapping import refused
from ..questions.members import UNSUPPORTED_CELL_MEMBERS, UNSUPPORTED_DATASET_MEMBERS

_ASCEND = "Has no meaning off Ascend."
_GRAPHS = "Works on MindSpore's compiled graphs, which do not exist here."

MAPPINGS = [
    refused(
        "runtime",
        """get_device_limit get_stream_limit reset_stream_limit set_device_limit set_kernel_launch_capture
        set_stream_limit""",
        _ASCEND,
    ),
    refused("utils", "get_sdc_detect_result sdc_detect_start sdc_detect_stop stress_detect", _ASCEND),
    refused("", "load load_mindir save_mindir export_split_mindir", f"{_GRAPHS} Convert the network's source."),
    refused("nn", "GetNextSingleOp GraphCell", _GRAPHS),
    refused("train", "FlopsUtilizationCollector", f"{_GRAPHS} Use `torch.utils.flop_counter`."),
    refused("", "MsDispatchMode", "Shows MindSpore's own operators. Use `torch.overrides.TorchFunctionMode`."),
    refused("", "SparseTensor", "The deprecated name of `COOTensor`."),
    refused("nn", "SparseToDense", "Deprecated. Call the sparse tensor's `to_dense`."),
    refused(
        "nn",
        "Conv2dThor DenseThor EmbeddingLookupThor EmbeddingThor thor",
        "Serves the THOR optimizer, which MindSpore does not run on a CPU, so there is nothing to check it against.",
    ),
    refused("train", "ConvertModelUtils ConvertNetUtils", "Prepares a network for the THOR optimizer."),
    refused("nn", "AdaSumByDeltaWeightWrapCell AdaSumByGradWrapCell OptTFTWrapper", _ASCEND),
    refused("mindrecord", "set_dec_mode set_enc_key set_enc_mode", "Encrypted files are not read or written."),
    refused(
        "Cell",
        " ".join(sorted(UNSUPPORTED_CELL_MEMBERS)),
        "Steers or shows MindSpore's compiler, or no longer works in 2.10.",
    ),
    refused(
        "dataset.Dataset",
        " ".join(sorted(UNSUPPORTED_DATASET_MEMBERS)),
        "Steers or shows MindSpore's data engine. For a vocabulary, call `from_dataset`.",
    ),
    refused(
        "dataset.text",
        "CharNGram FilterWikipediaXML JiebaMode JiebaTokenizer SPieceTokenizerLoadType UnicodeScriptTokenizer",
        "Not ported. `PythonTokenizer` takes any function, such as `jieba.lcut`.",
    ),
    refused(
        "dataset.audio",
        """DCShift DensityFunction DetectPitchFrequency Dither Flanger Interpolation InverseMelScale Modulation Phaser
        RiaaBiquad Vad""",
        "Not ported. `map` takes any function, such as torchaudio's of the same name.",
    ),
]
