"""Specs, emission families, and the two ways of fitting them: maximum likelihood and NUTS."""
