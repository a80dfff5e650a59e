"""Run the original model, and write down what it does."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .drawing import draw_input, draw_weights
from .mindspore_side import MindSporeSide
from .recording import Archive, Array, Call, Manifest, Value, Weight
from .request import VerifyError, is_file_input
from .tracing import Key, Visit, tracing

_NOTICEABLE = 1e-4  # a relative change of the outputs
_STEP_SHARE = 1e-4  # the default optimizer's first step, as a share of the weights' norm


def _norm(arrays: Iterable[Array]) -> float:
    return float(np.sqrt(sum(np.square(np.abs(x[np.isfinite(x)]), dtype=np.float64).sum() for x in arrays)))


class Recorder:
    def __init__(self, side: MindSporeSide, archive: Archive, announce: Callable[[str], None]) -> None:
        self.side, self.archive, self.announce = side, archive, announce
        self.request = request = side.request
        self.rng = np.random.RandomState(request.seed)
        # A recording travels, so it names files without their folders.
        inputs = [Path(text).name if is_file_input(text) else text for text in request.inputs]
        portable = dataclasses.replace(request, inputs=inputs, ckpt=request.ckpt and Path(request.ckpt).name)
        self.manifest = Manifest(portable, side.describe(), side.descriptions)
        self.calls: dict[Key, Call] = {}

    def run(self) -> None:
        self.announce("inputs")
        self.arrays = [draw_input(self.rng, text) for text in self.request.inputs]
        self.manifest.inputs = [self.archive.add(*pair) for pair in self.arrays]
        self.side.set_mode()
        self._choose_weights()
        self.announce("forward")
        self._record_forward()
        self._restore()
        if self.request.gradients:
            self.announce("backward")
            self._record_gradients()
        else:
            self._check_repeat(self.side.model(*self._inputs()))
        if self.request.steps:
            self.announce("steps")
            self._record_steps()
        self.archive.write_manifest(self.manifest)

    def _inputs(self) -> list[Any]:
        return [self.side.tensor(*pair) for pair in self.arrays]

    def _keep(self, tensor: Any) -> Value:
        return self.archive.add(self.side.array(tensor), self.side.dtype_of(tensor))

    def _keep_all(self, value: Any) -> list[Value]:
        return [self._keep(tensor) for tensor in self.side.tensors(value)]

    def _choose_weights(self) -> None:
        side, faults = self.side, {}
        if self.request.ckpt:
            self.announce("checkpoint")
            faults = side.load(self.request.ckpt)
        else:
            self.announce("forward")
            draw_weights(side, self.rng, self._inputs())
        for key, weight in side.weights.items():
            is_trainable = weight.requires_grad and side.is_float(weight)
            entry = Weight(side.owner(key), side.names[key], is_trainable, self._keep(weight), faults.get(key))
            self.manifest.weights[key] = entry

    def _restore(self) -> None:
        for key, weight in self.manifest.weights.items():
            if weight.after_forward:
                self.side.assign(self.side.weights[key], self.archive.array(weight.value))

    def _record_forward(self) -> None:
        clock = itertools.count()

        def watch(visit: Visit) -> Any:
            call = self.calls[visit.key] = Call(
                visit.key[0], visit.caller, self.side.user_line(visit.frame), next(clock)
            )
            call.inputs = self._keep_all((visit.args, visit.kwargs))
            output = visit.run()
            call.outputs, call.end = self._keep_all(output), next(clock)
            return output

        with tracing(self.side, watch, self.side.is_watched):
            self.outputs = [self.side.array(y) for y in self.side.tensors(self.side.model(*self._inputs()))]
        self.manifest.calls = list(self.calls.values())
        if not self.outputs:
            raise VerifyError("The original model returns no tensor, so there is nothing to compare.")
        if any(y.size and np.isnan(y).all() for y in self.outputs):
            raise VerifyError(
                "The original model's output is NaN, so a comparison would prove nothing. "
                "Give it inputs that it can take, with a range or an .npy file, or real weights with --ckpt."
            )
        for key, weight in self.manifest.weights.items():
            if (value := self._keep(self.side.weights[key])) != weight.value:
                weight.after_forward = value

    def _differs(self, outputs: Any) -> bool:
        arrays = [self.side.array(y) for y in self.side.tensors(outputs)]
        if [y.shape for y in arrays] != [y.shape for y in self.outputs]:
            return True
        with np.errstate(invalid="ignore"):
            gap = _norm(np.asarray(new.astype(np.complex128) - old) for new, old in zip(arrays, self.outputs))
        return gap > _NOTICEABLE * _norm(self.outputs)

    def _check_repeat(self, outputs: Any) -> None:
        if self._differs(outputs):
            self.manifest.warnings.append(
                "Two runs of the original on one input differ. It draws random numbers or keeps state, "
                "so expect a mismatch where it does."
            )

    def _record_gradients(self) -> None:
        side, hidden = self.side, [False]

        def watch(visit: Visit) -> Any:
            call = self.calls.get(visit.key)
            if call is None or hidden[-1]:
                return visit.run()
            found = call.gradients = {}
            hidden.append(side.hides_gradients(visit.module))
            output = visit.run_tapped(
                side, lambda label, x: side.tap(x, lambda g: found.update({label: self._keep(g)}))
            )
            hidden.pop()
            return output

        with tracing(side, watch, side.is_watched):
            result = side.gradients(self._inputs())
        if self._differs(result.outputs):  # a module writes to its input, which a tap hides from its caller
            for call in self.manifest.calls:
                call.gradients = None
            self._restore()
            result = side.gradients(self._inputs())
            self._check_repeat(result.outputs)
        self.manifest.input_gradients = {index: self._keep(gradient) for index, gradient in result.of_inputs.items()}
        for key, gradient in result.of_weights.items():
            self.manifest.weights[key].gradient = self._keep(gradient)

    def _record_steps(self) -> None:
        pairs = [(weight.value, weight.gradient) for weight in self.manifest.weights.values() if weight.gradient]
        if not pairs:
            raise VerifyError("The original model has no trainable weight, so it cannot take --steps.")
        size, slope = (_norm(map(self.archive.array, column)) for column in zip(*pairs))
        self.manifest.learning_rate = float(np.float32(_STEP_SHARE * size / (slope or 1)))
        self._restore()
        for outputs in self.side.train(self._inputs, self.manifest.learning_rate):
            self.manifest.step_outputs.append(self._keep_all(outputs))
        for key, weight in self.manifest.weights.items():
            weight.after_steps = self._keep(self.side.weights[key])
