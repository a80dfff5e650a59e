"""`Model`, its callbacks and its metrics."""

from ..interface.mapping import note, runtime, variant

MAPPINGS = [
    runtime(
        "train",
        """Model DatasetHelper connect_network_with_dataset data_sink
        LossScaleManager FixedLossScaleManager DynamicLossScaleManager
        Callback RunContext _CallbackManager _InternalCallbackParam LambdaCallback LossMonitor TimeMonitor History
        CheckpointConfig CheckpointManager ModelCheckpoint EarlyStopping ReduceLROnPlateau LearningRateScheduler
        Metric rearrange_inputs get_metric_fn Accuracy TopKCategoricalAccuracy Top1CategoricalAccuracy
        Top5CategoricalAccuracy Precision Recall Fbeta F1 ConfusionMatrix ConfusionMatrixMetric
        get_metrics Loss MAE MSE Dice Perplexity""",
    ),
    runtime("amp", "build_train_network"),
    *(
        variant(api, to=f"legacy.{api.partition('.')[2]}", before="0", in_graph_mode=True, whole_program=True)
        for api in ("train.Model", "amp.build_train_network")
    ),
    note(
        "train.Model amp.build_train_network",
        "See [training.md](training.md). The boost levels are refused, so `boost_config_dict` cannot change a value.",
    ),
    note("train.DatasetHelper", "Gives its batches in sink mode too. `epoch_num` cannot change a value."),
    note("train.data_sink", "Runs eagerly on any device, so `jit_config` and `input_signature` cannot change a value."),
    note(
        "train.ConfusionMatrixMetric",
        "Pools all samples: `calculation_method=True` is refused, so `decrease` cannot change a value. Seven rarer "
        "rates, such as `mcc`, are refused too.",
    ),
    note("train.ModelCheckpoint", "Writes no `-graph.meta` file, and removes an old checkpoint after the new save."),
    note("train.CheckpointConfig", "`enc_key` is refused."),
    note("train.EarlyStopping", "`baseline` works as documented. MindSpore puts `min_delta` in its place."),
    note("train.EarlyStopping train.ReduceLROnPlateau", "A monitored value of 0 counts. MindSpore skips that epoch."),
    note("train.TopKCategoricalAccuracy", "Of equal scores the first class wins. MindSpore leaves their order open."),
]
