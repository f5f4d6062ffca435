"""Compiled loops that the emissions call, from NumPy directly and from PyTensor through Ops."""
