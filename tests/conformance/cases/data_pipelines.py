"""Sources made of Python objects, dataset operations, samplers and iterators."""

from ..case import case

PRELUDE = """
import mindspore.dataset as ds
from mindspore.dataset import transforms as T

def table(n=5):
    columns = {"a": np.arange(n), "b": np.arange(n) * 1.5, "c": np.arange(n).astype("int32") + 10}
    return ds.NumpySlicesDataset(columns, shuffle=False)

def numbers(n=9, **options):
    ds.config.set_seed(5)
    return ds.GeneratorDataset(list(range(n)), ["a"], **options)

def ragged():
    rows = [(np.arange(n) + 1, np.full((n % 2 + 1, 2), 0.5)) for n in (1, 4, 2, 5, 3)]
    return ds.GeneratorDataset(rows, ["a", "b"], shuffle=False)

def count():
    yield from [(1,), (2,), (3,)]

def rows(data):
    return data.get_dataset_size(), data.get_col_names(), list(data.create_dict_iterator(1, output_numpy=True))

def epochs(data, count=2):
    iterator = data.create_tuple_iterator(output_numpy=True)
    return data.get_dataset_size(), [[row[0].tolist() for row in iterator] for _ in range(count)]

class Backwards(ds.Sampler):
    def __init__(self):
        super().__init__(4)

    def __iter__(self):
        return iter(range(self.dataset_size - 1, -1, -1))

class Evens:
    def __iter__(self):
        return iter(np.arange(0, 8, 2))

    def __len__(self):
        return 4

class Indexed:
    def __getitem__(self, index):
        return np.full(2, index, "float32"), Tensor([index.item()], ms.int32)

    def __len__(self):
        return 4

def double_in_place(x):
    x *= 2
    return x
"""


def data(code, **options):
    return case(code, prelude=PRELUDE, grad=False, host=True, **options)


_SETTINGS = {
    "prefetch_size": 4, "numa_enable": False, "auto_num_workers": False, "enable_watchdog": True,
    "callback_timeout": 30, "monitor_sampling_interval": 500, "multiprocessing_timeout_interval": 100,
    "num_parallel_workers": 2, "enable_shared_mem": True,
}  # fmt: skip

