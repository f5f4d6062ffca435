"""What screening can say of a date. These words are stored in runs."""

FILLED = "filled"
MISSING = "missing"

# The value is excluded.
BAD_PRINT = "bad print"
OTHER_UNITS = "other units"
NOT_POSITIVE = "not positive"
FROZEN = "frozen"
UNCONFIRMED = "unconfirmed"
AS_ASKED = "as asked"
BAD_VALUES = (BAD_PRINT, OTHER_UNITS, NOT_POSITIVE, FROZEN, UNCONFIRMED, AS_ASKED)

# The jump is excluded, and the value stands.
SPLIT = "split"
CHANGE_OF_UNITS = "change of units"
BAD_CHANGES = (SPLIT, CHANGE_OF_UNITS)

# Everything is kept, and the user is asked.
POSSIBLE_SPLIT = "possible split"
POSSIBLE_CHANGE_OF_UNITS = "possible change of units"
POSSIBLE_DEAD_FEED = "possible dead feed"
POSSIBLE_OTHER_UNITS = "possible other units"  # too many rows to fit either way without an answer
DOUBTS = (POSSIBLE_SPLIT, POSSIBLE_CHANGE_OF_UNITS, POSSIBLE_DEAD_FEED, POSSIBLE_OTHER_UNITS)

STRAY_DATE = "stray date"
EXTREME = "extreme"  # kept, but capped while the regimes are estimated

# A file's other columns can say these of a jump, or else that it is a `SPLIT`.
NO_SPLIT = "no split"
TRADED = "traded"

# These are the actions that screening takes.
EXCLUDED = "excluded"
CAPPED = "capped"

LONGEST_UNASKED = 20  # rows in a stretch that is excluded without the user's word


def action_of(reason: str) -> str | None:
    """Return what is done to a row for this reason, or None for a missing step or a mere doubt."""
    if reason == EXTREME:
        return CAPPED
    if reason == MISSING or reason in DOUBTS:
        return None
    return EXCLUDED
