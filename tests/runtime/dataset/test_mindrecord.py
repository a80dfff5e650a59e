"""MindRecord files pass between MindSpore and mstorch in both directions, and damaged ones are refused."""

import contextlib
import json
import random
import shutil
import sqlite3
import struct
import tracemalloc

import numpy as np
import pytest

from mstorch.runtime.dataset import MindDataset, PKSampler, Schema, TFRecordDataset
from mstorch.runtime.mindrecord import FileReader, FileWriter
from mstorch.runtime.mindrecord._layout import MindRecordError
from scripts.record_mindrecord import FOLDER, SETS, digest, read_sets, sample, write_sets

SEEN = json.loads((FOLDER / "read_by_mindspore.json").read_text(encoding="utf-8"))
FIRST_PAGE = 1 << 14


def contents(path):
    if path.suffix != ".db":
        return path.read_bytes()
    with contextlib.closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


def test_we_write_the_files_that_mindspore_has_read(tmp_path, request):
    recorded = FOLDER / "by_mstorch"
    write_sets(FileWriter, recorded if request.config.getoption("--update") else tmp_path)
    written = {path.name: contents(path) for path in tmp_path.iterdir()}
    assert written == {path.name: contents(path) for path in recorded.iterdir()}, "use --update, then `make oracle`"


@pytest.mark.parametrize("author", SEEN)
def test_both_read_what_was_written(author):
    assert read_sets(MindDataset, FileReader, FOLDER / author) == SEEN[author]
    for name, (fields, _, count) in SETS.items():
        assert SEEN[author][name][-1] == [digest({key: sample(n)[key] for key in fields}) for n in range(count)]


@pytest.fixture
def copy(tmp_path):
    """A renamed copy of one of MindSpore's files, which holds all kinds of field."""
    shutil.copy(FOLDER / "by_mindspore" / "mixed.db", tmp_path / "set.db")
    return shutil.copy(FOLDER / "by_mindspore" / "mixed", tmp_path / "set")


def read_all(path):
    return list(FileReader(path).get_next())


def overwrite(path, start, data):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(data)


def in_header(path, old, new):
    text = path.read_bytes()[8:FIRST_PAGE].rstrip(b"\0")
    assert old in text
    text = text.replace(old, new, 1)
    overwrite(path, 0, struct.pack("<Q", len(text)) + text)


def in_index(path, script):
    with contextlib.closing(sqlite3.connect(f"{path}.db")) as database:
        database.executescript(script)


def claim_integers(path):
    packed = b"\0\0\0\x0e" + bytes([0b00010100])
    overwrite(path, path.read_bytes().index(packed), b"\xff\xff\xff\xff")


ENDLESS = """DROP TABLE INDEXES;
    CREATE VIEW INDEXES AS WITH RECURSIVE t(x) AS (SELECT 1 UNION ALL SELECT x FROM t) SELECT x FROM t"""
