"""Complex numbers, Fourier transforms and window functions."""

from ..interface.mapping import call, note, runtime

_TRANSFORMS = [
    f"{inverse}{kind}fft{rank}" for inverse in ("", "i") for kind in ("", "r", "h") for rank in ("", "2", "n")
]

MAPPINGS = [
    runtime("ops", " ".join(_TRANSFORMS).upper()),
    runtime("ops", " ".join(name for name in _TRANSFORMS if not name.startswith("ih"))),
    runtime(
        "ops",
        """fftshift ifftshift FFTShift IFFTShift FFTWithSize
        polar view_as_real Angle Complex ComplexAbs Conj Imag Real
        bartlett_window blackman_window hamming_window hann_window kaiser_window""",
    ),
    runtime("ops", "DCT DCTN IDCT IDCTN"),
    note(
        "ops.DCT ops.DCTN ops.IDCT ops.IDCTN",
        'Only type 2. As in MindSpore, `norm=None` means `"ortho"`. Its gradient is the true one; MindSpore\'s is not.',
    ),
    note(
        "ops.IHFFT ops.IHFFT2 ops.IHFFTN",
        "The gradient is the true one. MindSpore's differs from central differences.",
    ),
    call("ops.Complex()(real, imag)", to="torch.complex(real, imag)"),
    call("ops.ComplexAbs()(x)", to="x.abs()"),
]
