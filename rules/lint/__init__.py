"""One lint rule a file. The underscored modules hold what several rules share."""
