"""The one exception that users are expected to meet."""

import re

_FLAGS = (
    "(?:date-)?column|date-order|decimal|duplicates|sheet|ticker|every|start|end|transform"
    "|noise|above|scheduler|sequence"
)
_VALUE = (
    r"(?:(?:[dmy]{3}|first|last|log-return|log|level|difference|categorical|auto)(?![\w-])|[.,](?= [a-z]))"
)
_OPTION = re.compile(rf"(?<!\S)--(?:({_FLAGS})(?![\w-])((?: (?:or )?{_VALUE})*)|(pooled|refit|keep-all)\b)")
_DECLARATION = re.compile(r"(?<!\S)--(split|real|exclude)\b(?: ((?:\S+=)?\d[\dT:.-]*\d|\d))?")


class InputError(ValueError):
    """Something the user can mend. One line names the cause, as in `rc.read("absent.csv")`."""

    def __str__(self) -> str:
        return _DECLARATION.sub(_as_list, _OPTION.sub(_as_keyword, with_flags(self)))


def with_flags(error: BaseException) -> str:
    """The message as it was written, which names options as the command line does."""
    return ValueError.__str__(error) if isinstance(error, InputError) else str(error)


def flag_of(keyword: str) -> str:
    """The option of the command line that stands for a keyword."""
    return "--split" if keyword == "splits" else f"--{keyword.replace('_', '-')}"


def _as_list(option: re.Match[str]) -> str:
    name, period = option.groups()
    keyword = "splits" if name == "split" else name
    return f'{keyword}=["{period}"]' if period else f"{keyword}="


def _as_keyword(option: re.Match[str]) -> str:
    name, values, switch = option.groups()
    if switch:
        return f"{switch.replace('-', '_')}=True"
    return f"{name.replace('-', '_')}=" + " or ".join(
        f'"{value}"' for value in values.split() if value != "or"
    )
