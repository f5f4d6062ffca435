"""Keep a run current on fresh data: fit once, then reweight, and refit only when that is needed.

python analysis/daily_refit.py cboe:VIX [RUN]

With no source, it replays the last months of the sample as if they were arriving.
"""

import sys
from pathlib import Path

import regimecast as rc


def take_in(fit, series):
    updated = fit.update(series)
    if updated is fit:
        print(f"{fit}: nothing new")
        return fit
    changes = updated.changes
    how = f"refitted, since {changes.refit_reason}" if changes.refit_reason else "reweighted"
    print(f"{updated}: {changes.new_observations} new observations, {how}")
    for move in changes.moves:
        if abs(move.sds) > 1:
            print(f"    {move.parameter} moved from {move.before:.4g} to {move.after:.4g}")
    return updated


if len(sys.argv) > 1:
    source, run = sys.argv[1], Path(sys.argv[2] if len(sys.argv) > 2 else "reports/daily")
    fit = take_in(rc.load(run), source) if run.exists() else rc.fit(source)
    print("Report:", fit.save(run) / "report.html")
else:
    series = rc.read("sample:vix")
    fit = rc.fit(series[:"2018-08"])
    for end in ("2018-09-07", "2018-09-07", "2019-01"):
        fit = take_in(fit, series[:end])
    print(fit.summary["sample"])
