"""The decision to use the slower path, which needs only the libraries' public interfaces."""

import threading
import warnings
from collections.abc import Callable

_lock = threading.Lock()
_has_warned = False


class SlowPathWarning(RuntimeWarning):
    """A warning that the fast path could not be built, and that a slower one has taken over."""


def fast_or_slow[Result](build_fast: Callable[[], Result], build_slow: Callable[[], Result]) -> Result:
    """Return what `build_fast` builds or, if that fails, what `build_slow` builds.

    A changed private interface can raise an error of any type. A fault of the caller's own makes
    `build_slow` fail too, and is then raised without a warning.
    """
    try:
        return build_fast()
    except MemoryError:
        raise
    except Exception as error:
        result = build_slow()
        _warn_once(error)
        return result


def _warn_once(error: Exception) -> None:
    global _has_warned
    with _lock:
        if _has_warned:
            return
        _has_warned = True
    first_line = str(error).strip().partition("\n")[0]
    message = (
        f"regimecast could not build its fast path ({type(error).__name__}: {first_line}). "
        "It is using a much slower one, which evaluates the same model. "
        "Run `pip check` to see whether Numba, PyTensor, PyMC and nutpie are the versions that it requires."
    )
    warnings.warn(message, SlowPathWarning, stacklevel=3)
