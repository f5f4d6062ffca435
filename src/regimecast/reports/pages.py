"""From a template and its charts to one self-contained page."""

import base64
import gzip
import json
from contextlib import suppress
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from regimecast.data import SAMPLE_NOTICE, public_name
from regimecast.model import INTERVAL, Problem
from regimecast.reports import formats
from regimecast.reports.charts import theme
from regimecast.reports.charts.elements import Chart
from regimecast.runtime.cache_folders import cache_folder
from regimecast.runtime.sources import ALL_SOURCES
from regimecast.store.csv import to_csv
from regimecast.wording import counted, format_probability, likeliest, move

_FOLDER = Path(__file__).with_name("templates")
_MAX_DOWNLOAD_CELLS = 300_000


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """A cache of compiled templates, which any edit to the package renews."""

    def get_source_checksum(self, source: str) -> str:
        # Jinja checks only the template, but its options and our filters also shape the compiled code.
        return super().get_source_checksum(f"{ALL_SOURCES.digest} {jinja2.__version__} {source}")

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):  # A cache that is full or deleted must not cost the page.
            if ALL_SOURCES.is_unchanged():
                Path(self.directory).mkdir(parents=True, exist_ok=True)
                super().dump_bytecode(bucket)


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER),
    bytecode_cache=_CompiledTemplates(str(cache_folder() / "templates"), "%s"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "chance": format_probability,
    "public_name": public_name,
    "fine_percent": formats.fine_percent,
    "moment": formats.moment,
    "number": formats.number,
    "observation": formats.observation,
    "one_in": formats.one_in,
    "p_value": formats.p_value,
    "percent": formats.percent,
    "signed": formats.signed,
    "steps": formats.steps,
    "whole": formats.whole,
}
_templates.globals |= {
    "theme": theme,
    "column": formats.column,
    "counted": counted,
    "likeliest": likeliest,
    "move": move,
    "interval": formats.percent(INTERVAL),
}


def fragment(template: str, **context: Any) -> str:
    """Render a template that needs no charts or scripts."""
    return _templates.get_template(template).render(asset=_asset, **context)


def page(template: str, charts: dict[str, Chart], downloads: dict[str, str], **context: Any) -> str:
    """Render a `template` that extends base.html. `downloads` holds each file on offer, by its name."""
    payload = _pack({"charts": charts, "downloads": downloads})
    return fragment(
        template, charts=charts, downloads=downloads, payload=payload, plotly=_plotly(), **context
    )


def subject(problem: Problem) -> dict[str, Any]:
    """Gather what the templates of any page about one series need."""
    first = problem.parts[0]
    return {
        "problem": problem,
        "spec": problem.spec,
        "model": problem.model,
        "data": first.observations,
        "units": problem.units,
        "name": problem.title,
        "cadence": problem.observations.cadence,
        "colours": theme.regime_colours(problem.model.regime_names),
        "labels": problem.model.regime_labels,
        "observed": formats.as_observed(problem.reading.symbols),
        "sample_notice": SAMPLE_NOTICE if problem.reading.is_sample else None,
    }


def csv_download(name: str, table: pd.DataFrame, written: bytes | None = None) -> dict[str, str]:
    """Offer a table as a file, unless it would make the page too large. `written` is its CSV, if at hand."""
    if table.size > _MAX_DOWNLOAD_CELLS:
        return {}
    content = written or to_csv(table)
    return {name: content.decode()}


def _asset(name: str) -> Markup:
    return Markup((_FOLDER / name).read_text(encoding="utf-8"))


@cache
def _plotly() -> Markup:
    bundle = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return Markup(Path(str(bundle)).read_text(encoding="utf-8"))


def _pack(content: dict[str, Any]) -> Markup:
    """Encode `content` as gzipped JSON in base64, which no name can break out of.

    The first line lists the arrays, so that one which several traces share is stored once.
    """
    arrays: list[Any] = []
    places: dict[int, int] = {}

    def refer(array: np.ndarray) -> dict[str, int]:
        if id(array) not in places:
            places[id(array)] = len(arrays)
            arrays.append(_encode(array))
        return {"$array": places[id(array)]}

    body = json.dumps(content, default=refer, allow_nan=False)
    lines = f"{json.dumps(arrays)}\n{body}"
    compressed = gzip.compress(lines.encode(), compresslevel=3, mtime=0)
    return Markup(base64.b64encode(compressed).decode())


def _encode(array: np.ndarray) -> Any:
    """Encode numbers as little-endian floats in base64, and any other array as a list."""
    if array.dtype.kind not in "iuf":
        return array.tolist()
    width = 4 if array.dtype == np.float32 else 8
    floats = array.astype(f"<f{width}")
    return {"width": width, "bytes": base64.b64encode(floats.tobytes()).decode()}
