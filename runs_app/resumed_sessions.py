"""Keeps a coding session one task when it goes on under a new id.

Only the resumed session's own file names the earlier id. Its sub-agents' files name just the new one, and
may be imported before it or after.
"""

from collections.abc import Sequence

from runs_app import rebuilding
from runs_app.models import Run
from runs_app.records import RESUMES, RunRecord


def join(agent: str, imported: Sequence[RunRecord]) -> None:
    """Gives the first session's task key to the runs that are keyed by a later one. Needs a transaction."""
    ids = {name for record in imported if record.session for name in (record.session, record.task_key)}
    if not ids:
        return
    runs = Run.objects.filter(agent=agent, source=Run.Source.IMPORTED)
    resumed = runs.filter(session__in=ids, extra__has_key=RESUMES).values_list("session", "task_key")
    earlier = {session: key for session, key in resumed if session != key}
    strays = list(runs.filter(task_key__in=earlier).select_for_update(no_key=True).order_by("pk"))
    if not strays:
        return
    for run in strays:
        key = earlier[run.task_key]
        # The earlier session may itself have been a resumed one.
        run.task_key = earlier.get(key, key)
    Run.objects.bulk_update(strays, ["task_key"])
    # Their evidence follows them to the new key. No step has moved.
    rebuilding.on_rebuild.tell([(run, {}) for run in strays])
