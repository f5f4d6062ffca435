"""A model of your own on regimecast's distribution: two regimes of VIX with Laplace noise.

python models/custom_model.py
"""

import arviz as az
import numpy as np
import pymc as pm

import regimecast as rc

y = np.log(rc.read("sample:vix").to_numpy())

with pm.Model():
    A = pm.Dirichlet("A", [[8.0, 1.0], [1.0, 8.0]])
    ordered = pm.distributions.transforms.ordered
    mu = pm.Normal("mu", y.mean(), 1, shape=2, transform=ordered, initval=np.quantile(y, [0.3, 0.9]))
    spread = pm.InverseGamma("spread", 2, 0.1, shape=2)
    rc.HiddenMarkov("y", A, pm.Laplace.dist(mu, spread), observed=y)
    # Your own model gets no search for optima, so check that R-hat is near 1.
    trace = pm.sample(500, chains=4, random_seed=1, progressbar=False)

print(az.summary(trace))
