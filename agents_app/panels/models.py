from django.db import models
from django.urls import reverse

from agents_app.agents.models import Agent
from agents_app.panels.protocols import learning, quorum, weighted
from agents_app.panels.protocols.rounds import Terms
from agents_app.panels.protocols.votes import Vote
from rules_app.models import Pattern
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Json, Line, Tags, Text, between
from thrice.core.text import headline, shorten


class Protocol(models.TextChoices):
    WEIGHTED = "weighted"
    QUORUM = "quorum"


class Panel(models.Model):
    slug = Line(max_length=100, unique=True)
    protocol = Line(max_length=20, choices=Protocol.choices, default=Protocol.WEIGHTED)
    # Of the weighted protocol. A quorum has one round for each proposer.
    max_rounds = models.PositiveIntegerField(default=5, validators=between(1, weighted.MOST_ROUNDS))
    timeout_seconds = models.PositiveIntegerField(default=120, validators=between(1, 86_400))
    # The measured outcome that says whether a decision worked, and the value that counts as success.
    metric = Line(max_length=100, blank=True)
    metric_target = models.FloatField(default=1)
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return reverse("panel", args=[self.slug])

    @property
    def members(self) -> list["Seat"]:
        return [seat for seat in self.seats.all() if seat.position is not None]

    @property
    def scripted(self) -> bool:
        return any(seat.agent.provider.scripted for seat in self.members)

    @property
    def tolerated(self) -> int:
        return quorum.tolerated(len(self.members))

    @property
    def needed(self) -> int:
        return quorum.needed(len(self.members))


class Seat(models.Model):
    """An agent's place on a panel."""

    panel = models.ForeignKey(Panel, models.CASCADE, related_name="seats")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="seats")
    # Null once it has left. It finds its trust again if it comes back.
    position = models.PositiveIntegerField(null=True)
    trust = models.FloatField(default=learning.FIRST_TRUST)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["panel", "agent"], name="seat_taken_once")]


class PanelEvaluator(models.Model):
    """The panel that judges an agent's attempts."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="panel_evaluator")
    panel = models.ForeignKey(Panel, models.PROTECT, related_name="judged")


class PanelDecision(models.Model):
    class Status(models.TextChoices):
        RUNNING = "running"
        DECIDED = "decided"
        ESCALATED = "escalated"
        CANCELLED = "cancelled"

    panel = models.ForeignKey(Panel, models.PROTECT, related_name="decisions")
    question = Text()
    # Read by the members, and never remembered as experience, because it may quote rules.
    background = Text(blank=True)
    options = Json(default=list)
    task_key = Line(max_length=200, db_index=True)
    tags = Tags(default=list)
    # The attempt that it judges, or the pattern that it gives an opinion on.
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="panel_decisions")
    attempt = models.PositiveIntegerField(null=True)
    pattern = models.ForeignKey(Pattern, models.SET_NULL, null=True, related_name="opinions")
    # An opinion or a trial's evaluation: it never goes to the inbox, and leaves no experience.
    advisory = models.BooleanField(default=False)

    # The panel as it was when asked. `trust` is a list of [slug, trust], since PostgreSQL reorders keys.
    protocol = Line(max_length=20, choices=Protocol.choices)
    trust = Json(default=list)
    max_rounds = models.PositiveIntegerField()
    timeout_seconds = models.PositiveIntegerField()
    seed = models.PositiveIntegerField()
    experiences = Json(default=list)

    status = Line(max_length=20, choices=Status.choices, default=Status.RUNNING)
    choice = Text(blank=True)
    reason = Text(blank=True)
    asked_by = Line(max_length=200)
    created_at = models.DateTimeField(default=clock.now)
    settled_at = models.DateTimeField(null=True)

    # A person's answer to an escalated decision, empty if they dismissed it. It can be undone until due.
    ruling = Text(blank=True)
    ruling_note = Text(blank=True)
    ruled_by = Line(max_length=200, blank=True)
    ruling_due = models.DateTimeField(null=True)

    # The verdict on its run or pattern when it was last looked at, so that a changed one is noticed.
    verdict_seen = Line(max_length=20, blank=True)

    class Meta:
        # Covers the search for new verdicts, which then need not read the rows and their long texts.
        indexes = [models.Index(fields=["status", "run", "attempt", "pattern", "verdict_seen"])]

    def __str__(self) -> str:
        return f"Decision {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("decision", args=[self.pk])

    @property
    def headline(self) -> str:
        return headline(self.question, 200)

    @property
    def finished(self) -> bool:
        return self.status in (self.Status.DECIDED, self.Status.CANCELLED)

    @property
    def awaits_ruling(self) -> bool:
        return self.status == self.Status.ESCALATED and not (self.ruled_by or self.advisory)

    @property
    def outcome(self) -> "DecisionOutcome | None":
        """A person's outranks the others, and otherwise the latest stands."""
        return max(
            self.outcomes.all(),
            key=lambda outcome: (outcome.source == DecisionOutcome.Source.PERSON, outcome.pk),
            default=None,
        )

    @property
    def terms(self) -> Terms:
        return Terms(dict(self.trust), self.options, self.max_rounds, self.seed)


