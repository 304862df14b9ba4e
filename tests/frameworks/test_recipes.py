"""The manual's recipes for traces, with the real packages, a loopback model and a real web server."""

import os
import re
import subprocess
from urllib.parse import quote

import pytest

from tests.frameworks import model
from tests.support.stack import ROOT, Stack

PYTHON = os.environ.get("THRICE_TEST_FRAMEWORKS")
MANUAL = (ROOT / "docs/outside-agents.md").read_text()
TOOL = '''
def track(parcel: int) -> str:
    """Finds a parcel."""
    return "Lyon"
'''
# The thumb is sent while its trace still waits in the exporter.
CONVERSATION = f"""
turns = [reply("chat-1", "user-7", question) for question in {list(model.ANSWERS)!r}]
rate(turns[1][1], False, "Friday is too late.")
"""


def recipe(heading):
    return re.search(rf"(?s)# {heading}\n.*?```python\n(.*?)```", MANUAL)[1]


@pytest.mark.skipif(not PYTHON, reason="THRICE_TEST_FRAMEWORKS names no Python that has the frameworks.")
@pytest.mark.parametrize(
    ("heading", "cost"), [("OpenAI Agents SDK", 0.01), ("LangGraph", 0.01), ("OpenAI's client", 0.0105)]
)
def test_three_turns_are_one_session_with_its_user_cost_and_feedback(tmp_path, heading, cost):
    with Stack(tmp_path) as stack, model.server() as server:
        created = stack.run("token", "create", "app", "--role", "agent", "--agent", "support-bot")
        token = created.stdout.strip()
        stack.up()
        # Nothing else is inherited, so no framework has a key or a setting to reach its maker with.
        environment = {
            "OPENAI_BASE_URL": f"{server.url}/v1",
            "OPENAI_API_KEY": "none",
            "THRICE_URL": stack.url,
            "THRICE_TOKEN": token,
            "OTEL_EXPORTER_OTLP_ENDPOINT": stack.url,
            "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization={quote(f'Bearer {token}')}",
        }
        program = TOOL + recipe("OpenTelemetry") + recipe(heading) + CONVERSATION
        subprocess.run([PYTHON, "-c", program], env=environment, cwd=tmp_path, check=True, timeout=300)

        [session] = stack.get("/sessions")["items"]
        assert (session["agent"], session["session"], session["user"]) == ("support-bot", "chat-1", "user-7")
        assert (session["cost"], session["thumbs_down"]) == (pytest.approx(cost), 1)
        turns = stack.get("/sessions/turns?session=chat-1")["items"]
        assert [(turn["task"], turn["output"]) for turn in turns] == list(model.ANSWERS.items())
        assert [turn["comments"] for turn in turns] == [[], ["Friday is too late."], []]
        # Each later turn begins at its question, after the history that it repeats.
        for turn in turns[1:]:
            steps = stack.get(f"/runs/{turn['run_id']}/steps")["items"]
            assert [step["text"] for step in steps[turn["first_step"] - 1 :]] == [
                turn["task"],
                turn["output"],
            ]
