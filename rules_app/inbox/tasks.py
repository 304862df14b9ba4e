from rules_app.inbox.inbox_items import draw_sample
from thrice.core.queue import every


@every(60, "rules.sample")
def sample() -> None:
    draw_sample()
