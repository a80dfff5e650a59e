"""What MindDataset gave in MindSpore 2.0. The present meanings are in fixtures/programs/record_files.py."""

from ..case import case

PRELUDE = """
import tempfile

import mindspore.dataset as ds
from mindspore.mindrecord import FileWriter

def read(**options):
    with tempfile.TemporaryDirectory() as folder:
        writer = FileWriter(folder + "/set")
        writer.add_schema({"n": {"type": "int32"}, "data": {"type": "bytes"}})
        writer.write_raw_data([{"n": n, "data": bytes([n, 0])} for n in range(5)])
        writer.commit()
        return list(ds.MindDataset(folder + "/set", **options).create_tuple_iterator(num_epochs=1, output_numpy=True))
"""

CASES = [case("read(shuffle=False, num_shards=2, shard_id=1)", prelude=PRELUDE, grad=False, host=True, dialect="2.0")]
