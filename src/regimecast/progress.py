"""How long jobs report their progress to the caller."""

from collections.abc import Callable

# The arguments are a stage's name, the work done, and the total work (None where that is unknown).
type Progress = Callable[[str, int, int | None], None]


def silent(stage: str, done: int, total: int | None) -> None:
    """Report nothing. This is the default, since library calls do not print."""


def with_stage_template(progress: Progress, template: str) -> Progress:
    """Return a callback that formats each stage's name into `template` and passes it on to `progress`."""

    def report(stage: str, done: int, total: int | None) -> None:
        progress(template.format(stage), done, total)

    return report
