"""From a model to its posterior, and from that to regime probabilities."""
