"""Turns problems into incidents, which people are told of.

A problem must last a minute to open one and be gone a minute to close it, so that a restart tells nobody.
"""

from datetime import timedelta

from django.db import transaction

from agents_app.heartbeat import backlogs, health
from agents_app.models import Incident
from agents_app.notifications import news
from agents_app.notifications import services as notifications
from thrice.core import clock, erasures, processes

PATIENCE = timedelta(minutes=1)


def review() -> None:
    """Any number of processes may do this at once. It writes only when something has changed."""
    now, watch = clock.now(), erasures.Watch()
    known = {incident.key: incident for incident in Incident.objects.filter(closed=False)}
    present = {problem.key: problem for problem in health.problems()}
    if new := [
        Incident(key=key, text=one.summary, url=one.url) for key, one in present.items() if key not in known
    ]:
        with transaction.atomic():
            if watch.overtaken():
                return
            Incident.objects.bulk_create(new, ignore_conflicts=True)
    for key, incident in known.items():
        changes: dict[str, object] = {}
        if key in present:
            if incident.cleared_at:
                changes = {"cleared_at": None}
            elif not incident.confirmed and abs(now - incident.opened_at) >= PATIENCE:
                changes = {"confirmed": True, "text": present[key].summary}
        elif not incident.confirmed:
            Incident.objects.filter(pk=incident.pk, confirmed=False).delete()
        elif not incident.cleared_at:
            changes = {"cleared_at": now}
        elif abs(now - incident.cleared_at) >= PATIENCE:
            changes = {"closed": True}
        if changes:
            with transaction.atomic():
                if watch.overtaken():
                    return
                Incident.objects.filter(pk=incident.pk, closed=False).update(**changes)


def start_watching() -> None:
    """Every web server, worker and beat does this on threads of its own, so any one can report the rest."""
    processes.repeat(15, backlogs.watch)
    processes.repeat(15, review)
    processes.repeat(3, news.spread)
    processes.repeat(2, notifications.start_deliveries)
