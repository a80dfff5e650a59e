"""The share of a tree's MindSpore files that convert with no TODO: python benchmarks/todo_share.py SRC REPORT.json.

The report comes from `mstorch convert SRC -o OUT --report REPORT.json`. A failed file counts as blocked.
"""

import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

GROUPS = {
    "define a construct": re.compile(rb"^\s*def construct\(", re.M),
    "import MindSpore": re.compile(rb"^\s*(import|from) mindspore\b", re.M),
}
MOST_CAUSES = 15


def main():
    source, report = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text(encoding="utf-8"))
    causes = defaultdict(set)
    for finding in report["findings"]:
        if finding["severity"] != "warning":
            causes[finding["path"]].add(finding["api"] or finding["message"])
    texts = {path.relative_to(source).as_posix(): path.read_bytes() for path in source.rglob("*.py")}
    for title, pattern in GROUPS.items():
        members = [path for path, text in texts.items() if pattern.search(text)]
        clean = sum(path not in causes for path in members)
        print(f"{clean} of {len(members)} files that {title} have no TODO: {clean / max(len(members), 1):.1%}")
    for cause, files in Counter(cause for found in causes.values() for cause in found).most_common(MOST_CAUSES):
        print(f"{files:4} {cause}")


if __name__ == "__main__":
    main()
