"""The demo's long-term memory, shared documents, and a note and a playbook edit that wait for a person."""

from datetime import timedelta

from agents_app.memory import documents, long_term, notes, promotions
from agents_app.playbooks import proposals
from agents_app.playbooks import selectors as playbook_selectors
from agents_app.versions.grants import EVERY_AGENT
from thrice.core import clock
from thrice.core.roles import Actor
from thrice.demo import content

_FACTS = {
    content.CONTENT: [
        "Most of our readers lead engineering teams of 10 to 50 people.",
        "The changelog is published on Thursdays.",
    ],
    content.SUPPORT: ["The billing team works from 9:00 to 17:00 CET, Monday to Friday."],
}
_CALENDAR = """# Content calendar

| Week | Topic |
|---|---|
| This week | Audit logs |
| Next week | The new importer |
"""
_KNOWLEDGE = """# Plans

The Team plan has up to 50 seats. The Business plan has no limit, and adds single sign-on.

# Exports

An export is kept for seven days, and only a workspace's owner can download it.
"""


def fill(actor: Actor) -> None:
    with clock.at(clock.now() - timedelta(days=6)):
        for slug, facts in _FACTS.items():
            for fact in facts:
                long_term.add(actor, slug, fact)
        for slug, body, agent in (
            ("content-calendar", _CALENDAR, content.CONTENT),
            ("knowledge-base", _KNOWLEDGE, EVERY_AGENT),
        ):
            if not documents.find(actor).filter(slug=slug).exists():
                documents.write(actor, slug, body, agents=[agent])
    notes.take(
        actor, content.SUPPORT, "Invoices now go out on the first working day of the month.", lasting=True
    )
    for note, why in promotions.candidates(content.SUPPORT):
        long_term.propose(note, why)
    for playbook in playbook_selectors.of_agent(content.SUPPORT)[:1]:
        proposals.propose(
            actor,
            playbook,
            content.SUPPORT,
            replace="- Only a workspace's owner can download an export.",
            section="Exports",
            reason="The playbook says nothing of who may download an export.",
        )
