"""Convert a case's program, and load its cell."""

import functools

from mstorch.transpiler.rewriting.convert import Options, convert_sources


def options_for(dialect, lower=True):
    version, _, mode = dialect.partition(" ")
    return Options(tuple(map(int, version.split("."))), mode or "pynative", lower)


@functools.cache
def _convert(program, dialect, lower):
    return convert_sources({"case.py": program}, options_for(dialect, lower))["case.py"]


def converted_cell(case, lower):
    result = _convert(case.program, case.dialect, lower)
    assert [finding for finding in result.findings if finding.code.severity != "warning"] == []
    print(result.text)  # shown when the test fails
    scope = {"__name__": "case"}
    exec(compile(result.text, "case.py", "exec"), scope)
    return scope["Case"]
