"""Workers change neither the rows nor their order, and batches land on the default device."""

import gc
import multiprocessing
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch
from PIL import Image

import mstorch.runtime as mst
from mstorch.runtime import dataset as ds
from mstorch.runtime.dataset import _stages, _workers, vision

needs_fork = pytest.mark.skipif(not _workers.can_fork(), reason="workers are threads on this platform")


@pytest.fixture(autouse=True)
def eager_workers(monkeypatch):
    """Start the workers that are asked for, whatever the cores and the rows."""
    monkeypatch.setattr(_workers, "_cores", lambda: 4)
    monkeypatch.setattr(_stages, "_FEW_ROWS", 0)
    yield
    mst._base.context._settings.clear()


class Probe:
    """Says where each row was made."""

    def __getitem__(self, index):
        return np.full((150, 150), index, np.float32), os.getpid(), str(mst.tensor([1.0]).device), np.random.rand()

    def __len__(self):
        return 20


def probed(**options):
    return ds.GeneratorDataset(Probe(), ["x", "process", "device", "drawn"], **options)


def column(data, name, epochs=1):
    iterator = data.create_dict_iterator(epochs, output_numpy=True)
    return np.concatenate([np.atleast_1d(row[name]) for _ in range(epochs) for row in iterator])


@needs_fork
@pytest.mark.parametrize("shared_memory", [True, False])
def test_processes_keep_the_order(shared_memory):
    ds.config.set_seed(1)
    ds.config.set_enable_shared_mem(shared_memory)
    alone, together = (probed(num_parallel_workers=count).shuffle(4).repeat(2).batch(3) for count in (1, 2))
    np.testing.assert_array_equal(column(together, "x", epochs=2), column(alone, "x", epochs=2))


@needs_fork
def test_processes_last_for_all_epochs_and_end_with_their_iterator():
    rows = probed(num_parallel_workers=2).create_dict_iterator(output_numpy=True)
    seen = [(int(row["process"]), float(row["drawn"])) for _ in range(2) for row in rows]
    workers, drawn = map(set, zip(*seen, strict=True))
    assert len(workers) == 2 and os.getpid() not in workers and len(drawn) == 40
    next(rows)
    del rows
    gc.collect()
    assert not workers & {child.pid for child in multiprocessing.active_children()}


def test_a_function_stays_in_this_process_unless_it_asks():
    callers = []
    data = probed(num_parallel_workers=2).map(lambda x: callers.append(threading.current_thread()) or x).batch(4)
    assert len(list(data)) == 5
    assert callers == [threading.current_thread()] * 20


@pytest.mark.parametrize("error", [KeyError, StopIteration])
@pytest.mark.parametrize(
    "options", [{}, {"num_parallel_workers": 2}, {"num_parallel_workers": 2, "python_multiprocessing": True}]
)
def test_an_error_in_user_code_is_not_the_end_of_the_data(error, options):
    def fail(x):
        raise error("no such row")

    with pytest.raises(RuntimeError if error is StopIteration else error):
        list(ds.NumpySlicesDataset([1, 2]).map(fail, **options))


def test_random_transforms_repeat_for_any_number_of_workers(tmp_path):
    (tmp_path / "class").mkdir()
    for number in range(6):
        Image.fromarray(np.arange(81, dtype=np.uint8).reshape(9, 9)).save(tmp_path / "class" / f"{number}.png")

    def crops(workers, seed=1):
        ds.config.set_seed(seed)
        data = ds.ImageFolderDataset(str(tmp_path), num_parallel_workers=workers)
        data = data.map([vision.Decode(), vision.RandomCrop(1)], num_parallel_workers=workers)
        return column(data.batch(2), "image", epochs=2)[:, 0, 0, 0].tolist()

    assert crops(1) == crops(2) != crops(1, seed=2)
    assert len(set(crops(1))) > 6


def test_a_source_may_reuse_its_buffer():
    def fill():
        buffer = np.zeros(1)
        for number in range(3):
            buffer[:] = number
            yield buffer

    assert column(ds.GeneratorDataset(fill, "x").batch(3), "x").ravel().tolist() == [0, 1, 2]


