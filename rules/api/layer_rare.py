"""Layers and metrics that few programs use."""

from ..interface.mapping import note, runtime

MAPPINGS = [
    runtime("nn", "DiGamma IGamma LBeta LGamma MatDet MatInverse MatrixDiag MatrixDiagPart MatrixSetDiag"),
    runtime("nn", "FractionalMaxPool2d FractionalMaxPool3d MaxUnpool1d MaxUnpool3d TimeDistributed"),
    runtime("nn", "Jvp Vjp MultiFieldEmbeddingLookup SampledSoftmaxLoss SparseTensorDenseMatmul"),
    runtime("train", "BleuScore CosineSimilarity OcclusionSensitivity ROC auc names"),
    runtime("train", "HausdorffDistance MeanSurfaceDistance RootMeanSquareDistance"),
    note("nn.IGamma", "torch has no gradient for `a`, and raises if it is asked for."),
    note("nn.SampledSoftmaxLoss", "`reduction` has no effect, as in MindSpore."),
    note("train.ROC", "Each class has the curve of its own column. MindSpore mixes those of a non-square input."),
]
