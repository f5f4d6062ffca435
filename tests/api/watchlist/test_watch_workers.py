"""Real workers, some of which die."""

import multiprocessing
import operator
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from support import python

import regimecast as rc
from regimecast.api.watchlist import workers
from regimecast.api.watchlist.sources import gather

SPEC = rc.Spec(transform="log", sampler={"draws": 300})


@pytest.fixture
def files(tmp_path):
    vix, files = rc.read("sample:vix"), [tmp_path / f"{n}.csv" for n in range(2)]
    for n, file in enumerate(files):
        vix[-500 - n :].to_csv(file)
    return files


def test_a_local_worker_is_kept_until_it_dies_and_then_replaced(tmp_path):
    dies_once = f"import os\nif not os.path.exists(p := {str(tmp_path / 'died')!r}): os.mkdir(p); os._exit(1)"
    with closing(workers.Processes(2)) as pool:
        first = pool.call(operator.call, os.getpid)
        with pytest.raises(rc.InputError, match="unexpected ValueError"):
            pool.call(int, "x")
        assert pool.call(operator.call, os.getpid) == first
        assert pool.call(exec, dies_once) is None
        assert (tmp_path / "died").exists()
        with pytest.raises(rc.InputError, match="died more than once"):
            pool.call(os._exit, 1)


@pytest.mark.parametrize("seconds_until_the_next_task", [0, 0.5])
def test_a_local_worker_that_dies_while_idle_is_replaced(seconds_until_the_next_task):
    with closing(workers.Processes(1)) as pool:
        pid = pool.call(operator.call, os.getpid)
        (worker,) = [child for child in multiprocessing.active_children() if child.pid == pid]
        worker.kill()
        time.sleep(seconds_until_the_next_task)
        larger_than_a_pipe = bytes(2**22)
        assert pool.call(len, larger_than_a_pipe) == 2**22


def test_closing_local_workers_abandons_their_calls_and_leaves_no_process(tmp_path):
    started = tmp_path / "started"
    earlier_children = set(multiprocessing.active_children())
    with ThreadPoolExecutor() as thread, closing(workers.Processes(1)) as pool:
        call = thread.submit(pool.call, exec, f"import os, time; os.mkdir({str(started)!r}); time.sleep(100)")
        while not (started.exists() or call.done()):
            time.sleep(0.05)
        pool.close()
        with pytest.raises(rc.InputError, match="stopped"):
            call.result(timeout=30)
    assert set(multiprocessing.active_children()) <= earlier_children


def test_a_local_worker_returns_a_run_s_files(sample_run, tmp_path):
    run = shutil.copytree(sample_run, tmp_path / gather(["sample:vix"])[0].folder)
    (run / "regimes.csv").unlink()
    (row,) = rc.watch("sample:vix", tmp_path).rows
    assert (row.action, row.error, row.sample) == ("unchanged", None, True)
    assert (run / "regimes.csv").read_text() == (sample_run / "regimes.csv").read_text()


@pytest.fixture
def cluster(tmp_path_factory):
    """A client, and two worker processes by name, each in a folder of its own."""
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with ExitStack() as stack:
        scheduler = stack.enter_context(LocalCluster(n_workers=0, host="127.0.0.1", **quiet))
        processes = {}
        for name in ("one", "two"):
            command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
            command += ["--name", name, "--nthreads", "1", "--no-nanny", "--host", "127.0.0.1"]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            processes[name] = stack.enter_context(
                subprocess.Popen(command, cwd=tmp_path_factory.mktemp(name))
            )
            stack.callback(processes[name].kill)
        client = stack.enter_context(Client(scheduler, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, processes


@pytest.mark.slow
def test_a_cluster_finishes_though_a_worker_is_killed(cluster, files, tmp_path, monkeypatch):
    client, processes = cluster
    monkeypatch.chdir(tmp_path)  # so that "out" means nothing to a worker
    with ThreadPoolExecutor() as thread:
        watching = thread.submit(rc.watch, files, "out", SPEC, 5, scheduler=client.scheduler.address)
        while not (busy := [address for address, tasks in client.processing().items() if tasks]):
            assert not watching.done(), watching.result()
            time.sleep(0.05)
        processes[client.scheduler_info(n_workers=2)["workers"][busy[0]]["name"]].kill()
        rows = watching.result(timeout=300).rows
    assert len(client.nthreads()) == 1
    assert [(row.action, row.error) for row in rows] == [("fitted", None)] * 2
    # In a process of its own, since one that has just compiled can round differently.
    python(
        "-m",
        "regimecast",
        "fit",
        files[1],
        "--transform=log",
        "--set=sampler.draws=300",
        "--seed=5",
        "--out=here",
    )
    there, here = rc.load(Path("out", rows[1].run)), rc.load("here")
    assert there.run.posterior.draws["mu"] == pytest.approx(here.run.posterior.draws["mu"])

    files[0].write_text(files[0].read_text() + "2019-01-04,21.38\n")
    rows = rc.watch(files, "out", scheduler=client.scheduler.address).rows
    assert [(row.action, row.date) for row in rows] == [
        ("updated", "2019-01-04"),
        ("unchanged", "2019-01-03"),
    ]


def test_an_absent_scheduler_or_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused, pytest.raises(rc.InputError, match="cannot reach a Dask scheduler"):
        unused.bind(("127.0.0.1", 0))
        rc.watch("sample:vix", tmp_path, scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(rc.InputError, match=r"regimecast\[cluster\]"):
        rc.watch("sample:vix", tmp_path, scheduler="unused")


@pytest.mark.slow
def test_a_watchlist_ends_and_is_written_though_the_scheduler_dies(files, tmp_path):
    with ExitStack() as stack:
        card, quiet = (
            tmp_path / "scheduler.json",
            ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        )
        scheduler, _ = processes = [
            stack.enter_context(
                subprocess.Popen(
                    [
                        sys.executable,
                        "-m",
                        f"distributed.cli.dask_{name}",
                        "--scheduler-file",
                        card,
                        *quiet,
                        *more,
                    ]
                )
            )
            for name, more in (("scheduler", ["--port", "0"]), ("worker", ["--no-nanny", "--nthreads", "1"]))
        ]
        for process in processes:
            stack.callback(process.kill)
        client = stack.enter_context(Client(scheduler_file=str(card), timeout=60, set_as_default=False))
        client.wait_for_workers(1, timeout=120)
        watching = stack.enter_context(ThreadPoolExecutor()).submit(
            rc.watch, files, tmp_path / "out", SPEC, scheduler=client.scheduler.address
        )
        while not any(client.processing().values()):
            assert not watching.done(), watching.result()
            time.sleep(0.05)
        client.close()
        scheduler.kill()
        rows = watching.result(timeout=90).rows
    assert {row.error for row in rows} == {"the connection to the Dask scheduler was lost"}
    assert (tmp_path / "out" / "report.html").exists()
