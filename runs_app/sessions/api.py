from datetime import datetime
from typing import Any

from django.http import Http404
from ninja import Field, Schema

from runs_app.feedback.selectors import opinions
from runs_app.models import Run
from runs_app.sessions import selectors
from thrice.core import paging
from thrice.core.api import Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()
# A query names each run whose history it reads, and SQLite limits how many conditions it may have.
_TURNS_AT_ONCE = 100


class SessionOut(Schema):
    agent: str
    session: str
    user: str
    task: str = Field(description="The start of its first request.")
    turns: int
    failed: int = Field(description="The turns that failed or errored.")
    thumbs_up: int
    thumbs_down: int
    input_tokens: int
    output_tokens: int
    cost: float
    unpriced_tokens: int
    seconds: float
    started_at: datetime
    finished_at: datetime | None


class SessionTurnOut(Schema):
    number: int
    run_id: int
    status: str
    task: str
    output: str
    cost: float
    created_at: datetime
    first_step: int = Field(description="The position of its first step that is not repeated history.")
    good: bool | None = Field(description="Its user's thumb.")
    comments: list[str]


@router.route("GET", "/sessions", Right.READ, Listing[SessionOut])
def list_sessions(
    request: Request, agent: str = "", user: str = "", session: str = "", q: str = "", limit: Limit = 50
) -> Any:
    """The one whose latest turn arrived last comes first. Reruns are not turns."""
    found = listing(request, selectors.newest_turns(agent, user, session, q), limit)
    return found | {"items": selectors.summaries([(run.agent, run.session) for run in found["items"]])}


@router.route("GET", "/sessions/turns", Right.READ, Listing[SessionTurnOut])
def list_turns(request: Request, session: str, agent: str = "", limit: Limit = 50) -> Any:
    """In order. If two agents use the id and `agent` names neither, it is the one that spoke last."""
    order = selectors.order(agent or next(iter(selectors.agents_of(session)), ""), session)
    if not order:
        raise Http404("There is no such session.")
    found = listing(request, range(len(order)), min(limit, _TURNS_AT_ONCE), paging.in_order)
    indexes = found["items"]
    histories = selectors.histories(order, indexes[0], indexes[-1] + 1) if indexes else {}
    runs, said = Run.objects.defer("messages", "extra").in_bulk(histories), opinions(histories)
    turns = [
        {
            "number": index + 1,
            "run_id": pk,
            **{name: getattr(runs[pk], name) for name in ("status", "task", "output", "cost", "created_at")},
            "first_step": history.start,
            "good": said[pk].latest.good if pk in said else None,
            "comments": [each.comment for each in said[pk].standing if each.comment] if pk in said else [],
        }
        for index, (pk, history) in zip(indexes, histories.items(), strict=True)
    ]
    return found | {"items": turns}
