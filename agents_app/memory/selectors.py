"""Finds the agent whose memory is asked for, and measures each layer of what it knows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum
from django.db.models.functions import Length
from django.http import Http404
from django.shortcuts import get_object_or_404

from agents_app.agents.context import Context, context_for
from agents_app.memory import documents, episodes, long_term, notes, search, tools
from agents_app.models import Agent
from agents_app.playbooks import selectors as playbook_selectors
from rules_app.models import Rule
from rules_app.rules import selectors as rule_selectors
from runs_app.models import Run
from thrice.core.text import canonical_json, estimate_tokens


@dataclass(frozen=True)
class Layer:
    name: str
    label: str
    # What is kept.
    count: int
    characters: int
    # In each model call of a run that starts now.
    tokens: int
    budget: int | None = None
    left_out: int = 0
    remark: str = ""


def known_agent(slug: str) -> Agent:
    """An agent that runs elsewhere has long-term memory too. It comes unsaved, with the default budgets."""
    agent = Agent.objects.filter(slug=slug).first()
    if agent is None and not Run.objects.filter(agent=slug).exists():
        raise Http404("There is no such agent.")
    return agent or Agent(slug=slug)


def agent_running_here(slug: str) -> Agent:
    return get_object_or_404(Agent, slug=slug)


def layers_of(slug: str, task: str = "", tags: Iterable[str] = ()) -> list[Layer]:
    agent = Agent.objects.filter(slug=slug).first() or Agent(slug=slug)
    context = context_for(slug, task, list(tags))
    return [*_written_by_people(agent, context), *_remembered(agent, context)]


def _written_by_people(agent: Agent, context: Context) -> list[Layer]:
    text, cut = agent.instructions.strip(), sum(playbook.cut for playbook in context.playbooks)
    return [
        Layer("instructions", "Instructions", int(bool(text)), len(text), estimate_tokens(text)),
        Layer(
            "playbooks",
            "Playbooks",
            *_size(playbook_selectors.of_agent(agent.slug), "body"),
            sum(estimate_tokens(playbook.text) for playbook in context.playbooks),
            agent.playbook_budget,
            remark=f"{cut} delivered by section" if cut else "",
        ),
        Layer(
            "rules",
            "Rules",
            *_size(rule_selectors.find(agent.slug, Rule.Status.ACTIVE), "text"),
            estimate_tokens(context.selection.prompt + context.parts["examples"]),
            agent.rule_budget,
            len(context.selection.omitted),
            "With their examples" if context.examples else "",
        ),
        Layer(
            "long_term",
            "Long-term memory",
            *_size(long_term.find(agent.slug), "text"),
            estimate_tokens(context.long_term.prompt),
            agent.long_term_budget,
            len(context.long_term.left_out),
        ),
    ]


def shared_runs(agent: Agent) -> int:
    """How many runs another task can recall if the agent shares: by a note, a reflection or a search."""
    noted = notes.recent(agent.slug)
    reached = Q(pk__in=noted.values("run")) | Q(pk__in=episodes.standing(agent).values("run"))
    if agent.memory_tools:
        reached |= Q(pk__in=search.searched_runs(agent.slug).values("pk"))
    return Run.objects.filter(reached, agent=agent.slug, erased_at=None).count()


def _remembered(agent: Agent, context: Context) -> list[Layer]:
    specs = canonical_json([vars(tool.spec) for tool in tools.TOOLS]) if agent.memory_tools else ""
    shared = Layer(
        "documents",
        "Shared documents",
        *_size(documents.of_agent(agent.slug), "body"),
        estimate_tokens(specs),
        remark="The cost of offering the memory tools" if specs else "Not read without the memory tools",
    )
    if not agent.pk:
        return [shared]
    reflections = episodes.standing(agent)
    latest = list(reflections.order_by("-pk")[: agent.memory_size]) if agent.reflection else []
    recalled = [
        episodes.Memory(past.pk, past.lesson, past.text if agent.shares else past.lesson) for past in latest
    ]
    return [
        Layer(
            "notes",
            "Daily notes",
            *_size(notes.standing(agent.slug), "text"),
            estimate_tokens(context.recent.prompt),
            agent.notes_budget,
            context.recent.over_budget + len(context.recent.withheld),
            "Today’s and yesterday’s are read" if agent.notes_budget else "Written, and not read",
        ),
        Layer(
            "reflections",
            "Reflections",
            *_size(reflections, "text"),
            estimate_tokens(episodes.reminders(agent, [], recalled)["memories"]),
            remark=f"If the latest {len(latest)} are recalled" if latest else "",
        ),
        shared,
    ]


def _size(rows: QuerySet[Any], field: str) -> tuple[int, int]:
    found = rows.aggregate(count=Count("pk"), characters=Sum(Length(field), default=0))
    return found["count"], found["characters"]
