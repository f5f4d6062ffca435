"""Groups of options that commands share, which Typer has no way to declare."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees the fields of each dataclass parameter as options, and `command` gets them packed again."""
    groups = {}
    spread: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            groups[name] = group
            spread += inspect.signature(group).parameters.values()
        else:
            spread += [parameter]

    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in spread])
    vars(run).update(__signature__=signature)
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    return run
