"""Notes on a level whose extreme values the regimes do not rank."""

from regimecast.inference import Decoding, Run
from regimecast.inference.extremes import misreading, misreads_record


def record_notes(run: Run, decoding: Decoding) -> list[str]:
    hmm = run.hmm
    posterior = run.posterior
    notes = []
    if misreading(hmm, posterior.reported_centre(hmm)) < misreading(hmm, posterior.centre(hmm)):
        notes.append(
            "The likeliest fit puts an extreme value in a wide regime at the wrong level. The regimes shown "
            "are those of other fits, which rank the extremes and do better on some resamples of the history."
        )
    is_pooled = bool(run.problem.sequences)  # then the last step is not the one that the answer is of
    if not is_pooled and misreads_record(hmm.spec, hmm.observations.values, decoding.filtered[-1]):
        notes.append(
            "The latest value is a record for this series, and yet its regime is not surely the one at that "
            "end. A value far from every regime goes to the widest, wherever that ranks. Check the value, "
            "or try Student-t noise."
        )
    return notes
