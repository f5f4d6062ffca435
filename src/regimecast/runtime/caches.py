"""A second name for `backend.jit.cached_jit`."""

from regimecast.backend.jit import cached_jit

__all__ = ["cached_jit"]
