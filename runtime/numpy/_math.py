"""Arithmetic, reductions and products with the signatures of `mindspore.numpy`."""
