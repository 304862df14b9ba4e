"""The tools that Thrice is compared with, from the virtual environment that THRICE_BENCH_PEERS names."""

import os
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.stack import free_port

OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def python_with(module):
    """The peers' interpreter, if it can import the module."""
    if folder := os.environ.get("THRICE_BENCH_PEERS"):
        python = Path(folder) / "bin" / "python"
        if (
            subprocess.run(
                [python, "-c", f"import {module}"], env=_environment(), capture_output=True
            ).returncode
            == 0
        ):
            return python
    return None


@contextmanager
def mlflow(python, folder=None):
    """Starts MLflow with one worker, and gives its address and its process at once, before it answers."""
    port = free_port()
    command = [python, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    with tempfile.TemporaryDirectory() as scratch:
        process = subprocess.Popen(
            [*command, "--backend-store-uri", "sqlite:///mlflow.db"],
            cwd=folder or scratch,
            env=_environment(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            yield f"http://127.0.0.1:{port}", process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _environment():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | OFFLINE
