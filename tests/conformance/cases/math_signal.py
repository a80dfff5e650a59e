"""Complex numbers, Fourier transforms and window functions."""

import numpy as np

from ..case import case, floats

GENERATED = "from mindspore.ops import auto_generate as gen"
PARTS = {"x": floats(2, 3, 4), "y": floats(2, 3, 4)}


def spectral(code, **options):
    """`code` reads the complex `z`. Its result is split, since only real outputs are differentiated."""
    return case(f"z = ops.Complex()(x, y)\nw = {code}\nops.Real()(w), ops.Imag()(w)", **PARTS, **options)


def parts(z, dtype):
    return z.real.astype(dtype), z.imag.astype(dtype)


def to_real(code, **options):
    return case(f"z = ops.Complex()(x, y)\n{code}", **PARTS, **options)


def cosine_transform(x):
    """By the Fourier transform of the mirrored signal."""
    n, k = len(x), np.arange(len(x))
    sums = (np.fft.fft(np.concatenate([x, x[::-1]]))[:n] * np.exp(-0.5j * np.pi * k / n)).real
    return (sums / np.sqrt(np.where(k, 2 * n, 4 * n))).astype(x.dtype)


CASES = [
    case("gen.DCT()(x, 2, None, -1, None)", x=floats(5), prelude=GENERATED, numpy=cosine_transform),
    *(
        case(f"gen.{name}()(x, 2, {settings})", x=floats(2, 3, 4), prelude=GENERATED)
        for name, settings in [
            ("DCT", "None, -1, 'ortho'"),
            ("DCT", "5, 1, 'ortho'"),
            ("IDCT", "None, 0, 'ortho'"),
            ("IDCT", "3, -1, 'ortho'"),
            ("DCTN", "None, None, 'ortho'"),
            ("DCTN", "(2, 5), (1, 2), 'ortho'"),
            ("IDCTN", "(3, 3), None, 'ortho'"),
        ]
    ),
    to_real("z, ops.ComplexAbs()(z), ops.Angle()(z), ops.Imag()(ops.Conj()(z))", grad=False),
    to_real("ops.ComplexAbs()(z), ops.Angle()(z), ops.Imag()(ops.Conj()(z))"),
    *(
        (to_real if name in ("irfft", "hfft") else spectral)(
            f"{spelled}({'x' if name in ('rfft', 'ihfft') else 'z'}{arguments})",
            prelude=GENERATED,
            grad=name != "ihfft",
        )
        for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
        for rank, arguments in (
            ("", ", 4, 1, 'ortho'"),
            ("2", ", (3, 4), (0, 2), 'forward'"),
            ("n", ", None, (0, 2), None"),
        )
        for spelled in (f"gen.{(name + rank).upper()}()", f"ops.{name}{rank}")[: 1 + (name == "hfft")]
    ),
    spectral("gen.IHFFT()(x, 4, 1)", prelude=GENERATED, numpy=lambda x, y: parts(np.fft.ihfft(x, 4, 1), x.dtype)),
    case("gen.FFTShift()(x, (1, 2)), gen.IFFTShift()(x, None)", x=floats(2, 3, 4), prelude=GENERATED),
    to_real("ops.view_as_real(z), ops.polar(x.abs(), y)", grad=False),
    *(
        (to_real if name == "irfft" else spectral)(f"ops.{name}{rank}({'x' if name == 'rfft' else 'z'}{arguments})")
        for name in ("fft", "ifft", "rfft", "irfft")
        for rank, others in (("", ", 5, 1, 'ortho'"), ("2", ", (3, 2), (0, 1), 'forward'"), ("n", ", dim=(2, 0)"))
        for arguments in ("", others)
    ),
    case("ops.fftshift(x), ops.fftshift(x, 1), ops.ifftshift(x), ops.ifftshift(x, (1, 2))", x=PARTS["x"]),
    spectral("ops.FFTWithSize(1, False, False)(z)"),
    spectral("ops.FFTWithSize(2, True, False, 'ortho')(z)"),
    spectral("ops.FFTWithSize(3, False, True)(x)"),
    spectral("ops.FFTWithSize(2, False, True, 'forward', onesided=False)(x)"),
    to_real("ops.FFTWithSize(3, True, True, 'ortho')(z)"),
    to_real("ops.FFTWithSize(2, True, True, signal_sizes=(3, 7))(z)"),
    to_real("ops.FFTWithSize(1, True, True, onesided=False)(z)"),
    *(
        case(f"ops.{name}({length}), ops.{name}({length}, False{more}, dtype=ms.float32)", host=length != "6")
        for name, length, more in (
            ("hann_window", "6", ""),
            ("hamming_window", "6", ", 0.6, 0.4"),
            ("kaiser_window", "6", ", 4.0"),
            ("blackman_window", "Tensor(6)", ""),
            ("bartlett_window", "Tensor(6)", ""),
        )
    ),
]
