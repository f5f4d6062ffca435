"""A PyMC model's log-density as a graph whose data are inputs, so that one function serves every series."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pytensor.tensor as pt
from pytensor.graph import graph_replace

from regimecast.model.graph.likelihood import without_gradient


class DensityGraph(NamedTuple):
    """The inputs and outputs of the log-likelihood plus `prior_weight` times the log-prior."""

    values: list[Any]  # the unconstrained value of each free variable
    prior_weight: Any
    data: list[Any]
    outputs: list[Any]  # the log-density, then any gradient by each of `values`

    @property
    def inputs(self) -> list[Any]:
        return [*self.values, self.prior_weight, *self.data]


def density_graph(
    model: Any, shapes: Sequence[tuple[int, ...]], with_gradient: bool, stabilise: Callable[[Any], Any]
) -> DensityGraph:
    """Build the graph for a model whose value variables have these `shapes`.

    `stabilise` rewrites the log-density into a numerically stable form, before it is differentiated.
    """
    data_inputs = {variable: variable.type(variable.name) for variable in model.data_vars}
    values = [pt.tensor(shape=shape) for shape in shapes]
    prior_weight = pt.dscalar("prior_weight")

    *log_priors, log_likelihood = (term.sum() for term in model.logp(sum=False))
    logp: Any = log_likelihood + prior_weight * pt.add(*log_priors)
    logp = graph_replace(logp, dict(zip(model.value_vars, values, strict=True)))
    logp = stabilise(logp)

    if with_gradient:
        gradients: Any = pt.grad(logp, values)
        outputs = [logp, *gradients]
    else:
        outputs = [without_gradient(logp)]
    outputs = graph_replace(outputs, data_inputs, strict=False)
    return DensityGraph(values, prior_weight, list(data_inputs.values()), outputs)
