"""The verdict, which keeps "the sampler converged" apart from "the model fits"."""

from dataclasses import dataclass

import pandas as pd

from regimecast.diagnostics.cautions import cautions
from regimecast.diagnostics.convergence import Convergence, assess
from regimecast.diagnostics.predictive import predictive_checks
from regimecast.diagnostics.records import record_notes
from regimecast.diagnostics.residuals import ResidualChecks, residual_checks
from regimecast.inference import Decoding, Run
from regimecast.progress import Progress
from regimecast.wording import some_of

SAMPLERS = {"nuts": "NUTS", "metropolis": "independence Metropolis"}
REMEDY = "Fewer regimes, or a longer history, often help."


@dataclass(frozen=True, eq=False)
class Checks(ResidualChecks):
    predictive: pd.DataFrame

    @property
    def missed(self) -> list[str]:
        """The statistics of the data that no replicate, or next to none, came near."""
        return self.predictive.index[self.predictive["p_value"] < 0.02].tolist()

    @property
    def borderline(self) -> list[str]:
        """Those outside the replicates' interval, but not by enough to rule out chance."""
        table = self.predictive.drop(self.missed)
        return table.index[
            (table["observed"] < table["lower"]) | (table["observed"] > table["upper"])
        ].tolist()


@dataclass(frozen=True, eq=False)
class Diagnostics(Convergence):
    checks: Checks
    cautions: tuple[str, ...]  # worth knowing, though they fail nothing
    modes: int  # how many the posterior mixes
    is_bagged: bool
    retried: bool
    sampled_at: str  # ISO time in UTC
    sampled_through: str  # the last date that the chains saw
    reweighted_steps: int  # observations taken in since, without sampling
    pareto_k: float
    effective_draws: float  # by the weights alone

    @property
    def ok(self) -> bool:
        """The draws represent the posterior. Whether the model suits the data is `model_fits`."""
        return not self.failures

    @property
    def model_fits(self) -> bool:
        return not (self.checks.autocorrelated or self.checks.missed)

    @property
    def sampler_verdict(self) -> str:
        if not self.ok:
            return " ".join(["The fit failed its diagnostics, so do not rely on it.", *self.failures, REMEDY])
        return (
            f"The sampler converged{' on a stronger try' if self.retried else ''} "
            f"({SAMPLERS[self.sampler]}): R-hat {self.max_rhat:.3f}, "
            f"at least {self.min_ess:,.0f} effective draws"
            f"{', no divergence' * (self.sampler == 'nuts')}."
            f"{self._mixture}{self._weights}"
        )

    @property
    def _mixture(self) -> str:
        return f" The answer mixes {self.modes} modes of the posterior, each checked alone." * (
            self.modes > 1
        )

    @property
    def _weights(self) -> str:
        if not self.reweighted_steps:
            return ""
        return (
            f" It ran on data up to {self.sampled_through}; the {self.reweighted_steps:,} since were "
            f"taken in by reweighting (Pareto k {self.pareto_k:.2f}, {self.effective_draws:,.0f} effective "
            "draws)."
        )

    @property
    def model_verdict(self) -> str:
        checks = self.checks
        if checks.autocorrelated:
            correlation = checks.autocorrelation[abs(checks.autocorrelation).argmax()]
            consequence = (
                "Intervals and probabilities are widened (bagged) to allow for that"
                if self.is_bagged
                else "Its own intervals, shown here, are therefore narrower than the real uncertainty"
            )
            return (
                "The model is an approximation: it takes the steps of a regime to be independent, but its "
                f"errors carry over from step to step (autocorrelation {correlation:.2f}). {consequence}."
            )
        if checks.missed:
            return (
                f"The model is an approximation: series simulated from it do not match the data's "
                f"{some_of(checks.missed, 9)}. Do not rely on it for that."
            )
        if not self.ok:
            return "The model cannot be judged: its checks pass, but they rest on the same unsound draws."
        edge = f" They only just match its {some_of(checks.borderline, 9)}." if checks.borderline else ""
        return "The model fits: its errors look like noise, and its simulations resemble the data." + edge

    @property
    def verdict(self) -> str:
        """A fit that failed gets no word of reassurance."""
        if self.model_fits and not self.ok:
            return self.sampler_verdict
        return f"{self.sampler_verdict} {self.model_verdict}"

    @property
    def notes(self) -> list[str]:
        """Everything that is not in order: failed checks, any misfit, then cautions."""
        return [*self.failures, *([] if self.model_fits else [self.model_verdict]), *self.cautions]

    def __repr__(self) -> str:
        return f"<Diagnostics: {' '.join([self.verdict, *self.cautions])}>"


def diagnose(run: Run, decoding: Decoding, progress: Progress) -> Diagnostics:
    hmm, posterior = run.hmm, run.posterior
    predictive = predictive_checks(hmm, posterior.draws, run.seed, progress)
    checks = Checks(**vars(residual_checks(hmm, posterior.draws)), predictive=predictive)
    return Diagnostics(
        **vars(assess(hmm, posterior)),
        checks=checks,
        cautions=(*cautions(run, decoding, checks), *record_notes(run, decoding)),
        modes=posterior.chains.modes,
        is_bagged=posterior.bagged is not None,
        retried=run.retried,
        sampled_at=run.sampled_at,
        sampled_through=hmm.observations.date_of(posterior.chains.steps - 1),
        reweighted_steps=run.reweighted_steps,
        pareto_k=posterior.particles.pareto_k,
        effective_draws=posterior.particles.effective_draws,
    )
