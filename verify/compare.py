"""Compare a converted model with a recording of the original. Each phase runs only if those before it match."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

import torch

from .checks import Check, Report, some_of
from .free_run import FreeRun
from .probe.dropout import dropout_off
from .probe.main import describe_error
from .probe.recording import Archive, Manifest
from .probe.request import VerifyError
from .replay import Replay
from .steps import step_checks
from .tolerances import Tolerances
from .torch_side import TorchSide

# Drawn signals are too strong to show an epsilon, so a difference is judged by its effect at this variance.
_FAINT_VARIANCE = 1e-3


def compare(root: Path, archive: Archive, manifest: Manifest, tolerances: Tolerances, device: str) -> Report:
    torch.manual_seed(manifest.request.seed)
    with _on_device(device), dropout_off(*TorchSide.dropout_namespaces()):
        try:
            side = TorchSide(root, manifest.request)
        except (Exception, SystemExit) as error:
            advice = (
                "Check that OUT is the converted tree, that its TODOs are done, and that its packages are installed."
            )
            message = f"The PyTorch side could not build the model.\n  {describe_error(error, root)}\n{advice}"
            raise VerifyError(message) from None
        side.set_mode()
        return _Comparison(Replay(side, archive, manifest, tolerances), f"torch {torch.__version__} on {device}").run()


@contextlib.contextmanager
def _on_device(device: str) -> Iterator[None]:
    if device == "cpu":
        yield
        return
    if not torch.cuda.is_available():
        raise VerifyError("The PyTorch side has no CUDA device. Leave out --device to use the CPU.")
    # TF32 convolutions are only accurate to three digits.
    with torch.device(device), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


class _Comparison:
    def __init__(self, replay: Replay, framework: str) -> None:
        self.replay, self.side, self.manifest = replay, replay.side, replay.manifest
        modules = self.manifest.modules, self.side.descriptions
        self.report = Report((self.manifest.framework, framework), modules, list(replay.counts))
        self.report.warnings += self.manifest.warnings
        self.checks, self.free = self.report.checks, FreeRun(replay, self.report.warnings)

    def run(self) -> Report:
        request = self.manifest.request
        phases = [self._weights, self._forward]
        phases += (
            [self._gradients] * request.gradients + [self.free.check_dependence] + [self._steps] * bool(request.steps)
        )
        for phase in phases:
            if self.report.first_divergence is None:
                with self._catching(self.checks):
                    phase()
        return self.report

    @contextlib.contextmanager
    def _catching(self, checks: list[Check]) -> Iterator[None]:
        """The original ran, so an error in the conversion is a mismatch, of the innermost module that it left."""
        try:
            yield
        except VerifyError:
            raise
        except Exception as error:
            paths = {id(module): path for path, module in self.side.modules.items()}
            path, site, trace = "", None, error.__traceback__
            while trace:
                path = paths.get(id(trace.tb_frame.f_locals.get("self")), path)
                site = self.side.place(trace.tb_frame.f_code.co_filename, trace.tb_lineno) or site
                trace = trace.tb_next
            detail = f"raises {type(error).__name__}: {error}"
            checks.append(Check(path, "error", "the conversion", detail=detail, sites=(None, site)))

    def _weights(self) -> None:
        side, renamed = self.side, []
        for key, weight in self.manifest.weights.items():
            if fault := weight.load_fault or self._misfit(key):
                self.checks.append(Check(weight.module, "weight", f"the weight {key}", detail=fault))
            elif side.names[key] != weight.name:
                renamed.append(key)
        detail = "did not load: it is only in the conversion"
        for key in side.weights:
            if key not in self.manifest.weights:
                self.checks.append(Check(side.owner(key), "weight", f"the weight {key}", detail=detail))
        if renamed:
            self.report.warnings.append(
                f"`load_param_into_net` would miss {len(renamed)} weights, whose names changed: {some_of(renamed)}"
            )

    def _misfit(self, key: str) -> str | None:
        expected, actual = self.manifest.weights[key], self.side.weights.get(key)
        if actual is None:
            return "did not load: the conversion has none at this path"
        shape, own_shape = self.replay.archive.array(expected.value).shape, tuple(actual.shape)
        if own_shape != shape and (*own_shape[:2], 1, *own_shape[2:]) != shape:
            return f"did not load: its shape is {shape} under MindSpore, and {own_shape} after conversion"
        if expected.trainable != actual.requires_grad and self.manifest.request.gradients:
            return f"is trainable only {'under MindSpore' if expected.trainable else 'after conversion'}"
        return None

    def _forward(self) -> None:
        whole: list[Check] = []
        with self._catching(whole):
            whole += self.free.run()
            self.report.totals["output"] = max(check.error for check in whole)
        self.inputs = self.replay.start()
        self.outputs = self.replay.forward(self.inputs, self.checks)
        self.report.totals["module"] = max(check.error for check in self.checks)
        for key, weight in self.manifest.weights.items():
            if weight.after_forward or not weight.trainable:
                check = Check(weight.module, "state", f"{key} after the call")
                check.tolerance = self.replay.tolerance("module", weight.module)
                expected = weight.after_forward or weight.value
                self.checks.append(self.replay.compare(check, expected, self.side.weights[key], is_weight=True))
        self.checks += self._settings()
        if self.report.first_divergence is None and not all(check.passed for check in whole):
            self.free.allow_for_rounding(whole)
        self.checks += whole

    def _settings(self) -> Iterator[Check]:
        for path in self.replay.counts:
            theirs, ours = self.manifest.modules[path].settings, self.side.descriptions.get(path)
            for name, value in ours.settings.items() if ours else ():
                old = theirs.get(name, value)
                error = abs(value - old) / (2 * (_FAINT_VARIANCE + abs(old)) if name == "epsilon" else 1)
                if error > (tolerance := self.replay.tolerance("module", path)):
                    detail = f"is {old:g} under MindSpore, and {value:g} after conversion"
                    yield Check(path, "setting", f"its {name}", error, tolerance, detail)

    def _gradients(self) -> None:
        timed = self.replay.gradient_checks(self.side.backward(self.inputs, self.outputs))
        self.checks += [check for _, check in timed]
        self.report.totals["gradient"] = max((check.error for _, check in timed), default=0.0)
        seen_at = next((time for time, check in timed if not check.passed), None)
        if seen_at is not None:
            # Take the nearest cause: a tie in a max-pool is broken differently too, and harms no weight.
            causes = [
                check for time, check in self.replay.local_gradient_checks() if time >= seen_at and not check.passed
            ]
            self.report.cause = causes[-1] if causes else None

    def _steps(self) -> None:
        checks = step_checks(self.replay)
        self.checks += checks
        self.report.totals["step"] = max(check.error for check in checks)
