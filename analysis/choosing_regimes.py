"""Does `compare` find the number of regimes that was planted?

python analysis/choosing_regimes.py [SEEDS] [PLANTED...]

Means lie three sds apart, a visit lasts 20 steps, and the last 300 of 1,000 steps are scored. The
candidates run from one regime to one more than was planted.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import regimecast as rc


def choice(planted, seed):
    A = np.where(np.eye(planted), 0.95, 0.05 / (planted - 1))
    series = rc.simulate(A, 3.0 * np.arange(planted), np.ones(planted), 1000, seed)["value"]
    result = rc.compare(series, rc.Spec(transform="level"), range(1, planted + 2), start=700, seed=seed)
    return int(result.table["regimes"][result.choice])


if __name__ == "__main__":
    seeds, *counts = [int(word) for word in sys.argv[1:]] or [10]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for planted in counts or (2, 3, 4):
            chosen = list((pool.map if seeds > 1 else map)(choice, [planted] * seeds, range(seeds)))
            print(
                f"Planted {planted}: chosen {chosen}, right on {chosen.count(planted)} of {seeds}", flush=True
            )
