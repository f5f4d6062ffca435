"""Telling observations from errors. Only proof excludes a value, and none is altered."""
