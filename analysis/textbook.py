"""Classroom examples of Markov chains and hidden Markov models, with `regimecast.markov` alone."""

import numpy as np

from regimecast import markov
from regimecast.cli import run_script


def main():
    """Prints three small examples."""
    np.set_printoptions(precision=4, suppress=True)

    weather = [[0.9, 0.1], [0.5, 0.5]]
    print("Sunny or rainy")
    print("  long-run shares:", markov.stationary(weather))
    print("  days a spell lasts:", markov.expected_durations(weather))
    print("  two days after a sunny one:", markov.n_step(weather, 2)[0])

    glimpse = [0.6, 0.4], np.eye(2), np.log([[0.1, 0.6]])
    print("One observation")
    print(f"  its probability: {np.exp(markov.log_likelihood(*glimpse)):.2f}")
    print("  filtered:", markov.filtered(*glimpse)[0])

    # Rows are the symbols "no umbrella" and "umbrella"; columns are the regimes "rain" and "dry".
    emission = np.array([[0.1, 0.8], [0.9, 0.2]])
    umbrellas = [0.5, 0.5], [[0.7, 0.3], [0.3, 0.7]], np.log(emission[[1, 1, 0, 1, 1]])
    print("Rain, judged by five days of umbrellas")
    print(f"  log-likelihood: {markov.log_likelihood(*umbrellas):.4f}")
    print("  filtered:", markov.filtered(*umbrellas)[:, 0])
    print("  smoothed:", markov.smoothed(*umbrellas)[:, 0])
    print("  Viterbi:", markov.viterbi(*umbrellas))
    print("  one sampled path:", markov.sample_paths(*umbrellas, seed=1)[0])


if __name__ == "__main__":
    run_script(main)
