"""Whether the sampler converged, and whether the model fits."""
