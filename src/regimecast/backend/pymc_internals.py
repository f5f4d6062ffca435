"""The parts of PyMC that we need and that it does not export."""

from collections.abc import Callable
from typing import Any

from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import _support_point, support_point
from pymc.distributions.shape_utils import convert_shape
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import _logprob
from pymc.pytensorf import rewrite_pregrad
from pymc.util import check_dist_not_registered, treedict

__all__ = [
    "allow_copying_with_initial_values",
    "check_dist_not_registered",
    "check_parameters",
    "convert_shape",
    "default_transform",
    "register_variable",
    "rewrite_pregrad",
    "support_point",
]


def register_variable(
    op_type: type, logp: Callable[..., Any], starting_value: Callable[..., Any], transform: Callable[..., Any]
) -> None:
    """Tell PyMC the log-density, support point and default transform of one of our random variables.

    Each function takes the Op as its first argument, which PyMC's public way of registering does not pass.
    """
    _logprob.register(op_type, logp)
    _support_point.register(op_type, starting_value)
    _default_transform.register(op_type, transform)


def default_transform(variable: Any) -> Any:
    """Return the transform that PyMC would give this random variable, or None."""
    return _default_transform(variable.owner.op, variable)


def allow_copying_with_initial_values(model: Any) -> None:
    """Let PyMC copy this model although it has initial values. Call this before adding any variable.

    PyMC refuses to copy such a model, and `compute_log_likelihood` and `compute_log_prior` make a copy.
    """
    model.rvs_to_initial_values = _HiddenInitialValues()


class _HiddenInitialValues(treedict):
    """Initial values that samplers find by key, but that PyMC's check of `values()` does not."""

    def values(self) -> Any:
        return [None] * len(self)