class DecisionOutcome(models.Model):
    """What really came of a decision: the answer that was right, or else how well its choice worked."""

    class Source(models.TextChoices):
        PERSON = "person"
        EVALUATOR = "evaluator"
        METRIC = "metric"

    decision = models.ForeignKey(PanelDecision, models.CASCADE, related_name="outcomes", db_index=False)
    source = Line(max_length=20, choices=Source.choices)
    choice = Text(blank=True)
    success = models.FloatField(null=True)
    recorded_by = Line(max_length=200)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["decision", "source"], name="one_outcome_a_source")]


class Round(models.Model):
    decision = models.ForeignKey(PanelDecision, models.CASCADE, related_name="rounds")
    number = models.PositiveIntegerField()
    proposer = Line(max_length=100, blank=True)
    # In an exploring round, the minority choice that members argue for, and the random number behind it.
    explores = Text(blank=True)
    draw = models.FloatField(null=True)
    # How it ended; empty while it is open.
    ending = Text(blank=True)
    # The decision went back to an earlier round after an outage, so this one counts for nothing.
    void = models.BooleanField(default=False)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(
                fields=["decision", "number"], condition=models.Q(void=False), name="round_numbered_once"
            )
        ]


class Turn(models.Model):
    """One member's run in one round."""

    class State(models.TextChoices):
        OPEN = "open"
        VOTED = "voted"
        NO_VOTE = "no_vote"

    round = models.ForeignKey(Round, models.CASCADE, related_name="turns", db_index=False)
    member = Line(max_length=100)
    run = models.OneToOneField(Run, models.PROTECT, related_name="panel_turn")
    state = Line(max_length=20, choices=State.choices, default=State.OPEN)
    choice = Text(blank=True)
    confidence = models.FloatField(null=True)
    # The member's, or why it did not vote.
    reason = Text(blank=True)
    # It ended after its round had. It is shown and moves trust, but decided nothing.
    late = models.BooleanField(default=False)
    # When the member's time is up, on the database's clock. It holds only while the run's execution has
    # this `fence`, that is, until another worker takes the run over.
    deadline = models.DateTimeField(null=True)
    fence = models.PositiveIntegerField(default=0)
    resumed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["id"], condition=models.Q(state="open"), name="turn_open")]
        constraints = [models.UniqueConstraint(fields=["round", "member"], name="member_votes_once")]

    @property
    def vote(self) -> Vote | None:
        voted = self.state == self.State.VOTED
        return Vote(self.choice, self.confidence or 0, self.reason) if voted else None


class TrustChange(models.Model):
    """How one decision's outcome moved the trust in one member."""

    seat = models.ForeignKey(Seat, models.CASCADE, related_name="changes")
    decision = models.ForeignKey(PanelDecision, models.CASCADE, related_name="trust_changes")
    success = models.FloatField()
    # The seat's trust after this change.
    trust = models.FloatField()
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["decision", "seat"], name="trust_moved_once")]


class Experience(models.Model):
    """How well an answer (`action`) to a question (`situation`) has worked. Members read similar ones."""

    panel = models.ForeignKey(Panel, models.CASCADE, related_name="experiences")
    situation = Text()
    action = Text()
    # The two hashes find an exact repeat. `terms` holds the situation's words, to find a similar one.
    situation_key = Line(max_length=64)
    action_key = Line(max_length=64)
    terms = Text()
    # The latest [decision, outcome, time], from which the rest is worked out again if one is corrected.
    history = Json(default=list)
    times = models.PositiveIntegerField(default=0)
    outcome = models.FloatField()
    # The moment at which its strength is 1. See `learning.strength`.
    full_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["panel", "full_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["panel", "situation_key", "action_key"], name="experience_kept_once"
            )
        ]

    def __str__(self) -> str:
        return shorten(self.situation, 80)

    @property
    def strength(self) -> float:
        return learning.strength(self.full_at, clock.now())

    @property
    def last_decision(self) -> int:
        return int(self.history[-1][0])
