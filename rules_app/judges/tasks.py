from rules_app.judges import services
from thrice.core.queue import every


@every(3600, "judges.tidy")
def tidy() -> None:
    services.forget_old()
