"""The only code that uses private interfaces of Numba, PyTensor, PyMC and nutpie.

`jit`, `ops` and `nuts_models` load the private parts that they need, and do without them if that fails.
"""
