"""The file that `mstorch verify --record` writes."""

import io
import json
import zipfile

import numpy as np
import pytest

from mstorch.verify.probe import recording
from mstorch.verify.probe.request import InputSpec, Request, VerifyError, parse_input


@pytest.fixture
def written(tmp_path):
    with recording.create(tmp_path / "run.zip") as archive:
        value = archive.add(np.arange(6, dtype=np.float32).reshape(2, 3).T, "bfloat16")
        manifest = recording.Manifest(Request("net:Net()", ["3,2"]), "MindSpore", inputs=[value])
        manifest.modules[""] = recording.Module("Net", "net.py:1", {"epsilon": 0.1})
        manifest.weights["w"] = recording.Weight("", "w", True, value, gradient=archive.add(np.float32(2), "float32"))
        manifest.calls.append(recording.Call("", None, None, 0, 1, [value], [value], {"input 0": value}))
        archive.write_manifest(manifest)
    return tmp_path / "run.zip", manifest


def read_all(path):
    with recording.read(path) as archive:
        manifest = archive.read_manifest()
        return manifest, archive.array(manifest.inputs[0])


def replace_member(path, name, data):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()} | {name: data}
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in members.items():
            archive.writestr(each, content)


def test_a_recording_reads_back(written):
    manifest, array = read_all(written[0])
    assert manifest == written[1]
    assert array.tolist() == [[0, 3], [1, 4], [2, 5]]


def test_another_version_is_refused(written):
    replace_member(written[0], "manifest.json", json.dumps({"format_version": 2}))
    with pytest.raises(VerifyError, match=r"run\.zip has format version 2"):
        read_all(written[0])


def test_a_pickle_is_never_loaded(written):
    np.save(pickled := io.BytesIO(), np.array([print], object))
    replace_member(written[0], written[1].inputs[0].member, pickled.getvalue())
    with pytest.raises(VerifyError, match="allow_pickle"):
        read_all(written[0])


def test_damage_anywhere_is_refused_or_harmless(written):
    path, manifest = written
    data, refused = path.read_bytes(), 0
    for index in range(len(data)):
        path.write_bytes(data[:index] + bytes([data[index] ^ 0xFF]) + data[index + 1 :])
        try:
            assert read_all(path)[0] == manifest
        except VerifyError:
            refused += 1
    assert refused > len(data) / 3


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("2, 3", InputSpec((2, 3), "float32", None)),
        (":bool", InputSpec((), "bool", None)),
        ("2,16:1000", InputSpec((2, 16), "int32", (0, 1000))),
        ("4:int64:-5..5", InputSpec((4,), "int64", (-5, 5))),
        ("4:0.0..1", InputSpec((4,), "float32", (0, 1))),
        ("4:0-255:float16", InputSpec((4,), "float16", (0, 255))),
    ],
)
def test_an_input_is_described(text, spec):
    assert parse_input(text) == spec


@pytest.mark.parametrize("text", ["2x3", "0,3", "2:float", "2:5..5", "2:uint8:0..300", "2:int32:0..1.5", "x.npz"])
def test_a_wrong_description_is_refused(text):
    with pytest.raises(ValueError, match=r"neither|does not fit"):
        parse_input(text)
