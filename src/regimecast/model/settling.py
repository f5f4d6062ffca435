"""Settling what a spec leaves open, from the data. A settled spec is stored and never revised."""

from collections.abc import Mapping

import numpy as np
from numpy import ndarray

from regimecast.errors import InputError
from regimecast.inference.starts import centre_and_spread, pooled_regression
from regimecast.model.hmm import Hmm, windows
from regimecast.model.priors import GammaPrior, InverseGammaPrior, NormalPrior, RowPrior, SymbolPrior
from regimecast.model.regressors import Scaling
from regimecast.model.section import Section
from regimecast.model.spec import Spec


def settle(spec: Spec, values: ndarray, outside: Mapping[str, ndarray]) -> Spec:
    """`spec` must have its transform, and its symbols if it is categorical."""
    if spec.order_by == "auto":
        usual = ("mu", "sigma") if spec.is_level and not spec.is_autoregressive else ("sigma", "mu")
        spec = spec.replace(order_by=min(usual, key=lambda name: name in spec.shared))
    if spec.parts:
        spec = spec.replace(scaling=_scaling(spec, values, outside))
    weak = _weak_priors(Hmm.of(spec, values, outside))
    return spec.replace(priors={name: getattr(spec.priors, name) or weak[name] for name in spec.parameters})


def _scaling(spec: Spec, values: ndarray, outside: Mapping[str, ndarray]) -> Scaling:
    if spec.scaling and all(set(terms.labels) <= set(spec.scaling.labels) for terms in spec.parts.values()):
        return spec.scaling
    first, past = windows(spec, values, outside)
    known = {label: column[first:] for label, column in outside.items()}
    typical_move = float(np.abs(np.diff(values) if spec.is_level else values).mean())
    found = {}
    for part, terms in spec.parts.items():
        matrix = terms.evaluate(past[..., :-1], known, typical_move)
        centred = matrix - matrix.mean(axis=1, keepdims=True)
        standardised = centred / np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-300)
        for n, label in enumerate(terms.labels):
            if np.linalg.matrix_rank(standardised[: n + 1], tol=1e-9) <= n:
                raise InputError(
                    f"the {part} term {label!r} is constant or follows from the others: leave it out"
                )
            found[label] = centre_and_spread(matrix[n])
    centres, spreads = zip(*found.values(), strict=True)
    return Scaling(typical_move=typical_move, labels=tuple(found), centres=centres, spreads=spreads)


def _weak_priors(hmm: Hmm) -> dict[str, Section]:
    spec = hmm.spec
    centre, spread = centre_and_spread(hmm.values)
    priors: dict[str, Section] = {
        "mu": NormalPrior(mean=centre, sd=2.5 * spread),
        # Its density vanishes at zero faster than repeated values can raise the likelihood.
        "sigma": InverseGammaPrior(shape=2.0, scale=0.25 * centre_and_spread(pooled_regression(hmm)[1])[1]),
        "gamma": NormalPrior(mean=0.0, sd=1.0),
        "nu": GammaPrior(shape=2.0, rate=0.1),
        "skew": NormalPrior(mean=0.0, sd=0.5),
        "B": SymbolPrior(concentration=1.0),
        # A prior chance of 80% to stay, for any number of regimes.
        "A": RowPrior(stay=4.0 * max(spec.regimes - 1, 1), switch=1.0),
        "delta": NormalPrior(mean=0.0, sd=1.5),
    }
    if spec.scaling and spec.mean.labels:
        centres, spreads = spec.scaling.of(spec.mean)
        slopes = spread / spreads
        priors["beta"] = NormalPrior(mean=0.0, sd=tuple(slopes))
        # The intercept has to offset whatever the slopes add at the terms' usual values.
        priors["mu"] = NormalPrior(
            mean=centre, sd=float(np.hypot(2.5 * spread, np.linalg.norm(slopes * centres)))
        )
    return priors
