"""Where series come from, and how they are prepared for a model. Knows nothing of models."""

from regimecast.data.series.auto_transform import choose_transform
from regimecast.data.series.cadences import Cadence, cadence
from regimecast.data.series.reading import Reading, ReadOptions
from regimecast.data.series.transforms import TRANSFORMS, Transform
from regimecast.data.series.window import between
from regimecast.data.sources.loading import load, read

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
