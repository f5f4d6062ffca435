"""Converting dataclasses to and from JSON's own types. This module is light to import."""

import math
from dataclasses import dataclass, fields
from types import UnionType
from typing import Any, Self, get_args, get_origin

from regimecast.wording import Unit

# The rows of a table, each by column name.
type Records = list[dict[str, Any]]

# Marks a field that holds a dict whose items are stored among the other fields.
INLINE = {"inline": True}


@dataclass(frozen=True)
class JsonObject:
    """A dataclass that is stored as a JSON object, with a key for each field in order."""

    def to_dict(self) -> dict[str, Any]:
        """Return a new dict of the fields, in JSON's own types."""
        contents: dict[str, Any] = {}
        for field in fields(self):
            value = plain(getattr(self, field.name))
            if field.metadata == INLINE:
                contents.update(value)
            else:
                contents[field.name] = value
        return contents

    @classmethod
    def from_dict(cls, contents: dict[str, Any]) -> Self:
        """Build the dataclass from its JSON object. Raise KeyError or TypeError if that has another shape."""
        names = {field.name for field in fields(cls)}
        values = {}
        for field in fields(cls):
            if field.metadata == INLINE:
                values[field.name] = {key: value for key, value in contents.items() if key not in names}
            else:
                values[field.name] = _typed(contents[field.name], field.type)
        return cls(**values)


def _typed(value: Any, annotation: Any) -> Any:
    """Convert a JSON value to the type that a field declares."""
    if annotation is Unit:
        return Unit(**value)
    if isinstance(annotation, type) and issubclass(annotation, JsonObject):
        return annotation.from_dict(value)

    container = get_origin(annotation)
    if container is UnionType:
        if value is None:
            return None
        present_type, _ = get_args(annotation)
        return _typed(value, present_type)
    if container in (list, dict) and not isinstance(value, container):
        raise TypeError(f"expected a {container.__name__}, not {type(value).__name__}")
    if container is list:
        (item_type,) = get_args(annotation)
        return [_typed(item, item_type) for item in value]
    if container is dict:
        _, item_type = get_args(annotation)
        return {key: _typed(item, item_type) for key, item in value.items()}
    return value


def plain(value: Any) -> Any:
    """Return the same data in JSON's own types, which have no NaN or infinity."""
    if isinstance(value, JsonObject):
        return value.to_dict()
    if isinstance(value, Unit):
        return value._asdict()
    if hasattr(value, "tolist"):  # This recognises NumPy's types without importing NumPy.
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
