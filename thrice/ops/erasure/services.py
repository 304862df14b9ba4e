"""Says what erasing a run would take, and erases it."""

from django.db import connection, transaction
from django.db.models import Min

from runs_app.models import Run
from thrice.core import audit
from thrice.core.derived import full_text
from thrice.core.derived.tables import postgresql
from thrice.core.roles import Actor, Right
from thrice.ops import retention
from thrice.ops.erasure import blanking, quotes, reach
from thrice.ops.erasure.reach import Erasure


def preview(actor: Actor, run: Run) -> Erasure:
    return _reach(actor, run).summary()


def erase(actor: Actor, run: Run) -> Erasure:
    """All or nothing.

    Searching for quotes is slow, so it is done before the transaction, which then searches only newer rows.
    """
    before = _reach(actor, run)
    texts, since = before.quotes(), before.rows(Run).aggregate(first=Min("created_at"))["first"]
    places = quotes.places(before.ids[Run], since)
    for place in places:
        place.search(texts)
    with transaction.atomic():
        retention.lock(before.ids[Run])
        reached = _reach(actor, run)
        erasure, texts = reached.summary(), reached.quotes()
        blanking.blank(actor, reached)
        for place in places:
            place.search(texts)
            place.clean(texts)
        rules = [rule.pk for rule in erasure.rules_kept]
        audit.record(actor, "run.erased", run, runs=erasure.runs, rules_kept=rules)
    full_text.catch_up_all()
    _compact_indexes()
    return erasure


def _reach(actor: Actor, run: Run) -> reach.Reach:
    actor.require(Right.ADMINISTER)
    reached = reach.of(run)
    reached.refuse_if_at_work(run)
    return reached


def _compact_indexes() -> None:
    """FTS5 only marks a deleted row's words, and keeps them until its segments are merged."""
    for index in [] if postgresql() else full_text.indexes.values():
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"INSERT INTO {index.table} ({index.table}) VALUES ('optimize')")
