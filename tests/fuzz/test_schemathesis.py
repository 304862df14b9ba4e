"""Schemathesis against a real web server that holds the demo, has no worker and can contact nothing."""

import os
import subprocess
import sys

import pytest

from tests.support.stack import Stack

PROGRAM = os.environ.get("THRICE_TEST_SCHEMATHESIS")
DEMO = "from thrice.demo.workspace import create_demo; create_demo(print)"


@pytest.mark.skipif(not PROGRAM, reason="THRICE_TEST_SCHEMATHESIS names no `schemathesis` program.")
def test_no_generated_request_causes_a_server_error(tmp_path):
    with Stack(tmp_path, [sys.executable, "-m", "tests.fuzz.offline"], CELERY_BROKER_URL="") as stack:
        authorization = stack.api.headers["Authorization"]
        assert stack.start("shell", "--command", DEMO).wait() == 0
        stack.web()
        options = {
            "--header": f"Authorization: {authorization}",
            "--checks": "not_a_server_error,status_code_conformance,response_schema_conformance",
            "--max-time": os.environ.get("THRICE_TEST_FUZZ_SECONDS", "900"),
            "--seed": os.environ.get("THRICE_TEST_FUZZ_SEED", "1"),
            # It would revoke its own token.
            "--exclude-path": "/api/v1/tokens/{id}/revoke",
            "--suppress-health-check": "all",
            "--max-redirects": "0",
            "--request-timeout": "120",
        }
        flags = [part for option in options.items() for part in option]
        command = [PROGRAM, "run", f"{stack.url}/api/v1/openapi.json", "--no-shrink", *flags]
        assert subprocess.run(command, cwd=tmp_path).returncode == 0
