"""Finds copies of rules in remembered text. A rule reaches an agent as a rule or not at all."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from rules_app.delivery import selectors as delivery_selectors
from rules_app.language.echoes import echoes
from rules_app.language.particulars import MARK
from rules_app.language.words import is_unspaced, words
from rules_app.models import Pattern, Rule
from runs_app.models import Run
from thrice.core.errors import Invalid


@dataclass(frozen=True)
class Original:
    name: str
    text: str
    decided_at: datetime | None = None


def turned_down(agent: str) -> list[Original]:
    """Retired rules and rejected lessons, without marks such as "[name]", which no copy would have."""
    retired = Rule.objects.filter(status=Rule.Status.RETIRED, agent__in=["", agent])
    rejected = Pattern.objects.filter(status=Pattern.Status.REJECTED, agent=agent)
    return [
        Original(f"{kind} {pk}", MARK.sub("", text), at)
        for kind, rows in (
            ("retired rule", retired.values_list("pk", "text", "reviewed_at")),
            ("rejected pattern", rejected.values_list("pk", "text", "decided_at")),
        )
        for pk, text, at in rows
    ]


def given_to(run: Run) -> list[Original]:
    return [
        Original(f"rule {version.rule_id}", version.text) for version in delivery_selectors.delivered(run)
    ]


def copied(text: str, originals: Iterable[Original], *, approved_at: datetime | None = None) -> str:
    """The name of what the text repeats, if anything. A person's later approval of the text outranks it."""
    for original in originals:
        if approved_at and original.decided_at and approved_at > original.decided_at:
            continue
        # One word, such as a rejected "no", is part of too many texts.
        quoted = original.text in text and (len(words(original.text)) > 1 or is_unspaced(original.text))
        if quoted or any(echoes(line, original.text) for line in text.splitlines()):
            return original.name
    return ""


def refuse(text: str, run: Run, what: str) -> None:
    """For what an agent writes that goes into its later prompts, where it would outlive the rule."""
    if name := copied(text, [*given_to(run), *turned_down(run.agent)]):
        raise Invalid(f"This repeats {name}. {what} may name it, and not copy it.")


def withhold(text: str, agent: str) -> str:
    """The text, with a mark in place of each line that repeats what was turned down."""
    originals = turned_down(agent)
    marked = ((line, copied(line, originals)) for line in text.split("\n"))
    return "\n".join(f"[Withheld: it repeats {name}.]" if name else line for line, name in marked)
