"""One module of `CASES` per API family."""
