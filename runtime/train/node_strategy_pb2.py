"""The protobuf messages of a strategy file, for libraries that write or read one themselves."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, message_factory

from .._base.unsupported import missing_names

_PACKAGE = "mindspore.straspb"
# Each message's fields, numbered from 1. A star marks one that repeats; the others are required.
_MESSAGES = {
    "ParallelStrategy": "*dim:uint32",
    "ParallelStrategys": "stage:uint32 *parallel_strategy:ParallelStrategy",
    "ParallelStrategyItem": "node_name:string parallel_strategys:ParallelStrategys",
    "DevMatrix": "*dim:uint32",
    "TensorMap": "*dim:int32",
    "ParamSplitShape": "*dim:int64",
    "IndicesOffset": "*dim:int64",
    "ParallelLayouts": """*dev_matrix:DevMatrix *tensor_map:TensorMap *param_split_shape:ParamSplitShape
        *indices_offset:IndicesOffset field:int32 opt_weight_shard_step:int32 opt_weight_shard_size:int32""",
    "ParallelLayoutItem": "param_name:string parallel_layouts:ParallelLayouts",
    "ParallelStrategyMap": """current_stage:uint32 *parallel_strategy_item:ParallelStrategyItem
        *parallel_layout_item:ParallelLayoutItem""",
}


def _message_classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="node_strategy.proto", package=_PACKAGE)
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, text in enumerate(fields.split(), 1):
            field, kind = text.lstrip("*").split(":")
            label = "LABEL_REPEATED" if text.startswith("*") else "LABEL_REQUIRED"
            typed = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=field, number=number, label=label, **typed)
    return dict(message_factory.GetMessages([file]))


ParallelStrategyMap = _message_classes()[f"{_PACKAGE}.ParallelStrategyMap"]
__getattr__ = missing_names("mindspore.train.node_strategy_pb2")
