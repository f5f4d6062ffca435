"""A hidden Markov model: its spec, its observations, and its emissions and dynamics."""
