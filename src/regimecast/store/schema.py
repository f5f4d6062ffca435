"""A run as an ArviZ DataTree, which is the layout of `fit.nc`.

Every stored name is spelt out here, so renaming a field in the code changes no file. netCDF attributes cannot
be dicts, booleans or None, so anything richer than a number is JSON.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from regimecast.data import Finding, Reading, ReadOptions
from regimecast.data.screening.extremes import Cap
from regimecast.data.screening.reasons import NO_VALUE
from regimecast.inference import Chains, Optimum, Particles, Posterior, Question, Run
from regimecast.inference.chains import CHAINS, chain_statistics
from regimecast.model import Hmm, Params, Problem, Spec
from regimecast.model.capping import Caps

FORMAT = 5

_BY_DRAW = ("chain", "draw")
_CARRIED = ("mode", "log_weight", "filtered")  # in `chains`, beside the draws and the sampler's statistics


def to_tree(run: Run) -> xr.DataTree:
    return xr.DataTree.from_dict({f"/{name}": group for name, group in _groups(run).items()}).copy(deep=True)


def _groups(run: Run) -> dict[str, xr.Dataset]:
    spec, posterior, chains, em = (
        run.hmm.spec,
        run.posterior,
        run.posterior.chains,
        run.em,
    )
    root = {
        "regimecast_format": FORMAT,
        "versions": json.dumps(run.versions),
        "spec": spec.model_dump_json(),
        "seed": run.seed,
        "transform_reason": run.problem.transform_reason,
        "caps": _caps_as_json(run.problem.caps),
        "sampled_at": run.sampled_at,
        "sampled_steps": chains.steps,
        "retried": int(run.retried),
        "sampling_seconds": chains.seconds,
        "total_seconds": run.seconds,
    }
    if run.problem.regime_counts:
        root["regime_counts"] = json.dumps(list(run.problem.regime_counts.items()))
    if run.question:
        root["question"] = json.dumps(run.question.keywords)  # under the public names of `forecast`'s
    stats = {name: (_BY_DRAW, values) for name, values in chains.stats.items()}
    carried = {
        "mode": ("chain", np.arange(chains.shape[0]) // CHAINS),
        "log_weight": (_BY_DRAW, posterior.particles.log_weights.reshape(chains.shape)),
        "filtered": ((*_BY_DRAW, _state_dim(spec)), posterior.particles.filtered.reshape(*chains.shape, -1)),
    }
    measures = json.dumps(
        chains.statistics.to_dict("list") | {k: x.tolist() for k, x in chains.measures.items()}
    )
    em_facts = {
        "log_likelihood": em.log_likelihood,
        "converged": int(em.converged),
        "iterations": em.iterations,
    }
    groups = {
        "": xr.Dataset(attrs=root),
        "posterior": dataset(posterior.draws, spec, {"chain": CHAINS, "draw": chains.shape[1]}),
        "chains": dataset(chains.draws, spec, dict(zip(_BY_DRAW, chains.shape, strict=True)))
        .assign(carried | stats)
        .assign_attrs(measures=measures, evidence_errors=json.dumps(chains.evidence_errors.tolist())),
        **_data_groups(run.problem),
        "series": _reading_group(run.problem.reading),
        "modes": dataset(posterior.modes.draws, spec, {"mode": len(posterior.log_volumes)}).assign(
            log_volume=("mode", posterior.log_volumes)
        ),
        "em": dataset(em.params, spec, {}).assign_attrs(em_facts, collapsed_on=em.collapsed_on),
    }
    if bagged := posterior.bagged:
        groups["bagged"] = dataset(bagged.draws, spec, {"chain": 1, "draw": len(bagged.filtered)})
        groups["bagged"]["filtered"] = (*_BY_DRAW, _state_dim(spec)), bagged.filtered[None]
    if (
        not run.reweighted_steps and chains.modes == 1
    ):  # the sampler's statistics say nothing of resampled draws
        groups["sample_stats"] = groups["chains"][list(stats)].drop_attrs()
    for n, reading in enumerate(run.problem.others, start=2):
        groups[f"series_{n}"] = _reading_group(reading)
    for n, label in enumerate(spec.covariates):
        groups[f"covariate_{n}"] = _reading_group(run.problem.covariates[label])
    if (events := run.events) is not None:
        groups["events"] = xr.Dataset({"label": ("date", events.to_numpy(object))}, {"date": events.index})
    if (known := run.point_in_time) is not None:
        probability = ("date", "regime"), known.to_numpy()
        groups["point_in_time"] = xr.Dataset({"probability": probability}, {"date": known.index.to_numpy()})
    if run.forecaster:
        groups |= {f"forecaster/{name}".rstrip("/"): group for name, group in _groups(run.forecaster).items()}
    return groups


def _data_groups(problem: Problem) -> dict[str, xr.Dataset]:
    data, spec = problem.observations, problem.spec
    step = "observation" if problem.sequences else str(data.index.name)
    coords: dict[str, Any] = {str(data.index.name): (step, data.index.to_numpy())}
    if problem.sequences:
        coords["sequence"] = step, np.array(spec.series, object)[data.is_start.cumsum() - 1]
    if spec.is_joint:
        coords["series"] = np.array(spec.series, object)
    y, observed = (
        ((step, "series"), x) if spec.is_joint else (step, x[:, 0]) for x in (data.values, data.is_observed)
    )
    return {
        "observed_data": xr.Dataset({"y": y}, coords),
        "constant_data": xr.Dataset({"observed": observed, "starts_sequence": (step, data.is_start)}, coords),
    }


def from_tree(tree: Any) -> Run:
    root, spec, em = tree.attrs, Spec(**json.loads(tree.attrs["spec"])), tree["em"].attrs
    covariates = {label: _reading(tree[f"covariate_{n}"]) for n, label in enumerate(spec.covariates)}
    others = tuple(_reading(tree[f"series_{n}"]) for n in range(2, len(spec.series) + 1))
    counts = dict(json.loads(root.get("regime_counts", "[]")))
    first, caps = _reading(tree["series"]), _caps(root["caps"])
    problem = Problem(first, spec, root["transform_reason"], covariates, counts, others, caps)
    optimum = Optimum(
        params=_params(tree["em"], spec),
        log_likelihood=float(em["log_likelihood"]),
        converged=bool(em["converged"]),
        iterations=int(em["iterations"]),
        collapsed_on=float(em["collapsed_on"]),
    )
    question, known = json.loads(root.get("question", "null")), tree.children.get("point_in_time")
    return Run(
        problem=problem,
        seed=int(root["seed"]),
        posterior=_posterior(tree, problem.hmm),
        em=optimum,
        sampled_at=root["sampled_at"],
        retried=bool(root["retried"]),
        seconds=float(root["total_seconds"]),
        versions=json.loads(root["versions"]),
        events=tree["events"]["label"].to_series() if "events" in tree.children else None,
        point_in_time=known and known["probability"].to_pandas().set_axis(spec.regime_names, axis="columns"),
        question=question and Question.of(**question),
        forecaster=from_tree(tree["forecaster"]) if "forecaster" in tree.children else None,
    )


def _caps_as_json(caps: Caps) -> str:
    def stored(cap: Cap) -> dict[str, Any]:
        below, above = [cap.lower_limit, cap.lower_cap], [cap.upper_limit, cap.upper_cap]
        return {"kind": cap.kind, "below": below, "above": above}

    covariates = {label: stored(cap) for label, cap in caps.covariates.items()}
    return json.dumps({"series": list(map(stored, caps.series)), "covariates": covariates})


def _caps(text: str) -> Caps:
    def cap(stored: dict[str, Any]) -> Cap:
        return Cap(stored["kind"], *stored["below"], *stored["above"])

    caps = json.loads(text)
    return Caps(tuple(map(cap, caps["series"])), {label: cap(x) for label, x in caps["covariates"].items()})


def _posterior(tree: Any, hmm: Hmm) -> Posterior:
    def draws(group: Any) -> Params:
        return hmm.with_initial({name: _flat(x) for name, x in _params(group, hmm.spec).items()})

    group, root, modes, bagged = tree["chains"], tree.attrs, tree["modes"], None
    sampled, errors = draws(group), np.array(json.loads(group.attrs["evidence_errors"]))
    stats = {name: x.to_numpy() for name, x in group.data_vars.items() if name not in (*sampled, *_CARRIED)}
    statistics, measures = chain_statistics(sampled, stats, hmm.spec, json.loads(group.attrs["measures"]))
    steps, seconds = int(root["sampled_steps"]), float(root["sampling_seconds"])
    chains = Chains(sampled, stats, statistics, measures, steps, seconds, errors)
    particles = Particles(sampled, _flat(group["filtered"]), _flat(group["log_weight"]), chains.modes)
    # Releases up to 0.5.0 bagged one-way chains too, whose shuffled draws mean nothing.
    if (bag := tree.children.get("bagged")) and not hmm.spec.is_one_way:
        bagged = Particles(draws(bag), _flat(bag["filtered"]), np.zeros(bag.sizes["draw"]))
    posterior = Posterior.of(hmm, chains, _params(modes, hmm.spec), modes["log_volume"].to_numpy(), particles)
    return replace(posterior, draws=draws(tree["posterior"]), bagged=bagged)


def _flat(by_chain: Any) -> np.ndarray:
    return np.asarray(by_chain).reshape(-1, *by_chain.shape[2:])


def _reading_group(reading: Reading) -> xr.Dataset:
    about = {
        "name": str(reading.series.name),
        "source": reading.source,
        "column": reading.column,
        "labels": reading.labels,
        "skipped": reading.skipped,
        "findings": [
            {"kind": f.kind, "detail": f.detail, "start": f.start, "end": f.end} for f in reading.findings
        ],
        "symbols": reading.symbols,
        "utc_offsets": reading.zone,
        "options": reading.options.given,  # under the public names of `read`'s keywords
        "bridges_gaps": reading.bridges_gaps,
    }
    variables = {"value": reading.series}
    if reading.screening is not None:
        variables["reason"] = reading.screening.astype(object).rename_axis("screened")
    if reading.split_ratios is not None:
        variables["split_ratio"] = reading.split_ratios.rename_axis("split")
    if reading.evidence is not None:
        variables["verdict"] = reading.evidence["verdict"].astype(object).rename_axis("jump")
        variables["ratio"] = reading.evidence["ratio"].rename_axis("jump")
    if reading.daily is not None:
        variables["daily"] = reading.daily.rename_axis("day")
    return xr.Dataset(variables, attrs={"reading": json.dumps(about)})


def _reading(group: Any) -> Reading:
    about, series = json.loads(group.attrs["reading"]), group["value"].to_series()

    def optional(name: str, dtype: str = "float64") -> Any:
        return group[name].to_series().astype(dtype).rename_axis(series.index.name) if name in group else None

    reasons, verdicts = optional("reason", "str"), optional("verdict", "str")
    return Reading(
        series=series.rename(about["name"]),
        blanks=None if reasons is None else reasons.index[reasons == NO_VALUE],
        screening=reasons,
        source=about["source"],
        column=about["column"],
        labels=tuple(about["labels"]),
        skipped=about["skipped"],
        findings=tuple(Finding(f["kind"], f["detail"], f["start"], f["end"]) for f in about["findings"]),
        symbols=tuple(about["symbols"]),
        options=ReadOptions(**about["options"]),
        zone=tuple(about.get("utc_offsets", ())),
        evidence=None
        if verdicts is None
        else pd.DataFrame({"verdict": verdicts, "ratio": optional("ratio")}),
        daily=optional("daily"),
        split_ratios=optional("split_ratio"),
        bridges_gaps=about["bridges_gaps"],
    )


def dataset(params: Params, spec: Spec, leading: dict[str, int]) -> xr.Dataset:
    """Draws follow the spec's initial distribution, so only single points store theirs."""
    dims = {name: each.dims for name, each in spec.parameters.items()}
    dims |= {} if "draw" in leading else {"initial": (_state_dim(spec),)}
    variables = {
        name: ((*leading, *own), params[name].reshape(*leading.values(), *params[name].shape[-len(own) :]))
        for name, own in dims.items()
    }
    labels = {dim: pd.Index(names, dtype=object) for dim, names in spec.coords.items()}
    return xr.Dataset(variables, {dim: np.arange(size) for dim, size in leading.items()} | labels)


def _state_dim(spec: Spec) -> str:
    return "regime" if spec.dynamics.states == spec.regimes else "state"


def _params(group: Any, spec: Spec) -> Params:
    return {name: group[name].to_numpy() for name in ("initial", *spec.parameters) if name in group}
