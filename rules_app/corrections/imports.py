"""Comments that came with imported runs. Imported text is data, so each is evidence and never a rule."""

from collections.abc import Sequence

from rules_app.models import Correction
from runs_app.models import Run
from thrice.core.queue import wake
from thrice.core.roles import Actor
from thrice.core.text import fingerprint


def add_comments(actor: Actor, comments: Sequence[tuple[Run, str]]) -> int:
    """Returns how many were new. The caller has locked the runs, and masked the texts."""
    stored = Correction.objects.filter(run__in={run for run, _ in comments})
    known = set(stored.values_list("run", "import_key"))
    given = {(run.pk, fingerprint(text.split())): text.strip() for run, text in comments}
    new = Correction.objects.bulk_create(
        Correction(run_id=run, note=text, author=actor.name, by_person=False, import_key=key)
        for (run, key), text in given.items()
        if (run, key) not in known
    )
    if new:
        wake("rules.group")
    return len(new)
