"""The modes that the posterior mixes, and where they tell different stories."""

import numpy as np
import pandas as pd

from regimecast.data import spans
from regimecast.inference import Run


def mode_paths(run: Run) -> np.ndarray:
    """Each sampled mode's own Viterbi path, as (mode, time)."""
    posterior = run.posterior
    return np.array([run.hmm.viterbi(posterior.centre(run.hmm, n)) for n in range(posterior.chains.modes)])


def mode_table(run: Run, paths: np.ndarray) -> pd.DataFrame:
    """By mode: `weight` and its `error`, the latest `regime`, and `agreement` with the heaviest."""
    hmm, particles = run.hmm, run.posterior.particles
    shares, errors = particles.mode_shares, np.nan_to_num(run.posterior.chains.evidence_errors)
    weighted = (particles.weights[:, None] * particles.filtered).reshape(len(shares), -1, hmm.dynamics.states)
    columns = {
        "weight": shares,
        "error": shares * np.linalg.norm((np.eye(len(shares)) - shares) * errors, axis=1),  # the delta method
        "regime": np.array(hmm.spec.regime_names)[
            hmm.dynamics.by_regime(weighted.sum(axis=1)).argmax(axis=1)
        ],
        "agreement": (paths == paths[shares.argmax()]).mean(axis=1),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(shares) + 1, name="mode"))


def disagreements(run: Run, paths: np.ndarray) -> pd.DataFrame:
    """Each stretch on which the modes' paths differ: start, end, steps, and a column for each mode."""
    names, index = np.array(run.hmm.spec.regime_names), run.hmm.observations.index
    firsts, lasts = spans(len(names) ** np.arange(len(paths)) @ paths)
    firsts, lasts = np.array([firsts, lasts])[:, np.ptp(paths[:, firsts], axis=0) > 0]
    labels = {f"mode {n}": names[path[firsts]] for n, path in enumerate(paths, start=1)}
    return pd.DataFrame({"start": index[firsts], "end": index[lasts], "steps": lasts - firsts + 1} | labels)
