import errno
import json
import os
import shutil
import signal
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import ROOT, python

import regimecast as rc
from regimecast.api.runs import report_in_folder
from regimecast.reports.provenance import provenance
from regimecast.store.folder import RUN, Folder
from reports import variants

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"

# Dies at the nth change to the disk while it replaces the run in argv[1] by the one in argv[2].
KILLED_SAVE = """
import itertools, os, signal, sys
from pathlib import Path
from regimecast.store.folder import RUN, Folder

files, changes = {name: Path(sys.argv[2], name).read_bytes() for name in RUN.names}, itertools.count()

def die(event, arguments):
    writes = event == "open" and "w" in str(arguments[1])
    if (writes or event in ("os.rename", "os.mkdir", "os.rmdir")) and next(changes) == int(sys.argv[3]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die)
Folder(Path(sys.argv[1])).write(files)
"""


def files_of(run):
    return {name: Folder(run).file(name).read_bytes() for name in RUN.names}


def test_format_1_opens_whole_and_updates():
    fit, saved = rc.load(FORMAT_1), json.loads((FORMAT_1 / "summary.json").read_text())
    for key in ("observations", "last_date", "regimes", "transform"):
        assert fit.summary[key] == saved[key]
    assert fit.now.probabilities == pytest.approx(saved["now"]["probabilities"])
    assert np.allclose(fit.summary["posterior"]["A"]["mean"], saved["posterior"]["A"]["mean"])
    assert fit.em.log_likelihood == saved["em"]["log_likelihood"]
    assert fit.diagnostics.reweighted_steps == saved["diagnostics"]["reweighted_steps"] == 2
    assert fit.update(rc.read()[:403]).changes.new_observations == 1


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_a_kill_at_every_step_of_a_save_leaves_one_whole_run(sample_run, returns_fit, tmp_path):
    other = returns_fit.save(tmp_path / "other")
    versions, survivors = [files_of(sample_run), files_of(other)], set()
    for step in range(30):
        run = shutil.copytree(sample_run, tmp_path / str(step))
        done = python("-c", KILLED_SAVE, run, other, step)
        if done.returncode == 0:
            break
        assert done.returncode == -signal.SIGKILL, done.stderr
        assert len(rc.load(run).series) in (1259, 3000)
        survivors.add(versions.index(files_of(run)))
    assert survivors == {0, 1}


