"""Says what a back-test's figures mean. No database here."""

from rules_app.back_tests.tally import Count, Tally

# The names of the lists.
LABELS = {
    "failed": "Caught",
    "succeeded": "Disturbed",
    "unscored": "Unscored",
    "errored": "Errored",
    "cancelled": "Cancelled",
    "enforced": "Already enforced",
    "undecided": "Not evaluated",
    "corrected": "Corrected",
}


def sentence(tally: Tally, *, done: bool = True) -> str:
    """It never says that a caught failure would have succeeded, which a back-test cannot know."""
    said = _meaning(tally)
    return said if done else f"So far, {said[0].lower()}{said[1:]}"


def of_sample(tally: Tally, *, done: bool) -> str:
    """It only counts, since a few runs that were drawn by kind bear no conclusion."""
    said = _meaning(tally, concluding=False)
    return f"In the sample{'' if done else ' so far'}, {said[0].lower()}{said[1:]}"


def _meaning(tally: Tally, *, concluding: bool = True) -> str:
    total, failed, succeeded = tally.total, tally.failed, tally.succeeded
    if not total.runs:
        return "There are no stored runs to test it on."
    if not total.applied:
        return f"It had nothing to look at in {_runs(total.runs)}, so they say nothing about it."
    if total.undecided > total.flagged:
        return (
            f"It could not be evaluated in {total.undecided:,} of the {_runs(total.applied)} "
            f"that it applied to, and flags {total.flagged or 'none'}."
        )
    if not total.flagged:
        return f"It flags none of the {_runs(total.applied)} that it applied to."
    if not (failed.flagged or succeeded.flagged):
        why = (
            "in each it was already enforced, so how they ended says nothing of it"
            if tally.counts["enforced"].flagged == total.flagged
            else "none has a verdict or a score of its own to show whether it is right"
        )
        return f"It flags {_runs(total.flagged)}, and {why}."
    both = [
        _part(count, kind) for count, kind in ((failed, "failed"), (succeeded, "successful")) if count.runs
    ]
    return f"It flags {' and '.join(both)}{_reading(failed, succeeded) if concluding else ''}."


def _reading(failed: Count, succeeded: Count) -> str:
    if not succeeded.runs:
        return ", and there is no successful run to compare them with"
    if not failed.flagged:
        return ", so it has only got in the way of work that went well"
    if succeeded.flagged > failed.flagged:
        return ", so most of what it would stop is work that went well"
    if succeeded.share >= failed.share:
        return ", so it is no more likely to stop bad work than good"
    if succeeded.flagged == failed.flagged:
        return ", so it would stop as much good work as bad"
    share = "most" if succeeded.flagged else "all"
    return f", so {share} of what it flags went wrong, though stopping a step may not save the run"


def _part(count: Count, kind: str) -> str:
    return f"{count.flagged:,} of {count.runs:,} {kind} run{'s' * (count.runs != 1)}"


def _runs(count: int) -> str:
    return f"{count:,} run{'s' * (count != 1)}"
