"""Datasets: their sources, samplers and settings."""

from ..interface.mapping import note, runtime

_STORED = """prefetch_size numa_enable auto_num_workers enable_watchdog callback_timeout monitor_sampling_interval
    multiprocessing_timeout_interval autotune_interval enable_autotune""".split()  # noqa: SIM905

MAPPINGS = [
    runtime("dataset", "Dataset MappableDataset BatchDataset ConcatDataset MapDataset RepeatDataset ShuffleDataset"),
    runtime("dataset", "ZipDataset BatchInfo DatasetCache Schema Shuffle zip get_seed set_seed"),
    runtime("dataset", "GeneratorDataset NumpySlicesDataset PaddedDataset SourceDataset VisionBaseDataset"),
    runtime("dataset", "Sampler DistributedSampler RandomSampler SequentialSampler SubsetSampler SubsetRandomSampler"),
    runtime("dataset", "WeightedRandomSampler"),
    *(
        runtime("dataset.config", f"get_{name} set_{name}")
        for name in ("seed", "num_parallel_workers", "enable_shared_mem", *_STORED)
    ),
    note(" ".join(f"dataset.config.set_{name}" for name in _STORED), "Tunes MindSpore's engine, and is only stored."),
    note("dataset.Dataset", "[data.md](data.md) lists the methods, and the arguments that cannot change a value."),
    note("dataset.DatasetCache", "Nothing is cached. Caching a random or user-defined `map` is refused."),
    note("dataset.GeneratorDataset", "`max_rowsize` cannot change a value. Of `schema`, only the names are used."),
    note("dataset.WeightedRandomSampler", "Draws other rows than MindSpore for one seed."),
    runtime("dataset.transforms", "Compose RandomApply RandomChoice RandomOrder"),
    runtime("dataset.transforms", "Concatenate Duplicate Fill Mask OneHot PadEnd Relational Slice TypeCast"),
    note("dataset.transforms.OneHot", "Smooths every label of a vector; MindSpore loses all but the last."),
]
