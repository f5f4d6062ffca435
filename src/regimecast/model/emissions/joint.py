"""Several series at once: multivariate normal or Student-t noise, with scales and correlations by regime.

`y` is (series, time), and `seen` says which of its cells count. With `mean.lags = 1`, each level is
regressed on its own last value, which is in `previous`. Any `rounding` widens each series' scale step by
step, and the correlations are then those of the rounded values.
"""

import math
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy import ndarray

from regimecast.markov.compiling import regimes_for
from regimecast.model.component import Arrays, Parameter
from regimecast.model.emissions import mahalanobis
from regimecast.model.emissions.base import LEAST_COUNT, Emission, EmIteration, gammaln, shares
from regimecast.model.emissions.location_scale import SCALE_FLOOR
from regimecast.model.emissions.normal import Normal
from regimecast.model.emissions.student_t import StudentT, log_from_one
from regimecast.model.observations import Observations
from regimecast.model.ordering import joint_keys
from regimecast.model.params import Params
from regimecast.model.priors import InverseGammaPrior, LkjPrior, NormalPrior, Prior

if TYPE_CHECKING:
    from regimecast.model.hmm import Hmm

_BY_SERIES, _LOG_DENSITY_AT_ZERO = ("regime", "series"), -0.5 * math.log(2 * math.pi)


class _EmStep:
    """With missing cells as in Ghahramani and Jordan."""

    def __init__(self, hmm: "Hmm") -> None:
        self.hmm, self.floor = hmm, np.diag((SCALE_FLOOR * np.nanstd(hmm.observations.values, axis=0)) ** 2)
        self.constant = _LOG_DENSITY_AT_ZERO * hmm.data["seen"].sum()

    def __call__(self, params: Params) -> EmIteration:
        hmm, chain = self.hmm, (params["initial"], params["A"], regimes_for(len(params["A"])))
        log_likelihood, first, moves, sizes, shifts, products = mahalanobis.e_step(
            *chain, params["mu"], _covariances(np, params), hmm.data["y"], hmm.data["seen"]
        )
        log_likelihood += self.constant
        sizes += LEAST_COUNT
        shifts /= sizes[:, None]
        covariances = products / sizes[:, None, None] - shifts[:, None] * shifts[..., None] + self.floor
        if hmm.spec.shared:
            covariances[:] = np.average(covariances, axis=0, weights=sizes)
        improved = {"initial": shares(first), "A": shares(moves), "mu": params["mu"] + shifts}
        improved |= _scales_and_correlations(covariances, "corr" in params)
        is_flat = np.linalg.eigvalsh(covariances / np.sqrt(np.outer(*[self.floor.diagonal()] * 2)))[:, 0] < 2
        return EmIteration(log_likelihood, improved, float(sizes @ is_flat))


