"""Run scripts on a device other than the CPU, without a GPU."""
