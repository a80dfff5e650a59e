"""MindRecord, TFRecord and text files."""

from ..interface.mapping import note, runtime, variant

MAPPINGS = [
    runtime("mindrecord", "FileReader FileWriter"),
    runtime("dataset", "MindDataset TFRecordDataset TextFileDataset"),
    variant("dataset.MindDataset", "dataset.legacy.MindDataset", before="2.1"),
    note("mindrecord.FileReader", "`num_consumer` and `operator` cannot change a value."),
    note(
        "mindrecord.FileWriter",
        "Files appear at `commit`. Rows left over by an uneven split go to the emptiest files, not to random ones.",
    ),
    note("dataset.MindDataset", "A random `sampler`, or `num_samples` with shuffling, draws other rows for one seed."),
    note(
        "dataset.TFRecordDataset dataset.TextFileDataset",
        "A shard keeps its rows from epoch to epoch, and shuffles them in another order than MindSpore for one seed.",
    ),
    note("dataset.TFRecordDataset", "`compression_type` is refused. Checksums are not verified."),
]
