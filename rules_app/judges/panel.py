"""What the templates need to show a judge's back-test."""

from typing import Any
from urllib.parse import urlencode

from rules_app.back_tests import panel, wording
from rules_app.back_tests.tally import OUTCOMES
from rules_app.judges.results import Results, with_calls
from rules_app.models import JudgeTest


def figures(test: JudgeTest) -> dict[str, Any]:
    results = Results(test)
    return panel.figures(results.tally) | {"sampled": test, "results": results, "sentence": results.sentence}


def lists(results: Results, show: str) -> dict[str, Any]:
    """For a back-test's lists.html. A sample is small, so its lists have no pages."""

    def url(name: str) -> str:
        return f"{results.test.get_absolute_url()}?{urlencode({'show': name})}"

    listed = {name: results.listed(name) for name in (*OUTCOMES, panel.UNDECIDED, panel.CORRECTED)}
    tabs = [name for name in listed if listed[name] or name in OUTCOMES[:2]] if any(listed.values()) else []
    chosen = show if show in tabs else ""
    tab, steps = chosen or next(filter(listed.get, tabs), ""), listed[panel.CORRECTED]
    return {
        "tab": tab,
        "chosen": chosen,
        "tabs": [(name, wording.LABELS[name], len(listed[name]), url(name)) for name in tabs],
        "items": with_calls(listed.get(tab, [])),
        "corrected": {"all": len(steps), "flagged": sum(item.result == "flagged" for item in steps)},
        "again": url(chosen),
    }
