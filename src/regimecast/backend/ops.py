"""Telling PyTensor how to run our Ops under Numba. Without that, it calls their `perform` methods."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from regimecast.backend.fallback import fast_or_slow
from regimecast.backend.pytensor_folder import writable_pytensor_folder


@dataclass(frozen=True)
class NumbaVersion:
    """The function that computes an Op under Numba."""

    function: Callable[..., Any]  # plain Python, or already jitted
    name: str  # tells it from this build's other functions
    options: dict[str, Any] = field(default_factory=dict)  # for `numba.njit`


# A conversion takes an Op and its node.
type Conversion = Callable[[Any, Any], NumbaVersion]


def register_conversion(op_type: type) -> Callable[[Conversion], Conversion]:
    """Make a decorator that registers the conversion of one of our Ops, which a user's graph may hold too."""

    def decorate(convert: Conversion) -> Conversion:
        def register() -> None:
            with writable_pytensor_folder():
                from regimecast.backend import pytensor_numba

            def convert_with_key(op: Any, node: Any) -> tuple[Any, str | None]:
                version = convert(op, node)
                return pytensor_numba.jit_with_key(version.function, version.name, version.options)

            pytensor_numba.register(op_type, convert_with_key)

        fast_or_slow(register, lambda: None)
        return convert

    return decorate
