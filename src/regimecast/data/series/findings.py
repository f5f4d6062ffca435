"""Facts about a series that its values do not show. Code goes by `kind`, and people read `detail`."""

from dataclasses import dataclass
from typing import Literal

# "spliced" and "kept" mark a history that updates built, from another source or beyond what its own holds.
# "unread end" marks a source whose newest rows could not be read.
type Kind = Literal[
    "sample", "parsing", "spliced", "kept", "stray date", "unread end", "gap", "stale run", "jump"
]


@dataclass(frozen=True)
class Finding:
    """A fact about a series, or about some of its dates."""

    kind: Kind
    detail: str
    start: str | None = None  # the first and last date concerned; None for the whole series
    end: str | None = None
