"""The settings of MindSpore's strategy search, and its private switches that published programs use."""

from __future__ import annotations

from typing import Any

from . import settings

__all__ = [
    "_is_sharding_propagation", "_reset_op_id", "_set_multi_subgraphs", "_set_rp_matmul_mem_coef",
    "get_algo_parameters", "get_cost_model_context", "reset_algo_parameters", "reset_cost_model_context",
    "set_algo_parameters", "set_cost_model_context",
]  # fmt: skip

_ALGORITHM: dict[str, Any] = {
    "algo_approxi_epsilon": 0.1,
    "elementwise_op_strategy_follow": False,
    "enable_algo_approxi": False,
    "fully_use_devices": False,
    "tensor_slice_align_enable": False,
    "tensor_slice_align_size": 16,
}
_algorithm: dict[str, Any] = {}
_cost_model: dict[str, Any] = {}


def set_algo_parameters(**kwargs: Any) -> None:
    if unknown := kwargs.keys() - _ALGORITHM.keys():
        raise ValueError(f"set_algo_parameters has no setting {sorted(unknown)[0]!r}")
    if not 1 <= (size := kwargs.get("tensor_slice_align_size", 1)) <= 1024:
        raise ValueError(f"tensor_slice_align_size lies between 1 and 1024, and {size} does not")
    _algorithm.update(kwargs)


def get_algo_parameters(attr_key: str) -> Any:
    if attr_key not in _ALGORITHM:
        raise ValueError(f"get_algo_parameters has no setting {attr_key!r}")
    return (_ALGORITHM | _algorithm)[attr_key]


def reset_algo_parameters() -> None:
    _algorithm.clear()


def set_cost_model_context(**kwargs: Any) -> None:
    _cost_model.update(kwargs)


def get_cost_model_context(attr_key: str) -> Any:
    if attr_key not in _cost_model:
        raise ValueError(f"The cost model's {attr_key!r} has not been set, and mstorch's model has no such default")
    return _cost_model[attr_key]


def reset_cost_model_context() -> None:
    _cost_model.clear()


def memory_limit() -> float | None:
    return _cost_model.get("device_memory_capacity")


def _is_sharding_propagation() -> bool:
    given = settings.get_auto_parallel_context
    return given("sharding_propagation") or "sharding_propagation" in map(
        given, ("search_mode", "auto_parallel_search_mode")
    )


def _reset_op_id() -> None:
    """MindSpore numbers its operators for its logs."""


def _set_multi_subgraphs(multi_subgraph: bool = True) -> None:
    """The planner sees a whole step, however many gradients it takes."""


def _set_rp_matmul_mem_coef(coef: float) -> None:
    _cost_model["rp_matmul_mem_coef"] = coef
