"""The steps from the PyMC model to draws: modes, their evidence, the two samplers and bagging."""
