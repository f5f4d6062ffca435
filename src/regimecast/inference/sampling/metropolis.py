"""Independence Metropolis on t proposals, for a density close to a standard normal. It needs no gradient.

Proposals come in pairs that mirror each other about the centre, so whatever skew is left cancels in a pair's
weight. A chain moves between pairs by that weight, and within one by a reflection, itself a Metropolis step.
Both leave the density invariant exactly, however poor the proposals are.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray
from scipy.special import logsumexp, softmax

from regimecast.inference import pareto
from regimecast.inference.chains import CHAINS, MAX_PROPOSAL_K, MIN_EFFICIENCY

type Density = Callable[[ndarray], ndarray]  # It returns the log-density of each row.

_DEGREES_OF_FREEDOM = 15.0

_PILOT_ROUNDS = 3
_FEWEST_PILOT_PAIRS = 256
_PILOT_PAIRS_PER_DIMENSION = 8
# Adaptation stops at either of these efficiencies.
_HOPELESS_EFFICIENCY = 0.08
_GOOD_EFFICIENCY = 0.8

_EVEN_WEIGHT_RATIO = 5.0  # Weights count as even if the largest is under this many times their mean.
_BURN_IN_PAIRS = 16
_MAX_STUCK_PROBABILITY = 0.06  # A chain may this often be on the same pair when it is next recorded.
_MAX_THINNING = 6


class Sampled(NamedTuple):
    """The output of the sampler.

    Attributes:
        draws: The points, as (chain, draw, coordinate).
        stats: The log-density of each draw, and whether it was accepted.
        log_integral: The log of the density's integral, by importance sampling.
        error: The standard error of `log_integral`.
        efficiency: The share of the proposals that importance sampling would count as effective.
        pareto_k: The shape of the tail of the proposals' weights.
    """

    draws: ndarray
    stats: dict[str, ndarray]
    log_integral: float
    error: float
    efficiency: float
    pareto_k: float


class _Pairs(NamedTuple):
    """A set of mirrored proposals, whose arrays have the pair and the side as their first two axes."""

    points: ndarray
    logps: ndarray
    log_weights: ndarray

    @property
    def efficiency(self) -> float:
        """Return the effective sample size of the importance weights, as a share of their number."""
        if not np.isfinite(self.logps).any():
            return 0.0
        effective_size = 1 / np.sum(softmax(self.log_weights) ** 2)
        return float(effective_size / self.log_weights.size)

    @property
    def log_totals(self) -> ndarray:
        """Return the log of each pair's total weight."""
        return np.logaddexp(self.log_weights[:, 0], self.log_weights[:, 1])


@dataclass(frozen=True, eq=False)
class _Proposal:
    """A multivariate t distribution, whose scale matrix has the lower Cholesky factor `root`."""

    centre: ndarray
    root: ndarray

    def pairs(self, density: Density, standard: ndarray) -> _Pairs:
        """Make a mirrored pair from each row of standard t variates, and weight it by `density`."""
        offsets = standard @ self.root.T
        points = np.stack([self.centre + offsets, self.centre - offsets], axis=1)
        logps = density(points.reshape(-1, len(self.centre))).reshape(-1, 2)
        log_weights = np.where(np.isfinite(logps), logps, -1e300) - self._log_density(standard)[:, None]
        return _Pairs(points, logps, log_weights)

    def _log_density(self, standard: ndarray) -> ndarray:
        dimension = len(self.centre)
        nu = _DEGREES_OF_FREEDOM
        power = (nu + dimension) / 2
        constant = math.lgamma(power) - math.lgamma(nu / 2) - dimension / 2 * math.log(nu * math.pi)
        log_determinant = np.log(self.root.diagonal()).sum()
        return constant - log_determinant - power * np.log1p((standard**2).sum(axis=1) / nu)


