import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import python

import regimecast as rc


@dataclass
class Install:
    """A copy of the package that a test may change, for a user with an empty home."""

    package: Path
    home: Path
    environment: dict

    def run(self, script, **variables):
        done = python("-c", script, env=self.environment | variables, cwd=self.home)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def replace(self, old, new):
        paths = [path for path in self.package.rglob("*.py") if old in path.read_text()]
        assert paths, f"the source has no {old!r}"
        for path in paths:
            path.write_text(path.read_text().replace(old, new))

    def move(self, old_name, new_name):
        """Rename a module's file, and nothing that imports it."""
        (path,) = self.package.rglob(f"{old_name}.py")
        path.rename(path.with_stem(new_name))


@pytest.fixture
def install(tmp_path):
    package = tmp_path / "site" / "regimecast"
    shutil.copytree(Path(rc.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "home").mkdir()
    (tmp_path / "tmp").mkdir()
    kept = {key: x for key, x in os.environ.items() if not key.startswith(("NUMBA_", "PYTENSOR", "XDG_"))}
    own = {
        "HOME": str(tmp_path / "home"),
        "PYTHONPATH": str(package.parent),
        "TMPDIR": str(tmp_path / "tmp"),
        "PYTHONDONTWRITEBYTECODE": "1",  # Python's own cache misses an edit of the same size and second
    }
    return Install(package, tmp_path / "home", kept | own)
