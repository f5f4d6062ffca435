"""The one exception that users are expected to meet."""


class InputError(ValueError):
    """Something the user can mend. One line names the cause, as in `rc.read("absent.csv")`."""
