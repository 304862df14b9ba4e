"""From starting the command to its first page, and the memory that it then holds, beside MLflow's.

`thrice up` runs its web server, worker and beat; MLflow runs one worker and no jobs. Both use SQLite. The
clock stops at the first 200 for `/`, after any redirect. A first start has an empty folder, and a later one
has the folder that the first left. Each is the median of three, taken in turn with the peer's.

Memory is that of every process in the group, 15 seconds after the page of the last start. Resident memory
counts a shared page once for each process that has it, and proportional memory divides it among them.
"""

import re
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

import httpx

from tests.bench.speed import peers
from tests.bench.speed.figures import Figure
from tests.support.stack import Stack

ROUNDS = 3
_SETTLING = 15
UNITS = {
    "First start to first page": "s",
    "Later start to first page": "s",
    "Idle memory, resident": "MB",
    "Idle memory, proportional": "MB",
}


@contextmanager
def _thrice(folder):
    stack = Stack(Path(folder), DATABASE_URL="", CELERY_BROKER_URL="")
    process = stack.start("up", "--port", stack.port)
    try:
        yield stack.url, process
    finally:
        process.terminate()
        process.wait()


def _wait_for_page(client, url, process):
    while process.poll() is None:
        with suppress(httpx.TransportError):
            if client.get(url).status_code == 200:
                return
        time.sleep(0.02)
    raise SystemExit(f"{process.args} ended before it served a page.")


def _memory(process):
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,pgid="], text=True)
    members = [pid for pid, group in map(str.split, table.splitlines()) if int(group) == process.pid]
    totals = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in members)
    return [sum(map(int, re.findall(rf"^{kind}: +(\d+)", totals, re.M))) / 1024 for kind in ("Rss", "Pss")]


def _round(server, last):
    figures = []
    with tempfile.TemporaryDirectory() as folder, httpx.Client(follow_redirects=True, timeout=120) as client:
        for later in (False, True):
            start = time.perf_counter()
            with server(folder) as (url, process):
                _wait_for_page(client, url, process)
                figures.append(time.perf_counter() - start)
                if later and last:
                    time.sleep(_SETTLING)
                    figures += _memory(process)
    return dict(zip(UNITS, figures, strict=False))


def measure(options):
    peer, ours, theirs = peers.python_with("mlflow"), [], []
    for number in range(1, ROUNDS + 1):
        ours.append(_round(_thrice, number == ROUNDS))
        if peer:
            theirs.append(_round(partial(peers.mlflow, peer), number == ROUNDS))

    def middle(rounds, name):
        return median(found[name] for found in rounds if name in found) if rounds else None

    return [
        Figure(name, middle(ours, name), unit, "MLflow", middle(theirs, name)) for name, unit in UNITS.items()
    ]
