"""Finds the turns of a report that an earlier report has told already, with or without a session's id.

Only calls matter, since a run's answer is its last. A conversation is known by its latest call and by what
the user said round it, which survives a history that is trimmed or has its prompt or its answers rewritten.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from runs_app.models import Run
from runs_app.runs.records import RunRecord, StepRecord
from thrice.core.text import fingerprint

# The key in `Run.extra` for the id of the run that was the same report.
SENT_BEFORE = "Sent before as run"
# Providers' ids are random and at least this long. A shorter one, such as `call_1`, turns up in every chat.
_UNIQUE_ID = 16
_TURNS_BACK = 200


def find(agent: str, record: RunRecord) -> None:
    """Fills in the record's `ending` and `earlier_turns`, and notes if all of it has been sent before."""
    *endings, (record.ending, last_call) = _endings(record.session, record.steps)
    if not last_call:
        return
    known = sum(step.kind == "user" for step in record.history(Run.Source.REPORTED))
    turns = {key: at for at, (key, call) in list(enumerate(endings))[known + 1 :][-_TURNS_BACK:] if call}
    is_unique = record.session or len(last_call["id"]) >= _UNIQUE_ID
    if not (turns or is_unique):
        return
    # The exclusion lets the database use the partial index.
    found = Run.objects.filter(agent=agent, ending__in=[*turns, record.ending]).exclude(ending="")
    told = set(found.values_list("ending", flat=True).distinct())
    record.earlier_turns = max((turns[key] for key in told & turns.keys()), default=0)
    if is_unique and record.ending in told:
        same = found.filter(ending=record.ending).values_list("pk", "output").order_by("pk")[:10]
        if first := next((pk for pk, output in same if output == record.attempts[-1].output), None):
            record.extra = record.extra | {SENT_BEFORE: first}


def _endings(session: str, steps: Sequence[StepRecord]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The key and the latest call before each of the user's messages, and at the end."""
    key = request = ""
    call: dict[str, Any] = {}
    for step in steps:
        if step.kind == "user":
            yield key, call
            request = step.text.strip()
            key = key and fingerprint(key, request)[:32]
        elif calls := step.data.get("calls"):
            call = calls[-1]
            key = fingerprint(session, request, call["id"], call["name"], "".join(call["arguments"].split()))[
                :32
            ]
    yield key, call
