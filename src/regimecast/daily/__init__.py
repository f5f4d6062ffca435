"""Keeping runs current as new data arrive."""
