"""Which regime a market is in, how sure that is, and what comes next."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regimecast.errors import InputError

if TYPE_CHECKING:
    from regimecast import markov
    from regimecast.api.backtest import backtest
    from regimecast.api.comparison import compare
    from regimecast.api.estimator import RegimeModel as RegimeModel
    from regimecast.api.fit import Fit, build_model, fit, load
    from regimecast.api.study import study
    from regimecast.api.watchlist.watching import watch
    from regimecast.data import read
    from regimecast.model.graph.distribution import HiddenMarkov
    from regimecast.model.graph.likelihood import marginal_logp
    from regimecast.model.spec import Spec
    from regimecast.model.synthetic import simulate

# RegimeModel needs scikit-learn, so `import *` leaves it out.
__all__ = [
    "Fit",
    "HiddenMarkov",
    "InputError",
    "Spec",
    "backtest",
    "build_model",
    "compare",
    "fit",
    "load",
    "marginal_logp",
    "markov",
    "read",
    "simulate",
    "study",
    "watch",
]

# Imported on first use: the numerical stack takes seconds to load, and most commands need only part of it.
_HOMES = {
    "Fit": "api.fit",
    "HiddenMarkov": "model.graph.distribution",
    "RegimeModel": "api.estimator",
    "study": "api.study",
    "Spec": "model.spec",
    "build_model": "api.fit",
    "fit": "api.fit",
    "load": "api.fit",
    "backtest": "api.backtest",
    "compare": "api.comparison",
    "marginal_logp": "model.graph.likelihood",
    "read": "data",
    "simulate": "model.synthetic",
    "watch": "api.watchlist.watching",
}


def __getattr__(name: str) -> Any:
    if name == "markov":
        return import_module("regimecast.markov")
    if name == "__version__":
        return import_module("importlib.metadata").version("regimecast")
    if name not in _HOMES:
        raise AttributeError(f"module 'regimecast' has no attribute {name!r}")
    return getattr(import_module(f"regimecast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
