"""The rarer mathematical operators."""

from ..interface.mapping import call, note, runtime
from ..questions.guards import equals

MAPPINGS = [
    runtime(
        "ops",
        """BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1 BesselK0 BesselK0e BesselK1 BesselK1e BesselY0
        BesselY1 Betainc Digamma Igamma Igammac Lgamma Logit Mvlgamma Polygamma Sinc Zeta bessel_i0 bessel_i0e
        bessel_i1 bessel_i1e bessel_j0 bessel_j1 bessel_k0 bessel_k0e bessel_k1 bessel_k1e bessel_y0 bessel_y1 i0
        igamma igammac mvlgamma polygamma zeta""",
    ),
    runtime(
        "ops",
        """AccumulateNV2 CheckNumerics CompareAndBitpack Eps Fills Fmax Fmin Gcd Heaviside Hypot IdentityN Lcm
        LeftShift LerpScalar MapUniform NanToNum NextAfter Polar RightShift accumulate_n eps fills gcd heaviside
        is_nonzero isreal lcm ldexp logaddexp2 nextafter population_count positive sgn soft_shrink tensor_expm1""",
    ),
    runtime(
        "ops",
        """CholeskyInverse CholeskySolve Cross Eig Geqrf LogMatrixDeterminant Lstsq LuSolve LuUnpack MatrixExp
        MatrixLogarithm MatrixPower MatrixSolve MatrixSolveLs MatrixTriangularSolve NuclearNorm Orgqr Ormqr Qr Trace
        TridiagonalMatMul addr adjoint cholesky_inverse cond eig eigvals geqrf log_matrix_determinant lstsq lu_solve
        lu_unpack matrix_determinant ormqr qr vander vecdot cholesky_solve matrix_exp orgqr""",
    ),
    runtime(
        "ops",
        """FillDiagonal MatrixBandPart MatrixDiagPartV3 MatrixDiagV3 MatrixSetDiagV3 TrilIndices TriuIndices
        diagonal_scatter matrix_band_part matrix_diag matrix_diag_part matrix_set_diag""",
    ),
    runtime(
        "ops",
        """Bincount Bucketize Cdist ConfusionMatrix CountNonZero Cummax Cummin CumulativeLogsumexp EuclideanNorm
        Histogram HistogramFixedWidth LowerBound Median NthElement Pdist Quantile Renorm SearchSorted SegmentMax
        SegmentMean SegmentMin SegmentProd SegmentSum UpperBound msort nanmedian nanquantile quantile
        sparse_segment_mean trapz""",
    ),
    runtime("ops", "STFT BartlettWindow BlackmanWindow HammingWindow LogSpace fftfreq rfftfreq stft"),
    runtime("ops", "derivative jet linearize"),
    *(call(f"ops.bessel_{name}(x)", to=f"torch.special.{name}(x)") for name in ("i0", "i0e", "i1", "i1e")),
    *(call(f"ops.{name}(input)", to=f"torch.{name}(input)") for name in ("i0", "is_nonzero", "isreal", "sgn")),
    call("ops.mvlgamma(input, p)", to="torch.mvlgamma(input, p)"),
    call("ops.Digamma()(x)", to="torch.digamma(x)"),
    call("ops.Lgamma()(x)", to="torch.lgamma(x)"),
    call("ops.matrix_exp(input)", to="torch.linalg.matrix_exp(input)"),
    call("ops.eigvals(A)", to="torch.linalg.eigvals(A)"),
    call(
        "ops.qr(input, mode='reduced')",
        to="torch.linalg.qr(input, mode=mode)",
        when={"mode": equals("reduced", "complete")},
        omit="mode='reduced'",
    ),
    call(
        "ops.cholesky_solve(input, input2, upper=False)",
        to="torch.cholesky_solve(input, input2, upper=upper)",
        omit="upper=False",
    ),
    note(
        "ops.eig ops.eigvals ops.Eig",
        "The order of the values and the phase of the vectors are LAPACK's, and may not be MindSpore's.",
    ),
    note("ops.cholesky_inverse ops.CholeskyInverse", "The gradient is exact. MindSpore's is wrong for a lower factor."),
    note("ops.nextafter ops.NextAfter", "Steps in the input's dtype. MindSpore's CPU leaves float32 unchanged."),
    note("ops.MatrixLogarithm", "Goes through the eigenvectors, so the matrix must have a full set of them."),
    note("ops.LuUnpack", "`unpack_data` and `unpack_pivots` have no effect, as in MindSpore."),
]
