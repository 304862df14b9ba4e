"""Walks every address that the product has. One that `roles.txt` does not list fails here."""

import re
from pathlib import Path

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from tests.support.clients import Api, Pages
from thrice.core.api import api as ninja
from thrice.core.roles import Right

# Written out, so that a slip in the product's own table cannot agree with itself.
PEOPLE = {"viewer", "reviewer", "operator", "admin"}
HOLDERS = {
    Right.READ: PEOPLE,
    Right.READ_RULES: PEOPLE | {"agent"},
    Right.TRIAGE: {"reviewer", "operator", "admin"},
    Right.TRY: {"reviewer", "operator", "admin"},
    Right.PROPOSE: {"reviewer", "admin", "agent"},
    Right.CURATE: {"reviewer", "admin"},
    Right.REPORT: {"operator", "admin", "agent"},
    Right.MEASURE: {"reviewer", "operator", "admin", "agent"},
    Right.DOCUMENT: {"reviewer", "operator", "admin", "agent"},
    Right.IMPORT: {"reviewer", "operator", "admin"},
    Right.OPERATE: {"operator", "admin"},
    Right.ADMINISTER: {"admin"},
}
PUBLIC = {
    "/api/v1/openapi.json",
    "/api/v1/docs",
    "/healthz",
    "/sign-in",
    "/sign-in/<str:secret>",
}
# Addresses outside the API that take a token: the method, the right, and whether a limited token may enter.
BY_TOKEN = {
    "/v1/traces": ("POST", Right.REPORT, True),
    "/v1/logs": ("POST", Right.REPORT, True),
    "/mcp": ("POST", Right.READ_RULES, True),
    "/metrics": ("GET", Right.READ, False),
}
TOOLS = {
    "get_rules": (Right.READ_RULES, {"agent": "bot", "task": "Post."}),
    "read_playbook": (Right.READ_RULES, {"slug": "voice"}),
    "check_draft": (Right.READ_RULES, {"agent": "bot", "answer": "Out."}),
    "report_run": (Right.REPORT, {"agent": "bot", "task": "Post.", "output": "Out."}),
    "propose_correction": (Right.PROPOSE, {"run_id": 987654, "note": "Be brief."}),
}
# They take a body, and save nothing.
READS_BY_POST = {"/agents/{slug}/check"}
OWN_ACCOUNT = {"/sign-out", "/account"}
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def page_entry_points(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if not isinstance(pattern, URLResolver):
            yield f"{prefix}{pattern.pattern}", pattern.callback
        elif pattern.namespace != "api":
            yield from page_entry_points(pattern.url_patterns, f"{prefix}{pattern.pattern}")


def api_entry_points():
    get_resolver().check()
    paths = [each for router in ninja._get_bound_routers() for each in router.path_operations.items()]
    assert len(dict(paths)) == len(paths), (
        "A path on two routers would answer 405 to the second one's methods."
    )
    for path, view in paths:
        for operation in view.operations:
            for method in operation.methods:
                yield method, path, getattr(operation.view_func, "right", None)


def filled(path, number="987654", word="missing"):
    return re.sub(r"[<{](int:)?[\w:]+[>}]", lambda part: number if part[1] else word, path)


def test_every_entry_point_is_known_and_takes_the_right_that_is_written_down():
    pages = [("page", path, view) for path, view in page_entry_points() if path not in {*PUBLIC, *BY_TOKEN}]
    entry_points = [
        *api_entry_points(),
        *((kind, path, getattr(view, "right", None)) for kind, path, view in pages),
    ]
    written = Path(__file__).with_name("roles.txt").read_text().splitlines()
    assert {f"{right and right.name} {method} {path}" for method, path, right in entry_points} == set(
        written[1:]
    )
    assert {path for path, _ in page_entry_points()} >= {*PUBLIC, *BY_TOKEN}


def test_the_api_serves_no_address_but_its_routes(db):
    [served] = [each for each in get_resolver().url_patterns if getattr(each, "namespace", "") == "api"]
    addresses = {filled(path) for path, _ in page_entry_points(served.url_patterns)}
    assert addresses == {"/", *(filled(path) for _, path, _ in api_entry_points())}
    assert Client().get("/api/v1/").status_code == 404


def test_a_method_that_a_route_lacks_is_refused(api):
    taken = {(method, path) for method, path, _ in api_entry_points()}
    for path in {path for _, path in taken}:
        for method in (method for method in METHODS if (method, path) not in taken):
            assert api.send(method, filled(path)).status_code == 405, (method, path)


def test_a_token_opens_no_page_and_a_session_no_route(api, pages):
    for path, _ in page_entry_points():
        if path not in {*PUBLIC, *BY_TOKEN}:
            assert api.client.get(filled(path)).url.startswith("/sign-in?next="), path
    for method, path, _ in api_entry_points():
        assert pages.client.generic(method, f"/api/v1{filled(path)}").status_code == 401, (method, path)


def test_every_page_checks_sign_in_and_role(db):
    nobody, people = Client(), {role: Pages(role) for role in PEOPLE}
    entry_points = {path: view for path, view in page_entry_points() if path not in {*PUBLIC, *BY_TOKEN}}
    assert "/rules/<int:pk>/retire" in entry_points
    for path, view in entry_points.items():
        assert hasattr(view, "right"), f"{path} has no right."
        for method in METHODS:
            assert nobody.generic(method, filled(path)).url.startswith("/sign-in?next="), path
        for method in ("PUT", "PATCH", "DELETE", "OPTIONS"):
            assert people["admin"].client.generic(method, filled(path)).status_code == 405, (method, path)
        for method in ("GET", "POST"):
            for role, pages in people.items():
                status = pages.client.generic(method, filled(path)).status_code
                assert (status == 403) == (role not in HOLDERS[view.right]), (role, method, path, status)
                if method == "POST" and role == "viewer" and path not in OWN_ACCOUNT:
                    assert status in (403, 405), f"A viewer can post to {path}."
                if path == "/sign-out":
                    pages.client.force_login(pages.person)


def test_every_route_checks_token_and_role(db):
    tokens = {role: Api(role) for role in (*PEOPLE, "agent")}
    strangers = [Client(), Client(headers={"Authorization": "Bearer thrice_unknown"})]
    entry_points = list(api_entry_points())
    assert ("POST", "/runs", Right.OPERATE) in entry_points
    for method, path, right in entry_points:
        assert right, f"{method} {path} has no right."
        reads = method == "GET" or path in READS_BY_POST
        assert reads or "viewer" not in HOLDERS[right], f"A viewer can {method} {path}."
        for stranger in strangers:
            response = stranger.generic(method, f"/api/v1{filled(path)}")
            assert (response.status_code, list(response.json())) == (401, ["detail"]), path
        for role, api in tokens.items():
            response = api.send(method, filled(path))
            assert (response.status_code == 403) == (role not in HOLDERS[right]), (role, method, path)
            assert response.status_code < 300 or isinstance(response.json()["detail"], str), path


def test_every_route_that_an_agent_may_use_holds_a_limited_token_to_its_agent(db):
    limited = Api("agent", agent="bot")
    for method, path, right in api_entry_points():
        opens = "agent" in HOLDERS[right]
        assert (limited.send(method, filled(path, word="bot")).status_code != 403) == opens, (method, path)
        if path.startswith("/agents/{slug}") and method == "GET":
            assert limited.send(method, filled(path, word="other")).status_code == 403, path


def test_every_other_entry_point_with_a_token_checks_its_role(db):
    tokens = {role: Api(role) for role in (*PEOPLE, "agent")}
    limited, person = Api("agent", agent="bot"), Pages("admin")
    for path, (method, right, per_agent) in BY_TOKEN.items():

        def status(client, method=method, path=path):
            return client.generic(method, path, "{}", "application/json").status_code

        assert status(Client()) == status(person.client) == 401, path
        assert {role for role, api in tokens.items() if status(api.client) != 403} == HOLDERS[right], path
        assert (status(limited.client) != 403) == per_agent, path


def test_every_mcp_tool_checks_its_role(db):
    tokens = {role: Api(role) for role in (*PEOPLE, "agent")}
    assert {tool["name"] for tool in tokens["admin"].mcp("tools/list").json()["result"]["tools"]} == set(
        TOOLS
    )
    for name, (right, arguments) in TOOLS.items():
        allowed = {
            role for role, api in tokens.items() if "role cannot" not in str(api.tool(name, **arguments))
        }
        assert allowed == HOLDERS[right], name
        call = {"name": name, "arguments": arguments}
        for credentials in ("", "Bearer thrice_unknown"):
            assert tokens["admin"].mcp("tools/call", call, Authorization=credentials).status_code == 401, name
        if "agent" in arguments:
            assert "limited to the agent other" in Api("agent", agent="other").tool(name, **arguments), name
    for kind in ("resources", "prompts"):
        assert not tokens["admin"].mcp(f"{kind}/list").json().get("result", {}).get(kind)


@pytest.mark.parametrize(
    ("method", "path", "roles"),
    [
        ("POST", "/rules", {"reviewer", "admin"}),
        ("POST", "/rules/1/restore", {"reviewer", "admin"}),
        ("POST", "/rules/1/activate", {"reviewer", "admin"}),
        ("POST", "/patterns/1/approve", {"reviewer", "admin"}),
        ("POST", "/runs/1/verdict", {"reviewer", "admin"}),
        ("POST", "/runs/1/rerun", {"operator", "admin"}),
        ("POST", "/runs/report", {"operator", "admin", "agent"}),
        ("GET", "/runs", PEOPLE),
        ("PUT", "/playbooks/voice", {"admin"}),
        ("POST", "/agents", {"admin"}),
        ("POST", "/providers", {"admin"}),
        ("POST", "/tokens", {"admin"}),
        ("GET", "/audit", {"admin"}),
    ],
)
def test_the_weighty_routes_take_the_documented_roles(db, method, path, roles):
    assert {role for role in (*PEOPLE, "agent") if Api(role).send(method, path).status_code != 403} == roles


@pytest.mark.parametrize(("number", "word"), [("9" * 30, "a%00b"), ("0", "x" * 300)], ids=["huge", "long"])
def test_no_address_or_filter_causes_a_server_error(api, pages, number, word):
    query = "&".join(f"{name}={word}" for name in ("q", "agent", "status", "tag", "task_key", "category"))
    for path, _ in page_entry_points():
        for method in () if path == "/sign-out" else ("GET", "POST"):
            assert pages.client.generic(method, f"{filled(path, number, word)}?{query}").status_code < 500, (
                path
            )
    for method, path, _ in api_entry_points():
        assert api.send(method, f"{filled(path, number, word)}?{query}").status_code < 500, path


def test_pages_allow_no_inline_or_remote_content(pages):
    assert pages.client.get("/")["Content-Security-Policy"].startswith("default-src 'self';")
