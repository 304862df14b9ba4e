"""Gathers new evidence into patterns. Only workers import this, since it needs numpy."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q

from rules_app.language.encoders import Encoder
from rules_app.language.grouping import Group, GroupIndex, Placement, Reading, dissenters, read
from rules_app.models import Comment, Evidence, Pattern
from rules_app.patterns import evidence as intake
from rules_app.patterns import recent_failures
from rules_app.patterns import services as patterns
from runs_app.models import Run

BATCH = 25
# Higher than for joining a pattern, since nobody has said that two agents do the same work.
_SAME_LESSON = 0.45
_SMALL_GROUP = 32
_READINGS_KEPT = 2000
Renew = Callable[[], bool]


class Grouper:
    """Keeps each agent's groups in memory between batches, reloading those that changed in the database."""

    def __init__(self) -> None:
        self._indexes: dict[str, tuple[GroupIndex, dict[int, int]]] = defaultdict(lambda: (GroupIndex(), {}))
        # By the encoder's name and the lesson.
        self._readings: dict[tuple[str, str], Reading] = {}

    def group_all(self, encoder: Encoder, renew: Renew, *, reread: bool) -> None:
        """`reread` first replaces the vectors that another model made. `renew` says whether to go on."""
        try:
            if reread:
                self._reread(encoder, renew)
            while self._group_batch(encoder, renew):
                pass
        except BaseException:
            # What is in memory may be ahead of a transaction that was rolled back.
            self._indexes.clear()
            raise

    def _group_batch(self, encoder: Encoder, renew: Renew) -> bool:
        """Whether more may be waiting."""
        batch = intake.next_work(BATCH)
        if not batch.size:
            return False
        lessons = [evidence for evidence in batch.evidence if intake.holds_a_lesson(evidence)]
        self._encode(lessons, encoder)
        with transaction.atomic():
            if not renew():
                return False
            batch.mark_reached()
            Evidence.objects.bulk_create(evidence for evidence in batch.evidence if not evidence.vector)
            if lessons:
                self._refresh()
            for agent in sorted({evidence.agent for evidence in lessons}):
                self._link(agent, self._place(agent, [piece for piece in lessons if piece.agent == agent]))
        return batch.size == BATCH

    def _encode(self, batch: list[Evidence], encoder: Encoder) -> None:
        """The same lesson comes again and again, and encoding is most of the work."""
        if len(self._readings) > _READINGS_KEPT:
            self._readings.clear()
        new = [each.lesson for each in batch if (encoder.name, each.lesson) not in self._readings]
        for lesson, reading in zip(new, read(new, encoder), strict=True):
            self._readings[encoder.name, lesson] = reading
        for each in batch:
            reading = self._readings[encoder.name, each.lesson]
            each.vector, each.encoder, each.read_under = reading.vector, reading.encoder, encoder.name

    def _place(self, agent: str, arrivals: list[Evidence]) -> list[Pattern]:
        """Returns the patterns that were worked out anew."""
        index, revisions = self._indexes[agent]
        changed: dict[int, Pattern] = {}
        anew: set[int] = set()
        for evidence in arrivals:
            reading = _reading(evidence)
            place = _beside_its_like(evidence) if evidence.signature else index.place(reading)
            if place.key is None:
                pattern, group = patterns.start(evidence), Group()
            else:
                pattern = changed.get(place.key) or patterns.locked(place.key)
                moved_meanwhile = place.key not in changed and pattern.revision != revisions.get(place.key)
                group = _group_of(pattern) if moved_meanwhile else index[place.key]
            evidence.pattern, evidence.opposes = pattern, place.opposes
            evidence.save()
            group = group.adding(reading, opposes=place.opposes)
            if _is_due(group) or (group.outvoted and pattern.untouched):
                anew.add(pattern.pk)
                if group.opposing.count and pattern.untouched:
                    group = _take_sides_again(pattern)
            index.put(pattern.pk, group)
            changed[pattern.pk] = pattern
        for pk, pattern in changed.items():
            pattern.summary = index[pk].to_bytes()
            pattern.revision = revisions[pk] = pattern.revision + 1
            if pk in anew:
                patterns.tally(pattern)
            else:
                gained = [piece for piece in arrivals if piece.pattern_id == pk]
                recent_failures.count_in(pattern, gained)
                patterns.count_in(pattern, gained)
        return [pattern for pk, pattern in changed.items() if pk in anew]

    def _link(self, agent: str, changed: list[Pattern]) -> None:
        """Notes where other agents have the same lesson. Their evidence still counts apart."""
        others = [index for other, (index, known) in self._indexes.items() if known and other != agent]
        for pattern in changed if others else []:
            group = self._indexes[agent][0][pattern.pk]
            best = [index.most_alike(group, _SAME_LESSON) for index in others]
            pattern.shared.set([match.key for match in best if match.key and not match.opposes])

    def _refresh(self, agent: str = "") -> None:
        """Of one agent's groups, or of all."""
        current: dict[str, dict[int, int]] = {agent: {}} if agent else {each: {} for each in self._indexes}
        rows = Pattern.objects.filter(measured=False, **({"agent": agent} if agent else {}))
        for owner, pk, revision in rows.values_list("agent", "pk", "revision"):
            current.setdefault(owner, {})[pk] = revision
        for owner, revisions in current.items():
            index, known = self._indexes[owner]
            if known == revisions:
                continue
            for pk in known.keys() - revisions.keys():
                index.remove(pk)
                del known[pk]
            stale = [pk for pk, revision in revisions.items() if known.get(pk) != revision]
            for pk, pattern in Pattern.objects.only("summary", "revision").in_bulk(stale).items():
                index.put(pk, Group.from_bytes(pattern.summary) if pattern.summary else _group_of(pattern))
                known[pk] = pattern.revision

    def _reread(self, encoder: Encoder, renew: Renew) -> None:
        outdated = Evidence.objects.filter(pattern__measured=False).exclude(read_under=encoder.name)
        touched: set[int] = set()
        while batch := list(outdated.order_by("pk")[: BATCH * 4]):
            self._encode(batch, encoder)
            with transaction.atomic():
                if not renew():
                    return
                Evidence.objects.bulk_update(batch, ["vector", "encoder", "read_under"])
                affected = Pattern.objects.filter(evidence__in=batch)
                touched.update(affected.values_list("pk", flat=True))
                affected.update(summary=b"", revision=F("revision") + 1)
        # A better model sees that some patterns are one. Later ones join earlier ones.
        for pk in sorted(touched, reverse=True):
            with transaction.atomic():
                if not renew():
                    return
                self._merge_if_untouched(pk)

    def _merge_if_untouched(self, pk: int) -> None:
        discussed = Comment.objects.filter(kind="pattern").values("item_id")
        by_signature = Evidence.objects.filter(pattern=OuterRef("pk")).exclude(signature="")
        free = Pattern.objects.select_for_update().filter(
            ~Exists(by_signature), decided_at=None, arranged=False
        )
        source = free.exclude(pk__in=discussed).filter(pk=pk).first()
        if source is None:
            return
        self._refresh(source.agent)
        index = self._indexes[source.agent][0]
        for match in (match for match in index.alike(index[pk]) if match.key != pk):
            if target := free.filter(pk=match.key or 0).first():
                source.evidence.update(pattern=target)
                _take_sides_again(target)
                patterns.regrouped(source)
                patterns.regrouped(target)
                return


