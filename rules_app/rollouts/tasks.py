from rules_app.rollouts import services
from thrice.core.queue import every


@every(30, "rules.compare_rollouts")
def compare_rollouts() -> None:
    services.note_verdicts()
