"""Settings for a process that is ours alone, such as a command or a worker, and never for a caller's."""

import atexit
import gc


def collect_rarely() -> None:
    """Collect garbage rarely. Sweeping the libraries' millions of lasting objects often costs seconds."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
