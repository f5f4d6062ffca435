"""A fit leaves Numba, PyTensor and the environment as it found them."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.link.numba.dispatch import basic as dispatch
from support import python

from regimecast.backend.jit import cached_jit
from regimecast.backend.pytensor_numba import own_compilation
from regimecast.runtime.cache_folders import cache_folder

# The libraries are imported first, since PyTensor itself changes Numba. The script prints what differs later.
CHANGES = """
import json, os, sys
import numba, nutpie, pymc, pytensor
import pytensor.link.numba.dispatch.basic as dispatch
from numba.core.caching import CacheImpl

def state():
    found = {f"environment {name}": value for name, value in os.environ.items()}
    found["locators"] = tuple(CacheImpl._locator_classes)
    for name in dir(numba.config):
        if name.isupper():
            found[f"numba setting {name}"] = repr(getattr(numba.config, name))
    for name, setting in pytensor.config._config_var_dict.items():
        if hasattr(setting, "val"):  # the others are worked out on first use
            found[f"pytensor setting {name}"] = repr(setting.val)
    for registry in ("numba_funcify", "numba_funcify_and_cache_key"):
        for op, conversion in getattr(dispatch, registry).registry.items():
            found[f"{registry} {op}"] = conversion
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in ("numba", "nutpie", "pymc", "pytensor"):
            for attribute, value in list(vars(module).items()):
                if callable(value):
                    found[f"{name}.{attribute}"] = value
                if isinstance(value, type):
                    for method, code in vars(value).items():
                        if callable(code):
                            found[f"{name}.{attribute}.{method}"] = code
    return found

def is_same(old, new):
    return old is new or (isinstance(old, str | tuple) and old == new)

def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("regimecast")

before = state()

import regimecast as rc
from regimecast.inference.sampling import compiled
compiled._load = lambda index: None  # so that the graph is built even if an earlier process cached it
rc.fit(forecaster=False, sampler={"method": "nuts", "draws": 300})
rc.HiddenMarkov

after = state()
changed = [key for key in before if not is_same(before[key], after.get(key))]
for key in after.keys() - before.keys():
    is_for_our_op = key.startswith("numba_funcify") and "regimecast." in key
    if key.startswith("environment") or (is_ours(after[key]) and not is_for_our_op):
        changed.append(key)
print(json.dumps(changed))
"""


def test_a_fit_changes_nothing_for_the_rest_of_the_process():
    done = python("-c", CHANGES)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == []


def test_our_cache_serves_only_the_function_that_asked_for_it():
    def double(x):
        return 2 * x

    assert Path(cached_jit(double).stats.cache_path) == cache_folder() / "kernels"
    assert not Path(numba.njit(double, cache=True).stats.cache_path).is_relative_to(cache_folder())


def cache_of_a_node():
    """Convert one node, which chooses its cache and compiles nothing yet."""
    node = pt.exp(pt.dvector()).owner
    function, _ = dispatch.numba_funcify_ensure_cache(node.op, node=node)
    return Path(function.stats.cache_path)


def test_our_compilation_moves_no_cache_of_another_thread_or_of_a_later_graph():
    usual = cache_of_a_node()
    assert usual.is_relative_to(pytensor.config.base_compiledir)
    with own_compilation(), ThreadPoolExecutor(1) as pool:
        assert cache_of_a_node() == cache_folder() / "graphs"
        assert pool.submit(cache_of_a_node).result() == usual
    assert cache_of_a_node() == usual


def test_a_compilation_that_fails_leaves_pytensor_as_it_was():
    usual = dispatch.numba_funcify_ensure_cache
    with pytest.raises(KeyboardInterrupt), own_compilation():
        raise KeyboardInterrupt
    assert dispatch.numba_funcify_ensure_cache is usual
