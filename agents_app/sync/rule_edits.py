"""Which rules an edited list changes, adds and leaves out. No database here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rules_app.language.ngrams import similarity
from rules_app.rule_files.formats.found import FileRule

_REWORDED = 0.35


@dataclass
class Edits:
    # By place in the list that was edited.
    changed: dict[int, FileRule] = field(default_factory=dict)
    missing: list[int] = field(default_factory=list)
    added: list[FileRule] = field(default_factory=list)


def compare(before: Sequence[FileRule], after: Sequence[FileRule]) -> Edits:
    edits = Edits(missing=list(range(len(before))))
    places: dict[str, list[int]] = {}
    for at, rule in enumerate(before):
        places.setdefault(rule.text, []).append(at)
    for rule in after:
        same = [at for at in places.get(rule.text, []) if before[at] == rule]
        if same:
            places[rule.text].remove(same[0])
            edits.missing.remove(same[0])
        else:
            edits.added.append(rule)

    def pair(score: Callable[[FileRule, FileRule], float], least: float) -> None:
        scored = [(score(before[at], rule), at, rule) for at in edits.missing for rule in edits.added]
        for value, at, rule in sorted(scored, key=lambda each: -each[0]):
            if value >= least and at in edits.missing and rule in edits.added:
                edits.changed[at] = rule
                edits.missing.remove(at)
                edits.added.remove(rule)

    def in_its_place(old: FileRule, new: FileRule) -> bool:
        return (old.line, old.date, old.category) == (new.line, new.date, new.category)

    pair(lambda old, new: 2 if old.text == new.text else similarity(old.text, new.text), _REWORDED)
    pair(in_its_place, True)
    return edits
