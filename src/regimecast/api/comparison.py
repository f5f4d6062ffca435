"""`compare`, and its result."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from regimecast import notebook
from regimecast.api.inputs import Place, as_spec, gathered, with_keys
from regimecast.api.settling import first_date, settler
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
    @property
    def summary(self) -> dict[str, Any]:
        """The contents of `comparison.json`."""
        return summarise_comparison(self)

    def save(self, out: Place, report: bool = True) -> Path:
        """Write the folder `out`, with or without its `report`, as in `comparison.save("runs/models")`."""
        from regimecast.reports import comparison_page

        files = {COMPARISON.summary: to_json(self.summary), COMPARISON.store: to_csv(self.scores)}
        files[CHOSEN_SPEC] = self.spec.to_toml().encode()
        return replace_study(
            Folder(as_path(out, "out"), COMPARISON), files, comparison_page(self) if report else None
        )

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
        counts = regimes if isinstance(regimes, Iterable) and not isinstance(regimes, str) else [regimes]
        named = _with_counts(named, [whole(count, "regimes", 1, MAX_REGIMES) for count in counts])
    elif specs is None:
        named = _with_counts(named, USUAL_COUNTS)
    if not named:
        raise InputError("there are no models to compare")
    readings = gathered(series, next(iter(named.values())), keys)[1]
    first = first_date(readings, start)
    return Comparison(
        **vars(
            comparison.compare(
                named, settler(readings, first, covariates, int(seed), progress), first, int(seed), progress
            )
        )
    )


def by_name(specs: Specs) -> dict[str, Spec]:
    """A file goes by its own name, and a `Spec` by its place in the list."""
    if isinstance(specs, Mapping):
        return {name: as_spec(spec) for name, spec in specs.items()}
    named: dict[str, Spec] = {}
    given = [specs] if isinstance(specs, Spec | str) or not isinstance(specs, Iterable) else specs
    for n, spec in enumerate(given, start=1):
        name = Path(spec).stem if isinstance(spec, str | PathLike) else f"model {n}"
        named[f"{name} ({n})" if name in named else name] = as_spec(spec)
    return named


def _with_counts(named: dict[str, Spec], counts: Sequence[int]) -> dict[str, Spec]:
    return {
        f"{name}, " * (len(named) > 1) + counted(count, "regime"): spec.with_regimes(count)
        for name, spec in named.items()
        for count in counts
    }
