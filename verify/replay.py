"""Run the conversion with each module's inputs and outputs set back to MindSpore's, once they are compared.

So rounding does not add up from layer to layer, and no activation lands on the other side of a ReLU. Each error is one
module's own, and can be held to a tolerance that a whole network would not meet.
"""

from __future__ import annotations

import contextlib
import statistics
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from .checks import Check, measure, norm
from .probe.recording import Archive, Call, Manifest, Value
from .probe.side import Gradients
from .probe.tracing import Key, Visit, tracing
from .tolerances import Tolerances
from .torch_side import TorchSide, gradient_of

# A gradient that is zero in theory is rounding noise, so each is measured against at least this share of its peers.
_NOISE_SHARE = 1e-2

Timed = tuple[int, Check]  # with its time on the forward pass's clock


class Replay:
    def __init__(self, side: TorchSide, archive: Archive, manifest: Manifest, tolerances: Tolerances) -> None:
        self.side, self.archive, self.manifest, self.tolerances = side, archive, manifest, tolerances
        self.counts: Counter[str] = Counter()
        self.calls: dict[Key, Call] = {}
        for call in manifest.calls:
            self.calls[call.module, self.counts[call.module]] = call
            self.counts[call.module] += 1
        self._dtypes: dict[str, set[str]] = {path: set() for path in manifest.modules}
        for weight in manifest.weights.values():
            self._dtypes[weight.module].add(weight.value.dtype)
        for call in manifest.calls:
            for path in {call.module, call.caller or ""}:
                self._dtypes[path].update(value.dtype for value in call.inputs + call.outputs)

    def tolerance(self, kind: str, module: str | None = None) -> float:
        dtypes = set().union(*self._dtypes.values()) if module is None else self._dtypes[module]
        return self.tolerances.of(kind, dtypes)

    def start(self) -> list[Any]:
        """Set the weights, and return the inputs."""
        for key, weight in self.manifest.weights.items():
            self.side.assign(self.side.weights[key], self.archive.array(weight.value))
        return self.inputs()

    def inputs(self) -> list[Any]:
        return [self.side.tensor(self.archive.array(value), value.dtype) for value in self.manifest.inputs]

    def compare(self, check: Check, expected: Value, actual: Any, floor: float = 0.0, is_weight: bool = False) -> Check:
        want, got = self.archive.array(expected), self.side.array(actual)
        want = want.reshape(got.shape) if is_weight else want  # MindSpore's 1-D kernels have a unit height
        return measure(check, (want, expected.dtype), (got, self.side.dtype_of(actual)), floor)

    def compare_all(self, template: Check, expected: list[Value], actual: list[Any]) -> list[Check]:
        """The template's subject has `{}` where the tensor's position goes."""

        def check(label: str, **more: Any) -> Check:
            return Check(**{**vars(template), "subject": template.subject.replace("{}", label), **more})

        if len(expected) != len(actual):
            return [
                check("", detail=f"has {len(expected)} tensors under MindSpore, and {len(actual)} after conversion")
            ]
        labels = [f" {index}" for index in range(len(actual))] if len(actual) > 1 else [""]
        return [self.compare(check(label), x, y) for label, x, y in zip(labels, expected, actual, strict=False)]

    def _set_back(self, expected: list[Value], actual: list[Any]) -> None:
        """Writing through `data` leaves the graph and every alias as they are."""
        for value, tensor in zip(expected, actual, strict=True) if len(expected) == len(actual) else ():
            array = self.archive.array(value)
            if array.shape == tensor.shape and self.side.is_float(tensor):
                with contextlib.suppress(RuntimeError):  # a broadcast tensor cannot be written
                    tensor.data.copy_(torch.as_tensor(array))

    def _sites(self, call: Call, visit: Visit) -> tuple[str | None, str | None]:
        return call.site, self.side.user_line(visit.frame)

    def forward(self, inputs: list[Any], checks: list[Check]) -> list[Any]:
        """Add to `checks` in the order of events. A wrong input is the fault of the module that made the call."""

        def watch(visit: Visit) -> Any:
            if (call := self.calls.get(visit.key)) is None:
                return visit.run()
            given = self.side.tensors((visit.args, visit.kwargs))
            if call.caller is not None and len(given) == len(call.inputs):
                template = Check(call.caller, "output", f"the input{{}} that it gives to {call.module}")
                template.tolerance, template.sites = self.tolerance("module", call.caller), self._sites(call, visit)
                checks.extend(self.compare_all(template, call.inputs, given))
                self._set_back(call.inputs, given)
            output = visit.run()
            template = Check(call.module, "output", "its output{}", tolerance=self.tolerance("module", call.module))
            checks.extend(self.compare_all(template, call.outputs, self.side.tensors(output)))
            self._set_back(call.outputs, self.side.tensors(output))
            return output

        with tracing(self.side, watch):
            return self.side.forward(inputs)

    def gradient_checks(self, result: Gradients) -> list[Timed]:
        """Those of the weights and the inputs, in the order of the backward pass."""
        weights = {
            key: (weight.module, weight.gradient) for key, weight in self.manifest.weights.items() if weight.gradient
        }
        norms = {key: norm(self.archive.array(gradient)) for key, (_, gradient) in weights.items()}
        typical, peers = _typical(norms.values()), dict.fromkeys(self.manifest.modules, 0.0)
        for key, (module, _) in weights.items():
            peers[module] = max(peers[module], typical, norms[key])
        starts = {call.module: call.start for call in reversed(self.manifest.calls)}
        tolerance, found = self.tolerance("gradient"), []
        for key, (module, gradient) in weights.items():
            check = Check(module, "gradient", f"the gradient of {key}", tolerance=tolerance)
            self.compare(check, gradient, result.of_weights[key], _NOISE_SHARE * peers[module], is_weight=True)
            while module not in starts:
                module = module.rpartition(".")[0]
            found.append((starts[module], check))
        for index, gradient in self.manifest.input_gradients.items():
            check = Check("", "gradient", f"the gradient of input {index}", tolerance=tolerance)
            found.append((-1, self.compare(check, gradient, result.of_inputs[index])))
        return sorted(found, key=lambda timed: -timed[0])

    def local_gradient_checks(self) -> list[Timed]:
        """Cut the graph around every module, and start each piece's backward pass from MindSpore's gradient."""
        cuts: list[tuple[Call, str, tuple[str | None, str | None], Any]] = []
        starts: list[tuple[Any, Any]] = []

        def watch(visit: Visit) -> Any:
            if (call := self.calls.get(visit.key)) is None:
                return visit.run()

            def cut(label: str, x: Any) -> Any:
                if call.gradients is None or not x.requires_grad or isinstance(x, torch.nn.Parameter):
                    return x
                leaf = x.detach().requires_grad_()
                cuts.append((call, label, self._sites(call, visit), leaf))
                if value := call.gradients.get(label):
                    starts.append((x.clone(), torch.as_tensor(self.archive.array(value)).to(x)))
                return leaf.clone()

            self._set_back(call.inputs, self.side.tensors((visit.args, visit.kwargs)))
            output = visit.run_tapped(self.side, cut)
            self._set_back(call.outputs, self.side.tensors(output))
            return output

        inputs = self.start()
        with tracing(self.side, watch):
            outputs = self.side.forward(inputs)
        found = self.gradient_checks(self.side.backward(inputs, outputs, starts))
        floor = _NOISE_SHARE * _typical(float(gradient.norm()) for _, gradient in starts)
        for call, label, sites, leaf in cuts:
            if label.startswith("input"):
                time, check = call.start, Check(call.module, "gradient", f"the gradient of its {label}")
            else:
                subject = f"the gradient that it gives to {label} of {call.module or 'the model'}"
                time, check = call.end, Check(call.caller or "", "gradient", subject, sites=sites)
            check.tolerance, got = self.tolerance("gradient"), self.side.array(gradient_of(leaf))
            value = (call.gradients or {}).get(label)
            want = self.archive.array(value) if value else np.zeros_like(got)
            found.append((time, measure(check, (want, "float32"), (got, "float32"), floor)))
        return sorted(found, key=lambda timed: -timed[0])


def _typical(norms: Iterable[float]) -> float:
    return statistics.median([size for size in norms if 0 < size < np.inf] or [0.0])
