"""What does the posterior add to EM's point estimate? Most on short series.

python analysis/bayes_against_em.py [SOURCE]
"""

import sys

import regimecast as rc

series = rc.read(sys.argv[1] if len(sys.argv) > 1 else "sample:vix")

for title, part in (("All the data", series), ("The last 500 observations", series[-500:])):
    fit = rc.fit(part)
    em = fit.em
    print(f"{title}: {fit}")
    print(em.table.round(4))
    print(f"Log-likelihood: EM {em.log_likelihood:.2f}, Bayes {em.log_likelihood_at_posterior_mean:.2f}")
    print(f"The two Viterbi paths agree on {em.viterbi_agreement:.1%} of steps.")
    if len(em.disagreements):
        print(em.disagreements.to_string(index=False))
    for move in em.table.query("parameter.str.startswith('A') and em < 1e-6").itertuples():
        print(f"EM calls {move.Index} impossible; the posterior allows up to {move.upper:.2%} a step.")
    print()
print(fit.summary["sample"] or "")
