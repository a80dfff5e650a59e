"""The language server's requests and notifications."""

from __future__ import annotations

import asyncio
import gc
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from ...rules.interface.findings import Code
from ...rules.interface.linting import Insertion
from ...settings import Failure, reporting_failures
from ...transpiler.lint.comments import Suppressions
from ...transpiler.lint.diagnostics import Diagnostic
from ...transpiler.sources.notebook import is_notebook
from ...transpiler.sources.source import split_lines
from .buffers import Buffers

_NAME = "mstorch"
_FIX_ALL = f"{types.CodeActionKind.SourceFixAll.value}.{_NAME}"
_ERRORS = {code.value for code in Code if code.severity == "error"}
# Keystrokes that arrive during one lint share the next. Garbage is collected when the user pauses.
_SETTLE_SECONDS, _IDLE_SECONDS = 0.01, 3


@dataclass
class _Open:
    file: Path
    lines: list[str]
    version: int
    found: list[Diagnostic] | None = None  # None: not linted since the last change


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls would apply a partial change to lines that are also split at form feeds.
        super().__init__(_NAME, version(_NAME), text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.buffers = Buffers()
        self.open: dict[str, _Open] = {}
        self._collection: asyncio.TimerHandle | None = None

    def note(self, uri: str, text: str, number: int) -> None:
        on_disk = to_fs_path(uri) if uri.startswith("file:") else None
        file = Path(on_disk or Path(self.workspace.root_path or ".", re.sub(r"\W", "_", uri) + ".py"))
        if not is_notebook(file):
            text = text.removeprefix("\ufeff")
            self.open[uri] = _Open(file, split_lines(text), number)
            self.buffers.put(file, text)
            asyncio.get_running_loop().call_later(_SETTLE_SECONDS, self.findings, uri)

    def findings(self, uri: str) -> list[Diagnostic]:
        """They are published whenever they have to be found anew."""
        document = self.open.get(uri)
        if document and document.found is None:
            try:
                with reporting_failures():
                    document.found = self.buffers.lint(document.file)
            except Failure as error:  # as in the settings
                document.found = [
                    Diagnostic(document.file, None, 1, 1, 1, Code.UNREADABLE.value, error.message, "", "")
                ]
            self.publish(uri, [self.diagnostic(each) for each in document.found], document.version)
            self.collect_when_idle()
        return (document and document.found) or []

    def publish(self, uri: str, found: list[types.Diagnostic], number: int | None = None) -> None:
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, number))

    def collect_when_idle(self) -> None:
        if self._collection:
            self._collection.cancel()
        self._collection = asyncio.get_running_loop().call_later(_IDLE_SECONDS, gc.collect)

    def position(self, line: int, before: str) -> types.Position:
        return types.Position(line - 1, self.workspace.position_codec.client_num_units(before))

    def at_offset(self, document: _Open, line: int, offset: int) -> types.Position:
        """`ast` counts UTF-8 bytes."""
        return self.position(line, document.lines[line - 1].encode(errors="replace")[:offset].decode(errors="replace"))

    def offset(self, text: str, units: int) -> int:
        count, width = 0, self.workspace.position_codec.client_num_units
        while count < len(text) and (units := units - width(text[count])) >= 0:
            count += 1
        return len(text[:count].encode(errors="replace"))

    def diagnostic(self, each: Diagnostic) -> types.Diagnostic:
        start, end = (self.position(each.line, each.source_line[: x - 1]) for x in (each.column, each.end_column))
        severity = types.DiagnosticSeverity.Error if each.code in _ERRORS else types.DiagnosticSeverity.Warning
        message = f"{each.message}\n{each.help}".strip()
        return types.Diagnostic(types.Range(start, end), message, severity=severity, code=each.code, source=_NAME)

    def edit(self, uri: str, insertions: Iterable[Insertion]) -> types.WorkspaceEdit:
        places = ((self.at_offset(self.open[uri], line, offset), text) for line, offset, text in insertions)
        return types.WorkspaceEdit(changes={uri: [types.TextEdit(types.Range(at, at), text) for at, text in places]})


_server = Server()


@_server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: types.DidOpenTextDocumentParams) -> None:
    _server.note(params.text_document.uri, params.text_document.text, params.text_document.version)


@_server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: types.DidChangeTextDocumentParams) -> None:
    for change in params.content_changes[-1:]:
        _server.note(params.text_document.uri, change.text, params.text_document.version)


@_server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _saved(params: types.DidSaveTextDocumentParams) -> None:
    """The other open files may import this one. They wait behind whatever the user types next."""
    for turn, (uri, document) in enumerate(_server.open.items(), 1):
        document.found = None
        asyncio.get_running_loop().call_later(turn * _SETTLE_SECONDS, _server.findings, uri)


@_server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    if document := _server.open.pop(params.text_document.uri, None):
        _server.buffers.close(document.file)
        _server.publish(params.text_document.uri, [])


@_server.feature(
    types.TEXT_DOCUMENT_CODE_ACTION,
    types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix, _FIX_ALL]),
)
def _code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
    uri, only = params.text_document.uri, params.context.only
    found = _server.findings(uri)
    here = [each for each in found if params.range.start.line < each.line <= params.range.end.line + 1]
    actions = list(_quick_fixes(uri, [each for each in here if each.code not in _ERRORS]))
    if fixes := [insertion for each in found for insertion in each.fix]:
        actions.append(types.CodeAction("Apply all of mstorch's fixes", _FIX_ALL, edit=_server.edit(uri, fixes)))
    return [
        each for each in actions if not only or any(f"{each.kind}.".startswith(f"{kind}.") for kind in map(_kind, only))
    ]


def _kind(kind: types.CodeActionKind | str) -> str:
    return kind.value if isinstance(kind, types.CodeActionKind) else kind


def _quick_fixes(uri: str, found: list[Diagnostic]) -> Iterator[types.CodeAction]:
    suppressions = Suppressions(_server.open[uri].lines if found else ())
    kind = types.CodeActionKind.QuickFix.value
    for each in found:
        mended = [_server.diagnostic(each)]
        if each.fix:
            title = f"Fix {each.code}: insert {' and '.join(f'`{insertion.text}`' for insertion in each.fix)}"
            yield types.CodeAction(title, kind, mended, is_preferred=True, edit=_server.edit(uri, each.fix))
        if noqa := suppressions.silencing(each.line, each.code):
            yield types.CodeAction(f"Silence {each.code} with `# noqa`", kind, mended, edit=_server.edit(uri, [noqa]))


@_server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    document, line = _server.open.get(params.text_document.uri), params.position.line + 1
    if document is None or line > len(document.lines):
        return None
    _server.collect_when_idle()
    try:
        with reporting_failures():
            found = _server.buffers.hover(
                document.file, line, _server.offset(document.lines[line - 1], params.position.character)
            )
    except Failure:  # which the diagnostics show
        return None
    if found is None:
        return None
    place = types.Range(_server.at_offset(document, line, found.start), _server.at_offset(document, line, found.end))
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, found.markdown), place)


def serve() -> None:
    logging.basicConfig(level=logging.ERROR)  # pygls warns of each notification that is not handled
    _server.start_io()
