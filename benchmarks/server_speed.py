"""Measure the language server's diagnostics after an edit, against linting the whole project.

python benchmarks/server_speed.py TREE

Both sides are CPU time, and take turns. The edited files are a random sample, and the largest ones.
"""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from lint_speed import lint
from lsprotocol import types
from pygls.lsp.client import LanguageClient
from side_by_side import installed_environment, measure

TARGET = 1 / 20


def cpu_seconds(pid):
    """Of another process and its threads, by the clock that Linux keeps for it."""
    return time.clock_gettime((~pid << 3) | 2)


async def edit_costs(files, environment):
    """For each file, the server's time from a change to its diagnostics."""
    client, published = LanguageClient("benchmark", "1"), asyncio.Queue()

    @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def on_diagnostics(params):
        published.put_nowait(params)

    await client.start_io(sys.executable, "-m", "mstorch", "server", env=environment)
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    costs = []
    for file in files:
        uri, text = file.resolve().as_uri(), file.read_text(encoding="utf-8")
        client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "python", 1, text)))
        await published.get()
        change = types.TextDocumentContentChangeWholeDocument(text + "\nimport mindspore\nmindspore.nn.Dropout(0.1)\n")
        start = cpu_seconds(client._server.pid)
        document = types.VersionedTextDocumentIdentifier(2, uri)
        client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        found = await published.get()
        costs.append(cpu_seconds(client._server.pid) - start)
        if not any(each.code == "MST401" for each in found.diagnostics):
            sys.exit(f"{file}: the server missed the edit")
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--sample", type=int, default=30)
    parser.add_argument("--largest", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    files = sorted(options.tree.rglob("*.py"), key=lambda file: (-file.stat().st_size, file))
    sample, largest = random.Random(0).sample(files, min(options.sample, len(files))), files[: options.largest]
    files, rounds, wholes = list(dict.fromkeys([*sample, *largest])), [], []
    with tempfile.TemporaryDirectory() as scratch:
        environment = installed_environment(scratch)
        measure(lint(__file__), environment)
        for _ in range(options.rounds):
            wholes.append(measure(lint(options.tree), environment)[0])
            rounds.append([cost / wholes[-1] for cost in asyncio.run(edit_costs(files, environment))])
    shares = dict(zip(files, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    worst, whole = max(shares, key=shares.get), statistics.median(wholes)
    rows = {
        f"median of {len(sample)} random files": statistics.median(shares[file] for file in sample),
        f"median of the {len(largest)} largest": statistics.median(shares[file] for file in largest),
        f"the slowest, {worst.relative_to(options.tree)}": shares[worst],
    }
    for title, share in rows.items():
        verdict = "holds" if share <= TARGET else "MISSED"
        print(f"{title}: {share * whole:.2f} s / {whole:.2f} s = {share:.3f} (target {TARGET}, {verdict})")


if __name__ == "__main__":
    main()
