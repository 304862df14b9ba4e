import re
from collections import Counter
from html import unescape

from django.utils.html import strip_tags
from pydantic import BaseModel


def descendants(model):
    for child in model.__subclasses__():
        yield child
        yield from descendants(child)


def test_no_two_schemas_share_a_name_which_the_document_would_merge(db, client):
    assert "/api/v1/runs/{id}" in client.get("/api/v1/openapi.json").json()["paths"]
    ours = {
        model for model in descendants(BaseModel) if ".api" in model.__module__ and "[" not in model.__name__
    }
    names = Counter(
        model.__name__
        for model in ours
        if model.__module__.startswith(("thrice", "agents_", "rules_", "runs_"))
    )
    assert "RunOut" in names
    assert [name for name, count in names.items() if count > 1] == []


def test_the_document_names_roles_retries_and_refusals(db, client):
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    names = Counter(operation["operationId"] for methods in paths.values() for operation in methods.values())
    assert [name for name, count in names.items() if count > 1] == []
    report, context = paths["/api/v1/runs/report"]["post"], paths["/api/v1/agents/{slug}/context"]["get"]
    assert report["x-roles"] == ["operator", "admin", "agent"]
    assert [parameter["name"] for parameter in report["parameters"]] == ["Idempotency-Key"]
    assert list(context["responses"]) == ["200", "304", "4XX", "503"]


def test_every_route_has_a_page_that_loads_nothing_from_elsewhere(db, client):
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    index = client.get("/api/v1/docs")
    links = set(re.findall(r'href="(/api/v1/docs/\w+)"', index.text))
    assert len(links) == sum(map(len, paths.values()))
    for page in (index, *map(client.get, links)):
        assert page.status_code == 200
        assert not re.search(r'(src|href)="(https?:)?//|<script>|<style|style="', page.text)
    assert client.get("/api/v1/docs/missing").status_code == 404


def test_a_routes_page_shows_a_request_and_its_nested_fields(pages):
    found = pages.read("/api/v1/docs?q=post+report")
    assert (">/runs/report<" in found, ">/rules<" in found) == (True, False)
    assert re.findall(r'href="([^"]+)" aria-current', found) == ["/api/v1/docs"]
    text = unescape(strip_tags(pages.read("/api/v1/docs/report_run")))
    assert """-d '{"agent": "…", "task": "…", "output": "…"}'""" in text
    assert "receipt.rules[].version" in text
