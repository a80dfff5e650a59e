"""Convert Python source in memory: check and rewrite one project at a time."""

from __future__ import annotations

import ast
import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

import libcst as cst

from ...rules.discovery import all_rules
from ...rules.interface.context import Context
from ...rules.interface.findings import Code, Finding, Tier
from ...rules.questions.catalog import catalog
from ...rules.questions.splitting import skippable_blocks
from ..index.facts import FileFacts
from ..index.project import Module
from ..sources.notebook import is_notebook
from ..sources.source import Source, UnreadableSourceError, parse
from ..stack import with_deep_stack
from ..workspace import Checked, Options, Workspace, failure, internal_error
from .alignment import realign
from .deepspeed import ZERO_INIT, convert_deepspeed
from .folding import Folded
from .fusion import Fusion, fuse
from .leftovers import without_leftovers
from .networks import Network, networks_in
from .preamble import add_imports
from .scouting import Changes, scout
from .set_up import SetUp, free_name
from .walk import Walk
from .wrapping import wrap

__all__ = ["Conversion", "Converted", "Options", "convert_sources"]
_UNSUPPORTED = (Code.UNSUPPORTED_API, Code.UNSUPPORTED_MEMBER)
# libcst drops a form feed that opens a statement's line, so a comment line stands for it meanwhile.
_PAGE_BREAK = re.compile(r"(?<![^\r\n])(?<!\\\n)(?<!\\\r\n)\f(?=[ \t]*[^\s#])")
_PAGE_COMMENT = "#mstorch-page-break"


@dataclass
class Converted:
    path: PurePosixPath
    source: Source | None = None
    text: str | None = None  # None: the file needs no change, or could not be converted
    findings: list[Finding] = field(default_factory=list)
    uses: Counter[tuple[str, Tier]] = field(default_factory=Counter)
    set_up: SetUp = field(default_factory=SetUp)
    networks: list[Network] = field(default_factory=list)
    fusions: list[Fusion] = field(default_factory=list)

    @classmethod
    def failed(cls, path: PurePosixPath, error: Exception) -> Converted:
        return cls(path, findings=[failure(error)])


Rewriting = Callable[[], Converted]


