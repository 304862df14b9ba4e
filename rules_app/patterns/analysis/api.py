from typing import Any

from ninja import Field, Schema

from rules_app.patterns.analysis import selectors
from thrice.core import paging
from thrice.core.api import Limit, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class TagResultOut(Schema):
    agent: str
    metric: str = Field(alias="metric.name")
    tag: str
    better: bool
    confidence: float
    stands_out: bool
    explained: bool
    tasks: int
    tasks_in_rest: int
    median: float
    median_of_rest: float
    pattern_id: int | None


class AnalysisOut(Schema):
    up_to_date: bool
    items: list[TagResultOut]
    next: str | None


@router.route("GET", "/outcomes/analysis", Right.READ, AnalysisOut)
def list_tag_results(
    request: Request, agent: str = "", metric: str = "", q: str = "", limit: Limit = 50
) -> Any:
    """Each tag against the rest, as of the latest analysis, the most confident first."""
    up_to_date = not selectors.waiting(agent)
    return listing(request, selectors.find(agent, metric, q), limit, paging.in_order) | {
        "up_to_date": up_to_date
    }
