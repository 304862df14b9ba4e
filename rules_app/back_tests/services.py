"""Starts back-tests, and reads history for them a little at a time."""

import time
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet

from rules_app.back_tests import history, outcomes
from rules_app.back_tests.history import Reading, Scope
from rules_app.checks import selectors as check_selectors
from rules_app.checks import suggestions
from rules_app.checks.kinds import Check
from rules_app.models import BackTest, Rule
from thrice.core import clock, erasures, set_aside
from thrice.core.models import Loop
from thrice.core.queue import wake
from thrice.core.redaction import original, remembering
from thrice.core.text import fingerprint

_BATCH = 500
# A worker saves its progress this often, and then turns to the next back-test.
_TURN_SECONDS = 1
# However quiet its scope seems, a long back-test is done again after this.
LONGEST_REUSED = timedelta(days=1)
_KEPT_FOR, _MOST_KEPT, _KEPT_FOR_AN_EDITOR = timedelta(days=7), 200, 5
_JUST_NOW = timedelta(seconds=30)
_PROGRESS = ("unread", "figures", "long", "finished_at")


def back_test(
    check: Check,
    scope: Scope,
    rule: Rule | None = None,
    *,
    seconds: float = 2,
    editor: str = "",
    may_lag: timedelta = timedelta(minutes=1),
) -> BackTest:
    """Reads the scope's history for up to `seconds`, and leaves the rest to a worker.

    A long back-test is shared while it runs, and for `may_lag` after that even if the history has changed.
    `editor` names a form. What it asked for before is given up, unless something else wants that too.
    """
    # A repair depends on the rule's words, and a ban on which tools change something.
    loose = suggestions.overreaches(check, rule.full_text if rule else "")
    settings = (loose, check_selectors.mutating_tools(), erasures.latest())
    key = fingerprint(history.as_tested(check), scope.agent, sorted(scope.tags), rule and rule.pk, settings)
    editor, test = editor and fingerprint(editor), BackTest.objects.filter(key=key).first()
    wanted = {"asked_at": clock.now(), "editor": editor if not test or test.editor == editor else ""}
    # Most of a form's edits, such as of the rule's words, leave the check as it was.
    if test and wanted["editor"] and test.started_at > clock.now() - _JUST_NOW:
        BackTest.objects.filter(pk=test.pk).update(**wanted)
    elif test and (not test.done or _still_good(test, may_lag)):
        BackTest.objects.filter(pk=test.pk).update(**wanted)
        if not test.done and not editor:
            advance(test, seconds)
    else:
        spec = original(check.stored())
        subject = {"check_spec": spec, "agent": scope.agent, "tags": list(scope.tags), "rule": rule}
        test = _start(key, subject | wanted, seconds)
    if editor:
        _supersede(editor, keep_latest=bool(wanted["editor"]))
    return test


def _start(key: str, fields: dict[str, Any], seconds: float) -> BackTest:
    """It is saved after its first sitting, so that doing a short one again never shows a partial figure."""
    runs = history.runs_in(Scope(fields["agent"], fields["tags"]))
    found = runs.aggregate(total=Count("pk"), newest=Max("pk", default=0))
    fresh = BackTest(**fields, **found, unread=found["newest"])
    _read(fresh, seconds)
    progress = {name: getattr(fresh, name) for name in ("started_at", *found, *_PROGRESS)}
    with transaction.atomic():
        test, _ = BackTest.objects.update_or_create(key=key, defaults=fields | progress)
        if not test.done:
            wake("rules.back_test")
        # Reading it back masks its secrets.
        return BackTest.objects.get(pk=test.pk)


def _supersede(editor: str, *, keep_latest: bool) -> None:
    """A few finished ones stay, for the runs that were opened from their lists.

    It goes by when each was asked for, since a form's requests may end in another order.
    """
    rows = list(BackTest.objects.filter(editor=editor).order_by("-asked_at").values_list("pk", "finished_at"))
    finished = [pk for pk, finished_at in rows if finished_at][:_KEPT_FOR_AN_EDITOR]
    if unwanted := [pk for pk, _ in rows[keep_latest:] if pk not in finished]:
        BackTest.objects.filter(pk__in=unwanted, editor=editor).delete()


def _still_good(test: BackTest, may_lag: timedelta) -> bool:
    """A short one is simply done again."""
    age = clock.now() - (test.finished_at or test.started_at)
    if not test.long or age >= LONGEST_REUSED:
        return False
    since = Q(pk__gt=test.newest) | Q(reviewed_at__gte=test.started_at) | Q(finished_at__gte=test.started_at)
    return age < may_lag or not history.runs_in(Scope(test.agent, test.tags)).filter(since).exists()


def advance(test: BackTest, seconds: float) -> None:
    """What it reads is saved only if nobody else has moved the back-test on, so no run counts twice."""
    as_found = BackTest.objects.filter(pk=test.pk, started_at=test.started_at, unread=test.unread)
    _read(test, seconds)
    with transaction.atomic():
        as_found.update(**{name: getattr(test, name) for name in _PROGRESS})


@remembering()
def _read(test: BackTest, seconds: float) -> None:
    """Newest first, and at least one run. It changes `test` and does not save it."""
    deadline, own = time.monotonic() + seconds, outcomes.own_rules(test)
    while test.unread:
        _read_batch(test, own, deadline)
        if time.monotonic() >= deadline:
            break
    test.figures = test.tally.stored()
    if test.unread:
        test.long = True
    else:
        test.finished_at = clock.now()


def _read_batch(test: BackTest, own: set[int], deadline: float) -> None:
    check, tally = test.checker, test.tally
    left = history.runs_in(Scope(test.agent, test.tags)).filter(pk__lte=test.unread)
    statuses = dict(left.values_list("pk", "status")[:_BATCH])
    runs = list(history.concerned(check, history.runs_in(Scope()).filter(pk__in=statuses)))
    to_read, readings = {run.pk for run in runs}, history.readings(check, runs)
    touched = outcomes.stepped_in(own, statuses)
    # A run obeys a ban on a tool by not calling it.
    always = bool(check.definition.before_call and check.definition.bans and not check.when)
    for pk, status in statuses.items():
        reading: Reading | None = next(readings) if pk in to_read else None
        outcome = "enforced" if pk in touched else status
        tally.add(pk, outcome, status, reading.places if reading else [], applied=always)
        if reading and reading.flagged:
            tally.repairable += bool(history.repairs(check, test.rule_text, reading.work))
        test.unread = pk - 1
        if reading and time.monotonic() >= deadline and pk != min(statuses):
            return
    if len(statuses) < _BATCH:
        test.unread = 0


def due() -> QuerySet[BackTest]:
    return set_aside.skip(Loop.BACK_TESTS, BackTest.objects.filter(finished_at=None))


def take_turns() -> None:
    """Gives each unfinished back-test a turn, so that a long one holds up no other."""
    for pk in list(due().order_by("-asked_at").values_list("pk", flat=True)):
        with set_aside.on_error(Loop.BACK_TESTS, BackTest, pk):
            if test := BackTest.objects.filter(pk=pk, finished_at=None).first():
                advance(test, _TURN_SECONDS)


def clean_up() -> None:
    rows = list(BackTest.objects.order_by("-asked_at").values_list("pk", "asked_at"))
    before = clock.now() - _KEPT_FOR
    if old := [pk for at, (pk, asked_at) in enumerate(rows) if at >= _MOST_KEPT or asked_at < before]:
        BackTest.objects.filter(pk__in=old[:1000]).delete()
