from rules_app.inbox.groups.services import FoldingLoop
from rules_app.inbox.inbox_items import draw_sample
from thrice.core.queue import every

_loop = FoldingLoop()


@every(3, "rules.fold_failures")
def fold_failures() -> None:
    _loop.tick()


@every(60, "rules.sample")
def sample() -> None:
    draw_sample()
