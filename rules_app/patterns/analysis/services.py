from django.db.models import F

from rules_app.models import Analysis
from runs_app.models import Outcome


def note_change(outcome: Outcome) -> None:
    """Tells the analysis that the outcome's agent needs looking at again."""
    Analysis.objects.bulk_create([Analysis(agent=outcome.agent)], ignore_conflicts=True)
    Analysis.objects.filter(agent=outcome.agent).update(changes=F("changes") + 1)
