import errno
import os
import shutil
import signal

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import python

import regimecast as rc
from regimecast.store import netcdf
from regimecast.store.folder import RUN, Folder
from reports import variants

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
        file.attrs["regimecast_format"] = 99
    with pytest.raises(rc.InputError, match=r"has format 99.*upgrade"):
        rc.load(tmp_path)


@pytest.mark.parametrize("damage", ["empty", "cut", "one draw"])
def test_damage_is_named(sample_fit, sample_run, tmp_path, damage):
    whole, draw = (sample_run / "fit.nc").read_bytes(), sample_fit.run.posterior.draws["mu"][5, 1].tobytes()
    cut = whole.rstrip(b"\0")[:-1]  # the file ends in padding, which holds nothing
    damaged = {"empty": b"", "cut": cut, "one draw": whole.replace(draw, bytes(8))}
    (tmp_path / "fit.nc").write_bytes(damaged[damage])
    with pytest.raises(rc.InputError, match="damaged"):
        rc.load(tmp_path)


def test_a_regime_name_cannot_become_a_formula(tmp_path):
    rc.fit(spec=rc.Spec(names=["=1+1", "@b", "c"], sampler={"draws": 300})).save(tmp_path, report=False)
    labels = {row.rsplit(",", 1)[1] for row in (tmp_path / "regimes.csv").read_text().splitlines()[1:]}
    assert labels == {"'=1+1", "'@b", "c"}


def test_a_report_needs_a_file_name(sample_fit):
    with pytest.raises(rc.InputError, match="is a folder"):
        sample_fit.report(".")


def test_every_stored_array_has_a_checksum(sample_run):
    with h5py.File(sample_run / "fit.nc") as file:
        file.visit((names := []).append)
        arrays = [item for item in map(file.get, names) if isinstance(item, h5py.Dataset) and item.ndim]
        assert "/chains/accepted" in [array.name for array in arrays]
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


@pytest.mark.parametrize(("fault", "raised"), [(AttributeError, AttributeError), (KeyError, rc.InputError)])
def test_a_fault_while_loading_is_not_blamed_on_the_file(fault, raised, sample_run, monkeypatch):
    def faulty(tree):
        raise fault("spec")

    monkeypatch.setattr(netcdf, "from_tree", faulty)
    with pytest.raises(raised) as caught:
        rc.load(sample_run)
    assert "damaged" not in str(caught.value)
