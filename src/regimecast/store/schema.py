"""A run as an ArviZ DataTree, which is also the layout of `fit.nc`."""

import json
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any, Final

import numpy as np
import pandas as pd
import xarray as xr

from regimecast.data import Reading, ReadOptions
from regimecast.errors import InputError
from regimecast.inference.em import Optimum
from regimecast.inference.reweighting import Particles
from regimecast.inference.run import Modes, Question, Run
from regimecast.model.params import CHAINS, DIMS, Chains, Params
from regimecast.model.problem import Problem
from regimecast.model.spec import Spec

FORMAT = 1

_ENGINE: Final = "netcdf4"  # six times as quick as h5netcdf on so many small variables
_DATES = xr.coders.CFDatetimeCoder(time_unit="us")  # as when read; nanoseconds span only 1677 to 2262
_turn = threading.Lock()  # the netCDF library is not thread-safe


def to_tree(run: Run) -> xr.DataTree:
    groups = {f"/{name}": group for name, group in _groups(run).items()}
    return xr.DataTree.from_dict(groups).copy(deep=True)


def _groups(run: Run) -> dict[str, xr.Dataset]:
    problem, spec = run.problem, run.problem.spec
    em_facts = {key: value for key, value in vars(run.em).items() if key != "params"}
    # netCDF attributes cannot be dicts, booleans or None, so anything richer than a number is JSON.
    root = {
        "regimecast_format": FORMAT,
        "versions": json.dumps(run.versions),
        "spec": spec.model_dump_json(),
        "seed": run.seed,
        "transform_reason": problem.transform_reason,
        "sampled_at": run.sampled_at,
        "sampled_steps": run.sampled_steps,
        "retried": int(run.retried),
        "sampling_seconds": run.chains.seconds,
        "total_seconds": run.seconds,
    }
    by_draw = ("chain", "draw")
    sampled = _dataset(_by_chain(run.chains.draws), by_draw, spec)
    stats = {name: (by_draw, values) for name, values in run.chains.stats.items()}
    carried = {
        "log_weight": (by_draw, run.particles.log_weights.reshape(CHAINS, -1)),
        "filtered": ((*by_draw, "regime"), run.particles.filtered.reshape(CHAINS, -1, spec.regimes)),
    }
    groups = {
        "": xr.Dataset(attrs=root),
        "posterior": _dataset(_by_chain(run.draws), by_draw, spec),
        "chains": sampled.assign(carried | stats).assign_attrs(measures=json.dumps(run.chains.measures)),
        "observed_data": xr.Dataset({"y": problem.modelled}),
        "series": _reading_group(problem.reading),
        "modes": _dataset(run.modes.params, ("mode",), spec).assign(
            log_volume=("mode", run.modes.log_volume)
        ),
        "em": _dataset(run.em.params, (), spec).assign_attrs(facts=json.dumps(em_facts)),
    }
    if not run.is_reweighted:  # the sampler's statistics say nothing of resampled draws
        groups["sample_stats"] = groups["chains"][list(stats)].drop_attrs()
    for n, label in enumerate(spec.covariates):
        groups[f"covariate_{n}"] = _reading_group(problem.covariates[label])
    if run.events is not None:
        groups["events"] = xr.Dataset(
            {"label": ("date", run.events.to_numpy(object))}, {"date": run.events.index}
        )
    if run.point_in_time is not None:
        groups["point_in_time"] = xr.Dataset(
            {"probability": (("date", "regime"), run.point_in_time.to_numpy())},
            {"date": run.point_in_time.index.to_numpy()},
        )
    if run.question:
        groups[""].attrs["question"] = json.dumps(asdict(run.question))
    if run.forecaster:
        groups |= {f"forecaster/{name}".rstrip("/"): group for name, group in _groups(run.forecaster).items()}
    return groups


