"""Plant three regimes, fit them, and see how near the fit comes to the truth."""

from typing import Annotated

import numpy as np
from typer import Argument

import regimecast as rc
from regimecast.cli import run_script


def main(steps: Annotated[int, Argument(min=100)] = 3000, seed: int = 7):
    """Plants three regimes of a level, in that many STEPS."""
    A = np.array([[0.97, 0.025, 0.005], [0.02, 0.96, 0.02], [0.005, 0.045, 0.95]])
    mu, sigma = np.array([12.0, 17.0, 26.0]), np.array([1.5, 2.0, 5.0])
    planted = rc.simulate(A, mu, sigma, steps, seed)

    fit = rc.fit(planted["value"], rc.Spec(transform="level"))
    table = fit.em.table[["mean", "lower", "upper"]].assign(truth=np.concatenate([mu, sigma, A], axis=None))
    table["covered"] = table["truth"].between(table["lower"], table["upper"])
    print(table.round(4))
    print(f"The 90% intervals cover {table['covered'].sum()} of {len(table)} planted values.")

    truth = np.array(fit.spec.regime_names)[planted["regime"]]
    for kind, labels in (("Filtering", fit.filtered.idxmax(axis="columns")), ("Viterbi", fit.viterbi)):
        print(f"{kind} labels {np.mean(labels == truth):.1%} of steps correctly.")
    print(fit.diagnostics.verdict)


if __name__ == "__main__":
    run_script(main)
