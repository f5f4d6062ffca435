"""regimecast as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd

from regimecast.api.fit import fit
from regimecast.api.inputs import Place, matching
from regimecast.errors import InputError
from regimecast.model import Spec
from regimecast.results.applied import Applied, apply

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError("RegimeModel needs scikit-learn: install regimecast[sklearn]") from error


class RegimeModel(TransformerMixin, BaseEstimator):
    """An estimator that gives the filtered regime probabilities for each row of `X`.

    `X` is one series, or has a column for each.
    `regimes`, `noise` and `series_transform` override those of `spec`. The `Fit` is `fit_`.
    >>> features = rc.RegimeModel(regimes=2).fit(fit.series[:1000]).transform(fit.series[1000:])
    """

    def __init__(
        self,
        regimes: int | None = None,
        noise: str | None = None,
        series_transform: str | None = None,
        spec: Spec | Place | None = None,
        seed: int = 1,
    ) -> None:
        self.regimes = regimes
        self.noise = noise
        self.series_transform = series_transform
        self.spec = spec
        self.seed = seed

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the model to `X`, and ignore `y`."""
        keys: dict[str, Any] = {
            "regimes": self.regimes,
            "noise": self.noise,
            "transform": self.series_transform,
        }
        overrides = {name: value for name, value in keys.items() if value is not None}
        series = _columns(X)
        self.fit_ = fit(series, self.spec, self.seed, **overrides)
        self.n_features_in_ = len(series)
        self.regime_names_ = self.fit_.spec.regime_names
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the filtered probabilities, as (row, regime).

        A row that is not modelled repeats the one before, or at the start takes the initial distribution.
        """
        filtered = self._applied(X).filtered
        by_row = filtered.reindex(_as_frame(X).index, method="ffill")
        run = self.fit_.run
        initial_states = run.posterior.reported_draws["initial"].mean(axis=0)
        initial_regimes = run.hmm.dynamics.by_regime(initial_states)
        initial = dict(zip(filtered.columns, initial_regimes, strict=True))
        return by_row.fillna(initial).to_numpy()

    def transform(self, X: Any) -> np.ndarray:
        """Return the filtered probabilities as features."""
        return self.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        """Return the number of the likeliest regime, whose name is at that place in `regime_names_`."""
        return self.predict_proba(X).argmax(axis=1)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean one-step log score, in the series' own units, so that transforms compare."""
        applied = self._applied(X)
        return float((applied.log_score + applied.problem.observations.log_jacobian).mean())

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns that `transform` returns."""
        return np.array([f"p_{name}" for name in self.regime_names_], object)

    def _applied(self, X: Any) -> Applied:
        check_is_fitted(self)
        run = self.fit_.lead.run
        readings = matching(run.problem, _columns(X))
        return apply(run, readings, run.problem.covariates, is_causal=True)


def _as_frame(X: Any) -> pd.DataFrame:
    """Index the rows by their dates, without a time zone, or else by their positions."""
    frame = pd.DataFrame(X)
    if not (frame.index.is_monotonic_increasing and frame.index.is_unique):
        raise InputError("the rows must be in order of time, so do not shuffle them: use TimeSeriesSplit")
    if isinstance(frame.index, pd.DatetimeIndex):
        return frame.tz_localize(None)
    return frame.reset_index(drop=True)


def _columns(X: Any) -> dict[str, pd.Series]:
    return {str(name): column.rename(str(name)) for name, column in _as_frame(X).items()}
