"""`Model`: the loop that trains a network."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import Any, ClassVar

import torch

from .. import nn
from .._base import settings
from .._base.running import Running
from .._base.unsupported import reject
from .._cell.cells import parameter_layouts
from .._cell.module import Module
from .._checkpoint.slices import strategy_path
from .._state.tensors import to_numpy
from ._batches import DatasetHelper
from ._callback import Callback, RunContext, _CallbackManager, _InternalCallbackParam
from ._checkpoints import ModelCheckpoint
from ._evaluation import Callbacks, Evaluator, is_sinking
from ._network import StepBuilder, build_train_network
from ._progress import Progress

__all__ = ["Model"]

_Cell = torch.nn.Module

# Private steps of MindSpore's loop. This one has other steps, so an override would silently never run.
_FOREIGN_STEPS = (
    "_build_eval_network", "_build_train_network", "_eval_dataset_sink_process", "_eval_process", "_exec_preprocess",
    "_get_metrics", "_train", "_train_dataset_sink_process", "_train_process",
)  # fmt: skip


class _Sunk(Module):
    """In sink mode MindSpore wraps the step, so callbacks reach it as `train_network.network`."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__(auto_prefix=False)
        self.network = network

    def forward(self, *inputs: Any) -> Any:
        return self.network(*inputs)


@contextlib.contextmanager
def _saving_after_failure(state: _InternalCallbackParam) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for callback in state.list_callback:
            if isinstance(callback, ModelCheckpoint):
                callback._save_after_failure(state)
        raise


