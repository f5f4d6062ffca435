"""`compare`, and its result."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from regimecast import notebook
from regimecast.api.inputs import Place, as_spec, spec_and_readings, with_keys
from regimecast.api.resolving import first_date, resolver_before
from regimecast.arguments import as_path, require_progress, require_seed, whole
from regimecast.data import Bound
from regimecast.errors import InputError
from regimecast.evaluation import comparison
from regimecast.limits import MAX_REGIMES
from regimecast.model import Spec
from regimecast.progress import Progress, silent
from regimecast.store.csv import to_csv
from regimecast.store.folder import CHOSEN_SPEC, COMPARISON, Folder, to_json
from regimecast.store.replacing import replace_study
from regimecast.store.studies import summarise_comparison
from regimecast.wording import counted

type Specs = Mapping[str, Spec | Place] | Iterable[Spec | Place] | Spec | Place | None

USUAL_COUNTS = (2, 3, 4)


class Comparison(comparison.Comparison):
    """A ranking of models by their forecasts, which can be shown and saved."""

    @property
    def summary(self) -> dict[str, Any]:
        """Return the contents of `comparison.json`."""
        return summarise_comparison(self)

    def save(self, out: Place, report: bool = True) -> Path:
        """Write the folder `out`, with or without its `report`, as in `comparison.save("runs/models")`."""
        from regimecast.reports import comparison_page

        folder = Folder(as_path(out, "out"), COMPARISON)
        files = {
            COMPARISON.summary: to_json(self.summary),
            COMPARISON.store: to_csv(self.scores),
            CHOSEN_SPEC: self.spec.to_toml().encode(),
        }
        page = comparison_page(self) if report else None
        return replace_study(folder, files, page)

    def _repr_html_(self) -> str:
        why = "It is the simplest model within one standard error of the best. A higher score is better."
        shown = self.table[["score", "gap", "standard_error", "parameters", "unconverged_fits"]]
        return notebook.card(f"The choice: {self.choice}", [why, *self.notes], {"Ranking": shown})

    def __repr__(self) -> str:
        return f"<Comparison that chooses {self.choice}\n{self.table.iloc[:, :3]}>"


def compare(
    series: Any = "sample:vix",
    specs: Specs = None,
    regimes: int | Iterable[int] | None = None,
    start: Bound = None,
    seed: int = 1,
    *,
    covariates: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    **keys: Any,
) -> Comparison:
    """Rank `specs`, each with every count in `regimes`, by their forecasts from `start` on.

    The default is two to four regimes, scored on the second half. `series`, `seed`, `covariates`,
    `progress` and `keys` are as in `fit`.
    >>> best = rc.compare("sample:vix", regimes=[2, 3], start="2018-09-01").choice
    """
    require_seed(seed)
    require_progress(progress)
    named = {name: with_keys(spec, keys) for name, spec in by_name(specs).items()}
    if regimes is not None:
        named = _with_counts(named, _checked_counts(regimes))
    elif specs is None:
        named = _with_counts(named, USUAL_COUNTS)
    if not named:
        raise InputError("there are no models to compare")
    first_spec = next(iter(named.values()))
    _, readings = spec_and_readings(series, first_spec, keys)
    first = first_date(readings, start)
    resolve = resolver_before(readings, first, covariates, int(seed), progress)
    result = comparison.compare(named, resolve, first, int(seed), progress)
    return Comparison(**vars(result))


def by_name(specs: Specs) -> dict[str, Spec]:
    """Name each spec: a file by its own name, and a `Spec` by its place in the list."""
    if isinstance(specs, Mapping):
        return {name: as_spec(spec) for name, spec in specs.items()}
    named: dict[str, Spec] = {}
    given = [specs] if isinstance(specs, Spec | str) or not isinstance(specs, Iterable) else specs
    for number, spec in enumerate(given, start=1):
        name = Path(spec).stem if isinstance(spec, str | PathLike) else f"model {number}"
        if name in named:
            name = f"{name} ({number})"
        named[name] = as_spec(spec)
    return named


def _checked_counts(regimes: int | Iterable[int]) -> list[int]:
    counts = regimes if isinstance(regimes, Iterable) and not isinstance(regimes, str) else [regimes]
    return [whole(count, "regimes", 1, MAX_REGIMES) for count in counts]


def _with_counts(named: dict[str, Spec], counts: Sequence[int]) -> dict[str, Spec]:
    """Give each spec with each number of regimes."""
    candidates = {}
    for name, spec in named.items():
        for count in counts:
            label = counted(count, "regime")
            if len(named) > 1:
                label = f"{name}, {label}"
            candidates[label] = spec.with_regimes(count)
    return candidates