class Conversion(Workspace):
    """Call `survey` first."""

    set_up_path: PurePosixPath | None = None  # where the output can have `parallelize.py`

    def results(self) -> Iterator[Converted]:
        yield from self.refusals()
        yield from self.convert(self.projects())

    def refusals(self) -> list[Converted]:
        return [Converted(path, findings=[finding]) for path, finding in self.unreadable.items()]

    def recall(self, project: list[PurePosixPath]) -> list[Converted] | None:
        """The results of an earlier run, if nothing that they follow from has changed."""
        kept = self.cache.get(self.key(project, self.set_up_path)) if self.cache.is_on else None
        try:
            results = [
                replace(each, source=self._read(each.path) if has_source else None) for each, has_source in kept or ()
            ]
        except UnreadableSourceError:
            return None
        return results if results and self._are_repeatable(results) else None

    def remembering(self, project: list[PurePosixPath], results: Iterable[Converted]) -> Iterator[Converted]:
        seen = []
        for result in results:
            yield result
            seen += [result] if self.cache.is_on else []
        if seen and self._are_repeatable(seen):
            kept = [(replace(each, source=None), each.source is not None) for each in seen]
            self.cache.put(self.key(project, self.set_up_path), kept)

    def _are_repeatable(self, results: list[Converted]) -> bool:
        has_failed = any(finding.code.severity == "error" for each in results for finding in each.findings)
        return not has_failed and all(self.is_as_surveyed(each.source) for each in results if each.source)

    def load_rules(self) -> None:
        """Before forking, so that no worker has to."""
        all_rules()
        catalog()

    def convert(self, projects: Iterable[list[PurePosixPath]]) -> Iterator[Converted]:
        for project in projects:
            with self.prepared(project) as analyse:
                yield from (analyse(path)() for path in project)

    @contextlib.contextmanager
    def prepared(self, project: list[PurePosixPath]) -> Iterator[Callable[[PurePosixPath], Rewriting]]:
        """Index and check a project. The function that this gives analyses one file, and leaves libcst's part."""
        if self.reaching.isdisjoint(project):
            yield lambda path: self._guarded(
                path, lambda: Converted(path, self._read(path) if is_notebook(path) else None)
            )
            return
        try:
            index = self.index(project)
        except Exception as error:
            fault = error
            yield lambda path: lambda: Converted.failed(path, fault)
            return
        checked, failed = with_deep_stack(lambda: self.check(index, project))

        may_split = any(self.surveys[path].may_split for path in project)

        def analyse(path: PurePosixPath) -> Rewriting:
            module = index.project.modules[path]
            if path in failed:
                return lambda: Converted(path, module.source, findings=[failed[path]])
            ctx, found = Context(FileFacts(index, module), self.dialect, self.options.lower), checked[module]
            if self.set_up_path and not is_notebook(path):
                ctx.set_up_file = "../" * (len(path.parts) - 1) + self.set_up_path.name
            commented = [node for node, each in found.items() if any(x.code.severity == "todo" for x in each)]
            try:
                changes = with_deep_stack(lambda: scout(ctx, commented))
                set_up = with_deep_stack(lambda: self._set_up(ctx, path)) if may_split else SetUp()
                networks = networks_in(ctx, path)
            except Exception as error:  # a fault in a rule costs this one file
                result = _failed_at(ctx, module, error)
                return lambda: result
            return self._guarded(
                path, lambda: replace(self._file(ctx, module, changes, found), set_up=set_up, networks=networks)
            )

        yield analyse
        index.release()

    def _set_up(self, ctx: Context, path: PurePosixPath) -> SetUp:
        is_named = ctx.set_up_file is not None and self.surveys[path].may_split and path in self.reaching
        return SetUp(is_named, ctx.facts.mentions("recompute"), skippable_blocks(ctx))

    def _guarded(self, path: PurePosixPath, convert: Rewriting) -> Rewriting:
        def run() -> Converted:
            try:
                return with_deep_stack(lambda: self._with_deepspeed(convert()))
            except Exception as error:
                return Converted.failed(path, error)

        return run

    def _with_deepspeed(self, result: Converted) -> Converted:
        if not self.surveys[result.path].uses_deepspeed or any(x.code.severity == "error" for x in result.findings):
            return result
        source = result.source or self._read(result.path)
        found = convert_deepspeed(source.text)  # its findings have the source's lines
        text = convert_deepspeed(result.text).text if result.text else found.text
        result.uses.update((api, Tier.RUNTIME if api == ZERO_INIT else Tier.UNSUPPORTED) for api in found.apis)
        findings = sorted([*result.findings, *found.findings], key=lambda each: (each.line, each.column))
        return replace(result, source=source, text=text, findings=findings)

    def _file(self, ctx: Context, module: Module, changes: Changes, found: Checked) -> Converted:
        source = module.source
        try:
            text = self._rewrite(ctx, module, changes, found) if changes.touched else None
            fusions: list[Fusion] = []
            if text and self.options.fuse and self.options.lower and not ctx.facts.uses_torch:
                text, fusions = fuse(text, module.tree)
            if text and not is_notebook(source.path):  # where a statement may have to stay on its magic's line
                text = wrap(source.text, text, self.options.line_length)
        except cst.ParserSyntaxError as error:
            finding = Finding(
                error.raw_line, error.raw_column + 1, Code.UNREADABLE, "uses syntax that libcst cannot parse"
            )
            return Converted(source.path, source, findings=[finding])
        except Exception as error:
            return _failed_at(ctx, module, error)
        findings = [finding for each in found.values() for finding in each]
        ctx.uses.update((each.api, Tier.UNSUPPORTED) for each in findings if each.api and each.code in _UNSUPPORTED)
        findings = sorted(set(findings), key=lambda each: (each.line, each.column, each.message))
        return Converted(source.path, source, text, findings, ctx.uses, fusions=fusions)

    def _rewrite(self, ctx: Context, module: Module, changes: Changes, found: Checked) -> str | None:
        original, folded = module.source.text, Folded(module.lines, module.tree, changes)
        newline = found_end[0] if (found_end := re.search(r"\r\n|\r|\n", original)) else "\n"
        page_comment = _PAGE_COMMENT + newline
        before = cst.parse_module(_PAGE_BREAK.sub(page_comment, folded.text) if "\f" in original else folded.text)
        after = Walk(ctx, module.tree, changes, folded.statements, found).visit(before)
        if after is before:
            return None
        text: str = after.code.replace(page_comment, "\f")
        # libcst drops a last line end that is a lone CR, or that follows a backslash in a comment.
        if original.endswith(("\r", "\n")) and text and not text.endswith(("\r", "\n")):
            text += "\r\n" if original.endswith("\r\n") else original[-1]
        tree = parse(text)
        text = realign(folded.text, text, tree)
        own_packages = {
            name for name in _imported_packages(tree) if self.layout.find(module.source.path, name) is not None
        }
        text = folded.unfold(add_imports(text, tree, ctx, newline, own_packages, folded.definition_lines(text)))
        may_have_leftovers = "depend" in original.lower() and not is_notebook(module.source.path)
        return without_leftovers(module.tree, text) if may_have_leftovers else text


def _failed_at(ctx: Context, module: Module, error: Exception) -> Converted:
    finding = internal_error(error, getattr(ctx.origin, "lineno", 1))
    return Converted(module.source.path, module.source, findings=[finding])


def _imported_packages(tree: ast.Module) -> set[str]:
    modules = [getattr(each, "module", None) for each in tree.body if isinstance(each, ast.ImportFrom)]
    modules += [each.names[0].name for each in tree.body if isinstance(each, ast.Import)]
    return {module.partition(".")[0] for module in modules if module}


def convert_sources(texts: dict[str, str], options: Options | None = None) -> dict[str, Converted]:
    """Convert a tree that is given as texts by relative path."""
    conversion = Conversion(
        map(PurePosixPath, texts), lambda path: Source(path, texts[str(path)]), options or Options()
    )
    conversion.survey()
    path = conversion.set_up_path = free_name(list(map(PurePosixPath, texts)))
    results, set_up = {str(result.path): result for result in conversion.results()}, SetUp()
    for result in results.values():
        set_up.add(result.set_up)
    return results | ({str(path): Converted(path, text=set_up.text())} if set_up.is_named else {})
