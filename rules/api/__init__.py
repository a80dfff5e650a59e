"""One table per API family. Each module holds a `MAPPINGS` list, and is found by itself."""
