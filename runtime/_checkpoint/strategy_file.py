"""Strategy files, which say how each parameter was split. They are JSON, or these protobuf messages:

Map { 1: stage, 2: Operator, 3: Item }    Operator { 1: name, 2: { 1: stage, 2: splits } }
Item { 1: name, 2: Layout }
"""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._state.slicing import Slicing
from . import protobuf
from .disk import open_source
from .protobuf import BYTES, VARINT, fields, read_text, signed
from .replacing import PathLike, replacing
from .stored import CheckpointError, Source

_LISTS = {1: "dev_matrix", 2: "tensor_map", 3: "param_split_shape", 4: "indices_offset"}
_NUMBERS = {5: "field", 6: "opt_weight_shard_step", 7: "opt_weight_shard_size"}
_OPERATORS, _LAYOUTS = "parallel_strategy_item", "parallel_layout_item"


@dataclass
class Dims:
    dim: list[int]


@dataclass
class ParallelLayouts:
    """One parameter's entry, with the attributes of MindSpore's message."""

    dev_matrix: list[Dims] = field(default_factory=list)
    tensor_map: list[Dims] = field(default_factory=list)
    param_split_shape: list[Dims] = field(default_factory=list)
    indices_offset: list[Dims] = field(default_factory=list)
    opt_weight_shard_step: int = 0
    opt_weight_shard_size: int = 0
    field: int = 0


def build_searched_strategy(strategy_filename: PathLike) -> dict[str, ParallelLayouts]:
    with open_source(strategy_filename) as source:
        return read_layouts(source)


def read_layouts(source: Source) -> dict[str, ParallelLayouts]:
    document = _read_json(source)
    if document is not None:
        return {name: _json_layout(source, name, item) for name, item in document[_LAYOUTS].items()}
    return dict(_read_item(source, length, _read_layout) for number, length in _top_fields(source) if number == 3)


def _read_json(source: Source) -> dict[str, Any] | None:
    if not source.read((0, min(source.size, 64))).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
        return None
    try:
        document = {_OPERATORS: {}, _LAYOUTS: {}} | json.loads(source.read((0, source.size)))
    except (ValueError, RecursionError) as error:
        raise source.fail(f"is not valid JSON: {error}") from None
    if not (isinstance(document[_OPERATORS], dict) and isinstance(document[_LAYOUTS], dict)):
        raise source.fail(f"is not a strategy file: {_OPERATORS} and {_LAYOUTS} must be objects")
    return document  # type: ignore[no-any-return]


def _json_layout(source: Source, name: str, item: Any) -> ParallelLayouts:
    def numbers(values: Any) -> list[int]:
        if not (isinstance(values, list) and all(type(value) is int for value in values)):
            raise source.fail(f"is corrupt: the layout of {name!r} is malformed")
        return values

    if not (isinstance(item, dict) and "dev_matrix" in item and isinstance(item.get("tensor_map"), list)):
        raise source.fail(f"is corrupt: the layout of {name!r} lacks its dev_matrix or tensor_map")
    layout = ParallelLayouts()
    for key in _LISTS.values():
        rows = tensor_map_rows(item[key]) if key == "tensor_map" else [item.get(key, [])]
        setattr(layout, key, [Dims(numbers(row)) for row in rows])
    for key in _NUMBERS.values():
        setattr(layout, key, *numbers([item.get(key, 0)]))
    return layout


def tensor_map_rows(tensor_map: Sequence[Any]) -> list[list[Any]]:
    """One row. If several axes split one dimension, a row for each dimension and then an empty one."""
    if not any(isinstance(axes, list | tuple) for axes in tensor_map):
        return [list(tensor_map)]
    return [*(list(axes) if isinstance(axes, list | tuple) else [axes] for axes in tensor_map), []]


def _top_fields(source: Source) -> Iterator[tuple[int, int]]:
    if not source.read((0, 1)).startswith((b"\x08", b"\x12", b"\x1a")):
        raise source.fail("is not a strategy file")
    source.file.seek(0)
    return fields(source, source.size, {1: VARINT, 2: BYTES, 3: BYTES})


def _read_item(source: Source, length: int, read_body: Any) -> tuple[str, Any]:
    name, body = "", read_body(source, 0)
    for number, size in fields(source, length, {1: BYTES, 2: BYTES}):
        if number == 1:
            name = read_text(source, size)
        else:
            body = read_body(source, size)
    return name, body


