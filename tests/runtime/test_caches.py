"""Compilation with nowhere to write, and by two processes at once."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import python

import regimecast as rc

pytestmark = pytest.mark.skipif(os.name != "posix", reason="relies on POSIX paths and owners")

# Both processes read the cache's index before either writes it, unless a lock makes one wait.
RACER = """
import sys, time
from pathlib import Path
from numba.core.caching import IndexDataCacheFile as Files
from regimecast.runtime.caches import cached_jit

def late(self, overloads, write=Files._save_index):
    time.sleep(1)
    write(self, overloads)

Files._save_index = late

@cached_jit
def half(x):
    return x / 2

if len(sys.argv) == 1:
    print(half(3), half(5.0), sum(half.stats.cache_hits.values()))
else:
    cached_jit(lambda: 0)()
    Path(sys.argv[1]).touch()
    while not (Path("3").exists() and Path("5.0").exists()):
        time.sleep(0.01)
    half(eval(sys.argv[1]))
"""


@pytest.fixture
def read_only(tmp_path):
    """An install and a home in which not even root can make a folder, since files stand in the way."""
    package = tmp_path / "site" / "regimecast"
    shutil.copytree(Path(rc.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    (tmp_path / "tmp").mkdir()
    kept = {key: x for key, x in os.environ.items() if not key.startswith(("NUMBA_", "PYTENSOR", "XDG_"))}
    return kept | {"HOME": os.devnull, "PYTHONPATH": str(package.parent), "TMPDIR": str(tmp_path / "tmp")}


def test_a_read_only_install_and_home_get_a_private_cache(read_only, tmp_path):
    script = (
        "import regimecast as rc; rc.marginal_logp; print(rc.markov.stationary([[0.9, 0.1], [0.5, 0.5]])[1])"
    )
    done = python("-c", script, env=read_only)
    assert float(done.stdout or "nan") == pytest.approx(1 / 6), done.stderr
    (private,) = (tmp_path / "tmp").glob("regimecast-*")
    assert private.stat().st_mode & 0o777 == 0o700
    assert list(private.glob("numba/*/*.nbc")) and (private / "pytensor" / "numba").is_dir()


def test_a_folder_that_others_can_write_to_is_never_the_cache(read_only, tmp_path):
    (planted := tmp_path / "tmp" / f"regimecast-{os.getuid()}").mkdir()
    planted.chmod(0o777)
    done = python("-c", "import regimecast as rc; rc.markov.stationary([[1.0]])", env=read_only)
    assert done.returncode == 0, done.stderr
    assert list((tmp_path / "tmp").rglob("*")) == [planted]


@pytest.mark.slow
def test_the_main_job_needs_only_its_output_and_a_temporary_folder(read_only, tmp_path):
    done = python("-m", "regimecast", "fit", "--out", tmp_path / "run", env=read_only)
    assert (done.returncode, "regime high" in done.stdout) == (0, True), done.stderr
    assert "Warning" not in done.stderr


def test_two_first_compilations_at_once_leave_a_sound_cache(tmp_path):
    (script := tmp_path / "racer.py").write_text(RACER)
    racers = [subprocess.Popen([sys.executable, script, value], cwd=tmp_path) for value in ("3", "5.0")]
    assert [racer.wait(timeout=120) for racer in racers] == [0, 0]
    assert python(script).stdout.split() == ["1.5", "2.5", "2"]
