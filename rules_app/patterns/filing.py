"""Findings are grouped by what they are, not by how they read, and apart from people's notes."""

from collections import Counter, defaultdict

from django.db.models import Exists, OuterRef, Q

from rules_app.models import Evidence, Pattern
from rules_app.patterns import counting, findings, selectors

CATEGORY = "Tool use"
_CONSULTED = 25


def file_findings(most: int) -> int:
    """Puts waiting findings in their patterns, in the caller's transaction. Returns how many there were."""
    waiting = Evidence.objects.filter(waiting=True, kind=Evidence.Kind.FINDING).order_by("pk")
    if not (ids := list(waiting.values_list("pk", flat=True)[:most])):
        return 0
    batch = waiting.filter(pk__in=ids)
    filed_before = list(batch.filter(pattern__isnull=False).values_list("pattern", flat=True))
    successors = _read_again(ids, filed_before)
    alike: dict[tuple[str, str], list[Evidence]] = defaultdict(list)
    for finding in batch:
        alike[finding.agent, finding.signature].append(finding)
    for arrivals in alike.values():
        home = _home(arrivals[0])
        successors |= {finding.pattern_id: home.pk for finding in arrivals if finding.pattern_id}
        waiting.filter(pk__in=[each.pk for each in arrivals]).update(
            pattern=home, opposes=False, waiting=False
        )
        counting.count_in(home, arrivals)
    emptied = counting.redirect_emptied(successors)
    counting.retally(Pattern.objects.filter(pk__in=set(filed_before) - emptied))
    return len(ids)


def _read_again(ids: list[int], patterns: list[int]) -> dict[int, int | None]:
    """For findings that were filed by an earlier method. Returns the patterns that have lost one."""
    locked = Pattern.objects.select_for_update().order_by("pk").in_bulk(patterns)
    touched = set(selectors.touched(Pattern.objects.filter(pk__in=locked)).values_list("pk", flat=True))
    lost: dict[int, int | None] = {}
    for finding in Evidence.objects.filter(pk__in=ids, pattern__isnull=False).select_related("run"):
        assert finding.pattern_id
        stays = finding.pattern_id in touched or finding.pattern_id not in locked
        mistake = findings.mistake_in(finding)
        if mistake or stays:
            finding.signature = mistake.signature if mistake else ""
            finding.lesson, finding.waiting = mistake.lesson if mistake else finding.lesson, not stays
            finding.save(update_fields=["signature", "lesson", "waiting"])
        else:
            lost[finding.pattern_id] = None
            finding.delete()
    return lost


def _home(finding: Evidence) -> Pattern:
    """The same error goes where most of the latest are, which is among notes only if a reviewer said so."""
    notes = Evidence.objects.filter(pattern=OuterRef("pattern"), kind__in=Evidence.NOTES)
    filed = Evidence.objects.filter(
        agent=finding.agent, signature=finding.signature, waiting=False, opposes=False
    )
    latest = filed.filter(Q(pattern__arranged=True) | ~Exists(notes)).order_by("-pk")[:_CONSULTED]
    for pk, _ in Counter(latest.values_list("pattern", flat=True)).most_common():
        if home := Pattern.objects.select_for_update().filter(pk=pk).first():
            return home
    strangers = Evidence.objects.filter(pattern=OuterRef("pk")).exclude(signature=finding.signature)
    own = Pattern.objects.filter(~Exists(strangers), pk=finding.pattern_id or 0).first()
    return own or Pattern.objects.create(agent=finding.agent, text=finding.lesson, category=CATEGORY)
