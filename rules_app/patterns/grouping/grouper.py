"""Gathers waiting evidence into patterns. Only workers import this, since it needs numpy.

Findings are grouped by what they are, not by how they read, and apart from people's notes.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from operator import attrgetter

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from rules_app.language.conflicts import opposes
from rules_app.language.encoders import Encoder, EncoderUnavailable
from rules_app.models import STANDING_NOTES, Evidence, NearMiss, Pattern
from rules_app.patterns import counts, findings, intake, selectors
from rules_app.patterns.grouping import embeddings, neighbourhood
from rules_app.patterns.grouping.arrangement import Group, Stance, arrange, stances_by_majority
from rules_app.patterns.grouping.neighbourhood import Neighbourhood
from thrice.core import set_aside
from thrice.core.models import Loop

BATCH = 50
# The cosine from which two agents' patterns are pointed out as one lesson.
_SHARED = 0.65
# The fields that say where a note stands.
_PLACE = ("pattern_id", "opposes", "unsure", "model_checked")
_place_of = attrgetter(*_PLACE)
_FINDINGS_CATEGORY = "Tool use"
# How many of the latest findings of one mistake decide where the next is filed.
_CONSULTED = 25
Renew = Callable[[], bool]


class Grouper:
    def __init__(self) -> None:
        self._centres = neighbourhood.Centres()

    def group_all(self, encoder: Encoder, renew: Renew, *, standing_in: bool = False) -> None:
        """`renew` says whether to go on. An encoder `standing_in` undoes none of a better one's work."""
        while True:
            with transaction.atomic():
                if not renew():
                    return
                taken = intake.take(BATCH)
                # Findings first, since a note never joins a pattern that holds one.
                if file_findings(BATCH) == BATCH:
                    continue
                Evidence.objects.filter(waiting=True, correction__withdrawn=True).update(waiting=False)
            by_agent = defaultdict(list)
            notes = set_aside.skip(Loop.GROUPING, neighbourhood.waiting_notes())
            for pk, agent in notes.values_list("pk", "agent")[:BATCH]:
                by_agent[agent].append(pk)
            if not (taken or by_agent):
                return
            for agent, arrivals in by_agent.items():
                group = partial(self._group, embeddings.for_agent(encoder, agent), renew, standing_in)
                set_aside.in_batch(Loop.GROUPING, Evidence, arrivals, group, unless=(EncoderUnavailable,))

    def _group(self, encoder: Encoder, renew: Renew, standing_in: bool, ids: list[int]) -> None:
        """If a person gets there first, nothing is saved, and the notes wait for the next round."""
        if not (arrivals := list(neighbourhood.waiting_notes().filter(pk__in=ids))):
            return
        self._centres.refresh()
        near = neighbourhood.load(arrivals, encoder, self._centres)
        groups = arrange(near, encoder, keep_patterns=standing_in)
        with transaction.atomic():
            if not renew():
                return
            locked = counts.lock_all(near.patterns)
            if not near.is_current():
                return
            changed = _save(near, groups, locked)
        if set(self._centres.agents) - {near.agent}:
            self._link(changed, encoder.name)

    def _link(self, changed: list[Pattern], encoder: str) -> None:
        """Notes where other agents have the same lesson. Their evidence still counts apart."""
        self._centres.refresh()
        own = {each: centre for each in changed if (centre := self._centres.of(each, encoder)) is not None}
        alike = [
            (pattern, other)
            for agent in set(self._centres.agents) - {pattern.agent for pattern in own}
            for pattern, near in zip(
                own, self._centres.nearest(agent, encoder, [*own.values()], 1), strict=True
            )
            for other, cosine in near
            if cosine >= _SHARED
        ]
        links = Pattern.shared.through
        with transaction.atomic():
            ids = [pk for pattern, other in alike for pk in (pattern.pk, other)]
            texts = dict(Pattern.objects.filter(pk__in=ids).values_list("pk", "text"))
            links.objects.filter(Q(from_pattern__in=changed) | Q(to_pattern__in=changed)).delete()
            links.objects.bulk_create(
                links(from_pattern_id=a, to_pattern_id=b)
                for pattern, other in alike
                if {pattern.pk, other} <= texts.keys() and not opposes(texts[pattern.pk], texts[other])
                for a, b in ((pattern.pk, other), (other, pattern.pk))
            )


def group_again() -> None:
    """Makes all evidence wait to be grouped again, after a change of encoder or of method."""
    Evidence.objects.filter(pattern__measured=False).update(waiting=True)


