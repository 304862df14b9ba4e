from agents_app.panels import decisions, outcomes
from thrice.core.queue import every, task


@task("panels.advance", threads=4)
def advance(pk: int) -> None:
    decisions.advance(pk)


@every(10, "panels.verdicts")
def follow_recent_verdicts() -> None:
    outcomes.follow_verdicts(latest=1000)


@every(3600, "panels.all_verdicts")
def follow_all_verdicts() -> None:
    outcomes.follow_verdicts()