def test_unseeded_shards_and_splits_are_disjoint():
    def numbers(**options):
        return ds.NumpySlicesDataset({"n": range(12)}, **options)

    for parts in ([numbers(num_shards=3, shard_id=rank) for rank in range(3)], numbers(shuffle=False).split([7, 5])):
        assert sorted(np.concatenate([column(part, "n") for part in parts])) == list(range(12))


def test_a_dataset_feeds_torchs_loader():
    loader = torch.utils.data.DataLoader(ds.NumpySlicesDataset([1, 2, 3], shuffle=False), batch_size=2)
    assert [batch.tolist() for (batch,) in loader] == [[1, 2], [3]]


def test_strings_can_be_read_as_older_versions_tensors():
    (name,) = next(iter(ds.NumpySlicesDataset(["cat"])))
    assert mst.to_numpy(name).item() == mst.methods.asnumpy(name).item() == "cat"


def check_devices(device, options):
    with device:
        batches = list(probed(shuffle=False, **options).batch(8).create_dict_iterator(1))
        assert torch.empty(0).device.type == device.type
    in_processes = options == {"num_parallel_workers": 2} and _workers.can_fork()
    assert {batch["x"].device.type for batch in batches} == {device.type}
    made_on = {torch.device(str(name)).type for batch in batches for name in batch["device"]}
    assert made_on == {"cpu" if in_processes else device.type}
    return batches


POOLS = pytest.mark.parametrize(
    "options",
    [{}, {"num_parallel_workers": 2}, {"num_parallel_workers": 2, "python_multiprocessing": False}],
    ids=["here", "processes", "threads"],
)


@POOLS
def test_only_forked_workers_leave_the_default_device(options):
    check_devices(torch.device("meta"), options)


@pytest.mark.gpu
@POOLS
def test_batches_arrive_on_cuda(options, cuda):
    torch.zeros(1, device=cuda)  # a forked worker can no longer start CUDA after this
    batches = check_devices(cuda, options)
    assert torch.cat([batch["x"][:, 0, 0] for batch in batches]).tolist() == list(range(20))


@pytest.mark.gpu
def test_workers_run_after_set_context_chose_cuda(cuda):
    mst.set_context(device_target="GPU")
    try:
        data = probed(num_parallel_workers=2).map(lambda x: mst.tensor(x) + 1, python_multiprocessing=True).batch(4)
        firsts = torch.cat([batch[0][:, 0, 0] for batch in data])
    finally:
        mst.set_context(device_target="CPU")
    assert firsts.is_cuda and sorted(firsts.tolist()) == list(range(1, 21))


def test_libraries_are_imported_when_needed():
    script = """if True:
        import sys
        sys.modules.update(cv2=None, PIL=None, msgpack=None)
        import mstorch.runtime as mst
        assert "mstorch.runtime.dataset" not in sys.modules
        print(len(list(mst.dataset.NumpySlicesDataset([1, 2]).map(mst.dataset.transforms.OneHot(3)))))
        mst.dataset.vision"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.stdout == "2\n"
    assert "mindspore.dataset.vision needs cv2: pip install 'mstorch[data]'" in done.stderr


@pytest.mark.parametrize(
    ("source", "files", "cause"),
    [
        ("MnistDataset", {"train-images-idx3-ubyte.gz": b""}, "no unpacked file"),
        ("MnistDataset", {"train-images-idx3-ubyte": b"<html>"}, "ubyte is not an MNIST file"),
        ("MnistDataset", {"train-images-idx3-ubyte": b"\0\0\x08\x03" + b"\x7f" * 12}, "ubyte is truncated"),
        ("Cifar10Dataset", {"data_batch_1.bin": bytes(3000)}, "batch_1.bin is truncated"),
        ("ImageFolderDataset", {"loose.png": b""}, "no subfolder with images"),
    ],
)
def test_bad_files_are_named(source, files, cause, tmp_path):
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    with pytest.raises(RuntimeError, match=cause):
        getattr(ds, source)(str(tmp_path)).get_dataset_size()
