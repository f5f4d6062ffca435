"""A hidden Markov model: its spec, its observations, and its emissions and dynamics."""

from regimecast.model.estimates import INTERVAL, TAILS, centre_and_spread, describe
from regimecast.model.hmm import Hmm, predicted
from regimecast.model.observations import Observations
from regimecast.model.params import Params, mean_of, positions_of, spaced, split, stack, take
from regimecast.model.posing import pose
from regimecast.model.problem import Problem
from regimecast.model.spec import Spec
