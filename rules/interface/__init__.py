"""What rules are written to."""
