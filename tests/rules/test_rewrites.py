"""The converter's exact output, for the trees in fixtures/rewrite. `--update` writes `after/` again."""

import io
import shutil
import tokenize
from collections import Counter

import pytest

from ..support import FIXTURES, converted_tree, read_tree, write_tree

TREES = sorted((FIXTURES / "rewrite").iterdir())
ORPHANED = Counter(["# over the keys"])  # it goes with the primitive that it describes


def comments(text):
    return Counter(
        token.string for token in tokenize.generate_tokens(io.StringIO(text).readline) if token.type == tokenize.COMMENT
    )


@pytest.mark.parametrize("tree", TREES, ids=lambda tree: tree.name)
def test_output(tree, request):
    before = read_tree(tree / "before")
    after = converted_tree(before)
    if request.config.getoption("--update"):
        shutil.rmtree(tree / "after", ignore_errors=True)
        write_tree(tree / "after", {name: text.encode() for name, text in after.items()})
    assert after == read_tree(tree / "after")
    for name, text in after.items():
        compile(text, name, "exec")
        assert comments(before.get(name, "")) - comments(text) <= ORPHANED
    assert converted_tree(after) == after
