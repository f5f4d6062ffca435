"""The one exception that users are expected to meet."""


class InputError(ValueError):
    """Something the user can mend. The message is one line that names the cause."""
