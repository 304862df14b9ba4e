"""What a trial tries: a rule or a pattern's draft, a playbook edit, another model, or each active rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import F, Max
from django.shortcuts import get_object_or_404

from agents_app.models import MAX_PLAYBOOK_BYTES, Agent, Playbook
from rules_app.checks.suggestions import suggest
from rules_app.delivery import selectors as delivery_selectors
from rules_app.delivery.selection import RuleSnapshot
from rules_app.models import Example, Pattern, Rule, Trial
from rules_app.patterns.selectors import supporting_corrections
from rules_app.patterns.services import instruction_of
from rules_app.rules import examples
from rules_app.shapes.selectors import when_needed
from runs_app.models import Run
from thrice.core import clock
from thrice.core.errors import Invalid, TooLarge
from thrice.core.roles import Actor, Right
from thrice.llm import selectors as llm_selectors
from thrice.llm.models import Provider


@dataclass(frozen=True)
class Variant:
    """The change that a trial makes, with the trial itself, not yet saved."""

    trial: Trial
    # The rule that is tried, which is delivered whatever its status, its scope and the budget.
    rule: RuleSnapshot | None = None
    tags: Sequence[str] = ()
    examples: Sequence[Example] = ()
    evidence: Sequence[Run] = ()
    playbook: Playbook | None = None


def of_rule(rule: Rule) -> Variant:
    corrected = Run.objects.filter(corrections__rule=rule, corrections__withdrawn=False, erased_at=None)
    learned_from = Run.objects.filter(evidence__pattern__rule=rule, evidence__opposes=False)
    return Variant(
        Trial(kind=Trial.Kind.RULE, title=rule.full_text),
        replace(delivery_selectors.snapshot(rule), tags=(), expired=False),
        rule.tags,
        list(examples.standing([rule.pk]).exclude(confirmed_by="")[:300]),
        [*corrected.order_by("-pk")[:200], *learned_from.order_by("-pk")[:200]],
    )


def of_pattern(pattern: Pattern) -> Variant:
    """The draft, with the check that its words suggest, and the examples that approving it would bring."""
    text = instruction_of(pattern)
    evidence = Run.objects.filter(evidence__pattern=pattern, evidence__opposes=False)
    check = suggest(text, scope=[pattern.agent], tools=when_needed(pattern.agent))
    return Variant(
        Trial(kind=Trial.Kind.RULE, title=text, pattern=pattern),
        RuleSnapshot(0, 1, text, clock.today(), learned=True, check=check),
        examples=examples.of_corrections(supporting_corrections(pattern)),
        evidence=list(evidence.order_by("-pk")[:200]),
    )


def of_playbook(playbook: Playbook, body: str) -> Variant:
    if len(body.encode(errors="replace")) > MAX_PLAYBOOK_BYTES:
        raise TooLarge("A playbook may be 2 MB at most.", "body")
    if body == playbook.body:
        raise Invalid("Change the playbook first: there is nothing to try.", "body")
    change = {"slug": playbook.slug, "body": body, "base_version": playbook.version}
    edited = Playbook(pk=playbook.pk, slug=playbook.slug, body=body, tags=playbook.tags)
    return Variant(
        Trial(kind=Trial.Kind.PLAYBOOK, title=f"An edit of the playbook {playbook}", change=change),
        tags=playbook.tags,
        playbook=edited,
    )


def of_model(agent: Agent, provider: Provider) -> Variant:
    if provider == agent.provider:
        raise Invalid(f"{agent} already uses {provider}. Choose another model.", "provider")
    title = f"{provider} in place of {agent.provider}"
    change = {"provider": provider.pk}
    return Variant(Trial(kind=Trial.Kind.MODEL, title=title, change=change, scripted=provider.scripted))


def of_audit(agent: Agent) -> Variant:
    return Variant(Trial(kind=Trial.Kind.AUDIT, title=f"An audit of the rules of {agent}"))


def resolve(
    actor: Actor,
    slug: str,
    *,
    rule: int | None = None,
    pattern: int | None = None,
    playbook: str | None = None,
    body: str = "",
    provider: str | None = None,
) -> tuple[Agent, Variant]:
    """The variant that is named, or an audit if none is. Without a slug, an agent that the variant is for."""
    if [rule, pattern, playbook, provider].count(None) < 3:
        raise Invalid("Try one thing at a time: a rule, a pattern, a playbook or a provider.")
    if body and playbook is None:
        raise Invalid("Name the playbook that this text is for.", "playbook")
    if rule is not None:
        found = get_object_or_404(Rule, pk=rule)
        return _any_agent(slug or found.agent), of_rule(found)
    if pattern is not None:
        lesson = get_object_or_404(Pattern, pk=pattern)
        return _any_agent(slug or lesson.agent), of_pattern(lesson)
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
    return agent, of_model(agent, llm_selectors.named(provider))


def _any_agent(slug: str) -> Agent:
    """One that runs elsewhere is not saved. Only a replay can try a rule on it."""
    if not slug and not Agent.objects.exists():
        slug = Run.objects.order_by("-pk").values_list("agent", flat=True).first() or ""
    elsewhere = slug and not Agent.objects.filter(slug=slug).exists()
    return Agent(slug=slug) if elsewhere and Run.objects.filter(agent=slug).exists() else _agent(slug)


def _agent(slug: str) -> Agent:
    """With no slug, the agent that ran last."""
    if slug:
        found = Agent.objects.filter(slug=slug)
    else:
        found = Agent.objects.annotate(last=Max("executions__pk")).order_by(
            F("last").desc(nulls_last=True), "pk"
        )
    if (agent := found.select_related("provider").first()) is None:
        raise Invalid(
            f"A trial needs an agent that runs here{f', and {slug} does not' if slug else ''}. "
            "A rule can also be replayed on the recorded runs of one that runs elsewhere.",
            "agent",
        )
    return agent
