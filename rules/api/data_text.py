"""Text and audio transforms, and the sources that go with them."""

from ..interface.mapping import note, runtime

_TEXT, _AUDIO = "dataset.text", "dataset.audio"

MAPPINGS = [
    runtime(_TEXT, "Vocab Lookup Vectors GloVe FastText ToVectors CaseFold NormalizeForm NormalizeUTF8 RegexReplace"),
    runtime(_TEXT, "BasicTokenizer BertTokenizer PythonTokenizer RegexTokenizer UnicodeCharTokenizer"),
    runtime(_TEXT, "WhitespaceTokenizer WordpieceTokenizer"),
    runtime(_TEXT, "SPieceTokenizerOutType SentencePieceModel SentencePieceTokenizer SentencePieceVocab"),
    runtime(_TEXT, "AddToken Ngram SlidingWindow ToNumber Truncate TruncateSequencePair to_bytes to_str"),
    note(
        f"{_TEXT}.RegexReplace {_TEXT}.RegexTokenizer",
        "Patterns are run by the `regex` library, where MindSpore uses ICU.",
    ),
    note(f"{_TEXT}.SentencePieceVocab", "What training gives depends on the version of `sentencepiece`."),
    note(f"{_TEXT}.RegexReplace", "Treats each string of an array. MindSpore joins them all into the first."),
    note(
        f"{_TEXT}.BasicTokenizer {_TEXT}.BertTokenizer",
        "With `lower_case`, MindSpore repeats the text up to each mark such as `[CLS]`. That is not imitated.",
    ),
    note(f"{_TEXT}.WordpieceTokenizer", "An unknown word has one offset. MindSpore adds those of its known start."),
    note(f"{_AUDIO}.AmplitudeToDB", "Clamps at `amin`, as documented. MindSpore always clamps at 1e-10."),
    note(f"{_AUDIO}.InverseSpectrogram", "`center=False` is refused. `pad_mode` and `onesided` cannot change a value."),
    runtime(_AUDIO, "BorderType FadeShape GainType MelType NormMode NormType ResampleMethod ScaleType WindowType"),
    runtime(_AUDIO, "Resample Spectrogram InverseSpectrogram SpectralCentroid Angle ComplexNorm Magphase"),
    runtime(_AUDIO, "LFCC MFCC MelScale MelSpectrogram create_dct linear_fbanks melscale_fbanks"),
    runtime(_AUDIO, "AmplitudeToDB Contrast DBToAmplitude Fade Gain MuLawDecoding MuLawEncoding Vol"),
    runtime(_AUDIO, "FrequencyMasking MaskAlongAxis MaskAlongAxisIID TimeMasking"),
    runtime(_AUDIO, "ComputeDeltas PhaseVocoder GriffinLim Overdrive PitchShift SlidingWindowCmn TimeStretch"),
    runtime(_AUDIO, "LFilter Filtfilt Biquad AllpassBiquad BandBiquad BandpassBiquad BandrejectBiquad BassBiquad"),
    runtime(_AUDIO, "DeemphBiquad EqualizerBiquad HighpassBiquad LowpassBiquad TrebleBiquad"),
    runtime("dataset", "CSVDataset AGNewsDataset AmazonReviewDataset DBpediaDataset IMDBDataset YahooAnswersDataset"),
    note("dataset.IMDBDataset", "Gives the whole of a review that has several lines. MindSpore keeps only the last."),
]
