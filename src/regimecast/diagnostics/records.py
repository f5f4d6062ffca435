"""Notes on a level whose extreme values the regimes do not rank."""

from regimecast.inference import Decoding, Run
from regimecast.inference.extremes import misreads_record, record_misclassification


def record_notes(run: Run, decoding: Decoding) -> list[str]:
    """Return a note for each way in which an extreme value may have been given the wrong regime."""
    hmm = run.hmm
    posterior = run.posterior
    notes = []
    reported_misreading = record_misclassification(hmm, posterior.reported_centre(hmm))
    likeliest_misreading = record_misclassification(hmm, posterior.centre(hmm))
    if reported_misreading < likeliest_misreading:
        notes.append(
            "The likeliest fit puts an extreme value in a wide regime at the wrong level. The regimes shown "
            "are those of other fits, which rank the extremes and do better on some resamples of the history."
        )
    # In a pooled run, the last step is not the one that is reported.
    is_pooled = bool(run.problem.sequences)
    if not is_pooled and misreads_record(hmm.spec, hmm.observations.values, decoding.filtered[-1]):
        notes.append(
            "The latest value is a record for this series, and yet its regime is not surely the one at that "
            "end. A value far from every regime goes to the widest, wherever that ranks. Check the value, "
            "or try Student-t noise."
        )
    return notes
