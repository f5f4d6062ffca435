"""From the PyMC model to draws: modes, their evidence, NUTS and bagging. Slow to import."""
