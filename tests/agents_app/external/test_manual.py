import json
import os
import re
import shlex
import subprocess
import sys

import httpx

from tests.support.stack import ROOT

MANUAL = (ROOT / "docs/outside-agents.md").read_text()
TRACED_AGENT = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
said = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "Helper", "thrice.task": "Greet Sam."}
provider.get_tracer("agent").start_span("invoke_agent", attributes=said).end()
"""


def shell(stack, *lines, **environment):
    """Runs lines of the manual against the stack, and returns what they print."""
    script = "\n".join(["set -e", f'thrice() {{ {shlex.join(map(str, stack.command))} "$@"; }}', *lines])
    script = re.sub(r"http://127.0.0.1:8000|https://thrice.example.com", stack.url, script)
    environment = {"PATH": os.environ["PATH"]} | stack.environment | environment
    return subprocess.run(
        ["bash", "-c", script], env=environment, capture_output=True, text=True, check=True
    ).stdout


def recipe(heading):
    return re.search(rf"(?s)## {heading}\n.*?```sh\n(.*?)```", MANUAL)[1]


def test_every_agent_token_in_the_docs_is_for_one_agent():
    texts = [path.read_text() for path in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md"))]
    commands = re.findall(r"token create \w+ --role agent.*", "\n".join(texts))
    assert len(commands) >= 3
    assert [command for command in commands if "--agent " not in command] == []


def test_the_manuals_traces_mcp_and_grants_work_with_such_tokens(stack):
    stack.web()
    shell(stack, recipe("OpenTelemetry"), shlex.join([sys.executable, "-c", TRACED_AGENT]))
    assert [(run["agent"], run["task"]) for run in stack.get("/runs")["items"]] == [
        ("support-bot", "Greet Sam.")
    ]

    # In place of the editor, this prints the address and the header that it is given.
    *_, address, _, header = shell(stack, 'claude() { printf "%s\\n" "$@"; }', recipe("MCP")).splitlines()
    call = {"name": "report_run", "arguments": {"task": "Fix the build.", "output": "Fixed."}}
    httpx.post(
        address,
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
        headers=[header.split(": "), ("Accept", "application/json, text/event-stream")],
        timeout=60,
    ).raise_for_status()
    assert stack.get("/runs")["items"][0]["agent"] == "coder"

    admin = stack.api.headers["Authorization"].removeprefix("Bearer ")
    printed = shell(stack, recipe("Your own code"), recipe("A token for one agent"), TOKEN=admin)
    read = json.loads(printed[printed.rindex("{") :])
    assert (read["body"], read["locked"]) == ("Tea is 3.", True)
    assert "order number" in stack.get("/agents/support-bot/context")["prompt"]


def test_the_manuals_example_goes_round_the_loop(stack, monkeypatch):
    stack.web()
    no_tags = {"kind": "forbid_regex", "value": r"#\w+"}
    rule = stack.post("/rules", text="No hashtags.", check=no_tags, enforce=True)
    command = re.search(r"\$\(thrice (token create .*)\)", MANUAL)[1]
    monkeypatch.setenv("THRICE_TOKEN", stack.run(*command.split()).stdout.strip())
    monkeypatch.setenv("THRICE_URL", stack.url)

    def ask_model(prompt, task):
        assert "No hashtags." in prompt
        return "It has shipped." if "It contains “#yay”" in task else "It has shipped. #yay"

    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1], {"ask_model": ask_model})

    [run] = stack.get("/runs")["items"]
    assert (run["agent"], run["output"]) == ("support-bot", "It has shipped.")
    assert run["receipt"]["rules"] == [{"id": rule["id"], "version": 1}]
    assert [each["outcome"] for each in run["checks"]] == ["obeyed"]
