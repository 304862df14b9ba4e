"""What an agent reads before it acts: its instructions, its playbooks, its rules and its memory."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agents_app.memory import recall
from agents_app.memory.recall import LongTerm, Recent
from agents_app.models import Agent, Playbook
from agents_app.playbooks import excerpts
from agents_app.playbooks import selectors as playbook_selectors
from agents_app.playbooks.excerpts import Excerpt, Source
from rules_app.checks.phrases import reading_once
from rules_app.delivery import selectors as delivery_selectors
from rules_app.delivery.selection import Selection
from rules_app.models import Example
from rules_app.rules import examples
from runs_app.models import Run

PARTS = ("prompt", "long_term", "sections", "examples", "notes")


@dataclass(frozen=True)
class Asked:
    task: str
    task_key: str
    tags: Collection[str]
    # Slugs of playbooks to read whatever their tags.
    playbooks: Collection[str] = ()


@dataclass(frozen=True)
class Context:
    instructions: str
    playbooks: list[Excerpt]
    selection: Selection
    examples: list[Example]
    # How many of the rules' examples are held back until a person has read them.
    waiting_examples: int
    long_term: LongTerm
    recent: Recent = field(default_factory=Recent)

    @property
    def prompt(self) -> str:
        return _joined(*self.parts.values())

    @property
    def parts(self) -> dict[str, str]:
        """What changes least comes first, so that providers' caches hit."""
        whole = [playbook.text for playbook in self.playbooks if not playbook.cut]
        texts = (
            _joined(self.instructions.strip(), *whole, self.selection.prompt),
            self.long_term.prompt,
            _joined(*(playbook.text for playbook in self.playbooks if playbook.cut)),
            examples.prompt(self.examples),
            self.recent.prompt,
        )
        return dict(zip(PARTS, texts, strict=True))

    @property
    def playbook_versions(self) -> list[dict[str, Any]]:
        return [playbook.receipt for playbook in self.playbooks]

    @property
    def also_read(self) -> dict[str, Any]:
        """What a receipt holds beside the rules."""
        return {
            "playbooks": self.playbook_versions,
            "examples": [example.pk for example in self.examples],
            "waiting_examples": self.waiting_examples,
            "memory": recall.receipt(self.long_term, self.recent),
        }


def context_for(
    slug: str, task: str, tags: Collection[str], task_key: str = "", session: str = ""
) -> Context:
    """An agent that runs elsewhere needs no set-up here. Without one it has no instructions and no notes."""
    agent = Agent.objects.filter(slug=slug).first() or Agent(slug=slug)
    selection = delivery_selectors.rules_for(slug, task, tags, agent.rule_budget, task_key, session)
    return replace(
        _without_notes(agent, selection, Asked(task, task_key, tags)), recent=recall.recent_for(agent)
    )


def context_of(run: Run) -> Context:
    """A rerun is told nothing of the earlier runs of its task, so that the two can be compared."""
    agent, execution = run.execution.agent, run.execution
    context = _without_notes(
        agent, selection_of(run), Asked(run.task, run.task_key, run.tags, execution.playbooks)
    )
    if execution.read_only:
        return context
    return replace(context, recent=recall.recent_for(agent, but_task=run.task_key if run.rerun_of_id else ""))


def selection_of(run: Run) -> Selection:
    """The rules that the run would be given now."""
    budget, turns = run.execution.agent.rule_budget, [*filter(None, (run.pk, run.follows_id))]
    return delivery_selectors.rules_for(
        run.agent, run.task, run.tags, budget, run.task_key, run.session, turns
    )


@reading_once()
def assemble(
    agent: Agent,
    playbooks: Sequence[Playbook],
    selection: Selection,
    offered: Sequence[Example],
    asked: Asked,
    long_term: LongTerm | None = None,
) -> Context:
    """Without the notes, which would tell a trial's arms of the rule that is being tried."""
    fitting = [
        Source(book.slug, book.version, book.body)
        for book in sorted(playbooks, key=lambda book: (bool(book.tags), book.slug))
        if not book.tags or not set(book.tags).isdisjoint(asked.tags) or book.slug in asked.playbooks
    ]
    fitted = excerpts.fit(fitting, " ".join([*asked.tags, asked.task]), agent.playbook_budget)
    shown = examples.choose(
        offered,
        selection,
        agent.slug,
        asked.task,
        asked.task_key,
        most=agent.max_examples,
        budget=agent.rule_budget,
    )
    waiting = sum(not example.confirmed_by for example in offered) if agent.max_examples else 0
    long_term = long_term or recall.long_term_for(agent, asked.task)
    return Context(agent.instructions, fitted, selection, shown, waiting, long_term)


def _without_notes(agent: Agent, selection: Selection, asked: Asked) -> Context:
    # Many agents have neither, and it takes a sixth of the time to learn that as to look for the right ones.
    any_playbook, any_example = Playbook.objects.exists(), Example.objects.filter(agent=agent.slug).exists()
    playbooks = list(playbook_selectors.of_agent(agent.slug, asked.playbooks)) if any_playbook else []
    offered = examples.available(selection, agent.slug) if any_example else []
    return assemble(agent, playbooks, selection, offered, asked)


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