@dataclass(frozen=True, eq=False)
class Sampler:
    """A proposal distribution that has been fitted to a density, with the last pilot sample from it."""

    density: Density
    proposal: _Proposal
    pilot: _Pairs
    rng: np.random.Generator

    @classmethod
    def adapted(cls, density: Density, dimension: int, rng: np.random.Generator) -> Self | None:
        """Fit the proposals to the density's moments. Return None if they are too poor to use."""
        proposal = _Proposal(np.zeros(dimension), np.eye(dimension))
        count = max(_FEWEST_PILOT_PAIRS, _PILOT_PAIRS_PER_DIMENSION * dimension)
        for _ in range(_PILOT_ROUNDS):
            standard = _with_exact_moments(_standard_t(rng, count, dimension))
            pilot = proposal.pairs(density, standard)
            if not pilot.efficiency > _HOPELESS_EFFICIENCY:
                return None
            if pilot.efficiency >= _GOOD_EFFICIENCY:
                break
            proposal = _match_moments(proposal, pilot)
        if pilot.efficiency < MIN_EFFICIENCY:
            return None
        return cls(density, proposal, pilot, rng)

    def sample(self, draws: int) -> Sampled | None:
        """Take this many draws in each chain. Return None if the proposals prove worse than in the pilot."""
        dimension = len(self.proposal.centre)
        thinning = self._thinning()
        recorded_pairs = math.ceil(draws / 2)
        pairs_per_chain = _BURN_IN_PAIRS + recorded_pairs * thinning
        standard = _standard_t(self.rng, CHAINS * pairs_per_chain, dimension)
        pairs = self.proposal.pairs(self.density, standard)

        log_totals = pairs.log_totals
        efficiency = pairs.efficiency
        _, pareto_k = pareto.smooth(log_totals)
        weights = softmax(log_totals) * len(log_totals)
        # Among weights that are nearly even, any small excess makes k large, and it means nothing.
        has_light_tail = pareto_k <= MAX_PROPOSAL_K or weights.max() < _EVEN_WEIGHT_RATIO
        if not (efficiency >= MIN_EFFICIENCY and has_light_tail):
            return None

        states = np.empty((CHAINS, draws), int)
        accepted = np.empty((CHAINS, draws), bool)
        for chain, own_pairs in enumerate(np.arange(len(log_totals)).reshape(CHAINS, -1)):
            chain_states, chain_accepted = _run_chain(pairs, own_pairs, thinning, self.rng)
            states[chain] = chain_states[:draws]
            accepted[chain] = chain_accepted[:draws]
        return Sampled(
            draws=pairs.points.reshape(-1, dimension)[states],
            stats={"lp": pairs.logps.ravel()[states], "accepted": accepted},
            log_integral=float(logsumexp(log_totals)) - math.log(2 * len(log_totals)),
            error=weights.std() / math.sqrt(len(weights)),
            efficiency=efficiency,
            pareto_k=pareto_k,
        )

    def _thinning(self) -> int:
        """Choose how many pairs to propose for each that is recorded."""
        log_totals = self.pilot.log_totals
        acceptance = np.exp(np.minimum(log_totals - log_totals[:, None], 0))
        rejection_by_pair = 1 - acceptance.mean(axis=1)
        occupancy = softmax(log_totals)
        for thinning in range(1, _MAX_THINNING):
            if occupancy @ rejection_by_pair**thinning <= _MAX_STUCK_PROBABILITY:
                return thinning
        return _MAX_THINNING


def _standard_t(rng: np.random.Generator, count: int, dimension: int) -> ndarray:
    """Draw `count` points from a standard multivariate t distribution."""
    scales = np.sqrt(_DEGREES_OF_FREEDOM / rng.chisquare(_DEGREES_OF_FREEDOM, (count, 1)))
    return rng.standard_normal((count, dimension)) * scales


def _with_exact_moments(standard: ndarray) -> ndarray:
    """Transform t variates so that their second moments are exactly those of their distribution.

    Otherwise most of what a pilot learns of the covariance would be its own sampling error.
    """
    scale_matrix = standard.T @ standard / len(standard) * (1 - 2 / _DEGREES_OF_FREEDOM)
    return np.linalg.solve(np.linalg.cholesky(scale_matrix), standard.T).T


def _match_moments(proposal: _Proposal, pilot: _Pairs) -> _Proposal:
    """Move the proposal towards the mean and covariance of the weighted pilot sample.

    The covariance becomes the scale matrix, which leaves the t a little wider than the density.
    """
    dimension = len(proposal.centre)
    weights, _ = pareto.smooth(pilot.log_weights.ravel())
    points = pilot.points.reshape(-1, dimension)
    centre = weights @ points
    deviations = points - centre
    covariance = deviations.T * weights @ deviations
    effective_size = 1 / np.sum(weights**2)
    pilot_weight = effective_size / (effective_size + dimension**2)
    scale_matrix = pilot_weight * covariance + (1 - pilot_weight) * proposal.root @ proposal.root.T
    return _Proposal(centre, np.linalg.cholesky(scale_matrix))


def _run_chain(
    pairs: _Pairs, own_pairs: ndarray, thinning: int, rng: np.random.Generator
) -> tuple[list[int], list[bool]]:
    """Return a chain's states, as positions among all the points, and whether each differs from the last."""
    # This loop runs in Python, where lists are quicker than arrays.
    log_totals = pairs.log_totals[own_pairs].tolist()
    log_weights = pairs.log_weights[own_pairs].tolist()
    log_uniforms = np.log(1 - rng.random((len(own_pairs), 3))).tolist()
    states = []
    accepted = []
    pair = 0
    side = 0
    has_moved = False
    for proposed, (for_move, for_side, for_reflection) in enumerate(log_uniforms):
        if for_move <= log_totals[proposed] - log_totals[pair]:
            pair = proposed
            side = int(for_side <= log_weights[pair][1] - log_totals[pair])
            has_moved = True
        if proposed < _BURN_IN_PAIRS or (proposed - _BURN_IN_PAIRS + 1) % thinning:
            continue
        states.append(2 * own_pairs[pair] + side)
        accepted.append(has_moved)
        has_moved = False

        is_reflected = for_reflection <= log_weights[pair][1 - side] - log_weights[pair][side]
        if is_reflected:
            side = 1 - side
        states.append(2 * own_pairs[pair] + side)
        accepted.append(is_reflected)
    return states, accepted
