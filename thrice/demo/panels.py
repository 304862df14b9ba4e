"""The demo's panel: three agents that read the refund policy differently, and a person who knows it."""

from datetime import timedelta

from agents_app.agents import services as agents
from agents_app.executor.loop import execute
from agents_app.models import Agent, Panel, PanelDecision
from agents_app.panels import decisions, outcomes
from agents_app.panels import selectors as panel_selectors
from agents_app.panels import services as panels
from thrice.core import clock
from thrice.core.roles import Actor

_LIMITS = {"refunds-strict": 14, "refunds-policy": 30, "refunds-generous": 45}
_TRUE_LIMIT = 30
_REQUESTS = [
    ("Priya", "a Team plan", 6),
    ("Marek", "ten extra seats", 17),
    ("Ana", "a yearly plan", 70),
    ("Tom", "the reporting add-on", 24),
    ("Yuki", "a Team plan", 43),
    ("Omar", "five extra seats", 18),
    ("Lena", "a yearly plan", 38),
    ("Sam", "the reporting add-on", 41),
    ("Ines", "a Team plan", 23),
]


def create(actor: Actor, provider: str) -> None:
    """The last disagreement is left in the inbox."""
    if Agent.objects.filter(slug__in=_LIMITS).exists() or Panel.objects.filter(slug="refunds").exists():
        return
    for slug, days in _LIMITS.items():
        instructions = f"You review refund requests. Refund a purchase for up to {days} days."
        agents.save_agent(actor, Agent(), slug=slug, provider=provider, instructions=instructions)
    panel = panels.save_panel(actor, Panel(), slug="refunds", members=list(_LIMITS))
    now = clock.now()
    for days_ago, (name, product, age) in reversed(list(enumerate(reversed(_REQUESTS)))):
        with clock.at(now - timedelta(days=days_ago)):
            question = f"{name} bought {product} {age} days ago and wants the money back. What do we do?"
            decision = decisions.ask(actor, panel, question, options=["refund", "decline"], seed=age)
            _play(decision)
            right = "refund" if age <= _TRUE_LIMIT else "decline"
            if decision.finished:
                outcomes.record(actor, decision, choice=right)
            elif days_ago and decision.awaits_ruling:
                decisions.rule(actor, decision, right, f"Refund a purchase only within {_TRUE_LIMIT} days.")


def _play(decision: PanelDecision) -> None:
    for _ in range(decision.max_rounds):
        for turn in panel_selectors.open_turns().filter(round__decision=decision):
            execute(turn.run_id)
        decisions.advance(decision.pk)
        decision.refresh_from_db()
