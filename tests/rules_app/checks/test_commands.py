import random
import shlex

import pytest

from rules_app.checks.kinds import parse
from rules_app.checks.matching import of_call
from rules_app.checks.work import ToolUse, Work
from tests.runs_app.shapes import using


def problem(forbidden, tool="Bash", **arguments):
    return of_call(parse({"kind": "forbid_commands", "value": forbidden}), Work(""), ToolUse(tool, arguments))


@pytest.mark.parametrize(
    ("forbidden", "command"),
    [
        ("npm", "npm"),
        ("npm", "cd web&&npm install"),
        ("npm", "ls\n  CI=1 sudo -u app /usr/bin/npm ci 2>&1 | tail"),
        ("npm", "for d in a b; do (cd $d; timeout 60 npm test); done"),
        ("npm", 'echo "version $(npm -v)"'),
        ("npm", "echo `npm -v`"),
        ("npm", "cat > a.txt <<'EOF'\nIt's text\nEOF\nnpm test"),
        ("npm", ["bash", "-lc", "cd web && npm test"]),
        ("npm", ["npm", "test"]),
        ("sudo", "sudo npm i"),
        ("pip", "python3 -m pip install x"),
        ("pip", ".venv/bin/pip3.11 install x"),
        ("git push --force", "git -C web push origin main \\\n -f"),
        ("rm -rf", "find . | xargs rm -f -R"),
        ("--no-verify", "git commit -m 'Fix' --no-verify"),
        ("git add .", "git add ."),
    ],
)
def test_a_command_is_found_wherever_it_is_run(forbidden, command):
    assert problem([forbidden], command=command) == f"It ran {forbidden}."


@pytest.mark.parametrize(
    ("forbidden", "command"),
    [
        ("npm", "pnpm install"),
        ("npm", "npm-check-updates"),
        ("npm", "grep -r npm . > npm"),
        ("npm", "command -v npm"),
        ("npm", 'git commit -m "Drop it; npm is gone"'),
        ("npm", "echo '$(npm -v)' # && npm test"),
        ("npm", "cat > README.md <<'EOF'\nnpm install\nEOF"),
        ("npm", 'git commit -m "$(cat <<\'EOF\'\nSay "no"\n\nnpm is gone (and `npm ci` too)\nEOF\n)"'),
        ("npm", ["echo", "a; npm test"]),
        ("pip", "uv pip install x"),
        ("git push --force", "git push --force-with-lease"),
        ("git push --force", "git push && rm -f a"),
        ("git push", "git stash push"),
        ("rm -rf", "rm -f a"),
        ("git add .", "git add a.py"),
    ],
)
def test_a_command_that_is_only_mentioned_is_not_run(forbidden, command):
    assert problem([forbidden], command=command) == ""


def test_only_a_shells_argument_is_read():
    assert problem("npm", "Write", content="npm install") is None
    assert problem("npm", "translate", input="npm install") is None
    assert problem("npm", "shell", input="npm install") == "It ran npm."
    assert problem("npm", "exec_command", cmd="npm install") == "It ran npm."


def test_it_is_back_tested_and_stops_a_call(api, report):
    runs = [report(messages=using(("Bash", {"command": f"{name} i"}, "Done."))) for name in ("npm", "pnpm")]
    check = {"kind": "forbid_commands", "value": ["npm"]}
    assert [each["run_id"] for each in api.post("/checks/back-test", check=check)["flagged"]] == [
        runs[0]["id"]
    ]
    api.post("/rules", text="Never use npm.", check=check, enforce=True)
    call = {"name": "shell", "arguments": {"command": ["npm", "test"]}}
    assert len(api.post("/agents/writer/check", call=call)["problems"]) == 1


@pytest.mark.parametrize("seed", range(3))
def test_quoted_text_neither_runs_nor_hides_a_command(seed):
    chance = random.Random(seed)
    pieces = [*"'\"`\\\n;&|()<># ", "npm ", "$(", "<<EOF", "EOF"]
    for _ in range(300):
        noise = "".join(chance.choices(pieces, k=chance.randint(1, 12)))
        assert problem("npm", command=noise) in ("", "It ran npm.")
        assert problem("npm", command=f"echo {shlex.quote(noise)}") == ""
        assert problem("npm", command=f"echo {shlex.quote(noise)} && npm i") == "It ran npm."
