"""The scale on which a pooled model takes other data. "High" means high for each series."""

from dataclasses import replace

from regimecast.data import Reading, on_steps, screen
from regimecast.errors import InputError
from regimecast.inference import Run
from regimecast.inference.sequences import run_of
from regimecast.model import centre_and_spread
from regimecast.results.compatibility import shares_values

_FEWEST_FOR_A_SCALE = 30


def run_for(run: Run, reading: Reading, sequence: str | None) -> Run:
    """Return the run as the series in `reading` sees it. Unless it is pooled, that is the run itself."""
    pool = run.problem
    if sequence is not None and sequence not in pool.sequences:
        known = f"its sequences are {', '.join(pool.sequences)}" if pool.sequences else "it pools no series"
        raise InputError(f"the model has no sequence {sequence!r}: {known}")
    if not pool.sequences:
        return run
    name = sequence or _matching_sequence(run, reading)
    if name:
        return run_of(name, run)
    if pool.spec.standards:
        return _with_new_sequence(run, reading)
    return run_of(pool.spec.series[0], run)


def _matching_sequence(run: Run, reading: Reading) -> str | None:
    """Find the sequence that has the reading's values or, failing that, one of its names."""
    sequences = run.problem.sequences
    for name, sequence in sequences.items():
        if shares_values(sequence.reading, reading):
            return name
    labels = {str(label).casefold() for label in (reading.series.name, reading.column, *reading.labels)}
    for name in sequences:
        if name.casefold() in labels:
            return name
    return None


def _with_new_sequence(run: Run, reading: Reading) -> Run:
    """Standardise a new series by its rows within the training period, so that later ones stay unseen."""
    pool = run.problem
    values = reading.series
    if values.index.name == pool.reading.series.index.name:
        end_of_training = max(trained.series.index[-1] for trained in pool.readings)
        values = values.loc[:end_of_training]
    fewest = _FEWEST_FOR_A_SCALE + pool.model.design.longest_lag
    if len(values) <= fewest:
        raise InputError(
            f"a new series needs over {fewest} values within the training period to show its "
            f"scale. If it is one of {', '.join(pool.spec.series)}, say which with --sequence"
        )
    transform = pool.transforms[0]
    earlier = screen(replace(reading, series=values), transform)
    modelled = on_steps(earlier, transform)["modelled"].dropna().to_numpy()
    centre, spread = centre_and_spread(modelled)
    if not pool.spec.is_level:
        centre = 0.0
    # It stands in for the last sequence, since the model's own units are those of the first.
    name = pool.spec.series[-1]
    spec = pool.spec.replace(
        standards=pool.spec.standards | {name: (centre, spread)},
        transforms=pool.spec.transforms | {name: transform.name},
    )
    problem = replace(pool, spec=spec, readings=(*pool.readings[:-1], earlier))
    return run_of(name, replace(run, problem=problem.recapped()))
