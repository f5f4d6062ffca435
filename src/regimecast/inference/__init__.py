"""Inference finds a model's posterior, and from it regime probabilities. PyMC loads only to compile."""

from regimecast.inference.chains import Chains
from regimecast.inference.decoding import Band, Decoding
from regimecast.inference.em import Optimum
from regimecast.inference.forecast_request import ForecastRequest
from regimecast.inference.posterior import Posterior
from regimecast.inference.refit_policy import RefitPolicy
from regimecast.inference.reweighting import Particles
from regimecast.inference.run import Run
