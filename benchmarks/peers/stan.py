"""Stan's `hmm_marginal`, through CmdStan."""

import json
import logging
import re
import subprocess
import tempfile
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

import regimecast as rc
from benchmarks.bench import Absent, require, tell
from benchmarks.machine import CORES

type Params = dict[str, ndarray]

CHAINS = min(CORES, 4)  # one a core, so that no core warms up twice
_HERE = Path(__file__).parent
_STANC_OPTIONS = {"O1": True}
# No -march=native: CmdStan links objects built without it, and Eigen's alignment must match theirs.
_CPP_OPTIONS = {"STAN_CPP_OPTIMS": True}


def name() -> str:
    """Stan and its version, if it is installed."""
    require("cmdstanpy")
    import cmdstanpy

    logging.getLogger("cmdstanpy").disabled = True
    try:
        cmdstanpy.cmdstan_path()
    except ValueError:
        raise Absent("CmdStan is not installed; set CMDSTAN to its folder") from None
    return "Stan {}.{}".format(*cmdstanpy.cmdstan_version())


class Stan:
    """One program on one series, with the priors of a settled spec. `near` is a point near the best mode."""

    def __init__(self, program: str, y: ndarray, spec: rc.Spec, near: Params) -> None:
        self.model, count, priors = _compiled(program), spec.regimes, spec.priors.model_dump()
        unit, row = y.std() / np.sqrt(len(y)), priors.pop("A")
        self.data = {"T": len(y), "K": count, "y": y, "unit": unit}
        self.data["A_concentration"] = np.where(np.eye(count), row["stay"], row["switch"])
        for parameter, prior in priors.items():
            self.data |= {f"{parameter}_{key}": np.resize(x, count) for key, x in (prior or {}).items()}
        near = {key: x.squeeze() for key, x in near.items()}
        # Each program reads the parameters that it declares.
        level = near["mu"] + near.get("beta", 0) * y.mean()
        self.near = near | {"scaled_mu": near["mu"] / unit, "level": level}

    def log_density(self) -> float:
        """At `near`, with every constant and no Jacobian."""
        return self.model.log_prob(self.near, self.data, jacobian=False, sig_figs=18)["lp__"].item()

    def gradient_seconds(self, draws: int) -> float:
        """The time of a leapfrog step, from long trajectories, since CmdStan cannot be called in process."""
        settings = {"iter_warmup": 0, "adapt_engaged": False, "step_size": 1e-6, "max_treedepth": 6}
        run = self._sample(self.near, chains=1, iter_sampling=draws, **settings)
        # Each draw also takes the gradient at its starting point.
        return _seconds(run) / (run.method_variables()["n_leapfrog__"] + 1).sum()

    def sample(self, warm_up: int, draws: int, given_curvature: bool) -> tuple[float, Params]:
        """The seconds of warm-up and draws, and the draws as (chain, draw, ...)."""
        if given_curvature:  # with only its closing phase, the warm-up tunes the step size alone
            phases = {"adapt_init_phase": 0, "adapt_metric_window": 0, "adapt_step_size": warm_up}
            settings = phases | {"inv_metric": self._covariance_at_mode()}
        else:  # the usual 75 opening iterations look for the mode, and are the slowest of all
            settings = {"adapt_init_phase": 10, "adapt_metric_window": 15, "adapt_step_size": warm_up // 5}
        run = self._sample(
            self._mode, chains=CHAINS, metric="dense_e", iter_warmup=warm_up, iter_sampling=draws, **settings
        )
        variables = run.stan_variables().items()
        return _seconds(run), {key: x.reshape(CHAINS, draws, *x.shape[1:]) for key, x in variables}

    def _sample(self, start: Params, **settings: Any) -> Any:
        return self.model.sample(
            self.data, inits=start, seed=1, parallel_chains=CHAINS, show_progress=False, **settings
        )

    @cached_property
    def _mode(self) -> Params:
        return self.model.optimize(self.data, inits=self.near, jacobian=True, sig_figs=18).stan_variables()

    def _covariance_at_mode(self) -> ndarray:
        from cmdstanpy import write_stan_json

        # CmdStanPy does not offer the file in which CmdStan reports the Hessian.
        command = "laplace mode=mode.json draws=1 data file=data.json output diagnostic_file=curvature.json"
        with tempfile.TemporaryDirectory() as folder:
            write_stan_json(f"{folder}/data.json", self.data)
            write_stan_json(f"{folder}/mode.json", self._mode)
            subprocess.run(
                [self.model.exe_file, *command.split()], cwd=folder, capture_output=True, check=True
            )
            covariance = np.linalg.inv(json.loads(Path(folder, "curvature.json").read_text())["Hessian"])
        return -(covariance + covariance.T) / 2


@cache
def _compiled(program: str) -> Any:
    from cmdstanpy import CmdStanModel, cmdstan_path

    code = (_HERE / f"{program}.stan").read_text()
    code = code.replace("#include chain.stan", (_HERE / "chain.stan").read_text())
    digest = sha256(repr((code, _STANC_OPTIONS, _CPP_OPTIONS, cmdstan_path())).encode()).hexdigest()[:8]
    source = _HERE.parent / "build" / f"{program}_{digest}.stan"
    if not source.exists():
        tell(f"Compiling {program}.stan, once")
        source.parent.mkdir(exist_ok=True)
        source.write_text(code)
    return CmdStanModel(stan_file=source, stanc_options=_STANC_OPTIONS, cpp_options=_CPP_OPTIONS)


def _seconds(run: Any) -> float:
    """The slowest chain's time by Stan's own clock, which leaves out starting up and reading the data."""
    texts = (Path(path).read_text() for path in run.csv_files)
    return max(float(re.findall(r"([\d.]+) seconds \(Total\)", text)[0]) for text in texts)
