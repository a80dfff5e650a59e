"""Convert a case's program, and load its cell."""

import functools

from mstorch.transpiler.convert import Options, convert_sources


@functools.cache
def _convert(program, dialect, lower):
    version, _, mode = dialect.partition(" ")
    options = Options(tuple(map(int, version.split("."))), mode or "pynative", lower)
    return convert_sources({"case.py": program}, options)["case.py"]


def convert(case, lower):
    return _convert(case.program, case.dialect, lower)


def converted_cell(case, lower):
    result = convert(case, lower)
    assert [finding for finding in result.findings if finding.code.severity != "warning"] == []
    print(result.text)  # shown when the test fails
    scope = {"__name__": "case"}
    exec(compile(result.text, "case.py", "exec"), scope)
    return scope["Case"]
