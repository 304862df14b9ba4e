"""The cost of one checkpointed step, beside LangGraph's with its SQLite saver.

Both sides write to a new SQLite file in the same folder, in WAL mode with `synchronous=FULL`, and commit
each step before the next begins (`durability="sync"` in LangGraph). Each reads its pragmas back, and the
part fails if they differ. A step has 500 characters of text, and a run has 41 steps. A figure is the
median, over 21 runs in three alternating processes, of a run's time divided by its steps.

Checkpoint alone: Thrice checks and renews the lease, inserts the step and updates the run. LangGraph runs
a node that replaces the one value in its state.

Agent loop: a model and a tool that answer at once, in the same process, take 41 turns. Thrice's time is
that of the whole executor, from claiming the run to ending it: with the prompt, the checks for a pause,
budgets and the spending cap, the validation of arguments, and the ledger. LangGraph's graph has two nodes
that append plain dictionaries to a list of messages, and does nothing else.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.bench.speed import peers
from tests.bench.speed.figures import Figure
from tests.support.stack import ROOT, Stack

DURABLE = {"journal_mode": "wal", "synchronous": 2}
NAMES = {"checkpoint": "One step, checkpoint alone", "loop": "One step of an agent loop"}


def _times(python, side, folder):
    home = tempfile.mkdtemp(dir=folder)
    environment = Stack(Path(home), DATABASE_URL="", CELERY_BROKER_URL="").environment
    command = [python, "-m", f"tests.bench.speed.stepping.{side}", home]
    found = json.loads(subprocess.check_output(command, env=environment, cwd=ROOT))
    if found["pragmas"] != DURABLE:
        raise SystemExit(f"{side} ran with {found['pragmas']}, not {DURABLE}.")
    return found


def measure(options):
    peer, ours, theirs = peers.python_with("langgraph.checkpoint.sqlite"), [], []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(3):
            ours.append(_times(sys.executable, "in_thrice", folder))
            if peer:
                theirs.append(_times(peer, "in_langgraph", folder))

    def middle(rounds, kind):
        return median(time for found in rounds for time in found[kind]) if rounds else None

    return [
        Figure(name, middle(ours, kind), "ms", "LangGraph", middle(theirs, kind))
        for kind, name in NAMES.items()
    ]
