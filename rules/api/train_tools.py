"""What surrounds a run: export, profiles and summaries."""

from ..interface.mapping import note, runtime

MAPPINGS = [
    runtime("", "export Profiler run_check"),
    runtime("train", "SummaryCollector SummaryRecord"),
    note("export", "`MINDIR` writes a `torch.export` program, `NAME.pt2`. `AIR` and encryption are refused."),
    note("run_check", "Names torch's version and the device."),
    note("Profiler", "Writes a Chrome trace from `torch.profiler`. The other options cannot change a value."),
    note(
        "train.SummaryCollector train.SummaryRecord",
        "Writes JSON lines: a scalar's value, or a tensor's shape and range. The options for MindInsight's graphs, "
        "lineage and files cannot change a value.",
    ),
]
