"""The modes that the posterior mixes, and where their paths differ."""

from typing import Any

import numpy as np
import pandas as pd

from regimecast.data import spans
from regimecast.inference import Run


def mode_paths(run: Run) -> np.ndarray:
    """Return each sampled mode's own Viterbi path, as (mode, time)."""
    paths = []
    for mode in range(run.posterior.chains.modes):
        params = run.posterior.centre(run.hmm, mode)
        paths.append(run.hmm.viterbi(params))
    return np.array(paths)


def mode_table(run: Run, paths: np.ndarray) -> pd.DataFrame:
    """List each mode's `weight` and its `error`, its latest `regime`, and `agreement` with the heaviest."""
    hmm = run.hmm
    particles = run.posterior.particles
    weights = particles.mode_shares
    count = len(weights)

    # The delta method carries the errors of the log evidences over to the weights.
    evidence_errors = np.nan_to_num(run.posterior.chains.evidence_errors)
    log_weight_gradients = np.eye(count) - weights
    weight_errors = weights * np.linalg.norm(log_weight_gradients * evidence_errors, axis=1)

    weighted_states = particles.weights[:, None] * particles.filtered
    states_by_mode = weighted_states.reshape(count, -1, hmm.dynamics.states).sum(axis=1)
    latest_regimes = hmm.dynamics.by_regime(states_by_mode).argmax(axis=1)

    heaviest_path = paths[weights.argmax()]
    columns = {
        "weight": weights,
        "error": weight_errors,
        "regime": np.array(hmm.model.regime_names)[latest_regimes],
        "agreement": (paths == heaviest_path).mean(axis=1),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, count + 1, name="mode"))


def disagreements(run: Run, paths: np.ndarray) -> pd.DataFrame:
    """List each stretch on which the modes' paths differ: start, end, steps, and a column for each mode."""
    names = np.array(run.hmm.model.regime_names)
    index = run.hmm.observations.index

    # Each mode's regime is one digit of a code, which therefore changes whenever any path does.
    place_values = len(names) ** np.arange(len(paths))
    firsts, lasts = spans(place_values @ paths)
    paths_differ = np.ptp(paths[:, firsts], axis=0) > 0
    firsts = firsts[paths_differ]
    lasts = lasts[paths_differ]

    columns: dict[str, Any] = {"start": index[firsts], "end": index[lasts], "steps": lasts - firsts + 1}
    for number, path in enumerate(paths, start=1):
        columns[f"mode {number}"] = names[path[firsts]]
    return pd.DataFrame(columns)
