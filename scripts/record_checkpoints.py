"""Have real MindSpore write the files in fixtures/checkpoints. Run it with MindSpore's interpreter."""

import json
import shutil
import tempfile
from pathlib import Path

import mindspore as ms
import numpy as np
from mindspore import nn
from mindspore.train import node_strategy_pb2, serialization

FOLDER = Path(__file__).resolve().parents[1] / "fixtures" / "checkpoints"
DTYPES = "bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 bfloat16"
# Each optimizer's arguments after the parameters.
OPTIMIZERS = {
    "Momentum": {"learning_rate": 0.1, "momentum": 0.9},
    "SGD": {"learning_rate": 0.1, "momentum": 0.9, "dampening": 0.2},
    "Adam": {"learning_rate": 0.05},
    "AdamWeightDecay": {"learning_rate": [0.03, 0.02, 0.01, 0.02, 0.03, 0.01], "weight_decay": 0.1},
    "RMSProp": {"learning_rate": 0.02, "momentum": 0.5, "centered": True},
    "Adagrad": {"learning_rate": 0.1},
    "Lamb": {"learning_rate": 0.05, "weight_decay": 0.1},
    "AdaMax": {"learning_rate": 0.05},
    "Adadelta": {"learning_rate": 5.0},
    "FTRL": {"learning_rate": 0.1},
}
NO_CPU_KERNEL = {"Lamb"}


def save(source, name, **options):
    path = FOLDER / f"{name}.{options.get('format', 'ckpt')}"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    ms.save_checkpoint(source, str(path), **options)
    path.chmod(0o644)


def network():
    net = nn.SequentialCell([nn.Conv1d(1, 2, 3), nn.BatchNorm1d(2), nn.Dense(2, 1)])
    for index, param in enumerate(net.get_parameters()):
        param.set_data(ms.Tensor(np.arange(param.size).reshape(param.shape) + 10 * index, ms.float32))
    return net


def record_resumed_runs():
    """Save each optimizer after three steps, and note the losses of the next three."""
    random, runs = np.random.RandomState(0), {}
    x, y = random.randn(4, 2).round(2), random.randn(4, 1).round(2)
    for name, options in OPTIMIZERS.items():
        net = nn.SequentialCell(nn.Dense(2, 3), nn.Tanh(), nn.Dense(3, 1))
        for param in net.get_parameters():
            param.set_data(ms.Tensor(random.randn(*param.shape), ms.float32))
        optimizer = getattr(nn, name)(net.trainable_params(), **options)
        step = nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), optimizer)
        batch, count = (ms.Tensor(x, ms.float32), ms.Tensor(y, ms.float32)), 0 if name in NO_CPU_KERNEL else 3
        for _ in range(count):
            step(*batch)
        save(step, f"optimizers/{name}")
        losses = [float(step(*batch)) for _ in range(count)]
        runs[name] = {"options": options, "x": x.tolist(), "y": y.tolist(), "losses": losses}
    (FOLDER / "optimizers" / "runs.json").write_text(json.dumps(runs) + "\n")


def write_strategy(path, stage, layouts):
    strategy = node_strategy_pb2.ParallelStrategyMap(current_stage=stage)
    operator = strategy.parallel_strategy_item.add(node_name=f"MatMul-op{stage}")
    operator.parallel_strategys.stage = stage
    operator.parallel_strategys.parallel_strategy.add(dim=[1, 2])
    for name, (maps, parts) in layouts.items():
        layout = strategy.parallel_layout_item.add(param_name=name).parallel_layouts
        layout.dev_matrix.add(dim=[2, 2])
        for dims in maps:
            layout.tensor_map.add(dim=dims)
        layout.param_split_shape.add()
        layout.indices_offset.add()
        layout.field, layout.opt_weight_shard_step, layout.opt_weight_shard_size = 0, parts, parts
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(strategy.SerializeToString())


def record_ranks():
    """Let MindSpore cut whole tensors for two pipeline stages of four ranks."""
    folder = FOLDER / "ranks"
    shutil.rmtree(folder, ignore_errors=True)
    stages = [{"a": ([[0, 1]], 0), "b": ([[0, -1]], 2)}, {"c": ([[-1], [0, 1]], 0), "d": ([[-1, -1]], 0)}]
    for stage, layouts in enumerate(stages):
        write_strategy(folder / "stages" / f"{stage}.ckpt", stage, layouts)
    ms.merge_pipeline_strategys(str(folder / "stages"), str(folder / "strategy.ckpt"))
    arrays = np.arange(64, dtype=np.float32).reshape(4, 4, 4)
    save([{"name": name, "data": ms.Tensor(arrays[index])} for index, name in enumerate("abcd")], "ranks/whole")
    with tempfile.TemporaryDirectory() as whole:
        Path(whole, "rank_0").mkdir()
        shutil.copy(folder / "whole.ckpt", Path(whole, "rank_0"))
        ms.transform_checkpoints(whole, str(folder), "net", None, str(folder / "strategy.ckpt"))


def main():
    values = np.arange(6).reshape(2, 3)
    tensors = [{"name": name, "data": ms.Tensor(values, getattr(ms, name))} for name in DTYPES.split()]
    save(tensors, "dtypes", append_dict={"epoch": 3, "rate": 0.5, "done": True, "note": "模型 ok"})
    save(network(), "network", crc_check=True)
    save(tensors, "dtypes", append_dict={"epoch": 3}, format="safetensors")
    save(network(), "network", crc_check=True, format="safetensors")
    scalars = {"epoch": 3, "rate": 0.5, "done": True}
    save(tensors[:1], "scalars", append_dict=scalars, crc_check=True, format="safetensors")
    record_resumed_runs()
    record_ranks()
    save(network(), "encrypted", enc_key=b"0123456789abcdef")
    serialization.SLICE_SIZE = 1  # in KiB; MindSpore slices tensors above 512 MiB
    save([{"name": "large", "data": ms.Tensor(np.arange(512), ms.float32)}], "sliced")


if __name__ == "__main__":
    main()
