"""Audio transforms, alone and in a pipeline."""

from ..case import case, floats, ints

PRELUDE = """
import mindspore.dataset as ds
from mindspore.dataset import audio as A

FRAMES = dict(n_fft=16, win_length=12, hop_length=5, pad=1, window=A.WindowType.HAMMING, power=2.0, normalized=False)
FRAMES.update(center=True, pad_mode=A.BorderType.REFLECT, onesided=True)
MELS = dict(FRAMES, f_min=0.0, f_max=4000.0, n_mels=4, norm=A.NormType.NONE, mel_scale=A.MelType.HTK)


def batches(clips):
    steps = [
        A.Resample(44100, 16000), A.MelSpectrogram(16000, 32, n_mels=6), A.AmplitudeToDB(),
        A.FrequencyMasking(False, 2, 1), A.TimeMasking(False, 1, 3, 0.5),
    ]
    data = ds.NumpySlicesDataset({"clip": clips, "label": np.arange(len(clips))}, shuffle=False)
    return list(data.map(steps, "clip").batch(2).create_tuple_iterator(num_epochs=1))


def masks(transform):
    drawn = {transform(np.ones((2, 3, 3), "float32")).astype("uint8").tobytes() for _ in range(200)}
    return sorted(map(list, drawn))
"""
WAVE, POWERS, PAIRS = floats(2, 24, low=-0.9, high=0.9), floats(2, 5, 6, low=0.01), floats(1, 5, 6, 2)
WINDOWS = ("BARTLETT", "BLACKMAN", "HAMMING", "KAISER")

OF_WAVES = [
    "Resample(3, 2), Resample(8000, 11025, lowpass_filter_width=3, rolloff=0.9), Resample()",
    "Resample(2, 3, A.ResampleMethod.KAISER_WINDOW), Resample(4, 1, A.ResampleMethod.KAISER_WINDOW, beta=6.0)",
    "Spectrogram(8), Spectrogram(9, 6, 7, 2, power=1.0, normalized=True, pad_mode=A.BorderType.EDGE)",
    "Spectrogram(8, hop_length=9, power=0.0, center=False), Spectrogram(6, hop_length=9, onesided=False)",
    ", ".join(f"Spectrogram(8, hop_length=12, window=A.WindowType.{name})" for name in WINDOWS),
    "Spectrogram(8, pad_mode=A.BorderType.SYMMETRIC), Spectrogram(8, pad_mode=A.BorderType.CONSTANT)",
    "SpectralCentroid(100, 8), MelSpectrogram(8000, 16, f_min=200.0, f_max=3000.0, n_mels=4)",
    "MelSpectrogram(8000, 16, n_mels=3, norm=A.NormType.SLANEY, mel_scale=A.MelType.SLANEY, power=1.0)",
    "MFCC(8000, 3, melkwargs=MELS), MFCC(8000, 3, 2, A.NormMode.NONE, True, MELS)",
    "LFCC(8000, 4, 3, speckwargs=FRAMES), LFCC(8000, 4, 3, 100.0, 3000.0, log_lf=True, speckwargs=FRAMES)",
    "Gain(3.0), Vol(1.5), Vol(2.0, A.GainType.POWER), Vol(-3.0, A.GainType.DB), Contrast(40.0)",
    "DBToAmplitude(2.0, 0.5), MuLawEncoding(), MuLawEncoding(16)",
    *(
        f"Fade(20, 9, A.FadeShape.{name})"
        for name in ("LINEAR", "EXPONENTIAL", "LOGARITHMIC", "QUARTER_SINE", "HALF_SINE")
    ),
    "LFilter([0.7, 0.2], [0.9, 0.6]), LFilter([0.7, 0.2], [0.9, 0.6], False), Filtfilt([0.7, 0.2], [0.9, 0.6])",
    "Biquad(0.3, 0.2, 0.1, 0.9, -0.4, 0.2), AllpassBiquad(8000, 900.0), EqualizerBiquad(8000, 900, 5.0, 0.5)",
    "BandBiquad(8000, 900.0), BandBiquad(8000, 900.0, 0.5, True), BandrejectBiquad(8000, 900.0)",
    "BandpassBiquad(8000, 900.0), BandpassBiquad(8000, 900.0, 0.5, True), DeemphBiquad(44100), DeemphBiquad(48000)",
    "HighpassBiquad(8000, 900), LowpassBiquad(8000, 900), BassBiquad(8000, 6.0, 900.0), TrebleBiquad(8000, -4.0)",
]
OF_POWERS = [
    "AmplitudeToDB(top_db=8.0), AmplitudeToDB(A.ScaleType.MAGNITUDE, 2.0), MelScale(3, 8000, n_stft=5)",
    "MaskAlongAxis(1, 2, 0.5, 1), MaskAlongAxis(4, 2, 0.0, 2), ComputeDeltas(), ComputeDeltas(4, A.BorderType.REFLECT)",
    "SlidingWindowCmn(2, 3), SlidingWindowCmn(4, center=True, norm_vars=True), SlidingWindowCmn()",
]
OF_PAIRS = [
    "Angle(), ComplexNorm(2.0), Magphase()",
    "TimeStretch(3, 5, 0.8), TimeStretch(None, 5, 1.3), TimeStretch(None, 5)",
    "PhaseVocoder(1.5, np.arange(5, dtype='float32')[:, None])",
    "InverseSpectrogram(None, 8)",
    "InverseSpectrogram(12, 8, 6, 3, 1, A.WindowType.HAMMING, True)",
]


def audio(code, **keywords):
    return case(code, prelude=PRELUDE, grad=False, host=True, **keywords)


def applied(transforms, x, **options):
    listed = f"A.{transforms}".replace("), ", "), A.")
    return audio(f"[each(x.asnumpy()) for each in [{listed}]]", x=x, **options)


CASES = [
    audio("batches(x.asnumpy())", x=floats(3, 1, 200, low=-1, high=1)),
    *(applied(row, x) for rows, x in ((OF_WAVES, WAVE), (OF_POWERS, POWERS), (OF_PAIRS, PAIRS)) for row in rows),
    *(
        applied("Resample(2, 1), Spectrogram(4), Gain(), MuLawDecoding(), Fade(2)", x)
        for x in (floats(8, dtype="float64"), ints(8, high=9, dtype="int16"))
    ),
    applied("Resample(44100, 16000), MFCC(), MelSpectrogram(n_mels=20)", floats(420)),
    applied("Overdrive(3.0, 50.0), PitchShift(40, 2, n_fft=16), PitchShift(100, -3, 12, 16, 12, 4)", WAVE),
    applied("GriffinLim(8, 3, rand_init=False), GriffinLim(8, 2, 6, 3, power=1.0, rand_init=False)", POWERS),
    applied("AmplitudeToDB(top_db=3.0)", floats(2, 2, 2, 3, low=0.01)),
    applied("AmplitudeToDB(top_db=3.0)", floats(3, 4, low=0.01)),
    audio("A.create_dct(3, 4), A.create_dct(2, 4, A.NormMode.ORTHO), A.linear_fbanks(5, 100, 3500, 3, 8000)"),
    audio("A.melscale_fbanks(6, 50, 3800, 3, 8000, A.NormType.SLANEY)"),
    audio("masks(A.MaskAlongAxisIID(2, 0.0, 1)), masks(A.TimeMasking(True, 1))"),
    applied("MaskAlongAxis(4, 2, 0.0, 1)", POWERS, raises=True),
    applied("Spectrogram(64, center=False)", WAVE, raises=True),
    applied("Fade(30)", WAVE, raises=True),
    applied("Angle()", WAVE, raises=True),
]
