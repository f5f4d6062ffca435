"""A hidden Markov model: the request, the model that it resolves to, and the data that it is fitted on."""

from regimecast.model.estimates import INTERVAL, TAILS, centre_and_spread, describe
from regimecast.model.hmm import Hmm, predicted
from regimecast.model.model import Model
from regimecast.model.panel import Panel
from regimecast.model.params import Params, mean_of, spaced, split, stack, take
from regimecast.model.resolving.problem import Problem
from regimecast.model.resolving.resolve import resolve
from regimecast.model.settings.fields import Settings
from regimecast.model.spec import Spec
