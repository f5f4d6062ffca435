"""Where series come from, and how they are prepared for a model. This package knows nothing of models."""

from regimecast.data.screening.screen import screen
from regimecast.data.screening.steps import on_steps
from regimecast.data.series.auto_transform import choose_transform
from regimecast.data.series.cadences import DAY, Cadence, cadence
from regimecast.data.series.findings import Finding
from regimecast.data.series.periods import Bound
from regimecast.data.series.reading import Reading, ReadOptions
from regimecast.data.series.spans import spans
from regimecast.data.series.transforms import TRANSFORMS, Transform
from regimecast.data.series.units import are_in_percent, unit_of
from regimecast.data.series.window import between
from regimecast.data.sources.loading import SAMPLE_NOTICE, SERVICES, load, public_name, read
