"""How long jobs tell their caller where they are."""

from collections.abc import Callable

# Called with a stage's name, the work done, and the work in all (None where that is unknown).
type Progress = Callable[[str, int, int | None], None]


def silent(stage: str, done: int, total: int | None) -> None:
    """The default: library calls print nothing."""


def renamed(progress: Progress, template: str) -> Progress:
    """The same, with each stage's name set into `template`."""
    return lambda stage, done, total: progress(template.format(stage), done, total)
