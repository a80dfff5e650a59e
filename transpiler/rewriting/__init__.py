"""Apply the rules to one file."""
