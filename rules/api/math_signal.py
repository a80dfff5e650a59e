"""Complex numbers, Fourier transforms and window functions."""

from ..mapping import call, runtime

MAPPINGS = [
    runtime(
        "ops",
        """fft fft2 fftn fftshift ifft ifft2 ifftn ifftshift irfft irfft2 irfftn rfft rfft2 rfftn FFTWithSize
        polar view_as_real Angle Complex ComplexAbs Conj Imag Real
        bartlett_window blackman_window hamming_window hann_window kaiser_window""",
    ),
    call("ops.Complex()(real, imag)", to="torch.complex(real, imag)"),
    call("ops.ComplexAbs()(x)", to="x.abs()"),
]
