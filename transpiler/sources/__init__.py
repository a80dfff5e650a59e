"""Find and read a tree's files, and see what imports what."""
