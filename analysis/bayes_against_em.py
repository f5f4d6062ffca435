"""What does the posterior add to EM's point estimate? Most on short series."""

from typing import Annotated

from typer import Argument

import regimecast as rc
from regimecast.cli import run_script


def main(source: Annotated[str, Argument()] = "sample:vix"):
    """Fits SOURCE, and its last 500 observations, both ways."""
    series = rc.read(source)

    parts = {"All the data": series} | (
        {"The last 500 observations": series[-500:]} if len(series) > 500 else {}
    )
    for title, part in parts.items():
        fit = rc.fit(part)
        em = fit.em
        print(f"{title}: {fit}")
        if not fit.diagnostics.ok:
            print(fit.diagnostics.verdict)
        print(em.table.round(4))
        print(f"Log-likelihood: EM {em.log_likelihood:.2f}, Bayes {em.log_likelihood_at_posterior_mean:.2f}")
        print(f"The two Viterbi paths agree on {em.viterbi_agreement:.1%} of steps.")
        if len(em.disagreements):
            print(em.disagreements.to_string(index=False))
        for move in em.table.query("parameter.str.startswith('A') and em < 1e-6").itertuples():
            print(f"EM calls {move.Index} impossible; the posterior allows up to {move.upper:.2%} a step.")
        print()
    print(fit.summary["sample"] or "")


if __name__ == "__main__":
    run_script(main)
