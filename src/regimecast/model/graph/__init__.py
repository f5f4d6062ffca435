"""The PyMC model and its Ops. All but `layout` are slow to import."""