def from_tree(tree: Any) -> Run:
    root, chains = tree.attrs, tree["chains"]
    spec = Spec(**json.loads(root["spec"]))
    covariates = {label: _reading(tree[f"covariate_{n}"]) for n, label in enumerate(spec.covariates)}
    problem = Problem(_reading(tree["series"]), spec, root["transform_reason"], covariates)
    sampled = _draws(chains, problem)
    stats = {name: x.to_numpy() for name, x in chains.data_vars.items() if name not in (*DIMS, "filtered")}
    log_weights, filtered = stats.pop("log_weight").ravel(), chains["filtered"].to_numpy()
    as_sampled = Chains(sampled, stats, float(root["sampling_seconds"]))
    as_sampled.measures.update(json.loads(chains.attrs.get("measures", "{}")))
    return Run(
        problem=problem,
        seed=int(root["seed"]),
        draws=_draws(tree["posterior"], problem),
        chains=as_sampled,
        particles=Particles(sampled, filtered.reshape(-1, spec.regimes), log_weights),
        sampled_steps=int(root["sampled_steps"]),
        sampled_at=root["sampled_at"],
        retried=bool(root["retried"]),
        modes=Modes(_params(tree["modes"]), tree["modes"]["log_volume"].to_numpy()),
        em=Optimum(_params(tree["em"]), **json.loads(tree["em"].attrs["facts"])),
        seconds=float(root["total_seconds"]),
        versions=json.loads(root["versions"]),
        events=tree["events"]["label"].to_series() if "events" in tree.children else None,
        point_in_time=tree["point_in_time"]["probability"].to_pandas().set_axis(problem.names, axis="columns")
        if "point_in_time" in tree.children
        else None,
        question=Question(**json.loads(root["question"])) if "question" in root else None,
        forecaster=from_tree(tree["forecaster"]) if "forecaster" in tree.children else None,
    )


def _reading_group(reading: Reading) -> xr.Dataset:
    about = {key: value for key, value in vars(reading).items() if key != "series"}
    about |= {"name": str(reading.series.name), "options": asdict(reading.options)}
    return xr.Dataset({"value": reading.series}, attrs={"reading": json.dumps(about)})


def _reading(group: Any) -> Reading:
    about = json.loads(group.attrs["reading"])
    series = group["value"].to_series().rename(about.pop("name"))
    about |= {key: tuple(about[key]) for key in ("labels", "notes", "symbols")}
    return Reading(series, **about | {"options": ReadOptions(**about["options"])})


def to_bytes(run: Run) -> bytes:
    tree = to_tree(run)
    # Checksums turn silent damage into an error.
    encoding = {node.path: {name: {"fletcher32": True} for name in _numeric(node)} for node in tree.subtree}
    with _turn:
        return bytes(tree.to_netcdf(engine=_ENGINE, encoding=encoding))


def read(path: Path) -> Run:
    try:
        with _turn, xr.open_datatree(path.read_bytes(), engine=_ENGINE, decode_times=_DATES) as tree:
            written = int(tree.attrs["regimecast_format"])
            if written <= FORMAT:
                return from_tree(tree.load())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} is not a run: it has no {path.name}") from None
    except PermissionError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except Exception as error:  # HDF5 reports damage under many types
        cause = " ".join(str(error).split())
        raise InputError(
            f"{path} is damaged or was not written by regimecast ({cause}): fit it again"
        ) from error
    raise InputError(
        f"{path} has format {written}, and this release reads up to {FORMAT}: upgrade regimecast"
    )


def _numeric(node: xr.DataTree) -> list[Any]:
    return [
        name
        for name, values in node.to_dataset().variables.items()
        if values.ndim and values.dtype.kind in "bfiuM"
    ]


def _by_chain(draws: Params) -> Params:
    return {name: x.reshape(CHAINS, -1, *x.shape[1:]) for name, x in draws.items() if name != "initial"}


def _dataset(params: Params, leading: tuple[str, ...], spec: Spec) -> xr.Dataset:
    dataset = xr.Dataset({name: (leading + DIMS[name], values) for name, values in params.items()})
    labels = {dim: pd.Index(names, dtype=object) for dim, names in spec.coords.items()}
    return dataset.assign_coords({dim: np.arange(dataset.sizes[dim]) for dim in leading} | labels)


def _params(group: Any) -> Params:
    return {name: group[name].to_numpy() for name in DIMS if name in group}


def _draws(group: Any, problem: Problem) -> Params:
    return problem.hmm.with_initial({name: x.reshape(-1, *x.shape[2:]) for name, x in _params(group).items()})
