"""What the two sides of the `steps` part share. The peer's interpreter imports it too."""

import json
import time

TEXT = "word " * 100
CALLS = 20
STEPS = 2 * CALLS + 1
_RUNS = 7


def report(cursor, **kinds):
    """Each kind is a function that sets a run up, and returns the job to time and a count of its steps."""

    def per_step(prepare):
        job, recorded = prepare()
        start = time.perf_counter()
        job()
        spent = time.perf_counter() - start
        if recorded() != STEPS:
            raise SystemExit(f"A run recorded {recorded()} steps, not {STEPS}.")
        return 1000 * spent / STEPS

    # The first run warms up.
    times = {kind: [per_step(prepare) for _ in range(1 + _RUNS)][1:] for kind, prepare in kinds.items()}
    pragmas = {
        name: cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "synchronous")
    }
    print(json.dumps(times | {"pragmas": pragmas}))
