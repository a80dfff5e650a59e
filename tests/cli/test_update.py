"""`mstorch convert --update` keeps the user's edits, whatever the source does and wherever it is stopped."""

import json
import os
import random
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from ..convert_support import contents, convert
from ..support import write_tree

pytestmark = pytest.mark.usefixtures("in_tmp_path")

RECORD = Path("out/.mstorch-record")


def module(*operators):
    functions = (f"\n\ndef f{index}(x):\n    return ops.{name}(x)\n" for index, name in enumerate(operators))
    return "from mindspore import ops\n" + "".join(functions)


def start(files, *options):
    write_tree(Path("src"), files)
    assert convert("src", "-o", "out", *options).exit_code == 0


def edit(path, old, new):
    data = Path(path).read_bytes()
    assert old.encode() in data
    Path(path).write_bytes(data.replace(old.encode(), new.encode(), 1))


def update(*options, source="src", output="out"):
    """The exit status, and what became of each file."""
    result = convert(source, "-o", output, "--update", "--report", "report.json", *options)
    assert result.exit_code < 2, result.stderr
    rows = json.loads(Path("report.json").read_text())["update"]
    assert all(row["path"] in result.stdout for row in rows if row["conflict"] or row["outcome"] == "kept")
    return result.exit_code, {row["path"]: row["outcome"] for row in rows}


def fresh(*options):
    shutil.rmtree("fresh", ignore_errors=True)
    convert("src", "-o", "fresh", *options)
    return contents("fresh")


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout


def recorded():
    texts = [zlib.decompress(file.read_bytes()) for file in (RECORD / "base").iterdir()]
    return b"".join([(RECORD / "record.json").read_bytes(), *texts])


def test_edits_and_the_new_source_meet():
    same = module("exp", "log")
    start(
        {"both.py": same, "mine.py": same, "theirs.py": same, "old/gone.py": same, "kept.py": same, "dropped.py": same}
    )
    for name in ("both", "mine", "kept"):
        edit(f"out/{name}.py", "torch.exp(x)", "x.exp()")
    write_tree(Path("out"), {"own.py": "mine", "old/__pycache__/gone.pyc": ""})
    write_tree(Path("src"), {"both.py": module("exp", "sin"), "theirs.py": module("cos"), "new/a.py": same})
    for name in ("src/old/gone.py", "src/kept.py", "out/dropped.py"):
        os.remove(name)
    os.rmdir("src/old")
    outcomes = {"both.py": "merged", "theirs.py": "replaced", "old/gone.py": "removed", "new/a.py": "added"}
    assert update() == (0, {**outcomes, "kept.py": "kept"})
    expected = {**fresh(), "own.py": b"mine"}
    expected["kept.py"] = expected.pop("dropped.py")
    expected |= {x: expected[x].replace(b"torch.exp(x)", b"x.exp()") for x in ("both.py", "mine.py", "kept.py")}
    assert contents("out") == expected and not Path("out/old").exists()
    assert update() == (0, {"kept.py": "kept"}) and contents("out") == expected
    assert "both.py was replaced. Your version is" in convert("src", "-o", "out", "--force").stdout


def test_a_conflict_keeps_both_sides_until_it_is_resolved():
    start({"a.py": module("exp", "abs", "log").rstrip()})
    edit("out/a.py", "torch.log(x)", "x.log()")
    edit("src/a.py", "ops.log", "ops.sin")
    conflict = "<<<<<<< your edit\n    return x.log()\n=======\n    return torch.sin(x)\n>>>>>>> new conversion\n"
    assert update() == (1, {"a.py": "marked"}) and (marked := Path("out/a.py").read_text()).endswith(conflict)
    edit("src/a.py", "ops.exp", "ops.cos")
    assert update() == (1, {"a.py": "marked"}) and Path("out/a.py").read_text() == marked
    edit("out/a.py", conflict, "    return x.sin()")
    assert update() == (0, {"a.py": "merged"})
    assert contents("out")["a.py"] == fresh()["a.py"].replace(b"torch.sin(x)", b"x.sin()")


def test_lines_with_other_ends_in_a_windows_checkout_are_no_conflict():
    start({"a.py": module("exp", "log")})
    Path("out/a.py").write_bytes(Path("out/a.py").read_bytes().replace(b"\n", b"\r\n") + b"# mine\n")
    edit("src/a.py", "ops.exp", "ops.sin")
    assert update() == (0, {"a.py": "merged"})
    assert Path("out/a.py").read_bytes() == (fresh()["a.py"] + b"# mine\n").replace(b"\n", b"\r\n")


