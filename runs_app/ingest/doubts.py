"""A score of 1 is the best on one scale and the worst on another. The agent's other scores show which."""

from collections.abc import Sequence

from runs_app.models import Run
from runs_app.runs.models import OUTSIDE
from runs_app.runs.records import AttemptRecord, RunRecord
from runs_app.runs.scores import UNIT

# Of an agent's runs. The bound keeps ingest quick, and lets one stray score be forgotten.
_LATEST = 200


def doubtful_ones(agent: str, records: Sequence[RunRecord]) -> list[AttemptRecord]:
    """Those scored 1 on no stated scale, whose agent also scores outside 0 to 1."""
    bare: dict[str, list[AttemptRecord]] = {}
    for record in records:
        if record.bare_score is not None:
            bare.setdefault(agent or record.agent, []).append(record.attempts[-1])
    found = []
    for slug, attempts in bare.items():
        ones = [attempt for attempt in attempts if attempt.score == 1 and not attempt.in_doubt]
        if ones and (any(_is_off(attempt.score) for attempt in attempts) or _has_scored_off(slug)):
            found += ones
    return found


def _has_scored_off(agent: str) -> bool:
    latest = Run.everything.filter(agent=agent).order_by("-pk").values_list("source", "score")[:_LATEST]
    return any(source in OUTSIDE and _is_off(score) for source, score in set(latest))


def _is_off(score: float | None) -> bool:
    return score is not None and UNIT.share(score) is None
