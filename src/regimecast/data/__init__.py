"""Where series come from, and how they are prepared for a model. Knows nothing of models."""

from regimecast.data.auto import choose_transform
from regimecast.data.cadences import Cadence, cadence
from regimecast.data.reading import Reading, ReadOptions
from regimecast.data.sources import load, read
from regimecast.data.transforms import TRANSFORMS, Transform
from regimecast.data.window import between

__all__ = [
    "TRANSFORMS",
    "Cadence",
    "ReadOptions",
    "Reading",
    "Transform",
    "between",
    "cadence",
    "choose_transform",
    "load",
    "read",
]