def test_what_has_no_common_lines_is_a_conflict_that_loses_nothing():
    start({"image": b"\0old", "removed.txt": "1", "data/a.txt": "1", "broken.py": module("exp")})
    shutil.rmtree("out/data")
    os.remove("out/removed.txt")
    os.symlink(write_tree(Path("elsewhere").absolute(), {"a.txt": "1"}), "out/data")
    mine = {"image": b"\0mine", "own.txt": "same\nmine\n", "broken.py": "mine"}
    write_tree(Path("out"), mine)
    new = {"image": b"\0new", "removed.txt": "2", "data/a.txt": "2", "own.txt": "same\nnew\n", "broken.py": "def"}
    write_tree(Path("src"), new)
    lasting = {"image": "beside", "data/a.txt": "blocked", "own.txt": "marked", "broken.py": "waiting"}
    assert update() == (1, {**lasting, "removed.txt": "restored"})
    assert update() == (1, lasting)
    assert contents("elsewhere") == {"a.txt": b"1"}
    assert contents("out") == {
        "image": b"\0mine",
        "image.mstorch-new": b"\0new",
        "removed.txt": b"2",
        "own.txt": b"same\n<<<<<<< your edit\nmine\n=======\nnew\n>>>>>>> new conversion\n",
        "broken.py": b"mine",
    }


def test_links_modes_and_files_that_become_folders_follow_the_source():
    write_tree(Path("src"), {"a": "1", "b/c": "2", "run.sh": "3"})
    os.symlink("a", "src/link")
    start({})
    for name in ("src/a", "src/link", "src/b/c"):
        os.remove(name)
    os.rmdir("src/b")
    write_tree(Path("src"), {"a/c": "1", "b": "2"})
    os.symlink("b", "src/link")
    os.chmod("src/run.sh", 0o755)
    assert update()[0] == 0 and contents("out") == fresh()
    assert os.readlink("out/link") == "b" and os.access("out/run.sh", os.X_OK)


def test_the_first_options_are_repeated_from_any_folder(monkeypatch):
    library = {"site/zoo/__init__.py": module("exp")}
    write_tree(Path(), library)
    options = ["--exclude", "*.log", "--mindspore-version", "2.0", "--with-library", "zoo=site"]
    start({"a.py": "import mindspore as ms\n"}, *options)
    write_tree(
        Path(), {"src/a.py": "import mindspore as ms\nms.Tensor([1]).max(0)\n", "src/a.log": "", "src/b.tmp": ""}
    )
    edit("site/zoo/__init__.py", "exp", "sin")
    with monkeypatch.context() as patch:
        patch.chdir("site")
        assert update("--exclude", "*.tmp", source="../src", output="../out")[0] == 0
    assert update() == (0, {})
    assert contents("out") == fresh(*options, "--exclude", "*.tmp") and b"legacy" in contents("out")["a.py"]
    assert os.fsencode(Path.cwd()) not in recorded()


@pytest.mark.parametrize("windows_line_ends", ["false", "true"])
def test_in_a_clone(windows_line_ends):
    files = {"a.py": module("exp", "log"), "b.py": module("exp"), "gone.py": module("abs")}
    start({**files, ".gitignore": "*.json\nbase/\n"})
    edit("out/a.py", "torch.exp(x)", "x.exp()")
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Convert"]):
        git("-C", "out", *arguments)
    git("clone", "-q", "-c", f"core.autocrlf={windows_line_ends}", "out", "clone")
    shutil.rmtree("out")
    shutil.move("src", "moved")
    os.remove("moved/gone.py")
    write_tree(Path("moved"), {"a.py": module("exp", "sin"), "b.py": module("cos")})
    assert update(source="moved", output="clone") == (0, {"a.py": "merged", "b.py": "replaced", "gone.py": "removed"})
    text = Path("clone/a.py").read_bytes()
    assert b"x.exp()" in text and b"torch.sin(x)" in text
    assert text.count(b"\r\n") == (text.count(b"\n") if windows_line_ends == "true" else 0)


@pytest.mark.parametrize("repository", [None, "src", "src/part", "."])
def test_the_record_holds_nothing_that_git_ignores(repository):
    secrets = {".env": "secret 1", "part/keys/token": "secret 2", "part/local.py": "secret = 3"}
    rules = {".gitignore": "\ufeff.env\r\n*.py\r\n!\r\n", "part/.gitignore": "keys/\n!net.py\n"}
    write_tree(Path("src"), {**secrets, **rules, "part/net.py": module("exp")})
    if repository:
        git("init", "-q", repository)
    start({})
    assert b"torch.exp" in recorded() and not any(word in recorded() for word in (b"secret", b"token", b"local"))
    write_tree(Path(), {"out/.env": "my secret", "src/.env": "secret 4", "src/part/keys/token": "secret 5"})
    token = "replaced" if sys.platform == "linux" else "ignored"
    assert update() == (0, {".env": "ignored", "part/keys/token": token})
    assert Path("out/.env").read_text() == "my secret" and b"secret" not in recorded()
    write_tree(Path(), {"out/part/local.py": "mine", "src/part/.gitignore": "keys/\n"})
    assert update()[1]["part/local.py"] == "ignored-code" and b"torch.exp" not in recorded()


