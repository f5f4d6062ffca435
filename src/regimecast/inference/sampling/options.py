"""The options of sampling that the caller chooses, as opposed to those of the user's spec."""

from typing import Literal, NamedTuple


class SamplingOptions(NamedTuple):
    """A choice of how much work sampling does.

    Attributes:
        resamples: The number of bootstrap resamples, if the posterior is bagged.
        is_thorough: Whether to compute every diagnostic. Otherwise the chains' only statistic is R-hat.
        needs_evidence: Whether to estimate the evidence even if there is only one mode.
        adaptation: How nutpie adapts its mass matrix. "draw_diag" is slower, and bears heavy tails.
    """

    resamples: int
    is_thorough: bool = False
    needs_evidence: bool = False
    adaptation: Literal["diag", "draw_diag"] = "diag"
