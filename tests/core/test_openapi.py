import re
from collections import Counter
from pathlib import Path

from django.contrib.staticfiles import finders
from pydantic import BaseModel

from thrice.core.api import ModelBody, ModelOut
from thrice.core.middleware import POLICY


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
    assert report["description"].endswith("**Roles:** operator, admin, agent")
    assert [parameter["name"] for parameter in report["parameters"]] == ["Idempotency-Key"]
    assert list(context["responses"]) == ["200", "304", "4XX", "503"]


def test_the_page_loads_nothing_from_elsewhere(db, client):
    page = client.get("/api/v1/docs")
    assert page.status_code == 200
    assert not re.search(r'(src|href)="(https?:)?//|<script>|<style|style="', page.text)
    assets = re.findall(r'"/static/([^"]+)"', page.text)
    assert "ninja/swagger-ui-bundle.js" in assets
    assert all(map(finders.find, assets))


def test_only_the_page_may_show_images_from_data_addresses(db, client):
    assert client.get("/api/v1/docs")["Content-Security-Policy"] == f"{POLICY}; img-src 'self' data:"
    assert client.get("/sign-in")["Content-Security-Policy"] == POLICY


def test_a_new_column_enters_the_api_only_on_purpose(db, client):
    """These schemas take their fields from a model. Exclude a new column there, or add it to the file."""
    client.get("/api/v1/openapi.json")
    schemas = [*ModelOut.__subclasses__(), *ModelBody.__subclasses__()]
    found = {" ".join([schema.__name__, *sorted(schema.model_fields)]) for schema in schemas}
    assert found == set(Path(__file__).with_name("model_schemas.txt").read_text().splitlines())
