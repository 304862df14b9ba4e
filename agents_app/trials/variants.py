"""What a trial tries: a rule or a pattern's draft, a playbook edit, another model, or each active rule."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from django.db.models import F, Max
from django.shortcuts import get_object_or_404

from agents_app.models import MAX_PLAYBOOK_BYTES, Agent, Playbook
from rules_app.checks.suggestions import suggest
from rules_app.delivery import receipts
from rules_app.delivery.selection import Candidate
from rules_app.models import Example, Pattern, Rule, Trial
from rules_app.patterns.selectors import supporting_corrections
from rules_app.patterns.services import instruction_of
from rules_app.rules import examples
from runs_app.models import Run
from thrice.core import clock
from thrice.core.errors import Invalid, TooLarge
from thrice.core.roles import Actor, Right
from thrice.llm import services as llm
from thrice.llm.models import Provider


@dataclass(frozen=True)
class Subject:
    trial: Trial
    # The rule that is tried, which is delivered whatever its status, its scope and the budget.
    candidate: Candidate | None = None
    rule: Rule | None = None
    tags: Sequence[str] = ()
    examples: Sequence[Example] = ()
    evidence: Sequence[Run] = field(default_factory=list)
    playbook: Playbook | None = None


def of_rule(rule: Rule) -> Subject:
    corrected = Run.objects.filter(corrections__rule=rule, corrections__withdrawn=False, erased_at=None)
    learned_from = Run.objects.filter(evidence__pattern__rule=rule, evidence__opposes=False)
    return Subject(
        Trial(kind=Trial.Kind.RULE, title=rule.text),
        replace(receipts.candidate(rule), tags=(), expired=False),
        rule,
        rule.tags,
        list(examples.standing([rule.pk])[:100]),
        [*corrected.order_by("-pk")[:200], *learned_from.order_by("-pk")[:200]],
    )


def of_pattern(pattern: Pattern) -> Subject:
    """The draft, with the check that its words suggest, and the examples that approving it would keep."""
    text = instruction_of(pattern)
    made = (examples.made_from(correction) for correction in supporting_corrections(pattern)[:100])
    return Subject(
        Trial(kind=Trial.Kind.RULE, title=text, pattern=pattern),
        Candidate(0, 1, text, clock.today(), learned=True, check=suggest(text)),
        examples=list(filter(None, made)),
        evidence=list(
            Run.objects.filter(evidence__pattern=pattern, evidence__opposes=False).order_by("-pk")[:200]
        ),
    )


def of_playbook(playbook: Playbook, body: str) -> Subject:
    if len(body.encode(errors="replace")) > MAX_PLAYBOOK_BYTES:
        raise TooLarge("A playbook may be 2 MB at most.", "body")
    if body == playbook.body:
        raise Invalid("Change the playbook first: there is nothing to try.", "body")
    change = {"slug": playbook.slug, "body": body, "base_version": playbook.version}
    edited = Playbook(pk=playbook.pk, slug=playbook.slug, body=body, tags=playbook.tags)
    return Subject(
        Trial(kind=Trial.Kind.PLAYBOOK, title=f"An edit of the playbook {playbook}", change=change),
        tags=playbook.tags,
        playbook=edited,
    )


def of_model(agent: Agent, provider: Provider) -> Subject:
    if provider == agent.provider:
        raise Invalid(f"{agent} already uses {provider}. Choose another model.", "provider")
    title = f"{provider} in place of {agent.provider}"
    return Subject(
        Trial(
            kind=Trial.Kind.MODEL, title=title, change={"provider": provider.pk}, scripted=provider.scripted
        )
    )


def of_audit(agent: Agent) -> Subject:
    return Subject(Trial(kind=Trial.Kind.AUDIT, title=f"An audit of the rules of {agent}"))


def resolve(
    actor: Actor,
    slug: str,
    *,
    rule: int | None = None,
    pattern: int | None = None,
    playbook: str | None = None,
    body: str = "",
    provider: str | None = None,
) -> tuple[Agent, Subject]:
    """The subject that is named, or an audit if none is. Without a slug, an agent that the subject is for."""
    if [rule, pattern, playbook, provider].count(None) < 3:
        raise Invalid("Try one thing at a time: a rule, a pattern, a playbook or a provider.")
    if rule is not None:
        found = get_object_or_404(Rule, pk=rule)
        return _agent(slug or found.agent), of_rule(found)
    if pattern is not None:
        lesson = get_object_or_404(Pattern, pk=pattern)
        return _agent(slug or lesson.agent), of_pattern(lesson)
    if playbook is not None:
        actor.require(Right.ADMINISTER)
        book = get_object_or_404(Playbook, slug=playbook)
        agent = _agent(slug or book.owner or str(book.agents.order_by("slug").first() or ""))
        if not book.open_to(agent.slug):
            raise Invalid(f"{book} is private to {book.owner}.", "agent")
        return agent, of_playbook(book, body)
    agent = _agent(slug)
    if provider is None:
        return agent, of_audit(agent)
    actor.require(Right.ADMINISTER)
    return agent, of_model(agent, llm.named(provider))


def _agent(slug: str) -> Agent:
    """With no slug, the agent that ran last."""
    latest = (
        Agent.objects.filter(slug=slug)
        if slug
        else Agent.objects.annotate(last=Max("executions__pk")).order_by(
            F("last").desc(nulls_last=True), "pk"
        )
    )
    agent = latest.select_related("provider").first()
    if agent is None:
        raise Invalid(
            f"A trial needs an agent that runs here{f', and {slug} does not' if slug else ''}.", "agent"
        )
    return agent