class JointNormal(Emission):
    order_keys, regressions, em_step = (), ("mean",), _EmStep
    margin: ClassVar[Any] = Normal  # the family of one series alone

    @property
    def parameters(self) -> dict[str, Parameter]:
        found = {"mu": Parameter(NormalPrior, _BY_SERIES), "sigma": Parameter(InverseGammaPrior, _BY_SERIES)}
        if self.spec.mean.lags:
            found["beta"] = Parameter(NormalPrior, _BY_SERIES)
        if self.spec.covariance != "diagonal":
            found["corr"] = Parameter(LkjPrior, (*_BY_SERIES, "series_"))
        return found | {name: Parameter(type(x[0]), lower=x[2]) for name, x in self.margin.shapes.items()}

    def suits_em(self, data: Arrays) -> bool:
        covariance = {"sigma", "corr"} & self.parameters.keys()
        return bool(
            self.em_step is not None
            and not data.keys() & {"previous", "rounding"}
            and set(self.spec.shared) in (set(), covariance)
        )

    def prepare(self, observations: Observations, first: int) -> dict[str, ndarray]:
        filled = observations.filled
        data = {"y": filled[first:], "seen": observations.is_observed[first:]}
        if self.spec.mean.lags:
            data["previous"] = np.roll(filled, 1, axis=0)[first:] * observations.are_levels
        if self.spec.rounding:
            data["rounding"] = observations.rounding_variance[first:]
        return {name: np.ascontiguousarray(x.T) for name, x in data.items()}

    def of_paths(self, values: ndarray) -> dict[str, ndarray]:
        return {"y": values[:, None], "seen": np.ones(values.shape[1:], bool)}

    def marginal(self, params: Params, series: int) -> Params:
        own = {name: params[name][..., series] for name in ("mu", "sigma")}
        slope = {"beta": params["beta"][..., [series]]} if "beta" in params else {}
        return {name: x for name, x in params.items() if name != "corr"} | own | slope

    def default_priors(self, hmm: "Hmm") -> dict[str, Prior]:
        """Each series gets those that it would alone."""
        alone = [
            (view := hmm.view(n).observed).emission.default_priors(view) for n in range(len(self.spec.series))
        ]
        stacked = {
            name: type(prior)(
                **{key: tuple(np.ravel(dict(each[name])[key])[0] for each in alone) for key, _ in prior}
            )
            for name, prior in alone[0].items()
            if name in ("mu", "beta", "sigma")
        }
        return alone[0] | stacked | {"corr": LkjPrior(eta=2.0)}

    def first_guess(self, hmm: "Hmm", labels: ndarray, number: int) -> Params:
        count, y, lagged = self.spec.regimes, hmm.data["y"], hmm.data.get("previous")
        slopes = np.zeros(len(y))
        for n in np.flatnonzero(hmm.observations.are_levels) if lagged is not None else ():
            slopes[n] = np.polyfit(hmm.data["previous"][n], y[n], 1)[0]
        rest = y if lagged is None else y - slopes[:, None] * lagged
        groups = [rest[:, labels == k] for k in range(count)]
        # A little of the whole keeps a small group's covariance positive definite.
        covariances = np.array(
            [0.95 * np.cov(x, bias=True) + 0.05 * np.diag(rest.var(axis=1)) for x in groups]
        )
        shapes = {name: np.full(count, guess) for name, (_, guess, _) in self.margin.shapes.items()}
        located = {"mu": np.array([x.mean(axis=1) for x in groups]), "beta": np.tile(slopes, (count, 1))}
        return located | _scales_and_correlations(covariances, True) | shapes

    def start_feature(self, hmm: "Hmm", number: int, rng: np.random.Generator) -> ndarray:
        """In turn: what one series' regimes would follow, the size of all moves, and a pair's co-movement."""
        is_level = hmm.observations.are_levels[:, None]
        z = (hmm.data["y"] - np.median(hmm.data["y"], axis=1, keepdims=True)) / hmm.data["y"].std(
            axis=1, keepdims=True
        )
        moves, (one, other) = np.where(is_level, np.diff(z, prepend=z[:, :1]), z), rng.permutation(len(z))[:2]
        if number % 4 == 3:
            return np.sign(moves[one] * moves[other])
        return np.abs(moves).mean(axis=0) if number % 4 == 2 else np.where(is_level, z, np.abs(z))[one]

    def ordering_key(self, params: Params) -> ndarray:
        return joint_keys(self.spec)[self.spec.order_by].of(params)

    def log_density(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        residuals = data["y"] - params["mu"][..., None]
        if "previous" in data:
            residuals -= params["beta"][..., None] * data["previous"]
        if "rounding" in data:
            widening = 1 + data["rounding"] / params["sigma"][..., None] ** 2  # of each variance
            squares, log_determinants = self._distances(
                xp, residuals / xp.sqrt(widening), params, data["seen"]
            )
            log_determinants = log_determinants + (xp.log(widening) * data["seen"]).sum(axis=-2)
        else:
            squares, log_determinants = self._distances(xp, residuals, params, data["seen"])
        return self._of_squares(xp, params, squares, data["seen"].sum(axis=0)) - 0.5 * log_determinants

    def _distances(self, xp: ModuleType, residuals: Any, params: Arrays, seen: Any) -> tuple[Any, Any]:
        """Give the squared Mahalanobis distances and the log-determinants, over the cells that are seen."""
        covariances = _covariances(xp, params)
        if xp is not np:
            from regimecast.model.graph.kernels import distances

            rows = np.ones((self.spec.regimes, 1, 1))  # what is shared has a single one
            if "mu" in self.spec.shared:
                residuals = residuals * rows
            return distances(residuals, seen, covariances * rows)
        *leading, series, steps = residuals.shape
        covariances = np.broadcast_to(covariances, (*leading, series, series))
        squares, log_determinants = mahalanobis.distances(
            np.ascontiguousarray(residuals.reshape(-1, series, steps)),
            seen,
            covariances.reshape(-1, series, series).copy(),
        )
        return squares.reshape(*leading, -1), log_determinants.reshape(*leading, -1)

    def _of_squares(self, xp: ModuleType, params: Arrays, squares: Any, counts: Any) -> Any:
        return _LOG_DENSITY_AT_ZERO * counts - 0.5 * squares

    def draw(self, params: Params, rng: np.random.Generator) -> ndarray:
        noise = rng.standard_normal(params["mu"].shape)
        if "corr" in params:
            noise = np.einsum("nij,nj->ni", np.linalg.cholesky(params["corr"]), noise)
        if "nu" in params:
            noise *= np.sqrt(params["nu"] / rng.chisquare(params["nu"]))[:, None]
        return params["mu"] + params["sigma"] * noise

    def carried_state(self, draws: Params, seen: Arrays, data: Arrays, origin: Observations) -> Params:
        return self.next_state(draws, {}, origin.filled[[-1]], data)

    def next_state(self, draws: Params, state: Params, values: ndarray, data: Arrays) -> Params:
        if "beta" not in draws:
            return state
        return {"pull": draws["beta"] * (values * self.spec.are_levels)[:, None]}

    def conditional(self, params: Params, data: Arrays) -> Params:
        kept = {name: x for name, x in params.items() if name not in ("beta", "pull")}
        kept["mu"] = params["mu"] + params.get("pull", 0)
        if "rounding" in data:
            kept["sigma"] = np.sqrt(params["sigma"] ** 2 + data["rounding"][..., 0])
        return kept

    def cdf(self, params: Params, data: Arrays) -> ndarray:
        raise NotImplementedError("only each series alone has one")

    def quantile(self, params: Params, chance: float) -> ndarray:
        raise NotImplementedError("only each series alone has one")


class JointStudentT(JointNormal):
    margin, em_step = StudentT, None  # type: ignore[assignment]

    def _of_squares(self, xp: ModuleType, params: Arrays, squares: Any, counts: Any) -> Any:
        # By the number of series seen: a gamma function for each step would take most of the time.
        nu, sizes = params["nu"][..., None], np.arange(len(self.spec.series) + 1)
        constants = gammaln(xp, (nu + sizes) / 2) - gammaln(xp, nu / 2) - 0.5 * sizes * xp.log(math.pi * nu)
        return constants[..., counts] - 0.5 * (nu + counts) * log_from_one(xp, 1 + squares * (1 / nu))


def _covariances(xp: ModuleType, params: Arrays) -> Any:
    sigma = params["sigma"]
    size = (sigma.shape if xp is np else sigma.type.shape)[-1]
    return sigma[..., None] * params.get("corr", np.eye(size)) * sigma[..., None, :]


def _scales_and_correlations(covariances: ndarray, has_correlations: bool) -> Params:
    sigma = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    corr = (covariances + covariances.mT) / (2 * sigma[..., None] * sigma[:, None])
    return {"sigma": sigma} | ({"corr": corr} if has_correlations else {})
