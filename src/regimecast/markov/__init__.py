"""Markov chains and the hidden Markov recursions, NumPy in and out."""

from regimecast.markov.chain import expected_durations, n_step, simulate, stationary
from regimecast.markov.inference import (
    expected_counts,
    filtered,
    forward_backward,
    log_likelihood,
    sample_paths,
    smoothed,
    viterbi,
)

__all__ = [
    "expected_counts",
    "expected_durations",
    "filtered",
    "forward_backward",
    "log_likelihood",
    "n_step",
    "sample_paths",
    "simulate",
    "smoothed",
    "stationary",
    "viterbi",
]
