"""The other programs, each with its best settings."""
