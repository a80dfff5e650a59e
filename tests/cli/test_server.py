"""pygls' own client drives `mstorch server` through its standard input and output."""

import asyncio
import importlib.util
import subprocess
import sys

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient

from mstorch.commands.server.buffers import Buffers

from ..lint_support import run
from ..support import write_tree

BASE = "from mindspore import nn\n\n\nclass Base(nn.Cell):\n    pass\n"
# The emoji is two UTF-16 units, four bytes and one character. Only Python's `splitlines` ends a line at a form feed.
NET = """\
from base import Base
from mindspore import nn, ops
\f
class Net(Base):
    def __init__(self):
        super().__init__()
        self.name, self.dropout = "😀", nn.Dropout(0.9)
        self.layers = [nn.Dense(4, 4)]  # noqa: E501 - kept
"""


class Editor:
    def __init__(self):
        self.client, self.texts, self.version = LanguageClient("test", "1"), {}, 0
        self.published = asyncio.Queue()

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self.published.put_nowait(params)

    async def diagnostics(self, uri):
        while (params := await self.published.get()).uri != uri or params.version not in (None, self.texts[uri][1]):
            pass
        return list(params.diagnostics)

    async def show(self, uri, text):
        """Open or change a buffer, and give the codes and lines of its diagnostics."""
        self.version += 1
        if uri in self.texts:
            change = types.TextDocumentContentChangeWholeDocument(text)
            document = types.VersionedTextDocumentIdentifier(self.version, uri)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        else:
            item = types.TextDocumentItem(uri, "python", self.version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[uri] = text, self.version
        self.last = await self.diagnostics(uri)
        return [(each.code, each.range.start.line) for each in self.last]

    async def actions(self, uri, line, only=None):
        place = types.Range(types.Position(line, 0), types.Position(line, 0))
        params = types.CodeActionParams(types.TextDocumentIdentifier(uri), place, types.CodeActionContext([], only))
        return await self.client.text_document_code_action_async(params)

    def applied(self, uri, action):
        lines = self.texts[uri][0].split("\n")
        for edit in action.edit.changes[uri]:
            line, cut = lines[edit.range.start.line].encode("utf-16-le"), 2 * edit.range.start.character
            lines[edit.range.start.line] = (line[:cut] + edit.new_text.encode("utf-16-le") + line[cut:]).decode(
                "utf-16-le"
            )
        return "\n".join(lines)

    async def hover(self, uri, line, character):
        params = types.HoverParams(types.TextDocumentIdentifier(uri), types.Position(line, character))
        return await self.client.text_document_hover_async(params)


async def session(editor, folder):
    client, net, base = editor.client, (folder / "net.py").as_uri(), (folder / "base.py").as_uri()
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities(), root_uri=folder.as_uri()))
    client.initialized(types.InitializedParams())

    # The file was never saved, and its base class lies on disk.
    assert await editor.show(net, NET) == [("MST401", 6), ("MST404", 7)]
    assert (editor.last[0].range.start.character, editor.last[0].range.end.character) == (40, 55)
    hover = await editor.hover(net, 6, 43)
    assert "keep_prob" in hover.contents.value and (hover.range.start.character, hover.range.end.character) == (43, 50)
    assert "nn.Linear(" in (await editor.hover(net, 7, 27)).contents.value
    assert await editor.hover(net, 5, 10) is None and await editor.hover(net, 99, 0) is None

    fix, silence, fix_all = await editor.actions(net, 6)
    assert editor.applied(net, fix) == editor.applied(net, fix_all) == NET.replace("(0.9)", "(keep_prob=0.9)")
    assert editor.applied(net, silence) == NET.replace("(0.9)", "(0.9)  # noqa: MST401")
    assert list(await editor.actions(net, 0, only=[types.CodeActionKind.SourceFixAll])) == [fix_all]
    assert await editor.show(net, editor.applied(net, fix)) == [("MST404", 7)]
    (silence,) = await editor.actions(net, 7)
    assert "# noqa: E501, MST404 - kept" in editor.applied(net, silence)
    assert await editor.show(net, editor.applied(net, silence)) == []

    for broken in (NET + "def (", NET + "\0", NET + "'\ud83d'", "(" * 5000, NET + "x = '''"):
        assert [code for code, _ in await editor.show(net, broken)] == ["MST001"]
        assert await editor.hover(net, 6, 43) is None and not await editor.actions(net, 8)

    # An unsaved neighbour counts until it is closed.
    await editor.show(base, "class Base:\n    pass\n")
    assert await editor.show(net, NET) == [("MST401", 6)]
    client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(base)))
    assert await editor.diagnostics(base) == []
    write_tree(folder, {"pyproject.toml": '[tool.mstorch]\nignore = ["MST401"]\n'})
    client.text_document_did_save(types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(net)))
    assert [each.code for each in await editor.diagnostics(net)] == ["MST404"]
    assert await editor.show("untitled:Untitled-1", NET) == [("MST404", 7)]
    write_tree(folder, {"pyproject.toml": "[tool.mstorch]\nignore = 1\n"})
    assert await editor.show(net, NET) == [("MST001", 0)] and "pyproject.toml" in editor.last[0].message

    await client.shutdown_async(None)
    client.exit(None)


def test_a_session(tmp_path):
    async def run_session():
        editor = Editor()
        await editor.client.start_io(sys.executable, "-m", "mstorch", "server")
        try:
            await asyncio.wait_for(session(editor, write_tree(tmp_path / "my 模型", {"base.py": BASE})), 120)
        except BaseException:
            editor.client._server.kill()
            raise
        finally:
            await editor.client.stop()

    asyncio.run(run_session())


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("ops.con|cat((x, x))", "torch.cat(tensors, dim=axis)"),
        ("from mindspore.ops import con|cat", "mst.ops.concat"),
        ("ms.float|32", "becomes `torch.float32`"),
        ("nn.Batch|Norm2d(4)", "MST402"),
        ("x.ma|x(1)", "mst.legacy.max"),
        ("nn.ReLU().set_tr|ain()", "mindspore.nn.Cell.set_train"),
        ("ms.obfuscate|_model()", "does not convert"),
    ],
)
def test_hover(code, said, tmp_path):
    buffers = Buffers()
    start = "import mindspore as ms\nfrom mindspore import nn, ops\nx = ops.ones((2, 2))\n"
    buffers.put(tmp_path / "a.py", start + code.replace("|", ""))
    assert said in buffers.hover(tmp_path / "a.py", 4, code.index("|")).markdown


def test_a_neighbour_that_changes_on_disk_is_read_again(tmp_path):
    buffers = Buffers()
    buffers.put(tmp_path / "net.py", NET)
    for base, count in ((BASE, 2), ("class Base:\n    pass\n", 1)):
        assert len(buffers.lint(write_tree(tmp_path, {"base.py": base}) / "net.py")) == count


def test_only_serving_needs_pygls(monkeypatch):
    code = "import sys; sys.modules['pygls'] = sys.modules['lsprotocol'] = None; from mstorch.main import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "server", "--help"], capture_output=True, text=True)
    assert done.returncode == 0 and "language server" in done.stdout
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    result = run("server")
    assert result.exit_code == 2 and "mstorch[server]" in result.stderr
