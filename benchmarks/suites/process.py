"""Whole processes, from start to exit."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numba.core import event

import regimecast as rc
from benchmarks import series
from benchmarks.bench import Bench, agree
from benchmarks.table import Row
from benchmarks.timing import python, regimecast

_NEW_DAYS = 16  # few enough for an update to reweight its draws


def rows(bench: Bench) -> Iterator[Row]:
    seconds = min(regimecast("--help").seconds for _ in range(bench.pick(5, 1)))
    yield Row("`regimecast --help`", seconds, at_most=0.3)
    with bench.optional(), tempfile.TemporaryDirectory() as folder:
        yield from _daily_use(bench, Path(folder))
    yield Row("A second fit in one process, on other data", _recompilations(), unit="compilations", at_most=0)


def _daily_use(bench: Bench, folder: Path) -> Iterator[Row]:
    vix, repeats = series.vix(bench), range(bench.pick(3, 1))
    source, run = folder / "vix.csv", folder / "run"
    caches = {"NUMBA_CACHE_DIR": f"{folder}/numba", "PYTENSOR_FLAGS": f"base_compiledir={folder}/pytensor"}
    command = partial(regimecast, environment=caches)

    vix.to_csv(source)
    first = command("fit", source, "--end", vix.index[-1 - _NEW_DAYS].date(), "--out", run)
    yield Row("The first fit ever, with empty caches", first.seconds, at_most=35)
    yield Row("Its peak memory", first.peak_gb, unit="GB", at_most=1.5)

    fits = []
    for repeat in repeats:
        # Other values and another length, which no cache can have seen.
        unseen = folder / f"vix-{repeat}.csv"
        (vix * np.random.default_rng(repeat).lognormal(0, 1e-3, len(vix))).iloc[repeat:].to_csv(unseen)
        fits.append(command("fit", unseen, "--out", folder / f"run-{repeat}"))
    fit = min(fits)
    imports = min(python("-c", "import pymc, nutpie, arviz").seconds for _ in repeats)
    against = {"`import pymc, nutpie, arviz`": imports}
    yield Row("`fit` of a new series, with its report", fit.seconds, against, times_as_long=2.2)
    yield Row("Its peak memory", max(each.peak_gb for each in fits), unit="GB", at_most=1.5)

    now = min(command("now", run).seconds for _ in range(5))
    pandas = min(python("-c", "import pandas").seconds for _ in range(5))
    yield Row("`now`", now, {"`import pandas`": pandas}, at_most=pandas + 0.2)

    # The first update may compile what a fit does not need, so each works on a copy and the quickest counts.
    copies = [shutil.copytree(run, folder / f"updated-{repeat}") for repeat in range(2)]
    update = min(command("update", copy, source).seconds for copy in copies)
    before, after = (json.loads((place / "summary.json").read_text()) for place in (run, copies[0]))
    agree("observations after the update", after["observations"], len(vix), 0)
    agree(
        "the time of sampling, which a refit changes", *(s["seconds"]["sampling"] for s in (before, after)), 0
    )
    yield Row(f"`update` by {_NEW_DAYS} days, with its report", update, against, times_as_long=1)

    # The first of these compiles the dynamic model.
    first, later = (command("forecast", copy).seconds for copy in copies)
    yield Row("A run's first `forecast`, which fits the dynamic model", later)
    yield Row("The same, the first time ever", first)


def _recompilations() -> int:
    _ = rc.fit("sample:vix").summary
    # Numba takes this lock to compile, and also to load compiled code from its cache.
    with event.install_recorder("numba:compiler_lock") as recorder:
        _ = rc.fit(np.exp(series.simulated(1500)), rc.Spec(transform="log")).summary
    return sum(happening.is_start for _, happening in recorder.buffer)