def test_a_rule_from_outside_the_source_outlives_its_file_there():
    git("init", "-q")
    write_tree(Path(), {".git/info/exclude": "/src/*.key\n"})
    start({"a.key": "secret", "a.py": module("exp")})
    with open("out/.gitignore", "a") as rules:
        rules.write("/mine\n")
    os.rename("src/a.key", "src/b.key")
    assert update()[0] == 0 and Path("out/b.key").exists()
    assert git("ls-files", "-o", "--exclude-standard", "out", f":!{RECORD}").split() == ["out/.gitignore", "out/a.py"]


def test_a_source_that_is_ignored_as_a_whole_can_be_updated():
    git("init", "-q")
    write_tree(Path(), {".gitignore": "/src\n"})
    start({"a.py": module("exp", "log")})
    edit("out/a.py", "torch.exp(x)", "x.exp()")
    edit("src/a.py", "ops.log", "ops.sin")
    assert update() == (0, {"a.py": "merged"})
    assert git("ls-files", "-o", "--exclude-standard", "out").split() == ["out/.gitignore"]


@pytest.mark.parametrize("private", ["src/part/a.py", "src/part", "out/part/a.py", "out/part"])
def test_the_record_is_no_more_readable_than_its_files(private):
    def modes():
        return {path.stat().st_mode & 0o077 for path in (RECORD, *RECORD.rglob("*"))}

    start({"part/a.py": module("exp"), "b.py": ""})
    assert modes() == {0o044, 0o055}
    os.chmod(private, os.stat(private).st_mode & 0o700)
    update()
    assert modes() == {0}
    shutil.rmtree("out")
    start({})
    assert (modes() == {0}) == private.startswith("src")


@pytest.mark.parametrize(
    ("damage", "advice"),
    [
        (lambda: shutil.rmtree(RECORD), "copy that folder's .mstorch-record into"),
        (lambda: Path("out/.mstorch-unfinished").touch(), "finish it with the same command"),
        (lambda: edit(RECORD / "record.json", '"format_version": 1', '"format_version": 2'), "needs a newer mstorch"),
        (lambda: edit(RECORD / "record.json", '"files"', "<<<<<<<"), "is damaged"),
        (lambda: edit(RECORD / "record.json", '"a.py"', '"../src/a.py"'), "is no file of the output"),
    ],
)
def test_without_a_usable_record_nothing_changes(damage, advice):
    start({"a.py": module("exp")})
    damage()
    write_tree(Path("src"), {"a.py": module("sin")})
    before = state(".")
    result = convert("src", "-o", "out", "--update")
    assert result.exit_code == 2 and advice in result.stderr and state(".") == before


def test_the_advice_for_output_without_a_record_works():
    start({"a.py": module("exp", "log")})
    shutil.rmtree(RECORD)
    edit("out/a.py", "torch.exp(x)", "x.exp()")
    fresh()
    shutil.copytree("fresh/.mstorch-record", RECORD)
    edit("src/a.py", "ops.log", "ops.sin")
    assert update() == (0, {"a.py": "merged"})


