"""`Model`: the loops that train and evaluate a network."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NoReturn

import torch

from .. import nn
from .._cells import set_train
from .._context import get_context
from .._module import Module
from .._parallel import settings
from .._tensors import to_numpy
from .._unsupported import reject
from ._batches import DatasetHelper
from ._callback import Callback, RunContext, _CallbackManager, _InternalCallbackParam, as_callbacks, loss_of
from ._checkpoints import ModelCheckpoint
from ._metric import Loss
from ._metric_names import named_metrics
from ._monitors import TimeMonitor
from ._network import StepBuilder, build_train_network
from ._progress import Progress

__all__ = ["Model"]

_Cell = torch.nn.Module
Callbacks = Callback | Iterable[Callback] | None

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


def _sinks(dataset_sink_mode: bool) -> bool:
    """MindSpore has no sink mode on a CPU."""
    return bool(dataset_sink_mode) and get_context("device_target") != "CPU"


def _follows_validation(callback: Callback) -> bool:
    """Of the built-in callbacks, only the timer hears of the evaluations inside `fit`."""
    return type(callback) is TimeMonitor or not type(callback).__module__.startswith(f"{__package__}.")


@contextlib.contextmanager
def _saving_after_failure(state: _InternalCallbackParam) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for callback in state.list_callback:
            if isinstance(callback, ModelCheckpoint):
                callback._save_after_failure(state)
        raise


class Model:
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
        if kwargs.get("keep_batchnorm_fp32") is None:
            kwargs.pop("keep_batchnorm_fp32", None)
        self._network, self._loss_fn, self._optimizer = network, loss_fn, optimizer
        self._loss_scale_manager = kwargs.get("loss_scale_manager")
        self._train_network = network if loss_fn is None else nn.WithLossCell(network, loss_fn)
        if optimizer is not None:
            self._train_network = self._build_step(network, optimizer, loss_fn, amp_level, boost_level, **kwargs)
        elif amp_level != "O0" or self._loss_scale_manager is not None:
            raise ValueError("`amp_level` and `loss_scale_manager` need an optimizer")

        self._metric_fns = named_metrics(metrics)
        self._eval_network, self._eval_indexes = eval_network, eval_indexes
        if self._metric_fns and eval_network is None:
            if loss_fn is None:
                raise ValueError("`metrics` need a `loss_fn` or an `eval_network`")
            self._eval_network = nn.WithEvalCell(network, loss_fn, amp_level in ("O2", "O3"))
            self._eval_indexes = [0, 1, 2]
        if self._eval_indexes is not None and len(self._eval_indexes) != 3:
            raise ValueError("`eval_indexes` gives three positions: of the loss, the prediction and the label")
        self._backbone_is_train = True

    @property
    def train_network(self) -> _Cell:
        return self._train_network

    @property
    def eval_network(self) -> _Cell | None:
        return self._eval_network

    @property
    def predict_network(self) -> _Cell:
        return self._network

    def build(
        self,
        train_dataset: Any = None,
        valid_dataset: Any = None,
        sink_size: int = -1,
        epoch: int = 1,
        sink_mode: bool = True,
    ) -> None:
        """MindSpore compiles here. Eager code has nothing to prepare."""

    _init = build

    def infer_train_layout(self, *args: Any, **kwargs: Any) -> NoReturn:
        reject("Asking a Model for its parameters' layout")

    infer_predict_layout = infer_train_layout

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
        sinks = _sinks(dataset_sink_mode)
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
                    self._validate(valid_dataset, state, hooks, _sinks(valid_dataset_sink_mode))
                hooks.on_train_epoch_end(run)
                state.pop("metrics", None)
                state.pop("eval_results", None)
                if run.get_stop_requested():
                    break
            hooks.on_train_end(run)

    def eval(self, valid_dataset: Any, callbacks: Callbacks = None, dataset_sink_mode: bool = False) -> dict[str, Any]:
        state = self._new_state("eval", callbacks, _sinks(dataset_sink_mode))
        with _CallbackManager(state.list_callback) as hooks:
            return self._evaluate(valid_dataset, state, hooks)

    def predict(self, *predict_data: Any, backend: str | None = None, config: Any = None) -> Any:
        if backend is not None:
            reject(f"Model.predict(backend={backend!r})")
        self._set_mode(self._network, False)
        with torch.no_grad():
            return self._network(*predict_data)

    def _new_state(self, mode: str, callbacks: Callbacks, sinks: bool) -> _InternalCallbackParam:
        return _InternalCallbackParam(
            mode=mode,
            network=self._network,
            list_callback=as_callbacks(callbacks),
            dataset_sink_mode=sinks,
            cur_step_num=0,
        )

    def _set_mode(self, network: _Cell, training: bool, always: bool = False) -> None:
        """A mode that a callback sets holds, unless this model has since been used the other way."""
        if always or self._backbone_is_train != training:
            set_train(network, training)
            self._backbone_is_train = training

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

    def _validate(self, dataset: Any, state: _InternalCallbackParam, hooks: _CallbackManager, sinks: bool) -> None:
        kept = {key: state[key] for key in ("mode", "cur_step_num", "batch_num", "dataset_sink_mode", "net_outputs")}
        state.update(mode="eval", cur_step_num=0, dataset_sink_mode=sinks)
        with _CallbackManager(filter(_follows_validation, hooks._callbacks)) as listeners:
            self._evaluate(dataset, state, listeners)
        state.update(kept)

    def _evaluate(self, dataset: Any, state: _InternalCallbackParam, hooks: Callback) -> dict[str, Any]:
        if not self._metric_fns or self._eval_network is None:
            raise ValueError("To evaluate, Model needs `metrics`")
        state.update(eval_network=self._eval_network, valid_dataset=dataset, batch_num=dataset.get_dataset_size())
        run, progress = RunContext(state), Progress(state.batch_num)
        for metric in self._metric_fns.values():
            metric.clear()
        hooks.on_eval_begin(run)
        self._set_mode(self._eval_network, False, always=True)
        hooks.on_eval_epoch_begin(run)
        for state.eval_dataset_element in dataset.create_tuple_iterator(num_epochs=1):
            state.cur_step_num += 1
            hooks.on_eval_step_begin(run)
            self._set_mode(self._eval_network, False)
            with progress.step("evaluating"), torch.no_grad():
                state.net_outputs = outputs = self._eval_network(*state.eval_dataset_element)
            hooks.on_eval_step_end(run)
            self._update_metrics(outputs)
            if run.get_stop_requested() and not state.dataset_sink_mode:
                break
        hooks.on_eval_epoch_end(run)
        state.metrics = metrics = {name: metric.eval() for name, metric in self._metric_fns.items()}
        if "train_network" in state:
            state.eval_results = dict(metrics)
            if self._eval_indexes is not None:  # as in MindSpore, the loss is the last batch's
                state.eval_results["eval_loss"] = float(loss_of(outputs[self._eval_indexes[0]]))
        hooks.on_eval_end(run)
        return metrics

    def _update_metrics(self, outputs: Any) -> None:
        outputs = outputs if isinstance(outputs, tuple | list) else (outputs,)
        for metric in self._metric_fns.values():
            if self._eval_indexes is None:
                metric.update(*outputs)
            else:
                loss, prediction, label = (outputs[index] for index in self._eval_indexes)
                metric.update(*([loss] if isinstance(metric, Loss) else [prediction, label]))
