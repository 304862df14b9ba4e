"""Decides what each channel is told: incidents, blocked work, heartbeat reports and the daily digest.

It compares the database with what the channel has been told already, so a crash loses no news.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

from django.conf import settings
from django.db import transaction
from django.db.models import Model
from django.urls import reverse
from django.utils import timezone

from agents_app.heartbeat import health
from agents_app.heartbeat import selectors as heartbeat_selectors
from agents_app.heartbeat.reports import ReportItems
from agents_app.models import Channel, Hold, PanelDecision, Report, StageRun, Told
from agents_app.notifications import services
from rules_app.inbox import kinds
from rules_app.inbox.kinds import FAILURES, UPKEEP
from rules_app.inbox.selectors import Item, Queue
from thrice.core import clock, erasures, set_aside
from thrice.core.models import Loop
from thrice.core.text import shorten

MOST_IN_A_MESSAGE = 10
_MOST_AT_ONCE = 500


@dataclass(frozen=True)
class News:
    key: str
    # It names records, and quotes none.
    text: str
    path: str
    # The key of earlier news. A channel that was not told that is not told this either.
    follows: str = ""
    # For a channel that quotes runs.
    quote: str = ""


def spread() -> None:
    """Puts each channel's news in the outbox. Any number of processes may do this at once."""
    # The channel's setting, the news (read once for all channels), and the subject when there are several.
    topics: list[tuple[str, Callable[[], list[News]], str]] = [
        ("incidents", cache(_problems), "{} problems"),
        ("incidents", cache(_recoveries), "{} problems are over"),
        ("holds", cache(_blocking_work), "{} decisions are holding up work"),
        ("reports", cache(lambda: _waiting(ReportItems())), "{} heartbeat reports"),
    ]
    watch, channels = erasures.Watch(), Channel.objects.order_by("pk")
    # Each topic is set aside by itself, so that the channel still hears of the incident.
    resting = set_aside.resting(Loop.NEWS, None) if channels else set()
    for channel in channels:
        for wanted, gather, several in topics:
            key = f"“{several.format('Some')}”, for channel {channel.pk}"
            if getattr(channel, wanted) and key not in resting:
                with set_aside.on_error(Loop.NEWS, None, key):
                    if _untold(channel, gather()):
                        _tell(channel, gather(), several, watch)
        if channel.digest and (key := f"The digest for channel {channel.pk}") not in resting:
            with set_aside.on_error(Loop.NEWS, None, key):
                _digest(channel, watch)


def _problems() -> list[News]:
    incidents = heartbeat_selectors.incidents().filter(closed=False).order_by("pk")
    quotes = {problem.key: problem.quote for problem in health.of_work()} if incidents else {}
    return [
        News(
            f"incident-{one.pk}",
            f"{one.text} (Since {health.stamp(one.opened_at)}.)",
            one.url,
            quote=quotes.get(one.key, ""),
        )
        for one in incidents
    ]


def _recoveries() -> list[News]:
    over = heartbeat_selectors.incidents().filter(closed=True, cleared_at__gt=clock.now() - timedelta(days=1))
    return [
        News(
            f"over-{one.pk}",
            f"Over since {health.stamp(one.cleared_at)}: {one.text}",
            one.url,
            f"incident-{one.pk}",
        )
        for one in over.order_by("pk")
        if one.cleared_at
    ]


def _blocking_work() -> list[News]:
    return [news for kind in kinds.all_kinds() if kind.urgent for news in _waiting(kind)]


def _waiting(kind: kinds.Kind) -> list[News]:
    waiting = set_aside.skip(Loop.NEWS, kind.waiting())
    records, news = {record.pk: record for record in waiting.order_by("-pk")[:_MOST_AT_ONCE]}, []

    def write(keys: list[int]) -> None:
        news.extend([_about(Item(kind, records[pk]), 1000) for pk in keys])

    set_aside.in_batch(Loop.NEWS, waiting.model, [*records], write)
    return news


def _about(item: Item, length: int) -> News:
    whose = f" ({item.record.of_agent})" if item.record.of_agent else ""
    text = f"{item.kind.label}{whose}: {_name(item.record)}"
    path = f"{reverse('inbox')}?item={item.key}"
    return News(item.key, text, path, quote=shorten(item.record.title, length))


def _name(record: Model) -> str:
    if isinstance(record, Report):
        return f"Run {record.run_id}"
    # These are named by a tool or a stage and their run, or by their number.
    return (
        str(record)
        if isinstance(record, Hold | StageRun | PanelDecision)
        else f"{record._meta.verbose_name} {record.pk}".capitalize()
    )


def _notify(channel: Channel, subject: str, parts: Sequence[News | str]) -> None:
    def lines(part: News | str, quoting: bool) -> list[str]:
        if isinstance(part, str):
            return [part]
        return [part.text, part.quote if quoting else "", f"{settings.THRICE_URL}{part.path}"]

    plain, quoting = (
        "\n\n".join("\n".join(filter(None, lines(part, quoting))) for part in parts if part)
        for quoting in (False, True)
    )
    services.notify(channel, subject, plain, quoting)


def _untold(channel: Channel, news: Sequence[News]) -> list[News]:
    keys = [key for one in news for key in (one.key, one.follows) if key]
    told = set(channel.told.filter(key__in=keys).values_list("key", flat=True))
    return [one for one in news if one.key not in told and (not one.follows or one.follows in told)]


def _claim(channel: Channel, news: Sequence[News], watch: erasures.Watch) -> list[News]:
    """Marks the untold news as told, and returns it. Call it in the transaction that stores the message."""
    if watch.overtaken() or not Channel.objects.select_for_update().filter(pk=channel.pk).values_list("pk"):
        return []
    fresh = _untold(channel, news)
    Told.objects.bulk_create([Told(channel=channel, key=one.key) for one in fresh])
    return fresh


@transaction.atomic
def _tell(channel: Channel, news: Sequence[News], several: str, watch: erasures.Watch) -> None:
    """News that is found at the same time goes in one message."""
    if fresh := _claim(channel, news, watch):
        parts: list[News | str] = [*fresh[:MOST_IN_A_MESSAGE]]
        if more := len(fresh) - len(parts):
            parts.append(f"And {more} more.")
        subject = shorten(fresh[0].text, 100) if len(fresh) == 1 else several.format(len(fresh))
        _notify(channel, subject, parts)


def _digest(channel: Channel, watch: erasures.Watch) -> None:
    now = timezone.localtime(clock.now())
    today = [News(f"digest-{now:%Y-%m-%d}", "", "")]
    if now.hour < channel.digest_hour or not _untold(channel, today):
        return
    counts = {kind: count for kind, count in Queue().counts().items() if count}
    total, problems = sum(counts.values()), _problems()
    subject = f"Daily digest: {total:,} in the inbox" + (f", {len(problems)} unresolved" if problems else "")
    tally = "\n".join(f"{kind.plural}: {count:,}" for kind, count in counts.items())
    rest = [item for view in (FAILURES, UPKEEP) for item in Queue(view=view)[:MOST_IN_A_MESSAGE]]
    first = [_about(item, 200) for item in sorted(rest, key=lambda item: item.rank)]
    parts: list[News | str] = [subject, tally, *[*problems, *first][:MOST_IN_A_MESSAGE]]
    with transaction.atomic():
        if _claim(channel, today, watch) and (total or problems):
            _notify(channel, subject, parts)
