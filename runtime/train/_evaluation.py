"""The half of `Model` that evaluates and predicts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import torch

from .. import nn
from .._base.context import get_context
from .._base.origin import RUNTIME
from .._base.unsupported import reject
from .._cell.cells import set_train
from ._callback import Callback, RunContext, _CallbackManager, _InternalCallbackParam, as_callbacks, loss_of
from ._metric import Loss
from ._metric_names import named_metrics
from ._monitors import TimeMonitor
from ._progress import Progress
from ._shared_batches import shared

_Cell = torch.nn.Module
Callbacks = Callback | Iterable[Callback] | None


def is_sinking(dataset_sink_mode: bool) -> bool:
    """MindSpore has no sink mode on a CPU."""
    return bool(dataset_sink_mode) and get_context("device_target") != "CPU"


def _follows_validation(callback: Callback) -> bool:
    """Of the built-in callbacks, only the timer hears of the evaluations inside `fit`."""
    return type(callback) is TimeMonitor or not type(callback).__module__.startswith(RUNTIME)


class Evaluator:
    def __init__(
        self,
        network: _Cell,
        loss_fn: _Cell | None,
        metrics: Any,
        eval_network: _Cell | None,
        eval_indexes: Sequence[int] | None,
        is_half: bool,
    ) -> None:
        self._network = network
        self._metric_fns = named_metrics(metrics)
        self._eval_network, self._eval_indexes = eval_network, eval_indexes
        if self._metric_fns and eval_network is None:
            if loss_fn is None:
                raise ValueError("`metrics` need a `loss_fn` or an `eval_network`")
            self._eval_network = nn.WithEvalCell(network, loss_fn, is_half)
            self._eval_indexes = [0, 1, 2]
        if self._eval_indexes is not None and len(self._eval_indexes) != 3:
            raise ValueError("`eval_indexes` gives three positions: of the loss, the prediction and the label")
        self._backbone_is_train = True

    @property
    def eval_network(self) -> _Cell | None:
        return self._eval_network

    @property
    def predict_network(self) -> _Cell:
        return self._network

    def eval(self, valid_dataset: Any, callbacks: Callbacks = None, dataset_sink_mode: bool = False) -> dict[str, Any]:
        state = self._new_state("eval", callbacks, is_sinking(dataset_sink_mode))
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
        for state.eval_dataset_element in map(shared, dataset.create_tuple_iterator(num_epochs=1)):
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
