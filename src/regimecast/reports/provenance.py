"""Where a fit came from and how to repeat it, without giving away the author's directories."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import PureWindowsPath
from typing import Any

from regimecast.analysis.problem import Problem
from regimecast.analysis.run import Run
from regimecast.data.sources import SERVICES
from regimecast.models.defaults import settle
from regimecast.models.spec import Spec

_SPEC_FILE = "spec.toml"


@dataclass(frozen=True)
class Provenance:
    source: str | None  # None for data in memory
    spec: str  # in TOML
    command: str
    needs_spec_file: bool


def provenance(run: Run) -> Provenance:
    problem, source = run.problem, public_source(run.problem.reading.source)
    toml = "\n".join(_assignments(problem.spec.model_dump(exclude_none=True, exclude_defaults=True))) + "\n"
    if source is None:
        return Provenance(None, toml, f'regimecast.fit(series, "{_SPEC_FILE}", seed={run.seed})', True)
    # Bounds keep the command true after the source has grown. They go down to seconds at most.
    start, end = (label[:19] for label in problem.cadence.labels(problem.reading.series.index[[0, -1]]))
    model = _model_options(problem)
    options = asdict(problem.reading.options) | {"start": start, "end": end} | model | {"seed": run.seed}
    is_mistakable = source != problem.reading.source and (source.startswith("-") or ":" in source)
    words = ["regimecast", "fit", f"./{source}" if is_mistakable else source]
    for name, value in options.items():
        words += [] if value is None else [f"--{name.replace('_', '-')}", str(value)]
    return Provenance(source, toml, shlex.join(words), "spec" in model)


def public_source(source: str | None) -> str | None:
    if source is None or source.partition(":")[0] in (*SERVICES, "sample"):
        return source
    return PureWindowsPath(source).name  # splits at either slash, wherever the run was made


def _model_options(problem: Problem) -> dict[str, Any]:
    """The fewest options that settle into this spec, or else the spec as a file."""
    for keys in (("regimes", "transform"), ("regimes", "transform", "order_by")):
        options = {key: getattr(problem.spec, key) for key in keys}
        if settle(Spec(**options), problem.hmm.values, {}) == problem.spec:
            return options
    return {"spec": _SPEC_FILE}


def _assignments(fields: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _assignments(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {_toml(value)}"


def _toml(value: Any) -> str:
    if isinstance(value, dict):  # a covariate
        value = value | {"source": public_source(value["source"])}
        return "{ " + ", ".join(_assignments(value)) + " }"
    return (
        f"[{', '.join(map(_toml, value))}]"
        if isinstance(value, tuple)
        else json.dumps(value, ensure_ascii=False)
    )
