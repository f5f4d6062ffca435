"""The way into sampling, whose heavy imports wait until a posterior is asked for."""

from collections.abc import Callable, Sequence

from regimecast.errors import InputError
from regimecast.inference.em import Optimum
from regimecast.inference.posterior import Posterior
from regimecast.inference.sampling.options import SamplingOptions
from regimecast.model import Hmm, Params
from regimecast.progress import Progress
from regimecast.runtime import parallel
from regimecast.runtime.allocator import reusing_memory


def sample(
    hmm: Hmm,
    seed: int,
    sampling_options: SamplingOptions,
    needs_bagging: Callable[[Hmm, Params], bool],
    extra_starts: Sequence[Params],
    progress: Progress,
) -> tuple[Posterior, Optimum]:
    """Return the posterior and the maximum-likelihood fit. `needs_bagging` is asked at the highest mode."""
    if hmm.spec.uncertainty == "bagged" and hmm.model.is_one_way:
        raise InputError(
            'uncertainty = "bagged" shuffles the history, so it cannot serve a model whose regimes never '
            "come again once left: leave it out"
        )
    progress("Preparing the model (slow only the first time)", 0, None)
    with parallel.PYTENSOR_LOCK:
        from regimecast.inference.sampling import pipeline

    with parallel.single_threaded_blas(), reusing_memory(hmm.cells):
        return pipeline.sample(hmm, seed, sampling_options, needs_bagging, extra_starts, progress)
