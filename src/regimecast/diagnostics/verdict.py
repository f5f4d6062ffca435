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
from regimecast.wording import join_names

SAMPLERS = {"nuts": "NUTS", "metropolis": "independence Metropolis"}
REMEDY = "Fewer regimes, or a longer history, often help."

_SIGNIFICANCE_LEVEL = 0.02  # of a posterior predictive check


@dataclass(frozen=True, eq=False)
class Checks(ResidualChecks):
    """The checks of the residuals, with the posterior predictive checks."""

    predictive: pd.DataFrame

    @property
    def missed(self) -> list[str]:
        """List the statistics of the data that almost no replicate came near."""
        is_missed = self.predictive["p_value"] < _SIGNIFICANCE_LEVEL
        return self.predictive.index[is_missed].tolist()

    @property
    def borderline(self) -> list[str]:
        """List the statistics that lie outside the replicates' interval, but not significantly."""
        table = self.predictive.drop(self.missed)
        is_outside = (table["observed"] < table["lower"]) | (table["observed"] > table["upper"])
        return table.index[is_outside].tolist()


@dataclass(frozen=True, eq=False)
class Diagnostics(Convergence):
    """Everything that is known of whether a fit can be trusted."""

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
        """Tell whether the draws represent the posterior. `model_fits` tells if the model suits the data."""
        return not self.failures

    @property
    def model_fits(self) -> bool:
        """Tell whether the residuals look like noise and the replicates resemble the data."""
        return not (self.checks.autocorrelated or self.checks.missed)

    @property
    def sampler_verdict(self) -> str:
        """Say in plain words whether the sampler converged."""
        if not self.ok:
            return " ".join(["The fit failed its diagnostics, so do not rely on it.", *self.failures, REMEDY])
        outcome = "The sampler converged on a stronger try" if self.retried else "The sampler converged"
        evidence = [f"R-hat {self.max_rhat:.3f}", f"at least {self.min_ess:,.0f} effective draws"]
        if self.sampler == "nuts":
            evidence.append("no divergence")
        sentences = [f"{outcome} ({SAMPLERS[self.sampler]}): {', '.join(evidence)}."]
        if self.modes > 1:
            sentences.append(f"The answer mixes {self.modes} modes of the posterior, each checked alone.")
        if self.reweighted_steps:
            sentences.append(
                f"It ran on data up to {self.sampled_through}; the {self.reweighted_steps:,} since were "
                f"taken in by reweighting (Pareto k {self.pareto_k:.2f}, {self.effective_draws:,.0f} "
                "effective draws)."
            )
        return " ".join(sentences)

    @property
    def model_verdict(self) -> str:
        """Say in plain words whether the model fits the data."""
        checks = self.checks
        if checks.autocorrelated:
            strongest = checks.autocorrelation[abs(checks.autocorrelation).argmax()]
            if self.is_bagged:
                consequence = "Intervals and probabilities are widened (bagged) to allow for that"
            else:
                consequence = (
                    "Its own intervals, shown here, are therefore narrower than the real uncertainty"
                )
            return (
                "The model is an approximation: it takes the steps of a regime to be independent, but its "
                f"errors carry over from step to step (autocorrelation {strongest:.2f}). {consequence}."
            )
        if checks.missed:
            return (
                "The model is an approximation: series simulated from it do not match the data's "
                f"{join_names(checks.missed, 9)}. Do not rely on it for that."
            )
        if not self.ok:
            return "The model cannot be judged: its checks pass, but they rest on the same unsound draws."
        verdict = "The model fits: its errors look like noise, and its simulations resemble the data."
        if checks.borderline:
            verdict += f" They only just match its {join_names(checks.borderline, 9)}."
        return verdict

    @property
    def verdict(self) -> str:
        """Give both verdicts, but no reassurance about the model if the sampler failed."""
        if self.model_fits and not self.ok:
            return self.sampler_verdict
        return f"{self.sampler_verdict} {self.model_verdict}"

    @property
    def notes(self) -> list[str]:
        """List everything that is not in order: failed checks, any misfit, and then the cautions."""
        notes = list(self.failures)
        if not self.model_fits:
            notes.append(self.model_verdict)
        notes.extend(self.cautions)
        return notes

    def __repr__(self) -> str:
        text = " ".join([self.verdict, *self.cautions])
        return f"<Diagnostics: {text}>"


def diagnose(run: Run, decoding: Decoding, progress: Progress) -> Diagnostics:
    """Run every check of the sampler and of the model."""
    hmm = run.hmm
    posterior = run.posterior
    predictive = predictive_checks(hmm, posterior.draws, run.seed, progress)
    residuals = residual_checks(hmm, posterior.draws)
    checks = Checks(**vars(residuals), predictive=predictive)
    convergence = assess(hmm, posterior)
    return Diagnostics(
        **vars(convergence),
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