CASES = [
    # Sources.
    data("rows(table(2)), rows(ds.NumpySlicesDataset(([1, 2], [[1.5], [2.5]]), shuffle=False))"),
    data("rows(ds.NumpySlicesDataset([[1, 2], [3, 4]], ['x'], shuffle=False))"),
    data("epochs(ds.GeneratorDataset(count, 'a', shuffle=True)), epochs(ds.GeneratorDataset(count(), 'a').repeat(2))"),
    data("epochs(ds.GeneratorDataset(count, 'a', num_samples=2)), epochs(numbers(3, shuffle=False, num_samples=7))"),
    data("rows(ds.GeneratorDataset(zip([1, 2], ['x', 'yy']), ['a', 'b'], shuffle=False).batch(2))"),
    data("rows(ds.GeneratorDataset(Indexed(), ['a', 'b'], [ms.float32, ms.int32], shuffle=False).batch(4))"),
    data("rows(ds.GeneratorDataset(Indexed(), ['a', 'b'], shuffle=False, num_parallel_workers=2).batch(3))"),
    data("epochs(numbers(batch_sampler=[[0, 3], [4, 1, 2]]))"),
    data("epochs(numbers(batch_sampler=[[0, 3], [4, 1, 2]], collate_fn=lambda a: np.array(a) * 2))"),
    data(
        """
        schema = ds.Schema()
        schema.add_column("x", ms.int64)
        rows(ds.GeneratorDataset(count, schema=schema))
        """
    ),
    data("epochs(numbers(shuffle=False, column_types=[ms.int32]))", raises=True),
    data("epochs(ds.GeneratorDataset([[1, 2]], 'a'))", raises=True),
    data("ds.GeneratorDataset(count, 'a', num_shards=2, shard_id=0)", raises=True),
    data("numbers(num_shards=2)", raises=True),
    # Iterators.
    data("list(table(3).batch(2)), list(table(1).create_tuple_iterator(['c', 'a'])), len(table().batch(2))"),
    data("list(table(2).map(lambda a: {'k': a, 'j': 3, 's': 'x'}, 'a').batch(2).create_dict_iterator())"),
    data(
        """
        iterator = table(4).create_tuple_iterator(output_numpy=True)
        next(iterator)
        [row[0] for row in iterator], len(list(iterator)), iterator.get_col_names()
        """
    ),
    data("iterator = table(2).create_tuple_iterator(num_epochs=2)\n[list(iterator) for _ in range(3)]", raises=True),
    data(
        """
        source = numbers(8).batch(2)
        source.set_init_step(5)
        iterator = source.create_tuple_iterator(num_epochs=3)
        list(iterator), list(iterator)
        """
    ),
    # Seeded orders are MindSpore's.
    data("epochs(numbers(), 3), epochs(numbers(10)), epochs(numbers(num_samples=4)), epochs(numbers().repeat(2))"),
    data("[row[0] for row in numbers(70000).take(5)]"),
    data("[epochs(numbers(num_shards=4, shard_id=rank)) for rank in (0, 3)]"),
    data("[epochs(numbers(5, shuffle=False, num_shards=3, shard_id=2, num_samples=n)) for n in (None, 1, 9)]"),
    data("epochs(numbers(shuffle=False).shuffle(4)), epochs(numbers(400, shuffle=False).shuffle(1000).skip(395))"),
    data("source = numbers()\nms.set_seed(11)\nds.Shuffle.GLOBAL.value, ds.get_seed(), epochs(source)"),
    data("[epochs(part) for part in numbers(shuffle=False).split([0.6, 0.4])]"),
    data("[epochs(part) for part in numbers(shuffle=False).map(lambda a: a).split([0.5, 0.5])]"),
    data("[epochs(part) for part in numbers(shuffle=False).split([7, 2], randomize=False)]"),
    # Samplers.
    data("epochs(numbers(sampler=ds.SequentialSampler(2, 3))), epochs(numbers(sampler=ds.RandomSampler(False, 4)))"),
    data("epochs(numbers(sampler=ds.SubsetSampler([5, 1, 3], 2))), epochs(numbers(sampler=[4, 4, 0]))"),
    data("epochs(numbers(sampler=ds.SubsetRandomSampler([1, 3, 5, 7, 8])))"),
    data("epochs(numbers(sampler=ds.WeightedRandomSampler([0, 0, 1.0], 4)))"),
    data("[epochs(numbers(7, sampler=ds.DistributedSampler(3, rank, False, offset=1))) for rank in range(3)]"),
    data("epochs(numbers(sampler=Backwards())), epochs(numbers(sampler=Evens()))"),
    data("source = numbers()\nsource.add_sampler(ds.DistributedSampler(2, 1, False))\nepochs(source)"),
    data("numbers(sampler=ds.SequentialSampler(), shuffle=True)", raises=True),
    # Columns.
    data("rows(table(1).map(lambda b: (b, b + 1), 'b', ['x', 'y'])), rows(table(1).map(lambda a: [a, 2], None, 'z'))"),
    data("[rows(table(1).map(lambda c, b: (c, b)[:len(to)], ['c', 'b'], to)) for to in (['x'], ['x', 'y'])]"),
    data("rows(table(3).map([lambda a: [1, 2], lambda a: type(a).__name__], 'a', num_parallel_workers=2))"),
    data("rows(table().map(lambda b: Tensor(b) + 1, 'b').map(np.negative, 'a', python_multiprocessing=True).batch(5))"),
    data("epochs(ds.NumpySlicesDataset(np.ones((2, 1)), shuffle=False).map(double_in_place))"),
    data("rows(table(2).map(lambda a: (a, a), 'a'))", raises=True),
    data("rows(table(2).map(lambda a: a, 'missing'))", raises=True),
    data("rows(table(1).rename(['b', 'a'], ['z', 'y'])), rows(table(1).project(['c', 'a']))"),
    data("epochs(table().filter(lambda a, b, c: a > 2)), epochs(table().filter(lambda c: c < 12, 'c').batch(2))"),
    # Batches.
    data("epochs(table().batch(2)), epochs(table().batch(2, True).repeat(2)), epochs(table().repeat(2).batch(4))"),
    data("epochs(table(9).batch(lambda info: info.get_batch_num() + 1 + info.get_epoch_num()))"),
    data("rows(table(2).batch(2, per_batch_map=lambda c, b, _: np.array(5), input_columns=['c', 'b'], "
         "output_columns='x'))"),
    data("rows(table(3).batch(2, per_batch_map=lambda a, b, c, i: (c, np.array(a), [i.get_batch_num()] * len(a))))"),
    data("epochs(ragged().batch(2))", raises=True),
    data("epochs(ds.GeneratorDataset([1, 2.5], 'a').batch(2))", raises=True),
    data("rows(ragged().padded_batch(3, pad_info={}))"),
    data("rows(ragged().padded_batch(2, True, pad_info={'a': ([3], -1), 'b': ([None, 3], 7)}))"),
    data("rows(ragged().bucket_batch_by_length(['a'], [3], [2, 2]))"),
    data("source, pad_info = ragged().project('a'), {'a': ([None], 9)}\n"
         "epochs(source.bucket_batch_by_length(['a'], [3, 7], [1, 2, 1], None, pad_info, True))"),
    # Several datasets.
    data("rows(ds.zip((table(3), numbers(2, shuffle=False).rename('a', 'd'))))"),
    data("epochs(table(2) + table(1) + table(2))"),
    data("epochs(table(3).project('a').flat_map(lambda a: numbers(a + 1, shuffle=False)))"),
    data(
        """
        both = [numbers(5, shuffle=False) + ds.PaddedDataset([{"a": np.array(-1)}] * 2) for _ in range(3)]
        [each.use_sampler(ds.DistributedSampler(3, rank, False)) for rank, each in enumerate(both)]
        [epochs(each) for each in both]
        """
    ),
    # Questions.
    data("epochs(table().skip(1).take(3)), epochs(table().take(9).apply(lambda d: d.skip(4))), table().num_classes()"),
    data("[(d.get_dataset_size(), d.get_batch_size(), d.get_repeat_count()) "
         "for d in (table(), table().repeat().batch(2), table().batch(2).repeat(2).batch(3).repeat(3))]"),
    data("table().batch(2).output_shapes(), [str(t) for t in table().output_types()], ragged().output_shapes(True)"),
    data(
        """
        kinds = ds.Dataset, ds.MappableDataset, ds.BatchDataset, ds.MapDataset, ds.RepeatDataset, ds.ShuffleDataset
        made = table().batch(2), table().map(abs), table().repeat(), table().shuffle(2), table() + table(), table()
        kinds += ds.ConcatDataset, ds.ZipDataset, ds.BatchInfo, ds.DatasetCache
        [[isinstance(each, kind) for kind in kinds] for each in made]
        """
    ),
    data(
        "\n".join(
            [
                "ds.set_seed(3)",
                *(f"ds.config.set_{name}({value})" for name, value in _SETTINGS.items()),
                ", ".join(f"ds.config.get_{name}()" for name in ["seed", *_SETTINGS]),
            ]
        )
    ),
    # General transforms.
    data("rows(table(2).map(T.TypeCast(ms.float16), 'b').map([T.OneHot(3), T.TypeCast(np.float32)], 'a'))"),
    data("[T.OneHot(3)(np.array(x, 'int32')) for x in (1, [1], [0, 2], [[0], [2]])], T.OneHot(3, 0.3)(np.array(1))"),
    data("T.OneHot(3)(np.array(3))", raises=True),
    data("T.TypeCast(ms.int32)(np.array([1.7, -1.7])), T.Duplicate()([1, 2]), T.Fill(2.5)(np.arange(2))"),
    data("T.PadEnd([3, 2], 7)(np.ones((2, 2))), T.PadEnd([1])([1, 2]), T.PadEnd([2], 'pad')(['a'])"),
    data("T.Concatenate(0, np.array([7]), np.array([8]))(np.arange(2), np.arange(1))"),
    data("[T.Slice(*s)(np.arange(12).reshape(3, 4)) for s in ([1], [[2, 0], slice(1, 3)], [..., [-1, 0]])]"),
    data("T.Mask(T.Relational.GE, 2)([1, 2, 3]), T.Mask(T.Relational.NE, 1.5, ms.int32)([1, 2])"),
    data(
        """
        cast, add = T.TypeCast(ms.float32), lambda x: x + 1
        made = T.Compose([add, cast]), T.RandomApply([cast], 1.0), T.RandomApply([cast], 0.0), T.RandomChoice([cast])
        [rows(table(1).map(each)) for each in (*made, T.RandomOrder([add, add]))], [f(np.arange(2)) for f in made]
        """
    ),
]  # fmt: skip
