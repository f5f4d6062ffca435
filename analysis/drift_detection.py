"""How soon does the drift alarm notice that A has changed, and how often does it cry wolf?"""

from typing import Annotated

import numpy as np
import pandas as pd
from typer import Argument

import regimecast as rc
from regimecast import markov
from regimecast.cli import run_script

MU, SIGMA, CHANGE = np.array([12.0, 18.0, 28.0]), np.array([1.2, 1.6, 3.0]), 500


def switching(chance):
    return np.where(np.eye(3), 1 - chance, chance / 2)


def main(trials: Annotated[int, Argument(min=1)] = 100):
    """One model is fitted on 3,000 steps, and stays as it was fitted.

    Each of the TRIALS runs on for 500 steps under the same A, then for 500 in which regimes switch far
    more often.
    """
    past = rc.simulate(switching(0.02), MU, SIGMA, 3000, seed=0)["value"]
    fit = rc.fit(past, rc.Spec(transform="level"))

    rows, rng = [], np.random.default_rng(1)
    for chance in (0.1, 0.2, 0.4):
        A = np.repeat([switching(0.02), switching(chance)], CHANGE, axis=0)
        paths = [markov.simulate(fit.filtered.iloc[-1], A, 2 * CHANGE, rng) for _ in range(trials)]
        evidence = np.array([fit.drift(np.r_[past, rng.normal(MU[p], SIGMA[p])])[len(past) :] for p in paths])
        for threshold in (3, 4.5, 6, 8):
            before, after = np.split(evidence > threshold, [CHANGE], axis=1)
            delays = np.where(after.any(axis=1), after.argmax(axis=1) + 1, np.inf)
            rows.append(
                (chance, threshold, before.any(axis=1).mean(), after.any(axis=1).mean(), np.median(delays))
            )

    columns = ["new switch chance", "threshold", "false alarm in 500 steps", "detected", "median delay"]
    print(pd.DataFrame(rows, columns=columns).to_string(index=False))
    print("The alarm's own threshold is 6. Before the change, the chance of a switch is 0.02.")


if __name__ == "__main__":
    run_script(main)
