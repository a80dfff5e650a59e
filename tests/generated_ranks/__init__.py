"""Random two-rank programs, each compared with one process that does both ranks' work. See `--help`."""
