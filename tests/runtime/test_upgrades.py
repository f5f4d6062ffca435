"""After an upgrade or an edit, nothing that was compiled from other source is loaded."""

import ast
import inspect
import os
from importlib import import_module
from pathlib import Path

import pytest
from numba.extending import is_jitted

from regimecast.runtime.sources import ALL_SOURCES, COMPILED_SOURCES, GRAPH_SOURCES, PACKAGE, Sources

pytestmark = pytest.mark.skipif(os.name != "posix", reason="relies on HOME")

CALLEE = """
import numba

@numba.njit
def factor():
    return 2
"""
CALLER = """
from regimecast.callee import factor
from regimecast.backend.jit import cached_jit

@cached_jit
def scale(x):
    return factor() * x
"""
# Prints the result, and whether it came from the cache.
SCALE = "from regimecast.caller import scale; print(scale(10), bool(scale.stats.cache_hits))"


@pytest.fixture
def with_kernel(install):
    """An install with a cached function that calls one in another file."""
    (install.package / "callee.py").write_text(CALLEE)
    (install.package / "caller.py").write_text(CALLER)
    return install


@pytest.mark.parametrize("locators", ["", "InTreeCacheLocator"])
def test_an_edit_to_a_callee_compiles_its_caller_again(with_kernel, locators):
    assert with_kernel.run(SCALE, NUMBA_CACHE_LOCATOR_CLASSES=locators) == "20 False"
    (with_kernel.package / "callee.py").write_text(CALLEE.replace("2", "3"))
    assert with_kernel.run(SCALE, NUMBA_CACHE_LOCATOR_CLASSES=locators) == "30 False"


def test_an_edit_to_plain_python_keeps_the_cache_and_a_new_version_does_not(with_kernel):
    assert with_kernel.run(SCALE) == "20 False"
    with (with_kernel.package / "errors.py").open("a") as file:
        file.write("# an edit\n")
    assert with_kernel.run(SCALE) == "20 True"
    metadata = with_kernel.package.with_name("regimecast-99.0.dist-info")
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: regimecast\nVersion: 99.0\n")
    assert with_kernel.run(SCALE) == "20 False"


def test_code_that_changed_under_a_running_process_is_not_cached_as_the_old_build(with_kernel):
    callee = with_kernel.package / "callee.py"
    upgrade = f"open({str(callee)!r}, 'w').write({CALLEE.replace('2', '3')!r})"
    assert with_kernel.run(f"import regimecast.backend.jit; {upgrade}; {SCALE}") == "30 False"
    callee.write_text(CALLEE)
    assert with_kernel.run(SCALE) == "20 False"


def test_a_moved_file_changes_the_digest():
    assert Sources({"model/ops.py": b"pass"}).digest != Sources({"models/ops.py": b"pass"}).digest


def test_the_digest_covers_every_kernel_and_the_constants_that_it_reads():
    needed = set()
    for name in ALL_SOURCES.contents.keys() - {"__main__.py"}:
        module = import_module(
            f"regimecast/{name}".removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        )
        imports = [x for x in ast.parse(ALL_SOURCES.contents[name]).body if isinstance(x, ast.ImportFrom)]
        origins = {alias.asname or alias.name: node.module for node in imports for alias in node.names}
        for value in vars(module).values():
            if is_jitted(value) and value.py_func.__module__ == module.__name__:
                needed.add(module.__name__)
                needed.update(origins[word] for word in value.py_func.__code__.co_names if word in origins)
    paths = [Path(inspect.getfile(import_module(name))) for name in needed if name.startswith("regimecast")]
    names = {path.relative_to(PACKAGE).as_posix() for path in paths}
    assert len(names) > 10
    assert names <= COMPILED_SOURCES.contents.keys() <= GRAPH_SOURCES.contents.keys()


def test_templates_are_compiled_again_when_their_options_change(install):
    (install.package / "reports" / "templates" / "trial.html").write_text("{{ text }}")
    script = "from regimecast.reports.pages import fragment; print(fragment('trial.html', text='<'))"
    assert install.run(script) == "&lt;"
    install.replace("autoescape=True", "autoescape=False")
    assert install.run(script) == "<"
    assert len(list(install.home.rglob("templates/*"))) == 1
