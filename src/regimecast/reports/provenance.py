"""Where a result came from and how to repeat it, without giving away the author's directories."""

import json
import shlex
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from regimecast import fitting
from regimecast.data import public_name
from regimecast.data.series.declarations import FLAGS
from regimecast.errors import flag_of
from regimecast.evaluation.backtest.running import Backtest
from regimecast.evaluation.comparison import YARDSTICK, Comparison
from regimecast.inference import Run
from regimecast.model import Problem, Spec, pose
from regimecast.model.spec_files import as_toml
from regimecast.wording import slug

_SPEC_FILE, EVENTS_FILE = "spec.toml", "events.csv"
_TO_SECONDS = slice(19)  # of a date's label: options go no finer


@dataclass(frozen=True)
class Provenance:
    source: str | None  # None for data in memory
    specs: dict[str, str]  # in TOML, by the name of a file
    command: str
    needed: list[str]  # the files on offer that the command reads
    versions: dict[str, str]


def provenance(run: Run, has_events: bool = False) -> Provenance:
    problem, specs = run.problem, {_SPEC_FILE: as_toml(run.problem.spec)}
    options = (_model_options(problem) or {"spec": _SPEC_FILE}) | {"seed": run.seed}
    call = f'"{_SPEC_FILE}", seed={run.seed}'
    options |= {"events": EVENTS_FILE if has_events else None, "out": "run" if run.question else None}
    origin = _describe("fit", problem, specs, options, call, run.versions)
    command, question = origin.command, run.question
    if _needs_python(problem):
        command += f'.with_events("{EVENTS_FILE}")' * has_events
        asked = (
            ", ".join(f"{name}={value!r}" for name, value in question.keywords.items()) if question else ""
        )
        command += f".with_forecast({asked})" if asked else ""
    elif question:
        command += f"\n{shlex.join(['regimecast', 'forecast', 'run', *_flags(question.keywords)])}"
    return replace(origin, command=command, needed=origin.needed + [EVENTS_FILE] * has_events)


def backtest_provenance(backtest: Backtest) -> Provenance:
    problem, plan, first = backtest.problem, backtest.plan, backtest.lead.table.index[0]
    start, settings = problem.observations.cadence.label(first)[_TO_SECONDS], asdict(plan)
    options = {"from": start} | (_model_options(problem.before(first)) or {"spec": _SPEC_FILE}) | settings
    options["no_forecast"] = not options.pop("forecast")
    call = ", ".join([f'"{start}", "{_SPEC_FILE}"', *(f"{key}={value}" for key, value in settings.items())])
    return _describe("backtest", problem, {_SPEC_FILE: as_toml(problem.spec)}, options, call)


def comparison_provenance(comparison: Comparison) -> Provenance:
    problems = {name: problem for name, problem in comparison.problems.items() if name != YARDSTICK}
    problem, first = problems[comparison.choice], comparison.scores.index[0]
    stems = list(map(slug, problems))
    files = [f"{stem}{f'-{n}' * (stems.count(stem) > 1)}.toml" for n, stem in enumerate(stems, 1)]
    specs = {file: as_toml(each.spec) for file, each in zip(files, problems.values(), strict=True)}
    model: dict[str, Any] = {"spec": list(specs)}
    counts, transform = [each.spec.regimes for each in problems.values()], problem.spec.transform
    plain = [{"regimes": count, "transform": transform} for count in counts]
    if [_model_options(each.before(first)) for each in problems.values()] == plain:
        model = {"regimes": ",".join(map(str, counts)), "transform": transform}
    start = problem.observations.cadence.label(first)[_TO_SECONDS]
    call = f'{json.dumps(list(specs))}, start="{start}", seed={comparison.seed}'
    return _describe("compare", problem, specs, {"from": start} | model | {"seed": comparison.seed}, call)


def fit_of_choice(comparison: Comparison, file: str) -> str:
    """The command or call that fits the chosen spec, once that is saved as `file`."""
    problem = comparison.problems[comparison.choice]
    if _needs_python(problem):
        return f"regimecast.fit(series, {json.dumps(file)})"
    options = asdict(problem.reading.options) | {"end": None, "spec": file}
    return shlex.join(["regimecast", "fit", public_name(problem.reading.source or ""), *_flags(options)])


def _describe(
    verb: str,
    problem: Problem,
    specs: dict[str, str],
    options: dict[str, Any],
    arguments: str,
    versions: dict[str, str] | None = None,
) -> Provenance:
    """Data that no source holds get a Python call with `arguments`, and others a command."""
    reading, source = problem.reading, problem.reading.source and public_name(problem.reading.source)
    versions = versions or fitting.versions()
    if source is None or _needs_python(problem):
        given = (f"{json.dumps(name)}: covariate_{n}" for n, name in enumerate(_given_covariates(problem), 1))
        arguments += f", covariates={{{entries}}}" if (entries := ", ".join(given)) else ""
        named = (f"{json.dumps(name)}: series_{n}" for n, name in enumerate(problem.spec.series, start=1))
        data = f"{{{', '.join(named)}}}" if problem.others else "series"
        arguments += ", keep_all=True" * bool(reading.options.keep_all)
        arguments += _declared_keywords(problem)
        return Provenance(source, specs, f"regimecast.{verb}({data}, {arguments})", list(specs), versions)
    # Bounds keep the command true after the source has grown.
    start, end = (
        label[_TO_SECONDS] for label in problem.observations.cadence.labels(reading.series.index[[0, -1]])
    )
    is_mistakable = source != reading.source and (source.startswith("-") or ":" in source)
    words = ["regimecast", verb, f"./{source}" if is_mistakable else source]
    words += _flags(asdict(reading.options) | {"start": start, "end": end} | options)
    return Provenance(source, specs, shlex.join(words), list(specs) * ("spec" in options), versions)


def _declared_keywords(problem: Problem) -> str:
    keywords = ""
    for keyword in FLAGS:
        declared = [
            f"{reading.series.name}={period}" if problem.others else period
            for reading in problem.readings
            for period in reading.options.declarations[keyword] or ()
        ]
        if declared:
            keywords += f", {keyword}={json.dumps(declared)}"
    return keywords


def _needs_python(problem: Problem) -> bool:
    reading = problem.reading
    return (
        reading.source is None
        or reading.is_pieced_together
        or bool(problem.others or _given_covariates(problem))
    )


def _given_covariates(problem: Problem) -> list[str]:
    """The sources in the spec for which the caller handed over other data."""

    def spelling(source: str | None) -> str:
        return public_name(source or "").replace("^", "").casefold()

    return [
        public_name(covariate.source)
        for label, covariate in problem.spec.covariates.items()
        if spelling(covariate.source) != spelling(problem.covariates[label].source)
        or problem.covariates[label].is_pieced_together
    ]


def _flags(options: dict[str, Any]) -> Iterable[str]:
    for name, given in options.items():
        flag = flag_of(name)
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                yield from [flag] if value is True else [flag, str(value)]


def _model_options(problem: Problem) -> dict[str, Any] | None:
    """The fewest options that settle into this spec, if any do."""
    if (
        problem.spec.noise != Spec().noise
        or problem.spec.regressions
        or problem.others
        or problem.spec.pooled
    ):
        return None
    for keys in (("regimes", "transform"), ("regimes", "transform", "order_by")):
        options = {key: getattr(problem.spec, key) for key in keys}
        if pose(problem.reading, Spec(**options)).spec == problem.spec:
            return options
    return None