def test_a_damaged_text_in_the_record_costs_a_conflict_and_no_edit():
    start({"a.py": module("exp", "log")})
    next((RECORD / "base").iterdir()).write_bytes(b"cut")
    edit("out/a.py", "torch.exp(x)", "x.exp()")
    edit("src/a.py", "ops.log", "ops.sin")
    assert update() == (1, {"a.py": "marked"})
    assert all(each in Path("out/a.py").read_text() for each in ("x.exp()", "torch.sin(x)"))


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_on_both_sides(seed):
    """Each side changes functions of its own, over several updates, so the right result is known."""
    rng, operators = random.Random(seed), ["exp", "log", "sin", "cos", "abs"]
    files = {f"part{number % 2}/m{number}.py": rng.choices(operators, k=6) for number in range(5)}
    edits, own = {}, {}
    start({name: module(*each) for name, each in files.items()})
    for round_ in range(3):
        for name, index in {(rng.choice(sorted(files)), rng.choice([0, 2, 4])) for _ in range(3)}:
            old = f"def f{index}(x):\n    return torch.{files[name][index]}(x)\n"
            current = edits.setdefault(name, {}).get(old, old)
            edits[name][old] = rng.choice(
                [f"{current}    # {round_}\n", f"def f{index}(y):\n    return y + {round_}\n"]
            )
            edit(f"out/{name}", current, edits[name][old])
        for name in rng.sample(sorted(files), 3):
            files[name][rng.choice([1, 3, 5])] = rng.choice(operators)
            files[name] += rng.choices(operators, k=rng.randrange(2))
        gone = rng.choice(sorted(files))
        own |= {f"own{round_}.txt": b"mine", **({gone: Path("out", gone).read_bytes()} if gone in edits else {})}
        del files[gone]
        os.remove(f"src/{gone}")
        files[f"part{round_}/new.py"] = rng.choices(operators, k=6)
        write_tree(Path("src"), {name: module(*each) for name, each in files.items()})
        write_tree(Path("out"), {f"own{round_}.txt": b"mine"})
        assert update()[0] == 0
        expected = fresh()
        for name in edits.keys() & files.keys():
            for old, new in edits[name].items():
                expected[name] = expected[name].replace(old.encode(), new.encode())
        assert contents("out") == expected | own


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_that_may_collide_lose_no_line(seed):
    rng = random.Random(seed)

    def changed(lines, side):
        lines = list(lines)
        for number in range(rng.randrange(1, 4)):
            at = rng.randrange(len(lines) + 1)
            lines[at : at + rng.randrange(3)] = [f"{side} {number}"] * rng.randrange(2)
        return lines

    base = {f"{number}.txt": rng.choices(["", "a", "b", "c", "d"], k=12) for number in range(10)}
    mine, new = ({name: changed(lines, side) for name, lines in base.items()} for side in ("mine", "new"))
    start({name: "\n".join(lines) for name, lines in base.items()})
    for folder, files in (("out", mine), ("src", new)):
        write_tree(Path(folder), {name: "\n".join(lines) for name, lines in files.items()})
    status, outcomes = update()
    assert status == ("marked" in outcomes.values())
    for name in base:
        lines = Path("out", name).read_text().split("\n")
        assert {*mine[name], *new[name]} - {"", *"abcd"} <= {*lines}
        assert ("=======" in lines) == (outcomes.get(name) == "marked")


def state(folder):
    return {str(x.relative_to(folder)): x.read_bytes() if x.is_file() else None for x in Path(folder).rglob("*")}


def states_during(command):
    """What a kill would leave in `out`: its state before each call that can change a file."""
    states = []

    def watch(frame, event, function):
        names = ("replace", "unlink", "rmdir", "mkdir", "open", "write", "__exit__", "sendfile")
        is_change = event == "c_call" and function.__name__ in names and not isinstance(function.__self__, str | bytes)
        if is_change and (now := state("out")) not in states[-1:]:
            states.append(now)

    sys.setprofile(watch)
    try:
        command()
    finally:
        sys.setprofile(None)
    return states


def restore(saved):
    shutil.rmtree("out")
    write_tree(Path("out"), {name: data for name, data in saved.items() if data is not None})
    for name in (name for name, data in saved.items() if data is None):
        Path("out", name).mkdir(parents=True, exist_ok=True)


def test_a_kill_at_any_point_loses_no_edit_also_if_the_source_moves_on():
    lines = "1\n2\n3\n4\n5\n"
    start({**dict.fromkeys(["merged", "marked", "replaced", "part/gone", "kept"], lines), "image": b"\0"})
    write_tree(Path("out"), {**dict.fromkeys(["merged", "marked", "kept"], f"mine\n{lines}"), "image": b"\0mine"})
    write_tree(Path("src"), {"merged": f"{lines}new\n", "marked": f"new\n{lines}", "replaced": "new\n", "added": "new"})
    write_tree(Path("src"), {"image": b"\0new"})
    shutil.rmtree("src/part")
    os.remove("src/kept")
    states = states_during(update)
    finished = contents("out")
    assert len(states) > 40
    write_tree(Path("src"), {"merged": f"{lines}newer\n", "replaced": "newer\n", "added": "newer", "part/gone": lines})
    later = {"merged": f"mine\n{lines}newer\n", "replaced": "newer\n", "added": "newer", "part/gone": lines}
    for saved in states:
        assert all(b"mine" in saved[name] for name in ("merged", "marked", "kept", "image"))
        restore(saved)
        assert update()[0] == 1
        assert contents("out") == finished | {name: text.encode() for name, text in later.items()}
        assert not (RECORD / "pending").exists()
