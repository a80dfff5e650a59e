"""What `mstorch plan` runs: a converted script up to its first step, for ranks that do not exist."""
