import os
import signal
import socket
import stat
import threading

import httpx
import pytest

from tests.support.stack import Stack, eventually


def signed_in(stack):
    browser = httpx.Client(base_url=stack.url, follow_redirects=True)
    assert browser.get(stack.link).url.path == "/"
    return browser


def all_running(browser):
    return eventually(
        lambda: all(words in browser.get("/").text for words in ("worker running", "Beat running"))
    )


def said(stack):
    """The log's lines, but for Celery's word that it is stopping and a busy machine's slow broker."""
    lines = stack.log.read_text().splitlines()
    return [line for line in lines if line and "Warm shutdown" not in line and "slow to answer" not in line]


def child(stack, up, name):
    return next((pid for pid, line in stack.members(up).items() if f"thrice {name}" in line), None)


@pytest.mark.database
def test_the_demo_starts_quietly_on_loopback_works_and_survives_a_restart(stack):
    up = stack.up("--demo")
    browser = signed_in(stack)
    assert httpx.get(stack.link).status_code == 410
    assert browser.get("/static/thrice.css").headers["Content-Type"].startswith("text/css")
    assert f"--host 127.0.0.1 --port {stack.port}" in stack.members(up)[child(stack, up, "web")]
    with pytest.raises(httpx.TransportError):
        httpx.get(f"http://127.0.0.2:{stack.port}/healthz", timeout=2)
    assert "DEBUG" not in browser.get("/nothing").text
    all_running(browser)
    run = stack.reached(stack.post("/runs", agent="support-agent", task="Maya asks: How do I export?"))
    assert run["scripted"]
    assert run["output"]
    runs = stack.get("/stats")["runs"]

    os.killpg(up.pid, signal.SIGINT)
    assert up.wait(30) == 0
    assert stack.members(up) == {}
    assert said(stack) == [
        "Creating the demo workspace.",
        "Thrice is running; Ctrl-C stops it. This link signs admin in, once:",
        stack.link,
        "Stopping.",
    ]

    assert stat.S_IMODE((stack.folder / "home/secret_key").stat().st_mode) == 0o600
    stack.up("--demo")
    assert browser.get("/").url.path == "/", "A new secret key would have ended the session."
    assert stack.get("/stats")["runs"] == runs


@pytest.mark.database
def test_killed_children_are_started_again(stack, model):
    up = stack.up()
    killed = {name: child(stack, up, name) for name in ("web", "worker", "beat")}
    for pid in killed.values():
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: all(child(stack, up, name) not in (None, pid) for name, pid in killed.items()))
    eventually(stack.healthy)
    stack.add_agent(model.url)
    assert stack.reached(stack.post("/runs", agent="writer", task="Write."))["output"] == "Done."
    assert "The worker process was killed by signal 9. Starting it again." in stack.log.read_text()


@pytest.mark.parametrize(
    ("number", "send"), [(signal.SIGTERM, os.kill), (signal.SIGHUP, os.killpg)], ids=["term", "hup"]
)
@pytest.mark.database
def test_a_signal_stops_everything(stack, number, send):
    up = stack.up()
    all_running(signed_in(stack))
    send(up.pid, number)
    assert up.wait(30) == 0
    assert stack.members(up) == {}
    assert said(stack)[1:] == [stack.link, "Stopping."]


def test_ctrl_c_while_the_children_start_prints_no_traceback(stack):
    up = stack.start("up", "--port", stack.port)
    eventually(lambda: child(stack, up, "beat"))
    os.killpg(up.pid, signal.SIGINT)
    assert up.wait(30) == 0
    assert stack.members(up) == {}
    assert said(stack) == ["Stopping."]


@pytest.mark.database
def test_killing_up_leaves_no_orphan_even_in_the_middle_of_a_model_call(stack, model):
    answer = threading.Event()
    model.default = lambda _: answer.wait(120) and "Done."
    up = stack.up()
    stack.add_agent(model.url)
    stack.post("/runs", agent="writer", task="Write.")
    eventually(lambda: model.requests)
    up.kill()
    eventually(lambda: not stack.members(up), 30, "the children to stop")
    answer.set()


def test_a_busy_port_is_one_clear_line(stack):
    with socket.create_server(("127.0.0.1", stack.port)):
        for command in ("up", "web"):
            result = stack.run(command, "--port", stack.port)
            [line] = result.stderr.splitlines()
            assert (result.returncode, result.stdout) == (1, "")
            assert f"Cannot listen on 127.0.0.1:{stack.port}: Address already in use." in line


def test_behind_a_proxy_forms_work_and_cookies_are_secure(tmp_path):
    public = "https://thrice.example.com"
    with Stack(tmp_path, THRICE_URL=f"{public}:443/") as stack:
        stack.web()
        link = stack.run("link").stdout.strip()
        assert link.startswith(f"{public}/sign-in/")
        cookies = httpx.get(link.replace(public, stack.url)).cookies
        assert {cookie.secure for cookie in cookies.jar} == {True}
        sent = {cookie.name: cookie.value for cookie in cookies.jar}
        form = {"text": "Be brief.", "csrfmiddlewaretoken": sent["thrice_csrf"]}
        response = httpx.post(f"{stack.url}/rules/new", data=form, cookies=sent, headers={"Origin": public})
        assert response.headers["Location"] == "/rules/1"

        # A probe or a scraper addresses one container. Nothing else answers to such a name.
        for host in ("10.1.2.3:8000", "thrice_web_1"):
            own = {"Host": host}
            assert httpx.get(f"{stack.url}/healthz", headers=own).status_code == 200
            assert httpx.get(f"{stack.url}/metrics", headers=own).status_code == 401
            assert "thrice_runs" in stack.api.get(f"{stack.url}/metrics", headers=own).text
            assert stack.api.get("/runs", headers=own).status_code == 400
            assert httpx.get(f"{stack.url}/sign-in", headers=own).status_code == 400


@pytest.mark.parametrize("command", ["up", "web"])
def test_several_web_processes_share_the_port_and_stop_together(stack, command):
    def serving():
        return [pid for pid, line in stack.members(parent).items() if "--listener" in line]

    parent = stack.start(command, "--port", stack.port, THRICE_WEB_PROCESSES="2")
    eventually(lambda: stack.healthy() and len(serving()) == 2)
    for frozen in serving():
        os.kill(frozen, signal.SIGSTOP)
        eventually(stack.healthy, what="the other process to answer")
        os.kill(frozen, signal.SIGCONT)
    killed = serving()[0]
    os.kill(killed, signal.SIGKILL)
    eventually(lambda: len(set(serving()) - {killed}) == 2, what="another to be started")
    parent.terminate()
    assert parent.wait(60) == 0
    assert stack.members(parent) == {}


@pytest.mark.database
def test_installations_that_share_a_broker_each_get_their_own_messages(stack, tmp_path_factory):
    # Only a message can start an import here, since no beat runs to resume it.
    upload = """
from django.core.files.uploadedfile import SimpleUploadedFile
from runs_app.ingest import uploads
from thrice.core.roles import COMMAND_LINE
chat = b'[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]'
uploads.start(COMMAND_LINE, uploads.stage([SimpleUploadedFile("chat.json", chat)]), "writer")
"""
    if not os.environ.get("THRICE_TEST_BROKER_URL"):
        pytest.skip("THRICE_TEST_BROKER_URL names no broker.")
    with Stack(tmp_path_factory.mktemp("other")) as other:
        for each in (stack, other):
            each.web()
            assert each.run("shell", "-c", upload).returncode == 0
        for each in (other, stack):
            each.start("worker")
            eventually(lambda each=each: each.get("/stats")["runs"] == 1, 30, "the import")
