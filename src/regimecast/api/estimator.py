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
    """Filtered regime probabilities, one row for each row of `X`, which is a series or a column for each.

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
        self.regimes, self.noise, self.series_transform, self.spec, self.seed = (
            regimes,
            noise,
            series_transform,
            spec,
            seed,
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        keys: dict[str, Any] = {
            "regimes": self.regimes,
            "noise": self.noise,
            "transform": self.series_transform,
        }
        series = _columns(X)
        self.fit_ = fit(
            series, self.spec, self.seed, **{name: x for name, x in keys.items() if x is not None}
        )
        self.n_features_in_, self.regime_names_ = len(series), self.fit_.spec.regime_names
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row with nothing to add repeats the one before, and the first start from the model's own odds."""
        filtered, index = self._applied(X).filtered, next(iter(_columns(X).values())).index
        run = self.fit_.run
        start = run.hmm.dynamics.by_regime(run.posterior.reported_draws["initial"].mean(axis=0))
        return (
            filtered.reindex(index, method="ffill").fillna(dict(zip(filtered, start, strict=True))).to_numpy()
        )

    def transform(self, X: Any) -> np.ndarray:
        return self.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        """The number of the likeliest regime, whose name is at that place in `regime_names_`."""
        return self.predict_proba(X).argmax(axis=1)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean one-step log score, in the series' own units, so that transforms compare."""
        applied = self._applied(X)
        return float((applied.log_score + applied.problem.observations.log_jacobian).mean())

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"p_{name}" for name in self.regime_names_], object)

    def _applied(self, X: Any) -> Applied:
        check_is_fitted(self)
        run = self.fit_.lead.run
        return apply(run, matching(run.problem, _columns(X)), run.problem.covariates, is_causal=True)


def _columns(X: Any) -> dict[str, pd.Series]:
    frame = pd.DataFrame(X)
    if not (frame.index.is_monotonic_increasing and frame.index.is_unique):
        raise InputError("the rows must be in order of time, so do not shuffle them: use TimeSeriesSplit")
    frame = (
        frame.tz_localize(None) if isinstance(frame.index, pd.DatetimeIndex) else frame.reset_index(drop=True)
    )
    return {str(name): column.rename(str(name)) for name, column in frame.items()}
