"""Run a model and note what it does. MindSpore's interpreter runs this too, with only Python 3.9 and NumPy."""
