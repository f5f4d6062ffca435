"""Only `backend` uses what Numba, PyTensor, PyMC and nutpie do not offer to the public."""

import ast

import pytest

from regimecast.runtime.sources import ALL_SOURCES

LIBRARIES = {"llvmlite", "numba", "nutpie", "pymc", "pytensor"}

# Every name that these modules hold directly counts as public, unless it starts with an underscore.
PUBLIC_MODULES = {
    "numba",
    "numba.extending",
    "numba.types",
    "nutpie",
    "pymc",
    "pymc.distributions.transforms",
    "pytensor",
    "pytensor.config",
    "pytensor.gradient",
    "pytensor.graph",
    "pytensor.tensor",
    "pytensor.tensor.random",
}
PUBLIC_NAMES = {
    "nutpie.compiled_pyfunc.from_pyfunc",
    "pymc.distributions.shape_utils.change_dist_size",
    "pytensor.compile.builders.OpFromGraph",
    "pytensor.compile.mode.Mode",
    "pytensor.scalar.basic.Log",
    "pytensor.scalar.basic.Log.resolve_dtypes",
    "pytensor.scalar.basic.UnaryScalarOp",
    "pytensor.tensor.elemwise.Elemwise",
    "pytensor.tensor.random.op.RandomVariable",
    "pytensor.tensor.random.op.RandomVariable.__props__",
}


def library_names(source):
    """List the full names of all that the source imports from the libraries, or reaches through an import."""
    nodes = list(ast.walk(ast.parse(source)))
    names = set()
    bound = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                names.add(alias.name)
                package = alias.name.partition(".")[0]
                bound[alias.asname or package] = alias.name if alias.asname else package
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                names.add(f"{node.module}.{alias.name}")
                bound[alias.asname or alias.name] = f"{node.module}.{alias.name}"
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            if first in bound and "(" not in rest:
                names.add(f"{bound[first]}.{rest}")
    return {name for name in names if name.partition(".")[0] in LIBRARIES}


def is_public(name):
    if name in PUBLIC_MODULES or name in PUBLIC_NAMES:
        return True
    module, _, last = name.rpartition(".")
    return module in PUBLIC_MODULES and not last.startswith("_")


def private_names(source):
    return sorted(name for name in library_names(source) if not is_public(name))


def test_no_file_outside_the_backend_uses_a_private_interface():
    found = {}
    for path, source in ALL_SOURCES.contents.items():
        names = private_names(source)
        if names and not path.startswith("backend/"):
            found[path] = names
    assert found == {}


@pytest.mark.parametrize(
    "source",
    [
        "from numba.core.caching import Cache",
        "import pytensor.link.numba.cache",
        "from pymc.distributions.transforms import _default_transform",
        "import pymc as pm; pm.distributions.distribution.support_point",
        "from pytensor import config; config._config_var_dict",
        "def late():\n    from nutpie.compile_pymc import CompiledPyMCModel",
    ],
)
def test_the_check_sees_each_way_to_reach_a_private_name(source):
    assert private_names(source)
