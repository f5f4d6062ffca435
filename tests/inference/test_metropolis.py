import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import special, stats
from support import command, shared

import regimecast as rc
from regimecast.inference.sampling import metropolis
from regimecast.inference.sampling.metropolis import Sampler

SHAPES = np.array([6.0, 12.0, 30.0])


def log_gammas(z):
    """Skewed, and neither centred nor scaled quite right."""
    logs = np.log(SHAPES) + z / np.sqrt(SHAPES)
    return logs @ SHAPES - np.exp(logs).sum(axis=1)


def test_it_draws_a_known_distribution_and_finds_its_integral():
    found = [Sampler.adapted(log_gammas, 3, np.random.default_rng(seed)).sample(500) for seed in range(30)]
    found = [each for each in found if each]
    exact = special.gammaln(SHAPES).sum() + np.log(SHAPES).sum() / 2
    gaps = [(each.log_integral - exact) / each.error for each in found]
    assert len(found) > 20 and abs(np.mean(gaps)) < 0.6 < np.std(gaps) < 1.5
    for position in (0, 1):  # the draws after a move between pairs, and those after a reflection
        z = np.vstack([each.draws[:, position::10].reshape(-1, 3) for each in found])
        chances = stats.gamma.cdf(SHAPES * np.exp(z / np.sqrt(SHAPES)), SHAPES)
        assert stats.kstest(chances, "uniform", axis=0).pvalue.min() > 0.003


def test_the_chain_is_exact_even_on_poor_proposals(monkeypatch):
    monkeypatch.setattr(metropolis, "MIN_EFFICIENCY", 0)
    good = Sampler.adapted(log_gammas, 3, np.random.default_rng(0))
    poor = replace(good.proposal, centre=good.proposal.centre + 0.8, root=1.5 * good.proposal.root)
    found = replace(good, proposal=poor).sample(20_001)
    values = np.moveaxis(SHAPES * np.exp(found.draws / np.sqrt(SHAPES)), -1, 0)
    assert found.efficiency < 0.4 and found.draws.shape == (4, 20_001, 3)
    assert (abs(values.mean(axis=(1, 2)) - SHAPES) < 4 * array_stats.mcse(values)).all()


@pytest.mark.parametrize(
    "density",
    [
        lambda z: -(z[:, 0] ** 2) / 2 - ((z[:, 1:] - 2 * z[:, :1] ** 2) ** 2).sum(axis=1) / 2,
        lambda z: (
            -(z[:, 0] ** 2) / 2 - (z[:, 1:] ** 2 * np.exp(-3 * z[:, :1]) + 3 * z[:, :1]).sum(axis=1) / 2
        ),
        lambda z: -np.log1p(z**2).sum(axis=1),
        lambda z: np.full(len(z), np.nan),
    ],
    ids=["banana", "funnel", "Cauchy", "nothing"],
)
def test_proposals_that_miss_the_density_are_refused(density):
    samplers = [Sampler.adapted(density, 6, np.random.default_rng(seed)) for seed in range(20)]
    assert not any(sampler and sampler.sample(1000) for sampler in samplers)


def test_nuts_takes_over_quietly_where_the_proposals_miss():
    fit = rc.fit(rc.read(shared("series/sp500_daily_1927.csv"))["2014":])
    found = fit.diagnostics
    assert (found.sampler, found.ok, found.divergences, found.acceptance) == ("nuts", True, 0, None)
    assert "(NUTS)" in found.verdict and not found.retried


def test_each_sampler_reports_its_own_diagnostics_and_no_others(sample_fit, tmp_path, capsys):
    fast, stats = sample_fit.summary["diagnostics"], set(sample_fit.trace["sample_stats"])
    assert (fast["sampler"], fast["divergences"], fast["min_bfmi"]) == ("metropolis", None, None)
    assert 0.7 < fast["acceptance"] < 1 and "accepted" in stats and not {"diverging", "energy"} & stats
    assert "Divergences" not in sample_fit.report(tmp_path / "report.html").read_text().split("<script")[0]
    (tmp_path / "nuts.toml").write_text('sampler.method = "nuts"')
    printed = command(capsys, "fit", "--spec", tmp_path / "nuts.toml", "--out", tmp_path / "run", "--json")[1]
    forced = json.loads(printed)["diagnostics"]
    assert (forced["sampler"], forced["divergences"], forced["acceptance"]) == ("nuts", 0, None)
    assert rc.load(tmp_path / "run").diagnostics.min_bfmi == forced["min_bfmi"] > 0.3


def standardised_gaps(one, other):
    """Of every parameter's mean, sd, and 5% and 95% quantiles, in Monte Carlo errors."""
    estimates = []
    for fit in (one, other):
        draws = np.array(list(fit.run.hmm.model.scalars(fit.run.posterior.draws).values())).reshape(
            -1, 4, 1000
        )
        flat = draws.reshape(len(draws), -1)
        values = [flat.mean(axis=1), flat.std(axis=1), *np.quantile(flat, [0.05, 0.95], axis=1)]
        kinds = [
            {"method": "mean"},
            {"method": "sd"},
            *({"method": "quantile", "prob": p} for p in (0.05, 0.95)),
        ]
        estimates.append((np.array(values), np.array([array_stats.mcse(draws, **kind) for kind in kinds])))
    return (estimates[0][0] - estimates[1][0]) / np.hypot(estimates[0][1], estimates[1][1])


@pytest.mark.slow
def test_it_matches_nuts_on_real_series():
    names = [
        "series/sp500_daily_1927",
        "series/wti_daily",
        "series/vvix_cboe",
        "series/eurusd_fred",
        "vix-daily",
    ]
    stocks = pd.read_csv(shared("panel/us_stocks.csv.gz"), index_col=0, parse_dates=True)
    every = [
        rc.read(),
        *(rc.read(shared(f"{name}.csv")) for name in names),
        *(stocks[n] for n in stocks.columns[:9]),
    ]
    fast = {
        n: fit
        for n, series in enumerate(every)
        if (fit := rc.fit(series)).diagnostics.sampler == "metropolis"
    }
    slow = {n: rc.fit(every[n], sampler={"method": "nuts"}) for n in fast}
    gaps = np.hstack([standardised_gaps(fast[n], slow[n]) for n in fast])
    sizes = [
        [(x.diagnostics.min_ess_bulk, x.diagnostics.min_ess_tail) for x in fits.values()]
        for fits in (fast, slow)
    ]
    ratios = np.median(np.divide(*sizes), axis=0)
    print(
        len(fast), "series;", gaps.size, "gaps;", np.sqrt(np.mean(gaps**2, axis=1)), abs(gaps).max(), ratios
    )
    assert ratios.min() > 0.95, "speed is not bought with fewer effective draws"
    assert len(fast) >= 10
    assert abs(gaps).max() < 4.5 and np.sqrt(np.mean(gaps**2, axis=1)).max() < 1.25
