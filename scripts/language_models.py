"""Convert mindformers and mindone, run the programs of fixtures/language_models on them, and check what they print.

    python -m scripts.language_models FOLDER [GROUP ...]

The libraries are installed into FOLDER, and kept for the next run. With no GROUP, all groups run.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

PROGRAMS = Path(__file__).resolve().parent.parent / "fixtures" / "language_models"
TIMEOUT = 1800
MOST_TODOS = 40
_MINDFORMERS_PROGRAMS = """llama_tiny.py llama_train.py llama.yaml trained.py served.py served_legacy.py
    served_oracle.py real_weights.py import_all.py tiny.py"""
# They use no MindSpore. One is generated for protobuf before 3.20, and the other repeats sentencepiece's own.
_PROTOBUF_MODULES = {f"mindformers.models.sentencepiece_model_pb2{suffix}" for suffix in ("", "_new")}
# For each library: what is converted, what that imports, and the files of ours that go with it.
LIBRARIES = {
    "mindformers": (["mindformers==1.6.0", "mindpet==1.0.4"], "requirements.txt", _MINDFORMERS_PROGRAMS),
    "mindone": (["mindone==0.5.0"], "requirements-mindone.txt", "ported.py tiny.py"),
}


class Converted:
    def __init__(self, folder, library):
        packages, requirements, programs = LIBRARIES[library]
        self.folder, self.out = folder, folder / "out"
        _install(folder / "site", "-r", PROGRAMS / requirements)
        _install(folder / "source", *packages)
        for name in programs.split():
            shutil.copy(PROGRAMS / name, folder / "source")
        shutil.rmtree(self.out, ignore_errors=True)
        command = [sys.executable, "-m", "mstorch", "convert", "source", "-o", "out", "--report", "report.json"]
        status = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL).returncode
        assert status in (0, 1), "the conversion failed"  # 1 says that a TODO is left
        files = json.loads((folder / "report.json").read_text())["files"]
        assert not (failed := [file["path"] for file in files if file["status"] == "failed"]), failed

    def run(self, program, ranks=1):
        """The line of JSON that the program prints among the library's logs."""
        launcher = ["-m", "mstorch", "run", "--nproc", str(ranks)] if ranks > 1 else []
        environment = {**os.environ, "PYTHONPATH": str(self.folder / "site"), "PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, *launcher, *program.split()]
        done = subprocess.run(command, cwd=self.out, env=environment, capture_output=True, text=True, timeout=TIMEOUT)
        assert done.returncode == 0, f"{program} failed:\n{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
        print(f"ran {program}", flush=True)
        line = next(line for line in done.stdout.splitlines() if line.startswith('{"'))
        return json.JSONDecoder().raw_decode(line)[0]  # another rank's log may end the line


def _install(target, *packages):
    if not target.exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", target, *packages], check=True)


def assert_same(found, expected, place="result"):
    """Tokens exactly, and floats as closely as float32 sums in another order agree."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), f"{place} has {list(found)}, not {list(expected)}"
        for key in expected:
            assert_same(found[key], expected[key], f"{place}.{key}")
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=2e-4, atol=5e-4, err_msg=place)
    else:
        assert found == expected, f"{place} is {found}, not {expected}"


def _recorded(name):
    return json.loads((PROGRAMS / f"{name}.json").read_text())


def _train_and_resume(tree, flag="", **split):
    options = "".join(f" --{axis} {size}" for axis, size in split.items())
    options += f" --output run{''.join(split)}{flag} {flag}"
    ranks, expected = int(np.prod([1, *split.values()])), _recorded("llama_train")
    assert_same(tree.run(f"llama_train.py{options}", ranks), expected)
    _resume(tree, options, ranks)


def _resume(tree, options, ranks):
    expected = {key: x[4:] for key, x in _recorded("llama_train").items()}
    assert_same(tree.run(f"llama_train.py{options} --resume", ranks), expected)


def one_rank(converted):
    tree = converted("mindformers")
    assert_same(tree.run("llama_tiny.py"), _recorded("llama_tiny"))
    _train_and_resume(tree)
    todos = sum(file.read_text().count("# TODO(mstorch)") for file in tree.out.rglob("*.py"))
    assert todos <= MOST_TODOS, f"{todos} TODOs are left"


def ranks(converted):
    for split in ({"dp": 2}, {"mp": 2}, {"pp": 2}, {"dp": 2, "mp": 2, "pp": 2}):
        _train_and_resume(converted("mindformers"), **split)
    for split in ({"dp": 2, "mp": 2}, {"dp": 2, "pp": 2}):
        _train_and_resume(converted("mindformers"), "--no-redundancy", **split)
    _resume(converted("mindformers"), " --mp 2 --output moved --no-redundancy --source rundppp--no-redundancy", 2)


def architectures(converted):
    tree = converted("mindformers")
    alone = tree.run("trained.py")
    for result in alone.values():
        tokens = result.pop("tokens", None)
        assert_same(result.pop("cached_tokens", tokens), tokens)
    assert_same(tree.run("trained.py --mp 2", 2), alone)
    experts = tree.run("trained.py --dp 2 --ep 2 mixture grouped deepseek", 2)
    assert_same(experts, {name: alone[name] for name in ("mixture", "grouped", "deepseek")})
    for one, other in (("grouped", "mixture"), ("unified", "interleaved")):  # two forms of one model
        assert_same(alone[one], alone[other], one)


def serving(converted):
    tree = converted("mindformers")
    tokens = tree.run("served_oracle.py models")
    older = ("llama", "slora", "parallel_llama", "experimental_qwen2")
    for program in ("served.py models", *(f"served_legacy.py models {name}" for name in older)):
        for count in (1, 2):
            found = tree.run(f"{program} --mp {count}", count)
            assert_same(found, {name: tokens[name] for name in found}, program)


def real_weights(converted):
    result = converted("mindformers").run("real_weights.py")
    assert result["plain"] == result["cache"] == result["expected"], result


def imports(converted):
    for package in ("mindformers", "mindpet"):
        failed = converted("mindformers").run(f"import_all.py {package}")["failed"]
        assert failed.keys() <= _PROTOBUF_MODULES, failed


def mindone(converted):
    for name, result in converted("mindone").run("ported.py").items():
        bound = 4 * np.finfo(np.float16).eps if "flash" in name else 1e-5  # mindone runs flash attention in float16
        assert result["difference"] < bound and result.get("tokens") == result.get("expected"), (name, result)


GROUPS = {each.__name__: each for each in (one_rank, ranks, architectures, serving, real_weights, imports, mindone)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    args = parser.parse_args()
    tree_of = cache(lambda library: Converted(args.folder.resolve() / library, library))
    for group in [GROUPS[name] for name in args.groups or GROUPS]:
        group(tree_of)
        print(f"{group.__name__}: as expected", flush=True)
