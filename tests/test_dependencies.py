import ast
import sys
import tomllib
from importlib.metadata import packages_distributions, version

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_every_imported_library_is_declared():
    lines = PROJECT["dependencies"] + [
        line for extra in PROJECT["optional-dependencies"].values() for line in extra
    ]
    declared, owners = {canonicalize_name(Requirement(line).name) for line in lines}, packages_distributions()
    nodes = [node for path in ROOT.glob("src/**/*.py") for node in ast.walk(ast.parse(path.read_text()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported = {module.partition(".")[0] for module in modules} - {"regimecast", *sys.stdlib_module_names}
    assert [name for name in imported if declared.isdisjoint(map(canonicalize_name, owners[name]))] == []


@pytest.mark.parametrize("library", ["numba", "nutpie", "pymc", "pytensor", "yfinance"])
def test_a_library_whose_private_parts_we_use_is_held_to_the_tested_minor_release(library):
    (allowed,) = [
        each.specifier for each in map(Requirement, PROJECT["dependencies"]) if each.name == library
    ]
    tested = Version(version(library))
    bounds = {bound.operator: Version(bound.version) for bound in allowed}
    assert tested in allowed
    assert bounds[">="].release[:2] == (tested.major, tested.minor)
    assert bounds["<"].release == (tested.major, tested.minor + 1)
