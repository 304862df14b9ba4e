from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from rules_app.checks.wordings.names import Tools
from rules_app.condition_drafts import instructions, prompt
from rules_app.condition_drafts.instructions import Instruction
from rules_app.language.headings import under
from rules_app.models import MAX_RULE_LENGTH, ConditionDraft, Correction, Rule
from rules_app.review_model.selectors import ReviewModels, review_models
from rules_app.shapes.selectors import shapes
from runs_app.models import OUTSIDE
from runs_app.runs.rollups import run_counts
from thrice.core import set_aside
from thrice.core.models import Loop
from thrice.core.text import estimate_tokens, shorten
from thrice.llm.models import Provider
from thrice.llm.usage import Usage

Status = ConditionDraft.Status
MOST_TRIES = 3
# One request takes this many of a playbook's instructions.
MOST_INSTRUCTIONS = 200
# Drafts that nobody asked for come only from this many of the latest corrections, so an upgrade costs little.
_LATEST = 200
_REPLY_TOKENS = 100


def waiting(models: ReviewModels) -> QuerySet[ConditionDraft]:
    return ConditionDraft.objects.filter(models.served_agents(), status=Status.WAITING)


def corrected_and_unchecked(models: ReviewModels) -> Iterator[tuple[Rule, str]]:
    """The rules that came from corrected steps and have had no draft, each with the corrected agent."""
    latest = Correction.objects.order_by("-pk").values("pk")[:_LATEST]
    steps = Correction.objects.filter(
        models.readable_runs("run__"), pk__in=latest, step__isnull=False, withdrawn=False, run__scripted=False
    )
    found = steps.values_list("rule", "evidence__pattern__rule", "run__agent")
    agents = {own or learned: agent for own, learned, agent in found if own or learned}
    rules = Rule.objects.filter(pk__in=agents, check_spec__isnull=True, condition_draft=None)
    for rule in set_aside.skip(Loop.REVIEW, rules.exclude(status=Rule.Status.RETIRED)).order_by("pk"):
        if rule.agent in ("", agents[rule.pk]):
            yield rule, agents[rule.pk]


def unreadable(agent: str, models: ReviewModels) -> str:
    """Why no model may be shown the agent's tools, whose shapes come from all of its runs."""
    if models.for_outside_runs(agent):
        return ""
    if models.provider_for(agent) and not run_counts(agent).filter(source__in=OUTSIDE, runs__gt=0).exists():
        return ""
    return f"No review model may read the runs of {agent}. An admin chooses one on the agent’s page."


def toolless(tools: Tools, agent: str) -> str:
    return "" if tools else f"{agent} has called no tool yet, so there is nothing for a condition to read."


def model_name(provider: Provider | None) -> str:
    return shorten(provider.model or provider.name, 200) if provider else ""


def words_of(rule: Rule) -> dict[str, Any]:
    return {"heading": rule.heading, "text": rule.text, "tags": rule.tags}


def current(rule: Rule) -> ConditionDraft | None:
    """Its draft, unless the rule has been reworded or given to another agent since."""
    draft = ConditionDraft.objects.filter(rule=rule).first()
    return draft if draft and draft.full_text == rule.full_text and rule.agent in ("", draft.agent) else None


def agent_of(rule: Rule) -> str:
    """For a rule for all agents, the one that was last corrected under it, if any was."""
    behind = Correction.objects.filter(Q(rule=rule) | Q(evidence__pattern__rule=rule), withdrawn=False)
    return rule.agent or behind.order_by("-pk").values_list("run__agent", flat=True).first() or ""


@dataclass(frozen=True)
class Row:
    instruction: Instruction
    draft: ConditionDraft | None
    # The rule that was made of it, or that had its words already.
    rule: Rule | None

    @property
    def reason(self) -> str:
        """Why it has no drafted condition."""
        if self.draft:
            return self.draft.problem if self.draft.status == Status.NONE else ""
        if self.rule and self.rule.check_spec:
            return f"Rule {self.rule.pk} says this, and has a check already."
        too_long = max(map(len, self.instruction)) > MAX_RULE_LENGTH
        return f"It is longer than a rule may be, which is {MAX_RULE_LENGTH:,} characters." * too_long

    @property
    def status(self) -> str:
        return self.draft.status if self.draft else Status.NONE if self.reason else "unasked"


class Plan:
    """A playbook's instructions for one agent: what has become of each, and what asking would cost."""

    def __init__(self, body: str, agent: str) -> None:
        self.agent, models = agent, review_models()
        self.provider: Provider | None = models.provider_for(agent)
        self.obstacle = unreadable(agent, models) or toolless(shapes(agent), agent)
        self.rows = _rows(instructions.split(body), agent)

    @cached_property
    def due(self) -> list[Row]:
        """The same model would give the same answer, so it is asked again only where it gave none."""
        model = model_name(self.provider)
        again = [row for row in self.having(Status.NONE) if row.draft and row.draft.model != model]
        return [*self.having("unasked"), *again][:MOST_INSTRUCTIONS]

    @property
    def most_calls(self) -> int:
        return len(self.due) * MOST_TRIES

    @cached_property
    def tokens(self) -> int:
        """What is sent if every first try is the last."""
        shared = estimate_tokens(prompt.question("", shapes(self.agent), []))
        return sum(shared + estimate_tokens(under(*row.instruction)) for row in self.due)

    @property
    def cost(self) -> float | None:
        if not (self.provider and self.provider.priced):
            return None
        return self.provider.rates.charge(Usage(self.tokens, _REPLY_TOKENS * len(self.due))).cost

    @property
    def most_cost(self) -> float | None:
        return self.cost and self.cost * MOST_TRIES

    def having(self, status: str) -> list[Row]:
        return [row for row in self.rows if row.status == status]


def _rows(listed: Sequence[Instruction], agent: str) -> list[Row]:
    drafts = ConditionDraft.objects.filter(agent=agent).exclude(key="").select_related("rule")
    by_key = {draft.key: draft for draft in drafts}
    standing = Rule.objects.filter(agent__in=["", agent]).exclude(status=Rule.Status.RETIRED)
    by_text: dict[str, list[Rule]] = {}
    for rule in standing.order_by("pk"):
        by_text.setdefault(" ".join(rule.text.split()), []).append(rule)
    rows, times = [], Counter(each.text for each in listed)
    for each in listed:
        # "Look it up first" under two headings is two rules.
        alike = by_text.get(" ".join(each.text.split()), [])
        same = next((rule for rule in alike if rule.heading == each.heading or times[each.text] == 1), None)
        draft = by_key.get(each.key)
        rows.append(Row(each, draft, (draft and draft.rule) or same))
    return rows
