"""The verdict, which keeps "the sampler converged" apart from "the model fits"."""

from dataclasses import dataclass

from regimecast.analysis.checks import Checks
from regimecast.analysis.convergence import Convergence, assess
from regimecast.analysis.decoding import Decoding
from regimecast.analysis.notes import notes_on
from regimecast.analysis.run import Run


@dataclass(frozen=True, eq=False)
class Diagnostics(Convergence):
    checks: Checks
    cautions: tuple[str, ...]  # worth knowing, though they fail nothing
    retried: bool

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
            return " ".join(["The fit failed its diagnostics, so do not rely on it.", *self.failures])
        return (
            f"The sampler converged{' on a second, stronger try' if self.retried else ''}: R-hat "
            f"{self.max_rhat:.3f}, at least {self.min_ess_bulk:,.0f} effective draws, no divergence."
        )

    @property
    def model_verdict(self) -> str:
        checks = self.checks
        if checks.autocorrelated:
            lag = int(abs(checks.autocorrelation).argmax())
            correlation = checks.autocorrelation[lag]
            return (
                f"The model does not fully fit: its residuals are {'strongly ' if correlation > 0.3 else ''}"
                f"autocorrelated ({correlation:.2f} at lag {lag + 1}), so the intervals are narrower than "
                "the real uncertainty and the probabilities are too sure."
            )
        if checks.missed:
            return (
                "The model fits in part: its residuals show little autocorrelation, but series simulated "
                f"from it do not match the data's {', '.join(checks.missed)}."
            )
        return (
            "The model fits: its residuals look like noise, and series simulated from it resemble the data."
        )

    @property
    def verdict(self) -> str:
        return f"{self.sampler_verdict} {self.model_verdict}"

    @property
    def notes(self) -> list[str]:
        """Everything that is not in order: failed checks, any misfit, then cautions."""
        return [*self.failures, *([] if self.model_fits else [self.model_verdict]), *self.cautions]

    def __repr__(self) -> str:
        return f"<Diagnostics: {' '.join([self.verdict, *self.cautions])}>"


def diagnose(run: Run, decoding: Decoding, checks: Checks) -> Diagnostics:
    cautions = tuple(notes_on(run, decoding, checks))
    return Diagnostics(**vars(assess(run)), checks=checks, cautions=cautions, retried=run.retried)
