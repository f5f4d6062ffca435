"""Telling observations from bad prints, splits, filled rows and holes. No value is altered."""
