from rules_app.back_tests import services
from thrice.core import locks, processes
from thrice.core.queue import every


@every(10, "rules.back_test")
def finish_back_tests() -> None:
    """One worker does it at a time. Side by side they would all read the same runs."""
    services.clean_up()
    while services.due().exists() and not processes.stopping.is_set():
        with locks.kept_alive("back_test:all") as held:
            if not held:
                return
            services.take_turns()
