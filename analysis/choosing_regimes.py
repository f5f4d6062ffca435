"""Do `compare` and `regimes="auto"` find the number of regimes that was planted?"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Annotated, Literal

import numpy as np
from typer import Argument

import regimecast as rc
from regimecast.cli import run_script


def choice(method, planted, seed):
    A = np.where(np.eye(planted), 0.95, 0.05 / (planted - 1)) if planted > 1 else [[1.0]]
    series = rc.simulate(A, 3.0 * np.arange(planted), np.ones(planted), 1000, seed)["value"]
    if method == "auto":
        return rc.fit(series, seed=seed, regimes="auto", transform="level").spec.regimes
    result = rc.compare(series, rc.Spec(transform="level"), range(1, planted + 2), start=700, seed=seed)
    return int(result.table["regimes"][result.choice])


def main(
    method: Annotated[Literal["auto", "compare"], Argument()] = "auto",
    seeds: Annotated[int, Argument(min=1)] = 10,
    counts: Annotated[list[int] | None, Argument(min=1, max=5)] = None,
):
    """Plants each count of regimes, on that many SEEDS, and lets METHOD choose.

    Means lie three sds apart, a visit lasts 20 steps, and there are 1,000 steps. `compare` scores the
    last 300, and its candidates run from one regime to one more than was planted.
    """
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for planted in counts or (1, 2, 3, 4):
            chosen = list(
                (pool.map if seeds > 1 else map)(choice, [method] * seeds, [planted] * seeds, range(seeds))
            )
            print(
                f"Planted {planted}: chosen {chosen}, right on {chosen.count(planted)} of {seeds}", flush=True
            )


if __name__ == "__main__":
    run_script(main)
