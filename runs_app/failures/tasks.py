from runs_app.failures.signs import SIGNS
from thrice.core.queue import every


@every(2, "runs.read_signs")
def read_signs() -> None:
    """So that a page finds few runs left to read."""
    SIGNS.try_again()
    SIGNS.catch_up()
