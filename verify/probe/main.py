"""What MindSpore's interpreter runs. It keeps a status file current, which tells where even a crash happened."""

from __future__ import annotations

import json
import traceback
from pathlib import Path
from typing import Any

from .request import Request, VerifyError


def main(root: str, request: str, output: str, status_file: str) -> int:
    status: dict[str, Any] = {}

    def announce(stage: str, **more: Any) -> None:
        status.update(stage=stage, **more)
        Path(status_file).write_text(json.dumps(status))

    try:
        announce("import")
        import numpy as np

        announce("import", numpy=np.__version__)
        from . import recording
        from .dropout import dropout_off
        from .mindspore_side import MindSporeSide
        from .recorder import Recorder

        announce("build")
        with dropout_off(*MindSporeSide.dropout_namespaces()), recording.create(Path(output)) as archive:
            Recorder(MindSporeSide(Path(root), Request(**json.loads(request))), archive, announce).run()
    except VerifyError as error:
        announce(status["stage"], verdict=str(error))
    except (Exception, SystemExit) as error:
        announce(status["stage"], error=describe_error(error, Path(root)), missing=getattr(error, "name", None))
    else:
        announce("done")
        return 0
    return 1


def describe_error(error: BaseException, root: Path) -> str:
    """The error without MindSpore's C++ stack, and the last line of the user's code that led to it."""
    lines = [line.lstrip("- ") for line in str(error).partition("- C++ Call Stack")[0].splitlines() if line.strip("- ")]
    text = "\n  ".join([f"{type(error).__name__}: {lines[0] if lines else ''}", *lines[1:6]])
    folder = root if root.is_dir() else root.parent
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).is_relative_to(folder)
    ]
    return f"{text}\n  at {frames[-1].filename}:{frames[-1].lineno}" if frames else text
