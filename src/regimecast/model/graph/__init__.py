"""The PyMC model and its Ops. Slow to import."""
