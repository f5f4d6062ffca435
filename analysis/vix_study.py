"""Which regime is the VIX in, and what have its regimes been like?

python analysis/vix_study.py [SOURCE]
"""

import sys

import regimecast as rc

fit = rc.fit(sys.argv[1] if len(sys.argv) > 1 else "sample:vix")
print(fit, end="\n\n")

print("Regimes: index points, steps a visit lasts, and long-run share")
means = fit.regimes.xs("mean", axis="columns", level=1)
print(means[["typical", "usual_low", "usual_high", "duration", "share"]].round(2), end="\n\n")

print("Where one gives way to the next")
print(fit.boundaries.round(1).to_string(index=False), end="\n\n")

print("The longest high episodes (Viterbi, with hindsight)")
longest = fit.episodes.query("regime == 'high'").nlargest(5, "steps")
print(longest[["start", "end", "steps", "highest"]].to_string(index=False), end="\n\n")

print(fit.diagnostics.verdict)
print(fit.summary["sample"] or "")
print("Report:", fit.save("reports/vix-study") / "report.html")
