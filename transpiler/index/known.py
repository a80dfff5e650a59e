"""What calls and attributes outside the project give: MindSpore's, Python's and other libraries'."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Sequence

from ...rules.interface.values import Items, Kind, Value, Values
from ...rules.questions import names
from ...rules.questions.catalog import catalog
from ...rules.questions.members import LAYER_PARAMETERS, words
from ..sources.layout import FOREIGN_LIBRARIES, TORCH_LIBRARIES

TENSOR = Values.of(Kind.TENSOR)
PARAMETER = Values.of(Kind.TENSOR, "parameter")
NUMPY = Values.of(Kind.NUMPY)
NUMBER = Values.of(Kind.NUMBER)
STRING = Values.of(Kind.STRING)
NONE = Values.of(Kind.NONE)
DTYPE = Values.of(Kind.DTYPE)
FOREIGN = Values.of(Kind.FOREIGN)
TORCH = Values.of(Kind.TORCH)
UNKNOWN = Values.of(Kind.UNKNOWN)
# Among a dict's items, this says that some of its keys are tensors.
TENSOR_KEY = Values.of(Kind.UNKNOWN, "key")
ANY_CELL = Values.of(Kind.OBJECT, "nn.Cell")
DATASET = Values.of(Kind.OBJECT, "dataset.Dataset")
CONTAINERS = (Kind.LIST, Kind.TUPLE, Kind.DICT)
BUILTINS = frozenset(vars(builtins))


def container(kind: Kind, items: Values) -> Values:
    return Values.of(kind, Items(items))


def fixed_tuple(*each: Values) -> Values:
    return Values.of(Kind.TUPLE, Items(Values.join(each), each))


def is_dataset(value: Value) -> bool:
    api = str(value.detail) if value.kind is Kind.OBJECT else ""
    return api.startswith("dataset.") and api.endswith("Dataset")


def merged(values: Iterable[Value]) -> Values:
    """`values` with at most one container of each kind, so that sets stay small."""
    plain: set[Value] = set()
    containers: dict[Kind, list[Items]] = {}
    for value in values:
        if isinstance(value.detail, Items):
            containers.setdefault(value.kind, []).append(value.detail)
        else:
            plain.add(value)
    for kind, found in containers.items():
        if len(found) == 1:
            plain.add(Value(kind, found[0]))
            continue
        columns = [items.each for items in found if items.each is not None]
        aligned = len(columns) == len(found) and len(set(map(len, columns))) == 1
        each = tuple(merged(Values.join(column)) for column in zip(*columns, strict=True)) if aligned else None
        plain.add(Value(kind, Items(merged(Values.join(items.any for items in found)), each)))
    return Values(plain)


def keyed(keys: Values) -> Values:
    return TENSOR_KEY if keys.include(Kind.TENSOR) else Values()


def keys_of(items: Items) -> Values:
    return UNKNOWN if items.any >= TENSOR_KEY else FOREIGN


def item_of(values: Values, position: int | None = None, *, iterating: bool = False) -> Values:
    """What indexing or iterating gives."""
    found: list[Iterable[Value]] = []
    for kind, detail in values:
        if isinstance(detail, Items):
            is_exact = position is not None and detail.each and -len(detail.each) <= position < len(detail.each)
            is_key = kind is Kind.DICT and iterating
            item = detail.each[position or 0] if is_exact and detail.each else detail.any
            found.append(keys_of(detail) if is_key else item)
        elif iterating and is_dataset(Value(kind, detail)):
            found.append(DATASET_ROW)
        elif kind is Kind.OBJECT:
            found.append(ANY_CELL if str(detail).startswith("nn.") else UNKNOWN)
        elif kind in (Kind.TENSOR, Kind.NUMPY, Kind.STRING, Kind.TORCH, Kind.FOREIGN):
            found.append(Values.of(kind))
        elif kind not in (Kind.NONE, Kind.NUMBER):
            found.append(external(str(detail)) if kind is Kind.EXTERNAL else UNKNOWN)
    return Values.join(found)


def is_tainted(values: Values) -> bool:
    """Whether a MindSpore value may be in there."""
    return values.include(Kind.TENSOR, Kind.OBJECT, Kind.INSTANCE, Kind.API, Kind.UNKNOWN, Kind.FUNCTION) or any(
        is_tainted(value.detail.any) for value in values if isinstance(value.detail, Items)
    )


def arithmetic(left: Values, right: Values) -> Values:
    found: list[Iterable[Value]] = []
    for a in left:
        for b in right or [a]:
            kinds = {a.kind, b.kind}
            winner = next((value for kind in _DOMINANCE for value in (a, b) if value.kind is kind), None)
            if winner is not None and isinstance(winner.detail, Items):
                found.append(
                    container(winner.kind, Values.join(v.detail.any for v in (a, b) if isinstance(v.detail, Items)))
                )
            elif Kind.NONE not in kinds:
                found.append(UNKNOWN if winner is None else Values.of(winner.kind))
    return Values.join(found) if left else Values.join([TENSOR] if right.include(Kind.TENSOR) else [])


# The first kind that either operand has is the result's.
_DOMINANCE = (
    Kind.STRING, Kind.LIST, Kind.TUPLE, Kind.TENSOR, Kind.TORCH, Kind.UNKNOWN, Kind.NUMPY, Kind.FOREIGN, Kind.NUMBER,
)  # fmt: skip

SHAPE = container(Kind.TUPLE, NUMBER)
DATASET_ROW = container(Kind.LIST, TENSOR)
_PARAMETERS = container(Kind.LIST, PARAMETER)
_NAMED_PARAMETERS = container(Kind.DICT, PARAMETER)


def _table(rows: Iterable[tuple[Values, str]]) -> dict[str, Values]:
    return {name: result for result, text in rows for name in text.split()}


# Other functions of `ops`, `numpy` and `mint` give tensors, and other classes give instances.
_API_RESULTS = _table([
    (TENSOR, "Tensor tensor from_numpy get_grad common.initializer.initializer"),
    (PARAMETER, "Parameter"),
    (DATASET, "dataset.zip"),
    (container(Kind.TUPLE, PARAMETER), "ParameterTuple"),
    (_NAMED_PARAMETERS, "load_checkpoint"),
    (SHAPE, "ops.shape ops.Shape() ops.make_range"),
    (DTYPE, "ops.dtype ops.DType() pytype_to_dtype"),
    (NUMBER, """ops.rank ops.Rank() ops.size ops.Size() ops.tuple_len ops.numel ops.ScalarCast() ops.is_tensor
        ops.scalar_cast communication.get_rank communication.get_group_size communication.get_local_rank"""),
    (FOREIGN, "get_context get_auto_parallel_context load_param_into_net dtype_to_nptype"),
    (container(Kind.TUPLE, TENSOR), """ops.split ops.Split() ops.unstack ops.Unstack() ops.chunk ops.meshgrid
        ops.Broadcast() ops.NeighborExchange() communication.comm_func.batch_isend_irecv
        ops.Meshgrid() ops.unbind ops.HyperMap() ops.Map() mint.split mint.chunk numpy.split numpy.hsplit numpy.vsplit
        numpy.dsplit numpy.broadcast_arrays numpy.indices numpy.ix_ numpy.diag_indices numpy.tril_indices
        numpy.triu_indices numpy.tril_indices_from numpy.triu_indices_from ops.IdentityN() ops.PyFunc()"""),
    (SHAPE, "ops.InvertPermutation() ops.TensorToTuple()"),
    (DTYPE, "numpy.promote_types numpy.result_type"),
    (STRING, "numpy.array_str"),
    (NUMBER, "numpy.isscalar ops.is_nonzero ops.shape_mul"),
    (UNKNOWN, """ops.ForiLoop() ops.Scan() ops.WhileLoop() ops.derivative ops.jet ops.dense_to_sparse_coo
        ops.dense_to_sparse_csr"""),
    (Values.of(Kind.OBJECT, "gradient"), """grad value_and_grad ops.GradOperation() ops.grad_all ops.grad_all_with_sens
        ops.grad_by_list ops.grad_by_list_with_sens jacfwd jacrev vmap"""),
    (NONE, "ops.Print() ops.print_"),
    (TENSOR, "gradient()"),
    (UNKNOWN, "ops.partial ops.constexpr ops.add_flags ops.MultitypeFuncGraph() ops.prim_attr_register"),
    (UNKNOWN, "ops._get_cache_prim"),
])  # fmt: skip
PASS_THROUGH = words("ops.depend ops.Depend() ops.stop_gradient mutable copy.copy copy.deepcopy tqdm.tqdm builtins.abs")

# These method names say what they return whatever the receiver is.
METHOD_RESULTS = _table([
    (NUMPY, "asnumpy numpy"),
    (_PARAMETERS, "trainable_params untrainable_params get_parameters"),
    (_NAMED_PARAMETERS, "parameters_dict"),
    (container(Kind.LIST, fixed_tuple(STRING, PARAMETER)), "parameters_and_names"),
    (container(Kind.LIST, fixed_tuple(STRING, ANY_CELL)), "cells_and_names"),
    (container(Kind.LIST, ANY_CELL), "cells"),
    (container(Kind.DICT, ANY_CELL), "name_cells"),
    (NUMBER, "item numel dim get_dataset_size get_batch_size"),
    (container(Kind.LIST, FOREIGN), "tolist"),
    (STRING, "format join lower upper strip rstrip lstrip decode"),
])  # fmt: skip
RETURN_RECEIVER = words("add_flags add_flags_recursive add_prim_attr set_device set_grad set_train shard to_float")
TENSOR_ATTRIBUTE_RESULTS = _table([
    (SHAPE, "shape"), (DTYPE, "dtype"), (TENSOR, "T mT"), (STRING, "name"),
    (NUMBER, "ndim size requires_grad itemsize nbytes"),
])  # fmt: skip
OBJECT_ATTRIBUTES = {
    **dict.fromkeys(LAYER_PARAMETERS | {"global_step"}, PARAMETER),
    **dict.fromkeys(["parameters", "weights"], container(Kind.TUPLE, PARAMETER)),
    **dict.fromkeys(["training", "in_channels", "out_channels", "has_bias", "group"], NUMBER),
}

_TYPES = _table([
    (NUMBER, "builtins.int builtins.float builtins.bool numbers.Number"),
    (STRING, "builtins.str builtins.bytes"),
    (container(Kind.LIST, UNKNOWN), "builtins.list typing.List typing.Sequence typing.Iterable builtins.set"),
    (container(Kind.TUPLE, UNKNOWN), "builtins.tuple typing.Tuple"),
    (container(Kind.DICT, UNKNOWN), "builtins.dict typing.Dict collections.OrderedDict"),
])  # fmt: skip
_EXTERNAL_RESULTS = _table([
    (NUMBER, "builtins.len builtins.int builtins.float builtins.bool builtins.round builtins.isinstance time.time"),
    (STRING, "builtins.str builtins.repr"),
    (container(Kind.LIST, NUMBER), "builtins.range"),
    (Values.of(Kind.FOREIGN, "slice"), "builtins.slice"),
])  # fmt: skip
_REARRANGE = words("builtins.list builtins.sorted builtins.reversed builtins.iter builtins.set collections.deque")
# The only libraries whose functions may hand back an object that they were given.
GENERIC_LIBRARIES = words("builtins collections copy functools heapq itertools operator queue random tqdm typing")
RECORDS = words("argparse.Namespace easydict.EasyDict types.SimpleNamespace")
RETURN_ARGUMENTS = words("_replace apply apply_async get map pop submit")


def api_value(api: str) -> Values:
    template = catalog().values.get(catalog().canonical(api), "")
    is_dtype = template.startswith("torch.") and not names.is_class(api)
    return DTYPE if is_dtype else Values.of(Kind.API, catalog().canonical(api))


def api_call(api: str, args: Sequence[Values]) -> Values:
    """`api` ends in `()` where an instance is being called."""
    if api in PASS_THROUGH and args:
        return args[0]
    if api in _API_RESULTS:
        return _API_RESULTS[api]
    if not api.endswith("()") and names.is_class(api):
        return Values.of(Kind.OBJECT, api)
    if api.startswith("dataset."):
        return FOREIGN if api.endswith("()") else UNKNOWN
    if api.startswith("mint.distributed."):
        return FOREIGN
    if api.startswith(("ops.coo_", "ops.csr_", "ops.scalar_")) and not api.endswith("to_tensor"):
        return UNKNOWN
    return (
        TENSOR
        if api.startswith(("ops.", "numpy.", "mint.")) or (api.startswith("nn.") and api.endswith("()"))
        else UNKNOWN
    )


def external(path: str) -> Values:
    """Something that comes out of another library."""
    library = path.partition(".")[0]
    if library in ("numpy", "math"):
        return NUMPY if library == "numpy" else NUMBER
    return TORCH if library in TORCH_LIBRARIES else FOREIGN if library in FOREIGN_LIBRARIES else UNKNOWN


def external_call(path: str, args: Sequence[Values]) -> Values:
    first = args[0] if args else Values()
    items = item_of(first, iterating=True)
    if path in _EXTERNAL_RESULTS:
        return _EXTERNAL_RESULTS[path]
    if path in PASS_THROUGH and args:
        return first
    if path in _REARRANGE or path == "builtins.tuple":
        return container(Kind.TUPLE if path == "builtins.tuple" else Kind.LIST, items)
    match path.removeprefix("builtins."):
        case "zip":
            return container(Kind.LIST, fixed_tuple(*(item_of(arg, iterating=True) for arg in args)))
        case "enumerate":
            return container(Kind.LIST, fixed_tuple(NUMBER, items))
        case "dict" | "collections.OrderedDict" | "collections.defaultdict":
            return container(Kind.DICT, UNKNOWN if any(map(is_tainted, args)) else FOREIGN if args else Values())
        case "queue.Queue" | "queue.LifoQueue" | "queue.PriorityQueue" | "queue.SimpleQueue":
            return container(Kind.LIST, Values())
        case "next" | "sum" | "random.choice":
            return Values.join([items, *args[1:]])
        case "min" | "max":
            return Values.join(args) if len(args) > 1 else items
        case "functools.partial":
            return first
        case "eval" | "globals" | "locals" | "vars":
            return UNKNOWN
    is_generic = path.partition(".")[0] in GENERIC_LIBRARIES
    return UNKNOWN if is_generic and any(map(is_tainted, args)) else external(path)


def instance_of(cls: Value) -> Values:
    """What `isinstance` or an annotation says of a value."""
    kind, detail = cls
    if kind is Kind.API:
        return api_call(str(detail), []) if names.is_class(str(detail)) else UNKNOWN
    package, _, name = str(detail).partition(".")
    if package == "builtins" and name not in BUILTINS:  # no scope binds it, as with the `T` of `def f[T]`
        return UNKNOWN
    if (kind is Kind.EXTERNAL and package != "typing") or str(detail) in _TYPES:
        return _TYPES.get(str(detail)) or (UNKNOWN if detail == "builtins.object" else external(str(detail)))
    return Values.of(Kind.INSTANCE, detail) if kind is Kind.CLASS else UNKNOWN