def _read_layout(source: Source, length: int) -> ParallelLayouts:
    layout = ParallelLayouts()
    for number, value in fields(source, length, dict.fromkeys(_LISTS, BYTES) | dict.fromkeys(_NUMBERS, VARINT)):
        if number in _LISTS:
            dims = [signed(dim) for _, dim in fields(source, value, {1: VARINT})]
            getattr(layout, _LISTS[number]).append(Dims(dims))
        else:
            setattr(layout, _NUMBERS[number], signed(value))
    return layout


def _read_stage(source: Source, length: int) -> int:
    return dict(fields(source, length, {1: VARINT, 2: BYTES})).get(1, 0)


def _read_bytes(source: Source, length: int) -> bytes:
    return source.file.read(length)


def write_strategy(path: PathLike, slicings: Mapping[str, Slicing], stage: int) -> None:
    """JSON if the name ends so. Its one operator is there to tell the stage."""
    if Path(path).suffix == ".json":
        rest = {**dict.fromkeys(_NUMBERS.values(), 0), "param_split_shape": [], "indices_offset": []}
        layouts = {name: {"dev_matrix": x.matrix, "tensor_map": x.tensor_map, **rest} for name, x in slicings.items()}
        operators = {"network": {"stage": stage, "parallel_strategy": []}}
        content = json.dumps({"current_stage": 1, _OPERATORS: operators, _LAYOUTS: layouts}).encode()
    else:
        operator = protobuf.field(2, _item("network", protobuf.field(1, stage)))
        items = (protobuf.field(3, _item(name, _layout_message(each))) for name, each in slicings.items())
        content = protobuf.field(1, 1) + operator + b"".join(items)
    with replacing(path) as file:
        file.write(content)


def _item(name: str, body: bytes) -> bytes:
    return protobuf.field(1, name.encode()) + protobuf.field(2, body)


def _layout_message(slicing: Slicing) -> bytes:
    def row(number: int, values: Iterable[Any]) -> bytes:
        return protobuf.field(number, b"".join(protobuf.field(1, value) for value in values))

    maps = tensor_map_rows(slicing.tensor_map)
    lists = [row(1, slicing.matrix), *(row(2, each) for each in maps), row(3, []), row(4, [])]
    return b"".join([*lists, *(protobuf.field(number, 0) for number in _NUMBERS)])


def merge_pipeline_strategys(src_strategy_dirs: PathLike, dst_strategy_file: PathLike) -> None:
    """Join the files of a pipeline's stages. Each parameter's name then starts with its stage, as in `1-fc.weight`."""
    binary, text = (sorted(Path(src_strategy_dirs).glob(pattern)) for pattern in ("*.ckpt", "*.json"))
    if bool(binary) == bool(text):
        raise CheckpointError(f"{src_strategy_dirs} must be a folder of either .ckpt or .json strategy files")
    stages: dict[int, Any] = {}
    for path in binary or text:
        with open_source(path) as source:
            if not read_layouts(source):
                raise source.fail("holds no layouts")
            stages.setdefault(*(_binary_stage if binary else _json_stage)(source))
    if binary:
        merged = protobuf.field(1, 1) + b"".join(stage[index] for index in (0, 1) for stage in stages.values())
    else:
        tables = {
            key: {name: item for stage in stages.values() for name, item in stage[key].items()}
            for key in (_OPERATORS, _LAYOUTS)
        }
        merged = json.dumps({"current_stage": 1, **tables}).encode()
    Path(dst_strategy_file).parent.mkdir(parents=True, exist_ok=True)
    with replacing(dst_strategy_file) as file:
        file.write(merged)


def _binary_stage(source: Source) -> tuple[int, tuple[bytes, bytes]]:
    stages = (_read_item(source, size, _read_stage)[1] for number, size in _top_fields(source) if number == 2)
    if (stage := next(stages, None)) is None:
        raise source.fail("does not say which stage it describes")
    operators = [protobuf.field(2, _read_bytes(source, size)) for number, size in _top_fields(source) if number == 2]
    items = [_read_item(source, size, _read_bytes) for number, size in _top_fields(source) if number == 3]
    renamed = [_item(f"{stage}-{name}", body) for name, body in items]
    return stage, (b"".join(operators), b"".join(protobuf.field(3, item) for item in renamed))


def _json_stage(source: Source) -> tuple[int, dict[str, Any]]:
    document = _read_json(source) or {}
    match list(document.get(_OPERATORS, {}).values()):
        case [{"stage": int(stage)}, *_]:
            return stage, document | {_LAYOUTS: {f"{stage}-{name}": item for name, item in document[_LAYOUTS].items()}}
    raise source.fail("does not say which stage it describes")
