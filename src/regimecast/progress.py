"""How long jobs tell their caller where they are."""

from collections.abc import Callable

# Called with a stage's name, the work done, and the work in all (None where that is unknown).
type Progress = Callable[[str, int, int | None], None]


def silent(stage: str, done: int, total: int | None) -> None:
    """The default: library calls print nothing."""
