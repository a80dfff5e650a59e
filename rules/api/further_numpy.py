"""The rarer functions of `mindspore.numpy`."""

from ..interface.mapping import note, runtime

MAPPINGS = [
    runtime(
        "numpy",
        """array_equal array_equiv array_str asfarray bitwise_not cbrt copysign divmod fabs fix float_power gcd
        heaviside hypot invert isneginf isposinf isscalar lcm logaddexp logaddexp2 positive promote_types radians
        result_type signbit sometrue""",
    ),
    runtime(
        "numpy",
        """average bincount corrcoef cov digitize histogram histogram2d histogram_bin_edges histogramdd nancumsum
        nanmax nanmean nanmin nanstd nansum nanvar ptp searchsorted""",
    ),
    runtime(
        "numpy",
        """bartlett blackman convolve correlate diff ediff1d geomspace gradient hamming hanning interp polyadd polyder
        polyint polymul polysub polyval trapz unwrap vander""",
    ),
    runtime("numpy", "cross kron matrix_power multi_dot"),
    runtime(
        "numpy",
        """apply_along_axis apply_over_axes argwhere broadcast_arrays choose diag_indices diagflat dsplit hsplit
        indices intersect1d ix_ mgrid ogrid piecewise ravel_multi_index rollaxis select setdiff1d tril_indices
        tril_indices_from triu_indices triu_indices_from unravel_index vsplit""",
    ),
    note("numpy.gradient", "Only `edge_order=1` and even spacing, as in MindSpore."),
    note(
        "numpy.convolve numpy.interp numpy.polymul numpy.select",
        "Every input has its gradient, where MindSpore gives some of them zeros or NaN.",
    ),
    note("numpy.cbrt", "Gives 0 for 0, where MindSpore gives NaN."),
    note("numpy.convolve numpy.lcm numpy.diff", "Whole numbers stay exact, where MindSpore rounds them to float32."),
]
