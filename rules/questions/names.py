"""Fold the many import paths of a MindSpore API into its one documented name."""

from __future__ import annotations

import re

ROOT = ""

# Where each namespace lives under `mstorch.runtime`.
RUNTIME_NAMESPACES = {
    ROOT: "",
    "_checkparam": "checks",
    "amp": "amp",
    "boost": "train.boost",
    "common": "",
    "common.dtype": "dtypes",
    "common.initializer": "init",
    "communication": "communication",
    "communication.comm_func": "communication.comm_func",
    "dataset": "dataset",
    "dataset.audio": "dataset.audio",
    "dataset.config": "dataset.config",
    "dataset.text": "dataset.text",
    "dataset.transforms": "dataset.transforms",
    "dataset.transforms.c_transforms": "dataset.transforms.c_transforms",
    "dataset.transforms.py_transforms": "dataset.transforms.py_transforms",
    "dataset.vision": "dataset.vision",
    "dataset.vision.c_transforms": "dataset.vision.c_transforms",
    "dataset.vision.py_transforms": "dataset.vision.py_transforms",
    "dataset.vision.py_transforms_util": "dataset.vision.py_transforms_util",
    "experimental": "experimental",
    "experimental.optim": "experimental.optim",
    "experimental.optim.lr_scheduler": "experimental.optim.lr_scheduler",
    "log": "log",
    "mindrecord": "mindrecord",
    "mint": "mint",
    "mint.distributed": "mint.distributed",
    "mint.linalg": "mint.linalg",
    "mint.nn": "mint.nn",
    "mint.nn.functional": "mint.nn.functional",
    "mint.optim": "mint.optim",
    "mint.special": "mint.special",
    "nn": "nn",
    "numpy": "numpy",
    "ops": "ops",
    "profiler": "profiler",
    "runtime": "hal",
    "Tensor": "methods",
    "train": "train",
    "train.node_strategy_pb2": "train.node_strategy_pb2",
}

# Submodules whose public names their parent exports too.
_TRANSPARENT = {
    ROOT: "context",
    "boost": "grad_accumulation",
    "common": "api generator parameter seed sparse_tensor tensor",
    "communication": "management",
    "dataset": """
        cache_client core datasets datasets_standard_format datasets_text datasets_user_defined datasets_vision engine
        iterators samplers""",
    "dataset.audio": "transforms utils",
    "dataset.text": "transforms utils",
    "dataset.transforms": "transforms",
    "dataset.vision": "transforms utils",
    "hal": "event memory stream",
    "profiler": "common constant experimental_config profiler",
    "experimental.optim": "adadelta adagrad adam adamax adamw asgd nadam optimizer radam rmsprop rprop sgd",
    "mindrecord": "filereader filewriter",
    "mint.distributed": "distributed",
    "mint.nn": "activation basic conv layer normalization padding pooling",
    "mint.optim": "adam adamw sgd",
    "nn": """
        activation ada_grad adadelta adafactor adam adamax asgd basic cell cell_wrapper combined container conv dense
        dynamic_lr embedding ftrl grad_reducer image lamb lars layer lazyadam learning_rate_schedule loss loss_scale
        math momentum normalization optim optimizer padding pooling proximal_ada_grad rmsprop rnn_cells rnns rprop sgd
        timedistributed wrap""",
    "ops": """
        _primitive_cache auto_generate base composite function functional gen_ops_def gen_ops_prim operations primitive
        vmap_func""",
    "train": """
        accuracy callback confusion_matrix dataset_helper fbeta loss loss_scale_manager metric metrics model precision
        recall serialization summary summary_record topk""",
    "_checkparam": "Rel Validator",
}
_TRANSPARENT_NAMES = {namespace: frozenset(names.split()) for namespace, names in _TRANSPARENT.items()}
_OPERATOR_MODULE = re.compile(
    r"(array|clip|comm|control|debug|image|linalg|math|nn|other|parameter|random|sparse|sparse_unary|spectral)_(ops|func)"
)

# Names of `train` that other namespaces export too.
_MANAGERS = "DynamicLossScaleManager FixedLossScaleManager LossScaleManager"
_METRICS = """
    Accuracy BleuScore ConfusionMatrix ConfusionMatrixMetric CosineSimilarity Dice F1 Fbeta HausdorffDistance Loss MAE
    MSE MeanSurfaceDistance Metric OcclusionSensitivity Perplexity Precision ROC Recall RootMeanSquareDistance
    Top1CategoricalAccuracy Top5CategoricalAccuracy TopKCategoricalAccuracy auc get_metric_fn names rearrange_inputs"""
