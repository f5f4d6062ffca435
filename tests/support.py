"""Data and helpers that several test files use."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regimecast as rc

ROOT = Path(__file__).parent.parent
STICKY = np.array([[0.97, 0.025, 0.005], [0.02, 0.96, 0.02], [0.01, 0.04, 0.95]])


def shared(name):
    """A real data file, which the project may not ship."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs ../shared/data/{name}")
    return path


def dated(frame):
    return frame.set_axis(pd.bdate_range("2001-01-01", periods=len(frame), name="date"))


def planted_levels(steps=1500, seed=0):
    return dated(rc.simulate(STICKY, [10, 14, 20], [1, 1.2, 2], steps, seed))


def planted_returns(steps=3000, seed=0):
    return dated(rc.simulate(STICKY, [0.0005, 0, -0.002], [0.004, 0.012, 0.035], steps, seed))


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def command(capsys, *arguments):
    """Run the command line in this process, which spares the imports. Gives status, stdout and stderr."""
    from regimecast.cli import main

    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code, *capsys.readouterr()


EVERY_PART = rc.Spec(
    regimes=2,
    transform="level",
    noise="skewed-t",
    mean={
        "lags": 1,
        "har": [5],
        "weekdays": ["mon"],
        "covariates": [{"source": "driver", "transform": "level"}],
    },
    scale={"lags": 1, "covariates": [{"source": "driver", "transform": "level"}]},
    transitions={"covariates": [{"source": "driver", "transform": "level"}]},
    shared=["beta", "gamma", "nu", "skew"],
    sampler={"draws": 500, "starts": 8},
)


def planted_every_part(steps=3000):
    """A series for `EVERY_PART`, written out step by step. Gives it, its covariate and its parameters."""
    rng, monday = np.random.default_rng(5), np.arange(steps) % 5 == 0
    driver = np.convolve(rng.normal(size=steps + 9), np.ones(10) / 10**0.5, "valid")
    mu, sigma, beta, gamma, nu, skew = [0.0, 0.6], [0.3, 1.2], [0.4, 0.3, 0.5, 0.2], [0.05, 0.2], 5.0, 0.25
    y, regime = np.zeros(steps), 0
    for t in range(5, steps):
        odds = 0.03 * np.exp([1.0, -0.7][regime] * driver[t - 1])
        regime = 1 - regime if rng.random() < odds / (1 + odds) else regime
        side = 1 if rng.random() < 1 / (1 + np.exp(-2 * skew)) else -1
        noise = side * np.exp(side * skew) * abs(rng.standard_t(nu))
        mean = mu[regime] + np.dot(beta, [y[t - 1], y[t - 5 : t].mean(), monday[t], driver[t - 1]])
        y[t] = mean + sigma[regime] * np.exp(np.dot(gamma, [y[t - 1], driver[t - 1]])) * noise
    truth = {
        "mu": mu,
        "beta": beta,
        "gamma": gamma,
        "nu": nu,
        "skew": skew,
        "delta": [[[0], [1]], [[-0.7], [0]]],
    }
    return dated(pd.Series(y, name="planted")), dated(pd.Series(driver)), truth


def planted_prices(steps=1500, seed=0):
    """With ordinary daily moves, in cents."""
    returns = rc.simulate(STICKY, [0.0005, 0, -0.001], [0.007, 0.013, 0.028], steps, seed)["value"]
    return dated((100 * np.exp(returns.cumsum())).round(2)).rename("ACME")


def recent(series):
    """The same values on the weekdays up to yesterday."""
    yesterday = pd.Timestamp.today().normalize() - pd.Timedelta(days=1)
    return series.set_axis(pd.bdate_range(end=yesterday, periods=len(series), name="date"))


JOINT = {
    "mu": np.array([[0.001, 0.0], [0.0, 0.0], [-0.002, 0.0]]),
    "sigma": np.array([[0.007, 0.04], [0.007, 0.07], [0.02, 0.11]]),
    "corr": np.array([-0.5, 0.4, 0.7]),
}


def planted_joint(steps=2000, seed=0, nu=np.inf):
    """A price and a yield, and their regimes. The price's scale cannot tell the first two apart."""
    regimes, rng = planted_returns(steps, seed)["regime"], np.random.default_rng(seed)
    one, other, rho = *rng.normal(size=(2, steps)), JOINT["corr"][regimes]
    noise = np.c_[one, rho * one + np.sqrt(1 - rho**2) * other]
    noise *= np.sqrt(nu / rng.chisquare(nu, (steps, 1))) if np.isfinite(nu) else 1
    totals = (JOINT["mu"][regimes] + JOINT["sigma"][regimes] * noise).cumsum(axis=0)
    return pd.DataFrame(
        {"stock": 100 * np.exp(totals[:, 0]), "yield": 10 + totals[:, 1]}, regimes.index
    ), regimes


def check_gradient(fit):
    """The compiled likelihood is NumPy's, and its gradient that of finite differences."""
    from regimecast.inference.sampling.log_density import LogDensity
    from regimecast.inference.starts import interior

    hmm, density = fit.run.hmm, LogDensity(fit.run.hmm)
    free = density.unconstrain(interior(hmm, fit.run.posterior.centre(hmm)))
    params = {name: x[0] for name, x in density.constrain(free[None]).items()}
    assert density.likelihood(free)[0] == pytest.approx(hmm.log_likelihood(params), rel=1e-10)
    differences = [(density(free + s)[0] - density(free - s)[0]) / 2e-5 for s in 1e-5 * np.eye(len(free))]
    np.testing.assert_allclose(density(free)[1], differences, rtol=1e-4, atol=1e-4)
