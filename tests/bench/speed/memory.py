"""How much memory it takes to read, or to refuse, input of each shape in `shapes.py`.

Each is read by a new process on an empty SQLite database. The figure is how far its peak resident memory rose
above what it held when it began. Files of runs have 40 MB, or as many as THRICE_BENCH_FILE_MB says. They are
read as an import reads them, but not stored, which is done 1,000 steps at a time. Request bodies have 32 MB,
and go through the whole request. Tables have 10 MB, and go to the readers of outcomes, tasks and rules.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.speed import shapes
from tests.bench.speed.figures import Figure

MB = 1024**2


def measure(options):
    cases = [
        ("file", "File of runs", shapes.RUN_FILES, int(os.environ.get("THRICE_BENCH_FILE_MB", "40")) * MB),
        *((path, f"POST {path}", bodies, 32 * MB - 100) for path, bodies in shapes.BODIES.items()),
        ("table", "Table", shapes.TABLES, 10 * MB),
    ]
    return [
        _figure(way, f"{title}: {name}", make(size), size)
        for way, title, listed, size in cases
        for name, make in listed.items()
    ]


def _figure(way, name, data, size):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input.json"
        path.write_bytes(data)
        own = {"THRICE_HOME": folder, "DATABASE_URL": "", "DJANGO_SETTINGS_MODULE": "thrice.settings"}
        command = [sys.executable, "-m", __name__, way, path]
        grown, seconds, said = json.loads(subprocess.check_output(command, env=os.environ | own))
    print(f"{name}: {grown / MB:.0f} MB, {seconds:.1f} s of CPU. {said}", flush=True)
    return Figure(name, grown / MB, "MB", "its size", size / MB)


def _file(path):
    from runs_app.ingest import services
    from runs_app.ingest.files import detection

    def read():
        [batch] = detection.read(detection.gather([path])[0], services.check, lambda _: None)
        last = ""
        for item in batch.items:
            last = getattr(item, "message", last)
        return f"{batch.runs:,} runs, {batch.problems:,} rejected. {last}"

    return read


def _table(path):
    import openpyxl  # noqa: F401

    from rules_app.rule_files.formats import reader
    from rules_app.trials import task_files
    from runs_app.outcomes import files
    from thrice.core import sheets
    from thrice.core.errors import Refusal

    def outcome(read):
        try:
            read(path.read_bytes())
        except Refusal as refusal:
            return refusal.message[:80]
        return "Read."

    readers = [
        lambda data: files.read(files.text_of(data)[0]),
        lambda data: task_files.read(sheets.text_of(data, task_files.header_of)[0]),
        lambda data: reader.read(data[: reader.MOST_MB * MB], "rules.csv"),
    ]
    return lambda: " | ".join(map(outcome, readers))


def _body(address, path):
    from django.core.management import call_command

    from tests.support.clients import Api

    call_command("migrate", verbosity=0)
    client, body = Api("admin").client, path.read_bytes()
    headers = {"host": "localhost", "content-encoding": "gzip" if body[0] == 0x1F else ""}
    client.post(address, b"{}", "application/json", headers={"host": "localhost"})

    def post():
        answer = client.post(address, body, "application/json", headers=headers)
        return f"{answer.status_code} {answer.text[:150]}"

    return post


def _status(name):
    return 1024 * int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


if __name__ == "__main__":
    import gc

    import django

    # As the `thrice` command does.
    gc.set_threshold(10_000)
    django.setup()
    way, path = sys.argv[1], Path(sys.argv[2])
    job = {"file": _file, "table": _table}[way](path) if way in ("file", "table") else _body(way, path)
    # Resets the peak.
    Path("/proc/self/clear_refs").write_text("5")
    before, began = _status("VmRSS"), time.process_time()
    said = job()
    print(json.dumps([_status("VmHWM") - before, time.process_time() - began, said]))
