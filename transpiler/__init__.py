"""Find files, index the tree, apply the rules, write and report."""