def retally_reviewed(after: datetime | None = None) -> None:
    """A verdict or a correction can make evidence count that did not, or the reverse.

    It speaks for the whole task, so it may be on another run than the evidence, such as a rerun.
    """
    reviewed = Run.objects.filter(Q(reviewed_at__gt=after) if after else Q(reviewed_at__isnull=False))
    if not reviewed.exists():
        return
    since = Run.objects.filter(
        agent=OuterRef("agent"),
        task_key=OuterRef("task_key"),
        reviewed_at__gt=OuterRef("pattern__tallied_at"),
    )
    affected = Evidence.objects.filter(Exists(since), task_key__in=reviewed.values("task_key"))
    patterns.retally(Pattern.objects.filter(pk__in=affected.values("pattern")))


def _is_due(group: Group) -> bool:
    """A large group's sides, draft and links are worked out again only each time that it has doubled."""
    size = group.supporting.count + group.opposing.count
    return size <= _SMALL_GROUP or size.bit_count() == 1


def _beside_its_like(finding: Evidence) -> Placement:
    """The same error goes where the last one is, even if a reviewer put it there."""
    last = (
        Evidence.objects.filter(agent=finding.agent, signature=finding.signature)
        .only("pattern", "opposes")
        .last()
    )
    return Placement(last.pattern_id, last.opposes) if last else Placement(None)


def _reading(evidence: Evidence) -> Reading:
    return Reading(evidence.lesson, evidence.encoder, bytes(evidence.vector))


def _group_of(pattern: Pattern) -> Group:
    members = list(pattern.evidence.order_by("pk"))
    return Group.of(
        *([_reading(evidence) for evidence in members if evidence.opposes == side] for side in (False, True))
    )


def _take_sides_again(pattern: Pattern) -> Group:
    """Until a person has had a say, the lesson is what most of the evidence says, not what came first."""
    members = list(pattern.evidence.order_by("pk").only("lesson", "opposes", "pattern"))
    for evidence, opposes in zip(members, dissenters([evidence.lesson for evidence in members]), strict=True):
        if evidence.opposes != opposes:
            Evidence.objects.filter(pk=evidence.pk).update(opposes=opposes)
            pattern.forget_draft()
    return _group_of(pattern)
