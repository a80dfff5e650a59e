"""What the whole project says about each name, built on the standard `ast`."""