def _save(near: Neighbourhood, groups: list[Group], locked: dict[int, Pattern]) -> list[Pattern]:
    """Stores the groups as patterns, and recounts and returns those that have changed."""
    changed = [group for group in groups if group.changed]
    new = [group for group in changed if not group.pattern]
    started = Pattern.objects.bulk_create(
        Pattern(agent=near.agent, text=group.notes[0].lesson) for group in new
    )
    for group, pattern in zip(new, started, strict=True):
        group.pattern, locked[pattern.pk] = pattern.pk, pattern
    gained: dict[int, list[Evidence]] = defaultdict(list)
    # For each pattern that has lost a note, where one went.
    successors: dict[int, int] = {}
    # The patterns in which a note that was already placed has moved or changed sides.
    rearranged: set[int] = set()
    by_place: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for group in changed:
        assert group.pattern
        for note in (note for note in group.notes if note.pk in group.stances):
            was, before = note.pattern_id, _place_of(note)
            _place(note, group.pattern, group.stances[note.pk], same_lesson=was == group.pattern)
            if _place_of(note) == before:
                continue
            by_place[_place_of(note)].append(note.pk)
            if was is None:
                gained[group.pattern].append(note)
            else:
                rearranged |= {was, group.pattern}
                successors |= {was: group.pattern} if was != group.pattern else {}
        locked[group.pattern].summary = neighbourhood.summarise(
            {near.readings[note.pk] for note in group.notes}
        )
        locked[group.pattern].revision += 1
    for place, ids in by_place.items():
        Evidence.objects.filter(pk__in=ids).update(**dict(zip(_PLACE, place, strict=True)))
    for note in near.encoded:
        note.save(update_fields=["vector", "encoder", "read_under", "read_as"])
    Evidence.objects.filter(pk__in=near.arrivals).update(waiting=False)
    emptied = counts.redirect_emptied(successors)
    patterns = [locked[pk] for pk in sorted({group.pattern or 0 for group in changed} | rearranged - emptied)]
    for pattern in patterns:
        if pattern.pk in rearranged:
            pattern.forget_draft()
    only_gained, may_swap = near.large - rearranged, near.older - near.touched
    large = [pattern for pattern in patterns if pattern.pk in only_gained]
    counts.tally_all([pattern for pattern in patterns if pattern not in large])
    for pattern in large:
        counts.count_in(pattern, gained[pattern.pk])
    for pattern in patterns:
        if pattern.pk in may_swap and pattern.points_against > pattern.data_points:
            _swap_sides(pattern)
    _offer_near_misses(groups)
    return patterns


def _place(note: Evidence, pattern: int, stance: Stance, *, same_lesson: bool) -> None:
    """What the review model said of a note holds only while the note stands beside the same lesson."""
    if not (same_lesson and note.unsure == Evidence.Unsure.VETOED):
        note.unsure = Evidence.Unsure.UNREAD if stance.unread else ""
    note.pattern_id, note.opposes = pattern, stance.opposes
    note.model_checked &= same_lesson


def _swap_sides(pattern: Pattern) -> None:
    """Swaps a pattern's sides when most of its notes are against the lesson that happened to come first."""
    notes = list(pattern.evidence.filter(STANDING_NOTES).defer("vector").order_by("pk"))
    stances = stances_by_majority(notes)
    # Several other values can outnumber the lesson together, and none of them alone.
    if all(note.opposes == stances[note.pk].opposes for note in notes):
        return
    for note in notes:
        _place(note, pattern.pk, stances[note.pk], same_lesson=False)
    Evidence.objects.bulk_update(notes, ["opposes", "unsure", "model_checked"], batch_size=200)
    pattern.forget_draft()
    counts.tally(pattern)


def _offer_near_misses(groups: list[Group]) -> None:
    changed = [group.pattern for group in groups if group.changed]
    NearMiss.objects.filter(pattern__in=changed, dismissed=False).delete()
    NearMiss.objects.bulk_create(
        [
            NearMiss(pattern_id=group.pattern or 0, evidence=note, score=score)
            for group in groups
            for note, score in group.near_misses
            if (group.changed or note.pattern_id in changed)
            and not opposes(
                note.wording, next((each for each in group.notes if not each.opposes), note).wording
            )
        ],
        ignore_conflicts=True,
    )


def file_findings(most: int) -> int:
    """Puts waiting findings in their patterns, in the caller's transaction. Returns how many there were."""
    ids = list(set_aside.skip(Loop.GROUPING, _waiting_findings()).values_list("pk", flat=True)[:most])
    set_aside.in_batch(Loop.GROUPING, Evidence, ids, _file)
    return len(ids)


def _waiting_findings() -> QuerySet[Evidence]:
    return Evidence.objects.filter(waiting=True, kind=Evidence.Kind.FINDING).order_by("pk")


@transaction.atomic
def _file(ids: list[int]) -> None:
    waiting = _waiting_findings()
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
        counts.count_in(home, arrivals)
    emptied = counts.redirect_emptied(successors)
    counts.retally(Pattern.objects.filter(pk__in=set(filed_before) - emptied))


def _read_again(ids: list[int], patterns: list[int]) -> dict[int, int | None]:
    """Judges filed findings again, after a change of method. Returns the patterns that have lost one."""
    locked = counts.lock_all(patterns)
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
    """The pattern with most of the latest findings like it. It has notes only if a reviewer mixed them."""
    notes = Evidence.objects.filter(pattern=OuterRef("pattern"), kind__in=Evidence.NOTES)
    filed = Evidence.objects.filter(
        agent=finding.agent, signature=finding.signature, waiting=False, opposes=False
    )
    latest = filed.filter(Q(pattern__arranged=True) | ~Exists(notes)).order_by("-pk")[:_CONSULTED]
    for pk, _ in Counter(latest.values_list("pattern", flat=True)).most_common():
        if home := counts.lock_all([pk]).get(pk):
            return home
    strangers = Evidence.objects.filter(pattern=OuterRef("pk")).exclude(signature=finding.signature)
    own = Pattern.objects.filter(~Exists(strangers), pk=finding.pattern_id or 0).first()
    return own or Pattern.objects.create(
        agent=finding.agent, text=finding.lesson, category=_FINDINGS_CATEGORY
    )
