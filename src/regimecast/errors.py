"""The one exception that users are expected to meet."""

import re

_FLAGS = (
    "(?:date-)?column|date-order|decimal|duplicates|sheet|ticker|every|start|end|transform"
    "|noise|above|scheduler"
)
_VALUE = (
    r"(?:(?:[dmy]{3}|first|last|log-return|log|level|difference|categorical|auto)(?![\w-])|[.,](?= [a-z]))"
)
_OPTION = re.compile(rf"(?<!\S)--(?:({_FLAGS})(?![\w-])((?: (?:or )?{_VALUE})*)|(pooled|refit|keep-all)\b)")


class InputError(ValueError):
    """Something the user can mend. One line names the cause, as in `rc.read("absent.csv")`."""

    def __str__(self) -> str:
        return _OPTION.sub(_as_keyword, with_flags(self))


def with_flags(error: BaseException) -> str:
    """The message as it was written, which names options as the command line does."""
    return ValueError.__str__(error) if isinstance(error, InputError) else str(error)


def _as_keyword(option: re.Match[str]) -> str:
    name, values, switch = option.groups()
    if switch:
        return f"{switch.replace('-', '_')}=True"
    return f"{name.replace('-', '_')}=" + " or ".join(
        f'"{value}"' for value in values.split() if value != "or"
    )