class Model(Evaluator):
    _build_step: ClassVar[StepBuilder] = build_train_network
    # Graph mode runs a sunk epoch on the device as a whole, and callbacks see it as one step.
    _sinks_whole_epochs: ClassVar[bool] = False

    def __init__(
        self,
        network: _Cell,
        loss_fn: _Cell | None = None,
        optimizer: Any = None,
        metrics: Any = None,
        eval_network: _Cell | None = None,
        eval_indexes: Sequence[int] | None = None,
        amp_level: str = "O0",
        boost_level: str = "O0",
        **kwargs: Any,
    ) -> None:
        if overridden := [name for name in _FOREIGN_STEPS if hasattr(type(self), name)]:
            reject(f"Overriding Model.{overridden[0]}")
        kwargs.pop("boost_config_dict", None)  # read only at the boost levels, which are refused
        boost_level = kwargs.pop("acc_level", boost_level)
        if unknown := kwargs.keys() - {"keep_batchnorm_fp32", "loss_scale_manager"}:
            raise ValueError(f"Model has no argument {min(unknown)!r}")
        if kwargs.get("keep_batchnorm_fp32") is None:
            kwargs.pop("keep_batchnorm_fp32", None)
        self._loss_fn, self._optimizer = loss_fn, optimizer
        self._loss_scale_manager = kwargs.get("loss_scale_manager")
        self._train_network = network if loss_fn is None else nn.WithLossCell(network, loss_fn)
        if optimizer is not None:
            self._train_network = self._build_step(network, optimizer, loss_fn, amp_level, boost_level, **kwargs)
        elif amp_level != "O0" or self._loss_scale_manager is not None:
            raise ValueError("`amp_level` and `loss_scale_manager` need an optimizer")
        super().__init__(network, loss_fn, metrics, eval_network, eval_indexes, amp_level in ("O2", "O3"))

    @property
    def train_network(self) -> _Cell:
        return self._train_network

    def build(
        self,
        train_dataset: Any = None,
        valid_dataset: Any = None,
        sink_size: int = -1,
        epoch: int = 1,
        sink_mode: bool = True,
    ) -> None:
        """MindSpore compiles here. Eager code has only a strategy file to write, if one is asked for."""
        if train_dataset is not None and settings.is_global() and strategy_path():
            self.infer_train_layout(train_dataset, sink_size=sink_size)

    _init = build

    def infer_train_layout(self, train_dataset: Any, dataset_sink_mode: bool = True, sink_size: int = -1) -> Any:
        """The last two arguments cannot change a layout."""
        self._set_mode(self._train_network, True, always=True)
        return self._layouts(self._train_network, next(iter(DatasetHelper(train_dataset, False))))

    def infer_predict_layout(self, *predict_data: Any, skip_backend_compile: bool = False) -> Any:
        self._set_mode(self._network, False)
        with torch.no_grad():
            return self._layouts(self._network, predict_data)

    def _layouts(self, network: _Cell, batch: Sequence[Any]) -> dict[str, Any]:
        if settings._get_parallel_mode() not in settings.GLOBAL_MODES:
            raise RuntimeError("Parameters have layouts only in the semi-automatic and automatic modes")
        Running.programs().rehearse(network, batch)
        return parameter_layouts(network)

    def train(
        self,
        epoch: int,
        train_dataset: Any,
        callbacks: Callbacks = None,
        dataset_sink_mode: bool = False,
        sink_size: int = -1,
        initial_epoch: int = 0,
    ) -> None:
        Model.fit(self, epoch, train_dataset, None, 1, callbacks, dataset_sink_mode, False, sink_size, initial_epoch)

    def fit(
        self,
        epoch: int,
        train_dataset: Any,
        valid_dataset: Any = None,
        valid_frequency: int | Collection[int] = 1,
        callbacks: Callbacks = None,
        dataset_sink_mode: bool = False,
        valid_dataset_sink_mode: bool = False,
        sink_size: int = -1,
        initial_epoch: int = 0,
    ) -> None:
        if not 0 <= initial_epoch < epoch:
            raise ValueError(f"`epoch` ({epoch}) must be above `initial_epoch` ({initial_epoch}), which is from 0")
        if not (size := train_dataset.get_dataset_size()):
            raise ValueError("The training dataset has no batch; is it smaller than one, with `drop_remainder`?")
        if valid_dataset is not None and not self._metric_fns:
            raise ValueError("To evaluate, Model needs `metrics`")
        sinks = is_sinking(dataset_sink_mode)
        batches = DatasetHelper(train_dataset, sinks, sink_size)
        state = self._new_state("train", callbacks, sinks)
        state.update(
            train_network=self._train_network,
            train_dataset=train_dataset,
            train_dataset_element=None,
            initial_step=None,
            epoch_num=epoch - initial_epoch,
            batch_num=batches.sink_size() if dataset_sink_mode else size,
            loss_fn=self._loss_fn,
            optimizer=self._optimizer,
            parallel_mode=settings._get_parallel_mode(),
            device_number=settings._get_device_num(),
            **({"sink_size": batches.sink_size()} if sinks else {}),
        )
        if isinstance(valid_frequency, int):
            valid_frequency = range(valid_frequency, epoch + 1, valid_frequency)
        run, progress = RunContext(state), Progress(state.epoch_num * (state.batch_num if sinks else size))
        with _saving_after_failure(state), _CallbackManager(state.list_callback) as hooks:
            self._set_mode(self._train_network, True, always=True)
            hooks.on_train_begin(run)
            if sinks:
                state.train_network = _Sunk(self._train_network)
            for state.cur_epoch_num in range(initial_epoch + 1, epoch + 1):
                hooks.on_train_epoch_begin(run)
                self._train_epoch(batches, run, hooks, progress)
                if valid_dataset is not None and state.cur_epoch_num in valid_frequency:
                    self._validate(valid_dataset, state, hooks, is_sinking(valid_dataset_sink_mode))
                hooks.on_train_epoch_end(run)
                state.pop("metrics", None)
                state.pop("eval_results", None)
                if run.get_stop_requested():
                    break
            hooks.on_train_end(run)

    def _step(self, batch: Sequence[Any]) -> Any:
        return self._train_network(*batch)

    def _train_epoch(self, batches: DatasetHelper, run: RunContext, hooks: Callback, progress: Progress) -> None:
        state, manager = run.original_args(), self._loss_scale_manager
        sinks = state.dataset_sink_mode
        if sinks:
            self._set_mode(self._train_network, True, always=True)
        remaining, at_once = iter(batches), state.batch_num if sinks and self._sinks_whole_epochs else 1
        for first in remaining:
            if self._loss_fn is not None and len(first) != 2:
                raise ValueError(f"With a `loss_fn`, the dataset needs two columns, but it has {len(first)}")
            state.cur_step_num += at_once
            state.train_dataset_element = first
            hooks.on_train_step_begin(run)
            self._set_mode(self._train_network, True)
            for batch in itertools.chain([first], itertools.islice(remaining, at_once - 1)):
                with progress.step(f"epoch {state.cur_epoch_num}"):
                    state.net_outputs = self._step(batch)
            if not sinks and manager is not None and manager.get_drop_overflow_update():
                manager.update_loss_scale(bool(to_numpy(state.net_outputs[1]).all()))
            hooks.on_train_step_end(run)
            if run.get_stop_requested() and not sinks:
                break