def test_a_full_disk_leaves_the_previous_run(sample_run, returns_fit, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run = shutil.copytree(sample_run, tmp_path / "run")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(rc.InputError, match="No space left"):
        returns_fit.save(run, report=False)
    assert files_of(run) == files_of(sample_run)
    assert not any(path.is_dir() for path in run.iterdir())


def test_saving_never_destroys_other_files(sample_fit, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "summary.json").write_text('{"mine": true}')
    with pytest.raises(rc.InputError, match=r"not a run, yet holds summary\.json"):
        sample_fit.save(tmp_path)
    with pytest.raises(rc.InputError, match="is a file"):
        sample_fit.save(tmp_path / "notes.txt" / "run")
    (tmp_path / "summary.json").unlink()
    sample_fit.save(tmp_path, report=False)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_newer_format_is_named(sample_run, tmp_path):
    with h5py.File(shutil.copy(sample_run / "fit.nc", tmp_path), "r+") as file:
        file.attrs["regimecast_format"] = 2
    with pytest.raises(rc.InputError, match=r"has format 2.*upgrade"):
        rc.load(tmp_path)


@pytest.mark.parametrize("damage", ["empty", "cut", "one draw"])
def test_damage_is_named(sample_fit, sample_run, tmp_path, damage):
    whole, draw = (sample_run / "fit.nc").read_bytes(), sample_fit.run.draws["mu"][5, 1].tobytes()
    cut = whole.rstrip(b"\0")[:-1]  # the file ends in padding, which holds nothing
    damaged = {"empty": b"", "cut": cut, "one draw": whole.replace(draw, bytes(8))}
    (tmp_path / "fit.nc").write_bytes(damaged[damage])
    with pytest.raises(rc.InputError, match="damaged"):
        rc.load(tmp_path)


def test_a_regime_name_cannot_become_a_formula(tmp_path):
    rc.fit(spec=rc.Spec(names=["=1+1", "@b", "c"], sampler={"draws": 300})).save(tmp_path, report=False)
    labels = {row.rsplit(",", 1)[1] for row in (tmp_path / "regimes.csv").read_text().splitlines()[1:]}
    assert labels == {"'=1+1", "'@b", "c"}


def test_the_run_of_another_series_is_set_aside(sample_fit, sample_run, returns_fit, tmp_path):
    run = shutil.copytree(sample_run, tmp_path / "run")
    renamed = replace(sample_fit.run.problem.reading, source="/elsewhere/today.csv")
    variants.changed(sample_fit, reading=renamed).save(run, report=False)
    assert not list(run.glob("replaced-*")), "the same data under another name"

    returns_fit.save(run, report=False)
    returns_fit.save(run, report=False)
    (kept,) = run.glob("replaced-vix-*.nc")
    assert len(list(run.glob("*.nc"))) == 2
    assert rc.load(kept).series.equals(sample_fit.series)


def test_a_run_without_its_summary_is_not_lost(sample_fit, sample_run, returns_fit, tmp_path):
    run = shutil.copytree(sample_run, tmp_path / "run")
    (run / "summary.json").unlink()
    report_in_folder(run, None, None)
    assert not list(run.glob("replaced-*"))

    (run / "summary.json").unlink()
    returns_fit.save(run, report=False)
    (kept,) = run.glob("replaced-*.nc")
    assert rc.load(kept).series.equals(sample_fit.series)


def test_history_that_a_rolling_export_dropped_is_kept_and_named(sample_fit, tmp_path):
    export, run = tmp_path / "vix.csv", tmp_path / "run"
    rolling = pd.concat([sample_fit.series[-400:], pd.Series([24.0], [pd.Timestamp("2019-01-04")])])
    rolling.to_csv(export)
    updated = variants.with_reading(sample_fit, source=str(export)).update()
    assert provenance(updated.run).command == 'regimecast.fit(series, "spec.toml", seed=1)'
    for _ in range(2):
        updated.save(run, report=False)
    assert not list(run.glob("replaced-*"))

    rc.fit(export, rc.Spec(sampler={"draws": 300})).save(run, report=False)
    (kept,) = run.glob("replaced-*.nc")
    assert len(rc.load(kept).series) == 1260


def test_a_report_needs_a_file_name(sample_fit):
    with pytest.raises(rc.InputError, match="is a folder"):
        sample_fit.report(".")


def test_every_stored_array_has_a_checksum(sample_run):
    with h5py.File(sample_run / "fit.nc") as file:
        file.visit((names := []).append)
        arrays = [item for item in map(file.get, names) if isinstance(item, h5py.Dataset) and item.ndim]
        assert "/chains/diverging" in [array.name for array in arrays]
        assert [array.name for array in arrays if array.dtype.kind != "O" and not array.fletcher32] == []


@pytest.mark.parametrize(("first", "step"), [("1600-01-01", "MS"), ("1700-01-01", "YS")])
def test_dates_far_from_today_are_stored_and_forecast(returns_fit, tmp_path, first, step):
    index = pd.date_range(first, periods=len(returns_fit.series), freq=step, name="date", unit="us")
    loaded = rc.load(variants.with_index(returns_fit, index).save(tmp_path, report=False))
    pd.testing.assert_index_equal(loaded.series.index, index, exact=True, check_freq=False)
    assert loaded.forecast(2).quantiles.index[0] == index[-1] + index.freq


def test_either_netcdf_library_reads_the_same_run(sample_forecast, tmp_path):
    events = {"2016-06-24": "référendum 🗳"}
    (path := tmp_path / "fit.nc").write_bytes(sample_forecast.with_events(events).files(False)["fit.nc"])
    one, other = (xr.load_datatree(path, engine=engine) for engine in ("netcdf4", "h5netcdf"))
    assert one.equals(other)
    assert one["events"]["label"].item() == events["2016-06-24"]
    assert np.array_equal(other["posterior"]["mu"], sample_forecast.trace["posterior"]["mu"])
