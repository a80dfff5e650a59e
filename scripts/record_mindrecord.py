"""Exchange MindRecord files with real MindSpore, in fixtures/mindrecord. Run it with MindSpore's interpreter.

MindSpore writes its own files there, and notes what it reads from those that mstorch wrote
(`pytest tests/runtime/dataset/test_mindrecord.py --update`).
"""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).resolve().parents[1] / "fixtures" / "mindrecord"
MIXED = {
    "name": {"type": "string"},
    "label": {"type": "int32"},
    "score": {"type": "float64"},
    "data": {"type": "bytes"},
    "ids": {"type": "int64", "shape": [-1]},
    "boxes": {"type": "float32", "shape": [-1, 2]},
}
EDGES = [sign * 2**bits + step for bits in (7, 15, 31) for sign in (1, -1) for step in (-1, 0)] + [0, -(2**63)]
# Each set's fields, files and rows. The first fills several pages of both kinds, and the last leaves a file empty.
SETS = {"mixed": (list(MIXED), 1, 8), "arrays": (["ids"], 2, 4), "scalars": (["label", "score"], 2, 1)}


def sample(n):
    return {
        "name": f"é{n}" * 1800,
        "label": -n,
        "score": n / 3 + 0.1,
        "data": bytes([n, 0]) * 900 * (n + 1),
        "ids": np.array(EDGES[n:]),
        "boxes": np.full((n + 1, 2), n, np.float32),
    }


def write_sets(writer_class, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, (fields, files, count) in SETS.items():
        writer = writer_class(str(folder / name), files)
        writer.set_header_size(1 << 14)
        writer.set_page_size(1 << 15)
        writer.add_schema({field: MIXED[field] for field in fields})
        if name == "mixed":
            writer.add_index(["label"])
        for start in range(0, count, 4):
            writer.write_raw_data([sample(n) for n in range(start, min(start + 4, count))])
        writer.commit()


def digest(row):
    return {name: zlib.crc32(np.asarray(value).tobytes()) for name, value in sorted(row.items())}


def read_sets(dataset_class, reader_class, folder):
    """MindSpore takes indexed columns from the index, and others from the pages, so both ways are read."""
    found = {}
    for name, (_, files, _) in SETS.items():
        path = str(folder / (name if files == 1 else f"{name}0"))
        sources = [dataset_class(path, shuffle=False)]
        sources += [dataset_class(path, ["label"], shuffle=False)] if name != "arrays" else []
        rows = [source.create_dict_iterator(num_epochs=1, output_numpy=True) for source in sources]
        found[name] = [[digest(row) for row in each] for each in (*rows, reader_class(path).get_next())]
    return found


def main():
    from mindspore.dataset import MindDataset
    from mindspore.mindrecord import FileReader, FileWriter

    write_sets(FileWriter, FOLDER / "by_mindspore")
    for path in (FOLDER / "by_mindspore").iterdir():
        path.chmod(0o644)
    seen = {name: read_sets(MindDataset, FileReader, FOLDER / name) for name in ("by_mindspore", "by_mstorch")}
    (FOLDER / "read_by_mindspore.json").write_text(json.dumps(seen) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
