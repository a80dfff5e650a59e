"""What a conversion did, for the summary and for `--report`."""

from __future__ import annotations

import enum
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from ...rules.interface.dialect import Dialect
from ...rules.interface.findings import Code, Finding, Severity, Tier
from ...rules.questions.names import public_name
from ..rewriting.fusion import Fusion
from ..rewriting.networks import Network
from ..sources.layout import readable_name
from ..sources.notebook import is_notebook

FORMAT_VERSION = 1
Status = Literal["converted", "copied", "failed"]


class Outcome(enum.Enum):
    """What an update did with a file."""

    ADDED = "added"
    REPLACED = "replaced"
    MERGED = "merged"
    REMOVED = "removed"
    KEPT = "kept"  # it is edited, and its source is gone
    IGNORED = "ignored"  # git ignores its source, so nothing tells which side has changed
    IGNORED_CODE = "ignored-code"  # likewise, and it is Python
    MARKED = "marked"  # it has conflict markers
    BESIDE = "beside"  # it cannot be merged, so the new version stands beside it
    RESTORED = "restored"  # the user had removed it, and its source has changed
    BLOCKED = "blocked"  # something of the user's is in its way
    WAITING = "waiting"  # it is edited, and its source no longer converts

    @property
    def is_conflict(self) -> bool:
        return self.value not in ("added", "replaced", "merged", "removed", "kept", "ignored")


def _api_name(finding: Finding) -> str | None:
    return finding.api if finding.code is Code.UNCONVERTED_LIBRARY else finding.api and public_name(finding.api)


@dataclass(frozen=True)
class Copy:
    """The part of the runtime that a standalone output holds."""

    folder: PurePosixPath
    lines: int
    names: list[str]


@dataclass
class Report:
    dialect: Dialect = field(default_factory=Dialect)
    dialect_reasons: list[str] = field(default_factory=list)
    files: dict[PurePosixPath, Status] = field(default_factory=dict)
    uses: Counter[tuple[str, Tier]] = field(default_factory=Counter)
    left_out: set[PurePosixPath] = field(default_factory=set)  # failed files and folders that could not be copied
    findings: list[tuple[PurePosixPath, Finding]] = field(default_factory=list)
    edited: dict[PurePosixPath, Path] = field(default_factory=dict)  # where --force has kept each file that it replaced
    fusions: list[tuple[PurePosixPath, Fusion]] = field(default_factory=list)
    set_up_file: PurePosixPath | None = None
    update: dict[PurePosixPath, Outcome] | None = None
    libraries: dict[str, str] = field(default_factory=dict)  # by name, the version and where each came from
    yielded: list[PurePosixPath] = field(default_factory=list)  # libraries' files that the project's have displaced
    copy: Copy | None = None
    networks: list[Network] = field(default_factory=list)  # those that `verify` could be given

    def file_count(self, status: Status) -> int:
        return sum(each == status for each in self.files.values())

    def use_count(self, tier: Tier) -> int:
        return sum(count for (_, each), count in self.uses.items() if each is tier)

    def with_severity(self, *severities: Severity) -> list[tuple[PurePosixPath, Finding]]:
        found = [pair for pair in self.findings if pair[1].code.severity in severities]
        return sorted(found, key=lambda pair: (pair[0], pair[1].cell or 0, pair[1].line, pair[1].column))

    @property
    def needs_hand(self) -> bool:
        return bool(self.with_severity("error", "todo")) or any(x.is_conflict for x in (self.update or {}).values())

    def as_json(self) -> dict[str, Any]:
        apis = sorted({api for api, _ in self.uses})
        edited = [{"path": readable_name(path), "copy": str(copy)} for path, copy in sorted(self.edited.items())]
        update = [
            {"path": readable_name(path), "outcome": outcome.value, "conflict": outcome.is_conflict}
            for path, outcome in sorted((self.update or {}).items())
        ]
        return {
            "format_version": FORMAT_VERSION,
            "dialect": {"version": self.dialect.version_text, "mode": self.dialect.mode},
            "files": [{"path": readable_name(path), "status": status} for path, status in sorted(self.files.items())],
            **({"set_up_file": str(self.set_up_file)} if self.set_up_file else {}),
            **({"standalone": {**asdict(self.copy), "folder": str(self.copy.folder)}} if self.copy else {}),
            **({"libraries": [*self.libraries]} if self.libraries else {}),
            **({"edited": edited} if edited else {}),
            **({} if self.update is None else {"update": update}),
            "fusions": [
                {"path": readable_name(path), **asdict(fusion), **({"line": None} if is_notebook(path) else {})}
                for path, fusion in sorted(self.fusions, key=lambda pair: (pair[0], pair[1].line))
            ],
            "uses": {tier.value: self.use_count(tier) for tier in Tier},
            "apis": [{"api": public_name(api), **{tier.value: self.uses[api, tier] for tier in Tier}} for api in apis],
            "findings": [
                {
                    "path": readable_name(path),
                    **({"cell": finding.cell} if finding.cell else {}),
                    "line": finding.line,
                    "column": finding.column,
                    "code": finding.code.value,
                    "severity": finding.code.severity,
                    "api": _api_name(finding),
                    "message": finding.message,
                }
                for path, finding in self.with_severity("error", "todo", "warning")
            ],
        }
