"""Where a result came from and how to repeat it, without giving away the author's directories."""

import json
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import PureWindowsPath
from typing import Any

from regimecast.analysis import fitting
from regimecast.analysis.backtest.running import Backtest
from regimecast.analysis.comparison import YARDSTICK, Comparison
from regimecast.analysis.problem import Problem
from regimecast.analysis.run import Run
from regimecast.data.sources import SERVICES
from regimecast.models.defaults import settle
from regimecast.models.spec import Spec
from regimecast.wording import slug

_SPEC_FILE = "spec.toml"
_TO_SECONDS = slice(19)  # of a date's label: options go no finer


@dataclass(frozen=True)
class Provenance:
    source: str | None  # None for data in memory
    specs: dict[str, str]  # in TOML, by the name of a file
    command: str
    needs_spec_files: bool
    versions: dict[str, str]


def provenance(run: Run) -> Provenance:
    problem, specs = run.problem, {_SPEC_FILE: _as_toml(run.problem.spec)}
    options = (_model_options(problem) or {"spec": _SPEC_FILE}) | {"seed": run.seed}
    call = f'"{_SPEC_FILE}", seed={run.seed}'
    return _describe("fit", problem, specs, options, call, run.versions)


def backtest_provenance(backtest: Backtest) -> Provenance:
    problem, plan, first = backtest.problem, backtest.plan, backtest.table.index[0]
    start, settings = problem.cadence.label(first)[_TO_SECONDS], asdict(plan)
    options = {"from": start} | (_model_options(_before(problem, first)) or {"spec": _SPEC_FILE}) | settings
    options["no_forecast"] = not options.pop("forecast")
    call = ", ".join([f'"{start}", "{_SPEC_FILE}"', *(f"{key}={value}" for key, value in settings.items())])
    return _describe("backtest", problem, {_SPEC_FILE: _as_toml(problem.spec)}, options, call)


def comparison_provenance(comparison: Comparison) -> Provenance:
    problems = {name: problem for name, problem in comparison.problems.items() if name != YARDSTICK}
    problem, first = problems[comparison.choice], comparison.scores.index[0]
    stems = list(map(slug, problems))
    files = [f"{stem}{f'-{n}' * (stems.count(stem) > 1)}.toml" for n, stem in enumerate(stems, 1)]
    specs = {file: _as_toml(each.spec) for file, each in zip(files, problems.values(), strict=True)}
    model: dict[str, Any] = {"spec": list(specs)}
    counts, transform = [each.spec.regimes for each in problems.values()], problem.spec.transform
    plain = [{"regimes": count, "transform": transform} for count in counts]
    if [_model_options(_before(each, first)) for each in problems.values()] == plain:
        model = {"regimes": ",".join(map(str, counts)), "transform": transform}
    start = problem.cadence.label(first)[_TO_SECONDS]
    call = f'{json.dumps(list(specs))}, start="{start}", seed={comparison.seed}'
    return _describe("compare", problem, specs, {"from": start} | model | {"seed": comparison.seed}, call)


def _describe(
    verb: str,
    problem: Problem,
    specs: dict[str, str],
    options: dict[str, Any],
    arguments: str,
    versions: dict[str, str] | None = None,
) -> Provenance:
    """Data in memory get a Python call with `arguments`, and others a command with `options`."""
    reading, source = problem.reading, public_source(problem.reading.source)
    versions = versions or fitting.versions()
    if source is None:
        return Provenance(None, specs, f"regimecast.{verb}(series, {arguments})", True, versions)
    # Bounds keep the command true after the source has grown.
    start, end = (label[_TO_SECONDS] for label in problem.cadence.labels(reading.series.index[[0, -1]]))
    is_mistakable = source != reading.source and (source.startswith("-") or ":" in source)
    words = ["regimecast", verb, f"./{source}" if is_mistakable else source]
    words += _flags(asdict(reading.options) | {"start": start, "end": end} | options)
    return Provenance(source, specs, shlex.join(words), "spec" in options, versions)


def _flags(options: dict[str, Any]) -> Iterable[str]:
    for name, given in options.items():
        flag = f"--{name.replace('_', '-')}"
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                yield from [flag] if value is True else [flag, str(value)]


def _before(problem: Problem, first: Any) -> Problem:
    """The problem on the data that a study settled it on."""
    series = problem.reading.series
    return problem.on(series[series.index < first])


def public_source(source: str | None) -> str | None:
    if source is None or source.partition(":")[0] in (*SERVICES, "sample"):
        return source
    return PureWindowsPath(source).name  # splits at either slash, wherever the run was made


def _model_options(problem: Problem) -> dict[str, Any] | None:
    """The fewest options that settle into this spec, if any do."""
    for keys in (("regimes", "transform"), ("regimes", "transform", "order_by")):
        options = {key: getattr(problem.spec, key) for key in keys}
        if settle(Spec(**options), problem.hmm.values, {}) == problem.spec:
            return options
    return None


def _as_toml(spec: Spec) -> str:
    return "\n".join(_assignments(spec.model_dump(exclude_none=True, exclude_defaults=True))) + "\n"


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
