"""Have real MindSpore write the files in fixtures/checkpoints. Run it with MindSpore's interpreter."""

from pathlib import Path

import mindspore as ms
import numpy as np
from mindspore import nn
from mindspore.train import serialization

FOLDER = Path(__file__).resolve().parents[1] / "fixtures" / "checkpoints"
DTYPES = "bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 bfloat16"


def save(source, name, **options):
    path = FOLDER / f"{name}.ckpt"
    path.unlink(missing_ok=True)
    ms.save_checkpoint(source, str(path), **options)
    path.chmod(0o644)


def network():
    net = nn.SequentialCell([nn.Conv1d(1, 2, 3), nn.BatchNorm1d(2), nn.Dense(2, 1)])
    for index, param in enumerate(net.get_parameters()):
        param.set_data(ms.Tensor(np.arange(param.size).reshape(param.shape) + 10 * index, ms.float32))
    return net


def main():
    values = np.arange(6).reshape(2, 3)
    tensors = [{"name": name, "data": ms.Tensor(values, getattr(ms, name))} for name in DTYPES.split()]
    save(tensors, "dtypes", append_dict={"epoch": 3, "rate": 0.5, "done": True, "note": "模型 ok"})
    save(network(), "network", crc_check=True)
    save(network(), "encrypted", enc_key=b"0123456789abcdef")
    serialization.SLICE_SIZE = 1  # in KiB; MindSpore slices tensors above 512 MiB
    save([{"name": "large", "data": ms.Tensor(np.arange(512), ms.float32)}], "sliced")


if __name__ == "__main__":
    main()
