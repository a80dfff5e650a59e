"""Run `mstorch lint` in this process."""

import json
import re

from click.testing import CliRunner

from mstorch.main import main


def run(*args):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


def findings(*args):
    result = run("lint", "--format", "json", *args)
    found = json.loads(result.stdout)
    assert result.exit_code == int(bool(found))
    return found


def places(*args):
    return [(each["line"], each["code"]) for each in findings(*args)]


def expected(text):
    """What the `# expect: CODE, CODE` comments of a fixture ask for."""
    marks = [(number, re.search(r"# expect: (.*)", line)) for number, line in enumerate(text.split("\n"), 1)]
    return [(number, code) for number, mark in marks if mark for code in mark[1].split(", ")]
