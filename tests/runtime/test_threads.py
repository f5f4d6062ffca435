"""Fits share a process without sharing state."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import python
from threadpoolctl import threadpool_info

import regimecast as rc
from regimecast.api.resolving import resolve_problem
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.runtime import parallel

SPEC = rc.Spec(transform="log", sampler={"draws": 300})
SERIES = [rc.read()[first:] * factor for first, factor in ((0, 1), (100, 3), (200, 0.1))]

FROM_A_COLD_START = """
from concurrent.futures import ThreadPoolExecutor
import regimecast as rc

def fit(first):
    return rc.fit(rc.read()[first:], rc.Spec(regimes=2 + first % 2, sampler={"draws": 300})).table

with ThreadPoolExecutor(4) as pool:
    tables = list(pool.map(fit, range(4)))
assert all(table.equals(fit(first)) for first, table in enumerate(tables))
"""


@pytest.fixture
def frequent_switches():
    """Threads trade places so often that any state which they share is soon mixed up."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def test_conversions_in_threads_use_their_own_models_data(frequent_switches):
    densities = [LogDensity(resolve_problem(series, SPEC, None).hmm) for series in SERIES] * 40
    point = np.arange(12.0)[None]

    def there_and_back(density):
        params = {name: x[0] for name, x in density.constrain(point).items()}
        return np.r_[params["mu"], density.unconstrain(params)]

    with ThreadPoolExecutor(6) as pool:
        assert np.array_equal(list(pool.map(there_and_back, densities)), list(map(there_and_back, densities)))


@pytest.mark.slow
def test_fits_in_threads_are_the_fits_in_turn(frequent_switches):
    def table(series):
        return rc.fit(series, SPEC, seed=3).table

    with ThreadPoolExecutor(3) as pool:
        assert [
            a.equals(b) for a, b in zip(list(pool.map(table, SERIES)), map(table, SERIES), strict=True)
        ] == [True] * 3


@pytest.mark.slow
def test_threads_may_be_the_first_to_import_and_compile():
    done = python("-c", FROM_A_COLD_START)
    assert done.returncode == 0, done.stderr


def test_blas_stays_limited_until_the_last_fit_ends():
    def threads():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    before, first, second = threads(), parallel.single_threaded_blas(), parallel.single_threaded_blas()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert set(threads()) == {1}
    assert threads() == before


@pytest.mark.parametrize("processes", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_fit_is_saved_inside_a_users_own_dask_worker(sample_fit, tmp_path, processes):
    def save(run, folder):
        return rc.load(rc.Fit(run).save(folder, report=False)).now

    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    size = {"n_workers": 1, "threads_per_worker": 2, "processes": processes}
    with (
        LocalCluster(host="127.0.0.1", protocol="tcp", **size, **quiet) as cluster,
        Client(cluster) as client,
    ):
        saved = [client.submit(save, sample_fit.run, tmp_path / name) for name in "ab"]
        assert [(now.regime, now.since) for now in client.gather(saved)] == [
            ("high", sample_fit.now.since)
        ] * 2


def test_items_made_ahead_come_in_order_and_stop_when_no_longer_wanted():
    assert list(parallel.ahead(iter(range(10)), 3)) == list(range(10))
    endless = itertools.count()
    assert next(parallel.ahead(endless, 5)) == 0
    assert next(endless) <= 11
