"""Are the weights of the posterior's modes right? Sets them against a long run of parallel tempering."""

from typing import Annotated

import numba
import numpy as np
from scipy import stats
from typer import Argument, Option

import regimecast as rc
from regimecast.cli import run_script

POWERS = 0.62 ** np.arange(8)  # of the likelihood
THINNING = 20


@numba.njit(fastmath=True, error_model="numpy")
def unpack(x):
    odds = np.exp(x[6:].reshape(3, 3) * (1 - np.eye(3)))
    return x[:3], np.exp(x[3:6]), odds / odds.sum(axis=1).reshape(3, 1)


@numba.njit(fastmath=True, error_model="numpy")
def log_parts(x, y, priors, concentration):
    """The log-likelihood, and the log-prior with its Jacobian. The diagonal coordinates are idle normals."""
    mu, sigma, A = unpack(x)
    mean, sd, shape, scale = priors
    prior = -(((mu - mean) / sd) ** 2).sum() / 2 - (shape * np.log(sigma) + scale / sigma).sum()
    prior += (concentration * np.log(A)).sum() - (x[6::4] ** 2).sum() / 2
    p, total = np.linalg.solve((np.eye(3) - A + 1).T, np.ones(3)), 0.0
    a, b, c, product = p[0], p[1], p[2], 1.0
    for value in y:
        a *= np.exp(-(((value - mu[0]) / sigma[0]) ** 2) / 2) / sigma[0] + 1e-200
        b *= np.exp(-(((value - mu[1]) / sigma[1]) ** 2) / 2) / sigma[1] + 1e-200
        c *= np.exp(-(((value - mu[2]) / sigma[2]) ** 2) / 2) / sigma[2] + 1e-200
        share = 1 / (a + b + c)
        product /= share
        if not 1e-80 < product < 1e80:
            total, product = total + np.log(product), 1.0
        a, b, c = (
            (a * A[0, 0] + b * A[1, 0] + c * A[2, 0]) * share,
            (a * A[0, 1] + b * A[1, 1] + c * A[2, 1]) * share,
            (a * A[0, 2] + b * A[1, 2] + c * A[2, 2]) * share,
        )
    return total + np.log(product), prior


@numba.njit(error_model="numpy")
def temper(start, steps, y, priors, concentration, sweeps):
    np.random.seed(0)  # noqa: NPY002 (Numba's own generator)
    states = [start.copy() for _ in POWERS]
    parts = [log_parts(start, y, priors, concentration) for _ in POWERS]
    kept = np.empty((sweeps // THINNING, len(start)))
    for sweep in range(len(kept) * THINNING):
        for n, power in enumerate(POWERS):
            new = states[n] + steps @ np.random.randn(len(start)) * 0.55 / np.sqrt(power)  # noqa: NPY002
            found = log_parts(new, y, priors, concentration)
            if np.log(np.random.rand()) < power * (found[0] - parts[n][0]) + found[1] - parts[n][1]:  # noqa: NPY002
                states[n], parts[n] = new, found
        for n in range(sweep % 2, len(POWERS) - 1, 2):
            if np.log(np.random.rand()) < (POWERS[n] - POWERS[n + 1]) * (parts[n + 1][0] - parts[n][0]):  # noqa: NPY002
                states[n], states[n + 1], parts[n], parts[n + 1] = (
                    states[n + 1],
                    states[n],
                    parts[n + 1],
                    parts[n],
                )
        kept[sweep // THINNING] = states[0]
    return kept


def coordinates(mu, sigma, A, rng):
    log_odds = np.log(A / A.diagonal(axis1=1, axis2=2)[..., None]) + np.eye(3) * rng.normal(size=A.shape)
    return np.hstack([mu, np.log(sigma), log_odds.reshape(-1, 9)])


def main(
    source: Annotated[str, Argument()] = "sample:vix",
    start: str | None = None,
    end: str | None = None,
    sweeps: Annotated[int, Option(min=1000)] = 150_000,
):
    """Sets the weights of the modes of SOURCE against a long run of parallel tempering.

    The tempered sampler shares no code with the fit: it has its own forward pass and random-walk moves.
    Each of its draws is sorted, and given to the mode whose own draws it is most like.
    """
    rng = np.random.default_rng(0)
    fit = rc.fit(source, start=start, end=end, uncertainty="posterior")
    chains, priors = fit.trace["chains"], fit.spec.priors
    sampled = [np.concatenate(chains[name].to_numpy()) for name in ("mu", "sigma", "A")]
    by_mode = np.split(coordinates(*sampled, rng), len(fit.modes))

    constants = priors.mu.mean, priors.mu.sd, priors.sigma.shape, priors.sigma.scale
    concentration, y = (
        np.where(np.eye(3), priors.A.stay, priors.A.switch),
        fit.trace["observed_data"]["y"].to_numpy(),
    )
    steps = np.linalg.cholesky(np.cov(by_mode[0].T))
    tempered = temper(by_mode[0][0], steps, y, constants, concentration, sweeps)
    draws = [unpack(x) for x in tempered[len(tempered) // 10 :]]
    orders = [np.argsort(mu if fit.spec.order_by == "mu" else sigma) for mu, sigma, _ in draws]
    ordered = [(mu[k], sigma[k], A[np.ix_(k, k)]) for (mu, sigma, A), k in zip(draws, orders, strict=True)]
    points = coordinates(*map(np.array, zip(*ordered, strict=True)), rng)

    def owners(x):
        fits = (
            stats.multivariate_t(own.mean(axis=0), np.cov(own.T), 10, allow_singular=True) for own in by_mode
        )
        return np.eye(len(by_mode))[np.argmax([each.logpdf(x) for each in fits], axis=0)]

    # Where modes overlap, some draws of one are more like another, so both sides are counted by likeness.
    ours = fit.modes["weight"].to_numpy() @ [owners(own).mean(axis=0) for own in by_mode]
    batches = np.array([batch.mean(axis=0) for batch in np.array_split(owners(points), 10)])
    for n, weight in enumerate(fit.modes["weight"]):
        theirs, error = batches[:, n].mean(), batches[:, n].std(ddof=1) / np.sqrt(len(batches))
        print(f"Mode {n + 1}: {weight:.3f}; by likeness {ours[n]:.3f}, tempered {theirs:.3f} ± {error:.3f}")


if __name__ == "__main__":
    run_script(main)
