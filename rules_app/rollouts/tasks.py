from rules_app.rollouts.services import VerdictLoop
from thrice.core.queue import every

_loop = VerdictLoop()


@every(20, "rules.compare_rollouts")
def compare_rollouts() -> None:
    _loop.tick()
