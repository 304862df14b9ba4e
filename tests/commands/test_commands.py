import re
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.stack import Stack


def only_line(result):
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert line.startswith("thrice: ")
    return line


@pytest.mark.database
def test_commands_started_together_on_an_empty_home_print_only_their_results(stack):
    commands = [("token", "create", "ci", "--role", "agent")] * 2 + [("link",)] * 2
    with ThreadPoolExecutor(len(commands)) as pool:
        results = list(pool.map(lambda command: stack.run(*command), commands))
    assert {(result.returncode, result.stderr) for result in results} == {(0, "")}
    stack.web()
    for result in results[:2]:
        assert re.fullmatch(r"thrice_[\w-]{43}\n", result.stdout)
        headers = {"Authorization": f"Bearer {result.stdout.strip()}"}
        statuses = [
            httpx.get(f"{stack.url}/api/v1/{path}", headers=headers).status_code for path in ("rules", "runs")
        ]
        assert statuses == [200, 403]
    assert [person["username"] for person in stack.get("/people")["items"]] == ["admin"]
    assert httpx.get(stack.run("link", "admin", "--port", stack.port).stdout.strip()).status_code == 302


def test_help_lists_the_commands_and_mistakes_are_named(stack):
    listed = re.findall(r"^  (\w+) ", stack.run("--help").stdout, re.MULTILINE)
    assert set(listed) >= {"up", "web", "worker", "beat", "token", "link", "import"}
    assert "no command 'upp'" in only_line(stack.run("upp"))
    assert "nobody named 'ada'" in only_line(stack.run("link", "ada"))
    assert "between 1 and 65535" in only_line(stack.run("up", "--port", 70000))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("THRICE_CONCURRENCY", "many"),
        ("THRICE_LEASE_SECONDS", "0"),
        ("THRICE_URL", "thrice.example.com"),
        ("THRICE_URL", "http://["),
        ("THRICE_TIME_ZONE", "Mars"),
        ("THRICE_HOME", "log.txt/home"),
        ("DATABASE_URL", "mysql://user:hunter2@localhost/thrice"),
        ("CELERY_BROKER_URL", "user:hunter2@localhost"),
    ],
)
def test_a_bad_setting_is_one_line_that_names_it(tmp_path, name, value):
    stack = Stack(tmp_path, **{name: value})
    stack.log.touch()
    line = only_line(stack.run("up", "--port", stack.port))
    assert name in line
    assert "hunter2" not in line


def test_a_database_that_cannot_be_used_is_one_line_that_says_why(tmp_path):
    (tmp_path / "notes.txt").write_text("These are notes, not a database. " * 100)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for url, why in [
            (f"sqlite:///{tmp_path}/notes.txt", "not a database"),
            (f"sqlite:///{tmp_path}/missing/thrice.sqlite3", "No such file"),
            (f"postgresql://user:hunter2@127.0.0.1:{unused.getsockname()[1]}/thrice", "refused"),
        ]:
            line = only_line(Stack(tmp_path, DATABASE_URL=url).run("link"))
            assert why in line
            assert "hunter2" not in line


def test_an_empty_secret_key_is_refused(stack):
    (stack.folder / "home").mkdir()
    (stack.folder / "home/secret_key").touch()
    assert "is empty" in only_line(stack.run("link"))


def test_what_the_supervisor_and_beat_do_loads_no_api(stack):
    """It would cost each of them 25 MB, and hold up the start."""
    script = """
import sys
import thrice.management.commands.beat, thrice.management.commands.up
from agents_app.heartbeat import health
from thrice.core.accounts import services as accounts
from thrice.core.roles import COMMAND_LINE
from thrice.management.base import migrate
migrate()
link = accounts.issue_link(COMMAND_LINE, accounts.first_admin(COMMAND_LINE))
print(link.rpartition("/")[0], health.problems()[0].url, "thrice.api" in sys.modules)
"""
    assert stack.run("shell", "--no-imports", "-c", script).stdout == "/sign-in /heartbeat False\n"
