"""Which regime is a series in, and what have its regimes been like?"""

from pathlib import Path
from typing import Annotated

from typer import Argument

import regimecast as rc
from regimecast.cli import run_script
from regimecast.cli.summary import print_summary


def main(source: Annotated[str, Argument()] = "sample:vix", out: Path = Path("reports/vix-study")):
    """Fits SOURCE, describes its regimes and their longest spells, and writes a report."""
    fit = rc.fit(source)
    print_summary(fit.summary)

    top = fit.spec.regime_names[-1]
    print(f"\nThe longest spells of {fit.spec.regime_labels[top]} in {fit.series.name}, dated with hindsight")
    longest = fit.episodes[fit.episodes["regime"] == top].nlargest(5, "steps")
    print(
        longest[["start", "end", "steps", "lowest", "highest"]].to_string(index=False)
        if len(longest)
        else "None"
    )
    print("\nThe chance of each regime a step later", fit.transitions.round(3), sep="\n")
    print("Report:", fit.save(out) / "report.html")


if __name__ == "__main__":
    run_script(main)
