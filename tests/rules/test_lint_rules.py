"""Each lint rule on its documented examples and on fixtures/lint, and what MindSpore did with those examples."""

import json
import re

import pytest

from mstorch.rules.discovery import lint_rules
from mstorch.rules.interface.dialect import REMOVED_APIS
from mstorch.rules.interface.findings import Code
from mstorch.rules.lint._habits import recorded_keywords
from mstorch.rules.lint.torch_method import OF_CELLS, OF_TENSORS
from scripts import rule_reference

from ..lint_support import expected, findings, places, run
from ..support import FIXTURES, PROGRAMS, converted_tree, read_tree, write_tree

RULES = [rule for rule in lint_rules().values() if rule.code != Code.INTERNAL_ERROR.value]
EDGE_CASES = sorted((FIXTURES / "lint").glob("MST*.py"))
EVIDENCE = json.loads((FIXTURES / "lint" / "evidence.json").read_text())
CONVERSION_CODES = {code.value for code in Code}
by_code = pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.code)


def example_file(folder, rule, which):
    return write_tree(folder, {f"{which}.py": rule.example(which)}) / f"{which}.py"


def own_codes(file, rule):
    """Without the conversion's findings, which change as more APIs convert."""
    others = set() if rule.code in CONVERSION_CODES else {code.value for code in Code if code.severity != "error"}
    return {code for _, code in places(file, "--select", "ALL")} - others


@by_code
def test_examples(rule, tmp_path):
    assert own_codes(example_file(tmp_path, rule, "Bad"), rule) == {rule.code}
    assert own_codes(example_file(tmp_path, rule, "Good"), rule) == set()


@pytest.mark.parametrize("file", EDGE_CASES, ids=lambda file: file.stem)
def test_edge_cases(file):
    assert places(file, "--select", file.stem) == expected(file.read_text()) != []


@pytest.mark.parametrize("file", sorted((FIXTURES / "lint" / "fixed").glob("*.py")), ids=lambda file: file.stem)
def test_fixes(file, tmp_path):
    copy = write_tree(tmp_path, {file.name: (file.parent.parent / file.name).read_bytes()}) / file.name
    run("lint", copy, "--select", file.stem, "--fix")
    assert copy.read_text() == file.read_text()
    assert not any(each["fixable"] for each in findings(copy, "--select", file.stem))


def test_every_rule_has_edge_cases_and_every_fix_a_result():
    own = [rule for rule in RULES if rule.find]
    assert {rule.code for rule in own} == {file.stem for file in EDGE_CASES}
    fixed = {file.stem for file in (FIXTURES / "lint" / "fixed").iterdir()}
    assert {rule.code for rule in own if "Fix" in rule.sections} == fixed


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule.code >= "MST4"], ids=lambda rule: rule.code)
def test_a_claim_about_mindspore_was_seen_or_is_cited(rule):
    seen = EVIDENCE.get(rule.code)
    if seen is None:
        assert "Source" in rule.sections or rule.name == "private-api"  # which claims no behaviour
        return
    assert seen["examples"] == [rule.example("Bad"), rule.example("Good")], "run scripts/record_lint_evidence.py"
    assert seen["Bad"] != seen["Good"]
    assert not seen["Good"].startswith("raises")
    if raised := re.match(r"raises (\w+)", seen["Bad"]):
        assert f"`{raised[1]}`" in rule.doc


def test_the_apis_that_date_a_project_are_recorded_as_removed(tmp_path):
    source = "import mindspore\n" + "".join(f"mindspore.{api}\n" for api in REMOVED_APIS)
    assert len(findings(write_tree(tmp_path, {"a.py": source}), "--select", "MST701")) == len(REMOVED_APIS)


def test_the_methods_that_only_torch_has_are_not_among_the_recorded():
    lacking = {*(f"Tensor.{name}" for name in OF_TENSORS), *(f"Cell.{name}" for name in OF_CELLS)}
    assert recorded_keywords().keys() & {*lacking, "Tensor.asnumpy", "Cell.cells"} == {"Tensor.asnumpy", "Cell.cells"}


def test_programs_that_ran_on_mindspore_use_no_removed_api():
    assert (
        findings(*PROGRAMS, "--select", "MST403,MST408,MST409,MST410,MST501,MST611,MST701,MST801,MST802,MST803,MST804")
        == []
    )


@pytest.mark.parametrize("tree", sorted((FIXTURES / "rewrite").iterdir()), ids=lambda tree: tree.name)
def test_conversion_leaves_nothing_to_lint_but_its_todos(tree, tmp_path):
    after = converted_tree(read_tree(tree / "before"))
    write_tree(tmp_path, {name: text.encode() for name, text in after.items()})
    found = findings(tmp_path, "--ignore", "MST204")  # an import by name stays under its TODO
    assert [each["code"] for each in found] == ["MST103"] * sum(
        text.count("# TODO(mstorch)") for text in after.values()
    )


def test_every_code_is_documented():
    assert lint_rules().keys() >= CONVERSION_CODES
    assert rule_reference.PAGE.read_text(encoding="utf-8") == rule_reference.render(), "run `make docs`"
