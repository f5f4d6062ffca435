"""Settings for a process that is ours alone: a command, or a worker. Never for a caller's."""

import atexit
import gc


def collect_rarely() -> None:
    """The libraries leave millions of lasting objects, and sweeping them again and again costs seconds."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
