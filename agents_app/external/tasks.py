from agents_app.external import handouts
from thrice.core.queue import every


@every(3600, "outside.tidy")
def tidy() -> None:
    handouts.forget_unused()