DAMAGE = {
    "empty": (lambda path: path.write_bytes(b""), "is empty"),
    "uncommitted": (lambda path: overwrite(path, 0, bytes(99)), "never committed"),
    "another format": (lambda path: path.write_bytes(b"PK\3\4" * 9), "not a MindRecord file"),
    "huge header": (lambda path: overwrite(path, 0, struct.pack("<Q", 2**60)), "not a MindRecord file"),
    "long header": (lambda path: overwrite(path, 0, struct.pack("<Q", 2**27)), "is truncated"),
    "cut pages": (lambda path: path.write_bytes(path.read_bytes()[:-1]), "is truncated"),
    "deep header": (lambda path: in_header(path, b"null", b"[" * 9000), "corrupt header"),
    "no schema": (lambda path: in_header(path, b'"schema":[', b'"s":['), "lacks 'schema'"),
    "huge pages": (lambda path: in_header(path, b'"page_size":32768', b'"page_size":4294967296'), "out of range"),
    "huge row count": (lambda path: in_header(path, b'"end_row_id":', b'"end_row_id":99999999'), "claims 9999"),
    "huge shape": (lambda path: in_header(path, b"[-1,2]", b"[99999999999,2]"), "corrupt in row 0"),
    "later version": (lambda path: in_header(path, b'"3.0"', b'"4.0"'), "version '4.0'"),
    "outside sibling": (lambda path: in_header(path, b'["mixed"]', b'["set","../x"]'), r"\d/x does not exist"),
    "huge record": (lambda path: overwrite(path, FIRST_PAGE, b"\xff" * 8), "corrupt in row 0"),
    "huge field": (lambda path: overwrite(path, FIRST_PAGE + 8, b"\x7f"), "'boxes' claims"),
    "huge integer count": (claim_integers, "4294967295 integers"),
    "no index": (lambda path: path.with_suffix(".db").unlink(), "needs it beside"),
    "garbled index": (lambda path: path.with_suffix(".db").write_bytes(b"x" * 999), "not a MindRecord index"),
    "endless index": (lambda path: in_index(path, ENDLESS), "no plain table"),
    "short index": (lambda path: in_index(path, "DELETE FROM INDEXES WHERE ROW_ID = 3"), "does not match"),
    "far index": (lambda path: in_index(path, f"UPDATE INDEXES SET PAGE_ID_BLOB = {2**62}"), "does not match"),
    "wide index": (lambda path: in_index(path, f"UPDATE INDEXES SET PAGE_OFFSET_RAW_END = {2**40}"), "does not match"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_named_and_costs_no_memory(name, copy):
    damage, cause = DAMAGE[name]
    damage(copy)
    tracemalloc.start()
    try:
        with pytest.raises(MindRecordError, match=cause) as caught:
            read_all(copy)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
    assert str(copy.parent) in str(caught.value)


def test_random_damage_raises_nothing_else(copy):
    draw, original, refused = random.Random(0), copy.read_bytes(), 0
    header_end = original.index(b"\0", 8)
    for _ in range(150):
        start = draw.choice([draw.randrange(header_end), FIRST_PAGE + draw.randrange(40)])
        overwrite(copy, start, bytes([draw.choice(b'09-"[{\xff')]))
        try:
            read_all(copy)
        except MindRecordError:
            refused += 1
        overwrite(copy, start, original[start : start + 1])
    assert refused > 50


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x1f\x8b\x08" + b"\xee" * 30, "truncated or compressed"),
        (struct.pack("<QI", 2**40, 0) + bytes(9), "truncated or compressed"),
        (struct.pack("<QI", 3, 0) + b"\x0a\x7f\0" + bytes(4), "longer than its message"),
        (struct.pack("<QI", 3, 0) + b"\xff\xff\xff" + bytes(4), "does not end"),
    ],
)
def test_a_damaged_tfrecord_is_named(data, cause, tmp_path):
    (tmp_path / "bad.tfrecord").write_bytes(data)
    with pytest.raises(RuntimeError, match=rf"bad\.tfrecord: .*{cause}"):
        list(TFRecordDataset(str(tmp_path / "bad.tfrecord")))


@pytest.mark.parametrize(
    "text", ["", '{"numRows": Infinity, "columns": {}}', '{"columns": {"n": {"type": "int64", "shape": ["2"]}}}']
)
def test_a_bad_schema_file_is_named(text, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=r"bad\.json is not a dataset schema"):
        Schema(str(tmp_path / "bad.json"))


def writer_of(path, *args, **options):
    writer = FileWriter(str(path), *args, **options)
    writer.add_schema({"label": {"type": "int32"}})
    return writer


def labels(path, **options):
    return [int(row[0]) for row in MindDataset(path, **options)]


def test_old_files_stay_until_the_commit(tmp_path):
    first = writer_of(tmp_path / "set")
    first.write_raw_data([{"label": 1}])
    assert not (tmp_path / "set").exists()
    first.commit()
    with pytest.raises(MindRecordError, match="exists already"):
        writer_of(tmp_path / "set").write_raw_data([{"label": 2}])
    writer_of(tmp_path / "set", overwrite=True).write_raw_data([{"label": 2}])
    assert labels(tmp_path / "set") == [1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["set", "set.db"]


def test_a_row_that_does_not_fit_is_reported(tmp_path):
    writer = writer_of(tmp_path / "set")
    with pytest.warns(UserWarning, match="Row [12] is not written.*'label'") as caught:
        writer.write_raw_data([{"label": np.int32(1)}, {"label": 2**31}, {}])
    writer.commit()
    assert (len(caught), labels(tmp_path / "set")) == (2, [1])


def test_single_rows_are_spread_over_the_files(tmp_path):
    writer = writer_of(tmp_path / "set", 3)
    for label in range(7):
        writer.write_raw_data([{"label": label % 2}])
    writer.commit()
    assert [FileReader([tmp_path / f"set{number}"]).len() for number in range(3)] == [3, 2, 2]
    assert labels(tmp_path / "set1", sampler=PKSampler(2)) == [0, 0, 1, 1]