_ALSO_FROM_TRAIN = {
    "": f"""{_MANAGERS} {_METRICS} Callback CheckpointConfig DatasetHelper EarlyStopping History LambdaCallback
        LearningRateScheduler LossMonitor Model ModelCheckpoint ReduceLROnPlateau RunContext SummaryCollector
        SummaryRecord TimeMonitor connect_network_with_dataset data_sink""",
    "amp.": _MANAGERS,
    "nn.": f"{_METRICS} get_metrics",
}
_ALSO_AT_THE_TOP = {
    "mindrecord": "FileReader FileWriter",
    "runtime": """Event Stream StreamCtx current_stream default_stream empty_cache max_memory_allocated
        max_memory_reserved memory_allocated memory_reserved reset_peak_memory_stats set_cpu_affinity set_cur_stream
        set_kernel_launch_group synchronize""",
}
_MOVED = {
    **{owner + name: f"train.{name}" for owner, names in _ALSO_FROM_TRAIN.items() for name in names.split()},
    **dict.fromkeys(["profiler.Profiler", "profiler.profiling.Profiler"], "Profiler"),
    **{name: f"{owner}.{name}" for owner, names in _ALSO_AT_THE_TOP.items() for name in names.split()},
    **{f"utils.{module}{name}": name for module in ("", "dlpack.") for name in ("from_dlpack", "to_dlpack")},
    "train.context": ROOT,
    "train.export": "export",
    "build_train_network": "amp.build_train_network",
    "train.build_train_network": "amp.build_train_network",
    "dtype": "common.dtype",
    "common.dtype": "common.dtype",
    "common.initializer": "common.initializer",
    "dataset.transforms.vision": "dataset.vision",
    "mint.functional": "mint.nn.functional",
    "nn.metrics": "train",
    "train.amp": "amp",
}
# Most of MindSpore's modules import these, and programs take them from whichever is at hand.
_FOUND_ANYWHERE = {
    "Cell": "nn.Cell", "Parameter": "Parameter", "ParameterTuple": "ParameterTuple", "Tensor": "Tensor",
    "mstype": "common.dtype",
}  # fmt: skip
# Namespaces whose members are documented at the top level.
_TOP_LEVEL = {"common", "common.dtype"}
# Their package exports a function of the same name, so `import mindspore.common.recompute as name` gives that.
HIDDEN_MODULES = ("mindspore.common.lazy_inline", "mindspore.common.recompute")


def is_namespace(api: str) -> bool:
    return api in RUNTIME_NAMESPACES and api != "Tensor"


def member(namespace: str, name: str) -> str:
    """The name of `namespace.name`."""
    if name in _TRANSPARENT_NAMES.get(namespace, ()) or (namespace == "ops" and _OPERATOR_MODULE.fullmatch(name)):
        return namespace
    if name in _FOUND_ANYWHERE and not namespace.startswith("_c_"):
        return _FOUND_ANYWHERE[name]
    dotted = f"{namespace}.{name}" if namespace else name
    return _MOVED.get(dotted, name if namespace in _TOP_LEVEL else dotted)


def module(path: str) -> str | None:
    """The name of the module with this dotted path, or None if it is not MindSpore's."""
    package, *parts = path.split(".")
    if package != "mindspore":
        return None
    api = ROOT
    for part in parts:
        # `common.lazy_inline` and its kin are modules named after the function that they hold.
        is_plain_file = api == "common" and part not in ("dtype", "initializer") and not part.startswith("_")
        api = api if is_plain_file or (api == "train" and part.startswith("_")) else member(api, part)
    return api


def public_name(api: str) -> str:
    if api.partition(".")[0] == "deepspeed":  # the one other library whose names are reported
        return api
    return f"mindspore.{api}" if api else "mindspore"


def runtime_path(api: str) -> str:
    """Where the runtime keeps `api`, as an expression that starts with `mst`."""
    if is_namespace(api):
        parts = [RUNTIME_NAMESPACES[api]]
    else:
        namespace, _, name = api.rpartition(".")
        parts = [RUNTIME_NAMESPACES.get(namespace, namespace), name]
    return ".".join(filter(None, ["mst", *parts]))


def is_class(api: str) -> bool:
    return api.rpartition(".")[2].lstrip("_")[:1].isupper()
