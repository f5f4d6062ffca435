"""PyTensor's cache is shared by every project and release, so none of them may load an entry of ours."""

import os

import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.builders import OpFromGraph
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS
from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key

import regimecast as rc
from regimecast.backend import pytensor_numba
from regimecast.model.graph.stationary import stationary
from regimecast.model.kernels import ops
from regimecast.runtime.sources import Sources

pytestmark = pytest.mark.skipif(os.name != "posix", reason="relies on HOME")

A = pt.dmatrix("A")
GRAPHS = {
    "likelihood": lambda: rc.marginal_logp(A[0], A, A),
    "in a fused loop": lambda: ops.quick_log(A + 1).sum(),
    "in a batch": lambda: pt.vectorize(rc.marginal_logp, "(k),(k,k),(t,k)->()")(A, A, A),
    "in an inner graph": lambda: OpFromGraph([A], [stationary(A)], inline=False)(A),
    "in a scan": lambda: pytensor.scan(lambda x: x * stationary(x), None, A, n_steps=2, return_updates=False),
}

# Prints the first share of the stationary distribution, and whether the graph came from the cache.
USERS_GRAPH = """
import pytensor, pytensor.tensor as pt
from regimecast.model.graph.{module} import stationary
A = pt.dmatrix()
function = pytensor.function([A], stationary(A)[0] * 4)
print(function([[0.9, 0.1], [0.3, 0.7]]).round(6), bool(function.vm.jit_fn.stats.cache_hits))
"""
OTHER_PROJECT = """
import sys
sys.modules["regimecast"] = None  # as if it were not installed
import pymc as pm
with pm.Model() as model:
    pm.Dirichlet("A", [[8.0, 1.0], [1.0, 8.0]])
    pm.Gamma("rate", [2, 10], 1)
print(model.compile_dlogp()(model.initial_point()).shape)
"""
# Any entry of the shared cache may name a module that is gone, so a fit must open none.
FIT = """
import os, sys
import pymc
import regimecast as rc

def refuse_shared_entries(event, arguments):
    if event == "open" and str(arguments[0]).startswith(os.environ["SHARED"]):
        assert not str(arguments[0]).endswith((".nbi", ".nbc")), arguments[0]

sys.addaudithook(refuse_shared_entries)
fit = rc.fit(forecaster=False)
print(fit.now.regime, fit.to_arviz(draws=5)["prior"].sizes["draw"], rc.build_model()["y"].name)
"""
REFUSE_ENTRIES = """
import os, sys

def refuse_entries(event, arguments):
    if event == "open":
        assert os.path.basename(str(arguments[0])) not in {names}, arguments[0]

sys.addaudithook(refuse_entries)
"""
USERS_MODEL = """
import pymc as pm
import regimecast as rc
with pm.Model():
    A = pm.Dirichlet("A", [[8.0, 1.0], [1.0, 8.0]])
    rate = pm.Gamma("rate", [2, 10], 1)
    rc.HiddenMarkov("y", A, pm.Poisson.dist(rate), observed=[1, 0, 2, 9, 12, 8, 1])
    trace = pm.sample(20, tune=20, chains=1, random_seed=1, progressbar=False)
print(trace.posterior["rate"].shape)
"""


def key_of(output):
    """Link a graph, which compiles nothing yet, and return the key of its entry, if it has one."""
    function = pytensor.function([A], output, mode="NUMBA").vm.jit_fn
    return CACHED_SRC_FUNCTIONS.get(function.py_func)


def files_that_name_us(folder):
    """Pickles name a module with dots, which the path of a temporary folder does not have."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path.name for path in files if b"regimecast." in path.read_bytes() or "regimecast" in path.name]


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_with_our_op_has_a_key_of_this_build_alone(name, monkeypatch):
    ours = key_of(GRAPHS[name]())
    unrelated = key_of(A.sum(axis=0))
    assert ours is not None
    assert key_of(GRAPHS[name]()) == ours
    monkeypatch.setattr(pytensor_numba, "BUILD", "another")
    assert key_of(GRAPHS[name]()) != ours
    assert key_of(A.sum(axis=0)) == unrelated


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_with_our_op_is_not_cached_once_our_source_has_changed(name, monkeypatch):
    monkeypatch.setattr(Sources, "is_unchanged", lambda self: False)
    assert key_of(GRAPHS[name]()) is None


def test_every_op_of_ours_is_registered_with_a_key_of_this_build():
    registry = numba_funcify_and_cache_key.registry
    conversions = [registry[op] for op in registry if op.__module__.startswith("regimecast.")]
    assert {conversion.__module__ for conversion in conversions} == {pytensor_numba.__name__}


def test_the_c_backend_keeps_no_graph_with_our_op():
    node = ops.quick_log(A).owner
    assert node.op.c_code_cache_version_apply(node) == ()


@pytest.mark.slow
def test_a_users_graph_is_cached_and_survives_a_release_that_moves_our_modules(install):
    assert install.run(USERS_GRAPH.format(module="stationary")) == "3.0 False"
    assert install.run(USERS_GRAPH.format(module="stationary")) == "3.0 True"
    install.move("stationary", "moved")
    assert install.run(USERS_GRAPH.format(module="moved")) == "3.0 False"


@pytest.mark.slow
def test_a_fit_and_a_users_model_leave_the_shared_cache_to_other_projects(install, tmp_path):
    shared = tmp_path / "shared"
    install.environment |= {"PYTENSOR_FLAGS": f"base_compiledir={shared}", "SHARED": str(shared)}
    assert install.run(FIT) == "high 20 y"
    assert list(shared.rglob("*.nb[ci]")) == []
    assert install.run(USERS_MODEL) == "(1, 20, 2)"
    ours = files_that_name_us(shared)
    assert ours

    # Neither another project nor another release opens an entry that names our modules.
    guard = REFUSE_ENTRIES.format(names=ours)
    assert install.run(guard + OTHER_PROJECT) == "(4,)"
    install.move("stationary", "moved")
    install.replace("graph.stationary", "graph.moved")
    assert install.run(guard + USERS_MODEL) == "(1, 20, 2)"
    assert list(install.package.rglob("*.nb[ci]")) == []
