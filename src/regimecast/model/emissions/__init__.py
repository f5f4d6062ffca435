"""Emission families."""
