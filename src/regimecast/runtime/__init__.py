"""Threads, memory and compilation caches."""
