"""Independence Metropolis on t proposals, for a density close to a standard normal. It needs no gradient.

Proposals come in pairs that mirror each other about the centre, so whatever skew is left cancels in a pair's
weight. A chain moves between pairs by that weight, and within one by a reflection, itself a Metropolis step.
Both leave the density invariant exactly, however poor the proposals are.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.special import logsumexp, softmax

from regimecast.inference import pareto
from regimecast.inference.chains import CHAINS, MAX_PROPOSAL_K, MIN_EFFICIENCY

type Density = Callable[[ndarray], ndarray]  # the log-density of each row

_DEGREES_OF_FREEDOM = 15.0
_ROUNDS, _PAIRS_A_ROUND, _PAIRS_A_DIMENSION = 3, 256, 8
_HOPELESS, _GOOD = 0.08, 0.8  # efficiencies at which adapting stops
_EVEN = 5.0  # the largest weight, over the mean
_BURN_IN = 16  # pairs
_MOST_STUCK = 0.06  # the chance that a chain is still on the same pair when it is next recorded


class Sampled(NamedTuple):
    draws: ndarray  # (chain, draw, coordinate)
    stats: dict[str, ndarray]
    log_integral: float
    error: float  # of that
    efficiency: float  # the share of the proposals that importance sampling would count as effective
    pareto_k: float  # of their weights


class _Pairs(NamedTuple):
    """Arrays are (pair, side, ...)."""

    points: ndarray
    logps: ndarray
    log_weights: ndarray

    @property
    def efficiency(self) -> float:
        share = 1 / np.sum(softmax(self.log_weights) ** 2) / self.log_weights.size
        return float(share) if np.isfinite(self.logps).any() else 0.0

    @property
    def log_totals(self) -> ndarray:
        return np.logaddexp(*self.log_weights.T)


@dataclass(frozen=True, eq=False)
class _Proposal:
    centre: ndarray
    root: ndarray  # lower triangular, of the scale matrix

    def pairs(self, density: Density, standard: ndarray) -> _Pairs:
        size, nu = len(self.centre), _DEGREES_OF_FREEDOM
        points = self.centre + (standard @ self.root.T)[:, None] * np.array([[1.0], [-1.0]])
        logps = density(points.reshape(-1, size)).reshape(-1, 2)
        constant = math.lgamma((nu + size) / 2) - math.lgamma(nu / 2) - size / 2 * math.log(nu * math.pi)
        own = (
            constant
            - np.log(self.root.diagonal()).sum()
            - (nu + size) / 2 * np.log1p((standard**2).sum(axis=1) / nu)
        )
        return _Pairs(points, logps, np.where(np.isfinite(logps), logps, -1e300) - own[:, None])


@dataclass(frozen=True, eq=False)
class Sampler:
    density: Density
    proposal: _Proposal
    pilot: _Pairs
    rng: np.random.Generator

    @classmethod
    def adapted(cls, density: Density, size: int, rng: np.random.Generator) -> "Sampler | None":
        """With proposals fitted to the density's moments. None if they are too poor to use."""
        proposal, count = (
            _Proposal(np.zeros(size), np.eye(size)),
            max(_PAIRS_A_ROUND, _PAIRS_A_DIMENSION * size),
        )
        for _ in range(_ROUNDS):
            pilot = proposal.pairs(density, _with_exact_moments(_standard_t(rng, count, size)))
            if not pilot.efficiency > _HOPELESS:
                return None
            if pilot.efficiency >= _GOOD:
                break
            proposal = _refitted(proposal, pilot)
        return cls(density, proposal, pilot, rng) if pilot.efficiency >= MIN_EFFICIENCY else None

    def sample(self, draws: int) -> Sampled | None:
        """That many for each chain. None if the whole run shows up the proposals, as the pilot did not."""
        size, recorded, stride = len(self.proposal.centre), -(-draws // 2), self._stride()
        pairs = self.proposal.pairs(
            self.density, _standard_t(self.rng, CHAINS * (_BURN_IN + recorded * stride), size)
        )
        totals = pairs.log_totals
        efficiency, k = pairs.efficiency, pareto.smooth(totals)[1]
        weights = softmax(totals) * len(totals)
        # Among weights that are nearly even, any small excess makes k large, and it means nothing.
        if not (efficiency >= MIN_EFFICIENCY and (k <= MAX_PROPOSAL_K or weights.max() < _EVEN)):
            return None
        chains = [_chain(pairs, own, stride, self.rng) for own in np.arange(len(totals)).reshape(CHAINS, -1)]
        states, accepted = (np.array(each)[:, :draws] for each in zip(*chains, strict=True))
        return Sampled(
            pairs.points.reshape(-1, size)[states],
            {"lp": pairs.logps.ravel()[states], "accepted": accepted},
            float(logsumexp(totals)) - math.log(2 * len(totals)),
            weights.std() / math.sqrt(len(weights)),
            efficiency,
            k,
        )

    def _stride(self) -> int:
        """How many pairs to propose for each that is recorded."""
        totals = self.pilot.log_totals
        stuck = 1 - np.exp(np.minimum(totals - totals[:, None], 0)).mean(axis=1)
        return next((n for n in range(1, 6) if softmax(totals) @ stuck**n <= _MOST_STUCK), 6)


def _standard_t(rng: np.random.Generator, count: int, size: int) -> ndarray:
    scales = np.sqrt(_DEGREES_OF_FREEDOM / rng.chisquare(_DEGREES_OF_FREEDOM, (count, 1)))
    return rng.standard_normal((count, size)) * scales


def _with_exact_moments(standard: ndarray) -> ndarray:
    """Otherwise most of what a pilot learns of the covariance would be its own sampling error."""
    covariance = standard.T @ standard / len(standard) * (1 - 2 / _DEGREES_OF_FREEDOM)
    return np.linalg.solve(np.linalg.cholesky(covariance), standard.T).T


def _refitted(proposal: _Proposal, pilot: _Pairs) -> _Proposal:
    """The scale matrix is the density's covariance, which leaves the t a little wider than it."""
    size, weights = len(proposal.centre), pareto.smooth(pilot.log_weights.ravel())[0]
    points, effective = pilot.points.reshape(-1, size), 1 / np.sum(weights**2)
    centre = weights @ points
    covariance = (points - centre).T * weights @ (points - centre)
    trust = effective / (effective + size**2)
    return _Proposal(
        centre, np.linalg.cholesky(trust * covariance + (1 - trust) * proposal.root @ proposal.root.T)
    )


def _chain(
    pairs: _Pairs, own: ndarray, stride: int, rng: np.random.Generator
) -> tuple[list[int], list[bool]]:
    """Its states, as positions among all the points, and whether each differs from the one before."""
    totals, sides = pairs.log_totals[own].tolist(), pairs.log_weights[own].tolist()
    states, accepted, pair, side, has_moved = [], [], 0, 0, False
    for n, (move, pick, reflect) in enumerate(np.log(1 - rng.random((len(own), 3))).tolist()):
        if move <= totals[n] - totals[pair]:
            pair, side, has_moved = n, int(pick <= sides[n][1] - totals[n]), True
        if n >= _BURN_IN and (n - _BURN_IN + 1) % stride == 0:
            before, is_reflected = side, reflect <= sides[pair][1 - side] - sides[pair][side]
            side ^= is_reflected
            states += [2 * own[pair] + before, 2 * own[pair] + side]
            accepted += [has_moved, is_reflected]
            has_moved = False
    return states, accepted
