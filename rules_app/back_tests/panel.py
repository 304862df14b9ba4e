"""What the templates need to show a back-test: its figures, and one page of one of its lists."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

from rules_app.back_tests import selectors, wording
from rules_app.back_tests.history import Scope
from rules_app.back_tests.selectors import Item
from rules_app.back_tests.tally import OTHER_REASONS, OUTCOMES, Spot, Tally
from rules_app.models import BackTest

CORRECTED, UNDECIDED = "corrected", "undecided"


class View(NamedTuple):
    """Which list is open and where, and the step that the reviewer started from."""

    show: str = ""
    offset: int = 0
    start: Spot | None = None

    @classmethod
    def of(cls, query: Mapping[str, Any]) -> "View":
        run, step, call = (_number(part) for part in f"{query.get('at', '')}..".split(".")[:3])
        start = Spot(run, step or None, call or None) if run else None
        return cls(query.get("show", "")[:40], _number(query.get("offset", "")), start)

    def url(self, test: BackTest, **changed: Any) -> str:
        at = self.start and ".".join(str(part or 0) for part in self.start)
        query = {"show": self.show, "at": at, "offset": 0} | changed
        return f"{test.get_absolute_url()}?{urlencode({k: v for k, v in query.items() if v})}"


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def figures(tally: Tally, *, done: bool = True) -> dict[str, Any]:
    """For figures.html."""
    others = [(name, tally.counts[name]) for name in ("unscored", "errored", "cancelled")]
    return {
        "tally": tally,
        "sentence": wording.sentence(tally, done=done),
        "others": [(name, count) for name, count in others if count.runs],
    }


def corrected(test: BackTest, view: View) -> list[Item]:
    return selectors.corrected(test.checker, Scope(test.agent, test.tags), test.rule, view.start)


def lists(test: BackTest, view: View, limit: int) -> dict[str, Any]:
    """For lists.html. A list that has become empty gives way to the first that is not."""
    check, tally, steps = test.checker, test.tally, corrected(test, view)
    sizes = {name: tally.size_of(name) for name in OUTCOMES}
    sizes |= {UNDECIDED: tally.total.undecided, CORRECTED: len(steps)}
    # The first two are what it is all about, so they stay put while the check is edited.
    tabs = [name for name in sizes if sizes[name] or name in OUTCOMES[:2]] if any(sizes.values()) else []
    tab = chosen = view.show.partition("-")[0]
    if tab not in tabs:
        tab, chosen, view = next(filter(sizes.get, tabs), ""), "", view._replace(offset=0)
    reasons = selectors.reasons(check, tally) if tab == UNDECIDED else []
    name = tab if not reasons else view.show if view.show in tally.reasons else reasons[0][0]
    view, part = view._replace(show=name), slice(view.offset, view.offset + limit)
    if tab == CORRECTED:
        items, kept, size = steps[part], len(steps), len(steps)
    else:
        spots = tally.listed(name)
        items = selectors.items(check, spots[part], rule_text=test.rule_text)
        kept, size = len(spots), tally.size_of(name)
    return {
        "tab": tab,
        "chosen": chosen and name,
        "tabs": [(each, wording.LABELS[each], sizes[each], view.url(test, show=each)) for each in tabs],
        "reasons": [(why, count, view.url(test, show=each), each == name) for each, why, count in reasons],
        "items": items,
        # A condition's problem only repeats the condition, and a reason stands above its list.
        "same_problem": name != OTHER_REASONS if reasons else bool(check.definition.in_context),
        "corrected": {"all": len(steps), "flagged": sum(item.result == "flagged" for item in steps)},
        "listed": view.url(test),
        "again": view.url(test, show=chosen and name, offset=view.offset),
        "range": {"first": part.start + 1, "last": min(part.stop, kept), "size": size, "kept": kept},
        "previous": part.start and view.url(test, offset=max(0, part.start - limit)),
        "next": part.stop < kept and view.url(test, offset=part.stop),
    }
