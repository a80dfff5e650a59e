"""Choose the strategies that a program under `auto_parallel` leaves open."""
